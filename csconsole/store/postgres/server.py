"""A PostgreSQL database: transactions that are applied once, whatever becomes of the connection."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import psycopg
from psycopg import errors

from csconsole.store.group_commit import Write
from csconsole.store.moving import move_marks
from csconsole.store.postgres import tables
from csconsole.store.postgres.connections import WRITE_LOCK, Connection, Pool, last_row
from csconsole.store.postgres.machine_names import this_machine
from csconsole.store.postgres.notifications import CHANNEL, Notifications
from csconsole.store.postgres.statements import PostgresSql
from csconsole.store.sql import Gone, Sql, Unavailable
from csconsole.text import duration

T = TypeVar("T")

LARGEST_SKEW_SECONDS = 5.0
_BEGIN = f"""{WRITE_LOCK}; SAVEPOINT change;
    SELECT identity::text, version, extract(epoch FROM clock_timestamp()),
        (SELECT value FROM notes WHERE name = '{move_marks.NOTE}') FROM store_state"""
# The row in `last_commits` is how a writer learns the fate of a commit whose answer it has lost.
# A transaction's id would not do: after a crash the server can give it to another.
_COMMIT = f"""UPDATE store_state SET version = %(version)s;
    INSERT INTO last_commits VALUES (%(writer)s, %(version)s, now())
    ON CONFLICT (writer) DO UPDATE SET number = excluded.number, at = excluded.at;
    NOTIFY {CHANNEL}, %(sender)s; COMMIT"""
_STATE = "SELECT identity::text, version FROM store_state"
_FORGET = "DELETE FROM last_commits WHERE writer = %s OR at < now() - interval '30 days'"


class PostgresServer:
    def __init__(self, url: str, path: Path, read_only: bool) -> None:
        self._pool = Pool(url)
        self.name = self._pool.name
        machine = this_machine(path)
        self.machine: str | None = machine
        self.on_change: Callable[[], None] = lambda: None
        self.obeys_moves = True
        self.checks_clock = False
        self._sender = self._writer = uuid.uuid4().hex
        self._committed = 0  # the version after our last commit
        self._is_gone = False
        if not read_only:
            with suppress(OSError):  # Only a process that takes a lock needs it.
                path.parent.mkdir(exist_ok=True)
        try:
            if read_only:
                self._pool.run(partial(tables.require_current, name=self.name))
            else:
                self._pool.run(lambda each: tables.create_or_upgrade(each, self.name, machine))
            self._identity, _ = self._pool.run(partial(last_row, statements=_STATE))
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
            self._committed = 0
        self._pool.close()

    def commit(self, take_waiting: Callable[[], list[Write]]) -> None:
        group: list[Write] = []

        def transaction(connection: Connection) -> bool:
            version, mark = self._begin(connection)
            if self.obeys_moves:
                move_marks.refuse_writers(mark, self.name)
            sql = self._sql(connection)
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
        identity, version, server_time, mark = last_row(connection, _BEGIN)
        if self._is_gone or identity != self._identity or version < self._committed:
            raise self._gone()
        skew = max(sent_at - server_time, server_time - time.time())
        if self.checks_clock and skew > LARGEST_SKEW_SECONDS:
            raise Unavailable(
                f"This machine's clock is {duration(skew)} off that of {self.name}. "
                "Set both right, as with `timedatectl set-ntp true`."
            )
        return version, mark

    def _apply(self, connection: Connection, sql: Sql, write: Write, is_first: bool) -> None:
        if not is_first:
            connection.execute("RELEASE change; SAVEPOINT change")
        try:
            write.result = write.change(sql)
        except BaseException as error:
            explained = self._pool.explain(error)
            if explained is not error and isinstance(explained, Unavailable):
                raise
            write.error = explained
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
        self._committed = version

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
