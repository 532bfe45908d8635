"""Where the calls of one job wait while its other calls hold the room under its cap."""

import threading

# Waking them all would have every child of a large map try to reserve after every settlement.
# Waking two lets the number in flight grow again, and spreads a halt to the rest.
WOKEN_BY_EACH = 2


class Siblings:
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
