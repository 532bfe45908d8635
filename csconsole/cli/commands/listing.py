"""`jobs`: a table for a person, or every row for a program."""

import csv
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from csconsole.cli.arguments import AsJson, not_both
from csconsole.cli.filters import Filters, matching_ids, with_filters
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import as_json, draw, say, write_json_array
from csconsole.text import is_formula, printable

TABLE_ROWS = 50
LARGEST_LIMIT = 10**9


@with_filters
def jobs(
    context: typer.Context,
    *,
    filters: Filters,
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
    from csconsole.pages.jobs import table, why_failed

    not_both(json=in_json, csv=in_csv)
    workspace = open_workspace(context)
    wanted = filters.read(workspace)
    is_cut = limit is None and not (in_json or in_csv)
    ids = matching_ids(workspace, wanted, TABLE_ROWS + 1 if is_cut else limit)
    if in_json:
        write_json_array(job.as_record() for job in workspace.jobs.listed_with_data(ids, wanted))
    elif in_csv:
        _write_csv(job.as_record() for job in workspace.jobs.listed_with_data(ids, wanted))
    elif rows := workspace.jobs.listed(ids[: limit or TABLE_ROWS], wanted):
        draw(table(rows), *why_failed(rows))
        if is_cut and len(ids) > TABLE_ROWS:
            say(f"These are the newest {TABLE_ROWS}. --limit N shows more.")
    elif filters == Filters() and limit != 0:
        say("There are no jobs yet. `csconsole enqueue PIPELINE` queues one.")
    else:
        say("No job matches.")


def _write_csv(records: Iterable[dict[str, Any]]) -> None:
    from csconsole.workspace.jobs import RECORD_FIELDS

    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(RECORD_FIELDS)
    writer.writerows(map(_cell, record.values()) for record in records)


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else as_json(value)
    text = printable(value)
    return f"'{text}" if is_formula(text) else text
