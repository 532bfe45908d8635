"""`show`: everything about one job."""

import math
import time
from collections.abc import Iterator
from datetime import tzinfo
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import typer

from csconsole.cli.advice import START, resume_command
from csconsole.cli.arguments import AsJson, JobId
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import (
    as_json,
    draw,
    local_time,
    utc_time,
    write,
    write_json,
    write_table,
    write_wrapped,
)
from csconsole.pages.blocks import Remedies, Section
from csconsole.text import (
    count,
    data_without_secrets,
    duration,
    excerpt,
    one_line,
    state_of,
    visible,
)
from csconsole.values.money import dollars, to_usd
from csconsole.values.states import JobStatus, Reason, StepState

if TYPE_CHECKING:
    from csconsole.workspace.health import Status
    from csconsole.workspace.jobs import EventRow, JobDetail, JobRow, StepRow

SHOWN_CHARACTERS = 600
SHOWN_ROWS = 40
SHOWN_TROUBLES = 5
SECONDS = "%b %d %H:%M:%S"
STEP_FIELDS = ("kind", "state", "attempts", "reason", "detail", "result", "code")
ATTEMPT_FIELDS = (
    *("number", "outcome", "role", "model", "reasons", "findings", "feedback"),
    *("request", "output", "transcript"),
)
FILE_FIELDS = ("name", "media_type", "size", "sha256")
CALL_FIELDS = (
    *("purpose", "role", "model", "state", "tokens", "input_tokens", "output_tokens"),
    *("cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens", "web_searches"),
    *("stop_reason", "stop_details", "error", "request_id", "price"),
)


def show(context: typer.Context, job_id: JobId, in_json: AsJson = False) -> None:
    """Show one job: its steps, calls, verdicts and history.

    --json has every prompt and output in full.
    """
    from csconsole.watch.needs import remedies_for

    workspace = open_workspace(context)
    detail = workspace.jobs.detail(job_id)
    if in_json:
        write_json(_record(detail))
        return
    zone = workspace.config.zone
    _write_head(detail, workspace.health.status(), zone)
    _write_steps(detail)
    _write_files(detail)
    _write_attempts(detail)
    _write_calls(detail)
    _write_history(detail, zone)
    if detail.traceback:
        write("", detail.traceback.rstrip())
    if review := detail.review:
        # In full, because a release covers it all.
        write("", "For review", visible(review["text"]))
        if review.get("context"):
            write("", "Context of the review", visible(review["context"]))
    if detail.difference:
        write("", "Difference", visible(detail.difference))
    if remedies := remedies_for(detail.job):
        draw(Section("Next", [Remedies(remedies)]))


def _record(detail: "JobDetail") -> dict[str, Any]:
    def part(row: Any, names: tuple[str, ...]) -> dict[str, Any]:
        times = {name: utc_time(getattr(row, name)) for name in ("started_at", "finished_at")}
        return {"step": row.path, **{name: getattr(row, name) for name in names}, **times}

    job = detail.job
    return job.as_record() | {
        "detail": job.detail,
        "step": job.step,
        "waits_until": utc_time(job.wake_at),
        "priority": job.priority,
        "schedule": job.schedule,
        "parent_id": job.parent_id,
        "traceback": detail.traceback,
        "review": detail.review,
        "difference": detail.difference,
        "steps": [
            part(step, STEP_FIELDS)
            | {"result": data_without_secrets(step.result), "item": detail.items.get(step.path)}
            for step in detail.steps
        ],
        "verdicts": [
            part(attempt, ATTEMPT_FIELDS) | {"fallback": detail.by_fallback(attempt)}
            for attempt in detail.attempts
        ],
        "calls": [
            part(call, CALL_FIELDS)
            | {"cost_usd": to_usd(call.cost), "fallback": bool(call.fallback)}
            for call in detail.calls
        ],
        "files": [
            {"step": file.path, **{name: getattr(file, name) for name in FILE_FIELDS}}
            for file in detail.files
        ],
        "history": [
            {"at": utc_time(event.at), "event": event.kind, "step": event.step}
            | {"by_operator": bool(event.by_operator), "message": event.message}
            for event in detail.history
        ],
    }


