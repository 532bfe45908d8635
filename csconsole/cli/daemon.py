"""`--daemon`: the supervisor of an engine with no screen.

It loads neither typer nor pydantic. Most of what it loads before the fork is soon in memory twice.
"""

import os
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

from csconsole.engine.services.service import Service
from csconsole.engine.stop_signals import handle_stop_signals
from csconsole.engine.supervision.child import Child, fork_engine
from csconsole.engine.supervision.link import VARIABLE, Exit, Launch, Link
from csconsole.engine.supervision.supervisor import Supervisor

LONGEST_GAP_SECONDS = 5.0
BEATS_PER_TIMEOUT = 4
STOP_MARGIN_SECONDS = 20


def fork_daemon(arguments: Sequence[str], execute: Callable[[], int]) -> int:
    """Returns an exit code in both processes. The child calls `execute`, and so is the engine."""
    if VARIABLE in os.environ:  # This is an engine, which its supervisor has started.
        return execute()
    systemd = Systemd()
    try:
        started = fork_engine()
    except OSError as error:
        print(f"The engine cannot be started: {error.strerror}.", file=sys.stderr)
        return 1
    if not isinstance(started, Launch):
        return supervise(arguments, systemd, started)
    os.environ.update(started.as_variable())
    code = execute()
    if unused := Launch.inherited():  # It has printed the help, or what is wrong with an option.
        Link(unused, lambda: None).end_for_good(Exit(code))
    return code


def supervise(arguments: Sequence[str], systemd: "Systemd", first: Child | None) -> int:
    """Returns an exit code when the engine has drained or was told to stop."""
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
    ending = supervisor.run(first)
    if not supervisor.is_stopping:
        systemd.stopping(supervisor.grace_seconds)
    if ending.error and not ending.is_reported:
        print(ending.error, file=sys.stderr)
    return ending.code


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
