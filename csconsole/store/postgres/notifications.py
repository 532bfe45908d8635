"""Tells the engine that somebody has committed, by LISTEN and NOTIFY. It only saves time."""

import select
import socket
import time
from contextlib import suppress

import psycopg

from csconsole.store.postgres.connections import Connection, Pool, is_direct

CHANNEL = "csconsole"


class Notifications:
    def __init__(self, pool: Pool, own_sender: str) -> None:
        """The engine learns of its own commits directly, so their notifications are ignored."""
        self._pool = pool
        self._own_sender = own_sender
        self._listener: Connection | None = None
        self._is_pooled = False
        self._sockets: tuple[socket.socket, socket.socket] | None = None

    def send(self) -> None:
        if sockets := self._sockets:
            with suppress(OSError):
                sockets[0].send(b"!", socket.MSG_DONTWAIT)

    def listen(self) -> bool:
        """False while the server is away, and behind a pooler, whose sessions are shared."""
        self._sockets = self._sockets or socket.socketpair()
        if self._listener is None and not self._is_pooled:
            try:
                self._listener = self._pool.connect()
                self._is_pooled = not is_direct(self._listener)
                if self._is_pooled:
                    self._hang_up()
                else:
                    self._listener.execute(f"LISTEN {CHANNEL}")
            except psycopg.Error:
                self._hang_up()
        return self._listener is not None

    def wait(self, seconds: float) -> None:
        give_up_at, poll = time.monotonic() + seconds, select.poll()
        if self._sockets:
            poll.register(self._sockets[1], select.POLLIN)
        if self._listener:
            poll.register(self._listener, select.POLLIN)
        while (left := give_up_at - time.monotonic()) > 0 and poll.poll(left * 1000):
            if self._was_sent() | self._was_notified():
                return

    def close(self) -> None:
        self._hang_up()
        sockets, self._sockets = self._sockets, None
        for end in sockets or ():
            end.close()

    def _was_sent(self) -> bool:
        with suppress(BlockingIOError):
            return bool(self._sockets and self._sockets[1].recv(4096, socket.MSG_DONTWAIT))
        return False

    def _was_notified(self) -> bool:
        try:
            notices = list(self._listener.notifies(timeout=0)) if self._listener else []
        except psycopg.Error:
            self._hang_up()
            return True
        return any(notice.payload != self._own_sender for notice in notices)

    def _hang_up(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None
