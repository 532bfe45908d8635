"""`--daemon`: the engine with no screen, logging one line an event."""

import os
import signal
import time

import typer

from csconsole.cli.daemon_log import DaemonLog
from csconsole.cli.printing import write
from csconsole.cli.sd_notify import Supervisor
from csconsole.engine.engine import Engine
from csconsole.engine.stop_signals import STOP_SIGNALS
from csconsole.errors import Refused
from csconsole.money import dollars
from csconsole.store.sql import Gone, Unavailable
from csconsole.text import count, one_line
from csconsole.watch import needs
from csconsole.workspace import Workspace

POLL_SECONDS = 0.1
IDLE_POLL_SECONDS = 0.25
# The systemd unit does not restart on this, or it would start afresh on an empty database.
EXIT_DATABASE_GONE = 3


def run_daemon(workspace: Workspace, *, drain: bool, json_log: bool) -> None:
    """Returns when it has drained or was told to stop."""
    stop, hosting = _StopSignals(), workspace.hosting
    systemd = Supervisor(lambda: (engine := hosting.engine) is None or engine.is_responsive())
    hosting.prepare()
    log = DaemonLog(workspace, json_log)
    try:
        _serve(workspace, drain, stop, log, systemd)
    except Gone as gone:
        log.note("stopped", str(gone))
        log.finish()
        raise typer.Exit(EXIT_DATABASE_GONE) from None


def _serve(
    workspace: Workspace, drain: bool, stop: "_StopSignals", log: DaemonLog, systemd: Supervisor
) -> None:
    if not (engine := _become_engine(workspace, drain, stop, log, systemd)):
        systemd.stopping()
        if drain and not stop.asked:
            _print_summary(workspace)
        return
    systemd.ready("Running.")
    log.follow(engine)
    while not (stop.asked or engine.lock_lost or engine.database.look()):
        if drain and engine.is_drained():
            engine.flush_alerts()
            break
        time.sleep(POLL_SECONDS if drain else IDLE_POLL_SECONDS)
    systemd.stopping()
    if stop.asked and engine.busy:
        grace = workspace.config.engine.grace_seconds
        log.note(
            "stopping",
            f"Waiting up to {grace:g} s for the steps of {count(engine.busy, 'job')}. "
            "A second signal exits at once.",
        )
    workspace.hosting.stop()
    if engine.database.error:
        raise engine.database.error
    log.finish()
    if engine.lock_lost:
        raise Refused("Another engine has taken this database's lock, so this one stopped.")
    if drain and not stop.asked:
        _print_summary(workspace)


class _StopSignals:
    """The first signal asks for a graceful stop, and the second exits at once."""

    def __init__(self) -> None:
        self.asked = False
        for number in STOP_SIGNALS:
            # Under nohup a hang-up is ignored, and the operator means it to be.
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._handle)

    def _handle(self, number: int, frame: object) -> None:
        if self.asked:
            os._exit(0)
        self.asked = True


def _become_engine(
    workspace: Workspace, drain: bool, stop: _StopSignals, log: DaemonLog, systemd: Supervisor
) -> Engine | None:
    """Wait for the lock. A drain also ends if the other engine does its work for it."""
    said = None
    while not stop.asked:
        try:
            log.start_here()
            if engine := workspace.hosting.start(fire_schedules=not drain):
                return engine
            if drain and workspace.hosting.drained_by_another():
                return None
            holder = workspace.resources.lock.holder()
            message = (
                holder and holder.pid and f"Another engine (pid {holder.pid}) has this database."
            )
            if holder is None and not said:  # its lock file went with its database's folder
                message = "Another engine is still stopping."
        except Gone:
            raise
        except Unavailable as trouble:
            message = str(trouble)
        if message and message != said:
            log.note("standby", f"{message} Waiting to take over.")
            systemd.ready(f"Standing by. {message}")
            said = message
        time.sleep(POLL_SECONDS)
    return None


def _print_summary(workspace: Workspace) -> None:
    status = workspace.health.status()
    counts = ", ".join(f"{jobs:,} {name}" for name, jobs in status.counts.items() if jobs)
    money = "simulated money" if status.simulated else "spent today"
    lines = [f"Drained: {counts or 'no jobs'}. {dollars(status.spent_today)} {money}."]
    for pause in status.pauses:
        need = needs.of_pause(pause.site, pause.cause, pause.detail)
        lines += [one_line(f"{need.summary}. {need.detail}", 1000), f"    {need.command}"]
    for held in workspace.health.held():
        why = "" if held.why == "pause" else f"Job {held.first_id}: {held.detail}"
        what = f"{count(held.jobs, 'job')} of {held.site} {held.status} ({held.why or 'new'})"
        lines.append(one_line(f"Held: {what}. {why}", 1000))
        if held.why == "unknown_outcome":
            lines.append(f"    {needs.resolve_command(held.first_id)}")
    lines += [one_line(f"Alarm: {each.message}", 1000) for each in status.conditions if each.alarm]
    write(*lines)
