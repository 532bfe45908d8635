"""Search Console and its token service on loopback, with Google's documented replies."""

import json
from functools import cache

from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

PROPERTY = "https://blog.example/"
QUERY_PATH = "/webmasters/v3/sites/https%3A%2F%2Fblog.example%2F/searchAnalytics/query"


class Google:
    """Serves `rows`, each a query with its clicks, impressions and position."""

    def __init__(self, web, key_file):
        self.web, self.key_file, self.rows = web, key_file, []
        self.pages = {}  # the address that ranks for a query
        self.write_key(_private_key())
        web.routes |= {"/token": self._token, QUERY_PATH: self._query}

    def write_key(self, private_key):
        account = {"client_email": "reader@a.example", "token_uri": f"{self.web.url}/token"}
        self.key_file.write_text(json.dumps(account | {"private_key": private_key}))

    def fail(self, path, status, reply):
        self.web.serve(path, json.dumps(reply), status)

    def _token(self, request):
        token = {"access_token": "loopback-token", "expires_in": 3599}
        request.reply(json.dumps(token), 200 if b"assertion=" in request.body else 401)

    def _query(self, request):
        if request.headers["authorization"] != "Bearer loopback-token":
            return request.reply("{}", 401)
        ask = json.loads(request.body)
        page = [
            {"keys": [query, self.pages.get(query, PROPERTY)][: len(ask["dimensions"])]}
            | {"clicks": float(clicks), "impressions": float(seen)}
            | {"ctr": clicks / seen, "position": position}
            for query, clicks, seen, position in self.rows[ask["startRow"] :][: ask["rowLimit"]]
        ]
        reply = {"responseAggregationType": "byProperty"} | ({"rows": page} if page else {})
        return request.reply(json.dumps(reply))


def refusal(reason):
    return {"error": {"code": 403, "message": "No.", "errors": [{"reason": reason}]}}


@cache
def _private_key():
    key = rsa.generate_private_key(65537, 2048)
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
