"""One job: how it stands, its steps, and its story."""

import json
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from itertools import pairwise

from csconsole.pages import jobs, review
from csconsole.pages.blocks import (
    ATTENTION,
    BOLD,
    DIM,
    Cell,
    Column,
    Exact,
    Fields,
    Line,
    Page,
    Para,
    Remedies,
    Table,
    numbers,
    section,
    text_of,
)
from csconsole.pages.job_step import in_full, verdict
from csconsole.pages.wording import ago, elapsed, money, number, stamp, tone_of, toned
from csconsole.store.operator.details import AttemptRow, JobDetail, JobRow, StepRow
from csconsole.text import count, data_without_secrets, duration, excerpt, one_line, state_of
from csconsole.values.money import dollars
from csconsole.values.states import CallState, EngineState, JobStatus, Reason, StepKind, StepState
from csconsole.values.step_paths import without_items
from csconsole.watch.remedies import for_site, remedies_for
from csconsole.workspace.health import Status

SHOWN_CHARACTERS = 600
SHOWN_ROWS = 40
SHOWN_TROUBLES = 5
STEP_COLUMNS = (
    Column("step", 24),
    Column("kind", 7, from_width=76),
    Column("state", 17),
    Column("tries", 5, right=True, from_width=50),
    Column("took", 5, right=True),
    Column("tokens", 8, right=True, from_width=50),
    Column("cost", 8, right=True, from_width=50),
)
_WAITING_KINDS = (StepKind.SLEEP, StepKind.WAIT_FOR, StepKind.WAIT_FOR_JOB)
_WAITS_FOR: dict[str | None, str] = {
    Reason.BACKOFF: "its next attempt",
    Reason.BATCH: "the answers of a batch",
    Reason.CAP: "room under a cap",
    Reason.OUTAGE: "the provider to answer again",
    Reason.SETTLE: "an action with no outcome to settle",
    Reason.SCHEDULE: "another run of its schedule to end",
    Reason.RATE_LIMIT: "the provider's rate limit",
    Reason.ACCOUNT: "its provider to accept the account",
    Reason.SLEEP: "the end of its sleep",
    Reason.EVENT: "an event",
    Reason.JOB: "another job",
    Reason.LIMIT: "its turn under a limit",
    Reason.MODEL: "its role to get another model",
}


def page(detail: JobDetail, status: Status, zone: tzinfo) -> Page:
    """All about the job on one page, on which long texts and lists are cut."""
    job, shown = detail.job, detail.review
    facts = {
        "Why": job.detail,
        "Waits": " ".join(f"For {each}." for each in waits_for(job, status, zone)),
        "Now": " ".join(_doing(job, status)),
        **_facts(detail, status, zone),
        "Input": _short(job.input),
        "Result": None if job.result is None else _short(job.result),
    }
    remedies = remedies_for(job)
    return [
        Para(excerpt(text_of(heading(job)))),
        *section("", Fields({name: text and excerpt(text, 2000) for name, text in facts.items()})),
        *_steps(detail),
        *_linked(detail),
        *_files(detail),
        *_verdicts(detail),
        *_calls(detail),
        *_history(detail, zone, SHOWN_ROWS),
        *section("", *([Exact(detail.traceback.rstrip())] if detail.traceback else [])),
        *section("For review", *(review.draft(shown, exact=True) if shown else [])),
        *section("Context of the review", *review.sources(shown or {})),
        *review.difference(detail.difference),
        *section("Next", *([Remedies(remedies)] if remedies else [])),
    ]


def beside_steps(detail: JobDetail, status: Status, zone: tzinfo) -> Page:
    """What belongs to no step, uncut, for a face on which each step has a page of its own."""
    return [
        *review.difference(detail.difference),
        *section("Traceback", *in_full(detail.traceback)),
        *section("Result", *in_full(detail.job.result)),
        *section("Input", *in_full(detail.job.input)),
        *section("", Fields({**_facts(detail, status, zone)})),
        *_history(detail, zone, len(detail.history)),
    ]


def heading(job: JobRow) -> Line:
    return ((f"Job {job.id}", BOLD), f", {job.pipeline} of site {job.site}: ", jobs.state(job))


