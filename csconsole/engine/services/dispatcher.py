"""Notices what other processes have written, and ends the waits that are over."""

import math
import time
from collections.abc import Callable

from csconsole.engine.runtime import Runtime
from csconsole.llm.caps import cap_condition
from csconsole.store import cluster, events, ledger
from csconsole.store.jobs import queue
from csconsole.store.sql import Sql
from csconsole.store.waits import limits, step_waits
from csconsole.text import duration
from csconsole.values.records import BATCH, ROOM

POLL_SECONDS = 0.07  # while the database keeps changing, or where there are no wake-ups
FULL_LOOK_SECONDS = 1.0  # the day can turn, and the config change, with nothing written
SMALLEST_JUMP_SECONDS = 5.0


class Dispatcher:
    def __init__(self, runtime: Runtime, on_work: Callable[[], None]) -> None:
        self.clock_jumps = 0
        self._runtime = runtime
        self._on_work = on_work
        self._version: int | None = None
        self._looked_at = 0.0
        self._next_wake: float | None = None
        self._next_offers: dict[str, float] = {}  # by limit
        self._clock_offset = time.time() - time.monotonic()
        self._wake_up = runtime.store.database.wake_up()
        self._is_resting = False
        runtime.store.database.on_change = self._wake_if_resting

    def wait(self) -> None:
        """Another process always wakes it. A busy engine's own commits would do so too often."""
        seconds = FULL_LOOK_SECONDS if self._is_resting else POLL_SECONDS
        next_at = min([self._next_wake or math.inf, *self._next_offers.values()])
        self._wake_up.wait(min(seconds, max(POLL_SECONDS, next_at - time.time())))

    def wake(self) -> None:
        self._wake_up.send()

    def close(self) -> None:
        self._wake_up.close()

    def tick(self) -> None:
        runtime, now, steady = self._runtime, time.time(), time.monotonic()
        jump, self._clock_offset = now - steady - self._clock_offset, now - steady
        if abs(jump) > SMALLEST_JUMP_SECONDS:
            runtime.persist(_follow_jump, jump)
            self.clock_jumps += 1
        # Set before the look, so that a commit is either seen now or followed by a wake-up.
        self._is_resting = self._wake_up.listen()
        version = runtime.store.version()
        if changed := version != self._version:
            self._is_resting = False
        if changed or steady - self._looked_at >= FULL_LOOK_SECONDS:
            self._version, self._looked_at = version, steady
            self._next_wake, over = runtime.store.read(self._look)
            for condition in over:
                runtime.store.persist(queue.wake_waiting_for, condition)
        if self._next_wake is not None and self._next_wake <= now:
            self._next_wake = None
            runtime.store.persist(queue.wake_due, now)
            changed = True
        for name, due in self._next_offers.items():
            if due <= time.time() and (limit := runtime.config.latest.limits.get(name)):
                self._next_offers[name] = math.inf
                runtime.persist(limits.offer, name, limit)
                changed = True
        if changed:
            self._on_work()

    def _wake_if_resting(self) -> None:
        if self._is_resting:
            self._is_resting = False
            self.wake()

    def _look(self, sql: Sql) -> tuple[float | None, list[str]]:
        """The next timed wake, and the conditions that jobs wait for although they have ended."""
        awaited, self._next_offers = queue.awaited(sql), {}
        for name, limit in self._runtime.config.latest.limits.items():
            if limits.LINE + name in awaited:  # The line of a limit that is gone is woken whole.
                awaited.remove(limits.LINE + name)
                self._next_offers[name] = limits.next_offer(sql, time.time(), name, limit)
        if awaited:
            in_force = lasting_conditions(self._runtime) | self._runtime.client.breaker.down
            in_force.add(BATCH)  # Each of these jobs is woken with its last answer.
            if self._runtime.machine:
                in_force.update(wait for each in cluster.living(sql) for wait in each.waits)
            if ledger.any_in_flight(sql):
                in_force.add(ROOM)
            awaited = [condition for condition in awaited if condition not in in_force]
        return queue.next_wake(sql), awaited


def lasting_conditions(runtime: Runtime) -> set[str]:
    """The conditions that only a person or a new day can end."""
    config = runtime.config.latest
    return {cap_condition(config, config.day_of(time.time())), *runtime.client.breaker.gone}


def _follow_jump(sql: Sql, now: float, jump: float) -> None:
    queue.shift_waits(sql, now, jump)
    step_waits.follow_clock(sql, now, jump)
    limits.follow_clock(sql, jump)
    way = "forward, or the machine slept" if jump > 0 else "back"
    events.add(sql, now, "clock", f"The clock jumped {duration(abs(jump))} {way}.")
