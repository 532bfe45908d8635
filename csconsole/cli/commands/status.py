"""`status`: is all well, and what to type next."""

from typing import TYPE_CHECKING, Any

import typer

from csconsole.cli.arguments import AsJson
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, utc_time, write_json
from csconsole.values.money import to_usd

if TYPE_CHECKING:
    from csconsole.workspace.health import Status


def status(context: typer.Context, in_json: AsJson = False) -> None:
    """Say whether all is well. Exit 1 if not.

    Healthy means a live engine, no alarm, and no pause but by hand.
    """
    from csconsole.pages.status import page

    now = open_workspace(context).health.status()
    if in_json:
        write_json(_record(now))
    else:
        draw(*page(now))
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
        "needs": [need.as_record() for need in status.needs],
        "workers": [
            {"worker": beat.worker, "job": beat.job_id, "step": beat.step or None}
            | {"progress_at": utc_time(beat.progress_at), "isolated": beat.isolated}
            for beat in status.busy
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
