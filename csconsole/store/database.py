"""Runs queries in transactions that are on disk when they return, on either kind of database."""

import copy
import threading
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Concatenate, ParamSpec, Protocol, Self, TypeVar, cast

from csconsole.config import Config
from csconsole.errors import READ_ONLY, Refused
from csconsole.store.group_commit import GroupCommit, Write
from csconsole.store.sql import Corrupt, Gone, InDoubt, Missing, Sql, Unavailable
from csconsole.store.sqlite.engine_lock import EngineLock
from csconsole.store.sqlite.file import SqliteFile
from csconsole.store.witness import Witness, last_heartbeat, pause_as_earlier_copy
from csconsole.system.extras import require_extra

P = ParamSpec("P")
T = TypeVar("T")

RETRY_SECONDS = 0.25
DOUBT_TIMEOUT_SECONDS = 15.0


class WakeUps(Protocol):
    """Lets one thread sleep until another process commits, or until `send`."""

    def listen(self) -> bool: ...
    def wait(self, seconds: float) -> None: ...
    def send(self) -> None: ...
    def close(self) -> None: ...


class Database(Protocol):
    """What SQLite and PostgreSQL each do in their own way. Both have one writer at a time."""

    name: str  # for the operator: a path, or a URL with no password
    machine: str | None  # this one's name, where several can share the database
    on_change: Callable[[], None]  # after each commit of ours that has one
    obeys_moves: bool  # False for `move` itself
    checks_clock: bool  # Refuse to write while this machine's clock is far from the server's.
    is_only_engine: bool  # Then its own last commit shows whether a failover has lost any work.

    def read(self, query: Callable[[Sql], T]) -> T: ...
    def peek(self, query: Callable[[Sql], T]) -> T: ...
    def commit(self, take_waiting: Callable[[], list[Write]]) -> None: ...
    def version(self) -> int: ...
    def wake_up(self) -> WakeUps: ...
    def is_gone(self) -> bool: ...
    def close(self) -> None: ...


