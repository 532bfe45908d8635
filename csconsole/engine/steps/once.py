"""`once`: an irreversible action is never repeated on a guess.

The step is stored as `acting` before `act` is called, and stays so until the outcome is known.
An OS lock is held from before that until `act` has ended, so nobody has to guess whether it has.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

from csconsole.engine.execution.attempt import OpenStep, failure_of
from csconsole.engine.execution.context import ExecutionContext, ThreadAbandoned
from csconsole.engine.execution.journal import EndRun
from csconsole.engine.execution.results import to_json, traceback_of
from csconsole.engine.execution.retry import retry_after
from csconsole.engine.steps.correction import (
    Correct,
    hold_if_edited,
    keep_undo,
    overwriting_if_released,
    run_undo,
    run_update,
)
from csconsole.engine.steps.limited import turn_under
from csconsole.errors import BadInput, PermanentError, Refused, TransientError
from csconsole.system.act_lock import ActLock
from csconsole.system.awaiting import carried_out, is_generator_function
from csconsole.text import count, describe, one_line
from csconsole.values.addresses import with_address
from csconsole.values.records import Event
from csconsole.values.states import Reason, StepMark, StepState

Act = Callable[[str], Any]

STUCK_ACT_RECHECK_SECONDS = 5.0


def once(
    context: ExecutionContext,
    act: Act,
    find: Act | None,
    step: OpenStep,
    update: Correct | None = None,
    undo: Correct | None = None,
    limit: str | None = None,
    preparatory: bool = False,
) -> Any:
    for given in (update, undo):
        if given is not None and (not callable(given) or is_generator_function(given)):
            raise BadInput(
                f'The update and undo of "{step.path}" should be functions of the key and the '
                "result, with no yield."
            )
    if not step.done:
        step.row.updatable, step.row.preparatory = update is not None, bool(preparatory)
        _perform(context, act, find, step, limit)
    if step.run.job.undoing == step.path:
        run_undo(context, undo, step)
    elif step.run.job.undoing:
        keep_undo(context, undo, step)
    elif update and step.row.update_due:
        run_update(context, update, step, limit)
    return step.result


def _perform(
    context: ExecutionContext, act: Act, find: Act | None, step: OpenStep, limit: str | None
) -> None:
    if step.run.job.undoing:
        step.journal.admit()  # That ends a replay.
    if not callable(act) or not (find is None or callable(find)):
        raise BadInput(f'The act and find of "{step.path}" should be functions of the key.')
    if is_generator_function(act) or is_generator_function(find):
        raise BadInput(f'The act or find of "{step.path}" would never run. Remove its yield.')
    if step.row.state != StepState.ACTING:  # One in doubt is still looked for.
        step.stop_if_barred()
    _Once(context, step).perform(act, find, limit)


def found_by(find: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """The action's result, or None if it has not happened."""
    found = carried_out(find(*args, **kwargs), "find")
    if found is None or found is False:
        return None
    if not found:
        raise PermanentError(
            f"find returned {one_line(repr(found), 40)}, which could mean yes or no. Return None "
            "or False if the action has not happened, and True or its result if it has."
        )
    return found


