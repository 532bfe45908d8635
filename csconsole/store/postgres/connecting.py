"""A small pool of connections, how values cross them, and what the server's failures mean."""

import os
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from ipaddress import ip_address
from typing import Any, Self, TypeVar

import psycopg
from psycopg import errors
from psycopg.abc import Buffer
from psycopg.adapt import AdaptersMap, Dumper, Loader
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.types.string import StrDumperUnknown

from csconsole.config.database_url import without_password
from csconsole.errors import BadInput
from csconsole.store.sql import Unavailable, locked
from csconsole.text import one_line, redact

T = TypeVar("T")
Connection = psycopg.Connection[Any]

POOL_SIZE = 4
# The server ends the session of a writer that is silent for this long, which frees the lock.
FROZEN_SECONDS = 5
# One lock for every write keeps true what the queries assume of SQLite: nothing changes between a
# transaction's reads and its writes.
WRITE_LOCK = f"""BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '{FROZEN_SECONDS}s';
    SELECT pg_advisory_xact_lock({int.from_bytes(b"CSco")}),
        CASE current_setting('synchronous_commit')
            WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END"""

# The URL may override these. They notice a dead network within about ten seconds.
_DEFAULTS = {
    "application_name": "csconsole",
    "connect_timeout": 5,
    "tcp_user_timeout": 10_000,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
}
# Each transaction makes its own settings. A pooler such as PgBouncer would hand those of a session
# to its next client, which could then read our tables as its own.
_SETTINGS = (
    "search_path = csconsole",
    "extra_float_digits = 3",
    "jit = off",
    "random_page_cost = 1.1",
    f"lock_timeout = '{FROZEN_SECONDS + 3}s'",
    "idle_in_transaction_session_timeout = '60s'",
)
_SET_LOCAL = "".join(f"SET LOCAL {setting}; " for setting in _SETTINGS)
_WITHOUT_A_POOLER = "SET tcp_user_timeout = '10s'; SET tcp_keepalives_idle = '60s'"


class Cursor(psycopg.ClientCursor[Any]):
    """libpq quotes the values into the statement, so the server infers their types."""

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        if self.connection.pgconn.transaction_status != TransactionStatus.IDLE:
            return super().execute(query, params, **options)
        # Statements that are sent together share a transaction, which a BEGIN among them keeps.
        super().execute(_SET_LOCAL + query, params, **options)
        return self.set_result(len(_SETTINGS))


class _TextDumper(StrDumperUnknown):
    """PostgreSQL's text cannot hold NUL. This escape keeps the order and the prefixes of texts."""

    def dump(self, obj: str) -> Buffer | None:
        return obj.replace("\1", "\1\2").replace("\0", "\1\1").encode()


class _TextLoader(Loader):
    def load(self, data: Buffer) -> str:
        return str(data, "utf-8").replace("\1\1", "\0").replace("\1\2", "\1")


class _FlagDumper(Dumper):
    def dump(self, obj: bool) -> bytes:
        return b"1" if obj else b"0"

    def quote(self, obj: bool) -> bytes:
        return self.dump(obj)


class _NumberLoader(Loader):
    """A sum of integers is `numeric`, which would become a Decimal."""

    def load(self, data: Buffer) -> float:
        text = bytes(data)
        return int(text) if text.lstrip(b"-").isdigit() else float(text)


_ADAPTERS = AdaptersMap(psycopg.adapters)
_ADAPTERS.register_dumper(str, _TextDumper)
_ADAPTERS.register_dumper(bool, _FlagDumper)
_ADAPTERS.register_loader("text", _TextLoader)
_ADAPTERS.register_loader("numeric", _NumberLoader)


