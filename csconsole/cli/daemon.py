"""`--daemon`: the supervisor of an engine with no screen."""

import os
import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import typer

from csconsole.cli.arguments import is_main
from csconsole.engine.services.service import Service
from csconsole.engine.stop_signals import handle_stop_signals
from csconsole.engine.supervision.child import fork_engine
from csconsole.engine.supervision.link import Launch
from csconsole.engine.supervision.supervisor import Supervisor
from csconsole.errors import BadInput

LONGEST_GAP_SECONDS = 5.0
BEATS_PER_TIMEOUT = 4
STOP_MARGIN_SECONDS = 20


@dataclass(frozen=True)
class DaemonFlags:
    drain: bool
    json_log: bool
    queues: Sequence[str]

    def as_arguments(self) -> list[str]:
        flags = {"--daemon": True, "--drain": self.drain, "--log-json": self.json_log}
        return [*filter(flags.get, flags), *(f"--queue={name}" for name in self.queues)]


def run_daemon(context: typer.Context, config: Path | None, flags: DaemonFlags) -> None:
    """Returns when it has drained or was told to stop. `config` stands in for that of -c."""
    systemd = Systemd()
    arguments = ["-c", str(config or context.params["config"]), *flags.as_arguments()]
    # A fork returns through its callers, which is safe only if those are the command's own.
    started = Launch.inherited() or (fork_engine() if is_main(context) else None)
    if isinstance(started, Launch):
        from csconsole.cli.engine_process import run_engine

        run_engine(context, config, started, arguments, flags.drain, flags.json_log, flags.queues)

    supervisor = Supervisor(arguments, os.environ, on_ready=systemd.ready)
    systemd.is_well = supervisor.is_in_control

    def on_signal() -> None:
        """The first asks for a graceful stop, and the second exits at once."""
        if supervisor.is_stopping:
            supervisor.kill()
        else:
            supervisor.stop()
            systemd.stopping(supervisor.grace_seconds)

    handle_stop_signals(on_signal)
    ending = supervisor.run(started)
    if not supervisor.is_stopping:
        systemd.stopping(supervisor.grace_seconds)
    if ending.error and not ending.is_reported:
        raise BadInput(ending.error)
    if ending.code:
        raise typer.Exit(ending.code)


class Systemd:
    """Tells systemd how the daemon is doing, by sd_notify(3). Outside systemd it does nothing."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no program run by a step speaks for the daemon.
        self._address = os.environ.pop("NOTIFY_SOCKET", "")
        microseconds = os.environ.pop("WATCHDOG_USEC", "")
        os.environ.pop("WATCHDOG_PID", None)
        every = LONGEST_GAP_SECONDS
        if microseconds.isdecimal() and int(microseconds):
            every = min(every, int(microseconds) / 1e6 / BEATS_PER_TIMEOUT)
        self.is_well: Callable[[], bool] = lambda: True
        self._beats = Service("systemd", every, self._beat)
        self._ready = False

    def ready(self, status: str) -> None:
        """A daemon that stands by is ready too, or `systemctl start` would time out."""
        self._notify("READY=1", f"STATUS={' '.join(status.split())}")
        if self._address and not self._ready:
            self._ready = True
            self._beats.start()

    def stopping(self, grace_seconds: float) -> None:
        """It asks for the time that its steps get, so the unit need not know the config."""
        self._beats.stop()
        microseconds = int((grace_seconds + STOP_MARGIN_SECONDS) * 1e6)
        self._notify("STOPPING=1", f"EXTEND_TIMEOUT_USEC={microseconds}")

    def _beat(self) -> None:
        if self.is_well():
            self._notify("WATCHDOG=1")

    def _notify(self, *lines: str) -> None:
        if not self._address:
            return
        address = f"\0{self._address[1:]}" if self._address[0] == "@" else self._address
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.setblocking(False)
            channel.sendto("\n".join(lines).encode(errors="replace"), address)
