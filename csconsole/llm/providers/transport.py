"""What every API's provider shares: a request, the reading of its stream, and its time limits."""

import asyncio
import errno
import json
import re
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from io import BytesIO
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from csconsole.llm.endpoints import API_NAMES, Endpoint
from csconsole.llm.failures import CallFailed, Cause, NoSocket, NoSuchRoute, refusal, request_id_in
from csconsole.llm.messages import Block, Relay, Reply, Request, Upload, json_bytes
from csconsole.text import SHORTEST_SECRET, add_secrets
from csconsole.values.frozen import changed

if TYPE_CHECKING:
    from aiohttp import ClientResponse

    from csconsole.llm.providers.network import Route

T = TypeVar("T")
Body = bytes | BytesIO | Upload | None

# A caller wakes at least this often, to note progress and to look at the time limits.
LONGEST_SLEEP_SECONDS = 2.0
# How long a whole reply waits for the end of its body, which frees the connection for another call.
LINGER_SECONDS = 0.05
# After this many pieces, a stream is read only so often.
DENSE_PIECES, GATHER_SECONDS = 20, 0.03
# What JSON of the wrong shape raises.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)

_LINE = re.compile(rb"^(?:data:|(:))(.*)", re.MULTILINE)
_HEADERS = {
    "accept": "application/json",
    "accept-encoding": "identity",  # A proxy that compresses a stream holds its pieces back.
    "content-type": "application/json",
    "user-agent": "csconsole",
}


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
    def __init__(
        self, endpoint: Endpoint, headers: Mapping[str, str], comments_are_pings: bool = False
    ) -> None:
        add_secrets([endpoint.api_key])
        self._endpoint = endpoint
        self._key_in_json = json.dumps(endpoint.api_key)[1:-1]
        self._headers = {**_HEADERS, **headers, "authorization": f"Bearer {endpoint.api_key}"}
        self._headers |= {name.lower(): value for name, value in endpoint.headers}
        self._comments_are_pings = comments_are_pings
        self._route: Route | None = None

    def call(
        self,
        path: str,
        request: Request,
        body: bytes,
        stream: Stream,
        on_progress: Callable[[], None],
    ) -> Reply:
        """The reply to a relayed request is also passed on, as it arrives."""
        exchange = self._exchange(request.model, self._comments_are_pings, request.relay)
        exchange.on_begun = request.on_begun
        on_progress()
        try:
            work = exchange.call(path, Upload(body, request.files), headers_of(request), stream)
            whole = exchange.wait(work, on_progress)
            with self.reading():
                parsed = None if whole is None else json.loads(whole)
                reply = stream.reply() if whole is None else stream.reply_of(parsed)
        except CallFailed as failure:
            failure.request_id = failure.request_id or exchange.request_id
            raise
        if exchange.on_begun:  # The server sent no stream.
            exchange.on_begun()
        if request.relay and whole is not None:
            request.relay.receiver.whole(self.hide_key(json.dumps(parsed)))
        return self.without_the_key(changed(reply, request_id=exchange.request_id))

    def call_by(
        self,
        ask: Callable[["Exchange"], Coroutine[Any, Any, Reply]],
        request: Request,
        on_progress: Callable[[], None],
    ) -> Reply:
        """For a request that is written, and a reply that is read, by a coroutine on the loop."""
        exchange = self._exchange(request.model, self._comments_are_pings)
        exchange.on_begun = request.on_begun
        on_progress()
        try:
            reply = exchange.wait(ask(exchange), on_progress)
        except CallFailed as failure:
            failure.request_id = failure.request_id or exchange.request_id
            raise
        return self.without_the_key(changed(reply, request_id=exchange.request_id))

    def require_address(self) -> None:
        self._route = self._route or self._new_route()

    def fetch(
        self, path: str, model: str, body: Body = None, headers: Mapping[str, str] = {}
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
    ) -> Iterator["Exchange"]:
        """Sends a request. The response has a good status, and its body is still to be read."""
        with closing(self._exchange(model)) as exchange:
            exchange.wait(exchange.send(path, body, headers))
            yield exchange

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Whatever goes wrong once the server has said 200, the call may have been billed."""
        try:
            yield
        except MALFORMED as error:
            raise _malformed(error, self._endpoint) from None

    def hide_key(self, json_text: str) -> str:
        """A reply is stored and published, so a key that it echoes goes no further than here."""
        key = self._endpoint.api_key
        if len(key) < SHORTEST_SECRET or key.isalpha():  # a mere word, given to a local server
            return json_text
        return json_text.replace(self._key_in_json, "[secret]")

    def without_the_key(self, reply: Reply) -> Reply:
        whole = json.dumps([reply.content, reply.stop_reason, reply.stop_details])
        if (hidden := self.hide_key(whole)) == whole:
            return reply
        with self.reading():
            content, stop_reason, details = json.loads(hidden)
        return changed(reply, content=content, stop_reason=stop_reason, stop_details=details)

    def _exchange(
        self, model: str, comments_are_pings: bool = False, relay: Relay | None = None
    ) -> "Exchange":
        self.require_address()
        assert self._route
        return Exchange(
            self._route, self._endpoint, model, comments_are_pings, relay, self.hide_key
        )

    def _new_route(self) -> "Route":
        from csconsole.llm.providers.network import Route

        endpoint, key = self._endpoint, self._endpoint.api_key
        if not (key.strip() and key.isascii() and key.isprintable()):
            said = f"The key is empty or has a stray character. {endpoint.key_fix}"
            raise CallFailed(said, Cause.ACCOUNT)
        try:
            return Route(endpoint.base_url, self._headers)
        except (ValueError, OSError) as error:
            said = f"Cannot connect to the provider: {error}. {endpoint.address_fix}"
            raise CallFailed(said, Cause.ACCOUNT) from None


class Exchange:
    """One request and its response. Its coroutines run on the loop, and a thread waits for them.

    The loop only counts what arrives. The thread keeps the time, so no piece needs a timer.
    """

    def __init__(
        self,
        route: "Route",
        endpoint: Endpoint,
        model: str,
        comments_are_pings: bool,
        relay: Relay | None,
        hide_key: Callable[[str], str],
    ) -> None:
        self.request_id: str | None = None
        self.on_begun: Callable[[], None] | None = None
        self._route = route
        self._endpoint = endpoint
        self._model = model
        self._look_seconds = min(LONGEST_SLEEP_SECONDS, endpoint.stall_seconds / 4)
        self._comments_are_pings = comments_are_pings
        self._receiver = relay and relay.receiver
        self._hide_key = hide_key
        self._response: ClientResponse | None = None
        self._is_connecting = False  # which has a time limit of its own
        self._may_be_served = False
        self._news = self._pings = 0
        self._unrelayed: deque[str] = deque()
        self._wakes: SimpleQueue[bool] = SimpleQueue()

    def read(self) -> bytes:
        return self.wait(self._read_whole())

    def iter_bytes(self) -> Iterator[bytes]:
        assert self._response
        while piece := self.wait(self._response.content.readany()):
            yield piece

    def close(self) -> None:
        from csconsole.llm.providers.network import hang_up

        if self._response:
            hang_up(self._response)

    def wait(
        self, work: Coroutine[Any, Any, T], on_progress: Callable[[], None] = lambda: None
    ) -> T:
        """Raises CallFailed, or what `on_progress` or a relay's receiver raises."""
        from csconsole.llm.providers.network import run

        endpoint = self._endpoint
        sleep = self._look_seconds
        # Time is counted in sleeps, so a process that was frozen does not blame the server.
        silent = without_news = 0.0
        news, pings, looked_at = self._news, self._pings, time.monotonic()

        def meanwhile(is_due: bool) -> None:
            nonlocal silent, without_news, news, pings, looked_at
            self._relay(is_last=False)
            if not is_due and time.monotonic() - looked_at < sleep:
                return
            has_news, has_pings = self._news > news, self._pings > pings
            news, pings, looked_at = self._news, self._pings, time.monotonic()
            silent = 0 if has_news or has_pings or self._is_connecting else silent + sleep
            without_news = 0 if has_news else without_news + sleep
            if silent >= endpoint.stall_seconds:
                raise self._broken(f"It timed out after {endpoint.stall_seconds:g}s of silence.")
            if has_pings and without_news >= endpoint.thinking_seconds:
                said = f"brought only pings for {endpoint.thinking_seconds:g}s"
                raise CallFailed(f"The provider's reply {said}.", maybe_billed=True)
            if has_news or has_pings:
                on_progress()

        try:
            result = run(self._classified(work), sleep, meanwhile, self._wakes)
        except CallFailed:
            self._relay(is_last=True)
            raise
        finally:
            work.close()  # It may have been cancelled before it began.
        self._relay(is_last=True)
        return result

    async def call(
        self, path: str, body: Body, headers: Mapping[str, str], stream: Stream
    ) -> bytes | None:
        """Feeds the stream, or returns the body if the server sends no stream."""
        with closing(await self.send(path, body, headers)) as response:
            if "text/event-stream" not in response.headers.get("content-type", ""):
                return await self._read_whole()
            await self._follow(response, stream)
            return None

    async def reply(self, path: str, request: Request, body: bytes, stream: Stream) -> Reply:
        """Raises CallFailed, and nothing else."""

        async def read() -> Reply:
            whole = await self.call(path, Upload(body, request.files), {}, stream)
            return stream.reply() if whole is None else stream.reply_of(json.loads(whole))

        return await self._classified(read())

    async def send(self, path: str, body: Body, headers: Mapping[str, str]) -> "ClientResponse":
        if isinstance(body, bytes | BytesIO):
            body = Upload(body if isinstance(body, bytes) else body.getbuffer())
        self._is_connecting = body is not None
        size, pieces = (body.size, self._upload(body)) if body else (None, iter(()))
        response = self._response = await self._route.request(path, headers, size, pieces)
        self._news += 1
        self._is_connecting = False
        self.request_id = request_id_in(response.headers)
        if 200 <= response.status < 300:
            return response
        with closing(response):
            said = await self._error_body()
        raise refusal(response.status, said, response.headers, self._model, self._endpoint)

    def _upload(self, body: Upload) -> Iterator[bytes]:
        self._is_connecting, self._may_be_served = False, True
        for piece in body:
            self._news += 1
            yield piece

    async def _classified(self, work: Coroutine[Any, Any, T]) -> T:
        from csconsole.llm.providers.network import BROKEN

        try:
            return await work
        except BROKEN as error:
            if getattr(error, "errno", None) in (errno.EMFILE, errno.ENFILE):
                raise NoSocket from None
            raise self._broken(str(error) or "It timed out.") from None
        except MALFORMED as error:
            if not self._response:
                raise self._broken(str(error)) from None
            raise _malformed(error, self._endpoint) from None

    def _broken(self, why: str) -> CallFailed:
        if self._response:
            return CallFailed(f"The provider's reply broke off. {why}", maybe_billed=True)
        return CallFailed(f"No answer from the provider. {why}", maybe_billed=self._may_be_served)

    async def _read_whole(self) -> bytes:
        assert self._response
        pieces = []
        while piece := await self._response.content.readany():
            self._news += 1
            pieces.append(piece)
        return b"".join(pieces)

    async def _error_body(self) -> object:
        """Its JSON, or else its text. The status stands, whatever becomes of the body."""
        from csconsole.llm.providers.network import BROKEN

        try:
            async with asyncio.timeout(self._endpoint.stall_seconds / 2):
                raw = await self._read_whole()
        except BROKEN:
            return None
        try:
            return json.loads(raw)
        except MALFORMED:
            return raw.decode(errors="replace").strip()

    async def _follow(self, response: "ClientResponse", stream: Stream) -> None:
        content, pending, began_at = response.content, bytearray(), time.monotonic()
        protocol = response.connection and response.connection.protocol
        if protocol is not None and response.headers.get("server") == "llama.cpp":
            # It hangs up unannounced after a stream, which would fail the next call.
            protocol.force_close()
        while not stream.ended:
            if self._news <= DENSE_PIECES or self._receiver:
                piece = await content.readany()
            else:
                piece = await self._gathered(response, began_at)
            if not piece:
                break
            pending += piece
            if end := pending.rfind(b"\n", -len(piece)) + 1:
                self._feed(pending[:end], stream)
                del pending[:end]
        if not content.is_eof():
            with suppress(Exception):  # The reply is whole already.
                async with asyncio.timeout(LINGER_SECONDS):
                    await content.wait_eof()

    async def _gathered(self, response: "ClientResponse", began_at: float) -> bytes:
        """Reading a word at a time is most of a long reply's cost. Its end is seen 1% later."""
        seconds = GATHER_SECONDS + (time.monotonic() - began_at) / 50
        return await self._route.read_after(response, min(seconds, self._look_seconds / 8))

    def _feed(self, lines: bytearray, stream: Stream) -> None:
        for is_comment, raw in _LINE.findall(lines):
            if not is_comment:
                data = raw.decode()
                if stream.feed(data):
                    self._news += 1
                else:  # Hidden thinking sends nothing else.
                    self._pings += 1
                if self.on_begun:
                    self.on_begun()
                    self.on_begun = None
                if self._receiver:  # Only now is it known to be no error.
                    self._unrelayed.append(data)
                if stream.ended:
                    return
            elif self._comments_are_pings:
                self._pings += 1
        if self._unrelayed:
            self._wakes.put(False)

    def _relay(self, is_last: bool) -> None:
        """On the caller's thread, since a receiver that is slow to read blocks its writer."""
        if self._receiver and self._unrelayed:
            while self._unrelayed:
                self._receiver.event(self._hide_key(self._unrelayed.popleft().strip()))
            if not is_last:
                self._receiver.caught_up()


