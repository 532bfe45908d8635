"""`jobs`: a table for a person, or every row for a program."""

import csv
import sys
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.arguments import AsJson, OnlyPipeline, OnlySite, not_both, one_of, parse_since
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import as_json, say, utc_time, write_json_array, write_table
from csconsole.money import dollars, to_usd
from csconsole.text import data_without_secrets, duration, printable, state_of

if TYPE_CHECKING:
    from csconsole.workspace.jobs import JobRow, JobWithData

TABLE_ROWS = 50
LARGEST_LIMIT = 10**9
REASONS = (
    *("backoff", "pause", "cap", "outage", "rate_limit", "model", "settle", "schedule"),
    *("max_attempts", "rejected", "budget", "error"),
    *("operator", "review", "drift", "no_verdict", "unknown_outcome", "crashed", "code_changed"),
)
FIELDS = (
    *("id", "key", "pipeline", "site", "status", "reason", "attempts", "tokens", "cost_usd"),
    *("input", "result", "created_at", "updated_at", "code"),
)


def jobs(
    context: typer.Context,
    status: Annotated[
        str | None,
        typer.Option(
            "--status",
            metavar="STATUS",
            help="queued, running, done, failed, quarantined or cancelled.",
        ),
    ] = None,
    reason: Annotated[
        str | None,
        typer.Option("--reason", metavar="REASON", help="Such as rejected, error or review."),
    ] = None,
    site: OnlySite = None,
    pipeline: OnlyPipeline = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN", help='Last changed since 12h, 2027-01-31 or "2027-01-31 07:00".'
        ),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=LARGEST_LIMIT, help="The table stops at 50 without it."
        ),
    ] = None,
    in_json: AsJson = False,
    in_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """List jobs, newest first."""
    from csconsole.store.jobs.listing import JobFilter
    from csconsole.store.schema import STATUSES

    not_both(json=in_json, csv=in_csv)
    status, reason = one_of(STATUSES, status, "status"), one_of(REASONS, reason, "reason")
    workspace, now = open_workspace(context), time.time()
    start = None if since is None else parse_since(since, now, workspace.config.zone)
    wanted = JobFilter(status, reason, site, pipeline, start)
    if in_json:
        write_json_array(map(job_record, workspace.jobs.with_data(wanted, limit)))
    elif in_csv:
        _write_csv(map(job_record, workspace.jobs.with_data(wanted, limit)))
    elif rows := workspace.jobs.newest(wanted, TABLE_ROWS + 1 if limit is None else limit):
        _write_jobs(rows[: limit or TABLE_ROWS], now)
        if limit is None and len(rows) > TABLE_ROWS:
            say(f"These are the newest {TABLE_ROWS}. --limit N shows more.")
    elif wanted == JobFilter() and limit != 0:
        say("There are no jobs yet. `csconsole enqueue PIPELINE` queues one.")
    else:
        say("No job matches.")


def job_record(job: "JobWithData") -> dict[str, Any]:
    converted = {
        "cost_usd": to_usd(job.cost),
        "input": data_without_secrets(job.input),
        "result": data_without_secrets(job.result),
        "created_at": utc_time(job.created_at),
        "updated_at": utc_time(job.updated_at),
    }
    values = vars(job) | converted
    return {name: values[name] for name in FIELDS}


def _write_jobs(rows: "list[JobRow]", now: float) -> None:
    write_table(
        ("id", "pipeline", "site", "status", "tries", "cost", "ago"),
        (
            (
                *(job.id, job.pipeline, job.site, state_of(job.status, job.reason)),
                *(job.attempts, dollars(job.cost), duration(now - job.updated_at)),
            )
            for job in rows
        ),
        right=("id", "tries", "cost", "ago"),
    )


def _write_csv(records: Iterable[dict[str, Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(FIELDS)
    writer.writerows(map(_cell, record.values()) for record in records)


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else as_json(value)
    text = printable(value)
    # A spreadsheet takes a cell that starts so for a formula, and one after an apostrophe for text.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
