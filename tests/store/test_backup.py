"""Backups, retention, and the wall between simulated and real jobs."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store import retention
from csconsole.store.database import Store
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


@pytest.mark.sqlite_only
def test_a_backup_taken_mid_job_opens_paused_and_publishes_nothing_twice(sandbox):
    sandbox.write(CODE)
    job_id = sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_at("wait")
    backup = sandbox.folder / "backup.sqlite3"
    sandbox.workspace.actions.backup(backup)
    assert (sandbox.status().pauses, backup.stat().st_mode & 0o777) == ([], 0o600)
    sandbox.open("wait")
    _, key = sandbox.wait_until(job_id, "done").result

    sandbox.close_workspace()
    shutil.rmtree(sandbox.folder / "db")
    (sandbox.folder / "db").mkdir()
    shutil.copy(backup, sandbox.folder / "db/csconsole.sqlite3")
    sandbox.drain()
    assert (sandbox.job(job_id).reason, sandbox.status().pauses[0].cause) == ("pause", "restored")
    sandbox.workspace.actions.resume()
    sandbox.wait_until(job_id, "done")
    assert (sandbox.notes.count("first"), sandbox.notes.count(key)) == (1, 1)


def test_a_backup_replaces_only_an_older_backup(sandbox):
    sandbox.write(CODE)
    sandbox.enqueue("p")
    backup = sandbox.workspace.actions.backup
    backup(sandbox.folder / "copy")
    backup(sandbox.folder / "copy")
    with closing(sqlite3.connect(sandbox.folder / "shop.db")) as shop:
        shop.execute("CREATE TABLE orders (id)")
    Store(sandbox.folder / "other-workspace.sqlite3").close()
    os.mkfifo(sandbox.folder / "pipe")
    for target in (
        *(sandbox.folder / name for name in ("shop.db", "other-workspace.sqlite3", "pipe")),
        sandbox.config_path,
        sandbox.folder,
        *sandbox.folder.glob("db/*.sqlite3"),
        sandbox.folder / "no/such",
    ):
        before = target.exists() and target.stat().st_mtime_ns
        with pytest.raises((BadInput, Refused)):
            backup(target)
        assert (target.exists() and target.stat().st_mtime_ns) == before


def test_retention_drops_old_outputs_and_keeps_keys_totals_memory_and_once_records(sandbox):
    sandbox.write(CODE)
    old = sandbox.finish("writes", key="old").job
    sandbox.workspace.actions.pause("paused")
    held = sandbox.enqueue("writes", site="paused")
    assert sandbox.workspace.resources.write(retention.prune, time.time() - 86_400) == 0
    sandbox.write(CODE, engine={"keep_outputs_days": 1e-9})
    sandbox.start()
    wait_for(lambda: sandbox.job(old.id).pruned)

    detail = sandbox.detail(old.id)
    assert [step.result for step in detail.steps] == [None, None, None, "posted"]
    assert (detail.attempts[0].output, detail.attempts[0].outcome) == (None, "passed")
    assert (detail.job.cost, detail.job.result) == (sandbox.status().spent_today, old.result)
    assert sandbox.enqueue("writes", key="old") == old.id
    assert sandbox.finish("writes").job.result[0] == {"last": old.id}
    assert not sandbox.job(held).pruned
    with pytest.raises(Refused, match="outputs are gone"):
        sandbox.workspace.actions.retry([detail.job.seen], "write")


@pytest.mark.parametrize("simulated", [True, False])
def test_simulated_and_real_jobs_never_share_a_database(sandbox, simulated):
    sandbox.write(CODE, provider={"simulated": simulated})
    sandbox.enqueue("writes")
    sandbox.write(CODE, provider={"simulated": not simulated})
    for action in (lambda: sandbox.enqueue("writes"), sandbox.start):
        with pytest.raises(BadInput, match=r"holds (simulated|real) jobs"):
            action()