def waits_for(job: JobRow, status: Status, zone: tzinfo) -> Iterator[str]:
    """Each is to follow "waits for"."""
    if job.reason == Reason.REVIEW and job.wake_at:
        yield f"your answer, until {stamp(job.wake_at, zone)}. Then it goes on without one"
    if job.status != JobStatus.QUEUED:
        return
    pauses = [pause for pause in status.pauses if pause.site in (None, job.site)]
    for pause in pauses:
        yield f"`{for_site('resume', pause.site)}`. {pause.detail}".rstrip(". ")
    what = _WAITS_FOR.get(job.reason)
    if job.wake_at and (left := job.wake_at - time.time()) > 0:
        yield f"{what or 'its time'}, until {stamp(job.wake_at, zone)}, {duration(left)} from now"
    elif what and not job.wake_at:
        yield what
    elif status.engine == EngineState.RUNNING and not pauses:
        yield "its turn"
    if status.engine != EngineState.RUNNING:
        start = "" if status.pid else ". Start one with `csconsole --daemon`"
        yield f"the engine, which is {status.engine}{start}"


class StepRows:
    """The rows of STEP_COLUMNS. A step's time leaves out what its job spent waiting."""

    def __init__(self, detail: JobDetail) -> None:
        self._job, self._tokens, self._cost = detail.job, Counter[object](), Counter[object]()
        for call in detail.calls:
            for owner in () if call.state == CallState.RESERVED else (call.path, call.attempt_id):
                self._tokens[owner] += call.tokens
                self._cost[owner] += call.cost
        kinds = ("started", "waiting", "quarantined", "failed")
        turns = [(event.kind, event.at) for event in detail.history if event.kind in kinds]
        spans = pairwise([*turns, ("", math.inf)])
        self._waits = [(since, until) for (kind, since), (_, until) in spans if kind != "started"]

    def of_job(self, start: float, end: float) -> tuple[Cell, ...]:
        job = self._job
        spent = (elapsed(self._worked(start, end)), number(job.tokens), money(job.cost))
        return (("whole job", BOLD), "", jobs.state(job), "", *spent)

    def of_steps(self, steps: Sequence[StepRow], is_running: bool = False) -> tuple[Cell, ...]:
        """One step, or the same step in several children of a map."""
        step, paths = steps[0], [each.path for each in steps]
        name = step.path if len(steps) == 1 else f"{without_items(step.path)} ({len(steps):,})"
        state: Cell = (state_of(step.state, step.reason or step.corrected), tone_of(step.state))
        if is_running:
            state = toned("running")
        elif step.kind == StepKind.REVIEW and step.state == StepState.HELD:
            state = ("waits for review", ATTENTION)
        elif step.kind in _WAITING_KINDS and step.state == StepState.OPEN:
            state = ("waiting", tone_of(JobStatus.QUEUED))
        end = time.time() if is_running else max(each.finished_at or 0 for each in steps)
        took = elapsed(self._worked(min(each.started_at for each in steps), end)) if end else ""
        tries = number(sum(each.attempts for each in steps))
        return (name, step.kind, state, tries, took, *self._spent(paths))

    def of_attempt(self, attempt: AttemptRow) -> tuple[Cell, ...]:
        name, took = f"  attempt {attempt.number}", attempt.finished_at - attempt.started_at
        spent = (elapsed(took), *self._spent([attempt.id]))
        return ((name, DIM), "", toned(attempt.outcome), "", *spent)

    def _spent(self, owners: Sequence[object]) -> tuple[str, str]:
        tokens, cost = (sum(each[owner] for owner in owners) for each in (self._tokens, self._cost))
        return number(tokens), money(cost)

    def _worked(self, start: float, end: float) -> float:
        waited = sum(max(0.0, min(end, until) - max(start, since)) for since, until in self._waits)
        return max(0.0, end - start - waited)


def _facts(detail: JobDetail, status: Status, zone: tzinfo) -> dict[str, str | None]:
    job = detail.job
    queued = f"{datetime.fromtimestamp(job.created_at, zone):%Y-%m-%d %H:%M}"
    queued += f" by schedule {job.schedule}" if job.schedule else ""
    queued += f" by job {job.parent_id}" if job.parent_id else ""
    simulated = " (simulated)" if status.simulated else ""
    versions = dict.fromkeys(step.code for step in detail.steps if step.code)
    return {
        "Queued": f"{queued}; last changed {ago(job.updated_at)} ago",
        "Key": job.key + (f" (priority {job.priority})" if job.priority else ""),
        "Used": f"{count(job.tokens, 'token')}, {dollars(job.cost)}{simulated}",
        "Code": ", then ".join(versions) or job.code,
        "Note": "Its steps' outputs were dropped for their age." if job.pruned else None,
    }


def _doing(job: JobRow, status: Status) -> Iterator[str]:
    for beat in status.heartbeats:
        if beat.job_id == job.id and beat.progress_at:
            where = f'In "{beat.step}"' if beat.step else "Between steps"
            yield f"{where}. Last sign of progress: {ago(beat.progress_at)} ago."