class _Once:
    def __init__(self, context: ExecutionContext, step: OpenStep) -> None:
        self.context = context
        self.step = step
        self.journal = step.journal
        self.settings = step.run.config.latest.engine
        self.key = step.run.key_for(step.path)
        self.lock = ActLock(step.run.environment.database, self.key)
        self.returned: list[Any] = []

    def perform(self, act: Act, find: Act | None, limit: str | None = None) -> Any:
        step = self.step
        in_doubt = step.row.state == StepState.ACTING
        if in_doubt:
            self._let_it_settle(find)
        else:
            self._wait_while_it_runs(f'"{step.path}" was begun before.')
            step.run.hold_if_renamed(step.path)
            step.hold_if_drifted()
        self.journal.admit()
        with turn_under(limit, step) as begin:
            return self._attempt(act, find, in_doubt, begin)

    def _attempt(
        self, act: Act, find: Act | None, in_doubt: bool, begin: Callable[[], None]
    ) -> Any:
        step = self.step
        if find is not None:
            found = self.context.timed(lambda: found_by(find, self.key), step)
            if found is not None:
                return self._store(found, attempts=max(1, step.row.attempts))
        if in_doubt:
            self._it_did_not_happen()

        self._store_intent()
        try:
            result = self.context.timed(
                lambda: self._tracked(act, begin),
                step,
                on_error=lambda e: self._act_failed(e, find),
            )
            return self._store(result, attempts=step.row.attempts + 1)
        except (EndRun, ThreadAbandoned) as ended:
            if self.returned and (isinstance(ended, ThreadAbandoned) or ended.outcome is None):
                self._log_late_result()
            raise

    def _store_intent(self) -> None:
        """Store the step as `acting`, after taking the lock, so that nobody finds it free."""
        step = self.step
        try:
            locked = self.lock.acquire()
        except OSError as error:
            raise Refused(f'Cannot lock "{step.path}": {describe(error)}') from None
        if not locked:
            step.wait(
                Reason.SETTLE, f'"{step.path}" was begun before.', self.settings.settle_seconds
            )
        try:
            step.save(
                begins_work=True, state=StepState.ACTING, reason=None, detail=None, update_due=False
            )
        except BaseException:
            self.lock.release()
            raise

    def _tracked(self, act: Act, begin: Callable[[], None]) -> Any:
        """Notes when `act` ends, even on a thread that was given up long before."""
        try:
            begin()
            self.returned.append(overwriting_if_released(self.step, act, self.key))
            return self.returned[0]
        finally:
            self.journal.acts.ended(self.step.path)
            self.lock.release()

    def _log_late_result(self) -> None:
        """The job has moved on, but whoever must resolve it should know that it happened."""
        path = self.step.path
        message = f'"{path}" happened after all, too late to be stored.'
        with suppress(BadInput):
            message += f" It returned {one_line(to_json(self.returned[0], 'Its result'), 500)}"
        self.journal.acts.ended(path, late_result=message)

    def _wait_while_it_runs(self, doubt: str) -> None:
        try:
            running = self.lock.running()
        except OSError as error:
            raise Refused(f'Cannot lock "{self.step.path}": {describe(error)}') from None
        if running is None:
            return
        seconds = self.journal.acts.seconds(self.step.path, running=True) or running.seconds
        patience = 2 * self.settings.step_timeout_seconds + self.settings.settle_seconds
        doubt = f"{doubt} It is still running, in pid {running.pid}."
        if seconds > patience:
            self.step.quarantine(Reason.UNKNOWN_OUTCOME, doubt)
        recheck = min(patience / 10, STUCK_ACT_RECHECK_SECONDS)
        self.step.wait(Reason.SETTLE, f"{doubt} Waiting for it to end.", recheck)

    def _let_it_settle(self, find: Act | None) -> None:
        """Wait before calling `find`, since a request can arrive after its sender has gone."""
        step = self.step
        cause = step.row.detail or "No outcome was stored."
        doubt = f'"{step.path}" may or may not have happened. {cause.rstrip(".")}.'
        if find is None:
            step.quarantine(Reason.UNKNOWN_OUTCOME, f"{doubt} It has no find.")
        if host := self.journal.acts.other_machine(step.path):
            where = f"It began on another machine, {host}, and may still be running there."
            step.quarantine(Reason.UNKNOWN_OUTCOME, f"{doubt} {where}")
        self._wait_while_it_runs(doubt)
        ended_ago = self.journal.acts.seconds(step.path, running=False) or 0
        if (left := self.settings.settle_seconds - ended_ago) > 0:
            step.wait(Reason.SETTLE, f"{doubt} Waiting before looking for it.", left)

    def _it_did_not_happen(self) -> None:
        step, stored = self.step, self.step.row
        said = f"{(stored.detail or '').rstrip('.')}. It did not happen"
        step.row = replace(stored, state=StepState.OPEN)
        if stored.reason == StepMark.PERMANENT:
            step.give_up(Reason.ERROR, f"{said}.", None)
        if stored.attempts >= step.max_attempts:
            step.give_up(
                Reason.MAX_ATTEMPTS, f"{said} in {count(stored.attempts, 'attempt')}.", None
            )
        step.save()

    def _act_failed(self, error: BaseException, find: Act | None) -> NoReturn:
        step = self.step
        hold_if_edited(step, error)
        if isinstance(error, TransientError):
            step.row = replace(step.row, state=StepState.OPEN)
            step.fail_with(error)
        # These leave it in doubt, as a crash does.
        step.end_if_short(error)
        step.hand_back_if_stopped_by(error)
        said, used = describe(error), step.row.attempts + 1
        reason = StepMark.PERMANENT if isinstance(error, PermanentError) else None
        attempt = step.attempt("unknown", said, output=traceback_of(error))
        step.save(attempt, attempts=used, reason=reason, detail=said)
        if find is None:
            self._let_it_settle(find)
        last = reason or used >= step.max_attempts
        wait = max(
            self.settings.settle_seconds, 0 if last else step.backoff(used, retry_after(error))
        )
        step.wait(Reason.SETTLE, f'"{step.path}" may or may not have happened. {said}', wait)

    def _store(self, result: Any, attempts: int) -> Any:
        step = self.step
        done: dict[str, Any] = {"state": StepState.DONE, "attempts": attempts, "reason": None}
        try:
            text = to_json(result, f'The result of "{step.path}"')
        except BadInput as error:
            # It has happened, whatever it returned. A retry goes on with None.
            step.save(result="null", detail=f"It happened, but: {error}", **done)
            raise EndRun(replace(failure_of(step.row), reason=Reason.ERROR)) from None
        said = with_address(f'"{step.path}" happened', json.loads(text))
        step.save(event=Event("published", said, step.path), result=text, detail=None, **done)
        return step.result
