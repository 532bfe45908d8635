"""Backups, retention, and the wall between simulated and real jobs."""

import shutil
import time

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store import retention
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def p(job):
        job.step("first", note, "first")
        job.step("wait", gate, "wait")
        return job.once("post", lambda key: [note(key), key], find=lambda key: noted(key) or None)

    @pipeline
    def writes(job):
        before = job.recall("before", ["last"])
        text = job.ask("write", role="writer", prompt="Write.")
        job.remember("save", {"last": job.id})
        job.once("post", lambda key: "posted")
        return [before, len(text)]
"""


def test_a_backup_taken_mid_job_opens_paused_and_publishes_nothing_twice(desk):
    desk.write(CODE)
    job_id = desk.enqueue("p")
    desk.start()
    desk.wait_at("wait")
    backup = desk.folder / "backup.sqlite3"
    desk.workspace.actions.backup(backup)
    assert (desk.status().pauses, backup.stat().st_mode & 0o777) == ([], 0o600)
    desk.open("wait")
    _, key = desk.wait_until(job_id, "done").result

    desk.close_workspace()
    shutil.rmtree(desk.folder / "db")
    (desk.folder / "db").mkdir()
    shutil.copy(backup, desk.folder / "db/csconsole.sqlite3")
    desk.drain()
    assert (desk.job(job_id).reason, desk.status().pauses[0].cause) == ("pause", "restored")
    desk.workspace.actions.resume()
    desk.wait_until(job_id, "done")
    assert (desk.notes.count("first"), desk.notes.count(key)) == (1, 1)


def test_a_backup_replaces_only_an_older_backup(desk):
    desk.write(CODE)
    desk.enqueue("p")
    backup = desk.workspace.actions.backup
    backup(desk.folder / "copy")
    backup(desk.folder / "copy")
    for target in (desk.config_path, desk.workspace.config.database_path, desk.folder / "no/such"):
        before = target.exists() and target.stat().st_mtime_ns
        with pytest.raises((BadInput, Refused)):
            backup(target)
        assert (target.exists() and target.stat().st_mtime_ns) == before


def test_retention_drops_old_outputs_and_keeps_keys_totals_memory_and_once_records(desk):
    desk.write(CODE)
    old = desk.finish("writes", key="old").job
    held = desk.enqueue("writes", site="paused")
    desk.workspace.actions.pause("paused")
    assert desk.workspace.resources.write(retention.prune, time.time() - 86_400) == 0
    desk.write(CODE, engine={"keep_outputs_days": 1e-9})
    desk.start()
    wait_for(lambda: desk.job(old.id).pruned)

    detail = desk.detail(old.id)
    assert [step.result for step in detail.steps] == [None, None, None, "posted"]
    assert (detail.attempts[0].output, detail.attempts[0].outcome) == (None, "passed")
    assert (detail.job.cost, detail.job.result) == (desk.status().spent_today, old.result)
    assert desk.enqueue("writes", key="old") == old.id
    assert desk.finish("writes").job.result[0] == {"last": old.id}
    assert not desk.job(held).pruned
    with pytest.raises(Refused, match="outputs are gone"):
        desk.workspace.actions.retry([detail.job.seen], "write")


@pytest.mark.parametrize("simulated", [True, False])
def test_simulated_and_real_jobs_never_share_a_database(desk, simulated):
    desk.write(CODE, provider={"simulated": simulated})
    desk.enqueue("writes")
    desk.write(CODE, provider={"simulated": not simulated})
    for action in (lambda: desk.enqueue("writes"), desk.start):
        with pytest.raises(BadInput, match=r"holds (simulated|real) jobs"):
            action()
