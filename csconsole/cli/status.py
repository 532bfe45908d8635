"""`status`: is all well, and what to type next."""

import shlex
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import typer

from csconsole.cli.arguments import AsJson
from csconsole.cli.opening import open_workspace
from csconsole.cli.output import write, write_json, write_wrapped
from csconsole.money import dollars, to_usd
from csconsole.text import count, duration, one_line

if TYPE_CHECKING:
    from csconsole.workspace.health import Status

START = "csconsole --daemon"


def status(context: typer.Context, in_json: AsJson = False) -> None:
    """Say whether all is well. Exit 1 if not.

    Healthy means a live engine, no alarm and no trip of the kill switch.
    """
    now = open_workspace(context).health.status()
    if in_json:
        write_json(_record(now))
    else:
        _describe(now)
    raise typer.Exit(0 if now.healthy else 1)


def resume_command(site: str | None) -> str:
    return "csconsole resume" + (f" --site {shlex.quote(site)}" if site else "")


def _record(status: "Status") -> dict[str, Any]:
    return {
        "healthy": status.healthy,
        "engine": status.engine,
        "pid": status.pid,
        "simulated": status.simulated,
        "counts": status.counts,
        "spent_today_usd": to_usd(status.spent_today),
        "paused": [
            {"site": pause.site, "reason": f"{pause.cause}: {pause.detail}"}
            for pause in status.pauses
        ],
        "alarms": [each.message for each in status.conditions if each.alarm],
        "notices": [each.message for each in status.conditions if not each.alarm],
    }


def _describe(status: "Status") -> None:
    points = list(_points(status))
    counts = ", ".join(f"{jobs:,} {name}" for name, jobs in status.counts.items() if jobs)
    busy = sum(beat.job_id is not None and beat.worker is not None for beat in status.heartbeats)
    process = f" (pid {status.pid}), {count(busy, 'worker')} busy" if status.pid else ""
    money = f"{dollars(status.spent_today)} of {dollars(status.day_cap)}"
    write(_verdict(status, bool(points)), "")
    write_wrapped(status.engine + process, "Engine  ")
    write_wrapped(counts or "none yet", "Jobs    ")
    write_wrapped(money + " (simulated)" * status.simulated, "Today   ")
    for sentence, command in points:
        write("")
        write_wrapped(one_line(sentence, 1000), "* ")
        if command:
            write(f"    {command}")


def _verdict(status: "Status", has_points: bool) -> str:
    if status.healthy:
        return "Healthy, with something to look at." if has_points else "All is well."
    if status.engine != "running":
        return f"NOT HEALTHY: the engine is {status.engine}."
    if any(pause.is_trip for pause in status.pauses):
        return "NOT HEALTHY: the kill switch has tripped."
    return "NOT HEALTHY: there is an alarm."


def _points(status: "Status") -> Iterator[tuple[str, str | None]]:
    """What a person should know, worst first, each with the command to type next."""
    if status.engine == "dead":
        yield "The engine died without stopping. A new one takes over its jobs.", START
    elif status.engine == "stopped":
        yield "No job runs and no schedule fires until an engine starts.", START
    for condition in sorted(status.conditions, key=lambda each: not each.alarm):
        yield "Alarm: " * condition.alarm + condition.message, None
    for pause in status.pauses:
        what = f"Site {pause.site}" if pause.site else "Everything"
        since = duration(time.time() - pause.since)
        why = "by hand." if pause.cause == "operator" else f"({pause.cause}): {pause.detail}"
        yield f"{what} was paused {since} ago {why}", resume_command(pause.site)
    if held := status.counts["quarantined"]:
        yield f"Waiting for you: {count(held, 'job')}.", "csconsole jobs --status quarantined"
    if failed := status.counts["failed"]:
        advice = f"To retry or cancel: {count(failed, 'failed job')}."
        yield advice, "csconsole jobs --status failed"