def _write_head(detail: "JobDetail", status: "Status", zone: tzinfo) -> None:
    job = detail.job
    state = state_of(job.status, job.reason)
    write_wrapped(excerpt(f"Job {job.id}, {job.pipeline} of site {job.site}: {state}"))
    write("")
    origin = f" by schedule {job.schedule}" if job.schedule else ""
    origin += f" by job {job.parent_id}" if job.parent_id else ""
    changed = f"; last changed {duration(time.time() - job.updated_at)} ago"
    facts = {
        "Why": job.detail,
        "Waits": " ".join(_waits_for(job, status, zone)),
        "Now": " ".join(_doing(job, status)),
        "Queued": local_time(job.created_at, zone) + origin + changed,
        "Key": job.key + (f" (priority {job.priority})" if job.priority else ""),
        "Used": f"{count(job.tokens, 'token')}, {dollars(job.cost)}"
        + (" (simulated)" if status.simulated else ""),
        "Code": ", then ".join(dict.fromkeys(step.code for step in detail.steps if step.code))
        or job.code,
        "Input": _short(job.input),
        "Result": None if job.result is None else _short(job.result),
        "Note": "Its steps' outputs were dropped for their age." if job.pruned else None,
    }
    for label, text in facts.items():
        if text:
            write_wrapped(excerpt(text, 2000), f"{label:<8}")


def _waits_for(job: "JobRow", status: "Status", zone: tzinfo) -> Iterator[str]:
    if job.status != JobStatus.QUEUED:
        return
    pauses = [pause for pause in status.pauses if pause.site in (None, job.site)]
    for pause in pauses:
        yield f"For `{resume_command(pause.site)}`. {pause.detail}"
    if job.wake_at and (left := job.wake_at - time.time()) > 0:
        yield f"Until {local_time(job.wake_at, zone, SECONDS)}, {duration(left)} from now."
    elif job.reason == Reason.CAP:
        yield "For room under the cap."
    elif job.reason == Reason.OUTAGE:
        yield "Until the provider answers. The engine keeps probing it."
    elif job.reason == Reason.ACCOUNT:
        yield "Until its provider accepts the account. The engine keeps trying it."
    elif job.reason == Reason.MODEL:
        yield "Until its role has another model. `csconsole models` lists them."
    elif status.engine == "running" and not pauses:
        yield "For its turn."
    if status.engine != "running":
        start = "" if status.pid else f" Start one with `{START}`."
        yield f"For the engine, which is {status.engine}.{start}"


def _doing(job: "JobRow", status: "Status") -> Iterator[str]:
    for beat in status.heartbeats:
        if beat.job_id == job.id and beat.progress_at:
            where = f'In "{beat.step}"' if beat.step else "Between steps"
            yield f"{where}. Last sign of progress: {duration(time.time() - beat.progress_at)} ago."


def _write_steps(detail: "JobDetail") -> None:
    costs = dict.fromkeys((step.path for step in detail.steps), 0)
    for call in detail.calls:
        costs[call.path] = costs.get(call.path, 0) + call.cost
    # Of a large map, what went wrong matters most.
    troubled = sorted(
        detail.steps, key=lambda step: step.state == StepState.DONE and not step.reason
    )
    shown = {step.path for step in troubled[:SHOWN_ROWS]}
    waits = _waits(detail.history)
    rows = [
        (
            *(step.path, step.kind, _state_of_step(step), step.attempts),
            *(_took(step, waits), dollars(costs[step.path]) if costs[step.path] else None),
        )
        for step in detail.steps
        if step.path in shown
    ]
    if rows:
        write("")
        numbers = ("tries", "took", "cost")
        write_table(("step", "kind", "state", *numbers), rows, right=numbers)
        _write_left_out(len(detail.steps), "step")
    # A URL would not fit in the table. Each child's steps share one line.
    children = {
        path[: path.rindex("]") + 1]: item for path, item in detail.items.items() if path in shown
    }
    if children:
        write("", "Items")
    for label, item in children.items():
        write_wrapped(one_line(f"{label}  {item}", SHOWN_CHARACTERS), "  ")


