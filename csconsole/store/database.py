"""Opens the SQLite file, and runs queries in transactions that are on disk when they return."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from peewee import PeeweeException, SqliteDatabase

from csconsole.errors import READ_ONLY, BadInput, Refused
from csconsole.store import cores, migrations
from csconsole.store.in_use import InUse
from csconsole.store.sql import Corrupt, Locked, Sql, Unavailable, explain

P = ParamSpec("P")
T = TypeVar("T")

LOCK_PATIENCE_SECONDS = 4.0
# The longest that a writer counts on another to come by: to commit for it, or to wake it after.
NAP_SECONDS = 0.005
WAL_LIMIT_BYTES = 8 * 2**20


class _Write:
    """One caller's share of a group commit."""

    def __init__(self, change: Callable[[Sql], Any]) -> None:
        self.change = change
        self.result: Any = None
        self.error: BaseException | None = None
        self.finished = False
        self.called = threading.Lock()  # released to wake it
        self.called.acquire()


class Store:
    """A query is a function that takes `Sql` first: `store.write(jobs.add, job, now)`.

    Writers that arrive together share one commit, since the sync is most of the cost. The last
    to arrive leads: it runs each waiting change in a savepoint of its own, and commits. So a
    change may run on another thread, and must not call the Store itself.

    Each writer that comes back wakes one of those that still sleep, on the last leader's core.
    Woken together, they would lose time passing Python's lock from core to core.
    """

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path
        self.read_only = read_only
        self._waiting: list[_Write] = []
        self._asleep: list[_Write] = []  # finished, and not yet woken
        self._led = False
        self._waiting_lock = threading.Lock()
        self._expected = 0  # how many writers were about when the last commit ended
        self._core: int | None = None  # where the last commit ended, if it was shared
        self._read_lock = threading.Lock()
        self._troubles: dict[int, str] = {}
        self._connections: list[SqliteDatabase] = []
        self._in_use = InUse(path)
        try:
            self._open()
        except BaseException as error:
            self.close()
            raise explain(error, path) from None

    def read(self, query: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a query on one snapshot. Keep it short: an open reader stops WAL checkpoints."""
        with self._read_lock:
            try:
                self._reader.run("BEGIN")
                try:
                    return query(self._reader, *args, **kwargs)
                finally:
                    self._reader.connection.rollback()
            except sqlite3.Error as error:
                raise explain(error, self.path) from None

    def peek(self, query: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """`read` for a query of one statement, which needs no transaction around it."""
        with self._read_lock:
            try:
                return query(self._reader, *args, **kwargs)
            except sqlite3.Error as error:
                raise explain(error, self.path) from None

    def version(self) -> int:
        """A number that changes whenever anyone commits."""
        return cast(int, self.peek(Sql.value, "PRAGMA data_version"))

    def write(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Make a change, all of it or none. Gives up within seconds if the database is locked."""
        if self.read_only:
            raise Refused(READ_ONLY)
        mine = _Write(lambda sql: change(sql, *args, **kwargs))
        with self._waiting_lock:
            self._waiting.append(mine)
            # Without the wait for the rest, busy writers split into halves, at twice the syncs.
            leads = len(self._waiting) >= self._expected and self._take_the_lead()
            if self._asleep:
                self._asleep.pop().called.release()
        if leads or self._follow(mine):
            self._lead(mine)
        if mine.error:
            raise mine.error
        return cast(T, mine.result)

    def persist(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write`, for work that must not be lost: it waits out a full disk or a lock."""
        try:
            while True:
                try:
                    return self.write(change, *args, **kwargs)
                except (Unavailable, Corrupt) as error:
                    self._troubles[threading.get_ident()] = str(error)
                    time.sleep(0.25)
        finally:
            self._troubles.pop(threading.get_ident(), None)

    @property
    def trouble(self) -> str | None:
        """Why some `persist` is waiting."""
        return next(iter(self._troubles.copy().values()), None)

    def close(self) -> None:
        def close_connections() -> None:
            while self._connections:
                self._connections.pop().close()

        with self._read_lock:
            self._in_use.end(close_connections)

    def _open(self) -> None:
        if self.read_only and not self.path.exists():
            raise Refused(f"There is no database at {self.path} yet. Start csconsole once first.")
        create_private(self.path)
        self._reader = Sql(self._connect(query_only=1).connection())
        outdated = self.read(migrations.is_outdated, self.path)
        if self.read_only:
            if outdated:
                raise Refused(f"{self.path} needs an upgrade. Run `csconsole status` once first.")
            return
        database = self._connect(synchronous="FULL", journal_size_limit=WAL_LIMIT_BYTES)
        self._writer = Sql(database.connection())
        self._despite_locks(partial(self._writer.run, "PRAGMA journal_mode = WAL"))
        # SQLite's own waiting polls too rarely to get a turn beside a busy engine.
        self._writer.run("PRAGMA busy_timeout = 0")
        if outdated:
            self.write(migrations.migrate, database, self.path)
        self.version()  # the first read in WAL mode makes the -shm file
        self._in_use.mark()

    def _connect(self, **pragmas: str | int) -> SqliteDatabase:
        database = SqliteDatabase(
            str(self.path),
            pragmas={"temp_store": "MEMORY", **pragmas},
            timeout=int(LOCK_PATIENCE_SECONDS),
            thread_safe=False,
            check_same_thread=False,
        )
        self._connections.append(database)
        return database

    def _despite_locks(self, action: Callable[[], object]) -> None:
        give_up_at = time.monotonic() + LOCK_PATIENCE_SECONDS
        while True:
            try:
                action()
                return
            except sqlite3.Error as error:
                if not isinstance(explain(error, self.path), Locked):
                    raise
                if time.monotonic() > give_up_at:
                    raise
                time.sleep(0.002)

    def _take_the_lead(self) -> bool:
        was_free, self._led = not self._led, True
        return was_free

    def _follow(self, mine: _Write) -> bool:
        """Wait for another's commit. True if none came, so that this writer must lead."""
        while not cores.wait_on(self._core, mine.called, NAP_SECONDS):
            with self._waiting_lock:
                if mine in self._asleep:
                    self._asleep.remove(mine)
                    break
                if not mine.finished and self._take_the_lead():
                    return True
        return False

    def _lead(self, mine: _Write) -> None:
        group: list[_Write] = []
        try:
            self._despite_locks(partial(self._writer.run, "BEGIN IMMEDIATE"))
            while arrived := self._take_waiting():
                group += arrived
                for write in arrived:
                    self._apply(write)
            self._writer.run("COMMIT")
        except BaseException as error:
            with suppress(sqlite3.Error):
                self._writer.connection.rollback()
            group = group or self._take_waiting()
            for write in group:
                write.error = explain(error, self.path)
        finally:
            with self._waiting_lock:
                self._expected = len(group) + len(self._waiting)
                for write in group:
                    write.finished = True
                self._asleep += (write for write in group if write is not mine)
                self._led = False
            self._core = cores.current() if len(group) > 1 else None

    def _take_waiting(self) -> list[_Write]:
        with self._waiting_lock:
            taken, self._waiting = self._waiting, []
        return taken

    def _apply(self, write: _Write) -> None:
        self._writer.run("SAVEPOINT change")
        try:
            write.result = write.change(self._writer)
        except BaseException as error:
            # After a failure of the disk SQLite may have undone the whole transaction.
            from_sqlite = isinstance(error, sqlite3.Error | PeeweeException)
            if from_sqlite and explain(error, self.path) is not error:
                raise
            write.error = error
            self._writer.run("ROLLBACK TO change")
        self._writer.run("RELEASE change")


def create_private(path: Path) -> None:
    """An existing file is not opened: closing it again would drop SQLite's locks on it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise BadInput(f"Cannot create {path}: {error.strerror}.") from None
