"""A process that is killed, crashes or freezes, and what becomes of its jobs."""

import os
import signal

import pytest

from tests.engine.faults.gated import CODE
from tests.support.processes import engine_pid
from tests.support.waiting import wait_for


def test_after_kill_9_a_standby_finishes_the_job_and_repeats_or_buys_nothing(sandbox, simulator):
    sandbox.write(
        """
        def look(key):
            return "found" if noted("posted") else None

        @pipeline
        def p(job):
            job.step("first", note, "first")
            job.ask("write", role="writer", prompt="Write.", checks=[lambda text: gate("check")])
            return job.once("post", lambda key: (note("posted"), gate("act")), find=look)
        """,
        engine={"lease_seconds": 3600},
    )
    job_id = sandbox.enqueue("p")
    engine = sandbox.daemon()
    for gate in ("check", "act"):
        sandbox.wait_at(gate)
        standby = sandbox.spawn("--daemon")
        wait_for(lambda: f"pid {engine.pid}" in standby.log(), standby.log)  # noqa: B023
        engine.kill()
        engine.wait()
        sandbox.open(gate)
        engine = standby
    job = sandbox.wait_until(job_id, "done")
    assert (job.result, job.attempts, len(simulator.ledger)) == ("found", 1, 1)
    assert (sandbox.notes.count("first"), sandbox.notes.count("posted")) == (1, 1)


def test_a_forked_child_does_not_keep_a_dead_engines_lock(sandbox):
    sandbox.write("""
        def fork():
            if note("fork") == 1:
                os.fork()
                gate("both")
                os._exit(0)

        @pipeline
        def p(job):
            job.step("fork", fork)
    """)
    job_id = sandbox.enqueue("p")
    engine = sandbox.daemon()
    sandbox.wait_at("both", times=2)
    engine.kill()
    engine.wait()
    try:
        assert sandbox.status().engine == "dead"
        sandbox.drain()
        assert sandbox.job(job_id).status == "done"
    finally:
        sandbox.open("both")


def test_a_lock_file_that_was_deleted_is_taken_again(sandbox):
    sandbox.write(CODE)
    engine = sandbox.daemon()
    sandbox.workspace.resources.lock.path.unlink()
    wait_for(lambda: sandbox.status().pid == engine.pid and sandbox.status().engine == "running")
    assert sandbox.start() is None


@pytest.mark.sqlite_only
def test_a_frozen_engine_is_named_and_loses_nothing_when_it_wakes(sandbox):
    sandbox.write(
        """
        import signal, sqlite3

        def freeze_holding_the_write_lock():
            with sqlite3.connect(HERE / "db/csconsole.sqlite3", timeout=30) as database:
                database.execute("BEGIN IMMEDIATE")
                note("freezing")
                signal.raise_signal(signal.SIGSTOP)
            gate("awake")

        @pipeline
        def p(job):
            job.step("freeze", freeze_holding_the_write_lock, timeout_seconds=4)
        """,
        engine={"lease_seconds": 0.5},
    )
    engine = sandbox.daemon()
    job_id = sandbox.enqueue("p")
    wait_for(lambda: sandbox.notes and sandbox.status().engine == "frozen")
    status = sandbox.cli("status")
    assert (status.returncode, f"pid {engine.pid}" in status.stdout) == (1, True)
    blocked = sandbox.cli("pause")  # it takes longer to give up than the step's time-out
    assert (blocked.returncode, f"pid {engine.pid}) is frozen" in blocked.stderr) == (1, True)

    os.kill(engine_pid(sandbox), signal.SIGCONT)
    wait_for(lambda: sandbox.status().healthy)
    sandbox.open("awake")
    assert sandbox.wait_until(job_id, "done").attempts == 1
    assert (sandbox.notes, sandbox.status().pauses) == (["freezing", "at awake"], [])


def test_with_isolate_false_a_job_that_kills_the_process_runs_alone_and_others_finish(sandbox):
    sandbox.write(
        """
        import ctypes

        def die():
            while noted("poison") < 2 and noted("neighbour") < 3 * (noted("poison") + 1):
                time.sleep(0.01)
            os._exit(7) if note("poison") % 2 else ctypes.string_at(0)

        def outlast():
            if note("neighbour") <= 6:
                time.sleep(600)

        @pipeline
        def poison(job):
            job.step("die", die)

        @pipeline
        def neighbour(job):
            job.step("outlast", outlast)
        """,
        retry={"max_attempts": 2},
        pipelines={name: {"isolate": False, "rejections": 1} for name in ("poison", "neighbour")},
    )
    poison = sandbox.enqueue("poison", site="bad")
    neighbours = [sandbox.enqueue("neighbour") for _ in range(3)]
    assert sandbox.cli("--daemon", "--drain").returncode == 0
    assert len(sandbox.events("died")) == 4
    job = sandbox.job(poison)
    assert (job.status, job.reason, job.attempts) == ("quarantined", "crashed", 0)
    assert [(pause.site, pause.cause) for pause in sandbox.status().pauses] == [("bad", "crashes")]
    assert [(sandbox.job(n).status, sandbox.job(n).attempts) for n in neighbours] == [
        ("done", 1)
    ] * 3


def test_the_engine_never_adopts_the_job_of_a_run_that_died(sandbox):
    sandbox.write(CODE)
    run = sandbox.spawn("run", "gated")
    sandbox.wait_at("second")
    sandbox.start()
    sandbox.wait_until(sandbox.enqueue("quick"), "done")
    run.kill()
    run.wait()
    sandbox.open("second")
    assert "`run` command died" in sandbox.wait_until(1, "failed", "error").detail
    sandbox.drain()
    assert "third" not in sandbox.notes


def test_a_run_that_lost_its_lease_can_write_only_the_cost_of_its_call(sandbox, simulator):
    sandbox.write(
        """
        @pipeline
        def p(job):
            job.ask("write", role="writer", prompt="Write.")
            note("went on")
        """,
        engine={"lease_seconds": 1},
    )

    def respond(asked):
        # Frozen between two writes, as one that held the write lock would stop the engine too.
        sandbox.store.persist(lambda sql: run.send_signal(signal.SIGSTOP))
        sandbox.start()
        return "Too late."

    simulator.respond = respond
    run = sandbox.spawn("run", "p")
    wait_for(lambda: simulator.ledger)
    sandbox.wait_until(1, "failed")
    assert sandbox.detail(1).calls[0].state == "estimate"
    run.send_signal(signal.SIGCONT)
    assert run.wait(60) == 1
    detail, (entry,) = sandbox.detail(1), simulator.ledger
    assert detail.job.cost == sandbox.status().spent_today
    assert detail.job.cost == entry.input_tokens * 1000 + entry.output_tokens * 5000
    assert ([step.state for step in detail.steps], sandbox.notes) == (["open"], [])
