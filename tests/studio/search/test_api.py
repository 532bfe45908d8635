import json
import threading
from datetime import UTC, date, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.studio.search import api

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC).timestamp()
PATH = "/webmasters/v3/sites/https%3A%2F%2Fblog.example%2F/searchAnalytics/query"
ROWS = [
    {"keys": [f"query {n}"], "clicks": 1.0, "impressions": 10.0, "ctr": 0.1, "position": 4.5}
    for n in range(5)
]
KEY = rsa.generate_private_key(65537, 2048).private_bytes(
    Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()
)


class Google(BaseHTTPRequestHandler):
    def do_POST(self):
        status, reply = self.answer(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def answer(self, body):
        if self.path in self.server.faults:
            return self.server.faults[self.path]
        if self.path == "/token" and b"assertion=" in body:
            return 200, {"access_token": "loopback-token", "expires_in": 3599}
        if (self.path, self.headers["authorization"]) != (PATH, "Bearer loopback-token"):
            return 401, {}
        ask = json.loads(body)
        page = ROWS[ask["startRow"] :][: ask["rowLimit"]]
        return 200, {"responseAggregationType": "byProperty"} | ({"rows": page} if page else {})

    def log_message(self, *_): ...


@pytest.fixture
def pull(tmp_path):
    with HTTPServer(("127.0.0.1", 0), Google) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        account = {"client_email": "reader@a.example", "token_uri": f"{url}/token"}

        def pull(faults=(), key=KEY):
            server.faults = dict(faults)
            (tmp_path / "key.json").write_text(json.dumps(account | {"private_key": key.decode()}))
            return api.pull(tmp_path / "key.json", "https://blog.example/", NOW, url)

        yield pull
        server.shutdown()


def test_it_pages_through_four_complete_weeks(pull, monkeypatch):
    monkeypatch.setattr(api, "PAGE_ROWS", 2)
    export = pull()
    assert export.rows == [(f"query {n}", 1, 10, 4.5) for n in range(5)]
    assert export.period == (date(2026, 3, 1), date(2026, 3, 28))


def refusal(reason):
    return {"error": {"code": 403, "message": "No.", "errors": [{"reason": reason}]}}


@pytest.mark.parametrize(
    ("path", "reply", "error", "message"),
    [
        (PATH, (403, refusal("forbidden")), PermanentError, "reader@a.example is one of its users"),
        (PATH, (403, refusal("quotaExceeded")), TransientError, "quota"),
        (PATH, (200, ["odd"]), TransientError, "not a list of queries"),
        ("/token", (503, {}), TransientError, "503"),
        ("/token", (400, {"error": "invalid_grant"}), PermanentError, "invalid_grant"),
    ],
)
def test_a_failure_says_whether_to_try_again(pull, path, reply, error, message):
    with pytest.raises(error, match=message):
        pull({path: reply})


def test_a_broken_key_is_named(pull):
    with pytest.raises(BadInput, match="not a service account's key"):
        pull(key=b"nothing")
