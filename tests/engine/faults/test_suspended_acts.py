"""A silent process is not a dead one: nothing acts again while the first `act` may yet land."""

import os
import signal
import sys
from pathlib import Path

import pytest

from csconsole.errors import Refused
from csconsole.values.records import Seen
from tests.support.processes import engine_pid
from tests.support.waiting import wait_for

CODE = """
    def act(key):
        if note("act") == 1:
            # As an archive of the workspace would. It drops a lock of the `lockf` kind.
            for file in (HERE / "db").glob("*.act-*"):
                file.read_bytes()
            if noted("fork") and not os.fork():
                gate("child")
                os._exit(0)
            gate("act")
        note("posted")
        return "sent"

    @pipeline
    def p(job):
        job.step("write", str, "Text")
        return job.once("post", act, find=lambda key: "found" if noted("posted") else None)
"""


def suspend_in_act(sandbox, pid):
    def stop(sql):
        os.kill(pid, signal.SIGSTOP)
        threads = Path(f"/proc/{pid}/task")
        wait_for(lambda: all(") T " in stat.read_text() for stat in threads.glob("*/stat")))

    sandbox.wait_at("act")
    # Between two writes, as one that held the write lock would stop the engine too.
    sandbox.store.persist(stop)
    sandbox.open("act")


def suspended_run(sandbox, **engine):
    sandbox.write(CODE, engine={"lease_seconds": 1, "step_timeout_seconds": 5, **engine})
    run = sandbox.spawn("run", "p")
    suspend_in_act(sandbox, run.pid)
    sandbox.start()
    sandbox.wait_until(1, "quarantined", "unknown_outcome")
    return run


def wait_until_it_waits_for(sandbox, process):
    def settled():
        return sandbox.job(1).status == "done" or "still running" in (sandbox.job(1).detail or "")

    wait_for(settled)
    assert f"still running, in pid {process.pid}" in (sandbox.job(1).detail or "")


@pytest.mark.parametrize("from_step", ["write", None])
def test_a_retry_waits_for_a_suspended_run_and_finds_what_it_did(sandbox, from_step):
    run = suspended_run(sandbox, step_timeout_seconds=15)
    said, actions = sandbox.job(1).detail, sandbox.workspace.actions
    actions.cancel([Seen(1)])
    cancelled = sandbox.job(1).detail
    actions.retry([Seen(1)], from_step)
    wait_until_it_waits_for(sandbox, run)
    run.send_signal(signal.SIGCONT)
    run.wait(60)
    assert (sandbox.wait_until(1, "done").result, sandbox.notes.count("posted")) == ("found", 1)
    assert f"(pid {run.pid}) fell silent" in said
    assert '"post" may or may not have happened' in cancelled
    assert any("happened after all" in event.message for event in sandbox.detail(1).history)


def test_did_not_happen_is_refused_until_the_run_is_dead_whatever_it_forked(sandbox):
    (sandbox.folder / "notes.txt").write_text("fork\n")
    try:
        run = suspended_run(sandbox)
        with pytest.raises(Refused, match=f"still running, in pid {run.pid}"):
            sandbox.workspace.actions.resolve([Seen(1)], happened=False)
        assert sandbox.job(1).reason == "unknown_outcome"
        run.kill()
        run.wait()
        sandbox.workspace.actions.resolve([Seen(1)], happened=False)
        assert (sandbox.wait_until(1, "done").result, sandbox.notes.count("posted")) == ("sent", 1)
        assert list(sandbox.database_path.parent.glob("*.act-*")) == []
    finally:
        sandbox.open("child")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can claim a path with no file.")
def test_a_suspended_engine_whose_lock_file_was_deleted_is_not_replaced_until_it_dies(sandbox):
    sandbox.write(CODE)
    sandbox.enqueue("p")
    engine = sandbox.daemon()
    suspend_in_act(sandbox, engine_pid(sandbox))
    sandbox.workspace.resources.lock.path.unlink()
    assert sandbox.start() is None
    engine.kill()
    engine.wait()
    wait_for(sandbox.start)  # The engine dies a moment after its supervisor.
    assert (sandbox.wait_until(1, "done").result, sandbox.notes.count("posted")) == ("sent", 1)
