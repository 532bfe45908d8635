"""`status`: is all well, and what to type next."""

import time
from typing import TYPE_CHECKING, Any

import typer

from csconsole.cli.advice import need_record, write_need
from csconsole.cli.arguments import AsJson
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import utc_time, write, write_json, write_table, write_wrapped
from csconsole.text import count, duration, one_line
from csconsole.values.money import dollars, to_usd

if TYPE_CHECKING:
    from csconsole.workspace.engines.machines import MachineRow
    from csconsole.workspace.health import Heartbeat, Status

SHOWN_WORKERS = 8
SHOWN_NEEDS = 8


def status(context: typer.Context, in_json: AsJson = False) -> None:
    """Say whether all is well. Exit 1 if not.

    Healthy means a live engine, no alarm, and no pause but by hand.
    """
    now = open_workspace(context).health.status()
    if in_json:
        write_json(_record(now))
    else:
        _describe(now)
    raise typer.Exit(0 if now.healthy else 1)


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
        "needs": [need_record(need) for need in status.needs],
        "workers": [
            {"worker": beat.worker, "job": beat.job_id, "step": beat.step or None}
            | {"progress_at": utc_time(beat.progress_at), "isolated": beat.isolated}
            for beat in _busy(status)
        ],
        "batches": [
            {"id": batch.id, "state": batch.state, "requests": batch.requests}
            | {"reserved_usd": to_usd(batch.reserved), "sent_at": utc_time(batch.sent_at)}
            for batch in status.batches
        ],
        "machines": [
            {"host": each.host, "pid": each.pid, "state": each.state, "queues": each.queues}
            | {"workers": each.workers, "busy": each.busy, "code": each.code}
            | {"services": each.has_services, "seen_at": utc_time(each.seen_at)}
            for each in status.machines
        ],
    }


def _describe(status: "Status") -> None:
    from csconsole.workspace.bulk.batches import summary

    counts = ", ".join(f"{jobs:,} {name}" for name, jobs in status.counts.items() if jobs)
    beats = _busy(status)
    busy = sum(beat.worker is not None for beat in beats)
    process = f" ({status.where}), {count(busy, 'worker')} busy" if status.pid else ""
    if status.pid and status.machines:
        process = f", {count(busy, 'worker')} busy"
    money = f"{dollars(status.spent_today)} of {dollars(status.day_cap)}"
    write(_verdict(status), "")
    write_wrapped(status.engine + process, "Engine  ")
    write_wrapped(counts or "none yet", "Jobs    ")
    write_wrapped(f"{money} (simulated)" if status.simulated else money, "Today   ")
    if status.batches:
        write_wrapped(summary(status.batches), "Batches ")
    if status.machines:
        write("")
        headers = ("machine", "pid", "state", "busy", "queues", "code", "seen")
        write_table(headers, map(_machine_cells, status.machines), right=("pid", "busy", "seen"))
    if beats:
        write("")
        columns = ("worker", "job", "site", "pipeline", "step", "quiet for")
        write_table(columns, map(_worker_cells, beats[:SHOWN_WORKERS]), right=("job", "quiet for"))
    if len(beats) > SHOWN_WORKERS:
        write(f"(--json has all {len(beats)}.)")
    for need in status.needs[:SHOWN_NEEDS]:
        write("")
        write_need(need)
    if len(status.needs) > SHOWN_NEEDS:
        write("", f"(`csconsole report` has all {len(status.needs):,}.)")


def _busy(status: "Status") -> "list[Heartbeat]":
    """The longest silent first."""
    beats = (beat for beat in status.heartbeats if beat.job_id is not None)
    return sorted(beats, key=lambda beat: beat.progress_at or 0)


def _worker_cells(beat: "Heartbeat") -> list[object]:
    quiet = None if beat.progress_at is None else duration(time.time() - beat.progress_at)
    worker = "stuck" if beat.worker is None else beat.worker
    pipeline = f"{beat.pipeline} (isolated)" if beat.isolated else beat.pipeline
    return [worker, beat.job_id, beat.site, pipeline, beat.step, quiet]


def _machine_cells(machine: "MachineRow") -> list[object]:
    state = f"{machine.state}, with the services" if machine.has_services else machine.state
    busy, queues = f"{machine.busy}/{machine.workers}", ", ".join(machine.queues)
    seen = duration(max(0.0, time.time() - machine.seen_at))
    return [machine.host, machine.pid, state, busy, queues, machine.code, seen]


def _verdict(status: "Status") -> str:
    if status.healthy and status.behind_a_cap:
        return f"Healthy, but a cap is spent: {count(status.behind_a_cap, 'job')} waiting."
    if status.healthy:
        return "Healthy, with something to look at." if status.needs else "All is well."
    if status.engine != "running":
        return f"NOT HEALTHY: the engine is {status.engine}."
    if any(pause.is_restore for pause in status.pauses):
        return "NOT HEALTHY: this is a restored backup, and everything is paused."
    if tripped := [pause.site for pause in status.pauses if pause.is_trip]:
        sites = ", ".join(f"site {site}" if site else "everything" for site in tripped)
        return f"NOT HEALTHY: the kill switch has paused {one_line(sites, 200)}."
    return "NOT HEALTHY: there is an alarm."