def _steps(detail: JobDetail) -> Page:
    """The children of a map share a row for each step that went well in them."""

    def went_well(step: StepRow) -> bool:
        return step.state == StepState.DONE and not (step.reason or step.corrected)

    folded: dict[tuple[str, bool], list[StepRow]] = defaultdict(list)
    for step in detail.steps:
        is_plain = went_well(step)
        folded[without_items(step.path) if is_plain else step.path, is_plain].append(step)
    # If there are still too many, what went wrong matters most.
    kept = set(sorted(folded, key=lambda key: key[1])[:SHOWN_ROWS])
    groups, rows = [steps for key, steps in folded.items() if key in kept], StepRows(detail)
    if not groups:
        return []
    # A URL would not fit in the table. Each child's steps share one line.
    paths = (steps[0].path for steps in groups if len(steps) == 1)
    items = {
        path[: path.rindex("]") + 1]: detail.items[path] for path in paths if path in detail.items
    }
    lines = (Para(one_line(f"{label} {item}", SHOWN_CHARACTERS)) for label, item in items.items())
    table = Table(STEP_COLUMNS, [rows.of_steps(steps) for steps in groups])
    left_out = _left_out(len(detail.steps), len(groups), "step")
    return [*section("", table, *left_out), *section("Items", *lines)]


def _linked(detail: JobDetail) -> Page:
    rows = [
        (str(job.id), how, job.pipeline, jobs.state(job)) for how, job in detail.linked[:SHOWN_ROWS]
    ]
    more = [Para(f"(These are the first {SHOWN_ROWS}.)", DIM)] * (len(detail.linked) > SHOWN_ROWS)
    columns = [*numbers("job"), *map(Column, ("link", "pipeline", "status"))]
    return section("", Table(columns, rows), *more) if rows else []


def _files(detail: JobDetail) -> Page:
    columns = [Column("sent by"), Column("file"), Column("type"), *numbers("size")]
    rows = [(each.path, each.name, each.media_type, each.shown_size) for each in detail.files]
    left_out = _left_out(len(rows), SHOWN_ROWS, "file")
    return section("", Table(columns, rows[:SHOWN_ROWS]), *left_out) if rows else []


def _verdicts(detail: JobDetail) -> Page:
    blocks: Page = []
    for attempt in detail.attempts[-SHOWN_ROWS:]:
        output = attempt.output if attempt.outcome == "rejected" else None
        blocks += verdict(detail, attempt)
        if output:
            blocks.append(Para(excerpt(output, 140), label="  Output    "))
        if attempt.feedback:
            blocks.append(Para(excerpt(attempt.feedback, SHOWN_CHARACTERS), label="  Feedback  "))
    return section("Verdicts", *blocks, *_left_out(len(detail.attempts), SHOWN_ROWS, "verdict"))


def _calls(detail: JobDetail) -> Page:
    columns = [*map(Column, ("call for", "role", "model", "ended")), *numbers("tokens", "cost")]
    rows = [
        (
            *(call.path, call.role, call.model),
            call.state
            if call.state in (CallState.RESERVED, CallState.ESTIMATE)
            else call.stop_reason or "error",
            *(f"{call.tokens:,}", dollars(call.cost)),
        )
        for call in detail.calls[-SHOWN_ROWS:]
    ]
    troubled = [call for call in detail.calls if call.trouble][-SHOWN_TROUBLES:]
    troubles = (
        Para(one_line(f"{call.path}: {call.trouble}", 2000), label="  - ") for call in troubled
    )
    left_out = _left_out(len(detail.calls), SHOWN_ROWS, "call")
    return section("", Table(columns, rows), *left_out, *troubles) if rows else []


def _history(detail: JobDetail, zone: tzinfo, most: int) -> Page:
    # The verdicts show these already.
    events = [event for event in detail.history if event.kind not in ("passed", "rejected")]
    lines = (
        Para(
            one_line(f"{jobs.kind_of(event)}: {event.message}", 2000),
            label=(f"{stamp(event.at, zone)}  ", DIM),
        )
        for event in events[-most:]
    )
    return section("History", *lines, *_left_out(len(events), most, "event"))


def _left_out(total: int, shown: int, noun: str) -> Page:
    return [Para(f"(--json has all {count(total, noun)}.)", DIM)] if total > shown else []


def _short(value: object) -> str:
    value = data_without_secrets(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= SHOWN_CHARACTERS:
        return text
    return f"{text[:SHOWN_CHARACTERS]}… (--json has all {len(text):,} characters)"
