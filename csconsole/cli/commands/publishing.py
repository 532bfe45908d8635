"""`published` and `retract`: what has gone out, and taking it back."""

import shlex
from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from csconsole.cli.arguments import AsJson
from csconsole.cli.commands.lists import TABLE_ROWS
from csconsole.cli.filters import (
    Filters,
    IdsOrFilters,
    Yes,
    confirm,
    matching_ids,
    require_ids_or_filters,
    with_filters,
)
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, say, write, write_json_array
from csconsole.errors import Refused
from csconsole.text import count, one_line, printable
from csconsole.values.money import dollars
from csconsole.values.states import JobStatus

if TYPE_CHECKING:
    from csconsole.store.publishing.publications import Total
    from csconsole.workspace import Workspace
    from csconsole.workspace.publishing.published import Publication


@with_filters
def published(context: typer.Context, *, filters: Filters, in_json: AsJson = False) -> None:
    """List what has gone out: every `once` that happened, newest first.

    Here --since and --until are the time of the action.
    """
    workspace = open_workspace(context)
    wanted = filters.read(workspace)
    if in_json:
        matches = workspace.published.matching(wanted)
        write_json_array(each.as_record() for each in workspace.published.listed(matches.found))
    else:
        matches, total = workspace.published.newest(wanted, TABLE_ROWS)
        if matches.found:
            _write_newest(workspace, list(workspace.published.listed(matches.found)), total)
        elif filters == Filters():
            say("Nothing has been published yet.")
        else:
            say("No action matches.")
    if matches.is_partial:
        say(
            "--contains searched only the newest actions. "
            "With --since or --label it searches all that they match."
        )


@with_filters
def retract(
    context: typer.Context, ids: IdsOrFilters = None, *, filters: Filters, yes: Yes = False
) -> None:
    """Take back what jobs have published, by the `undo` of each `once`.

    A job that has not ended is cancelled first. It buys nothing and ignores pauses.
    What it cannot undo is named and left, with exit 1.
    """
    from csconsole.store import conditions
    from csconsole.watch.alarm_kinds import LINKS

    require_ids_or_filters(ids, filters)
    workspace = open_workspace(context)
    named = workspace.jobs.rows(ids or ())
    job_ids = [job.id for job in named] or _ask(workspace, filters, yes)
    if not job_ids:
        return
    before, logged = workspace.retracting.standing(job_ids), workspace.health.last_event_id()
    waits = any(job.status in (JobStatus.QUEUED, JobStatus.QUARANTINED) for job in named)
    if not (before.out or before.retracted or before.left or waits):
        raise Refused("No such job has published anything, so there is nothing to retract.")
    among = set(job_ids)

    def say_what_is_new() -> None:
        nonlocal logged
        while lines := workspace.health.events_after(logged):
            logged = lines[-1].id
            for line in lines:
                if line.kind in ("cancel", "retracted", "undo_waits") and line.job_id in among:
                    say(one_line(f"Job {line.job_id}: {line.message}", 600))

    try:
        refused = workspace.retracting.retract(job_ids, bool(ids), say_what_is_new)
    except KeyboardInterrupt:
        say("Interrupted. The rest is left as it is, and the same command goes on with it.")
        raise
    after = workspace.retracting.standing(job_ids)
    after.left += refused
    for why in after.left:
        say(one_line(why, 1000))
    say(after.summary(before))
    for condition in workspace.resources.store.read(conditions.current):
        if condition["name"].startswith(f"{LINKS}:"):
            say(printable(condition["message"]))
    if after.left or after.out:
        raise typer.Exit(1)


def _ask(workspace: "Workspace", filters: Filters, yes: bool) -> list[int]:
    """The matching jobs that have something out, once the operator has agreed."""
    wanted = replace(filters.read(workspace), in_sources=False)
    workspace.resources.require_writable()
    matched = matching_ids(workspace, wanted)
    out = workspace.retracting.standing(matched).out
    said = f"{count(len(matched), 'job')} {'matches' if len(matched) == 1 else 'match'}."
    if others := len(matched) - len(out):
        said += f" Left out, since retract does not apply: {others:,} with nothing out."
    say(said if matched else "No job matches.")
    if out:
        confirm(f"Retract {count(sum(out.values()), 'action')} of {count(len(out), 'job')}?", yes)
    return list(out)


def _write_newest(workspace: "Workspace", actions: "list[Publication]", total: "Total") -> None:
    from csconsole.pages.published import listed

    draw(*listed(actions, workspace.config.zone))
    counted = f"{count(total.actions, 'action')} of {count(total.jobs, 'job')}"
    write(f"Total: {counted}, {dollars(total.cost)}.")
    if total.actions > TABLE_ROWS:
        say(f"These are the newest {TABLE_ROWS}. --json has them all.")
    _say_how_to_correct(workspace, actions)


def _say_how_to_correct(workspace: "Workspace", actions: "list[Publication]") -> None:
    from csconsole.workspace.publishing.redo_preview import model_steps

    live = next((each for each in actions if each.state == "live"), None)
    if live and (steps := model_steps(workspace.resources, live.job_id)):
        say("With the same filters, `retry --from STEP` corrects and `retract` takes back.")
        say(f"The model steps of job {live.job_id}: {one_line(', '.join(map(shlex.quote, steps)))}")
