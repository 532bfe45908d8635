"""What every API's provider shares: a request through its SDK, and the reading of a stream."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import IO, TYPE_CHECKING, Any, Protocol
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, Cause, NoSuchRoute, refusal, request_id_in
from csconsole.llm.messages import Reply, json_bytes
from csconsole.llm.providers.client_pool import IDLE_SECONDS, ClientPool
from csconsole.llm.providers.stream_reader import read_in_batches, read_live
from csconsole.text import SHORTEST_SECRET, add_secrets

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx2 import Response

Body = bytes | IO[bytes] | None

CONNECT_SECONDS = 10
# What JSON of the wrong shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Sdk(Protocol):
    """The two SDKs have one design, under different names. Each is imported on first use."""

    @property
    def error(self) -> type[Exception]:
        """The root of its exceptions."""

    def http_client(self, **options: Any) -> Any: ...

    def client(self, **options: Any) -> Any: ...

    def headers(self) -> dict[str, Any]:
        """For each request. They outrank any that the SDK finds in the environment."""


class Stream(Protocol):
    """Builds one reply from the lines of a stream, or from a whole body."""

    ended: bool

    def feed(self, data: str) -> bool:
        """Takes the text of a `data:` line, and says whether it was more than a ping."""

    def reply(self) -> Reply:
        """Raises CallFailed if the stream ended early."""

    def reply_of(self, body: Any) -> Reply:
        """For a server that ignores `stream`."""


class Transport:
    def __init__(self, endpoint: Endpoint, sdk: Sdk, comments_are_pings: bool = False) -> None:
        add_secrets([endpoint.api_key])
        self._endpoint = endpoint
        self._key_in_json = json.dumps(endpoint.api_key)[1:-1]
        self._sdk = sdk
        self._comments_are_pings = comments_are_pings
        self._clients = ClientPool(self._new_client)
        self._http_clients: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # by SDK client
        self._targets: dict[str, tuple[Any, dict[str, str]]] = {}  # each path's URL and headers

    def call(
        self,
        path: str,
        model: str,
        body: bytes,
        stream: Stream,
        on_progress: Callable[[], None],
        headers: Mapping[str, str] = {},
        caught_up: Callable[[], None] | None = None,
    ) -> Reply:
        """`caught_up` makes it a relay, which is read as it comes. It is called before a wait."""
        with self._clients.lend() as client, ExitStack() as stack:
            on_progress()
            response = stack.enter_context(closing(self._post(client, path, model, body, headers)))
            request_id = request_id_in(response.headers)
            try:
                if "text/event-stream" in response.headers.get("content-type", ""):
                    with read_live(response, caught_up) if caught_up else read_in_batches(response):
                        reply = self._read_stream(response, stream, on_progress)
                else:
                    with self.reading():
                        reply = stream.reply_of(json.loads(response.read()))
            except CallFailed as failure:
                failure.request_id = request_id
                raise
        return self.without_the_key(replace(reply, request_id=request_id))

    def fetch(
        self, path: str, model: str, body: bytes | None = None, headers: Mapping[str, str] = {}
    ) -> Any:
        """The JSON of a request that costs nothing. None if the server has no such route."""
        try:
            with self.open(path, model, body, headers) as response, self.reading():
                raw = response.read()
        except NoSuchRoute as failure:
            if (failure.status or 0) < 400:  # A redirect is no missing route: the address is wrong.
                raise
            return None
        with suppress(*MALFORMED):
            return json.loads(raw)
        return None

    def require_route(self, path: str, model: str) -> None:
        """With no messages there is nothing to answer, so a server that knows the API refuses."""
        try:
            with self.open(path, model, json_bytes({"model": self._endpoint.model_id(model)})):
                raise NoSuchRoute("(it accepts a request that has no messages)", self._endpoint)
        except CallFailed as failure:
            if failure.cause is not Cause.BAD_REQUEST:
                raise

    @contextmanager
    def open(
        self, path: str, model: str, body: Body, headers: Mapping[str, str] = {}
    ) -> Iterator["Response"]:
        """Sends a request. The response has a good status, and its body is still to be read."""
        with (
            self._clients.lend() as client,
            closing(self._request(client, path, model, body, headers)) as response,
        ):
            yield response

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever goes wrong once the server has said 200, the call may have been billed."""
        import httpx2

        try:
            yield
        except (self._sdk.error, httpx2.HTTPError, httpx2.StreamError, OSError) as error:
            said = f"The provider's reply broke off. {error}"
            raise CallFailed(said, maybe_billed=True) from None
        except MALFORMED as error:
            cause = f"{type(error).__name__}: {error}"
            said = f"The reply is not one of the {self._endpoint.api_name} ({cause})."
            raise CallFailed(said, maybe_billed=True) from None

    def close(self) -> None:
        self._clients.close()

    def hide_key(self, json_text: str) -> str:
        """A reply is stored and published, so a key that it echoes goes no further than here."""
        key = self._endpoint.api_key
        if len(key) < SHORTEST_SECRET or key.isalpha():  # a mere word, given to a local server
            return json_text
        return json_text.replace(self._key_in_json, "[secret]")

    def _request(
        self, client: Any, path: str, model: str, body: Body, headers: Mapping[str, str]
    ) -> "Response":
        import httpx2

        headers = {**headers, **self._sdk.headers()}
        options = {"cast_to": httpx2.Response, "options": {"headers": headers}}
        try:
            if body is None:
                response: Response = client.get(path, stream=True, **options)
            else:
                response = client.post(path, content=body, stream=True, **options)
        except self._sdk.error as error:
            if status := getattr(error, "status_code", None):
                refused: Response = getattr(error, "response")  # noqa: B009
                said = _error_body(refused)
                raise refusal(status, said, refused.headers, model, self._endpoint) from None
            raise _unanswered(error, error.__cause__, has_body=body is not None) from None
        return response

    def _post(
        self, client: Any, path: str, model: str, body: bytes, headers: Mapping[str, str]
    ) -> "Response":
        """It keeps the address and headers that the SDK would work out anew for each call."""
        import httpx2

        if path not in self._targets:
            given = (*client.default_headers.items(), *self._sdk.headers().items())
            latest = {name.lower(): value for name, value in given}
            sent = {name: value for name, value in latest.items() if isinstance(value, str)}
            url = client.base_url.copy_with(path=client.base_url.path.rstrip("/") + path)
            self._targets[path] = url, sent
        url, ours = self._targets[path]
        limits = {"timeout": client.timeout.as_dict()}
        request = httpx2.Request(
            "POST", url, headers={**ours, **headers}, content=body, extensions=limits
        )
        try:
            response: Response = self._http_clients[client].send(request, stream=True)
        except (httpx2.HTTPError, OSError, ValueError) as error:
            raise _unanswered(error, error, has_body=True) from None
        if response.is_success:
            return response
        with closing(response), suppress(httpx2.HTTPError):
            response.read()
        said = _error_body(response)
        raise refusal(response.status_code, said, response.headers, model, self._endpoint)

    def _read_stream(
        self, response: "Response", stream: Stream, on_progress: Callable[[], None]
    ) -> Reply:
        steps = self._follow(response, stream)
        for _ in steps:
            if stream.ended:
                # Reading to the end frees the connection for the next call. llama.cpp hangs up
                # unannounced after a stream, which would fail that next call.
                if response.headers.get("server") != "llama.cpp":
                    with suppress(CallFailed):
                        next(steps, None)
                break
            on_progress()
        with self.reading():
            return stream.reply()

    def _follow(self, response: "Response", stream: Stream) -> Iterator[None]:
        """Feeds the stream its lines, and yields after each event."""
        endpoint = self._endpoint
        heard_at = written_at = time.monotonic()
        with self.reading():
            for line in lines_of(response.iter_bytes()):
                if line.startswith(b"data:"):
                    is_ping = not stream.feed(line[5:].decode())
                elif self._comments_are_pings and line.startswith(b":"):
                    is_ping = True
                else:
                    if not line.startswith(b"event:"):
                        _give_up_after(endpoint.stall_seconds, heard_at, "stalled")
                    continue
                if is_ping:  # Hidden thinking sends nothing else.
                    _give_up_after(endpoint.thinking_seconds, written_at, "brought only pings")
                yield
                heard_at = time.monotonic()
                if not is_ping:
                    written_at = heard_at

    def _new_client(self) -> Any:
        import httpx2

        endpoint, key = self._endpoint, self._endpoint.api_key
        if not (key.strip() and key.isascii() and key.isprintable()):
            said = f"The key is empty or has a stray character. {endpoint.key_fix}"
            raise CallFailed(said, Cause.ACCOUNT)
        try:
            url = urlsplit(endpoint.base_url)
            if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
                raise ValueError("its address is not an http:// or https:// URL")
            httpx2.URL(endpoint.base_url)
            local = url.scheme == "http" and url.hostname in ("127.0.0.1", "localhost", "::1")
            http_client = self._sdk.http_client(
                limits=httpx2.Limits(keepalive_expiry=IDLE_SECONDS),
                follow_redirects=False,
                trust_env=not local,  # A proxy cannot reach a server on this machine.
                verify=_tls_context(verify=not local),
            )
        except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
            said = f"Cannot connect to the provider: {error}. {endpoint.address_fix}"
            raise CallFailed(said, Cause.ACCOUNT) from None
        client = self._sdk.client(
            api_key=key,
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=httpx2.Timeout(endpoint.stall_seconds, connect=CONNECT_SECONDS),
            http_client=http_client,
        )
        self._http_clients[client] = http_client
        return client

    def without_the_key(self, reply: Reply) -> Reply:
        whole = json.dumps([reply.content, reply.stop_reason, reply.stop_details])
        if (hidden := self.hide_key(whole)) == whole:
            return reply
        with self.reading():
            content, stop_reason, details = json.loads(hidden)
        return replace(reply, content=content, stop_reason=stop_reason, stop_details=details)


