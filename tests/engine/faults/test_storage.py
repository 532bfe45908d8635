"""A full disk, a locked database and a damaged file, under the real daemon."""

import resource
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.engine.faults.gated import CODE
from tests.support.measuring import query
from tests.support.waiting import wait_for


def alarms(desk):
    return [condition.message for condition in desk.status().conditions if condition.alarm]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's locks of one descriptor")
def test_a_step_that_reads_the_database_files_does_not_part_the_engine_from_them(desk):
    desk.write(
        CODE
        + """
    @pipeline
    def archive(job):
        job.step("read", lambda: [len(file.read_bytes()) for file in HERE.glob("db/*")])
    """
    )
    desk.daemon()
    for name in ("archive", "quick", "quick"):
        desk.wait_until(desk.enqueue(name), "done")
        desk.close_workspace()
        assert Path(f"{desk.database_path}-wal").exists()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")
def test_a_full_disk_stops_new_work_says_so_and_recovers(desk):
    desk.write(CODE)
    first = desk.enqueue("gated")
    engine = desk.daemon()
    desk.wait_at("second")
    _, most = resource.prlimit(engine.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(engine.pid, resource.RLIMIT_FSIZE, (4096, most))  # it can write no page now
    second = desk.enqueue("quick")
    desk.open("second")
    assert "disk is full" in wait_for(lambda: alarms(desk))[0]
    wait_for(lambda: "disk is full" in engine.log())
    assert (desk.notes, desk.status().healthy) == (["first", "at second"], False)

    resource.prlimit(engine.pid, resource.RLIMIT_FSIZE, (most, most))
    desk.wait_until(first, "done")
    desk.wait_until(second, "done")
    wait_for(lambda: desk.status().healthy)
    assert sorted(desk.notes) == ["at second", "first", f"quick {second}", "third"]


def test_a_database_locked_by_someone_else_is_waited_out(desk):
    desk.write(CODE)
    job_id = desk.enqueue("gated")
    desk.daemon()
    desk.wait_at("second")
    with closing(sqlite3.connect(desk.database_path, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        desk.open("second")
        assert "locked" in wait_for(lambda: alarms(desk))[0]
        assert "third" not in desk.notes
    assert desk.wait_until(job_id, "done").attempts == 1
    assert desk.notes == ["first", "at second", "third"]


@pytest.mark.parametrize("damage_from", [0, 100])
def test_a_corrupt_file_is_reported_and_never_replaced(desk, damage_from):
    desk.write(CODE)
    desk.enqueue("quick")
    database = desk.database_path
    desk.close_workspace()
    damaged = database.read_bytes()[:damage_from] + b"\xff" * 200_000
    database.write_bytes(damaged)
    done = desk.cli("--daemon", "--drain")
    assert (done.returncode, "is corrupt" in done.stderr) == (2, True)
    assert database.read_bytes() == damaged


def test_damage_met_in_mid_job_stops_new_work_and_is_reported(desk):
    desk.write(CODE)
    desk.enqueue("gated")
    desk.close_workspace()
    ((page,),) = query(desk, "SELECT rootpage FROM sqlite_master WHERE name = 'steps'")
    with desk.database_path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    desk.daemon()
    assert "is corrupt" in wait_for(lambda: alarms(desk))[0]
    assert desk.notes == ["first"]
