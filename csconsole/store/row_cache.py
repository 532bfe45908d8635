"""The few rows that every job reads and rewrites, such as the day's totals, kept by the writer.

The changes that share a savepoint then write each of them once. No SQL can tell: before a statement
that names one of these tables, the cache saves what it has of that table, and unless the statement
is a SELECT it forgets it too. So no trigger or view may use them.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, Literal, get_args

Table = Literal["notes", "series", "tallies", "totals"]
Rows = Mapping[Any, Any]

MOST_ROWS = 256  # of each table

_TABLE = re.compile(rf"\b({'|'.join(get_args(Table))})\b")


class RowCache:
    """Call `save` before a savepoint begins or ends, and `forget` when one is rolled back.

    It keeps nothing before the first `begin`, so a reader's stays empty.
    """

    def __init__(self) -> None:
        self.rows: dict[str, dict[Any, Any]] = {table: {} for table in get_args(Table)}
        self._unsaved: dict[str, tuple[Callable[[Rows], None], dict[Any, Any]]] = {}
        self._is_on = False
        self._version: int | None = None

    def begin(self, version: int) -> None:
        """Under the write lock. `version` has changed if another connection has committed."""
        if version != self._version:
            self.forget()
        self._is_on, self._version = True, None

    def committed(self, version: int) -> None:
        """Without this, the next transaction begins with nothing."""
        self._version = version

    def keep(self, table: Table, keys: Sequence[Any], values: Sequence[Any]) -> None:
        if self._is_on:
            if len(rows := self.rows[table]) >= MOST_ROWS:
                rows.clear()
            rows.update(zip(keys, values, strict=True))

    def put(self, table: Table, rows: Rows, save: Callable[[Rows], None]) -> None:
        if self._is_on:
            self.rows[table].update(rows)
            self._unsaved.setdefault(table, (save, {}))[1].update(rows)
        else:
            save(rows)

    def before(self, statement: str) -> None:
        if self._is_on:
            for table in _tables_in(statement):
                self._save(table)
                if not statement.startswith("SELECT"):
                    self.rows[table].clear()

    def save(self) -> None:
        while self._unsaved:
            self._save(next(iter(self._unsaved)))

    def forget(self) -> None:
        self._unsaved.clear()
        for rows in self.rows.values():
            rows.clear()

    def _save(self, table: str) -> None:
        if table in self._unsaved:
            save, rows = self._unsaved.pop(table)
            self._is_on = False  # These statements leave the cache true.
            try:
                save(rows)
            finally:
                self._is_on = True


@lru_cache(maxsize=512)
def _tables_in(statement: str) -> set[str]:
    return set(_TABLE.findall(statement))
