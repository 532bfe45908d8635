"""A real server that restarts, drops connections and loses answers, and clients that freeze."""

import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store import database, notes
from csconsole.store.database import Store
from csconsole.store.jobs import queue
from csconsole.store.sql import Gone, InDoubt, Sql, Unavailable
from csconsole.values.records import NewJob
from tests.support.checkout import ROOT
from tests.support.servers.postgres import PASSWORD, Proxy
from tests.support.waiting import wait_for


def add_one(sql):
    """It reads and then writes, so it shows both a repeat and a missing lock."""
    number = int(notes.get(sql, "count") or 0) + 1
    notes.put(sql, "count", str(number))
    return number


@pytest.fixture
def proxy(postgres_server):
    with closing(Proxy(postgres_server)) as running:
        yield running


@pytest.fixture
def far(proxy, url, tmp_path):
    with closing(Store(tmp_path / "far", url=proxy.url_for(url))) as opened:
        yield opened


@pytest.mark.parametrize("lost", ["answer", "request"])
def test_a_commit_that_is_cut_off_is_applied_once(far, proxy, store, lost):
    proxy.lose = [lost, lost]
    assert [far.persist(add_one) for _ in range(3)] == [1, 2, 3]
    assert (proxy.lose, store.peek(notes.get, "count")) == ([], "3")


def test_a_command_is_told_the_truth_about_a_commit_that_is_cut_off(far, proxy, monkeypatch):
    proxy.lose = ["answer", "request"]
    assert far.write(add_one) == 1
    with pytest.raises(Unavailable) as failure:
        far.write(add_one)
    assert (failure.type, far.peek(notes.get, "count")) == (Unavailable, "1")

    monkeypatch.setattr(database, "DOUBT_TIMEOUT_SECONDS", 0.3)
    proxy.lose, proxy.goes_down = ["answer"], True
    with pytest.raises(InDoubt, match="may or may not be stored"):
        far.write(add_one)


def test_a_lost_answer_is_settled_after_an_outage_and_later_commits(far, proxy, store):
    proxy.lose, proxy.goes_down = ["answer"], True
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(far.persist, add_one)
        wait_for(lambda: far.trouble)
        assert store.write(add_one) == 2
        proxy.is_down = proxy.goes_down = False
    assert (waiting.result(), far.write(add_one), far.trouble) == (1, 3, None)


def test_writers_on_several_machines_count_right_through_crashes_and_dropped_connections(
    postgres_server, url, store, far, proxy
):
    given, enough = [], threading.Event()

    def count(writer):
        while not enough.is_set():
            given.append(writer.persist(add_one))
            assert writer.retrying_reads.peek(notes.get, "count")

    def restart(crash):
        postgres_server.stop(crash)
        postgres_server.start()

    def lose_answers():
        proxy.lose += ["answer", "request"] * 2
        wait_for(lambda: not proxy.lose)

    faults = [postgres_server.drop_connections, lose_answers]
    faults += [lambda: restart(crash=True), lambda: restart(crash=False), lambda: None]
    with ThreadPoolExecutor(6) as threads:
        counting = [threads.submit(count, writer) for writer in (store, far) * 3]
        try:
            for fault in faults:
                wait_for(lambda goal=len(given) + 20: len(given) > goal)  # noqa: B008
                fault()
        finally:
            enough.set()
    assert [each.exception() for each in counting] == [None] * 6
    assert sorted(given) == list(range(1, int(store.peek(notes.get, "count")) + 1))


def test_an_idle_connection_that_was_dropped_is_not_noticed(postgres_server, store):
    for use in (lambda: store.write(add_one), lambda: store.read(notes.get, "count")):
        postgres_server.drop_connections()
        assert use() in (1, "1")


def test_a_change_that_the_server_refuses_spoils_no_other_in_its_commit(store):
    def refused(sql):
        add_one(sql)
        queue.add(sql, 1.0, NewJob("p", "".join(map(chr, range(256, 9000))), "key", "{}"))

    def lead(sql):
        for at, change in enumerate((add_one, refused, add_one), 1):
            others.append(threads.submit(store.write, change))
            wait_for(lambda at=at: len(store._commits._waiting) == at)

    others = []
    with ThreadPoolExecutor() as threads:
        store.write(lead)
    assert (others[0].result(), others[2].result()) == (1, 2)
    assert isinstance(others[1].exception(), BadInput)


