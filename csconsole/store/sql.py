"""The handle that queries are written against, and what SQLite's failures mean."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from csconsole.errors import BadInput, Refused

Row = sqlite3.Row
Values = Sequence[Any] | Mapping[str, Any]


class Unavailable(Refused):
    """The database cannot be used just now. Nothing was written."""


class Locked(Unavailable):
    """Another process holds the database's write lock."""


class Gone(Unavailable):
    """The file that is open is no longer the one at the database's path."""


class Corrupt(BadInput):
    """The file is damaged, or is no database of ours."""


class Sql:
    """One connection, inside a transaction that the Store opens and ends."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        connection.row_factory = Row
        self.connection = connection

    def run(self, statement: str, values: Values = ()) -> int:
        """Returns how many rows it changed."""
        return self.connection.execute(statement, values).rowcount

    def run_many(self, statement: str, values: Iterable[Values]) -> None:
        self.connection.executemany(statement, values)

    def insert(self, statement: str, values: Values = ()) -> int:
        """Returns the new row's id."""
        return self.connection.execute(statement, values).lastrowid or 0

    def rows(self, statement: str, values: Values = ()) -> list[Row]:
        return self.connection.execute(statement, values).fetchall()

    def each(self, statement: str, values: Values = ()) -> Iterator[Row]:
        """Rows one at a time. Use them up before the transaction ends."""
        return self.connection.execute(statement, values)

    def row(self, statement: str, values: Values = ()) -> Row | None:
        rows = self.rows(statement, values)
        return rows[0] if rows else None

    def value(self, statement: str, values: Values = ()) -> Any:
        row = self.row(statement, values)
        return row[0] if row else None


def explain(error: BaseException, path: Path) -> BaseException:
    """A failure of the file or the disk in the operator's words; any other error as it is."""
    cause = getattr(error, "orig", error)
    while hasattr(cause, "orig"):  # peewee wraps SQLite's error, sometimes twice
        cause = cause.orig
    match getattr(cause, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return Locked(f"The database {path} is locked by another process.")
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
