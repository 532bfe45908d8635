"""A PostgreSQL database: transactions that are applied once, whatever becomes of the connection."""

import select
import socket
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psycopg
from psycopg import errors

from csconsole.store import pauses
from csconsole.store.group_commit import Write
from csconsole.store.machine_names import this_machine
from csconsole.store.moving import move_marks
from csconsole.store.postgres import tables
from csconsole.store.postgres.connecting import WRITE_LOCK, Connection, Pool, is_direct, last_row
from csconsole.store.postgres.statements import PostgresSql
from csconsole.store.sql import Gone, Missing, Sql, Unavailable
from csconsole.text import duration

T = TypeVar("T")

CHANNEL = "csconsole"
LARGEST_SKEW_SECONDS = 5.0
_BEGIN = f"""{WRITE_LOCK}; SAVEPOINT change;
    SELECT identity::text, version, extract(epoch FROM clock_timestamp()),
        pg_postmaster_start_time()::text,
        (SELECT value FROM notes WHERE name = '{move_marks.NOTE}') FROM store_state"""
# The row in `last_commits` is how a writer learns the fate of a commit whose answer it has lost.
# A transaction's id would not do: after a crash the server can give it to another.
_COMMIT = f"""UPDATE store_state SET version = %(version)s;
    INSERT INTO last_commits VALUES (%(writer)s, %(version)s, now())
    ON CONFLICT (writer) DO UPDATE SET number = excluded.number, at = excluded.at;
    NOTIFY {CHANNEL}, %(sender)s; COMMIT"""
_STATE = "SELECT identity::text, version FROM store_state"
# It differs in whatever may lack the last commits: a promoted replica or a restore to a point in
# time has another timeline, and a loaded dump or a clone is another table, database or cluster.
_LINEAGE = """SELECT lineage, concat_ws(' ', system_identifier,
        (SELECT oid FROM pg_database WHERE datname = current_database()), store_state.tableoid,
        greatest(timeline_id, min_recovery_end_timeline))
    FROM store_state, pg_control_system(), pg_control_checkpoint(), pg_control_recovery()"""
_REMEMBERED_SECONDS = 29 * 86_400
_FORGET = "DELETE FROM last_commits WHERE writer = %s OR at < now() - interval '30 days'"


class Notifications:
    """Tells the engine that somebody has committed, by LISTEN and NOTIFY. It only saves time."""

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


