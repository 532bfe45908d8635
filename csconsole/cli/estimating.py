"""What `enqueue --estimate` prints."""

import sys
from contextlib import redirect_stdout
from typing import Any

from csconsole.cli.printing import say, write, write_table, write_wrapped
from csconsole.text import count, duration, one_line, state_of
from csconsole.values.money import dollars
from csconsole.workspace import Workspace
from csconsole.workspace.bulk.estimate import Estimate, Forecast, estimate, ran_well
from csconsole.workspace.jobs import JobDetail


def print_estimate(
    workspace: Workspace, pipeline: str, site: str, inputs: list[dict[str, Any]], rows_to_try: int
) -> None:
    if not inputs:
        say("Every row has a job already, so there is nothing to estimate.")
        return
    tried = min(rows_to_try, len(inputs))
    say(f"Trying {tried:,} of {count(len(inputs), 'row')}. Their model calls are paid for.")
    with redirect_stdout(sys.stderr):  # What the pipeline prints is no part of the estimate.
        found = estimate(workspace, pipeline, site, inputs, rows_to_try, _say_tried)
    rows = [_cells("at full price", found.full_price)]
    if found.with_batches:
        rows.append(_cells("with batches", found.with_batches))
    write_table((count(len(inputs), "row"), "cost", "range", "caps take"), rows, right=["cost"])
    write("")
    for note in _notes(found):
        write_wrapped(note)


def _say_tried(tried: JobDetail) -> None:
    job = tried.job
    state = "ran well" if ran_well(tried) else f"{state_of(job.status, job.reason)}: {job.detail}"
    say(one_line(f"Job {job.id}, {dollars(job.cost)}: {state}"))


def _cells(name: str, forecast: Forecast) -> tuple[str, ...]:
    cost, days = forecast.cost, forecast.days
    span = "-"
    if cost.low is not None and cost.high is not None:
        span = f"{dollars(cost.low)} to {dollars(cost.high)}"
    return name, dollars(cost.likely), span, count(days, "day") if days else "over ten years"


def _notes(found: Estimate) -> list[str]:
    notes = [
        f"At full price it takes about {duration(max(1, found.seconds))}, with "
        f"{count(found.at_once, 'job')} at once, unless a cap or a rate limit holds it up."
    ]
    if found.with_batches:
        notes.append("With --batch, each round of calls often takes an hour, and may take 24.")
    if failed := sum(not ran_well(each) for each in found.tried):
        notes.append(f"{failed} of the {len(found.tried)} rows that were tried did not end well.")
    if found.leaves_out_steps:
        notes.append("Steps after a `once`, and follow-up jobs, are not counted.")
    spent = dollars(sum(each.job.cost for each in found.tried))
    return [*notes, f"Nothing was queued. This estimate cost {spent}."]
