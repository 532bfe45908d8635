"""A step in progress, and each way that its attempt can come out."""

import json
import random
import time
from collections.abc import Callable
from dataclasses import replace
from subprocess import CalledProcessError
from typing import Any, NoReturn

from csconsole.engine.execution import retry
from csconsole.engine.execution.results import describe, traceback_of
from csconsole.engine.execution.run import HANDED_BACK, EndRun, Run, halt_for
from csconsole.engine.stop_signals import STOP_SIGNALS
from csconsole.errors import PermanentError
from csconsole.store import events
from csconsole.store.jobs import steps
from csconsole.store.jobs.leases import LeaseLost, NotAdmitted, Outcome
from csconsole.store.jobs.steps import Attempt, Step
from csconsole.store.sql import Sql
from csconsole.text import count, one_line

SIGNAL_LAG_SECONDS = 3.0

# More to write in the same transaction. It gets the time, and the attempt's id if there is one.
Also = Callable[[Sql, float, int], None]


class OptionalStepFailed(BaseException):
    """An optional step has failed for good, and `None` is stored as its result."""


class OpenStep:
    def __init__(self, run: Run, step: Step, optional: bool = False) -> None:
        self.run = run
        self.step = step
        self.path = step.path
        self.optional = optional
        self.started_at = time.time()
        self.about: dict[str, Any] = {}  # the role, model and request that each attempt records
        self._turns: dict[str, Any] | None = None

    @property
    def done(self) -> bool:
        return self.step.state == "done"

    @property
    def result(self) -> Any:
        return json.loads(self.step.result or "null")

    @property
    def max_attempts(self) -> int:
        return self.run.runtime.config.latest.retry.max_attempts

    @property
    def turns(self) -> dict[str, Any]:
        if self._turns is None:
            resumed = self.path in self.run.stored
            store, job_id = self.run.runtime.store, self.run.lease.job_id
            self._turns = store.peek(steps.turns, job_id, self.path) if resumed else {}
        return self._turns

    def admit(self) -> None:
        try:
            self.run.runtime.store.peek(self.run.admit)
        except (LeaseLost, NotAdmitted) as refusal:
            raise halt_for(refusal) from None

    def keep(self, sql: Sql, now: float, slot: str, body: Any) -> None:
        """Store a turn, inside a transaction of the caller's."""
        steps.save(sql, now, self.run.lease, self.step)
        steps.add_turn(sql, now, self.run.lease, self.path, slot, body)
        self.turns[slot] = body

    def attempt(self, outcome: str, *reasons: str, **more: Any) -> Attempt:
        return Attempt(outcome, self.started_at, reasons, **{**self.about, **more})

    def save(self, attempt: Attempt | None = None, also: Also | None = None, **to: Any) -> None:
        """Store the step, changed as `to` says."""
        run, step = self.run, Step(**(vars(self.step) | to))  # quicker than `replace`
        has_turns = bool(self._turns)

        def change(sql: Sql, now: float) -> None:
            steps.save(sql, now, run.lease, step)
            if has_turns and (step.state == "done" or (attempt and attempt.outcome == "rejected")):
                steps.drop_turns(sql, run.lease.job_id, step.path)
            site = run.job.site
            attempt_id = (
                steps.add_attempt(sql, now, run.lease, site, step, attempt) if attempt else 0
            )
            if also:
                also(sql, now, attempt_id)

        run.write(change)
        self.step = step
        self.started_at = time.time()
        run.progress(step.path)
        run.runtime.on_stored(step)

    def succeed(self, result: str, attempt: Attempt | None = None, also: Also | None = None) -> Any:
        used = self.step.attempts + 1
        self.save(
            attempt, also, state="done", attempts=used, result=result, reason=None, detail=None
        )
        return self.result

    def fail_with(self, error: BaseException) -> NoReturn:
        """Count an attempt that raised. It is tried again if the error is transient."""
        said, trace = describe(error), traceback_of(error)
        if retry.is_transient(error):
            self.fail_for_now(said, retry.retry_after(error), trace)
        self.hand_back_if_stopped_by(error)
        self.give_up("error", said, self.attempt("error", said, output=trace), trace)

    def hand_back_if_stopped_by(self, error: BaseException) -> None:
        """The signal that stops the engine may have ended the step's child process too."""
        code = error.returncode if isinstance(error, CalledProcessError) else 0
        # The child can die before the engine has acted on its own signal.
        patience = SIGNAL_LAG_SECONDS * any(code in (-stop, 128 + stop) for stop in STOP_SIGNALS)
        if not isinstance(error, PermanentError) and self.run.runtime.stopping.wait(patience):
            raise EndRun(HANDED_BACK)

    def fail_for_now(
        self, said: str, retry_after: float | None = None, trace: str | None = None
    ) -> NoReturn:
        attempt, used = self.attempt("transient", said, output=trace), self.step.attempts + 1
        if used >= self.max_attempts:
            self.give_up("max_attempts", f"{said} ({count(used, 'attempt')})", attempt, trace)
        self.save(attempt, attempts=used, detail=said)
        detail = f'Step "{self.path}", attempt {used} of {self.max_attempts}: {said}'
        self.wait("backoff", detail, self.backoff(used, retry_after))

    def give_up(
        self,
        reason: str,
        said: str,
        attempt: Attempt | None,
        trace: str | None = None,
        also: Also | None = None,
    ) -> NoReturn:
        """The step's final failure. With an `attempt`, that one is counted and recorded."""
        to = {"attempts": self.step.attempts + bool(attempt), "reason": reason, "detail": said}
        if not self.optional:
            # An action in doubt stays in doubt, so that a retry cannot forget it.
            self.save(
                attempt, also, state="acting" if self.step.state == "acting" else "failed", **to
            )
            raise EndRun(replace(failure_of(self.step), traceback=trace))

        def and_say_so(sql: Sql, now: float, attempt_id: int) -> None:
            if also:
                also(sql, now, attempt_id)
            job = self.run.job
            message = f"Optional, so it gave None ({reason}): {said}"
            events.add(
                sql,
                now,
                "optional",
                message,
                job_id=job.lease.job_id,
                site=job.site,
                step=self.path,
            )

        self.save(attempt, and_say_so, state="done", result="null", **to)
        raise OptionalStepFailed

    def backoff(self, attempts: int, retry_after: float | None = None) -> float:
        first = self.run.runtime.config.latest.retry.backoff_seconds
        return retry.backoff(attempts, first, retry_after, random.random())

    def wait(
        self, reason: str, detail: str, seconds: float | None = None, condition: str | None = None
    ) -> NoReturn:
        """Give the worker back until that much time has passed or the condition has ended."""
        wake_at = None if seconds is None else time.time() + seconds
        raise EndRun(Outcome("queued", reason, detail, self.path, wake_at, condition))

    def quarantine(self, reason: str, detail: str) -> NoReturn:
        raise EndRun(Outcome("quarantined", reason, detail, self.path))

    def hold_if_drifted(self) -> None:
        """Nothing irreversible follows from an odd output until a person has seen it."""
        if self.run.odd_outputs:
            self.quarantine("drift", f'Held before "{self.path}". {self.run.drift_evidence}')


def failure_of(step: Step) -> Outcome:
    where = "" if step.kind == "code" else f'Step "{step.path}": '
    return Outcome("failed", step.reason, one_line(f"{where}{step.detail}", 2000), step.path)
