"""`schedules`, `sites` and `log`: the same lists as the console's screens."""

import sys
import time
from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.advice import say_what_holds_work, warn_of_older_code
from csconsole.cli.arguments import AsJson, OnlySite, not_both
from csconsole.cli.commands.listing import LARGEST_LIMIT, TABLE_ROWS
from csconsole.cli.opening import import_pipelines, open_workspace, require_database
from csconsole.cli.printing import (
    as_json,
    local_time,
    say,
    utc_time,
    write,
    write_json,
    write_json_array,
    write_table,
    write_wrapped,
)
from csconsole.text import duration, one_line
from csconsole.values.money import dollars, to_usd
from csconsole.values.states import JobStatus

if TYPE_CHECKING:
    from csconsole.workspace.health import LogLine
    from csconsole.workspace.overview import Schedule, Site

FOLLOW_SECONDS = 0.25


def schedules(
    context: typer.Context,
    run: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Queue this schedule's job now, and print its id."),
    ] = None,
    in_json: AsJson = False,
) -> None:
    """List the schedules with their next and last run."""
    not_both(run=run, json=in_json)
    workspace = open_workspace(context)
    if run is not None:
        warn_of_older_code(workspace)
        import_pipelines(workspace)
        write(str(workspace.actions.run_schedule(run)))
        say_what_holds_work(workspace, [workspace.config.schedules[run].site])
        return
    found, zone = workspace.overview.schedules(), workspace.config.zone
    if in_json:
        write_json([_schedule_record(each) for each in found])
    elif not found:
        say("There are no schedules. Add a [schedules.NAME] table to config.toml.")
    else:
        rows = (
            (each.name, each.cron, each.site, local_time(each.next_at, zone), _last_run(each))
            for each in found
        )
        write_table(("schedule", "cron", "site", "next", "last run"), rows, right=["next"])
        if workspace.health.status().pid is None:
            say("No engine is running, so none of them fires.")


def sites(context: typer.Context, in_json: AsJson = False) -> None:
    """List the sites with their jobs, pauses and spend."""
    workspace = open_workspace(context)
    found = workspace.overview.sites()
    if in_json:
        write_json([_site_record(site) for site in found])
    elif not found:
        say("There are no sites yet. A job with no --site belongs to `default`.")
    else:
        numbers = ("to do", "held", "failed", "done", "today", "cap")
        write_table(("site", "paused", *numbers), map(_site_cells, found), right=numbers)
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
    workspace = open_workspace(context)
    if follow:
        for lines in workspace.overview.follow_log(limit, site, operator, words or ()):
            if in_json:
                sys.stdout.writelines(f"{as_json(_event_record(line))}\n" for line in lines)
            else:
                _write_events(lines, workspace.config.zone)
            sys.stdout.flush()
            time.sleep(FOLLOW_SECONDS)
            require_database(workspace)
    lines = workspace.overview.log(limit, site, operator, words or ())[::-1]
    if in_json:
        write_json_array(map(_event_record, lines))
        return
    if not lines:
        say("No event matches." if words or site or operator else "Nothing has happened yet.")
    _write_events(lines, workspace.config.zone)


def _write_events(lines: "list[LogLine]", zone: tzinfo) -> None:
    for line in lines:
        about = f"job {line.job_id} " if line.job_id else ""
        about += f"{line.site}: " if line.site else ""
        at = local_time(line.at, zone, "%b %d %H:%M:%S")
        write_wrapped(one_line(about + line.message, 1000), f"{at} {line.kind:<11} ", " " * 16)


def _last_run(schedule: "Schedule") -> str:
    if not (job := schedule.last):
        return "never"
    return f"{job.status}, {duration(time.time() - job.created_at)} ago, job {job.id}"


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


def _site_cells(site: "Site") -> list[str]:
    jobs = site.counts
    counts = (
        jobs[JobStatus.QUEUED] + jobs[JobStatus.RUNNING],
        jobs[JobStatus.QUARANTINED],
        jobs[JobStatus.FAILED],
        jobs[JobStatus.DONE],
    )
    return [
        *(site.name, site.paused or "no"),
        *(f"{number:,}" for number in counts),
        *(dollars(site.spent_today), "-" if site.day_cap is None else dollars(site.day_cap)),
    ]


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
