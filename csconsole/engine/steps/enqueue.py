"""`job.enqueue`: a follow-up is started once, however the job is edited or redone."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.engine.pipelines.registry import name_of
from csconsole.text.times import When, moment_of
from csconsole.values.states import StepKind, StepMark
from csconsole.values.step_rules import Fate


def enqueue(
    pipeline: Callable[..., Any] | str, input: Any, key: str | None, at: When | None, step: OpenStep
) -> Any:
    run, parent = step.run, step.run.job
    redone = step.done and step.row.kept
    if step.done and (parent.undoing or not redone):
        run.clear_marks(step.row)
        return step.result
    # A key of its own keeps the follow-up single even if this step is lost in a restore.
    key = run.key_for(step.path) if key is None else key
    job = new_job(run.environment.pipelines, name_of(pipeline), input, parent.site, key)
    if at is not None:
        job = replace(job, not_before=moment_of(at, time.time(), f'The time of "{step.path}"'))
    if step.dry_fate == Fate.SKIP:
        return step.succeed("0")
    known = run.journal.find_job(job)
    if redone and known == step.result:
        run.clear_marks(step.row)
        return known
    if known:
        _accept_a_new_name(step, known)
    elif not redone:
        run.hold_if_renamed(step.path)
    elif step.row.reason != StepMark.WAIVED:
        _hold_for_a_new_key(step)
    step.hold_if_drifted()
    return step.succeed_with(replace(job, parent_id=parent.id))


def _accept_a_new_name(step: OpenStep, job_id: int) -> None:
    """A stored step that started this same job is this step under its old name, so waive it."""
    run = step.run
    for path in run.actions.skipped(step.path, [StepKind.ENQUEUE]):
        if run.stored[path].result == str(job_id):
            run.journal.mark_actions([path], StepMark.WAIVED)
            run.actions.visit(path)


def _hold_for_a_new_key(step: OpenStep) -> None:
    """Hold the job and mark every follow-up of the redo, so that one release covers them all."""
    run = step.run
    kept = [
        each.path for each in run.stored.values() if each.kept and each.kind == StepKind.ENQUEUE
    ]
    run.hold_for(
        kept,
        step.path,
        f'"{step.path}" started job {step.result} before the redo, and would start another now, '
        "under a new key. Release to start each follow-up whose key is new, or cancel.",
    )