def _state_of_step(step: "StepRow") -> str:
    return state_of(step.state, step.reason or step.corrected)


def _waits(history: "list[EventRow]") -> list[tuple[float, float]]:
    """From and until when the job held no worker: in a pause, a backoff or quarantine, say."""
    kinds = ("started", "waiting", "quarantined", "failed")
    turns = [(event.kind, event.at) for event in history if event.kind in kinds]
    spans = pairwise([*turns, ("", math.inf)])
    return [(since, until) for (kind, since), (_, until) in spans if kind != "started"]


def _took(step: "StepRow", waits: list[tuple[float, float]]) -> str | None:
    start, end = step.started_at, step.finished_at
    if end is None:
        return None
    waited = sum(max(0.0, min(end, until) - max(start, since)) for since, until in waits)
    seconds = max(0.0, end - start - waited)
    return f"{seconds:.1f}s" if seconds < 10 else duration(seconds)


def _write_files(detail: "JobDetail") -> None:
    rows = [(each.path, each.name, each.media_type, each.shown_size) for each in detail.files]
    if rows:
        write("")
        write_table(("sent by", "file", "type", "size"), rows[:SHOWN_ROWS], right=("size",))
        _write_left_out(len(rows), "file")


def _write_attempts(detail: "JobDetail") -> None:
    attempts = detail.attempts
    if attempts:
        write("", "Verdicts")
    for attempt in attempts[-SHOWN_ROWS:]:
        mark = ", the fallback" if detail.by_fallback(attempt) else ""
        model = f" ({attempt.model}{mark})" if attempt.model else ""
        title = f"{detail.named(attempt.path)}, attempt {attempt.number}{model}: {attempt.outcome}"
        write_wrapped(excerpt(title), "  ")
        for reason in attempt.reasons:
            write_wrapped(one_line(reason, SHOWN_CHARACTERS), "    - ")
        for finding in attempt.findings or ():
            if finding["passed"]:  # those that failed are among the reasons
                write_wrapped(excerpt(f"{finding['criterion']}: {finding['reason']}"), "    + ")
        if attempt.outcome == "rejected" and attempt.output:
            write_wrapped(excerpt(attempt.output, 140), "    Output    ")
        if attempt.feedback:
            write_wrapped(excerpt(attempt.feedback, SHOWN_CHARACTERS), "    Feedback  ")
    _write_left_out(len(attempts), "verdict")


def _write_calls(detail: "JobDetail") -> None:
    rows = [
        (
            *(call.path, call.role, call.model),
            call.state if call.state in ("reserved", "estimate") else call.stop_reason or "error",
            *(f"{call.tokens:,}", dollars(call.cost)),
        )
        for call in detail.calls[-SHOWN_ROWS:]
    ]
    if rows:
        write("")
        numbers = ("tokens", "cost")
        write_table(("call for", "role", "model", "ended", *numbers), rows, right=numbers)
        _write_left_out(len(detail.calls), "call")
    for call in [call for call in detail.calls if call.trouble][-SHOWN_TROUBLES:]:
        write_wrapped(one_line(f"{call.path}: {call.trouble}", 2000), "  - ")


def _write_history(detail: "JobDetail", zone: tzinfo) -> None:
    # The verdicts above already show these.
    events = [event for event in detail.history if event.kind not in ("passed", "rejected")]
    if events:
        write("", "History")
    for event in events[-SHOWN_ROWS:]:
        said = one_line(f"{event.kind}: {event.message}", SHOWN_CHARACTERS)
        write_wrapped(said, f"  {local_time(event.at, zone, SECONDS)}  ")
    _write_left_out(len(events), "event")


def _write_left_out(total: int, noun: str) -> None:
    if total > SHOWN_ROWS:
        write(f"(--json has all {count(total, noun)}.)")


def _short(value: object) -> str:
    value = data_without_secrets(value)
    text = value if isinstance(value, str) else as_json(value)
    if len(text) <= SHOWN_CHARACTERS:
        return text
    return f"{text[:SHOWN_CHARACTERS]}… (--json has all {len(text):,} characters)"