def ended_early() -> CallFailed:
    return CallFailed("The provider's reply ended early.", maybe_billed=True)


def unsendable(error: Exception) -> CallFailed:
    return CallFailed(
        f"The request cannot be sent: {error} A schema needs a type for every field, not Any.",
        Cause.BAD_REQUEST,
    )


def input_limit_in(model: dict[str, Any]) -> int | None:
    """From a server's facts about a model, as Anthropic, OpenRouter, vLLM or llama.cpp gives it."""
    facts = model | (model.get("meta") or {})
    names = ("max_input_tokens", "context_length", "max_model_len", "n_ctx", "n_ctx_train")
    return next((n for n in map(facts.get, names) if type(n) is int and n > 0), None)


def moment_of(text: str | None) -> datetime | None:
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _unanswered(error: Exception, cause: BaseException | None, has_body: bool) -> CallFailed:
    import httpx2

    unsent = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
    billed = has_body and not isinstance(cause, unsent)
    return CallFailed(f"No answer from the provider. {error}", maybe_billed=billed)


def _error_body(response: "Response") -> object:
    """Its JSON, or else its text. The SDKs differ in how much of it they keep."""
    import httpx2

    try:
        return response.json()
    except httpx2.StreamError:
        return None
    except MALFORMED:
        return response.text.strip()


def _give_up_after(seconds: float, since: float, how: str) -> None:
    if time.monotonic() - since > seconds:
        raise CallFailed(f"The provider's reply {how} for {seconds:g}s.", maybe_billed=True)


@cache
def _tls_context(verify: bool) -> "SSLContext":
    """Loading the certificates takes 0.1 s, so clients share them, and plain HTTP does without."""
    import httpx2

    return httpx2.create_ssl_context(verify=verify)


def lines_of(chunks: Iterator[bytes]) -> Iterator[bytearray]:
    """Splits on LF alone: httpx's `iter_lines` also splits on U+2028, which JSON may hold raw."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield from lines
        else:
            yield bytearray()  # So that a trickle with no line end still meets the deadline.
