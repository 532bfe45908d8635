"""`golden add`: finds a job's stored call, and makes a case of it."""

import fcntl
import os
from dataclasses import dataclass
from pathlib import Path

from csconsole.errors import BadInput, Refused, nearest
from csconsole.experiments import golden, golden_writing
from csconsole.experiments.golden_writing import Table
from csconsole.judge.verdicts import JUDGE
from csconsole.store.steps import files
from csconsole.text import one_line
from csconsole.values.records import File
from csconsole.values.states import StepKind
from csconsole.workspace.jobs import AttemptRow, JobDetail, Jobs
from csconsole.workspace.quality.spot_checks import Mark
from csconsole.workspace.resources import Resources

MODEL_KINDS = (StepKind.ASK, StepKind.AGENT, StepKind.CLAUDE_AGENT, StepKind.ROUTE)


@dataclass(frozen=True)
class Added:
    role: str
    file: Path
    name: str
    cases: int  # in the file, with this one
    notes: list[str]  # what could not be carried over


def add_case(resources: Resources, job_id: int, step: str, verdict: str | None) -> Added:
    resources.require_writable()
    detail = Jobs(resources).detail(job_id)
    kind, attempts = _model_step(detail, step)
    # A later attempt may have been escalated to another role.
    first = next((each for each in reversed(attempts) if each.number <= 1), attempts[-1])
    request, role = first.request or {}, first.role or ""
    judged = [each for each in attempts if each.outcome in ("passed", "rejected") and each.output]
    name = f"{detail.job.pipeline} {step}, job {job_id}"
    if verdict:
        if not judged:
            raise Refused(f'"{step}" of job {job_id} has no output yet.')
        last, role = judged[-1], JUDGE
        request = last.request or {}
        case, notes = golden_writing.verdict_case(request, last.output or "", verdict)
    elif kind == StepKind.CLAUDE_AGENT:
        raise Refused(
            f'"{step}" runs the Claude Agent SDK, whose tools cannot be replayed.\n'
            "Add an ask, agent or route step, or write a case by hand."
        )
    elif kind == StepKind.AGENT:
        if "tools" not in request:
            raise Refused(
                f'"{step}" of job {job_id} ran before tools were recorded. Take a new job.'
            )
        ended = [each for each in attempts if each.outcome in ("passed", "rejected")]
        if not ended:
            raise Refused(f'"{step}" of job {job_id} has given no answer yet. Take another job.')
        resources.pipelines  # noqa: B018
        case, notes = golden_writing.agent_case(request, ended[-1].transcript or [])
    elif kind == StepKind.ROUTE:
        accepted = judged[-1].output if judged and judged[-1].outcome == "passed" else None
        case, notes = golden_writing.route_case(request, accepted)
    else:
        resources.pipelines  # noqa: B018 - the user's checks and schemas are imported from it
        case, notes = golden_writing.answer_case(request)
    return _append(resources, role, name, request, case, notes)


def add_marked_case(resources: Resources, mark: Mark) -> Added:
    """It takes the very output that was marked, though its step may have been redone since."""
    resources.require_writable()
    if mark.verdict is None:
        raise Refused(f"{mark.about} has no mark yet. Mark it as good or bad first.")
    attempts = Jobs(resources).detail(mark.job_id).attempts
    marked = next(each for each in attempts if each.id == mark.attempt_id)
    if not (request := marked.request):
        raise Refused(f"{mark.about} was dropped after engine.keep_outputs_days.")
    case, notes = golden_writing.verdict_case(request, marked.output or "", mark.verdict)
    name = f"{mark.pipeline} {mark.path}, job {mark.job_id}, output {mark.attempt_id}"
    return _append(resources, JUDGE, name, request, case, notes)


def _append(
    resources: Resources, role: str, name: str, request: Table, case: Table, notes: list[str]
) -> Added:
    file = golden.file_of(resources.config, role)
    if sent := [File(**stored) for stored in request.get("files", ())]:
        whole = resources.store.read(files.with_data, sent)
        case["files"] = golden_writing.copy_files(file.parent, whole)
    folder = os.open(resources.config.folder, os.O_RDONLY)
    try:
        # Otherwise two commands at once would each drop the other's case.
        fcntl.flock(folder, fcntl.LOCK_EX)
        return Added(role, file, name, golden_writing.append_case(file, name, case), notes)
    finally:
        os.close(folder)


def _model_step(detail: JobDetail, step: str) -> tuple[str, list[AttemptRow]]:
    job = detail.job
    kinds = {each.path: each.kind for each in detail.steps if each.kind in MODEL_KINDS}
    if step not in kinds:
        hint = nearest(step, list(kinds)[:20]) if kinds else "It has called no model."
        raise BadInput(f'Job {job.id} has no model call named "{one_line(step, 60)}". {hint}')
    attempts = [each for each in detail.attempts if each.path == step and each.request]
    if not attempts:
        why = "was dropped after engine.keep_outputs_days" if job.pruned else "has not ended yet"
        raise Refused(f'The call "{step}" of job {job.id} {why}. Take another job.')
    return kinds[step], attempts
