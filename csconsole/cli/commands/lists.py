"""`jobs`, `schedules`, `sites` and `log`: the same lists as the console's screens."""

import sys
import time
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.advice import say_what_holds_work, warn_of_older_code
from csconsole.cli.arguments import AsJson, OnlySite, not_both
from csconsole.cli.filters import Filters, matching_ids, with_filters
from csconsole.cli.opening import import_pipelines, open_workspace, require_database
from csconsole.cli.printing import (
    as_json,
    draw,
    say,
    utc_time,
    write,
    write_csv,
    write_json,
    write_json_array,
)
from csconsole.pages.blocks import Table
from csconsole.values.money import to_usd

if TYPE_CHECKING:
    from csconsole.workspace.health import LogLine
    from csconsole.workspace.lists import Schedule, Site

TABLE_ROWS = 50
LARGEST_LIMIT = 10**9
FOLLOW_SECONDS = 0.25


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
    from csconsole.pages.jobs import reasons, table
    from csconsole.store.operator.details import RECORD_FIELDS

    not_both(json=in_json, csv=in_csv)
    workspace = open_workspace(context)
    wanted = filters.read(workspace)
    is_cut = limit is None and not (in_json or in_csv)
    ids = matching_ids(workspace, wanted, TABLE_ROWS + 1 if is_cut else limit)
    if in_json:
        write_json_array(job.as_record() for job in workspace.jobs.listed_with_data(ids, wanted))
    elif in_csv:
        write_csv(
            RECORD_FIELDS, (job.as_record() for job in workspace.jobs.listed_with_data(ids, wanted))
        )
    elif rows := workspace.jobs.listed(ids[: limit or TABLE_ROWS], wanted):
        draw(table(rows), *reasons(rows, workspace.config.zone))
        if is_cut and len(ids) > TABLE_ROWS:
            say(f"These are the newest {TABLE_ROWS}. --limit N shows more.")
    elif filters == Filters() and limit != 0:
        say("There are no jobs yet. `csconsole enqueue PIPELINE` queues one.")
    else:
        say("No job matches.")


def schedules(
    context: typer.Context,
    run: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Queue this schedule's job now, and print its id."),
    ] = None,
    in_json: AsJson = False,
) -> None:
    """List the schedules with their next and last run."""
    from csconsole.pages import lists

    not_both(run=run, json=in_json)
    workspace = open_workspace(context)
    if run is not None:
        warn_of_older_code(workspace)
        import_pipelines(workspace)
        write(str(workspace.actions.run_schedule(run)))
        say_what_holds_work(workspace, [workspace.config.schedules[run].site])
        return
    found, zone = workspace.lists.schedules(), workspace.config.zone
    if in_json:
        write_json([_schedule_record(each) for each in found])
    elif not found:
        say(lists.NO_SCHEDULES)
    else:
        draw(Table(lists.SCHEDULES, [lists.schedule_row(each, zone) for each in found]))
        if workspace.health.status().pid is None:
            say("No engine is running, so none of them fires.")


def sites(context: typer.Context, in_json: AsJson = False) -> None:
    """List the sites with their jobs, pauses and spend."""
    from csconsole.pages import lists

    workspace = open_workspace(context)
    found = workspace.lists.sites()
    if in_json:
        write_json([_site_record(site) for site in found])
    elif not found:
        say(lists.NO_SITES)
    else:
        draw(Table(lists.SITES, [lists.site_row(site) for site in found]))
        if any(pause.site is None for pause in workspace.health.status().pauses):
            say("Everything is paused until `csconsole resume`.")


def log(
    context: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORD]...", help="Only lines with all of these.")
    ] = None,
    site: OnlySite = None,
    operator: Annotated[bool, typer.Option("--operator", help="Only what a person did.")] = False,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, max=LARGEST_LIMIT, help="How many of the latest.")
    ] = TABLE_ROWS,
    follow: Annotated[
        bool, typer.Option("--follow", help="Keep printing new ones, until Ctrl+C.")
    ] = False,
    in_json: AsJson = False,
) -> None:
    """Print the latest events and operator actions, oldest first."""
    from csconsole.pages import lists

    workspace = open_workspace(context)
    if follow:
        for lines in workspace.lists.follow_log(limit, site, operator, words or ()):
            if in_json:
                sys.stdout.writelines(f"{as_json(_event_record(line))}\n" for line in lines)
            else:
                draw(*(lists.log_entry(line, workspace.config.zone) for line in lines))
            sys.stdout.flush()
            time.sleep(FOLLOW_SECONDS)
            require_database(workspace)
    lines = workspace.lists.log(limit, site, operator, words or ())[::-1]
    if in_json:
        write_json_array(map(_event_record, lines))
        return
    if not lines:
        say("No event matches." if words or site or operator else lists.NO_LOG)
    draw(*(lists.log_entry(line, workspace.config.zone) for line in lines))


def _schedule_record(schedule: "Schedule") -> dict[str, Any]:
    job = schedule.last
    return {
        **{name: getattr(schedule, name) for name in ("name", "cron", "pipeline", "site")},
        "next_at": utc_time(schedule.next_at),
        "last_at": job and utc_time(job.created_at),
        "last_job": job and job.id,
        "last_status": job and job.status,
    }


def _site_record(site: "Site") -> dict[str, Any]:
    return {
        "site": site.name,
        "paused": site.paused,
        "counts": site.counts,
        "spent_today_usd": to_usd(site.spent_today),
        "day_usd": None if site.day_cap is None else to_usd(site.day_cap),
    }


def _event_record(line: "LogLine") -> dict[str, Any]:
    return {
        "at": utc_time(line.at),
        "event": line.kind,
        "job": line.job_id,
        "pipeline": line.pipeline,
        "site": line.site,
        "step": line.step,
        "by_operator": bool(line.by_operator),
        "message": line.message,
    }
