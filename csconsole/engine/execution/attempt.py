"""A step in progress, and each way that its attempt can come out."""

import json
import random
import time
from collections.abc import Mapping
from dataclasses import replace
from subprocess import CalledProcessError
from typing import Any, NoReturn

from csconsole.engine.execution import retry
from csconsole.engine.execution.journal import Effect, EndRun, Entry
from csconsole.engine.execution.results import shortage_from, traceback_of
from csconsole.engine.execution.run import Run
from csconsole.engine.pipelines.code_version import UsedPrompts
from csconsole.engine.stop_signals import STOP_SIGNALS
from csconsole.errors import PermanentError
from csconsole.llm.messages import Request
from csconsole.text import count, describe, one_line
from csconsole.values.backoff import backoff
from csconsole.values.frozen import changed
from csconsole.values.records import HANDED_BACK, Attempt, Event, Outcome, Step
from csconsole.values.states import JobStatus, Reason, StepKind, StepState
from csconsole.values.step_paths import MAP_ITEM
from csconsole.values.step_rules import ACTION_KINDS, Action, Fate, fate_of

SIGNAL_LAG_SECONDS = 3.0
BACKOFF = "backoff"  # the turn that says when a wait began, and how long it is


class OptionalStepFailed(BaseException):
    """An optional step has failed for good, and `None` is stored as its result."""


