"""One thread collects the bytes of every streamed reply, so that its caller can sleep.

A stream brings tens of small pieces a second. Waking a thread for each is most of a call's cost
when hundreds are in flight, and nothing needs the reply before it is whole.
"""

import selectors
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from socket import socket
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from httpx2 import Response

# The caller gets what has come at least this often, to note progress and errors.
LONGEST_SLEEP_SECONDS = 2.0
BATCH_BYTES = 2**16
_LAST_CHUNK = b"0\r\n\r\n"


@contextmanager
def read_in_batches(response: "Response") -> Iterator[None]:
    """The HTTP client still parses every byte. Only its waiting for them is taken over."""
    stream = response.extensions["network_stream"]
    # Only a chunked body shows its end in its last bytes, and TLS inside TLS has no plain socket.
    is_tunnelled = isinstance(stream.get_extra_info("ssl_object"), ssl.SSLObject)
    if response.headers.get("transfer-encoding") != "chunked" or is_tunnelled:
        yield
        return
    read_once, connection = stream.read, stream.get_extra_info("socket")

    def read(max_bytes: int, timeout: float) -> bytes:
        give_up_at = time.monotonic() + timeout
        batch = _collector().collect(connection, min(timeout, LONGEST_SLEEP_SECONDS))
        # With nothing collected, the client's own read waits on, and reports the end or the error.
        return batch or read_once(max_bytes, max(give_up_at - time.monotonic(), 0.001))

    stream.read = read
    try:
        yield
    finally:
        del stream.read


@contextmanager
def read_live(response: "Response", before_waiting: Callable[[], None]) -> Iterator[None]:
    """For a reply that is passed on as it arrives."""
    stream = response.extensions["network_stream"]
    read_once = stream.read

    def read(max_bytes: int, timeout: float) -> Any:
        before_waiting()
        return read_once(max_bytes, timeout)

    stream.read = read
    try:
        yield
    finally:
        del stream.read


class _Batch:
    def __init__(self, connection: socket) -> None:
        self.connection = connection
        self.data = bytearray()
        self.is_open = True
        self.ready = threading.Lock()  # It is released to wake the caller.
        self.ready.acquire()
        self.lock = threading.Lock()

    def read(self) -> bool:
        """Whether the caller should have it now."""
        try:
            piece = self.connection.recv(BATCH_BYTES)
        except (BlockingIOError, ssl.SSLWantReadError):
            return False
        except OSError:
            return True
        self.data += piece
        may_be_the_end = len(piece) < len(_LAST_CHUNK) or self.data.endswith(_LAST_CHUNK)
        return may_be_the_end or len(self.data) >= BATCH_BYTES


class _Collector:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        threading.Thread(target=self._run, name="streams", daemon=True).start()

    def collect(self, connection: socket, seconds: float) -> bytes:
        batch = _Batch(connection)
        connection.setblocking(False)
        self._selector.register(connection, selectors.EVENT_READ, batch)
        try:
            batch.ready.acquire(timeout=seconds)
        finally:
            with batch.lock:
                self._close(batch)
        return bytes(batch.data)

    def _run(self) -> None:
        while True:
            for key, _ in self._selector.select():
                batch = key.data
                with batch.lock:
                    if batch.is_open and batch.read():
                        self._close(batch)
                        batch.ready.release()

    def _close(self, batch: _Batch) -> None:
        if batch.is_open:
            batch.is_open = False
            self._selector.unregister(batch.connection)


@cache
def _collector() -> _Collector:
    return _Collector()
