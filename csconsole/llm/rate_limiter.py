"""How fast calls to one model may start. Each 429 widens the gap; each answer shortens it."""

import threading
import time
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from csconsole.llm.failures import CallFailed, MustWait
from csconsole.values.backoff import LONGEST_WAIT_SECONDS
from csconsole.values.states import Reason

FIRST_GAP_SECONDS = 0.05
LONGEST_GAP_SECONDS = 30.0
# Together these meet a limit about once in twenty calls, and keep close to it in between.
SLOWING = 1.5
EASING = 0.98
# A worker sleeps this long for its turn. A job whose turn is later goes back to the queue.
LONGEST_SLEEP_SECONDS = 1.0
LONGEST_BACKLOG_SECONDS = 60.0
LONGEST_STREAK = 10
UNSTATED_WAIT_SECONDS = 1.0


@dataclass(frozen=True)
class Streak:
    """The 429s that one request has met in a row."""

    length: int = 0
    answers: int = 0  # the model's count of answers at the last of them
    alone: bool = False  # no other call was answered between the last two

    def extended(self, answers: int) -> "Streak":
        return Streak(self.length + 1, answers, self.length > 0 and answers == self.answers)


@dataclass
class Pace:
    """Times are monotonic. The caller holds a lock around every use."""

    gap: float = 0
    next_start: float = 0
    slowed_at: float = 0
    backlog_until: float = 0
    in_flight: int = 0
    answers: int = 0
    line: threading.Lock = field(default_factory=threading.Lock)

    def start(self, now: float) -> float:
        """0 if a call may start now, which takes its turn. Otherwise how long to wait."""
        if now >= self.next_start:
            self.next_start = now + self.gap
            self.in_flight += 1
            return 0
        if self.next_start - now <= LONGEST_SLEEP_SECONDS:
            return self.next_start - now
        # Jobs that go back to the queue return one by one, and not all at the same moment.
        turn = max(self.backlog_until, self.next_start) + self.gap
        self.backlog_until = min(turn, self.next_start + LONGEST_BACKLOG_SECONDS)
        return self.backlog_until - now

    def answered(self) -> None:
        self.answers += 1
        self.gap = self.gap * EASING if self.gap > FIRST_GAP_SECONDS / 10 else 0

    def is_to_blame(self, streak: Streak) -> bool:
        """Whether this request seems too large for the limit, and not just one of too many."""
        nothing_else = streak.alone and self.answers == streak.answers and not self.in_flight
        return nothing_else or streak.length >= LONGEST_STREAK

    def limited(self, now: float, started_at: float, wait: float) -> None:
        self.next_start = max(self.next_start, now + wait)
        if started_at >= self.slowed_at:  # calls that were already out tell nothing new
            self.gap = min(max(self.gap * SLOWING, FIRST_GAP_SECONDS), LONGEST_GAP_SECONDS)
            self.slowed_at = now


class RateLimiter:
    """A `caller` is whatever stays the same when a request is tried again: its job and step."""

    def __init__(self) -> None:
        self.paces: dict[str, Pace] = defaultdict(Pace)  # by model
        self._streaks: dict[Hashable, tuple[Streak, str]] = {}  # by caller, with the last message
        self._held_until: dict[str, float] = {}  # by model, on the clock that machines share
        self._lock = threading.Lock()

    def holds(self) -> list[tuple[str, float]]:
        """The waits that 429s have asked of this process, for the rest of a cluster."""
        return [held for held in self._held_until.copy().items() if held[1] > time.time()]

    def obey(self, holds: Iterable[tuple[str, float]]) -> None:
        with self._lock:
            for model, until in holds:
                pace = self.paces[model]
                pace.next_start = max(pace.next_start, time.monotonic() + until - time.time())

    def line(self, model: str) -> threading.Lock:
        """Held by the one call that sleeps until the model's next turn."""
        with self._lock:
            return self.paces[model].line

    def take_turn(self, model: str) -> float:
        """0 if the turn is taken, or else the seconds to sleep. Raises MustWait if that is long."""
        with self._lock:
            seconds = self.paces[model].start(time.monotonic())
        if seconds > LONGEST_SLEEP_SECONDS:
            raise MustWait(Reason.RATE_LIMIT, f"Calls to {model} are slowed after a 429.", seconds)
        return seconds

    @contextmanager
    def in_flight(self, model: str, caller: Hashable) -> Iterator[None]:
        """Around a call that has taken its turn. An answer speeds the pace up."""
        try:
            yield
            with self._lock:
                self.paces[model].answered()
            self.forget(caller)
        finally:
            with self._lock:
                self.paces[model].in_flight -= 1

    def slow_down(
        self, model: str, caller: Hashable, failure: CallFailed, sent_at: float, first_wait: float
    ) -> MustWait:
        """Note a 429, and say how long its caller waits."""
        unstated = min(first_wait, UNSTATED_WAIT_SECONDS)
        seconds = min(failure.retry_after or unstated, LONGEST_WAIT_SECONDS)
        with self._lock:
            pace, (streak, _) = self.paces[model], self._streaks.get(caller, (Streak(), ""))
            pace.limited(time.monotonic(), sent_at, seconds)
            self._held_until[model] = max(self._held_until.get(model, 0), time.time() + seconds)
            self._streaks[caller] = streak.extended(pace.answers), str(failure)
        return MustWait(Reason.RATE_LIMIT, str(failure), seconds)

    def never_fits(self, model: str, caller: Hashable) -> str | None:
        """The last 429's message, if the caller's own request seems too large for the limit."""
        if not (last := self._streaks.get(caller)):
            return None
        streak, said = last
        with self._lock:
            pace = self.paces[model]
            if time.monotonic() < pace.next_start - pace.gap or not pace.is_to_blame(streak):
                return None
            self.forget(caller)
            if streak.alone:  # Then there is no reason to keep the others slow.
                pace.gap = 0
        return said

    def forget(self, caller: Hashable) -> None:
        self._streaks.pop(caller, None)
