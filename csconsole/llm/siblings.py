"""Where the calls of one job wait while its other calls hold the room under its cap."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

# Waking them all would have every child of a large map try to reserve after every settlement.
# Waking two lets the number in flight grow again, and tells the rest when the job must stop.
WOKEN_BY_EACH = 2


class WaitingRoom:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting = 0
        self._wakes = 0

    def wait(self, longest_seconds: float) -> None:
        with self._changed:
            self._waiting += 1
            if self._changed.wait_for(lambda: self._wakes, longest_seconds):
                self._wakes -= 1
            self._waiting -= 1

    def call_ended(self) -> None:
        with self._changed:
            # Spare wakes are kept for calls that have been refused and are not yet waiting.
            self._wakes = min(self._wakes, self._waiting) + WOKEN_BY_EACH
            self._changed.notify(WOKEN_BY_EACH)


class SiblingCalls:
    def __init__(self) -> None:
        self._rooms: WeakValueDictionary[int | None, WaitingRoom] = WeakValueDictionary()
        self._lock = threading.Lock()

    @contextmanager
    def of(self, job_id: int | None) -> Iterator[WaitingRoom]:
        """Around one call, whose end wakes those that wait for it."""
        with self._lock:
            room = self._rooms.get(job_id) or self._rooms.setdefault(job_id, WaitingRoom())
        try:
            yield room
        finally:
            room.call_ended()
