"""The SQLite file: transactions that are on disk when they return."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TypeVar, cast

from csconsole.errors import BadInput, Refused
from csconsole.store import notes
from csconsole.store.group_commit import GroupCommit, Write
from csconsole.store.moving import move_marks
from csconsole.store.orm import PeeweeException, SqliteDatabase
from csconsole.store.sql import Gone, Locked, Missing, Sql, explain, locked
from csconsole.store.sqlite import locks, tables
from csconsole.store.sqlite.wake_up import WakeUp
from csconsole.system.capacity import FLOOR

T = TypeVar("T")

OLDEST_SQLITE = (3, 35)
LOCK_TIMEOUT_SECONDS = 4.0
CHECKPOINT_BYTES = 4 * 2**20
READERS_TIMEOUT_SECONDS = 0.02


class SqliteFile:
    def __init__(self, path: Path, read_only: bool, may_create: bool) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            raise BadInput(
                f"This Python has SQLite {sqlite3.sqlite_version}, and csconsole needs "
                f"{OLDEST_SQLITE[0]}.{OLDEST_SQLITE[1]} or later.\n"
                "Use a Python that brings its own SQLite, as those of uv and conda-forge do."
            )
        self.path = path
        self.name = str(path)
        self.machine: str | None = None
        self.on_change: Callable[[], None] = WakeUp(path).send
        self.obeys_moves = False  # until the file has its tables
        self.checks_clock = False  # There is only one.
        self.is_only_engine = False  # A file has no failover.
        self._inodes: dict[str, int] = {}  # of the database and its WAL, by file name
        self._read_lock = threading.Lock()
        self._connections: list[SqliteDatabase] = []
        self._in_use = locks.InUse(path)
        self._writing = locks.WalLock(locks.WRITING, locks.EXCLUSIVE)
        self._reading = locks.WalLock(locks.READING, locks.SHARED)
        self._no_readers = locks.WalLock(locks.READING, locks.EXCLUSIVE)
        self._locks = (self._writing, self._reading, self._no_readers)
        self._checkpoint_at = CHECKPOINT_BYTES
        self._version, self._is_empty = 0, True  # of the transaction that is open
        # A program may drop its Workspace without closing it. At exit, threads may still use it.
        self._close = partial(_close, self._connections, self._locks, self._in_use, os.getpid())
        weakref.finalize(self, self._close).atexit = False
        try:
            self._open(read_only, may_create)
        except BaseException as error:
            self.close()
            raise explain(error, path) from None

    def read(self, query: Callable[[Sql], T]) -> T:
        def on_a_snapshot(sql: Sql) -> T:
            sql.run("BEGIN")
            try:
                return query(sql)
            finally:
                sql.connection.rollback()

        return self.peek(on_a_snapshot)

    def peek(self, query: Callable[[Sql], T]) -> T:
        with self._read_lock:
            try:
                # A checkpoint takes this long in a frozen process, and `status` must work then.
                self._reading.acquire(LOCK_TIMEOUT_SECONDS / 4)
                return query(self._reader)
            except sqlite3.Error as error:
                raise explain(error, self.path) from None
            finally:
                self._reading.release()

    def version(self) -> int:
        return cast(int, self.peek(lambda sql: sql.value("PRAGMA data_version")))

    def wake_up(self) -> WakeUp:
        return WakeUp(self.path)

    def is_gone(self) -> bool:
        """Whether the database or its WAL has been deleted, moved or replaced since it opened."""
        try:
            self._wal_bytes()
        except Gone:
            return True
        return False

    def close(self) -> None:
        with self._read_lock:
            self._close()

    def _open(self, read_only: bool, may_create: bool) -> None:
        if not (may_create or (self.path.exists() and self.path.stat().st_size)):
            raise Missing(f"There is no database at {self.path}.")
        if read_only and not self.path.exists():
            raise Refused(f"There is no database at {self.path} yet. Start csconsole once first.")
        locks.create_private(self.path)
        self._reader = Sql(self._connect(query_only=1).connection())
        outdated = self.read(lambda sql: tables.is_outdated(sql, self.path))
        if read_only:
            if outdated:
                raise Refused(f"{self.path} needs an upgrade. Run `csconsole status` once first.")
            self._reading.open(self.path)
            return
        database = self._connect(
            synchronous="FULL", wal_autocheckpoint=0, journal_size_limit=CHECKPOINT_BYTES
        )
        self._writer = Sql(database.connection())
        self._retry_while_locked(partial(self._writer.run, "PRAGMA journal_mode = WAL"))
        # SQLite's own waiting polls too rarely to get a turn beside a busy engine.
        self._writer.run("PRAGMA busy_timeout = 0")
        self._checkpointer = Sql(self._connect(synchronous="FULL").connection())
        self.version()  # The first read in WAL mode makes the WAL and the -shm file.
        self._checkpointer.value("PRAGMA data_version")  # This opens the WAL while it is there.
        self._in_use.mark()
        for lock in self._locks:
            lock.open(self.path)
        if outdated:
            upgrade = Write(partial(tables.create_or_upgrade, path=self.path))
            GroupCommit(self.commit).submit(upgrade)
            if upgrade.error:
                raise upgrade.error
        self.obeys_moves = True
        # SQLite keeps the WAL beside the file that a symlink leads to.
        for name in (str(self.path.absolute()), f"{self.path.resolve()}-wal"):
            with suppress(OSError):
                self._inodes[name] = os.stat(name).st_ino  # noqa: PTH116

    def _connect(self, **pragmas: str | int) -> SqliteDatabase:
        database = SqliteDatabase(
            str(self.path),
            pragmas={"temp_store": "MEMORY", **pragmas},
            timeout=int(LOCK_TIMEOUT_SECONDS),
            thread_safe=False,
            check_same_thread=False,
        )
        self._connections.append(database)
        return database

    def _retry_while_locked(self, action: Callable[[], object]) -> None:
        give_up_at = time.monotonic() + LOCK_TIMEOUT_SECONDS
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

    def commit(self, take_waiting: Callable[[], list[Write]]) -> None:
        try:
            if not self._writing.acquire(LOCK_TIMEOUT_SECONDS):
                raise locked(self.name)
            self._commit(take_waiting)
        finally:
            self._writing.release()

    def _commit(self, take_waiting: Callable[[], list[Write]]) -> None:
        try:
            self._begin()
            changes = self._writer.connection.total_changes
            with FLOOR:
                while arrived := take_waiting():
                    self._apply(arrived)
            wal_bytes = self._wal_bytes()
            self._writer.run("COMMIT")
            self._writer.cache.committed(self._version)
        except BaseException as error:
            with suppress(sqlite3.Error):
                self._writer.connection.rollback()
            if isinstance(error, Gone):  # If only the WAL has gone, this saves what it held.
                self._checkpoint()
            raise explain(error, self.path) from None
        if self._writer.connection.total_changes != changes:
            self.on_change()
        if wal_bytes > self._checkpoint_at:
            # A long reader must not delay every commit, so the next try is some way off.
            is_done = self._checkpoint_between_readers()
            self._checkpoint_at = CHECKPOINT_BYTES if is_done else wal_bytes + CHECKPOINT_BYTES // 4

    def _begin(self) -> None:
        self._retry_while_locked(partial(self._writer.run, "BEGIN IMMEDIATE"))
        self._version, self._is_empty = self._writer.value("PRAGMA data_version"), True
        self._writer.cache.begin(self._version)
        if self.obeys_moves:
            move_marks.refuse_writers(notes.get(self._writer, move_marks.NOTE), self.name)

    def _wal_bytes(self) -> int:
        """Raises Gone, since SQLite would go on writing to a file that nobody can open again."""
        size = 0
        for name, inode in self._inodes.items():
            try:
                found = os.stat(name)  # noqa: PTH116
            except (FileNotFoundError, NotADirectoryError):
                found = None
            except OSError:  # A folder that cannot be searched proves nothing.
                continue
            if found is None or found.st_ino != inode:
                raise Gone(f"{name} was deleted, moved or replaced while it was in use.")
            size = found.st_size
        return size

    def _checkpoint_between_readers(self) -> bool:
        if not self._read_lock.acquire(timeout=READERS_TIMEOUT_SECONDS):
            return False
        try:
            if is_free := self._no_readers.acquire(READERS_TIMEOUT_SECONDS):
                self._checkpoint()
            return is_free
        finally:
            self._no_readers.release()
            self._read_lock.release()

    def _checkpoint(self) -> None:
        """Copy the WAL into the database while holding the write lock.

        SQLite before 3.51.3 can lose commits if a write restarts the WAL just as a checkpoint
        begins. Its automatic checkpoints run outside the lock, and even a FULL one goes on without
        it when it is busy. So one connection holds the lock, and another does the copying.
        """
        with suppress(sqlite3.Error):  # The next commit tries again.
            self._writer.run("BEGIN IMMEDIATE")
            try:
                self._checkpointer.rows("PRAGMA wal_checkpoint(PASSIVE)")
            finally:
                self._writer.connection.rollback()

    def _apply(self, writes: list[Write]) -> None:
        """Each savepoint copies the pages that change under it, so routine writes share one."""
        for is_routine, neighbours in groupby(writes, attrgetter("is_routine")):
            row = list(neighbours)
            if not (is_routine and len(row) > 1) or self._error_of(row):
                for write in row:
                    write.error = self._error_of([write])

    def _error_of(self, writes: list[Write]) -> BaseException | None:
        """Makes all of their changes, or none. The first of a transaction need no savepoint."""
        sql, is_first = self._writer, self._is_empty
        if not is_first:
            sql.run("SAVEPOINT change")
        try:
            for write in writes:
                write.result = write.change(sql)
            sql.cache.save()
        except BaseException as error:
            # After a failure of the disk SQLite may have undone the whole transaction.
            from_sqlite = isinstance(error, sqlite3.Error | PeeweeException)
            if from_sqlite and explain(error, self.path) is not error:
                raise
            sql.cache.forget()
            if is_first:
                sql.run("ROLLBACK")
                self._begin()
            else:
                sql.run("ROLLBACK TO change")
                sql.run("RELEASE change")
            return error
        if not is_first:
            sql.run("RELEASE change")
        self._is_empty = False
        return None


def _close(
    connections: list[SqliteDatabase], held: Sequence[locks.WalLock], in_use: locks.InUse, pid: int
) -> None:
    def close_connections() -> None:
        while connections:
            connections.pop().close()

    if os.getpid() == pid:  # A fork must not give up its parent's mark.
        for lock in held:
            lock.close()
        in_use.end(close_connections)
