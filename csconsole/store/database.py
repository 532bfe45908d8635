"""Opens the SQLite file, and runs queries in transactions that are on disk when they return."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar, cast

from peewee import PeeweeException, SqliteDatabase

from csconsole.errors import READ_ONLY, BadInput, Refused
from csconsole.store import migrations
from csconsole.store.sql import Corrupt, Gone, Locked, Sql, Unavailable, explain
from csconsole.store.sqlite.group_commit import GroupCommit, Write
from csconsole.store.sqlite.in_use import InUse
from csconsole.store.sqlite.wake_up import WakeUp

P = ParamSpec("P")
T = TypeVar("T")

LOCK_PATIENCE_SECONDS = 4.0
RETRY_SECONDS = 0.25
CHECKPOINT_BYTES = 4 * 2**20


class Store:
    """A query is a function that takes `Sql` first: `store.write(jobs.add, job, now)`.

    Changes share commits, each in a savepoint of its own. So a change may run on another thread,
    and must not call the Store itself.
    """

    def __init__(self, path: Path, *, read_only: bool = False) -> None:
        self.path = path
        self.read_only = read_only
        self.on_change: Callable[[], None] = WakeUp(path).send  # after each commit that has one
        self._commits = GroupCommit(self._commit)
        self._retrying = threading.Lock()
        self._inodes: dict[str, int] = {}  # of the database and its WAL, by file name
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
        mine = Write(lambda sql: change(sql, *args, **kwargs))
        self._commits.submit(mine)
        if mine.error:
            raise mine.error
        return cast(T, mine.result)

    def persist(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write`, for work that must not be lost: it waits out a full disk or a lock."""
        try:
            return self.write(change, *args, **kwargs)
        except (Unavailable, Corrupt) as error:
            self._troubles[threading.get_ident()] = str(error)
        try:
            with self._retrying:  # One writer keeps trying, and the others sleep behind it.
                while True:
                    try:
                        return self.write(change, *args, **kwargs)
                    except (Unavailable, Corrupt) as error:
                        self._troubles[threading.get_ident()] = str(error)
                        time.sleep(RETRY_SECONDS)
        finally:
            del self._troubles[threading.get_ident()]

    def is_gone(self) -> bool:
        """Whether the database or its WAL has been deleted, moved or replaced since it opened."""
        try:
            self._wal_bytes()
        except Gone:
            return True
        return False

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
        database = self._connect(
            synchronous="FULL", wal_autocheckpoint=0, journal_size_limit=CHECKPOINT_BYTES
        )
        self._writer = Sql(database.connection())
        self._despite_locks(partial(self._writer.run, "PRAGMA journal_mode = WAL"))
        # SQLite's own waiting polls too rarely to get a turn beside a busy engine.
        self._writer.run("PRAGMA busy_timeout = 0")
        self._checkpointer = Sql(self._connect(synchronous="FULL").connection())
        if outdated:
            self.write(migrations.migrate, database, self.path)
        self.version()  # the first read in WAL mode makes the -shm file
        self._checkpointer.value("PRAGMA data_version")  # This opens the WAL while it is there.
        self._in_use.mark()
        # SQLite keeps the WAL beside the file that a symlink leads to.
        for name in (str(self.path.absolute()), f"{self.path.resolve()}-wal"):
            with suppress(OSError):
                self._inodes[name] = os.stat(name).st_ino  # noqa: PTH116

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

    def _commit(self, take_waiting: Callable[[], list[Write]]) -> None:
        try:
            self._despite_locks(partial(self._writer.run, "BEGIN IMMEDIATE"))
            changes = self._writer.connection.total_changes
            while arrived := take_waiting():
                for write in arrived:
                    self._apply(write)
            wal_bytes = self._wal_bytes()
            self._writer.run("COMMIT")
        except BaseException as error:
            with suppress(sqlite3.Error):
                self._writer.connection.rollback()
            if isinstance(error, Gone):  # If only the WAL has gone, this saves what it held.
                self._checkpoint()
            raise explain(error, self.path) from None
        if self._writer.connection.total_changes != changes:
            self.on_change()
        if wal_bytes > CHECKPOINT_BYTES:
            self._checkpoint()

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

    def _apply(self, write: Write) -> None:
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
