"""A daemon that is told to stop, or has drained."""

import json
import os
import signal

import pytest

from tests.engine.faults.gated import CODE
from tests.support.waiting import wait_for


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_lets_the_step_in_flight_finish_and_hands_the_job_back(sandbox, stop):
    sandbox.write(CODE)
    job_id = sandbox.enqueue("gated")
    engine = sandbox.daemon()
    sandbox.wait_at("second")
    engine.send_signal(stop)
    wait_for(lambda: sandbox.status().engine == "stopping")
    sandbox.open("second")
    assert engine.wait(60) == 0
    assert (sandbox.job(job_id).status, sandbox.status().engine) == ("queued", "stopped")
    sandbox.drain()
    assert (sandbox.job(job_id).attempts, sandbox.notes) == (1, ["first", "at second", "third"])


def test_a_signal_that_also_ends_a_steps_child_process_uses_no_attempt(sandbox):
    """Ctrl+C and a hang-up go to the whole process group."""
    sandbox.write("""
        import subprocess

        def shell(name):
            if not noted(f"at {name}"):
                subprocess.run(f"echo at {name} >> notes.txt; sleep 600", shell=True, check=True)

        @pipeline
        def builds(job):
            job.step("build", shell, "build")

        @pipeline
        def pushes(job):
            job.once("push", lambda key: shell("push"), find=lambda key: None)
    """)
    ids = [sandbox.enqueue("builds"), sandbox.enqueue("pushes")]
    engine = sandbox.daemon(start_new_session=True)
    sandbox.wait_at("build")
    sandbox.wait_at("push")
    os.killpg(engine.pid, signal.SIGTERM)
    assert engine.wait(60) == 0
    sandbox.drain()
    assert [(sandbox.job(each).status, sandbox.job(each).attempts) for each in ids] == [
        ("done", 1)
    ] * 2


def test_a_steps_forked_child_can_be_terminated(sandbox):
    sandbox.write("""
        import multiprocessing

        def fork():
            child = multiprocessing.get_context("fork").Process(target=gate, args=["child"])
            child.start()
            while not noted("at child"):
                time.sleep(0.01)
            child.terminate()
            child.join(20)
            child.kill()
            return child.exitcode

        @pipeline
        def p(job):
            return job.step("fork", fork)
    """)
    job_id = sandbox.enqueue("p")
    sandbox.daemon()
    assert sandbox.wait_until(job_id, "done").result == -signal.SIGTERM


@pytest.mark.parametrize(("grace", "signals"), [(0.1, 1), (3600, 2)])
def test_a_stuck_step_keeps_no_process_from_exiting_and_counts_no_crash(sandbox, grace, signals):
    sandbox.write(CODE, engine={"grace_seconds": grace})
    job_id = sandbox.enqueue("gated")
    engine = sandbox.daemon()
    sandbox.wait_at("second")
    engine.terminate()
    if signals == 2:
        wait_for(lambda: sandbox.status().engine == "stopping")
        engine.terminate()
    assert engine.wait(60) == 0
    sandbox.open("second")
    sandbox.drain()
    assert (sandbox.job(job_id).status, sandbox.job(job_id).attempts, sandbox.events("died")) == (
        "done",
        1,
        [],
    )


def test_the_daemon_logs_one_line_an_event_and_a_drain_prints_what_is_held(sandbox):
    sandbox.write(
        CODE
        + """
    @pipeline
    def noisy(job):
        job.log("two\\nlines \\x1b[31m")
        job.review("look", "Text")
    """
    )
    sandbox.enqueue("noisy")
    sandbox.enqueue("quick", site="blog")
    sandbox.workspace.actions.pause("blog")
    done = sandbox.cli("--daemon", "--drain", "--log-json")
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert [line["event"] for line in lines] == [
        "engine",
        "started",
        "log",
        "quarantined",
        "stopped",
    ]
    assert done.returncode == 0
    assert "1 job of blog queued (pause)" in done.stdout
    assert "1 job of default quarantined (review)" in done.stdout

    sandbox.enqueue("noisy")
    assert (
        "job 3 default/noisy: two lines \ufffd[31m\n" in sandbox.cli("--daemon", "--drain").stderr
    )
