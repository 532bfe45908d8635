import gc
import re
import shutil
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store import migrations, notes
from csconsole.store.database import Store
from csconsole.store.group_commit import STARTS_A_COMMIT
from csconsole.store.sql import Gone, Sql
from csconsole.store.sqlite.file import CHECKPOINT_BYTES
from tests.support.checkout import ROOT
from tests.support.waiting import wait_for
from tests.support.write_schema import describe_schema

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def path(tmp_path):
    return tmp_path / "db" / "test.sqlite3"


@pytest.fixture
def store(path):
    with closing(Store(path)) as opened:
        yield opened


def test_the_schema_file_is_todays_schema(store):
    written = ROOT / "db" / "schema.sql"
    assert store.read(describe_schema) == written.read_text(), "run `make schema`"


def test_commits_are_synced_and_the_files_are_private(store, path):
    assert store.write(Sql.value, "PRAGMA synchronous") == 2  # FULL
    assert store.write(Sql.value, "PRAGMA journal_mode") == "wal"
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_the_last_store_to_close_leaves_one_whole_file(store, path):
    Store(path).close()
    assert Path(f"{path}-wal").exists()
    store.close()
    assert list(path.parent.iterdir()) == [path]


def test_a_store_that_is_dropped_is_closed(path):
    Store(path).write(notes.put, "a", "b")
    gc.collect()
    assert list(path.parent.iterdir()) == [path]


