"""Tells the engine that somebody has committed, so that it need not keep asking the database.

It is an empty datagram to a socket in Linux's abstract namespace, which leaves no file for a backup
to stumble on. It only saves time: an engine that gets none finds the change within a second.
"""

import hashlib
import os
import select
import socket
import sys
from contextlib import suppress
from pathlib import Path


class WakeUp:
    def __init__(self, database: Path) -> None:
        name = hashlib.sha256(os.fsencode(database.resolve())).hexdigest()[:32]
        self._address = f"\0csconsole-{name}"
        self._listener: socket.socket | None = None

    def send(self) -> None:
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(b"", socket.MSG_DONTWAIT, self._address)

    def listen(self) -> bool:
        """False on another system, and while a fork of the last engine still has the name."""
        if self._listener is None and sys.platform == "linux":
            try:
                self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
                self._listener.bind(self._address)
            except OSError:
                self.close()
        return self._listener is not None

    def wait(self, seconds: float) -> None:
        """One wake-up answers all that were sent before it."""
        poll = select.poll()  # Unlike `select.select`, it takes a descriptor of any number.
        if self._listener:
            poll.register(self._listener, select.POLLIN)
        if poll.poll(seconds * 1000) and self._listener:
            with suppress(BlockingIOError):
                while True:
                    self._listener.recv(1, socket.MSG_DONTWAIT)

    def close(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None
