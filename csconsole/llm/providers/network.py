"""The event loop and the HTTP session that carry every model call.

The loop has a thread of its own, and runs no code of a user's. A caller sleeps until its reply is
whole, since waking a thread for each piece would be most of a call's cost.
"""

import asyncio
import ipaddress
import os
import re
import socket
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar
from urllib.request import getproxies, proxy_bypass

import aiohttp
import uvloop
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from csconsole.system import tls
from csconsole.system.capacity import FLOOR

T = TypeVar("T")

CONNECT_SECONDS = 10
IDLE_SECONDS = 4  # Many servers drop an idle connection after five.
KEEPALIVE_SECONDS = 60  # A router forgets a connection that is silent while the model thinks.
LONGEST_HEADER_BYTES = 2**16
GATHERED_BYTES = 2**15
TURNS_A_ROUND = 4
CROWD = 64  # calls
REST_SECONDS = 0.002
LOOKS_A_ROUND = 12  # enough for a new call to connect and be sent
# What goes wrong on the wire.
BROKEN = (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError)
# Before Linux 4.18, lowering SO_RCVLOWAT wakes no reader.
_KERNEL = [int(number) for number in re.findall(r"\d+", os.uname().release)]
_CAN_GATHER = sys.platform == "linux" and _KERNEL >= [4, 18]


class Route:
    """How one server is reached. Raises ValueError or OSError if it cannot be."""

    def __init__(self, base_url: str, headers: Mapping[str, str]) -> None:
        url = URL(base_url)
        if url.scheme not in ("http", "https") or not url.host or url.port == 0:
            raise ValueError("its address is not an http:// or https:// URL")
        self._base = url.with_user(None)
        self._headers = {name.lower(): value for name, value in headers.items()}
        self._headers |= _login("authorization", url)
        proxy = _proxy_for(url)
        self._proxy = proxy and proxy.with_user(None)  # An error quotes its URL.
        self._for_proxy = _login("proxy-authorization", proxy)
        if url.scheme == "http":  # There is no tunnel, so the proxy reads the request itself.
            self._headers |= self._for_proxy
        is_secure = "https" in (url.scheme, proxy and proxy.scheme)
        self._tls = tls.client_context() if is_secure else True

    async def request(
        self, path: str, headers: Mapping[str, str], size: int | None, body: Iterable[bytes]
    ) -> aiohttp.ClientResponse:
        """A POST, or with no `size` a GET. The body is first read when a connection is open."""
        sent = self._headers | {name.lower(): value for name, value in headers.items()}
        if size is not None:
            sent["content-length"] = str(size)
        return await _session().request(
            "GET" if size is None else "POST",
            _url_of(self._base, path),
            headers=sent,
            data=None if size is None else _Body(body),
            allow_redirects=False,  # The key goes to no other address.
            proxy=self._proxy,
            proxy_headers=self._for_proxy or None,
            ssl=self._tls,
        )

    async def read_after(self, response: aiohttp.ClientResponse, seconds: float) -> bytes:
        """Lets pieces gather in the kernel for that long, unless the server hangs up.

        With the transport paused instead, aiohttp would drop what came just before a hang-up.
        """
        wire = response.connection and response.connection.transport
        if not wire or wire.is_closing() or not _CAN_GATHER:
            return await response.content.readany()
        wake_at = partial(_wake_at, wire.get_extra_info("socket"))
        wake_at(GATHERED_BYTES)
        timer = asyncio.get_running_loop().call_later(seconds, wake_at, 1)
        try:
            return await response.content.readany()
        finally:
            timer.cancel()
            wake_at(1)


class _Body(aiohttp.Payload):
    def __init__(self, pieces: Iterable[bytes]) -> None:
        super().__init__(pieces)
        self._pieces = pieces

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        raise TypeError("A request's body can be read only once.")

    async def write(self, writer: AbstractStreamWriter) -> None:
        for number, piece in enumerate(self._pieces):
            if number:  # A large upload to a fast server would keep the loop to itself.
                await asyncio.sleep(0)
            await writer.write(piece)


@lru_cache(maxsize=64)
def _url_of(base: URL, path: str) -> URL:
    path, _, query = path.partition("?")
    return URL.build(
        scheme=base.scheme,
        authority=base.raw_authority,
        path=base.raw_path.rstrip("/") + path,
        query_string="&".join(filter(None, (base.raw_query_string, query))),
        encoded=True,
    )


def _wake_at(connection: socket.socket, unread_bytes: int) -> None:
    with suppress(OSError):  # It may have closed.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, unread_bytes)