def test_a_change_that_fails_is_undone_whole_and_spoils_no_other_in_its_commit(store):
    failed = []

    def change(sql, number):
        notes.put(sql, str(number), "kept")
        if number % 3 == 0:
            raise ValueError(number)

    def write(first):
        for number in range(first, 240, 8):
            try:
                store.write(change, number)
            except ValueError as error:
                failed.append((number, *error.args))

    threads = [threading.Thread(target=write, args=[first]) for first in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(failed) == [(number, number) for number in range(0, 240, 3)]
    assert all(bool(store.read(notes.get, str(n))) == bool(n % 3) for n in range(240))


@pytest.mark.parametrize("failing", [(), (0,), (8,), (2, 3, 8)])
def test_routine_changes_that_share_a_savepoint_are_each_made_once_or_not_at_all(store, failing):
    results, others = {}, []

    def change(sql, number):
        so_far = notes.get(sql, "order") or ""
        notes.put(sql, "order", f"{so_far}{number}")
        if number in failing:
            raise ValueError(number)
        return so_far

    def write(number):
        try:
            if number == 6:  # One that is not routine is never repeated.
                results[6] = store.write(lambda sql: others.append(6) or change(sql, 6))
            else:
                results[number] = store.persist_routine(lambda sql: change(sql, number))
        except ValueError as error:
            results[number] = error.args

    def lead(sql):
        for number in range(9):
            threading.Thread(target=write, args=[number], daemon=True).start()
            wait_for(lambda number=number: len(store._commits._waiting) > number)

    store.write(lead)
    wait_for(lambda: len(results) == 9)
    kept = "".join(str(number) for number in range(9) if number not in failing)
    assert (store.read(notes.get, "order"), others) == (kept, [6])
    assert results == {n: (n,) if n in failing else kept.partition(str(n))[0] for n in range(9)}


def test_everyone_in_a_commit_returns_though_nobody_writes_after_it(store):
    returned = []

    def write(number):
        returned.append(store.write(lambda sql: number))

    def lead(sql):
        for number in range(8):
            threading.Thread(target=write, args=[number], daemon=True).start()
        wait_for(lambda: len(store._commits._waiting) == 8)

    store.write(lead)
    wait_for(lambda: len(returned) == 8)
    assert sorted(returned) == list(range(8))


def test_work_under_way_goes_before_a_backlog_of_starts(store):
    order, starts = [], 2 * STARTS_A_COMMIT + 1
    start = [lambda sql: order.append("start"), True]
    threads = [threading.Thread(target=store.persist_routine, args=start) for _ in range(starts)]
    threads.append(threading.Thread(target=store.persist, args=[lambda sql: order.append("step")]))

    def lead(sql):
        for thread in threads:
            thread.start()
        wait_for(lambda: len(store._commits._starting) == starts and store._commits._waiting)

    store.write(lead)
    for thread in threads:
        thread.join()
    assert order == ["step", *["start"] * starts]


def test_writers_sleep_without_waking_while_another_commits(store):
    def wakings():
        files = (Path(f"/proc/self/task/{thread.native_id}/status") for thread in threads)
        return [re.search(r"\nvoluntary_ctxt_switches:.*", f.read_text())[0] for f in files]

    def are_asleep():
        before = wakings()
        time.sleep(0.2)  # Long enough for any poll to show.
        return wakings() == before

    def lead(sql):
        for thread in threads:
            thread.start()
        wait_for(are_asleep, "writers that sleep", 10)

    if sys.platform != "linux":
        pytest.skip("only Linux counts a thread's wakings")
    threads = [threading.Thread(target=store.write, args=[notes.put, "a", "b"]) for _ in range(50)]
    store.write(lead)
    for thread in threads:
        thread.join()


def test_a_writer_that_is_interrupted_as_it_waits_holds_up_nobody(store):
    began, interrupted = threading.Event(), threading.Event()

    def lead(sql):
        began.set()
        wait_for(lambda: store._commits._waiting)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        interrupted.wait()

    if threading.current_thread() is not threading.main_thread():
        pytest.skip("signals reach only the main thread")
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    threading.Thread(target=store.write, args=[lead]).start()
    began.wait()
    with pytest.raises(KeyboardInterrupt):
        store.write(notes.put, "cut short", "yes")
    signal.signal(signal.SIGUSR1, before)
    interrupted.set()
    assert store.write(notes.get, "cut short") is None


def test_no_other_connection_can_write_during_a_checkpoint(path, monkeypatch):
    """SQLite before 3.51.3 can lose a commit when one does."""
    could_write, connect = [], sqlite3.connect

    def try_to_write(statement):
        if "wal_checkpoint" in statement:
            with closing(connect(path, timeout=0)) as other, suppress(sqlite3.OperationalError):
                could_write.append(False)
                other.execute("BEGIN IMMEDIATE")
                could_write.append(True)

    def traced(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(try_to_write)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    with closing(Store(path)) as store:
        assert store.write(Sql.value, "PRAGMA wal_autocheckpoint") == 0
        for number in range(40):
            store.write(notes.put, "big", f"{number % 10}" * 300_000)
    assert set(could_write) == {False}


@pytest.mark.parametrize("suffix", ["", "-wal"])
@pytest.mark.parametrize("replaced", [False, True])
def test_nothing_is_acknowledged_once_the_file_is_gone(store, path, suffix, replaced):
    assert not store.is_gone()
    Path(f"{path}{suffix}").unlink()
    if replaced:
        Path(f"{path}{suffix}").touch()
    assert store.is_gone()
    with pytest.raises(Gone, match="deleted, moved or replaced"):
        store.write(notes.put, "a", "b")


def test_what_a_deleted_wal_held_is_saved(store, path, tmp_path):
    store.write(notes.put, "kept", "yes")
    Path(f"{path}-wal").unlink()
    with pytest.raises(Gone):
        store.write(notes.put, "a", "b")
    with closing(Store(Path(shutil.copy(path, tmp_path / "copy.sqlite3")))) as copy:
        assert copy.read(notes.get, "kept") == "yes"


def test_the_wal_stays_small_beside_a_reader_that_keeps_polling(store, path):
    with closing(Store(path, read_only=True)) as console:
        for number in range(100):
            store.write(notes.put, "big", f"{number % 10}" * 300_000)
            assert console.read(notes.get, "big")
        assert Path(f"{path}-wal").stat().st_size <= 2 * CHECKPOINT_BYTES
        with pytest.raises(Refused, match="read-only"):
            console.write(notes.put, "a", "b")


def test_a_copy_is_taken_before_a_migration_and_a_failed_one_changes_nothing(
    store, path, monkeypatch
):
    store.write(notes.put, "kept", "yes")
    store.close()
    released = list(migrations.UPGRADES)
    monkeypatch.setattr(migrations, "UPGRADES", [*released, ("DELETE FROM notes", "NOT SQL")])
    with pytest.raises(sqlite3.OperationalError):
        Store(path)
    monkeypatch.setattr(migrations, "UPGRADES", [*released, ("UPDATE notes SET value = 'new'",)])
    with closing(Store(path)) as upgraded:
        assert upgraded.read(notes.get, "kept") == "new"

    monkeypatch.undo()
    with closing(Store(Path(f"{path}.format-{migrations.current_version()}"))) as copy:
        assert copy.read(notes.get, "kept") == "yes"
    before = path.read_bytes()
    with pytest.raises(BadInput, match="from a newer release"):
        Store(path)
    assert path.read_bytes() == before


def test_another_programs_database_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE things (name)")
    before = (tmp_path / "other.db").read_bytes()
    with pytest.raises(BadInput, match="not a csconsole database"):
        Store(tmp_path / "other.db")
    assert (tmp_path / "other.db").read_bytes() == before


def test_an_old_sqlite_is_refused_by_name(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    with pytest.raises(BadInput, match=r"SQLite 3\.34\.1, and csconsole needs 3\.35"):
        Store(path)
