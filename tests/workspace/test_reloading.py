"""`reload` moves a running engine to the code on disk."""

import os
import pty
import subprocess

import pytest

from csconsole.system.capacity import MANY_WORKERS
from tests.engine.faults.gated import CODE
from tests.support.processes import engine_pid
from tests.support.waiting import wait_for

EDITED = CODE.replace('note, "third"', 'note, "edited"')
LATER = """
    @pipeline
    def later(job):
        job.step("only", note, "later")
"""


def test_steps_in_flight_finish_and_the_next_run_the_new_code(sandbox):
    sandbox.write(CODE, engine={"grace_seconds": 0})
    job_id = sandbox.enqueue("gated")
    daemon = sandbox.daemon()
    sandbox.wait_at("second")
    sandbox.write(EDITED + LATER)
    queued = sandbox.spawn("enqueue", "later")
    assert queued.wait() == 0
    assert "the engine has older code" in queued.log().splitlines()[0]
    assert "csconsole reload" in sandbox.wait_until(2, "quarantined", "code_changed").detail

    reload = sandbox.spawn("reload")
    wait_for(lambda: "Waiting for the steps of 1 job" in reload.log(), reload.log)
    sandbox.open("second")
    assert reload.wait() == 0
    job = sandbox.wait_until(job_id, "done")
    sandbox.wait_until(2, "done")
    assert (job.attempts, sorted(sandbox.notes)) == (1, ["at second", "edited", "first", "later"])
    first, second, third = (step.code for step in sandbox.detail(job_id).steps)
    assert first == second != third
    assert f"runs code version {third}." in reload.log()
    status = sandbox.status()
    assert (status.pid, status.conditions, sandbox.events("died")) == (daemon.pid, [], [])


@pytest.mark.parametrize(
    ("code", "config", "said"),
    [
        ("import no_such_module", {}, "No module named 'no_such_module'"),
        ("if 'child_process' in str(__import__('sys').argv): os._exit(0)", {}, "ended with code 0"),
        (CODE, {"provider": {"simulated": True, "base_url": "http://127.0.0.1:1"}}, "real jobs"),
    ],
)
def test_what_would_not_start_changes_nothing(sandbox, code, config, said):
    sandbox.write(CODE)
    sandbox.daemon()
    job_id, before = sandbox.enqueue("gated"), engine_pid(sandbox)
    sandbox.wait_at("second")
    sandbox.write(code, **config)
    refused = sandbox.cli("reload")
    assert (refused.returncode, said in refused.stderr) == (2, True), refused.stderr
    sandbox.open("second")
    sandbox.wait_until(job_id, "done")
    assert (engine_pid(sandbox), sandbox.notes[-1]) == (before, "third")


def test_with_no_engine_it_only_tests_the_code(sandbox):
    sandbox.write(CODE)
    assert sandbox.cli("reload").returncode == 1
    sandbox.write("def broken(:")
    assert sandbox.cli("reload").returncode == 2


def test_a_standby_does_not_bring_the_old_code_back(sandbox):
    sandbox.write(CODE)
    daemon = sandbox.daemon()
    standby = sandbox.spawn("--daemon")
    wait_for(lambda: "Waiting to take over" in standby.log())
    sandbox.write(EDITED)
    sandbox.open("second")
    daemon.terminate()
    daemon.wait()
    sandbox.wait_until(sandbox.enqueue("gated"), "done")
    assert (sandbox.notes[-1], sandbox.status().pid) == ("edited", standby.pid)


def test_a_job_whose_input_no_longer_fits_stays_held_until_it_does(sandbox):
    sandbox.write(LATER)
    job_id = sandbox.enqueue("later")
    sandbox.write(CODE)
    sandbox.drain()
    sandbox.write(LATER.replace("(job)", "(job, needed: int)"))
    sandbox.drain()
    assert "needed" in sandbox.job(job_id).detail
    sandbox.write(LATER)
    sandbox.drain()
    assert (sandbox.job(job_id).status, len(sandbox.events("release"))) == ("done", 1)


@pytest.mark.parametrize(("answer", "ran"), [("\n", "mended"), ("n\n", "old")])
def test_retry_offers_to_reload_first(sandbox, answer, ran):
    code = """
    @pipeline
    def p(job):
        job.step("only", lambda: 1 / (note("old") + noted("mended") - 1))
    """
    sandbox.write(code)
    sandbox.daemon()
    sandbox.wait_until(sandbox.enqueue("p"), "failed")
    sandbox.write(code.replace('note("old")', 'note("mended")'))
    keys, terminal = pty.openpty()
    os.write(keys, answer.encode())
    subprocess.run(sandbox.command("retry", 1), stdin=terminal, check=True)
    os.close(keys), os.close(terminal)
    sandbox.wait_until(1, "done")
    assert sandbox.notes == ["old", ran]


def test_an_engine_of_many_workers_has_no_thread_caches_and_its_steps_cannot_tell(sandbox):
    code = """
        @pipeline
        def look(job):
            at_the_start = Path("/proc/self/environ").read_text()
            return ["tcache_count=0" in at_the_start, *map(os.getenv, ("GLIBC_TUNABLES", "FEED"))]
    """
    sandbox.write(code, engine={"workers": MANY_WORKERS})
    (sandbox.folder / ".env").write_text("FEED=old")
    daemon = sandbox.daemon()
    assert sandbox.wait_until(sandbox.enqueue("look"), "done").result == [True, None, "old"]
    (sandbox.folder / ".env").write_text("FEED=newer")
    assert sandbox.cli("reload").returncode == 0
    assert sandbox.wait_until(sandbox.enqueue("look"), "done").result == [True, None, "newer"]
    daemon.terminate()
    assert (daemon.wait(), sandbox.events("died")) == (0, [])