class Store:
    """A query is a function that takes `Sql` first: `store.write(jobs.add, job, now)`.

    Changes share commits, and one that fails is undone alone. So a change may run on another
    thread, and must not call the Store itself.
    """

    def __init__(
        self, path: Path, *, read_only: bool = False, url: str | None = None, create: bool = True
    ) -> None:
        """With PostgreSQL's `url`, no file is at `path`, and only lock files are named after it."""
        self.path = path
        self.read_only = read_only
        self.database: Database
        if url:
            _require_extra()
            from csconsole.store.postgres.server import PostgresServer

            self.database = PostgresServer(url, path, read_only, create)
        else:
            self.database = SqliteFile(path, read_only, create)
        self.name = self.database.name
        self._commits = GroupCommit(self.database.commit)
        self._retrying = threading.Lock()
        self._troubles: dict[int, str] = {}
        self._retries_reads = False
        self._fence: Callable[[Sql], None] | None = None

    @classmethod
    def of(cls, config: Config, *, read_only: bool = False) -> Self:
        """A workspace's database. One that it has lost is not made anew, and an old copy pauses."""
        witness, path, url = Witness(config), config.database_path, config.database_url
        seen = witness.last_seen()
        try:
            store = cls(path, read_only=read_only, url=url, create=seen is None)
        except Missing as missing:
            raise Missing(f"{missing} {witness.advice_if_missing}") from None
        if read_only:
            return store
        try:
            reached = store.peek(last_heartbeat) if seen else 0
            if seen and reached < seen:
                store.write(pause_as_earlier_copy)
        except BaseException:
            store.close()
            raise
        if seen is None or reached < seen:
            witness.note(reached)
        return store

    @cached_property
    def retrying_reads(self) -> Self:
        """The same store for a job's own thread: a read waits for a server that is away."""
        twin = copy.copy(self)
        twin._retries_reads = self.database.machine is not None
        return twin

    def fenced(self, fence: Callable[[Sql], None]) -> Self:
        """The same store, where `fence` runs before each change and may refuse it by raising."""
        twin = copy.copy(self)
        twin._fence = fence
        return twin

    def read(self, query: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a query on one snapshot. Keep it short: an open reader holds up the clean-up."""
        return self._read(self.database.read, lambda sql: query(sql, *args, **kwargs))

    def peek(self, query: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """`read` for a query of one statement, which needs no transaction around it."""
        return self._read(self.database.peek, lambda sql: query(sql, *args, **kwargs))

    def version(self) -> int:
        """A number that changes whenever anyone commits."""
        return self.database.version()

    def write(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Make a change, all of it or none. Gives up within seconds if the database is locked."""
        mine = Write(lambda sql: change(sql, *args, **kwargs))
        try:
            self._submit(mine)
        except Unavailable:
            if not (mine.was_committed and self._settle(mine.was_committed)):
                raise
        return cast(T, mine.result)

    def persist(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write`, for work that must not be lost: it waits out a full disk, a lock or a server."""
        return self._persist(lambda sql: change(sql, *args, **kwargs), False, False)

    def persist_routine(self, change: Callable[[Sql], T], starts_work: bool = False) -> T:
        """`persist`, for what every job or call writes. It is undone and made again if another
        change of its commit fails. One that starts a job lets work that is under way go first.
        """
        return self._persist(change, True, starts_work)

    def is_gone(self) -> bool:
        """Whether the database has been deleted, moved or replaced since it opened."""
        return self.database.is_gone()

    @property
    def trouble(self) -> str | None:
        """Why some `persist` is waiting."""
        return next(iter(self._troubles.copy().values()), None)

    def close(self) -> None:
        self.database.close()

    def _persist(self, change: Callable[[Sql], T], is_routine: bool, starts_work: bool) -> T:
        mine: Write | None = None

        def attempt() -> T:
            nonlocal mine
            if not (mine and mine.was_committed and mine.was_committed()):
                mine = Write(change, is_routine, starts_work)
                self._submit(mine)
            result: T = mine.result
            return result

        return self._until_available(attempt)

    def _read(self, read: Callable[[Callable[[Sql], T]], T], query: Callable[[Sql], T]) -> T:
        return self._until_available(lambda: read(query)) if self._retries_reads else read(query)

    def _submit(self, write: Write) -> None:
        if self.read_only:
            raise Refused(READ_ONLY)
        if fence := self._fence:
            change = write.change
            write.change = lambda sql: (fence(sql), change(sql))[1]
        self._commits.submit(write)
        if write.error:
            raise write.error

    def _settle(self, was_committed: Callable[[], bool]) -> bool:
        give_up_at = time.monotonic() + DOUBT_TIMEOUT_SECONDS
        while time.monotonic() < give_up_at:
            try:
                return was_committed()
            except Gone:
                raise
            except Unavailable:
                time.sleep(RETRY_SECONDS)
        raise InDoubt(
            f"{self.name} went away during a commit, so the change may or may not be stored.\n"
            "When it is back, look before you repeat it."
        )

    def _until_available(self, attempt: Callable[[], T]) -> T:
        try:
            return attempt()
        except (Unavailable, Corrupt) as error:
            self._troubles[threading.get_ident()] = str(error)
        try:
            with self._retrying:  # One thread keeps trying, and the others sleep behind it.
                while True:
                    try:
                        return attempt()
                    except (Unavailable, Corrupt) as error:
                        self._troubles[threading.get_ident()] = str(error)
                        time.sleep(RETRY_SECONDS)
        finally:
            del self._troubles[threading.get_ident()]


def engine_lock(config: Config) -> EngineLock:
    if not config.database_url:
        return EngineLock(config.database_path)
    _require_extra()
    from csconsole.store.postgres.engine_lease import EngineLease, Membership

    kind = Membership if config.cluster else EngineLease
    url, path, seconds = config.database_url, config.database_path, config.engine.lease_seconds
    return kind(url, path, seconds, make_tables=lambda: Store.of(config).close())


def _require_extra() -> None:
    for module in ("psycopg", "sqlglot"):
        require_extra("postgres", module, "PostgreSQL")