class OpenStep:
    def __init__(
        self, run: Run, row: Step, optional: bool = False, prompts: UsedPrompts | None = None
    ) -> None:
        self.run = run
        self.journal = run.journal
        self.row = run.whole(row)  # as it is stored
        self.path = row.path
        self.optional = optional
        self.prompts = prompts
        self.keeps_version = False  # Its output comes from a call that was made already.
        self.started_at = time.time()
        self.about: dict[str, Any] = {}  # the role, model and request that each attempt records
        self.has_gateway = False  # That stores turns of its own.
        self.backs_off = False  # This attempt has failed, and another is to follow.
        self._turns: dict[str, Any] | None = None

    @property
    def done(self) -> bool:
        return self.row.state == StepState.DONE

    @property
    def result(self) -> Any:
        return json.loads(self.row.result or "null")

    @property
    def dry_fate(self) -> Fate:
        """What a dry run does with this step. Any other run runs it."""
        return fate_of(self.row.kind, Action.DRY_RUN) if self.run.job.dry_run else Fate.RUN

    @property
    def max_attempts(self) -> int:
        return self.run.config.latest.retry.max_attempts

    @property
    def turns(self) -> dict[str, Any]:
        """The parts of this attempt that are stored already, by slot."""
        if self._turns is None:
            self._turns = self.journal.turns(self.path) if self.path in self.run.stored else {}
        return self._turns

    def stamp(self, *sent: object) -> None:
        """Record the code version. With what it is about to send a model, that version stays."""
        if self.prompts and (sent or not self.keeps_version):
            self.prompts.stamp(self.row, "\n".join(map(str, sent)) if sent else None)
            self.keeps_version = bool(sent)

    def keep_turn(self, slot: str, body: Any) -> None:
        self.stamp()
        self.journal.save(Entry(self.row, turns={slot: body}))
        self.turns[slot] = body

    def call_model(
        self, request: Request, slot: str, more: Mapping[str, Any] = {}, is_last: bool = False
    ) -> None:
        """The reply becomes the turn `slot`, and `more` turns are stored with it.

        With `is_last`, a usable reply becomes the step's result instead, which saves a commit.
        """
        maps = self.run.open_maps.copy().items()
        if items := sum(len(each) for path, each in maps if self.path.startswith(f"{path}[")):
            request = replace(request, origin=replace(request.origin, siblings=items))
        ending = self._entry(self.attempt("passed"), **self._as_done()) if is_last else None
        stored = self.journal.models.call(request, Entry(self.row, turns=more), slot, ending)
        if not isinstance(stored, Step):
            self.turns.update({**more, slot: stored})
        elif ending:
            self._note_stored(ending, stored)

    def attempt(self, outcome: str, *reasons: str, **more: Any) -> Attempt:
        return Attempt(outcome, self.started_at, reasons, **{**self.about, **more})

    def save(
        self,
        attempt: Attempt | None = None,
        *,
        turns: Mapping[str, Any] = {},
        event: Event | None = None,
        effect: Effect | None = None,
        begins_work: bool = False,
        **to: Any,
    ) -> None:
        """Store the step, changed as `to` says."""
        if begins_work:
            self.stop_if_barred()
        if self.dry_fate == Fate.SKIP:
            effect = None
        entry = self._entry(attempt, turns, event, effect, begins_work, **to)
        self._note_stored(entry, self.journal.save(entry))

    def _entry(
        self,
        attempt: Attempt | None,
        turns: Mapping[str, Any] = {},
        event: Event | None = None,
        effect: Effect | None = None,
        begins_work: bool = False,
        **to: Any,
    ) -> Entry:
        self.stamp()
        step = changed(self.row, **to)
        drops_turns = (bool(self._turns) or self.has_gateway) and _ends_an_attempt(step, attempt)
        return Entry(step, attempt, turns, drops_turns, event, effect, begins_work)

    def _note_stored(self, entry: Entry, row: Step) -> None:
        self.row, self.started_at = row, time.time()
        if _ends_an_attempt(entry.step, entry.attempt):
            self._turns = dict(entry.turns)
        if row.reason == Reason.DRIFT:
            self.run.odd_outputs[self.path] = row.detail

    def succeed(self, result: str, attempt: Attempt | None = None, **more: Any) -> Any:
        self.save(attempt, result=result, **self._as_done(), **more)
        return self.result

    def _as_done(self) -> dict[str, Any]:
        used = self.row.attempts + 1
        return {"state": StepState.DONE, "attempts": used, "reason": None, "detail": None}

    def succeed_with(self, effect: Effect | None, result: str = "null") -> Any:
        """For a step whose whole work is in the database, and commits together with its result."""
        return self.succeed(result, effect=effect, begins_work=True)

    def fail_with(self, error: BaseException) -> NoReturn:
        """Count an attempt that raised. It is tried again if the error is transient."""
        self.end_if_short(error)
        said, trace = describe(error), traceback_of(error)
        if retry.is_transient(error):
            self.fail_for_now(said, retry.retry_after(error), trace)
        self.hand_back_if_stopped_by(error)
        self.give_up(Reason.ERROR, said, self.attempt("error", said, output=trace), trace)

    def end_if_short(self, error: BaseException) -> None:
        if outcome := shortage_from(error, self.path):
            raise EndRun(outcome)

    def hand_back_if_stopped_by(self, error: BaseException) -> None:
        """The signal that stops the engine may have ended the step's child process too."""
        code = error.returncode if isinstance(error, CalledProcessError) else 0
        # The child can die before the engine has acted on its own signal.
        by_signal = any(code in (-stop, 128 + stop) for stop in STOP_SIGNALS)
        patience = SIGNAL_LAG_SECONDS if by_signal else 0
        if not isinstance(error, PermanentError) and self.journal.worker.is_stopping(patience):
            raise EndRun(HANDED_BACK)

    def fail_for_now(
        self, said: str, retry_after: float | None = None, trace: str | None = None
    ) -> NoReturn:
        attempt, used = self.attempt("transient", said, output=trace), self.row.attempts + 1
        if used >= self.max_attempts:
            self.give_up(Reason.MAX_ATTEMPTS, f"{said} ({count(used, 'attempt')})", attempt, trace)
        seconds = self.backoff(used, retry_after)
        turns = {BACKOFF: [time.time(), seconds]} if MAP_ITEM.search(self.path) else {}
        self.save(attempt, turns=turns, attempts=used, detail=said)
        self.backs_off = True
        self._back_off(said, seconds)

    def wait_out_its_backoff(self) -> None:
        """For a map's child, whose job stores its own wait only when the siblings have ended.

        A wait that begins in the future, by a clock that was set back since, is over.
        """
        if self.row.state == StepState.OPEN and self.row.attempts and BACKOFF in self.turns:
            began, seconds = self.turns[BACKOFF]
            if 0 <= (waited := time.time() - began) < seconds:
                self._back_off(self.row.detail or "", seconds - waited)

    def _back_off(self, said: str, seconds: float) -> NoReturn:
        detail = f'Step "{self.path}", attempt {self.row.attempts} of {self.max_attempts}: {said}'
        self.wait(Reason.BACKOFF, detail, seconds)

    def give_up(
        self, reason: Reason, said: str, attempt: Attempt | None, trace: str | None = None
    ) -> NoReturn:
        """The step's final failure. With an `attempt`, that one is counted and recorded."""
        used = self.row.attempts + bool(attempt)
        to: dict[str, Any] = {"attempts": used, "reason": reason, "detail": said}
        if self.optional:
            event = Event("optional", f"Optional, so it gave None ({reason}): {said}", self.path)
            self.save(attempt, event=event, state=StepState.DONE, result="null", **to)
            raise OptionalStepFailed
        # An action in doubt stays in doubt, so that a retry cannot forget it.
        self.save(
            attempt,
            state=StepState.ACTING if self.row.state == StepState.ACTING else StepState.FAILED,
            **to,
        )
        raise EndRun(replace(failure_of(self.row), traceback=trace))

    def backoff(self, attempts: int, retry_after: float | None = None) -> float:
        first = self.run.config.latest.retry.backoff_seconds
        return backoff(attempts, first, retry_after, random.random())

    def wait(self, reason: Reason, detail: str, seconds: float) -> NoReturn:
        """Give the worker back until that much time has passed."""
        raise EndRun(Outcome(JobStatus.QUEUED, reason, detail, self.path, time.time() + seconds))

    def sits_out(self, until: float) -> bool:
        """Keep the worker until then, if that is soon. A map's child gives up its place instead."""
        seconds = max(0, until - time.time())
        if MAP_ITEM.search(self.path) or not self.run.is_brief(seconds):
            return False
        return not self.journal.worker.is_stopping(seconds)

    def reopened(self) -> "OpenStep":
        """For its next attempt, as the next run would find it."""
        step = OpenStep(self.run, self.row, self.optional, self.prompts)
        step._turns = self.journal.turns(self.path)
        return step

    def quarantine(self, reason: Reason, detail: str) -> NoReturn:
        raise EndRun(Outcome(JobStatus.QUARANTINED, reason, detail, self.path))

    def stop_if_barred(self) -> None:
        """End the run before a step that may not begin in a dry run or a retracted job."""
        is_action = self.row.kind in ACTION_KINDS
        if self.dry_fate == Fate.STOP or (is_action and self.run.job.retracted):
            self.stop_before(f'"{self.path}"')

    def stop_before(self, what: str) -> NoReturn:
        who = "The dry run" if self.run.job.dry_run else "The job was retracted, so it"
        raise EndRun(Outcome(JobStatus.CANCELLED, None, f"{who} stopped before {what}.", self.path))

    def hold_if_drifted(self) -> None:
        """Nothing irreversible follows from an odd output until a person has seen it."""
        if self.run.odd_outputs:
            self.quarantine(Reason.DRIFT, f'Held before "{self.path}". {self.run.drift_evidence}')


def _ends_an_attempt(step: Step, attempt: Attempt | None) -> bool:
    return step.state == StepState.DONE or (attempt is not None and attempt.outcome == "rejected")


def failure_of(step: Step) -> Outcome:
    where = "" if step.kind == StepKind.CODE else f'Step "{step.path}": '
    reason = step.reason if isinstance(step.reason, Reason) else Reason.ERROR
    return Outcome(JobStatus.FAILED, reason, one_line(f"{where}{step.detail}", 2000), step.path)
