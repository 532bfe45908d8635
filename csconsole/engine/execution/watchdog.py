"""Time-outs. Python cannot stop a thread, so an overdue one is given up and replaced."""

import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from csconsole.values.records import LeasedJob, Step

# Threads that have used this much of a core, and for this long, are in a loop and not in a wait.
SPINNING_SHARE = 0.1
SPINNING_SECONDS = 1.0
# After each system call, a thread waits for every spinning one to have its turn at Python's lock.
# With the usual turns of 5 ms, eight of them make a handover last over a minute.
SHORT_TURN_SECONDS = 0.0001
# The watchdog ticks several times a second. A longer gap means that the whole process was frozen,
# so it does not count against any step.
LONGEST_TICK_SECONDS = 1.5


class AwakeClock:
    """A clock for time-outs, which stands still while the process is frozen."""

    def __init__(self) -> None:
        self._last_tick = (time.monotonic(), 0.0)

    def now(self) -> float:
        ticked_at, awake = self._last_tick
        return awake + min(time.monotonic() - ticked_at, LONGEST_TICK_SECONDS)

    def tick(self) -> None:
        self._last_tick = (time.monotonic(), self.now())


@dataclass(eq=False, slots=True)
class Deadline:
    at: float
    replace_thread: Callable[[], None]  # runs on a new thread, in place of the overdue one
    job: LeasedJob
    path: str
    seconds: float
    step: Step | None  # None between steps
    optional: bool
    armed_at: float = field(default_factory=time.time)
    thread: int = field(default_factory=threading.get_ident)
    cpu_when_armed: float = field(default_factory=time.thread_time)


class Watchdog:
    def __init__(self, clock: AwakeClock) -> None:
        self.clock = clock
        self._armed: set[Deadline] = set()
        self._stuck: set[Deadline] = set()
        self._unreplaced: list[Deadline] = []
        self._usual_turn_seconds: float | None = None  # set while turns are short
        self._lock = threading.Lock()

    def arm(self, deadline: Deadline) -> None:
        with self._lock:
            self._armed.add(deadline)

    def disarm(self, deadline: Deadline) -> bool:
        """False if it is too late: the caller has been replaced, and must write nothing more."""
        with self._lock:
            in_time = deadline in self._armed
            (self._armed if in_time else self._stuck).discard(deadline)
            return in_time

    def has_passed(self, deadline: Deadline) -> bool:
        return deadline in self._stuck

    def overdue_of(self, job_id: int) -> list[Deadline]:
        """The job's code that has timed out and still runs, oldest first."""
        with self._lock:
            passed = [each for each in self._stuck if each.job.id == job_id]
        return sorted(passed, key=lambda deadline: deadline.at)

    def tick(self) -> None:
        self.clock.tick()
        now = self.clock.now()
        with self._lock:
            overdue = {deadline for deadline in self._armed if deadline.at < now}
            self._armed -= overdue
            self._stuck |= overdue
        self._unreplaced += overdue
        self._shorten_turns(bool(self.spinning()))
        # A machine that is short of memory may refuse a thread. The next tick then tries again.
        while self._unreplaced:
            replace_thread = self._unreplaced[-1].replace_thread
            threading.Thread(target=replace_thread, name="replacement", daemon=True).start()
            self._unreplaced.pop()

    def _shorten_turns(self, is_needed: bool) -> None:
        if is_needed and not self._usual_turn_seconds:
            self._usual_turn_seconds = sys.getswitchinterval()
            sys.setswitchinterval(SHORT_TURN_SECONDS)
        elif self._usual_turn_seconds and not is_needed:
            sys.setswitchinterval(self._usual_turn_seconds)
            self._usual_turn_seconds = None

    def spinning(self) -> list[Deadline]:
        """One stuck thread of each pipeline whose stuck threads still compute."""
        if not hasattr(time, "pthread_getcpuclockid"):
            return []
        used: dict[str, float] = defaultdict(float)
        oldest: dict[str, Deadline] = {}
        with self._lock:  # A thread cannot end while it is in the set.
            for each in sorted(self._stuck, key=lambda deadline: deadline.at - deadline.seconds):
                cpu = time.clock_gettime(time.pthread_getcpuclockid(each.thread))
                used[each.job.pipeline] += cpu - each.cpu_when_armed
                oldest.setdefault(each.job.pipeline, each)
        now = self.clock.now()
        return [
            each
            for name, each in oldest.items()
            if used[name] > max(SPINNING_SECONDS, SPINNING_SHARE * (now - each.at + each.seconds))
        ]

    def stuck(self) -> list[dict[str, object]]:
        with self._lock:
            stuck = sorted(self._stuck, key=lambda deadline: deadline.at)
        return [each.job.heartbeat(each.path, each.armed_at) for each in stuck]