def relayed_body(request: Request, endpoint: Endpoint, fields: Block) -> bytes:
    """What a caller of the gateway wrote, for the role's model, less any field that is None."""
    assert request.relay
    if request.relay.route.api != endpoint.api:
        raise CallFailed(
            f"{request.model} is on the {endpoint.api_name}, and the request is for the "
            f"{API_NAMES[request.relay.route.api]}. Use the {endpoint.api} SDK, or another role.",
            Cause.BAD_REQUEST,
        )
    given = {name: value for name, value in fields.items() if value is not None}
    return json_bytes({**given, "model": endpoint.model_id(request.model)})


def headers_of(request: Request) -> Mapping[str, str]:
    return request.relay.headers if request.relay else {}


def headers_in(text: str) -> dict[str, str]:
    """From lines of `Name: value`, as both SDKs take them from the environment."""
    pairs = (line.split(":", 1) for line in text.split("\n") if ":" in line)
    return {name.strip().lower(): value.strip() for name, value in pairs}


def ended_early() -> CallFailed:
    return CallFailed("The provider's reply ended early.", maybe_billed=True)


def unsendable(error: Exception) -> CallFailed:
    return CallFailed(
        f"The request cannot be sent: {error} A schema needs a type for every field, not Any.",
        Cause.BAD_REQUEST,
    )


def input_limit_in(model: dict[str, Any]) -> int | None:
    """From a server's facts about a model, under any of the names that servers have for it."""
    facts = model | (model.get("meta") or {})
    names = (
        *("max_input_tokens", "context_length", "context_window", "max_context_length"),
        *("max_model_len", "n_ctx", "n_ctx_train"),
    )
    return next((n for n in map(facts.get, names) if type(n) is int and n > 0), None)


def moment_of(text: str | None) -> datetime | None:
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def lines_of(chunks: Iterator[bytes]) -> Iterator[bytearray]:
    """Splits on LF alone, and not on U+2028, which JSON may hold raw."""
    pending = bytearray()
    for chunk in chunks:
        pending += chunk
        if b"\n" in chunk:
            *lines, pending = pending.split(b"\n")
            yield from lines


def _malformed(error: Exception, endpoint: Endpoint) -> CallFailed:
    cause = f"{type(error).__name__}: {error}"
    said = f"The reply is not one of the {endpoint.api_name} ({cause})."
    return CallFailed(said, maybe_billed=True)
