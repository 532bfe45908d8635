"""The database is deleted, moved or replaced under a process that is working on it."""

import shutil
from pathlib import Path

import pytest

from csconsole.store.sqlite.engine_lock import EngineLock
from tests.support.servers.webhook import webhook
from tests.support.waiting import wait_for

pytestmark = pytest.mark.sqlite_only

CODE = """
    @pipeline
    def post(job):
        job.step("write", gate, "write")
        job.once("publish", lambda key: note("published"))

    @pipeline
    def slow_post(job):
        job.once("publish", lambda key: (gate("act"), note("published")))
        job.once("announce", lambda key: note("announced"))
"""
SAID = "was deleted, moved or replaced"


def replace(database):
    shutil.copy(database, database.with_name("copy"))
    database.with_name("copy").replace(database)


LOSSES = {
    "deleted": Path.unlink,
    "moved": lambda database: database.rename(database.with_name("elsewhere")),
    "replaced": replace,
    "wal deleted": lambda database: Path(f"{database}-wal").unlink(),
    "folder deleted": lambda database: shutil.rmtree(database.parent),
}


@pytest.fixture
def hook(sandbox):
    with webhook() as made:
        sandbox.write(CODE, alerts={"urls": [made.url]})
        yield made


@pytest.mark.parametrize("loss", LOSSES)
def test_the_engine_publishes_nothing_more_and_says_why(sandbox, hook, loss):
    sandbox.enqueue("post")
    sandbox.close_workspace()
    daemon = sandbox.daemon()
    sandbox.wait_at("write")
    LOSSES[loss](sandbox.database_path)
    sandbox.open("write")  # at once, so that no timer has looked yet

    assert daemon.wait(60) == 3
    assert "published" not in sandbox.notes
    assert SAID in daemon.log().splitlines()[-1]
    assert "Traceback" not in daemon.log()
    (alert,) = hook.alerts
    assert alert.startswith("csconsole: The database is gone")
    assert SAID in alert


def test_a_run_stops_too(sandbox, hook):
    run = sandbox.spawn("run", "post")
    sandbox.wait_at("write")
    sandbox.database_path.unlink()
    sandbox.open("write")

    assert run.wait(60) == 1
    assert "published" not in sandbox.notes
    assert SAID in " ".join(run.log().split())
    assert len(hook.alerts) == 1


def test_no_engine_starts_on_a_new_file_until_the_last_act_has_ended(sandbox, hook):
    sandbox.enqueue("slow_post")
    sandbox.close_workspace()
    first = sandbox.daemon()
    sandbox.wait_at("act")
    standby = sandbox.spawn("--daemon")
    wait_for(lambda: "Waiting to take over" in standby.log())
    sandbox.database_path.parent.rename(sandbox.folder / "db.before")
    hook.wait()
    assert standby.wait(60) == 3

    lock = EngineLock(sandbox.database_path)
    assert not lock.acquire()
    sandbox.open("act")
    assert first.wait(60) == 3
    assert sandbox.notes == ["at act", "published"]
    assert lock.acquire()
    lock.release()


def test_an_attached_console_does_not_take_its_old_file_for_the_present(sandbox, hook):
    sandbox.daemon()
    assert sandbox.status().healthy
    sandbox.database_path.unlink()
    assert not sandbox.status().healthy
    assert "The database is gone" in [need.summary for need in sandbox.status().needs]
