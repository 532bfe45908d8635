"""`try`: earlier jobs run again as dry runs, on today's code or with another model."""

import json
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.engine.runtime import Runtime
from csconsole.engine.store_journal import StoreJournal
from csconsole.errors import BadInput, Refused
from csconsole.experiments.comparison import (
    FAILED,
    PASSED,
    RETRIED,
    UNDECIDED,
    Comparison,
    Pair,
    Result,
    Side,
)
from csconsole.experiments.running import AT_ONCE, Host, Plan, Run, jobs_at_once, most_for_jobs
from csconsole.llm.prices import price_for
from csconsole.store.jobs import listing, matching
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.operator.details import (
    AttemptRow,
    JobDetail,
    JobRow,
    JobWithData,
    StepRow,
    build,
    read_detail,
)
from csconsole.text import count, excerpt, indented, one_line, state_of
from csconsole.values.records import LeasedJob, NewJob, Step
from csconsole.values.states import JobStatus, Reason, StepKind, StepState
from csconsole.values.step_paths import without_items
from csconsole.values.step_rules import Action, Fate, kinds_with

USUAL_JOBS = 10
# Polls that found nothing call no model, and there may be very many of them.
SEARCHED_JOBS = 50_000
PAGE = 200
REUSED_KINDS = kinds_with(Action.TRY, Fate.REUSE)


def plan_trial(
    host: Host,
    pipeline: str,
    wanted: JobFilter,
    last: int = USUAL_JOBS,
    models: Mapping[str, str] | None = None,
) -> Plan[Comparison]:
    """Of the newest jobs that called a model, and done ones unless the filter says otherwise.

    `models` has a model for each role that is to have another. It imports none of the user's code.
    """
    host.require_writable()
    config, models = host.config, models or {}
    for role, model in models.items():
        config.model_for(role)
        price_for(config, model)
    status = wanted.status or (None if wanted.reason else JobStatus.DONE)
    wanted = replace(wanted, pipeline=pipeline, status=status, dry_run=False)
    paid = (job for job in _matching(host, wanted) if job.tokens and not job.pruned)
    if not (jobs := list(islice(paid, last))[::-1]):
        none_paid = "those that match called no model, or were pruned"
        why = none_paid if next(_matching(host, wanted), None) else "none matches"
        raise Refused(
            f"There is no {status or 'such'} job of {one_line(pipeline, 60)} to try: {why}.\n"
            "`csconsole run PIPELINE --dry-run` takes an input of your own."
        )
    what = " and ".join(f"{model} as the {role}" for role, model in models.items())
    about = what or "today's code"
    return plan_rerun(
        host, jobs, "Try", f"{about} on {count(len(jobs), 'job')} of {pipeline}", models
    )


def plan_rerun(
    host: Host, jobs: Sequence[JobRow], verb: str, about: str, models: Mapping[str, str]
) -> Plan[Comparison]:
    most = most_for_jobs(host, (job.site for job in jobs))
    work = partial(_rerun, [job.id for job in jobs], models)
    cost = sum(job.cost for job in jobs)
    return Plan(
        verb, about, len(jobs), "job", most, work, runs_jobs=True, models=models, cost_then=cost
    )


def _matching(host: Host, wanted: JobFilter) -> Iterator[JobRow]:
    """Newest first, and read a page at a time."""
    ids = host.store.read(matching.ids, wanted, SEARCHED_JOBS)
    for start in range(0, len(ids), PAGE):
        part = ids[start : start + PAGE]
        if wanted.contains is not None:
            part = host.store.peek(matching.containing, part, wanted.contains)
        yield from (build(JobRow, row) for row in host.store.peek(listing.page, part, wanted))


def _rerun(job_ids: Sequence[int], models: Mapping[str, str], run: Run) -> Comparison:
    """After a stop it compares the jobs that it had begun, since those were paid for."""
    host = run.host
    # Every input is checked before anything is spent.
    rows = host.store.peek(listing.page, job_ids, JobFilter(), True)
    jobs = [(row["id"], _dry_run_of(host, build(JobWithData, row))) for row in rows]

    def try_one(job: tuple[int, NewJob]) -> tuple[Pair, list[str]]:
        old = host.store.read(read_detail, job[0])
        new = run.dry_run(job[1], partial(_TrialJournal, old.job.key, _reused_steps(old)))
        about = excerpt(json.dumps(old.job.input, ensure_ascii=False)) if old.job.input else ""
        return Pair(about or old.job.key, result_of(old), result_of(new, models)), _stale_steps(old)

    pipelines, sites = {job.pipeline for _, job in jobs}, {job.site for _, job in jobs}
    at_once = min(AT_ONCE, jobs_at_once(host.config, pipelines, sites))
    tried = run.until_stopped(try_one, jobs, at_once)
    pairs, stale = [pair for pair, _ in tried], [name for _, names in tried for name in names]
    return Comparison(
        role="",
        cases=[pair.case for pair in pairs],
        current=Side("", [pair.current for pair in pairs]),
        candidate=Side(" and ".join(models.values()), [pair.candidate for pair in pairs]),
        digest="",
        spent=run.spent,
        at=time.time(),
        unit="job",
        stale_steps=list(dict.fromkeys(stale)),
    )


