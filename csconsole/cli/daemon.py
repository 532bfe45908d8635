"""`--daemon`: the engine with no screen, logging one line an event."""

import json
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime

from csconsole.cli.supervisor import Supervisor
from csconsole.engine.engine import Engine
from csconsole.errors import BadInput, Refused
from csconsole.money import dollars
from csconsole.store.sql import Unavailable
from csconsole.text import count, one_line
from csconsole.workspace import Workspace
from csconsole.workspace.health import LogLine

POLL_SECONDS = 0.1
LOG_POLL_SECONDS = 0.25
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def run_daemon(workspace: Workspace, *, drain: bool, json_log: bool) -> None:
    """Returns when it has drained or was told to stop."""
    stop, hosting = _StopSignals(), workspace.hosting
    systemd = Supervisor(lambda: (engine := hosting.engine) is None or engine.is_responsive())
    hosting.prepare()
    log = _Log(workspace, json_log)
    if not (engine := _become_engine(workspace, drain, stop, log, systemd)):
        systemd.stopping()
        if drain and not stop.asked:
            _print_summary(workspace)
        return
    systemd.ready("Running.")
    log.follow(engine)
    while not stop.asked and not engine.lock_lost:
        if drain and engine.is_drained():
            engine.flush_alerts()
            break
        time.sleep(POLL_SECONDS if drain else LOG_POLL_SECONDS)
    systemd.stopping()
    if stop.asked and engine.busy:
        grace = workspace.config.engine.grace_seconds
        log.note(
            "stopping",
            f"Waiting up to {grace:g} s for the steps of {count(engine.busy, 'job')}. "
            "A second signal exits at once.",
        )
    workspace.hosting.stop()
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
    workspace: Workspace, drain: bool, stop: _StopSignals, log: "_Log", systemd: Supervisor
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
            pulse = workspace.resources.lock.pulse()
            news = pulse and pulse.pid and f"Another engine (pid {pulse.pid}) has this database."
        except Unavailable as trouble:
            news = str(trouble)
        if news and news != said:
            log.note("standby", f"{news} Waiting to take over.")
            systemd.ready(f"Standing by. {news}")
            said = news
        time.sleep(POLL_SECONDS)
    return None


class _Log:
    """Prints the stored events from its own thread, so a reader that stalls holds up no stop."""

    def __init__(self, workspace: Workspace, as_json: bool) -> None:
        self._workspace = workspace
        self._as_json = as_json
        self._printed = 0
        self._notes: list[LogLine] = []
        self._finished = threading.Event()
        self._thread: threading.Thread | None = None

    def start_here(self) -> None:
        self._printed = self._workspace.health.last_event_id()

    def note(self, kind: str, message: str) -> None:
        """A line that is not in the database."""
        self._notes.append(
            LogLine(0, time.time(), kind, None, None, None, False, message, None, None)
        )
        if not self._thread:
            self._print(self._notes.pop())

    def follow(self, engine: Engine) -> None:
        self._thread = threading.Thread(target=self._tail, args=[engine], name="log", daemon=True)
        self._thread.start()

    def finish(self) -> None:
        self._finished.set()
        while self._thread and self._thread.is_alive():
            printed = self._printed
            self._thread.join(2)
            if self._printed == printed:
                break

    def _tail(self, engine: Engine) -> None:
        trouble, last = None, False
        while not last:
            last = self._finished.wait(LOG_POLL_SECONDS)
            if (now := engine.runtime.store.trouble) != trouble:
                said = f"No new work starts. {now}" if now else "The database can be written again."
                self.note("storage", said)
                trouble = now
            with suppress(Refused, BadInput):
                while lines := self._workspace.health.events_after(self._printed):
                    self._print(*lines)
                    self._printed = lines[-1].id
            while self._notes:
                self._print(self._notes.pop(0))

    def _print(self, *lines: LogLine) -> None:
        text = "".join(f"{self._format(line)}\n" for line in lines).encode()
        # Unbuffered, so that no lock on stderr is held when the process exits. A closed terminal
        # or a full disk is no reason to stop working.
        with suppress(OSError):
            while text:
                text = text[os.write(sys.stderr.fileno(), text) :]

    def _format(self, line: LogLine) -> str:
        if self._as_json:
            return json.dumps(
                {
                    "time": datetime.fromtimestamp(line.at, UTC).isoformat(timespec="milliseconds"),
                    "event": line.kind,
                    "job": line.job_id,
                    "pipeline": line.pipeline,
                    "site": line.site,
                    "step": line.step,
                    "reason": (line.data or {}).get("reason"),
                    "message": line.message,
                }
            )
        at = datetime.fromtimestamp(line.at, self._workspace.resources.live_config.latest.zone)
        job = f"job {line.job_id} {line.site}/{line.pipeline}" if line.job_id else line.site
        step = line.step if line.kind in ("passed", "rejected", "log", "optional") else None
        reason = None if line.by_operator else (line.data or {}).get("reason")
        about = " ".join(filter(None, (job, step, reason and f"({reason})")))
        said = one_line(f"{about}: {line.message}" if about else line.message, 1000)
        return f"{at:%Y-%m-%d %H:%M:%S} {line.kind:<11} {said}"


def _print_summary(workspace: Workspace) -> None:
    status = workspace.health.status()
    counts = ", ".join(f"{jobs:,} {name}" for name, jobs in status.counts.items() if jobs)
    money = "simulated money" if status.simulated else "spent today"
    lines = [f"Drained: {counts or 'no jobs'}. {dollars(status.spent_today)} {money}."]
    for held in workspace.health.held():
        pause = (each.detail for each in status.pauses if each.site in (None, held.site))
        why = next(pause, "") if held.why == "pause" else f"Job {held.first_id}: {held.detail}"
        what = f"{count(held.jobs, 'job')} of {held.site} {held.status} ({held.why or 'new'})"
        lines.append(one_line(f"Held: {what}. {why}", 1000))
    lines += [one_line(f"Alarm: {each.message}", 1000) for each in status.conditions if each.alarm]
    print("\n".join(lines))
