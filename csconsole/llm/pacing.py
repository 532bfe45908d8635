"""How fast calls to one model may start. Each 429 widens the gap; each answer shortens it."""

from dataclasses import dataclass

FIRST_GAP_SECONDS = 0.05
LONGEST_GAP_SECONDS = 30.0
# Together these meet a limit about once in twenty calls, and keep close to it in between.
SLOWING = 1.5
EASING = 0.98
# A worker sleeps this long for its turn. A job whose turn is later goes back to the queue.
LONGEST_SLEEP_SECONDS = 1.0
LONGEST_BACKLOG_SECONDS = 60.0
LONGEST_STREAK = 10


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

    def start(self, now: float) -> float:
        """0 if a call may start now, which takes its turn. Otherwise how long to wait."""
        if now >= self.next_start:
            self.next_start = now + self.gap
            self.in_flight += 1
            return 0
        if self.next_start - now <= LONGEST_SLEEP_SECONDS:
            return self.next_start - now
        # Those sent back return one by one, not all at the same moment.
        turn = max(self.backlog_until, self.next_start) + self.gap
        self.backlog_until = min(turn, self.next_start + LONGEST_BACKLOG_SECONDS)
        return self.backlog_until - now

    def answered(self) -> None:
        self.answers += 1
        self.gap = self.gap * EASING if self.gap > FIRST_GAP_SECONDS / 10 else 0

    def is_to_blame(self, streak: Streak) -> bool:
        """Whether a request may never fit the limit. While others get through, it is the batch."""
        nothing_else = streak.alone and self.answers == streak.answers and not self.in_flight
        return nothing_else or streak.length >= LONGEST_STREAK

    def limited(self, now: float, started_at: float, wait: float) -> None:
        self.next_start = max(self.next_start, now + wait)
        if started_at >= self.slowed_at:  # calls that were already out tell nothing new
            self.gap = min(max(self.gap * SLOWING, FIRST_GAP_SECONDS), LONGEST_GAP_SECONDS)
            self.slowed_at = now
