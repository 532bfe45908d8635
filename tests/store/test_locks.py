"""A step may open the database's own files, though closing one drops all of SQLite's locks."""

import itertools
import os
import subprocess
import sys
from contextlib import closing

import pytest

from csconsole.store import notes
from csconsole.store.database import Store
from csconsole.store.sqlite import locks
from csconsole.store.sqlite.engine_lock import EngineLock
from tests.support.checkout import ROOT

pytestmark = [
    pytest.mark.sqlite_only,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's locks of one descriptor"),
]

PRELUDE = """
import os, pathlib, sys, time
from csconsole.store import notes
from csconsole.store.database import Store
from csconsole.store.sqlite import file
file.LOCK_TIMEOUT_SECONDS = 0.2
store = Store(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "db/test.sqlite3")) as opened:
        yield opened


def read_every_file(store):
    for file in store.path.parent.iterdir():
        file.read_bytes()


def in_another_process(store, code):
    command = [sys.executable, "-c", PRELUDE + code, store.path]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_no_other_process_writes_in_the_middle_of_a_change(store):
    def change(sql):
        notes.put(sql, "ours", "kept")
        read_every_file(store)
        return in_another_process(store, "store.write(notes.put, 'theirs', 'lost')")

    assert "is locked by another process" in store.write(change).stderr
    assert in_another_process(store, "store.write(notes.put, 'later', 'kept')").returncode == 0
    found = [store.peek(notes.get, name) for name in ("ours", "theirs", "later")]
    assert found == ["kept", None, "kept"]


def test_no_other_process_moves_the_pages_that_a_reader_has_yet_to_read(store):
    rewrite = "for n in range(40): store.write(notes.put, 'big', str(n % 10) * 300_000)"
    store.write(notes.put, "big", "x" * 300_000)

    def query(sql):
        sql.value("SELECT count(*) FROM jobs")
        read_every_file(store)
        assert in_another_process(store, rewrite).returncode == 0
        return set(notes.get(sql, "big"))

    assert store.read(query) == {"x"}
    assert set(store.peek(notes.get, "big")) == {"9"}


def test_others_still_see_the_engine(store):
    look = """
from csconsole.store.sqlite.engine_lock import EngineLock
holder = EngineLock(store.path).holder()
print(holder and holder.pid)
"""
    lock = EngineLock(store.path)
    assert lock.acquire()
    read_every_file(store)
    seen = in_another_process(store, look).stdout
    lock.release()
    assert (seen, in_another_process(store, look).stdout) == (f"{os.getpid()}\n", "None\n")


def test_a_forked_child_keeps_no_lock_of_a_writer_that_has_died(store):
    dies = """
def change(sql):
    if os.fork():
        os._exit(0)
    sys.stdin.read()
    os._exit(0)
store.write(change)
"""
    command = [sys.executable, "-c", PRELUDE + dies, store.path]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE) as parent:
        assert parent.wait() == 0
        store.write(notes.put, "a", "b")


def test_a_store_may_be_collected_while_another_is_closed(tmp_path, monkeypatch):
    path = tmp_path / "db.sqlite3"
    collected, closed = locks.InUse(path), locks.InUse(path)
    collected.end(lambda: None)
    ends, hash_of = [], type(path).__hash__

    def collect_at(nth):
        calls = itertools.count()
        return lambda path: (next(calls) == nth and collected.end(lambda: None)) or hash_of(path)

    for nth in range(8):  # The collector can start wherever Python code runs, as in a hash.
        with monkeypatch.context() as patch:
            patch.setattr(type(path), "__hash__", collect_at(nth))
            closed.end(lambda: ends.append("closed"))
    assert len(ends) == 8
