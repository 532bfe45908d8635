"""WordPress's REST API, with each failure sorted by whether anything may have happened."""

from base64 import b64encode
from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any

from csconsole.errors import PermanentError, TransientError
from csconsole.llm.failures import retry_after_in
from csconsole.text import add_secrets, one_line

if TYPE_CHECKING:
    import ssl

    import httpx2

TIMEOUT_SECONDS = 30
PAGE_SIZE = 100


class NoSuchPost(PermanentError):
    """WordPress itself says that the post does not exist, and not a proxy or a wrong address."""


class RestApi:
    def __init__(self, url: str, user: str, password: str) -> None:
        self.url = url.rstrip("/").removesuffix("/wp-admin").removesuffix("/wp-json") + "/"
        self.user = user
        self._login = b64encode(f"{user}:{password}".encode()).decode()
        add_secrets([password, self._login])

    def read(self, route: str, **query: str | int) -> Any:
        return self._json(self._get(route, query))

    def read_all(self, route: str, **query: str | int) -> Iterator[dict[str, Any]]:
        query |= {"per_page": PAGE_SIZE, "orderby": "id", "order": "asc"}
        for page in count(1):
            response = self._get(route, query | {"page": page})
            yield from self._json(response)
            if page >= int(response.headers.get("x-wp-totalpages", 0)):
                return

    def write(self, route: str, fields: dict[str, str]) -> Any:
        """Raises TransientError only when it is certain that nothing was written."""
        import httpx2

        try:
            response = self._request("POST", route, {"_fields": "id,status,link"}, fields)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise TransientError(self._unreachable(error)) from None
        except httpx2.RequestError as error:
            raise ConnectionError(self._unreachable(error)) from None
        if response.status_code in (400, 401, 403, 429):
            raise self._try_later(response)
        if not response.is_success or not isinstance(_body(response), dict):
            # A plugin that fails after the post is saved gives a 500 too.
            raise ConnectionError(self._problem(response))
        return _body(response)

    def _get(self, route: str, query: dict[str, str | int]) -> "httpx2.Response":
        import httpx2

        try:
            return self._request("GET", route, query, None)
        except httpx2.RequestError as error:
            raise TransientError(self._unreachable(error)) from None

    def _request(
        self, method: str, route: str, query: dict[str, str | int], fields: dict[str, str] | None
    ) -> "httpx2.Response":
        import httpx2

        # With plain permalinks /wp-json/ serves the home page, whereas rest_route always works.
        # A redirect is never followed, since it would turn a create into a read.
        return httpx2.request(
            method,
            self.url,
            params={"rest_route": f"/wp/v2/{route}", **query},
            json=fields,
            headers={
                "Authorization": f"Basic {self._login}",
                "User-Agent": "csconsole",
                "Cache-Control": "no-cache",
            },
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
            verify=_tls(),
        )

    def _json(self, response: "httpx2.Response") -> Any:
        body = _body(response)
        if response.is_success and body is not None:
            return body
        if response.status_code in (408, 429) or response.is_server_error:
            raise self._try_later(response)
        if isinstance(body, dict) and body.get("code") == "rest_post_invalid_id":
            raise NoSuchPost(self._problem(response))
        raise PermanentError(self._problem(response))

    def _try_later(self, response: "httpx2.Response") -> TransientError:
        return TransientError(self._problem(response), retry_after=retry_after_in(response.headers))

    def _unreachable(self, error: Exception) -> str:
        return f"No answer from WordPress at {self.url}: {one_line(str(error)) or 'it timed out'}."

    def _problem(self, response: "httpx2.Response") -> str:
        body, status = _body(response), response.status_code
        if response.has_redirect_location:
            target = one_line(response.headers["location"].partition("?")[0])
            return f"{self.url} redirects to {target}. Set the site's publish.url to where it ends."
        if status == 401:
            return (
                f'WordPress at {self.url} refused the login of "{self.user}". It takes an '
                "application password (Users > Profile), over HTTPS."
            )
        if isinstance(body, dict) and "message" in body:
            return f"WordPress at {self.url} answered {status}: {one_line(str(body['message']))}"
        if status == 429 or response.is_server_error:
            return f"WordPress at {self.url} answered {status} {response.reason_phrase}."
        return (
            f"{self.url} answered {status}, but not as WordPress's REST API does. "
            "Check the site's publish.url, and any firewall or security plugin."
        )


@cache
def _tls() -> "ssl.SSLContext":
    """It is cached, since loading the certificates can take longer than a request."""
    import httpx2

    return httpx2.create_ssl_context()


def _body(response: "httpx2.Response") -> Any:
    try:
        return response.json()
    except ValueError:
        return None
