"""What a trial reads from a stored job: the steps to reuse, and how its model steps came out."""

import json

from csconsole.engine.steps.once import DRY_RUN_ENDED
from csconsole.experiments.trial import PASSED, REJECTED, RETRIED, UNFINISHED, Answer, Result
from csconsole.text import one_line, state_of
from csconsole.values.records import Step
from csconsole.values.states import JobStatus, Reason, StepKind, StepState
from csconsole.values.step_paths import without_items
from csconsole.workspace.jobs import AttemptRow, JobDetail, StepRow
from csconsole.workspace.quality.side_by_side import indented

# With a `once`'s old result the job goes on past it, and nothing is done. A map's items are
# listed afresh, since they may be a model's answer, or be prompts themselves.
REUSED_KINDS = (StepKind.STEP, StepKind.RECALL, StepKind.CLAIM, StepKind.UPDATE, StepKind.ONCE)


def reused_steps(job: JobDetail) -> list[Step]:
    return [
        Step(
            step.path,
            StepKind(step.kind),
            step.started_at,
            StepState.DONE,
            result=json.dumps(step.result),
        )
        for step in _reused(job)
    ]


def stale_steps(job: JobDetail) -> list[str]:
    """The reused plain steps that may have worked on a model's old answer."""
    asked = _model_paths(job)
    first_answer: dict[str, float] = {}  # by the map's child; "" is the job itself
    for step in job.steps:
        if step.path in asked and step.finished_at:
            first_answer.setdefault(_scope(step.path), step.finished_at)

    def follows_an_answer(step: StepRow) -> bool:
        scopes = ("", scope) if (scope := _scope(step.path)) else first_answer
        return any(first_answer.get(each, step.started_at) < step.started_at for each in scopes)

    plain = (step for step in _reused(job) if step.kind == StepKind.STEP)
    return [without_items(step.path) for step in plain if follows_an_answer(step)]


def result_of(detail: JobDetail) -> Result:
    job, asked = detail.job, _model_paths(detail)
    steps = [step for step in detail.steps if step.path in asked]
    rounds: dict[str, list[AttemptRow]] = {step.path: [] for step in steps}
    for attempt in detail.attempts:
        if attempt.path in rounds:
            if attempt.number <= 1:  # A retry or a redo counts from 1 again.
                rounds[attempt.path].clear()
            rounds[attempt.path].append(attempt)
    answers = {step.path: _answer(step, rounds[step.path]) for step in steps}
    counted = {None, *(attempt.id for attempts in rounds.values() for attempt in attempts)}
    cost = sum(c.cost for c in detail.calls if c.path in rounds and c.attempt_id in counted)
    # What stops a job before an action leaves its answers whole.
    has_ended = job.status == JobStatus.DONE or job.reason in (Reason.REVIEW, Reason.DRIFT)
    has_ended = has_ended or (job.detail or "").startswith(DRY_RUN_ENDED)
    if job.reason == Reason.REJECTED or any(step.reason == Reason.REJECTED for step in steps):
        state = REJECTED
    elif has_ended and all(_is_answered(step) for step in steps):
        state = RETRIED if any(answer.rejections for answer in answers.values()) else PASSED
    else:
        state = UNFINISHED
    why = job.detail or next((step.detail for step in steps if not _is_answered(step)), None)
    said = one_line(why or state_of(job.status, job.reason)) if state == UNFINISHED else ""
    return Result(job.id, state, said, cost, answers)


def _is_answered(step: StepRow) -> bool:
    """An optional step that failed is done too, and has the reason."""
    return step.state == StepState.DONE and step.reason in (None, Reason.DRIFT)


def _answer(step: StepRow, attempts: list[AttemptRow]) -> Answer:
    judged = [each for each in attempts if each.outcome in ("passed", "rejected")]
    output = judged[-1].output if judged else None
    if output is None and step.result is not None:
        is_text = isinstance(step.result, str)
        output = step.result if is_text else json.dumps(step.result, ensure_ascii=False)
    rejections = [" ".join(each.reasons) for each in judged if each.outcome == "rejected"]
    return Answer(indented(output or ""), len((output or "").split()), rejections)


def _reused(job: JobDetail) -> list[StepRow]:
    asked = _model_paths(job)
    done = (step for step in job.steps if step.state == StepState.DONE and step.path not in asked)
    return [step for step in done if step.kind in REUSED_KINDS]


def _model_paths(job: JobDetail) -> set[str]:
    """A plain step that calls a model through the gateway is among them."""
    return {call.path for call in job.calls if call.purpose != "judge"}


def _scope(path: str) -> str:
    return path.rpartition("]/")[0]
