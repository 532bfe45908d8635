"""Copies every table from one database to another, and proves that the two are the same."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from csconsole.store.moving import move_marks
from csconsole.store.schema import TABLES
from csconsole.store.sql import Sql

# A trigger fills job_counts as the jobs arrive, so it is replaced after them.
_COLUMNS: dict[str, list[str]] = {
    table.described().table_name: list(table.described().sorted_field_names)
    for table in sorted(TABLES, key=lambda table: table.described().table_name == "job_counts")
}

Summary = dict[str, tuple[int, int]]  # by table: its rows, and the sum of their hashes


def is_empty(sql: Sql) -> bool:
    """`check` leaves a note, which does not count."""
    tables = _COLUMNS.keys() - {"notes"}
    return not any(sql.value(f"SELECT 1 FROM {table} LIMIT 1") for table in tables)


def clear(sql: Sql) -> None:
    for table in _COLUMNS:
        _clear(sql, table)


def copy(target: Sql, source: Sql) -> None:
    """The target's rows are replaced. Each database keeps its own mark."""
    for table, columns in _COLUMNS.items():
        _clear(target, table)
        target.load(table, columns, _rows(source, table))


def adopt(sql: Sql, machine: str | None) -> None:
    """The machine that moved the records has another name now, and none of its work is running."""
    for table in ("processes", "steps") if machine else ():
        sql.run(f"UPDATE {table} SET machine = NULL WHERE machine = ?", (machine,))


def summary(sql: Sql) -> Summary:
    """It does not depend on the order of the rows, and takes no more memory for many."""
    rows, hashes = Counter[str](), Counter[str]()
    for table in _COLUMNS:
        for row in _rows(sql, table):
            rows[table] += 1
            hashes[table] += int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest())
    return {table: (rows[table], hashes[table]) for table in _COLUMNS}


def _rows(sql: Sql, table: str) -> Iterator[Sequence[Any]]:
    rows = sql.dump(table, _COLUMNS[table])
    return (row for row in rows if row[0] != move_marks.NOTE) if table == "notes" else rows


def _clear(sql: Sql, table: str) -> None:
    sql.run(
        f"DELETE FROM {table}" + (f" WHERE name != '{move_marks.NOTE}'" if table == "notes" else "")
    )
