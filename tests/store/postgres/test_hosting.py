"""Servers as others run them: shared, pooled, replicated, far away or old."""

import os
import shutil
import socket
import subprocess
from contextlib import closing, suppress

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store import notes
from csconsole.store.database import Store
from csconsole.store.sql import Sql
from tests.support.servers.postgres import PASSWORD
from tests.support.waiting import wait_for

PGBOUNCER = shutil.which("pgbouncer", path=f"{os.environ.get('PATH')}:/usr/sbin")
CODE = """
    @pipeline
    def p(job):
        job.ask("write", role="writer", prompt="Write.")
        return job.once("post", lambda key: note("posted"))
"""


@pytest.fixture
def pooled_url(postgres_server, url):
    """PgBouncer in transaction mode, where all clients share one session."""
    import psycopg

    if not PGBOUNCER:
        pytest.skip("it needs PgBouncer (apt install pgbouncer)")
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        port = free.getsockname()[1]
    (postgres_server.folder / "users").write_text(f'"csconsole" "{PASSWORD}"\n')
    (postgres_server.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres_server.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = plain\nauth_file = users\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    pooled = url.replace(f":{postgres_server.port}/", f":{port}/")

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(pooled):
            return True

    with subprocess.Popen([PGBOUNCER, "-q", "pgbouncer.ini"], **postgres_server.as_owner) as pooler:
        try:
            wait_for(answers, "PgBouncer")
            yield pooled
        finally:
            pooler.kill()


def test_jobs_run_through_a_pooler_and_leave_nothing_in_its_sessions(sandbox, pooled_url):
    import psycopg

    left = """SELECT name FROM pg_settings WHERE source = 'session' AND name != 'application_name'
        UNION SELECT pg_listening_channels()"""
    with psycopg.connect(pooled_url, autocommit=True) as neighbour:
        sandbox.write(CODE, engine={"database": pooled_url})
        assert sandbox.finish("p").job.result == 1
        assert neighbour.execute(left).fetchall() == []
        neighbour.execute("SET search_path = theirs")
        assert sandbox.finish("p").job.result == 2
    sandbox.close_workspace()


def test_a_role_needs_nothing_but_its_schema(postgres_server, tmp_path):
    url = postgres_server.new_database(with_tables=False)
    postgres_server.run(f"ALTER DATABASE {url.rpartition('/')[2]} OWNER TO admin")
    with pytest.raises(Refused, match="permission denied"):
        Store(tmp_path, url=url)
    postgres_server.run("CREATE SCHEMA csconsole AUTHORIZATION csconsole", url)
    with closing(Store(tmp_path, url=url)) as store:
        store.write(notes.put, "a", "b")


def test_every_table_can_be_written_under_logical_replication(postgres_server, url, store):
    postgres_server.run("CREATE PUBLICATION everything FOR ALL TABLES", url)
    tables = postgres_server.run("SELECT tablename FROM pg_publication_tables", url)
    assert len(tables) > 30
    for (table,) in tables:
        store.write(Sql.run, f"DELETE FROM {table} WHERE 1 = 0")


def test_a_server_on_another_machine_must_encrypt_unless_the_url_says_otherwise(url, tmp_path):
    far = url.replace("127.0.0.1", "db.example") + "?hostaddr=127.0.0.1"  # No name is looked up.
    with pytest.raises(Refused, match=r"offers no encryption.*sslmode=disable"):
        Store(tmp_path, url=far)
    Store(tmp_path, url=f"{far}&sslmode=disable").close()


def test_an_old_server_is_refused_by_name(url, tmp_path, monkeypatch):
    monkeypatch.setattr("psycopg.ConnectionInfo.server_version", 130_021)
    with pytest.raises(BadInput, match="PostgreSQL 13, and csconsole needs 14"):
        Store(tmp_path, url=url)


def test_a_change_made_in_psql_is_not_overwritten(postgres_server, url, store):
    store.write(notes.put, "count", "1")
    postgres_server.run("UPDATE csconsole.notes SET value = '2' WHERE name = 'count'", url)
    assert store.write(notes.get, "count") == "2"
