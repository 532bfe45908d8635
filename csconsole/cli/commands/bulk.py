"""`wait` and `export`: following many jobs to their end, and taking their results away."""

import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csconsole.cli.advice import NO_ENGINE
from csconsole.cli.arguments import parse_columns
from csconsole.cli.filters import Filters, matching_ids, with_filters
from csconsole.cli.opening import open_workspace, require_database
from csconsole.cli.printing import say, screen_width
from csconsole.errors import BadInput, Refused
from csconsole.pages.blocks import text_of
from csconsole.text import count, one_line
from csconsole.values.money import dollars
from csconsole.values.states import JobStatus

if TYPE_CHECKING:
    from csconsole.workspace import Workspace
    from csconsole.workspace.bulk.progress import Progress

POLL_SECONDS = 0.25
# The pause is also so many times as long as the last look took, so that the engine keeps the CPU.
COST_FACTOR = 20
LOG_LINE_SECONDS = 30
ERASE_LINE = "\r\x1b[K"


@with_filters
def wait(context: typer.Context, *, filters: Filters) -> None:
    """Show progress until jobs have ended or are held.

    It follows the jobs that match now, and exits 1 unless all of them are done.
    """
    from csconsole.workspace.bulk.progress import why_stopped

    workspace = open_workspace(context)
    ids = matching_ids(workspace, replace(filters.read(workspace), dry_run=False))
    if not ids:
        # To find no queued job is good news. To find none of a label is a typo.
        if filters.status or filters.reason or filters == Filters():
            say("There is no job to wait for.")
            return
        raise Refused("No job matches.")
    progress = _follow(workspace, ids)
    if (done := progress.jobs[JobStatus.DONE]) < progress.total:
        raise Refused(
            f"{done:,} of {count(progress.total, 'job')} done, for {dollars(progress.cost)}: "
            f"{', '.join(progress.troubles)}.\n"
            + "".join(f"  {line}\n" for line in why_stopped(workspace.resources, ids))
            + "`csconsole status` says what needs you."
        )
    say(f"{count(done, 'job')} done, for {dollars(progress.cost)}.")


@with_filters
def export(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A .csv, .xlsx or .jsonl file. It is replaced.")
    ],
    *,
    into: Annotated[
        Path | None,
        typer.Option(metavar="ORIGINAL", help="Copy this table, with each result in its row."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="FIELD=HEADER", help="With --into: put this field there."),
    ] = None,
    filters: Filters,
) -> None:
    """Write jobs' inputs and results to a file, oldest first."""
    from csconsole.workspace.bulk import export

    export.require_target(file)
    if (mapped := parse_columns(columns or [])) and into is None:
        raise BadInput("--column names a column of the original. Add --into ORIGINAL.")
    workspace = open_workspace(context)
    wanted = replace(filters.read(workspace), dry_run=False)
    if not (ids := matching_ids(workspace, wanted)):
        raise Refused(f"No job matches, so {file} was not written.")
    ids.reverse()
    if into:
        _export_into(workspace, ids, into, file, mapped)
        return
    exported = export.export(workspace.jobs.listed_with_data(ids, wanted), file)
    say(f"Wrote {count(exported.jobs, 'job')} to {file}.")
    if exported.unfinished:
        say(f"Not done, and so without a result: {exported.unfinished:,}.")
    if exported.formulas:
        say(
            f"An apostrophe keeps {count(exported.formulas, 'cell')} from being run as a formula. "
            "A .jsonl file has the exact text."
        )
    if exported.digits:
        say(
            f'Excel would take "{one_line(exported.digits, 40)}" for a number. '
            "Open the file with Data > From Text/CSV, and keep such columns as text."
        )


def _export_into(
    workspace: "Workspace", ids: list[int], original: Path, file: Path, columns: dict[str, str]
) -> None:
    from csconsole.workspace.bulk.filling import fill

    filled = fill(workspace, ids, original, file, columns)
    say(f"Wrote {file}, with results in {count(filled.rows, 'row')}.")
    if filled.added:
        say(f"New at the end: {one_line(', '.join(filled.added))}.")
    kept = {"whose job is not done": filled.unfinished, "with no job": filled.without_job}
    if parts := [f"{rows:,} {which}" for which, rows in kept.items() if rows]:
        say(f"Rows that keep their text: {', and '.join(parts)}.")
    if outdated := filled.outdated:
        say(
            f"Left out {count(len(outdated), 'job')} whose row has since changed or gone (the "
            f"first is job {outdated[0]}). To run a changed row, enqueue it with a new key."
        )
    if filled.formulas:
        say(f"A space keeps {count(filled.formulas, 'cell')} from being run as a formula.")


def _follow(workspace: "Workspace", ids: list[int]) -> "Progress":
    from csconsole.pages.progress import line
    from csconsole.workspace.bulk.progress import of_jobs

    on_screen, logged_at, had_engine = sys.stderr.isatty(), None, True
    try:
        while True:
            started = time.monotonic()
            require_database(workspace)
            progress = of_jobs(workspace.resources, ids)
            if not progress.moving:
                return progress
            if on_screen:
                sys.stderr.write(ERASE_LINE)
            has_engine = workspace.resources.lock.holder() is not None
            if had_engine and not has_engine:
                say(NO_ENGINE)
            had_engine = has_engine
            if on_screen:
                width = screen_width() - 1
                print(text_of(line(progress, width))[:width], end="", file=sys.stderr, flush=True)
            elif logged_at is None or started - logged_at >= LOG_LINE_SECONDS:
                say(text_of(line(progress)))
                logged_at = started
            time.sleep(max(POLL_SECONDS, COST_FACTOR * (time.monotonic() - started)))
    finally:
        if on_screen:
            print(ERASE_LINE, end="", file=sys.stderr, flush=True)
