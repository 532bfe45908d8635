"""Tells systemd how the daemon is doing, by the protocol of sd_notify(3)."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

from csconsole.engine.services.service import Service

LONGEST_GAP_SECONDS = 5.0
BEATS_PER_TIMEOUT = 4


class Systemd:
    """Outside systemd it does nothing."""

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

    def stopping(self) -> None:
        self._beats.stop()
        self._notify("STOPPING=1")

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