class PostgresServer:
    def __init__(self, url: str, path: Path, read_only: bool, may_create: bool) -> None:
        self._pool = Pool(url)
        self.name = self._pool.name
        machine = this_machine(path)
        self.machine: str | None = machine
        self.on_change: Callable[[], None] = lambda: None
        self.obeys_moves = True
        self.checks_clock = False
        self.is_only_engine = False
        self._sender = self._writer = uuid.uuid4().hex
        self._committed = 0  # the version after our last commit
        self._last_commit = ("", 0.0)  # its writer, and when it was
        self._checked_server: str | None = None  # by when it started
        self._is_gone = False
        if not read_only:
            with suppress(OSError):  # Only a process that takes a lock needs it.
                path.parent.mkdir(exist_ok=True)
        try:
            if not (may_create or self._pool.run(partial(tables.format_of, name=self.name))):
                raise Missing(f"{self.name} has none of our tables.")
            if read_only:
                self._pool.run(partial(tables.require_current, name=self.name))
            else:
                self._pool.run(lambda each: tables.create_or_upgrade(each, self.name, machine))
            self._identity, _ = self._pool.run(partial(last_row, statements=_STATE))
            if not read_only and self._pool.run(_may_be_restored):
                self._pool.run(self._begin)
        except BaseException:
            self._pool.close()
            raise

    def read(self, query: Callable[[Sql], T]) -> T:
        def on_a_snapshot(connection: Connection) -> T:
            connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return query(self._sql(connection))

        return self._run(on_a_snapshot)

    def peek(self, query: Callable[[Sql], T]) -> T:
        return self._run(lambda connection: query(self._sql(connection)))

    def version(self) -> int:
        identity, version = self._run(partial(last_row, statements=_STATE))
        self._is_gone |= identity != self._identity
        return int(version)

    def wake_up(self) -> Notifications:
        return Notifications(self._pool, self._sender)

    def is_gone(self) -> bool:
        """As far as the last statement has shown. It never waits for the network."""
        return self._is_gone

    def close(self) -> None:
        if self._committed:
            with suppress(Unavailable):
                self._run(lambda connection: connection.execute(_FORGET, (self._writer,)))
            self._committed, self._last_commit = 0, ("", 0.0)
        self._pool.close()

    def commit(self, take_waiting: Callable[[], list[Write]]) -> None:
        group: list[Write] = []

        def transaction(connection: Connection) -> bool:
            version, mark = self._begin(connection)
            if self.obeys_moves:
                move_marks.refuse_writers(mark, self.name)
            # Its cache ends with the transaction, since a change made in psql raises no version.
            sql = self._sql(connection)
            sql.cache.begin(version)
            while arrived := take_waiting():
                for write in arrived:
                    group.append(write)
                    self._apply(connection, sql, write, is_first=len(group) == 1)
            if sql.has_changed:
                self._finish(connection, version + 1, group)
            return sql.has_changed

        if self._run(transaction, may_repeat=lambda: not group):
            self.on_change()

    def _begin(self, connection: Connection) -> tuple[int, str | None]:
        """A database that has gone back in time may have forgotten an action, so it is not ours."""
        sent_at = time.time()
        identity, version, server_time, server, mark = last_row(connection, _BEGIN)
        if self._is_gone or identity != self._identity:
            raise self._gone()
        if server != self._checked_server or version < self._committed:
            has_written = self._pause_if_set_back(connection, version)
            self._checked_server = server
            if has_written:
                return self._begin(connection)
        skew = max(sent_at - server_time, server_time - time.time())
        if self.checks_clock and skew > LARGEST_SKEW_SECONDS:
            raise Unavailable(
                f"This machine's clock is {duration(skew)} off that of {self.name}. "
                "Set both right, as with `timedatectl set-ntp true`."
            )
        return version, mark

    def _pause_if_set_back(self, connection: Connection, version: int) -> bool:
        """Returns whether that took a commit. The pause is for whichever engine comes next."""
        (writer, at), has_ours = self._last_commit, None
        if writer and time.time() - at < _REMEMBERED_SECONDS:
            query = "SELECT 1 FROM last_commits WHERE writer = %s AND number >= %s"
            has_ours = bool(last_row(connection, query, (writer, self._committed)))
        is_behind = has_ours is False or version < self._committed
        stored, lineage = last_row(connection, _LINEAGE)
        if stored == lineage and not is_behind:
            return False
        if is_behind or (stored and not (has_ours and self.is_only_engine)):
            what = "This database was restored, or has failed over to a replica that may be behind."
            pauses.add_restored(self._sql(connection), time.time(), what)
        change = "UPDATE store_state SET lineage = %s, version = version + 1; COMMIT"
        connection.execute(change, (lineage,))
        if is_behind:
            raise self._gone()
        return True

    def _apply(self, connection: Connection, sql: Sql, write: Write, is_first: bool) -> None:
        if not is_first:
            connection.execute("RELEASE change; SAVEPOINT change")
        try:
            write.result = write.change(sql)
            sql.cache.save()
        except BaseException as error:
            explained = self._pool.explain(error)
            if explained is not error and isinstance(explained, Unavailable):
                raise
            write.error = explained
            sql.cache.forget()
            connection.execute("ROLLBACK TO change")

    def _finish(self, connection: Connection, version: int, group: list[Write]) -> None:
        values = {"version": version, "writer": self._writer, "sender": self._sender}
        try:
            connection.execute(_COMMIT, values)
        except psycopg.Error:
            for write in group:
                if not write.error:
                    write.was_committed = partial(self._was_committed, self._writer, version)
            self._writer = uuid.uuid4().hex  # The old one's row must stay as it is.
            raise
        self._committed, self._last_commit = version, (self._writer, time.time())

    def _was_committed(self, writer: str, version: int) -> bool:
        def ask(connection: Connection) -> bool:
            self._begin(connection)  # Once the lock is ours, that transaction has ended.
            query = "SELECT 1 FROM last_commits WHERE writer = %s AND number = %s"
            return bool(last_row(connection, query, (writer, version)))

        return self._run(ask)

    def _sql(self, connection: Connection) -> PostgresSql:
        return PostgresSql(connection, str(self.machine))

    def _run(
        self, action: Callable[[Connection], T], may_repeat: Callable[[], bool] = lambda: True
    ) -> T:
        try:
            return self._pool.run(action, may_repeat)
        except errors.UndefinedTable:
            if self._pool.run(partial(tables.format_of, name=self.name)):
                raise
            raise self._gone() from None

    def _gone(self) -> Gone:
        self._is_gone = True
        return Gone(f"{self.name} was dropped, replaced or set back while it was in use.")


def _may_be_restored(connection: Connection) -> bool:
    """An engine that lives through a failover is left to say whether anything was lost."""
    stored, lineage = last_row(connection, _LINEAGE)
    return stored != lineage and not (stored and last_row(connection, tables.ENGINE_IS_RUNNING))


def warnings(sql: Sql) -> list[str]:
    """What `check` says of the server's settings."""
    if_off = {
        "fsync": "a power cut can lose jobs or repeat an action",
        "autovacuum": "the database will grow and slow down",
    }
    return [
        f"The server has {name} = off, so {harm}."
        for name, harm in if_off.items()
        if sql.value("SELECT current_setting(?)", (name,)) == "off"
    ]