class Pool:
    """It connects on demand, so a failure reaches the caller with the server's own words."""

    def __init__(self, url: str) -> None:
        self.name = without_password(url)
        try:
            self._parameters: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url)
        except psycopg.Error as error:
            raise BadInput(f"{self.name} is not a PostgreSQL URL: {_words(error)}") from None
        self._parameters["client_encoding"] = "UTF8"
        if _needs_tls(self._parameters):
            self._parameters["sslmode"] = "require"
        self._idle: list[Connection] = []
        self._places = threading.Semaphore(POOL_SIZE)
        self._is_closed = False
        weakref.finalize(self, _close_all, self._idle, os.getpid())

    def connect(self) -> Connection:
        connection = psycopg.connect(
            **self._parameters, autocommit=True, context=_ADAPTERS, cursor_factory=Cursor
        )
        try:
            if connection.info.parameter_status("standard_conforming_strings") != "on":
                # It decides how a whole message is read. Poolers keep it apart for each client.
                connection.execute("SET standard_conforming_strings = on")
            if is_direct(connection):
                connection.execute(_WITHOUT_A_POOLER)
        except BaseException:
            connection.close()
            raise
        return connection

    def run(
        self, action: Callable[[Connection], T], may_repeat: Callable[[], bool] = lambda: True
    ) -> T:
        """An open transaction is rolled back. If an idle connection has died, another is tried."""
        with self._places:
            try:
                while connection := self._take_idle():
                    try:
                        return self._run_on(connection, action)
                    except psycopg.Error:
                        if not (connection.closed and may_repeat()):
                            raise
                return self._run_on(self.connect(), action)
            except psycopg.Error as error:
                raise self.explain(error) from None

    def explain(self, error: BaseException) -> BaseException:
        """Translate a failure of the server or the network. Other errors stay as they are."""
        match error:
            case errors.LockNotAvailable():
                return locked(self.name)
            case psycopg.OperationalError() if "does not support SSL" in str(error):
                return Unavailable(
                    f"{self.name} offers no encryption. Turn on its `ssl`. On a network that is "
                    "private already, add ?sslmode=disable to the URL."
                )
            case errors.ProgramLimitExceeded():
                return BadInput(f"A value is too long for PostgreSQL: {_words(error)}")
            case (
                psycopg.OperationalError()
                | errors.IdleInTransactionSessionTimeout()
                | errors.InsufficientPrivilege()
                | errors.ReadOnlySqlTransaction()
            ):
                return Unavailable(f"Cannot use {self.name}: {_words(error)}")
        return error

    def close(self) -> None:
        self._is_closed = True
        while connection := self._take_idle():
            connection.close()

    def _take_idle(self) -> Connection | None:
        with suppress(IndexError):
            return self._idle.pop()
        return None

    def _run_on(self, connection: Connection, action: Callable[[Connection], T]) -> T:
        try:
            return action(connection)
        except errors.ReadOnlySqlTransaction:  # After a failover, a new one may find the primary.
            connection.close()
            raise
        finally:
            with suppress(psycopg.Error):
                if connection.pgconn.transaction_status != TransactionStatus.ACTIVE:
                    connection.rollback()
            if connection.pgconn.transaction_status == TransactionStatus.IDLE:
                self._idle.append(connection)
            else:
                connection.close()
            if self._is_closed:
                self.close()


def is_direct(connection: Connection) -> bool:
    """A pooler makes up the process id that it gives its clients."""
    return bool(last_row(connection, "SELECT pg_backend_pid()")[0] == connection.info.backend_pid)


def _needs_tls(parameters: dict[str, Any]) -> bool:
    """libpq's own default would fall back to plain text, for whoever is in the way."""

    def given(name: str) -> str:
        return str(parameters.get(name) or os.environ.get(f"PG{name.upper()}", ""))

    hosts = f"{given('host')},{given('hostaddr')}".split(",")
    return not (given("sslmode") or all(map(_is_this_machine, hosts)))


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host in ("", "localhost") or host.startswith(("/", "@"))


def _close_all(connections: list[Connection], pid: int) -> None:
    while connections and os.getpid() == pid:  # A fork must not end its parent's sessions.
        connections.pop().close()


def last_row(connection: Connection, statements: str, values: Any = None) -> Any:
    """Send several statements at once. Returns the first row of the last that gave rows."""
    cursor, row = connection.execute(statements, values), None
    while True:
        if cursor.description:
            row = cursor.fetchone()
        if not cursor.nextset():
            return row


def _words(error: BaseException) -> str:
    said = str(error).partition("\n")[0].rpartition("failed: ")[2].removeprefix("FATAL:")
    return f"{one_line(redact(said), 300).strip().rstrip('.')}."