def run(
    work: Coroutine[Any, Any, T],
    seconds: float,
    meanwhile: Callable[[bool], None],
    wakes: "SimpleQueue[bool] | None" = None,
) -> T:
    """Run it on the loop, and return or raise once it has ended.

    `meanwhile(True)` is called on this thread after every so many seconds, and `meanwhile(False)`
    when the work puts False on `wakes`. What that raises cancels the work.
    """
    loop, woken = _loop(), wakes or SimpleQueue()
    tasks: list[asyncio.Task[T]] = []

    def start() -> None:
        tasks.append(loop.create_task(work))
        _crowd().add(tasks[0], woken)

    def has_ended() -> bool:
        try:
            if woken.get(timeout=seconds):
                return True
            is_due = False
        except Empty:
            is_due = True
        meanwhile(is_due)
        return False

    loop.call_soon_threadsafe(start)
    try:
        while not has_ended():
            pass
    except BaseException:
        loop.call_soon_threadsafe(lambda: tasks[0].cancel() or tasks[0].exception())
        while not woken.get():
            pass
        raise
    finally:
        _crowd().wake_next(after=woken)
    return tasks.pop().result()


class _Crowd:
    """With many calls in flight, the loop works in rounds, and takes turns with the store.

    A round reads all that has come meanwhile. Then it wakes the callers whose replies are whole,
    each of which wakes the next, since hundreds that wait for Python's lock stop the engine.
    """

    def __init__(self) -> None:
        self._calls = 0
        self._rounds: asyncio.Task[None] | None = None
        self._ended: deque[SimpleQueue[bool]] = deque()
        self._woken: SimpleQueue[bool] | None = None

    def add(self, call: asyncio.Task[Any], woken: "SimpleQueue[bool]") -> None:
        def end(call: asyncio.Task[Any]) -> None:
            self._calls -= 1
            if self._rounds:
                self._ended.append(woken)
            else:
                woken.put(True)

        self._calls += 1
        call.add_done_callback(end)
        if self._calls >= CROWD and not self._rounds:
            self._rounds = asyncio.create_task(self._in_rounds())

    def wake_next(self, after: "SimpleQueue[bool] | None") -> None:
        if after is self._woken:
            try:
                woken = self._woken = self._ended.popleft()
            except IndexError:
                self._woken = None
                FLOOR.leave()
            else:
                woken.put(True)

    async def _in_rounds(self) -> None:
        while self._calls >= CROWD or self._ended:
            time.sleep(REST_SECONDS)  # An `await` would let the loop read meanwhile.
            FLOOR.take_after_the_writers()
            for _ in range(LOOKS_A_ROUND):
                await asyncio.sleep(0)
            self.wake_next(after=self._woken)  # This also passes over a caller that is held up.
        self._rounds = None


_crowd = cache(_Crowd)


def hang_up(response: aiohttp.ClientResponse) -> None:
    """From any thread. A connection whose reply has been read to its end is kept."""
    _loop().call_soon_threadsafe(response.close)


async def take_turn() -> None:
    """Before a few milliseconds of work. A crowd of those would hold up every other call."""
    async with _turns():
        await asyncio.sleep(0)


@cache
def _turns() -> asyncio.Semaphore:
    return asyncio.Semaphore(TURNS_A_ROUND)


def _login(header: str, url: URL | None) -> dict[str, str]:
    if not (url and url.user):
        return {}
    return {header: aiohttp.encode_basic_auth(url.user, url.password or "")}


def _proxy_for(url: URL) -> URL | None:
    """aiohttp's `trust_env` would look on a thread for each request, and read ~/.netrc too."""
    host, proxies = url.host or "", getproxies()
    if url.scheme == "http" and host in ("127.0.0.1", "localhost", "::1"):
        return None  # A proxy cannot reach a server on this machine.
    named = proxies.get(url.scheme) or proxies.get("all")
    if not named or proxy_bypass(host) or proxy_bypass(f"{host}:{url.port}"):
        return None
    for exempt in map(str.strip, proxies.get("no", "").split(",")):
        if exempt == "*" or (exempt.startswith("*.") and host.endswith(exempt[1:])):
            return None
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(exempt, strict=False):
                return None
    with suppress(ValueError):  # Its message might quote a password.
        proxy = URL(named if "://" in named else f"http://{named}")
        if proxy.scheme in ("http", "https") and proxy.host:
            return proxy
    raise ValueError("the proxy that the environment names is not an http:// or https:// URL")


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    if hasattr(socket, "TCP_KEEPIDLE"):
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, KEEPALIVE_SECONDS)
    return made


@cache
def _session() -> aiohttp.ClientSession:
    """Only the loop calls it. It is never closed, as idle connections close by themselves."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(
            limit=0, keepalive_timeout=IDLE_SECONDS, socket_factory=_socket
        ),
        timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
        max_field_size=LONGEST_HEADER_BYTES,
    )


_loops: list[asyncio.AbstractEventLoop] = []
_starting = threading.Lock()


def _loop() -> asyncio.AbstractEventLoop:
    if not _loops:
        with _starting:
            if not _loops:
                # asyncio's own loop keeps 256 kB for each TLS connection.
                loop = uvloop.new_event_loop()
                # A call reports its own failure, and the terminal belongs to the console.
                loop.set_exception_handler(lambda loop, context: None)
                threading.Thread(target=loop.run_forever, name="calls", daemon=True).start()
                _loops.append(loop)
    return _loops[0]


os.register_at_fork(after_in_child=_loops.clear)
os.register_at_fork(after_in_child=_session.cache_clear)
os.register_at_fork(after_in_child=_crowd.cache_clear)
os.register_at_fork(after_in_child=_turns.cache_clear)
