"""Lends each call an HTTP client of its own.

One shared client looks over all its connections, under a lock, as each request starts and ends.
With hundreds in flight, that costs more than the rest of the call.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, Protocol, TypeVar

IDLE_SECONDS = 4  # Many servers drop an idle connection after five.


class Closable(Protocol):
    def close(self) -> None: ...


C = TypeVar("C", bound=Closable)


class ClientPool(Generic[C]):
    def __init__(self, new_client: Callable[[], C]) -> None:
        self._new_client = new_client
        self._idle: deque[tuple[float, C]] = deque()  # each with the time of its return
        self._lock = threading.Lock()

    @contextmanager
    def lend(self) -> Iterator[C]:
        """The client that came back last, as its connection is the likeliest to be open still."""
        with self._lock:
            client = self._idle.pop()[1] if self._idle else self._new_client()
        try:
            yield client
        finally:
            self.close(idle_for=IDLE_SECONDS)
            self._idle.append((time.monotonic(), client))

    def close(self, idle_for: float = 0) -> None:
        stale = []
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0][0] >= idle_for:
                stale.append(self._idle.popleft()[1])
        for client in stale:
            client.close()