def _dry_run_of(host: Host, old: JobWithData) -> NewJob:
    host.pipelines.get(old.pipeline)
    host.pipelines.check_site(host.config, old.pipeline, old.site)
    key = f"try-of-{old.id}-{secrets.token_hex(4)}"
    try:
        return new_job(host.pipelines, old.pipeline, old.input, old.site, key)
    except BadInput as error:
        raise BadInput(f"The input of job {old.id} no longer fits. {error}") from None


class _TrialJournal(StoreJournal):
    """Gives a dry run what an earlier job fetched and did. Nothing of that is stored again."""

    def __init__(self, key: str, reused: Sequence[Step], runtime: Runtime, job: LeasedJob) -> None:
        """The pipeline sees the earlier job's `key`, which it may put in a prompt."""
        super().__init__(runtime, replace(job, key=key))
        self._reused = reused

    def steps(self) -> list[Step]:
        return [*self._reused, *super().steps()]


def result_of(detail: JobDetail, models: Mapping[str, str] | None = None) -> Result:
    """How a job's model steps came out. With `models`, one of those roles has to have answered."""
    job, asked = detail.job, _model_paths(detail)
    steps = [step for step in detail.steps if step.path in asked]
    rounds: dict[str, list[AttemptRow]] = {step.path: [] for step in steps}
    for attempt in detail.attempts:
        if attempt.path in rounds:
            if attempt.number <= 1:  # A retry or a redo counts from 1 again.
                rounds[attempt.path].clear()
            rounds[attempt.path].append(attempt)
    attempts = [attempt for each in rounds.values() for attempt in each]
    counted = {None, *(attempt.id for attempt in attempts)}
    calls = [call for call in detail.calls if call.path in rounds and call.attempt_id in counted]
    # What stops a job before an action leaves its answers whole.
    has_ended = ran_to_its_end(job) or job.reason in (Reason.REVIEW, Reason.DRIFT)
    state, reasons = UNDECIDED, []
    if job.reason == Reason.REJECTED or any(step.reason == Reason.REJECTED for step in steps):
        state = FAILED
    elif has_ended and all(map(_is_answered, steps)):
        state = RETRIED if any(each.outcome == "rejected" for each in attempts) else PASSED
    else:
        why = job.detail or next((step.detail for step in steps if not _is_answered(step)), None)
        reasons = [one_line(why or state_of(job.status, job.reason))]
    if state != UNDECIDED and models and not any(call.role in models for call in calls):
        state, reasons = UNDECIDED, [f"It never called the {' or the '.join(models)}."]
    outputs = {step.path: _last_output(step, rounds[step.path]) for step in steps}
    answering = [call for call in calls if call.purpose != "judge"]
    return Result(
        state,
        reasons,
        cost=sum(call.cost for call in calls),
        seconds=sum((call.finished_at or call.started_at) - call.started_at for call in answering),
        job_id=job.id,
        steps={path: _with_rejections(output, rounds[path]) for path, output in outputs.items()},
        words=_words_written(outputs.values()),
    )


def _words_written(outputs: Iterable[str]) -> int:
    """Answers in JSON before a text are notes for it, and a shorter one after it is its label."""
    in_texts = in_json = 0
    for output in outputs:
        if output.lstrip().startswith(("{", "```json")):
            in_json += len(output.split())
        elif output:
            in_texts, in_json = in_texts + len(output.split()), 0
    return max(in_texts, in_json)


def ran_to_its_end(job: JobRow) -> bool:
    """A dry run has also done so when it stops before an action."""
    return job.status == JobStatus.DONE or job.stopped_before_an_action


def _is_answered(step: StepRow) -> bool:
    """An optional step that failed is done too, and has the reason."""
    return step.state == StepState.DONE and step.reason in (None, Reason.DRIFT)


def _last_output(step: StepRow, attempts: list[AttemptRow]) -> str:
    judged = [each for each in attempts if each.outcome in ("passed", "rejected")]
    output = judged[-1].output if judged else None
    if output is None and step.result is not None:
        is_text = isinstance(step.result, str)
        output = step.result if is_text else json.dumps(step.result, ensure_ascii=False)
    return output or ""


def _with_rejections(output: str, attempts: list[AttemptRow]) -> str:
    rejections = (" ".join(each.reasons) for each in attempts if each.outcome == "rejected")
    return "\n".join(
        [*(f"(rejected: {why})" for why in dict.fromkeys(rejections)), indented(output)]
    )


def _reused_steps(job: JobDetail) -> list[Step]:
    done = StepState.DONE
    return [
        Step(step.path, StepKind(step.kind), step.started_at, done, result=json.dumps(step.result))
        for step in _reused(job)
    ]


def _stale_steps(job: JobDetail) -> list[str]:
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


def _reused(job: JobDetail) -> list[StepRow]:
    asked = _model_paths(job)
    done = (step for step in job.steps if step.state == StepState.DONE and step.path not in asked)
    return [step for step in done if step.kind in REUSED_KINDS]


def _model_paths(job: JobDetail) -> set[str]:
    """A plain step that calls a model through the gateway is among them."""
    return {call.path for call in job.calls if call.purpose != "judge"}


def _scope(path: str) -> str:
    return path.rpartition("]/")[0]
