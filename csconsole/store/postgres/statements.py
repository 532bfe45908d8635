"""`Sql` on a PostgreSQL connection."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, islice
from typing import Any, ClassVar

from psycopg.pq import TransactionStatus

from csconsole.store.postgres.connecting import Connection, Cursor
from csconsole.store.postgres.translation import translate
from csconsole.store.row_cache import RowCache
from csconsole.store.sql import DIALECT, Row, Sql, Statement, Values

PAGE_ROWS = 500
_cursor_numbers = count()


class _Row(tuple[Any, ...]):
    """Like sqlite3.Row, it is read by position or by name."""

    __slots__ = ()
    places: ClassVar[dict[str, int]]

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.places[key] if isinstance(key, str) else key)

    def keys(self) -> list[str]:
        return list(self.places)


@lru_cache(maxsize=1024)
def _row_type(names: tuple[str, ...]) -> Any:
    return type("Row", (_Row,), {"__slots__": (), "places": {n: names.index(n) for n in names}})


def _row_factory(cursor: Any) -> Any:
    result = cursor.pgresult
    return _row_type(tuple(result.fname(at).decode() for at in range(result.nfields)))


class PostgresSql(Sql):
    def __init__(self, connection: Connection, machine: str) -> None:
        self.cache = RowCache()
        self.machine = machine
        self.has_changed = False
        self._connection = connection

    def run_many(self, statement: str, values: Iterable[Values]) -> None:
        self.cache.before(statement)
        cursor, translated, rest = self._cursor(), translate(statement), iter(values)
        while page := [cursor.mogrify(translated, _named(row)) for row in islice(rest, PAGE_ROWS)]:
            cursor.execute(";".join(page))
            self.has_changed = True

    def insert(self, statement: Statement, values: Values = ()) -> int:
        cursor = self._send(*_spell(statement, values, returning_id=True))
        return int(cursor.fetchone()[0]) if cursor.description and cursor.rowcount else 0

    def each(self, statement: Statement, values: Values = ()) -> Iterator[Row]:
        """It fetches a page at a time, since callers often stop early."""
        text, named = _spell(statement, values)
        in_transaction = self._connection.pgconn.transaction_status == TransactionStatus.INTRANS
        if not (in_transaction and text.startswith(("SELECT", "WITH"))):
            yield from self._send(text, named).fetchall()
            return
        name = f"rows_{next(_cursor_numbers)}"
        self._send(f"DECLARE {name} NO SCROLL CURSOR FOR {text}", named)
        while True:
            yield from (page := self._send(f"FETCH {PAGE_ROWS} FROM {name}").fetchall())
            if len(page) < PAGE_ROWS:
                return

    def dump(self, table: str, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        self._take_long()
        yield from self._connection.cursor().stream(f"SELECT {_quoted(columns)} FROM {table}")

    def load(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self._take_long()
        self._send(f"ALTER TABLE {table} DISABLE TRIGGER USER")  # What they keep is copied too.
        statement = f"COPY {table} ({_quoted(columns)}) FROM STDIN"
        with self._connection.cursor().copy(statement) as copy:
            for row in rows:
                copy.write_row(tuple(row))
        self._send(f"ALTER TABLE {table} ENABLE TRIGGER USER; ANALYZE {table}")
        self.has_changed = True

    def _take_long(self) -> None:
        self._send("SET LOCAL idle_in_transaction_session_timeout = '10min'")

    def _execute(self, statement: Statement, values: Values) -> Any:
        if isinstance(statement, str) and statement.startswith(("SAVEP", "RELEASE", "ROLLBACK")):
            return self._send(statement)
        return self._send(*_spell(statement, values))

    def _cursor(self) -> Cursor:
        return Cursor(self._connection, row_factory=_row_factory)

    def _send(self, text: str, values: Mapping[str, Any] | None = None) -> Any:
        self.cache.before(text)
        cursor = self._cursor().execute(text, values)
        if cursor.rowcount > 0 and not (cursor.statusmessage or "").startswith(("SELECT", "FETCH")):
            self.has_changed = True
        return cursor


def _spell(
    statement: Statement, values: Values, returning_id: bool = False
) -> tuple[str, Mapping[str, Any]]:
    if not isinstance(statement, str):
        statement, values = DIALECT.get_sql_context().parse(statement)
    return translate(statement, returning_id), _named(values)


def _named(values: Values) -> Mapping[str, Any]:
    if isinstance(values, Mapping):
        return values
    return {f"p{number}": value for number, value in enumerate(values, 1)}


def _quoted(columns: Sequence[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)
