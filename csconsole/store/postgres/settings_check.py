"""What `check` warns of in a server's settings and in the way to it."""

from collections.abc import Iterator
from ipaddress import ip_address

from csconsole.store.sql import Row, Sql


def warnings(sql: Sql) -> list[str]:
    (server,) = sql.rows(
        """SELECT current_setting('fsync') AS fsync, current_setting('autovacuum') AS autovacuum,
        host(inet_client_addr()) AS client, ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"""
    )
    return list(_warnings(server))


def _warnings(server: Row) -> Iterator[str]:
    if server["fsync"] == "off":
        yield "The server has fsync = off, so a power cut can lose jobs or repeat an action."
    if server["autovacuum"] == "off":
        yield "The server has autovacuum = off, so the database will grow and slow down."
    if server["client"] and not (server["ssl"] or ip_address(server["client"]).is_loopback):
        yield "Prompts and outputs cross the network unencrypted. Add ?sslmode=verify-full."
