import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store import database, migrations, notes
from csconsole.store.database import Store
from csconsole.store.sql import Sql
from tests.support.checkout import ROOT
from tests.support.waiting import wait_for


@pytest.fixture
def path(tmp_path):
    return tmp_path / "db" / "test.sqlite3"


@pytest.fixture
def store(path):
    with closing(Store(path)) as opened:
        yield opened


def test_the_schema_file_is_todays_schema(store):
    written = ROOT / "db" / "schema.sql"
    assert store.read(migrations.describe_schema) == written.read_text(), "run `make schema`"


def test_commits_are_synced_and_the_files_are_private(store, path):
    assert store.write(Sql.value, "PRAGMA synchronous") == 2  # FULL
    assert store.write(Sql.value, "PRAGMA journal_mode") == "wal"
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_the_last_store_to_close_leaves_one_whole_file(store, path):
    Store(path).close()
    assert Path(f"{path}-wal").exists()
    store.close()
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


def test_everyone_in_a_commit_returns_though_nobody_writes_after_it(store):
    returned = []

    def write(number):
        returned.append(store.write(lambda sql: number))

    def lead(sql):
        for number in range(8):
            threading.Thread(target=write, args=[number], daemon=True).start()
        wait_for(lambda: len(store._waiting) == 8)

    store.write(lead)
    wait_for(lambda: len(returned) == 8)
    assert sorted(returned) == list(range(8))


def test_a_writer_commits_alone_when_the_rest_of_the_last_commit_stay_away(store):
    store._expected = 8
    change = [Sql.run, "CREATE TABLE alone (x)"]
    threading.Thread(target=store.write, args=change, daemon=True).start()
    wait_for(lambda: store.peek(Sql.value, "SELECT 1 FROM sqlite_master WHERE name = 'alone'"))


def test_the_wal_stays_small_beside_a_reader_that_keeps_polling(store, path):
    with closing(Store(path, read_only=True)) as console:
        for number in range(100):
            store.write(notes.put, "big", f"{number % 10}" * 300_000)
            assert console.read(notes.get, "big")
        assert Path(f"{path}-wal").stat().st_size <= database.WAL_LIMIT_BYTES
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
