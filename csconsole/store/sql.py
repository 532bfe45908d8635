"""The connection that queries run on, and what SQLite's failures mean.

A statement is a peewee query or plain SQL. Building a query costs many times what sending it does,
so what runs for every job, step, call or poll is plain SQL, and so is a query that names its index.

Write SQLite's SQL. `store/postgres/translation.py` respells it, and says what it cannot.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from csconsole.errors import BadInput, Refused
from csconsole.store.orm import Query, SqliteDatabase
from csconsole.store.row_cache import RowCache, Table
from csconsole.values.states import CallState, JobStatus, StepKind, StepState

K = TypeVar("K")
V = TypeVar("V")

Row = sqlite3.Row
Statement = str | Query
Values = Sequence[Any] | Mapping[str, Any]

# It is never opened, and only spells queries. Binding the models would tie them to one file.
DIALECT = SqliteDatabase(None)
DIALECT.limit_max = 2**63 - 1  # PostgreSQL refuses the -1 that means no limit.

# A job binds some seventy of these, and with no adapter sqlite3 searches for one each time. They
# bind what it would bind by itself, so a pipeline's own use of sqlite3 is as it was.
sqlite3.register_adapter(type(None), dict[None, None]().get)
for _kind in (CallState, JobStatus, StepKind, StepState):
    sqlite3.register_adapter(_kind, str.__str__)


class Unavailable(Refused):
    """The database cannot be used just now. Nothing was written."""


class Locked(Unavailable):
    """Another process holds the database's write lock."""


class Gone(Unavailable):
    """The database that was opened is no longer the one at its path or URL."""


class InDoubt(Unavailable):
    """The exception to "nothing was written": the server went away before it answered a commit."""


class Missing(BadInput):
    """There is no database, and none may be made."""


class Corrupt(BadInput):
    """The file is damaged, or is no database of ours."""


class Sql:
    """One connection, inside a transaction that the Store opens and ends."""

    machine: str | None = None  # this one's name, where several can share the database

    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = Row
        self.connection = connection
        self.cache = RowCache()
        self._shared_cursor = connection.cursor()  # A new one for each statement would cost more.

    def run(self, statement: Statement, values: Values = ()) -> int:
        """Returns how many rows it changed."""
        cursor = self._execute(statement, values)
        if cursor.description:  # Until its rows are read, a statement keeps its locks.
            cursor.fetchall()
        return cursor.rowcount

    def run_many(self, statement: str, values: Iterable[Values]) -> None:
        self.cache.before(statement)
        self.connection.executemany(statement, values)

    def insert(self, statement: Statement, values: Values = ()) -> int:
        """Returns the new row's id."""
        return self._execute(statement, values).lastrowid or 0

    def rows(self, statement: Statement, values: Values = ()) -> list[Row]:
        return self._execute(statement, values).fetchall()

    def each(self, statement: Statement, values: Values = ()) -> Iterator[Row]:
        """Rows one at a time. Use them up before the transaction ends."""
        cursor, self._shared_cursor = self._execute(statement, values), self.connection.cursor()
        return cursor

    def row(self, statement: Statement, values: Values = ()) -> Row | None:
        rows = self._execute(statement, values).fetchall()
        return rows[0] if rows else None

    def value(self, statement: Statement, values: Values = ()) -> Any:
        row = self.row(statement, values)
        return row[0] if row else None

    def dump(self, table: str, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        """Every row of a table, however large."""
        return self.each(f"SELECT {', '.join(columns)} FROM {table}")

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        marks = ", ".join("?" * len(columns))
        self.run_many(f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks})", rows)

    @contextmanager
    def undone_if_refused(self) -> Iterator[None]:
        """For one part of a change, whose other parts go on without it."""
        self.cache.save()
        self.run("SAVEPOINT part")
        try:
            yield
        except (BadInput, Refused):
            self.cache.forget()
            self.run("ROLLBACK TO part")
            self.run("RELEASE part")
            raise
        self.run("RELEASE part")

    def _execute(self, statement: Statement, values: Values) -> sqlite3.Cursor:
        if not isinstance(statement, str):
            return self._execute(*DIALECT.get_sql_context().parse(statement))
        self.cache.before(statement)
        return self._shared_cursor.execute(statement, values)


@dataclass(frozen=True)
class Cached(Generic[K, V]):
    """A table's rows by their keys, through the RowCache. `save` may use no other of its tables."""

    table: Table
    load: Callable[[Sql, Sequence[K]], Sequence[V]]
    save: Callable[[Sql, Mapping[K, V]], None]

    def get(self, sql: Sql, *keys: K) -> Sequence[V]:
        rows = sql.cache.rows[self.table]
        try:
            return [rows[key] for key in keys]
        except KeyError:
            pass
        values = self.load(sql, keys)
        sql.cache.keep(self.table, keys, values)
        return values

    def put(self, sql: Sql, rows: Mapping[K, V]) -> None:
        sql.cache.put(self.table, rows, partial(self.save, sql))


def locked(database: str | Path) -> Locked:
    return Locked(f"The database {database} is locked by another process.")


def explain(error: BaseException, path: Path) -> BaseException:
    """Translate a failure of the file or the disk for the operator. Other errors stay as is."""
    cause = getattr(error, "orig", error)
    while hasattr(cause, "orig"):  # peewee wraps SQLite's error, sometimes twice
        cause = cause.orig
    match getattr(cause, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return locked(path)
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return Unavailable(
                f"Cannot write {path}: the disk is full or failing. Free some space."
            )
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
            return Unavailable(f"Cannot use {path}: {cause}. Check its owner and permissions.")
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return Corrupt(
                f"{path} is corrupt ({cause}). It was left as it is.\n"
                "Stop the engine, move it aside with its -wal file, and restore a backup."
            )
    return error
