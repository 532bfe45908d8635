"""A task that repeats on a thread of its own."""

import threading
import time
from collections.abc import Callable
from typing import Protocol

from csconsole.text import describe


class Monitored(Protocol):
    """One of the engine's own threads, whose heartbeat the alarms watch."""

    name: str
    beat_at: float
    failure: str | None


class Waiter(Protocol):
    """Decides when a task runs next, in place of a fixed interval."""

    def wait(self) -> None: ...
    def wake(self) -> None: ...
    def close(self) -> None: ...


class Service:
    """The thread survives any error in its task. `beat_at` and `failure` show how it is doing."""

    def __init__(self, name: str, every: float | Waiter, task: Callable[[], object]) -> None:
        self.name = name
        self.beat_at = time.time()
        self.failure: str | None = None
        self._every = every
        self._chore = task
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        if not isinstance(self._every, float | int):
            self._every.wake()

    def join(self, until: float) -> bool:
        """Whether it has ended by that monotonic time."""
        if self._thread.is_alive():
            self._thread.join(max(0.0, until - time.monotonic()))
        return not self._thread.is_alive()

    def _repeat(self) -> None:
        while not self._stopped.is_set():
            try:
                self._chore()
                self.beat_at, self.failure = time.time(), None
            except Exception as error:
                self.failure = describe(error)
            if isinstance(self._every, float | int):
                self._stopped.wait(self._every)
            elif not self._stopped.is_set():
                self._every.wait()
        if not isinstance(self._every, float | int):
            self._every.close()
