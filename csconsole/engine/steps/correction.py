"""Puts right a `once` that has happened: its `update` after a redo, and its `undo` on `retract`.

Both are safe to repeat, so neither is ever in doubt. They hold the lock of the `once`, so that one
which has timed out cannot finish after the next.
"""

import json
import time
from collections.abc import Callable
from typing import Any, NoReturn

from csconsole.engine.execution import retry
from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.journal import EndRun
from csconsole.engine.execution.results import to_json
from csconsole.engine.steps.limited import turn_under
from csconsole.errors import Edited, TransientError
from csconsole.system.act_lock import ActLock
from csconsole.system.awaiting import carried_out
from csconsole.text import describe, without_secrets
from csconsole.values.addresses import with_address
from csconsole.values.records import UPDATE_SUFFIX, Event, Outcome, Step
from csconsole.values.states import JobStatus, Reason, StepKind, StepState

Correct = Callable[[str, Any], Any]


def run_update(
    context: ExecutionContext, update: Correct, once: OpenStep, limit: str | None
) -> None:
    """It is a step of its own, with its own attempts, which the next redo forgets."""
    run, path = once.run, once.path + UPDATE_SUFFIX
    stored = run.stored.get(path) or Step(path, StepKind.CORRECTION, time.time())
    step = OpenStep(run, stored, prompts=once.prompts)

    def failed(error: BaseException) -> NoReturn:
        hold_if_edited(step, error)
        step.fail_with(error)

    def call() -> str:
        begin()
        given = _locked(once, lambda key: overwriting_if_released(step, update, key, once.result))
        return to_json(given, f'The result of the update of "{once.path}"')

    if not step.done:
        step.journal.worker.progress(path)
        step.hold_if_drifted()
        step.journal.admit()
        with turn_under(limit, step) as begin:
            step.succeed(context.timed(call, step, on_error=failed))
    result = once.row.result if step.result is None else step.row.result
    said = with_address(f'"{once.path}" was updated', json.loads(result or "null"))
    once.save(
        event=Event("updated", said, once.path),
        result=result,
        reason=None,
        detail=None,
        corrected="updated",
        update_due=False,
        updatable=True,
    )


def keep_undo(context: ExecutionContext, undo: Correct | None, once: OpenStep) -> None:
    """A replay passes an older action, whose undo it may be able to run after the newer ones."""
    code, kept = context.code, context.undos
    if undo is None or once.row.corrected == "retracted":
        return
    snapshot = code.snapshot(undo)
    if snapshot and code.would_repeat() and (not kept or kept[-1][2].has_same_data()):
        kept.append((once.path, undo, snapshot))
    else:
        code.give_up()


def run_undo(context: ExecutionContext, undo: Correct | None, once: OpenStep) -> NoReturn:
    """Ends the replay. The undo runs where the pipeline gave it, while its variables still hold.

    Older ones follow, for as long as each would see just what it would in a replay of its own.
    """
    run, code = once.run, context.code
    if undo is None:
        raise EndRun(Outcome(JobStatus.FAILED, Reason.ERROR, "It has no undo."))
    last = code.snapshot(undo)
    _undo(context, undo, once)
    for path, older, snapshot in reversed(context.undos):
        is_same = last and last.is_unchanged() and snapshot.has_same_data() and code.would_repeat()
        if not (is_same and run.journal.acts.next_undo(path)):
            break
        (last := snapshot).restore_variables()
        _undo(context, older, OpenStep(run, run.stored[path]))
    raise EndRun(Outcome(JobStatus.CANCELLED, Reason.UNDONE))


def _undo(context: ExecutionContext, undo: Correct, once: OpenStep) -> None:
    def failed(error: BaseException) -> NoReturn:
        if isinstance(error, Edited):
            raise EndRun(Outcome(JobStatus.FAILED, Reason.EDITED, f"{error} Undo it by hand."))
        status = JobStatus.QUEUED if retry.is_transient(error) else JobStatus.FAILED
        wake_at = time.time() + (retry.retry_after(error) or 0)
        said = f"Its undo failed: {describe(error)}"
        raise EndRun(Outcome(status, Reason.ERROR, said, once.path, wake_at))

    context.timed(
        lambda: _locked(once, lambda key: carried_out(undo(key, once.result), "undo")),
        once,
        on_error=failed,
    )


def overwriting_if_released(step: OpenStep, write: Callable[..., Any], *arguments: Any) -> Any:
    """A release covers the difference that was shown, so another edit needs another release."""
    try:
        return carried_out(write(*arguments), "act" if step.row.kind == StepKind.ONCE else "update")
    except Edited as edited:
        if json.loads(step.row.shown or "{}") != _shown(edited) | {"released": True}:
            raise
        return edited.overwrite()


def hold_if_edited(step: OpenStep, error: BaseException) -> None:
    if isinstance(error, Edited):
        step.save(state=StepState.HELD, shown=json.dumps(_shown(error)), reason=None, detail=None)
        step.quarantine(
            Reason.EDITED, f"{error} Release the job to overwrite it, or cancel to leave it."
        )


def _shown(edited: Edited) -> dict[str, Any]:
    return {"difference": without_secrets(edited.difference)}


def _locked(once: OpenStep, work: Callable[[str], Any]) -> Any:
    key = once.run.key_for(once.path)
    lock = ActLock(once.run.environment.database, key)
    if not lock.acquire():
        raise TransientError(f'An earlier change to "{once.path}" is still running.')
    try:
        return work(key)
    finally:
        lock.release()