FREEZE = """
import os, pathlib, signal, sys
from csconsole.store import notes
from csconsole.store.database import Store

def change(sql):
    notes.put(sql, "count", str(int(notes.get(sql, "count") or 0) + 10))
    if not froze:
        froze.append(True)
        print("frozen", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)

froze = []
Store(pathlib.Path("unused"), url=sys.argv[1]).persist(change)
"""


def test_a_client_that_freezes_in_a_write_blocks_nobody_and_repeats_it_on_waking(store, url):
    command = [sys.executable, "-c", FREEZE, url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as client:
        try:
            assert client.stdout.readline() == b"frozen\n"
            assert store.write(add_one) == 1
        finally:
            client.send_signal(signal.SIGCONT)
    assert (client.returncode, store.peek(notes.get, "count")) == (0, "11")


def test_another_machines_commit_wakes_a_listener_also_after_a_dropped_connection(
    postgres_server, store, far
):
    with closing(store.database.wake_up()) as wake_up, ThreadPoolExecutor() as threads:
        for wake in (postgres_server.drop_connections, lambda: far.write(add_one), wake_up.send):
            assert wake_up.listen()
            waiting = threads.submit(wake_up.wait, 50)
            wake()
            waiting.result(40)
    before = store.version()
    far.write(notes.get, "count")
    assert store.version() == before
    far.write(add_one)
    assert store.version() != before


@pytest.mark.parametrize(
    "loss",
    [
        "DROP SCHEMA csconsole CASCADE",
        "UPDATE csconsole.store_state SET identity = gen_random_uuid()",
        "UPDATE csconsole.store_state SET version = version - 1",
    ],
)
def test_nothing_is_acknowledged_once_the_database_is_another(postgres_server, url, store, loss):
    store.write(add_one)
    postgres_server.run(loss, url)
    with pytest.raises(Gone, match="dropped, replaced or set back"):
        store.write(add_one)
    assert store.is_gone()


def test_a_machine_with_a_wrong_clock_runs_no_jobs(store, monkeypatch):
    real = time.time
    for error in (60, -60):
        monkeypatch.setattr(time, "time", lambda error=error: real() + error)
        store.database.checks_clock = False
        store.write(add_one)  # An operator can still pause.
        store.database.checks_clock = True
        with pytest.raises(Unavailable, match=r"clock is .* off"):
            store.write(add_one)


def test_commits_wait_for_the_disk_whatever_the_servers_default(postgres_server, url, tmp_path):
    postgres_server.run(f"ALTER DATABASE {url.rpartition('/')[2]} SET synchronous_commit = off")
    with closing(Store(tmp_path, url=url)) as store:
        assert store.write(Sql.value, "SELECT current_setting('synchronous_commit')") == "on"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (PASSWORD, "wrong-Passw0rd", "password authentication failed"),
        ("/test_", "/other_", "does not exist"),
        ("/test_", "/test?nonsense=", "not a PostgreSQL URL"),
    ],
)
def test_a_wrong_url_gets_the_reason_and_never_the_password(url, tmp_path, old, new, said):
    with pytest.raises((BadInput, Refused), match=said) as failure:
        Store(tmp_path, url=url.replace(old, new))
    assert PASSWORD not in str(failure.value)
    assert "Passw0rd" not in str(failure.value)


def test_another_releases_database_is_left_alone(postgres_server, url, tmp_path):
    postgres_server.run("UPDATE csconsole.store_state SET format = 99", url)
    with pytest.raises(BadInput, match="from a newer release"):
        Store(tmp_path, url=url)


LAZY = """
import sys
import csconsole.workspace.health
assert not {"psycopg", "sqlglot"} & sys.modules.keys()
import peewee
own = peewee.PostgresqlDatabase(sys.argv[1])
with own.atomic():
    assert own.execute_sql("SELECT 7").fetchone() == (7,)
assert own.is_connection_usable()
"""


def test_the_driver_is_not_imported_at_the_start_but_a_pipelines_own_peewee_gets_it(url):
    subprocess.run([sys.executable, "-c", LAZY, url], check=True, cwd=ROOT)
