"""`show`: everything about one job."""

from typing import TYPE_CHECKING, Any

import typer

from csconsole.cli.arguments import AsJson, JobId
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, utc_time, write_json_object
from csconsole.text import data_without_secrets
from csconsole.values.money import to_usd

if TYPE_CHECKING:
    from csconsole.store.operator.details import JobDetail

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
    from csconsole.pages.job import page

    workspace = open_workspace(context)
    detail = workspace.jobs.detail(job_id)
    if in_json:
        write_json_object(_record(detail))
    else:
        draw(*page(detail, workspace.health.status(), workspace.config.zone))


def _record(detail: "JobDetail") -> dict[str, Any]:
    """Its lists are iterators, so that only one large result is in memory at a time."""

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
        "steps": (
            part(step, STEP_FIELDS)
            | {"result": data_without_secrets(step.result), "item": detail.items.get(step.path)}
            for step in detail.steps
        ),
        "verdicts": (
            part(attempt, ATTEMPT_FIELDS) | {"fallback": detail.by_fallback(attempt)}
            for attempt in detail.attempts
        ),
        "calls": (
            part(call, CALL_FIELDS)
            | {"cost_usd": to_usd(call.cost), "fallback": bool(call.fallback)}
            for call in detail.calls
        ),
        "gateway": ({"step": row.path, **row.read()} for row in detail.relayed),
        "files": [
            {"step": file.path, **{name: getattr(file, name) for name in FILE_FIELDS}}
            for file in detail.files
        ],
        "history": (
            {"at": utc_time(event.at), "event": event.kind, "step": event.step}
            | {"by_operator": bool(event.by_operator), "message": event.message}
            for event in detail.history
        ),
    }
