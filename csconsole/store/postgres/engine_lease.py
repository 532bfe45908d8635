"""The engine's lock on PostgreSQL: the lock file among one machine's processes, and a lease too.

A session's lock would go with every restart of the server, and hand the work to a standby while
the engine is well. The lease is timed by the server's clock, and not while the server was down.
"""

import json
import os
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from psycopg import errors

from csconsole.store.cluster import SILENT_SHARE
from csconsole.store.machine_names import host_of, this_boot, this_machine
from csconsole.store.migrations import current_version
from csconsole.store.postgres import tables
from csconsole.store.postgres.connecting import Connection, Pool, last_row
from csconsole.store.sql import Unavailable
from csconsole.store.sqlite.engine_lock import FROZEN_AFTER_SECONDS, EngineLock, LockHolder
from csconsole.values.states import ProcessState

RENEWAL_SECONDS = 1.0
_SILENCE = "extract(epoch FROM clock_timestamp() - greatest(at, pg_postmaster_start_time()))"
# Whoever asks has found the lock file free, so a lease of this machine is a dead process's.
_IS_HELD = f"token IS NOT NULL AND machine != %(machine)s AND {_SILENCE} < seconds"
_TAKE = f"""UPDATE engine_lease SET token = %(token)s, machine = %(machine)s, holder = %(holder)s,
    seconds = %(seconds)s, at = clock_timestamp() WHERE NOT ({_IS_HELD}) RETURNING 1"""
# A renewal that a crash loses does no harm, so it waits for no disk.
_RENEW = """SET LOCAL synchronous_commit = off;
    UPDATE engine_lease SET holder = %(holder)s, at = clock_timestamp()
    WHERE token = %(token)s RETURNING 1"""

_MEMBERS = """SELECT json_agg(json_build_array(id, pid, machine, member, state, silence)) FROM (
        SELECT *, extract(epoch FROM clock_timestamp()) - renewed_at AS silence FROM processes
        WHERE member IS NOT NULL AND state IN ('running', 'stopping')) AS living
    WHERE silence < %(seconds)s"""


class EngineLease(EngineLock):
    def __init__(
        self, url: str, path: Path, seconds: float, make_tables: Callable[[], None]
    ) -> None:
        super().__init__(path)
        self._pool = Pool(url)
        self._machine = f"{this_machine(path)}/{this_boot()}"
        self._seconds = seconds
        self._make_tables = make_tables
        self._token: str | None = None
        self._released = threading.Event()
        self._is_lost = False
        self._trouble: str | None = None

    def acquire(self) -> bool:
        if not super().acquire():
            return False
        if self._token:
            return True
        self._token, self._is_lost, is_taken = uuid.uuid4().hex, False, False
        try:
            if self._pool.run(partial(tables.format_of, name=self._pool.name)) < current_version():
                self._make_tables()
            is_taken = bool(self._ask(_TAKE))
        finally:
            if not is_taken:
                self._token = None
                super().release()
        if is_taken:
            self._released = threading.Event()
            # On a thread of its own, so that a slow network never delays the lock file's beat.
            renew = threading.Thread(target=self._renew, args=[self._released], name="lease")
            renew.daemon = True
            renew.start()
        return is_taken

    def release(self) -> None:
        self._released.set()
        if self._token:
            with suppress(Unavailable):  # It then runs out.
                self._ask("UPDATE engine_lease SET token = NULL WHERE token = %(token)s")
            self._token = None
        super().release()

    def beat(self, trouble: str | None = None) -> bool:
        self._trouble = trouble
        return super().beat(trouble) and not self._is_lost

    def holder(self) -> LockHolder | None:
        """Or one machine of a cluster, which keeps out a lone engine and a `move` just as well."""
        return self._lone_engine() or self._member()

    def _member(self) -> LockHolder | None:
        """One that is well comes first, and among those one of this machine."""
        found = []
        for number, pid, machine, member, state, silent in (self._ask(_MEMBERS) or [[]])[0] or []:
            host = None if self._machine.startswith(f"{machine}/") else host_of(machine)
            if host or psutil.pid_exists(pid):
                shown_pid, frozen = json.loads(member)["pid"], silent > self._seconds * SILENT_SHARE
                supervisor = shown_pid if shown_pid != pid else None
                holder = LockHolder(pid, silent, frozen, None, supervisor, host, number)
                found.append(((frozen, state != ProcessState.RUNNING, bool(host), number), holder))
        return min(found)[1] if found else None

    def _lone_engine(self) -> LockHolder | None:
        if here := super().holder():
            return here
        row = self._ask(f"SELECT machine, holder, {_SILENCE} FROM engine_lease WHERE {_IS_HELD}")
        if not row:
            return None
        machine, holder, silent = row
        pid, supervisor, trouble = json.loads(holder)
        frozen = silent > FROZEN_AFTER_SECONDS
        return LockHolder(pid, silent, frozen, trouble, supervisor, host_of(machine))

    def _renew(self, released: threading.Event) -> None:
        while not released.wait(min(RENEWAL_SECONDS, self._seconds / 4)):
            with suppress(Unavailable):
                if not self._ask(_RENEW) and not released.is_set():
                    self._is_lost = True
                    return

    def _ask(self, statement: str) -> Any:
        holder = json.dumps([os.getpid(), self.supervisor, self._trouble])
        values = {"token": self._token, "machine": self._machine, "seconds": self._seconds}

        def ask(connection: Connection) -> Any:
            with suppress(errors.UndefinedTable):  # No engine has ever run here.
                return last_row(connection, statement, {**values, "holder": holder})

        return self._pool.run(ask)


class Membership(EngineLease):
    """Stands in for the lock in a cluster, where any number of engines may run."""

    def rival(self) -> LockHolder | None:
        return self._lone_engine()

    def acquire(self) -> bool:
        return self.rival() is None

    def beat(self, trouble: str | None = None) -> bool:
        return True
