"""`sleep`, `wait_for`, `wait_for_job` and `send`. A job that waits is only a row."""

import json
import time
from dataclasses import replace
from datetime import datetime
from typing import Any

from csconsole.engine.execution.attempt import OpenStep, failure_of
from csconsole.engine.execution.journal import EndRun
from csconsole.engine.pipelines.new_jobs import new_event, require_name
from csconsole.errors import BadInput
from csconsole.text import one_line
from csconsole.text.times import When, moment_of
from csconsole.values.records import LARGEST_ID, Outcome, Step, Wait
from csconsole.values.states import JobStatus, Reason, StepKind, StepMark, StepState
from csconsole.values.step_rules import Fate

_ANSWERS_ANOTHER_TEXT = (StepMark.OUTDATED, StepMark.SKIPPED)
_REASONS = {
    StepKind.SLEEP: Reason.SLEEP,
    StepKind.WAIT_FOR: Reason.EVENT,
    StepKind.WAIT_FOR_JOB: Reason.JOB,
}


def sleep(until: When, step: OpenStep) -> None:
    if step.done:
        return
    if until is None:
        raise BadInput(f'"{step.path}" needs a time: seconds, a timedelta or a datetime.')
    wait = wait_until(until, step)
    if step.dry_fate == Fate.SKIP:
        step.succeed_with(None)
    else:
        _wait(step, wait, f'It sleeps in "{step.path}".')


def wait_for(event: str, timeout: When | None, step: OpenStep) -> Any:
    run = step.run
    if not step.done:
        wait = replace(wait_until(timeout, step), event=require_name("name of an event", event))
        # Under a new name it would wait for an event that the job has taken already.
        run.hold_if_renamed(step.path, (StepKind.WAIT_FOR,))
        _wait(step, wait, f'It waits for the event "{one_line(event, 200)}".')
    if step.row.reason in _ANSWERS_ANOTHER_TEXT and not run.job.undoing:
        run.hold_for(
            [each.path for each in run.stored.values() if each.reason == StepMark.OUTDATED],
            step.path,
            f'"{step.path}" began to wait before the redo, so its event answered another '
            "text. Release to go on with that event, or cancel.",
        )
    run.clear_marks(step.row)
    return step.result


def wait_for_job(job_id: int, timeout: When | None, step: OpenStep) -> Any:
    if not step.done:
        if type(job_id) is not int or not 0 <= job_id <= LARGEST_ID:
            raise BadInput(f'"{step.path}" takes the id of a job, as job.enqueue returns it.')
        wait = replace(wait_until(timeout, step), job_id=job_id)
        step.row.shown = json.dumps({"job_id": job_id})
        _wait(step, wait, f"It waits for job {job_id}.")
    return step.result


def wait_until(when: When | None, step: OpenStep) -> Wait:
    if when is None:
        return Wait()
    deadline = moment_of(when, time.time(), f'The time of "{step.path}"')
    return Wait(deadline, is_span=not isinstance(when, datetime))


def _wait(step: OpenStep, wait: Wait, detail: str) -> None:
    """Returns only if the wait is over."""
    step.save(effect=wait, begins_work=True, detail=detail)
    if step.row.kind == StepKind.SLEEP and not step.done and step.sits_out(wait.deadline or 0):
        step.save(effect=wait, begins_work=True, detail=detail)
    if step.row.state == StepState.FAILED:
        raise EndRun(failure_of(step.row))
    if not step.done:
        raise EndRun(parked_at(step.row))


def parked_at(wait: Step) -> Outcome:
    reason = _REASONS[wait.kind]
    return Outcome(JobStatus.QUEUED, reason, wait.detail, wait.path, waits_for=reason)


def send(name: str, data: object, step: OpenStep) -> None:
    run = step.run
    if step.done and (run.job.undoing or not step.row.kept):
        run.clear_marks(step.row)
        return
    # The key keeps the event single even if this step is lost in a restore.
    event = new_event(name, data, run.job.site, run.key_for(step.path))
    if not step.done:
        run.hold_if_renamed(step.path)
    elif (sent := json.loads(step.row.shown or "{}").get("event")) == name:
        run.clear_marks(step.row)
        return
    elif step.row.reason != StepMark.WAIVED:
        run.hold_for(
            [each.path for each in run.stored.values() if each.kept and each.kind == StepKind.SEND],
            step.path,
            f'"{step.path}" sent the event "{sent}" before the redo, and would send "{name}" now. '
            "Release to send each event whose name is new, or cancel.",
        )
    if step.dry_fate != Fate.SKIP:
        step.hold_if_drifted()
    step.row.shown = json.dumps({"event": name}, ensure_ascii=False)
    step.succeed_with(event)
