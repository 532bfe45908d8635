"""WordPress's REST API, with each failure sorted by whether anything may have happened."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import TYPE_CHECKING, Any

from csconsole.errors import PermanentError, TransientError
from csconsole.llm.failures import retry_after_in
from csconsole.text import add_secrets, one_line

if TYPE_CHECKING:
    import httpx2

TIMEOUT_SECONDS = 30
PAGE_SIZE = 100

Query = Mapping[str, str | int]

# What comes before a reply in JSON. A web page ends in a tag, and so is not taken for one.
_STRAY_TEXT = re.compile(r'(?=.*[\]}]\s*\Z)(.+?)(?:\[\]\s*\Z|\[?\{")', re.DOTALL)


class NoSuchPost(PermanentError):
    """WordPress itself says that the post does not exist, and not a proxy or a wrong address."""


class RestApi:
    def __init__(self, url: str, user: str, password: str) -> None:
        self.url = url.rstrip("/").removesuffix("/wp-admin").removesuffix("/wp-json") + "/"
        self.user = user
        self._login = b64encode(f"{user}:{password}".encode()).decode()
        add_secrets([password, self._login])

    def read(self, route: str, **query: str | int) -> dict[str, Any]:
        """One thing, which has an id."""
        found: dict[str, Any] = self._json(self._get(route, query), _is_a_thing)
        return found

    def read_first(self, route: str, **query: str | int) -> list[dict[str, Any]]:
        """The first page of a list."""
        return list(self._json(self._get(route, query), _is_a_list))

    def read_all(self, route: str, **query: str | int) -> Iterator[dict[str, Any]]:
        query |= {"per_page": PAGE_SIZE, "orderby": "id", "order": "asc"}
        before = None
        for page in count(1):
            response = self._get(route, query | {"page": page})
            # A server that ignores `page` gives the first one again.
            if (found := self._json(response, _is_a_list)) == before:
                raise PermanentError(
                    f"{self.url} gives the same {route} for every page of the list. "
                    "Have its cache or firewall pass on the whole query string."
                )
            yield from (before := found)
            if not found or page >= int(response.headers.get("x-wp-totalpages", 0)):
                return

    def write(self, route: str, fields: dict[str, Any]) -> dict[str, Any]:
        """Raises TransientError only when it is certain that nothing was written."""
        query = {"_fields": "id,status,link,title.raw,excerpt.raw,content.raw"}
        return self._written("POST", route, query, json=fields)

    def upload(self, name: str, data: bytes, **fields: str) -> dict[str, Any]:
        return self._written(
            "POST", "media", {"_fields": "id"}, data=fields, files={"file": (name, data)}
        )

    def delete(self, route: str) -> None:
        self._written("DELETE", route, {"force": "true"})

    def _written(self, method: str, route: str, query: Query, **body: Any) -> dict[str, Any]:
        import httpx2

        try:
            response = self._request(method, route, query, **body)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            raise TransientError(self._unreachable(error)) from None
        except httpx2.RequestError as error:
            raise ConnectionError(self._unreachable(error)) from None
        if response.status_code in (400, 401, 403, 413, 429):
            raise self._try_later(response)
        reply = _body(response)
        if method == "DELETE" and isinstance(reply, dict):
            reply = reply.get("previous")
        # A plugin that fails after the post is saved gives a 500, and a firewall may give a 200.
        if not (response.is_success and _is_a_thing(reply)):
            raise ConnectionError(self._problem(response))
        return dict(reply)

    def _get(self, route: str, query: Query) -> "httpx2.Response":
        import httpx2

        try:
            return self._request("GET", route, query)
        except httpx2.RequestError as error:
            raise TransientError(self._unreachable(error)) from None

    def _request(self, method: str, route: str, query: Query, **body: Any) -> "httpx2.Response":
        import httpx2

        from csconsole.system import tls

        # With plain permalinks /wp-json/ serves the home page, whereas rest_route always works.
        # A redirect is never followed, since it would turn a create into a read.
        return httpx2.request(
            method,
            self.url,
            params={"rest_route": f"/wp/v2/{route}", **query},
            headers={
                "Authorization": f"Basic {self._login}",
                "User-Agent": "csconsole",
                "Cache-Control": "no-cache",
            },
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
            verify=tls.client_context(),
            **body,
        )

    def _json(self, response: "httpx2.Response", fits: Callable[[Any], bool]) -> Any:
        body = _body(response)
        if response.is_success and fits(body):
            return body
        # A firewall blocks a request now and then, with a 403 or with a message of its own.
        is_blocked = response.status_code == 403 or (response.is_success and body is not None)
        if is_blocked or response.status_code in (408, 429) or response.is_server_error:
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
        if stray := body is None and _STRAY_TEXT.match(response.text):
            said = one_line(re.sub("<[^<>]*>", " ", stray[1]), 200)
            return (
                f'WordPress at {self.url} prints other text before its answer: "{said}". '
                "Mend the plugin or theme that prints it, or turn off PHP's display_errors."
            )
        if status in (413, 429) or response.is_server_error:
            return f"WordPress at {self.url} answered {status} {response.reason_phrase}."
        return (
            f"{self.url} answered {status}, but not as WordPress's REST API does. "
            "Check the site's publish.url, and any firewall or security plugin."
        )


def _body(response: "httpx2.Response") -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _is_a_thing(body: Any) -> bool:
    return isinstance(body, dict) and isinstance(body.get("id"), int)


def _is_a_list(body: Any) -> bool:
    return isinstance(body, list) and all(isinstance(each, dict) for each in body)
