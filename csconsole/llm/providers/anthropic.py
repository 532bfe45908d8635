"""The Provider for Anthropic's Messages API, through its SDK."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from csconsole.llm.failures import (
    ADDRESS_FIX,
    KEY_FIX,
    CallFailed,
    Cause,
    NoSuchRoute,
    refusal,
    stream_error,
)
from csconsole.llm.messages import Reply, Request, json_bytes
from csconsole.llm.providers.anthropic_replies import MALFORMED, StreamedMessage, reply_of
from csconsole.llm.providers.client_pool import IDLE_SECONDS, ClientPool
from csconsole.llm.providers.provider import ModelInfo
from csconsole.llm.providers.stream_reader import read_in_batches
from csconsole.text import SHORTEST_SECRET, add_secrets

if TYPE_CHECKING:
    from ssl import SSLContext

    from anthropic import Anthropic
    from httpx2 import Response

ANTHROPIC_URL = "https://api.anthropic.com"
CONNECT_SECONDS = 10


class AnthropicProvider:
    def __init__(
        self,
        base_url: str | None,
        api_key: str,
        stall_seconds: float,
        thinking_seconds: float | None = None,
        workspace_id: str | None = None,
    ) -> None:
        """A stream may be silent for `stall_seconds`, and only ping for `thinking_seconds`."""
        add_secrets([api_key])
        self._base_url = base_url or os.environ.get("ANTHROPIC_BASE_URL") or ANTHROPIC_URL
        self._api_key = api_key
        self._stall_seconds = stall_seconds
        self._thinking_seconds = thinking_seconds or stall_seconds
        self._workspace_id = workspace_id
        self._clients = ClientPool(lambda: _new_client(self._base_url, api_key, stall_seconds))

    def send(self, request: Request, on_progress: Callable[[], None] = lambda: None) -> Reply:
        """Every call asks for a stream, so a probe meets whatever trouble a real call would."""
        body = _body(request, max_tokens=request.max_tokens, stream=True)
        with self._open("/v1/messages", request.model, body) as response:
            request_id = response.headers.get("request-id")
            try:
                if "text/event-stream" in response.headers.get("content-type", ""):
                    with read_in_batches(response):
                        reply = self._read_stream(response, request, on_progress)
                else:
                    with _reading():
                        reply = reply_of(json.loads(response.read()))
            except CallFailed as failure:
                failure.request_id = request_id
                raise
        return _without(self._api_key, replace(reply, request_id=request_id))

    def count_tokens(self, request: Request) -> int | None:
        try:
            path = "/v1/messages/count_tokens"
            with self._open(path, request.model, _body(request)) as response, _reading():
                body = response.read()
        except CallFailed as failure:
            if _is_unsupported(failure) or failure.cause is Cause.BAD_REQUEST:
                return None
            raise
        with suppress(*MALFORMED):
            tokens = json.loads(body)["input_tokens"]
            if type(tokens) is int and tokens > 0:
                return tokens
        return None

    def require_api(self, model: str) -> None:
        if self.count_tokens(Request(model, [{"role": "user", "content": "ping"}], 1)):
            return
        try:
            # With no messages there is nothing to answer, so a server that knows the API refuses.
            with self._open("/v1/messages", model, json_bytes({"model": model})):
                raise NoSuchRoute("(it accepts a request that has no messages)")
        except CallFailed as failure:
            if failure.cause is not Cause.BAD_REQUEST:
                raise

    def model_info(self, model: str) -> ModelInfo | None:
        try:
            body = self._get(f"/v1/models/{quote(model, safe='')}", model)
        except CallFailed as failure:
            if _is_unsupported(failure):
                return None
            raise
        with suppress(*MALFORMED):
            found = json.loads(body)
            if found["id"]:
                return ModelInfo(found.get("lifecycle"), _moment(found.get("retires_at")))
        return None

    def model_names(self) -> list[str]:
        try:
            body = self._get("/v1/models?limit=1000", "")
        except CallFailed as failure:
            if _is_unsupported(failure) or failure.cause is Cause.MODEL_GONE:
                return []
            raise
        with suppress(*MALFORMED):
            return [str(model["id"]) for model in json.loads(body)["data"]]
        return []

    def close(self) -> None:
        self._clients.close()

    def _get(self, path: str, model: str) -> bytes:
        with self._open(path, model, None) as response:
            return response.content

    @contextmanager
    def _open(self, path: str, model: str, body: bytes | None) -> Iterator["Response"]:
        """Sends a request. The response has a good status, and its body is still to be read."""
        with (
            self._clients.lend() as client,
            closing(self._request(client, path, model, body)) as response,
        ):
            yield response

    def _request(
        self, client: "Anthropic", path: str, model: str, body: bytes | None
    ) -> "Response":
        import anthropic
        import httpx2

        # Named here so that ANTHROPIC_CUSTOM_HEADERS cannot bring in another credential.
        headers: Any = {"Authorization": f"Bearer {self._api_key}", "X-Api-Key": anthropic.omit}
        if self._workspace_id:
            headers["anthropic-workspace-id"] = self._workspace_id
        try:
            if body is None:
                return client.get(path, cast_to=httpx2.Response, options={"headers": headers})
            response: Response = client.post(
                path,
                cast_to=httpx2.Response,
                content=body,
                options={"headers": headers},
                stream=True,
            )
        except anthropic.APIStatusError as error:
            raise refusal(error.status_code, error.body, error.response.headers, model) from None
        except anthropic.AnthropicError as error:
            unsent = (
                httpx2.ConnectError,
                httpx2.ConnectTimeout,
                httpx2.PoolTimeout,
                httpx2.ProxyError,
            )
            billed = body is not None and not isinstance(error.__cause__, unsent)
            raise CallFailed(f"No answer from the provider. {error}", maybe_billed=billed) from None
        return response

    def _read_stream(
        self, response: "Response", request: Request, on_progress: Callable[[], None]
    ) -> Reply:
        message = StreamedMessage()
        steps = self._follow(response, message, request)
        for _ in steps:
            if message.ended:
                break
            on_progress()
        else:
            raise CallFailed("The provider's reply ended early.", maybe_billed=True)
        # Reading to the end frees the connection for the next call. The reply is whole already.
        # llama.cpp hangs up unannounced after a stream, which would fail that next call.
        if response.headers.get("server") != "llama.cpp":
            with suppress(CallFailed):
                next(steps, None)
        with _reading():
            return message.reply()

    def _follow(
        self, response: "Response", message: StreamedMessage, request: Request
    ) -> Iterator[None]:
        """Feeds the stream to `message`, and yields after each event."""
        heard_at = written_at = time.monotonic()
        with _reading():
            for line in _lines(response.iter_bytes()):
                if not line.startswith(b"data:"):
                    if not line.startswith(b"event:"):
                        _give_up_after(self._stall_seconds, heard_at, "stalled")
                    continue
                event = json.loads(line[5:].decode())
                if "error" in event or "type" not in event:
                    raise _broken_off(event, message, request)
                if is_ping := event["type"] == "ping":  # Hidden thinking sends nothing else.
                    _give_up_after(self._thinking_seconds, written_at, "brought only pings")
                else:
                    message.add(event)
                yield
                heard_at = time.monotonic()
                if not is_ping:
                    written_at = heard_at


def _give_up_after(seconds: float, since: float, how: str) -> None:
    if time.monotonic() - since > seconds:
        raise CallFailed(f"The provider's reply {how} for {seconds:g}s.", maybe_billed=True)


def _new_client(base_url: str, api_key: str, stall_seconds: float) -> "Anthropic":
    import anthropic
    import httpx2

    if not (api_key.strip() and api_key.isascii() and api_key.isprintable()):
        raise CallFailed(f"The key is empty or has a stray character. {KEY_FIX}", Cause.ACCOUNT)
    try:
        url = urlsplit(base_url)
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise ValueError("its address is not an http:// or https:// URL")
        httpx2.URL(base_url)
        local = url.scheme == "http" and url.hostname in ("127.0.0.1", "localhost", "::1")
        http_client = anthropic.DefaultHttpxClient(
            limits=httpx2.Limits(keepalive_expiry=IDLE_SECONDS),
            follow_redirects=False,
            trust_env=not local,  # A proxy cannot reach a server on this machine.
            verify=_tls_context(verify=not local),
        )
    except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
        raise CallFailed(
            f"Cannot connect to the provider: {error}. {ADDRESS_FIX}", Cause.ACCOUNT
        ) from None
    return anthropic.Anthropic(
        api_key=api_key,
        base_url=base_url,
        max_retries=0,
        timeout=httpx2.Timeout(stall_seconds, connect=CONNECT_SECONDS),
        open_telemetry=False,
        http_client=http_client,
    )


@cache
def _tls_context(verify: bool) -> "SSLContext":
    """Loading the certificates takes 0.1 s, so clients share them, and plain HTTP does without."""
    import httpx2

    return httpx2.create_ssl_context(verify=verify)


def _is_unsupported(failure: CallFailed) -> bool:
    """A redirect is no missing route: the address is wrong."""
    return isinstance(failure, NoSuchRoute) and (failure.status or 0) >= 400


def _broken_off(event: object, message: StreamedMessage, request: Request) -> CallFailed:
    """An error event follows all that the model wrote, so what came before it bounds the cost."""
    failure = stream_error(event, request.model)
    failure.usage = message.usage_so_far(request.max_tokens)
    failure.maybe_billed = message.has_content
    return failure


def _without(key: str, reply: Reply) -> Reply:
    """A reply is stored and published, so a key that it echoes goes no further than here."""
    if len(key) < SHORTEST_SECRET or key.isalpha():  # a mere word, given to a local server
        return reply
    spelt = json.dumps(key)[1:-1]
    whole = json.dumps([reply.content, reply.stop_reason, reply.stop_details])
    if spelt not in whole:
        return reply
    with _reading():
        content, stop_reason, details = json.loads(whole.replace(spelt, "[secret]"))
    return replace(reply, content=content, stop_reason=stop_reason, stop_details=details)


def _body(request: Request, **more: object) -> bytes:
    body = {"model": request.model, "messages": request.messages, **more}
    if request.system:
        body["system"] = request.system
    if request.tools:
        body["tools"] = request.tools
    output: dict[str, Any] = {"effort": request.effort} if request.effort else {}
    try:
        if request.schema is not None:
            from anthropic import transform_schema

            schema = transform_schema(request.schema)
            output["format"] = {"type": "json_schema", "schema": schema}
        if output:
            body["output_config"] = output
        return json_bytes(body)
    except MALFORMED as error:
        raise CallFailed(
            f"The request cannot be sent: {error} A schema needs a type for every field, not Any.",
            Cause.BAD_REQUEST,
        ) from None


@contextmanager
def _reading() -> Iterator[None]:
    """Whatever goes wrong once the server has said 200, the call may have been billed."""
    import anthropic
    import httpx2

    try:
        yield
    except (anthropic.AnthropicError, httpx2.HTTPError, httpx2.StreamError, OSError) as error:
        raise CallFailed(f"The provider's reply broke off. {error}", maybe_billed=True) from None
    except MALFORMED as error:
        raise CallFailed(
            f"The reply is not one of the Messages API ({type(error).__name__}: {error}).",
            maybe_billed=True,
        ) from None


def _lines(chunks: Iterator[bytes]) -> Iterator[bytearray]:
    """Splits on LF alone: httpx's `iter_lines` also splits on U+2028, which JSON may hold raw."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield from lines
        else:
            yield bytearray()  # So that a trickle with no line end still meets the deadline.


def _moment(text: str | None) -> datetime | None:
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
