"""A clock for time-outs, which stands still while the process is frozen."""

import time

# The watchdog ticks several times a second. A longer gap means that the whole process was frozen,
# so it does not count against any step.
LONGEST_TICK_SECONDS = 1.5


class AwakeClock:
    def __init__(self) -> None:
        self._last_tick = (time.monotonic(), 0.0)

    def now(self) -> float:
        ticked_at, awake = self._last_tick
        return awake + min(time.monotonic() - ticked_at, LONGEST_TICK_SECONDS)

    def tick(self) -> None:
        self._last_tick = (time.monotonic(), self.now())
