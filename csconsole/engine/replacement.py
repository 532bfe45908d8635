"""Decides when the engine makes way for a new one: on `reload`, or for a stuck thread or a leak."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, cast

from csconsole.store import conditions, events, reloads
from csconsole.store.sql import Corrupt, Unavailable
from csconsole.system import shortage
from csconsole.text import one_line
from csconsole.watch.alarm_kinds import STUCK
from csconsole.watch.incidents import STUCK_SECONDS

if TYPE_CHECKING:
    from csconsole.engine.engine import Engine

RELOAD, SHORT = "reload", "short"
# No step starts while those in flight finish, so it is best done when none of them is a long one.
SHORT_STEP_SECONDS = 2.0
LONGEST_DELAY_SECONDS = 60.0
# How long the result of a test of the code holds, when nobody has asked for a reload.
TEST_SECONDS = 20.0
_REASONS = {
    RELOAD: "The code on disk has passed its test.",
    STUCK: "A step that timed out still runs, and only a new process can end it.",
    SHORT: "This process has run out of memory, files or threads. A step may leak them.",
}


class Replacement:
    def __init__(self, engine: "Engine", test_code: Callable[[], str | None]) -> None:
        """`test_code` returns what is wrong with the code on disk."""
        self._engine = engine
        self._runtime = engine.runtime
        self._test_code = test_code
        self._last_request = 0
        self._testing: threading.Thread | None = None
        self._has_passed = False
        self._own_test: tuple[float, str | None] = (-math.inf, None)  # when it ended, and its error

    def due(self) -> str | None:
        """RELOAD, SHORT or STUCK, once the time has come."""
        if self._has_passed:
            return RELOAD
        with suppress(Unavailable, Corrupt):
            # With no memory at all, a worker may die before it can say why. The code on disk goes
            # untested, as after a crash, since this engine can run nothing more.
            if self._engine.pool.isolation.is_used_up() or shortage.is_out_of_memory():
                return SHORT
            self._take_request()
            is_wanted = self._runtime.watchdog.stuck() and self._can_end_stuck_threads()
            if is_wanted and self._next_engine_can_start():
                return STUCK
        return None

    def finish_steps(self, reason: str, is_cut_short: Callable[[], object]) -> None:
        """Unlike a stop, it waits for as long as the steps in flight take."""
        engine, runtime = self._engine, self._runtime
        if reason == STUCK:
            engine.flush_alerts()
        message = f"{_REASONS[reason]} The engine is replaced once its steps in flight finish."
        with suppress(Unavailable, Corrupt):
            runtime.store.write(events.add, time.time(), "replacing", message)
        engine.begin_stopping()
        # A shortage may have ended a thread that a step waits for, so that one never finishes.
        patience = runtime.config.latest.engine.grace_seconds if reason == SHORT else math.inf
        give_up_at = time.monotonic() + patience
        while engine.busy and time.monotonic() < give_up_at and not is_cut_short():
            time.sleep(0.02)
        # These have timed out, so they may never end.
        give_up_at = time.monotonic() + runtime.config.latest.engine.grace_seconds
        while runtime.acts.running and time.monotonic() < give_up_at and not is_cut_short():
            time.sleep(0.02)

    def _take_request(self) -> None:
        if self._testing and self._testing.is_alive():
            return
        request = self._runtime.store.peek(reloads.latest_for, self._runtime.process_id)
        if request and request != self._last_request:
            self._last_request = request
            self._testing = threading.Thread(target=self._test, args=[request], daemon=True)
            self._testing.start()

    def _test(self, request: int) -> None:
        if error := self._test_code():
            place = f"In {self._runtime.machine}: " if self._runtime.machine else ""
            self._runtime.persist(reloads.refuse, request, place + error)
        else:
            self._has_passed = True

    def _next_engine_can_start(self) -> bool:
        """A stuck thread does less harm than a new engine that meets half an edit."""
        tested_at, error = self._own_test
        if time.monotonic() - tested_at < TEST_SECONDS:
            return error is None
        if not (self._testing and self._testing.is_alive()):
            self._testing = threading.Thread(target=self._test_unasked, daemon=True)
            self._testing.start()
        return False

    def _test_unasked(self) -> None:
        error, known = self._test_code(), self._own_test[1]
        self._own_test = time.monotonic(), error
        if error and error != known:
            said = f"The engine is not replaced, since no new one could start. {one_line(error)}"
            self._runtime.persist(events.add, "replacing", said)

    def _can_end_stuck_threads(self) -> bool:
        runtime, now = self._runtime, time.time()
        settings = runtime.config.latest.engine
        alarms = {row["name"]: row["since"] for row in runtime.store.peek(conditions.current)}
        # By then the alarm is worth an alert, and a step that was only late has ended.
        age = now - alarms.get(runtime.conditions.name(STUCK), now)
        if age <= min(STUCK_SECONDS, settings.silence_seconds):
            return False
        # An `act` that has timed out may yet succeed, until its job stops waiting for it.
        act_limit = 2 * settings.step_timeout_seconds + settings.settle_seconds
        acts = runtime.acts.running.copy()
        for beat in runtime.watchdog.stuck():
            began = acts.get((cast(int, beat["job_id"]), str(beat["step"])))
            if began is not None and runtime.clock.now() - began < act_limit:
                return False
        runs = filter(None, self._engine.pool.runs.values())
        are_short = all(now - run.worker.progress_at < SHORT_STEP_SECONDS for run in runs)
        return are_short or age > LONGEST_DELAY_SECONDS
