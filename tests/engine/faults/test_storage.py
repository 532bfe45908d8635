"""A full disk, a locked database and a damaged file, under the real daemon."""

import resource
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.engine.faults.gated import CODE
from tests.support.measuring import query
from tests.support.processes import engine_pid
from tests.support.waiting import wait_for

pytestmark = pytest.mark.sqlite_only


def alarms(sandbox):
    return [condition.message for condition in sandbox.status().conditions if condition.alarm]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's locks of one descriptor")
def test_a_step_that_reads_the_database_files_does_not_part_the_engine_from_them(sandbox):
    sandbox.write(
        CODE
        + """
    @pipeline
    def archive(job):
        job.step("read", lambda: [len(file.read_bytes()) for file in HERE.glob("db/*")])
    """
    )
    sandbox.daemon()
    for name in ("archive", "quick", "quick"):
        sandbox.wait_until(sandbox.enqueue(name), "done")
        sandbox.close_workspace()
        assert Path(f"{sandbox.database_path}-wal").exists()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_full_disk_stops_new_work_says_so_and_recovers(sandbox):
    sandbox.write(CODE)
    first = sandbox.enqueue("gated")
    engine = sandbox.daemon()
    sandbox.wait_at("second")
    _, most = resource.prlimit(engine_pid(sandbox), resource.RLIMIT_FSIZE)
    resource.prlimit(
        engine_pid(sandbox), resource.RLIMIT_FSIZE, (4096, most)
    )  # it can write no page now
    second = sandbox.enqueue("quick")
    sandbox.open("second")
    assert "disk is full" in wait_for(lambda: alarms(sandbox))[0]
    wait_for(lambda: "disk is full" in engine.log())
    assert (sandbox.notes, sandbox.status().healthy) == (["first", "at second"], False)

    resource.prlimit(engine_pid(sandbox), resource.RLIMIT_FSIZE, (most, most))
    sandbox.wait_until(first, "done")
    sandbox.wait_until(second, "done")
    wait_for(lambda: sandbox.status().healthy)
    assert sorted(sandbox.notes) == ["at second", "first", f"quick {second}", "third"]


def test_a_database_locked_by_someone_else_is_waited_out(sandbox):
    sandbox.write(CODE)
    job_id = sandbox.enqueue("gated")
    sandbox.daemon()
    sandbox.wait_at("second")
    with closing(sqlite3.connect(sandbox.database_path, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        sandbox.open("second")
        assert "locked" in wait_for(lambda: alarms(sandbox))[0]
        assert "third" not in sandbox.notes
    assert sandbox.wait_until(job_id, "done").attempts == 1
    assert sandbox.notes == ["first", "at second", "third"]


@pytest.mark.parametrize("damage_from", [0, 100])
def test_a_corrupt_file_is_reported_and_never_replaced(sandbox, damage_from):
    sandbox.write(CODE)
    sandbox.enqueue("quick")
    database = sandbox.database_path
    sandbox.close_workspace()
    damaged = database.read_bytes()[:damage_from] + b"\xff" * 200_000
    database.write_bytes(damaged)
    done = sandbox.cli("--daemon", "--drain")
    assert (done.returncode, "is corrupt" in done.stderr) == (2, True)
    assert database.read_bytes() == damaged


def test_damage_met_in_mid_job_stops_new_work_and_is_reported(sandbox):
    sandbox.write(CODE)
    sandbox.enqueue("gated")
    sandbox.close_workspace()
    ((page,),) = query(sandbox, "SELECT rootpage FROM sqlite_master WHERE name = 'steps'")
    with sandbox.database_path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    sandbox.daemon()
    assert "is corrupt" in wait_for(lambda: alarms(sandbox))[0]
    assert sandbox.notes == ["first"]
