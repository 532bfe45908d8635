import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from csconsole.store import cores, notes
from csconsole.store.database import Store
from tests.support.waiting import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux ties threads to cores")


@pytest.fixture
def store(tmp_path):
    cores._sched_getcpu.cache_clear()
    with closing(Store(tmp_path / "test.sqlite3")) as opened:
        yield opened
    cores._sched_getcpu.cache_clear()


def share_a_commit(store, meanwhile=lambda thread_id: None):
    """Returns the cores that the follower may use afterwards."""
    started = []

    def follow():
        started.append(threading.get_native_id())
        store.write(notes.put, "follower", "was here")
        return os.sched_getaffinity(0)

    def lead(sql):
        follower = pool.submit(follow)
        wait_for(lambda: store._waiting)
        meanwhile(*started)
        return follower

    with ThreadPoolExecutor() as pool:
        return store.write(lead).result()


def test_a_writer_is_tied_to_the_leader_s_core_only_while_it_waits(store):
    allowed = os.sched_getaffinity(0)
    share_a_commit(store)
    core = store._core
    assert core in allowed

    def until_tied(thread_id):
        wait_for(lambda: os.sched_getaffinity(thread_id) == {core})

    assert share_a_commit(store, until_tied) == allowed == os.sched_getaffinity(0)


def test_a_writer_takes_the_cores_that_the_process_was_given_while_it_waited(store):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(os.getpid(), {min(allowed)})
    try:
        share_a_commit(store)
        widened = share_a_commit(store, lambda _: os.sched_setaffinity(os.getpid(), allowed))
    finally:
        os.sched_setaffinity(os.getpid(), allowed)
    assert widened == allowed


@pytest.mark.parametrize("lack", ["ctypes", "sched_getaffinity", "sched_setaffinity"])
def test_commits_are_shared_where_no_core_can_be_chosen(store, monkeypatch, lack):
    def refuse(*args):
        raise PermissionError

    with monkeypatch.context() as sandbox:
        if lack == "ctypes":
            sandbox.setitem(sys.modules, lack, None)
        else:
            sandbox.setattr(os, lack, refuse)
        assert cores.current() is None
    share_a_commit(store)
    share_a_commit(store)
    assert (store._core, store.read(notes.get, "follower")) == (None, "was here")
