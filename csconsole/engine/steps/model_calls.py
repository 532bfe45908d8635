"""One model call for a step: its turn under the rate limit, its caps, and what a failure means."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

from csconsole.config import Config
from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.retry import LONGEST_WAIT_SECONDS
from csconsole.engine.execution.run import HANDED_BACK, EndRun, halt_for
from csconsole.llm.caps import Obstacle, OverCap, cap_condition
from csconsole.llm.circuit_breaker import gone_condition, outage_condition
from csconsole.llm.client import model_for
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Reply, Request
from csconsole.llm.pacing import LONGEST_SLEEP_SECONDS, Streak
from csconsole.llm.siblings import Siblings
from csconsole.store.conditions import OUTAGE
from csconsole.store.jobs import steps
from csconsole.store.jobs.leases import LeaseLost, NotAdmitted, Outcome
from csconsole.store.jobs.queue import ROOM
from csconsole.store.ledger import Charge
from csconsole.store.sql import Sql

# A job that waits for room is woken when a call settles. This is in case it is passed over.
ROOM_RECHECK_SECONDS = 300
UNSTATED_RATE_WAIT_SECONDS = 1.0

Keep = Callable[[Sql, Reply, str], None]


def call_model(step: OpenStep, purpose: str, role: str, request: Request, keep: Keep) -> Reply:
    """Send the request to the role's model. `keep` stores the reply, and gets the model's name.

    CallFailed comes out only when the request itself is to blame, so that an attempt counts.
    Whatever else is in the way halts the job, with no attempt used.
    """
    siblings = step.run.runtime.traffic.siblings(step.run.lease.job_id)
    try:
        while True:
            config = step.run.runtime.config.current()
            call = _Call(step, config, role, replace(request, model=model_for(config, role)))
            try:
                if reply := call.send(purpose, keep):
                    return reply
            except (LeaseLost, NotAdmitted) as refusal:
                raise halt_for(refusal) from None
            except OverCap as over:
                call.stop_at(over, siblings)
    finally:
        siblings.call_ended()


class _Call:
    def __init__(self, step: OpenStep, config: Config, role: str, request: Request) -> None:
        self.step = step
        self.run = step.run
        self.runtime = step.run.runtime
        self.traffic = self.runtime.traffic
        self.config = config
        self.role = role
        self.request = request
        self.model = request.model
        self.started_at = time.monotonic()
        self.key = (self.run.lease.job_id, step.path)
        with self.traffic.pacing:
            self.pace = self.traffic.paces[self.model]
            self.line = self.traffic.lines[self.model]

    def send(self, purpose: str, keep: Keep) -> Reply | None:
        """None if the config changed before its turn, so that the call must be made afresh."""
        if not self._take_turn():
            return None
        try:
            try:
                reply = self._buy(purpose, keep)
            finally:
                with self.traffic.pacing:
                    self.pace.in_flight -= 1
        except CallFailed as failure:
            self._react_to(failure)
        with self.traffic.pacing:
            self.pace.answered()
        self.traffic.rate_limited.pop(self.key, None)
        return reply

    def stop_at(self, over: OverCap, siblings: Siblings) -> None:
        if over.obstacle is Obstacle.OWN_CALLS:  # a sibling's call, and the worker is ours anyway
            # A call left by a dead process wakes nobody, and is written off after a lease.
            siblings.wait(self.config.engine.lease_seconds)
        elif over.obstacle is Obstacle.CALLS_IN_FLIGHT:
            self.step.wait(
                "cap", str(over), 1 if self.runtime.direct else ROOM_RECHECK_SECONDS, ROOM
            )
        elif over.obstacle is Obstacle.PERIOD_SPENT and not self.runtime.direct:
            self.step.wait("cap", str(over), condition=cap_condition(self.config, over.day))
        else:
            self._fail(
                "budget", f"{over.shortfall} Raise that cap or lower max_tokens, then retry."
            )

    def _take_turn(self) -> bool:
        """False if the config changed while it waited."""
        if not self._try_turn():
            return True
        # Only the first in line sleeps, or all would wake for each turn and one would get it.
        with self.line:
            while self.runtime.config.current() is self.config:
                if not (wait := self._try_turn()):
                    return True
                self._sleep(wait)
        return False

    def _try_turn(self) -> float:
        """0 if the turn is taken. Otherwise the seconds to sleep."""
        self._wait_if_unreachable()
        self._weigh_429s()
        self.started_at = time.monotonic()
        with self.traffic.pacing:
            wait = self.pace.start(time.monotonic())
        if wait > LONGEST_SLEEP_SECONDS:
            self.step.wait("rate_limit", f"Calls to {self.model} are slowed after a 429.", wait)
        return wait

    def _buy(self, purpose: str, keep: Keep) -> Reply:
        run, step = self.run, self.step

        def admit(sql: Sql) -> None:
            run.admit(sql)
            steps.save(sql, time.time(), run.lease, step.step)

        job_id, site = run.lease.job_id, run.job.site
        return self.runtime.cashier.buy(
            self.config,
            self.request,
            Charge(purpose, self.role, self.runtime.process_id, site, job_id, step.path),
            admit=admit,
            keep=lambda sql, reply: keep(sql, reply, self.model),
            on_progress=lambda: run.progress(step.path),
        )

    def _react_to(self, failure: CallFailed) -> NoReturn:
        if failure.cause is Cause.RATE_LIMITED:
            self._slow_down(failure)
        self.traffic.rate_limited.pop(self.key, None)
        if failure.cause is Cause.BAD_REQUEST:
            raise failure
        if failure.cause is Cause.TRANSIENT:
            self._blame(failure)
        if failure.if_answering and not self.runtime.direct:
            self._blame(failure.if_answering)
        self._stop_for(failure)

    def _stop_for(self, failure: CallFailed) -> NoReturn:
        """The account is at fault, or the model is gone."""
        if self.runtime.direct:
            self._fail("error", str(failure))
        if failure.cause is Cause.ACCOUNT:
            self.traffic.note_account_failure(failure)
            raise EndRun(HANDED_BACK)
        self.traffic.note_gone(self.model, failure)
        self.step.wait("model", str(failure), condition=gone_condition(self.role, self.model))

    def _blame(self, failure: CallFailed) -> NoReturn:
        """Count the attempt, unless a probe finds the fault at the provider's end."""
        if self.runtime.direct:
            raise failure
        self.run.progress(self.step.path)
        try:
            answering = self.traffic.is_answering(self.model, since=self.started_at)
        except CallFailed as hindrance:
            self._stop_for(hindrance)
        if answering:
            raise failure
        self._wait_out(self.traffic.why_down.get(self.model) or str(failure))

    def _wait_out(self, outage: str) -> NoReturn:
        self.step.wait(OUTAGE, outage, condition=outage_condition(self.role, self.model))

    def _wait_if_unreachable(self) -> None:
        if outage := self.traffic.why_down.get(self.model):
            self._wait_out(outage)
        if gone := self.traffic.why_gone.get(self.model):
            self.step.wait("model", gone, condition=gone_condition(self.role, self.model))

    def _slow_down(self, failure: CallFailed) -> NoReturn:
        unstated = min(self.config.retry.backoff_seconds, UNSTATED_RATE_WAIT_SECONDS)
        wait = min(failure.retry_after or unstated, LONGEST_WAIT_SECONDS)
        streak, _ = self.traffic.rate_limited.get(self.key, (Streak(), ""))
        with self.traffic.pacing:
            self.pace.limited(time.monotonic(), self.started_at, wait)
            self.traffic.rate_limited[self.key] = streak.extended(self.pace.answers), str(failure)
        self.step.wait("rate_limit", str(failure), wait)

    def _weigh_429s(self) -> None:
        """Only now, after the wait, because a probe any sooner would ignore the `retry-after`."""
        if not (last := self.traffic.rate_limited.get(self.key)):
            return
        streak, said = last
        with self.traffic.pacing:
            waiting = time.monotonic() < self.pace.next_start - self.pace.gap
            if waiting or not self.pace.is_to_blame(streak):
                return
            del self.traffic.rate_limited[self.key]
            if streak.alone:  # so no reason to keep the others slow
                self.pace.gap = 0
        self._blame(CallFailed(said))

    def _sleep(self, seconds: float) -> None:
        self.run.progress(self.step.path)
        if self.runtime.stopping.wait(seconds):
            raise EndRun(HANDED_BACK)

    def _fail(self, reason: str, said: str) -> NoReturn:
        raise EndRun(Outcome("failed", reason, f'Step "{self.step.path}": {said}', self.step.path))
