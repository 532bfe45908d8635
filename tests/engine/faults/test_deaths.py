"""A process that is killed, crashes or freezes, and what becomes of its jobs."""

import signal
import sqlite3
from contextlib import closing

from tests.engine.faults.gated import CODE
from tests.support.waiting import wait_for


def test_after_kill_9_a_standby_finishes_the_job_and_repeats_or_buys_nothing(desk, simulator):
    desk.write(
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
    job_id = desk.enqueue("p")
    engine = desk.daemon()
    for gate in ("check", "act"):
        desk.wait_at(gate)
        standby = desk.spawn("--daemon")
        wait_for(lambda: f"pid {engine.pid}" in standby.log(), standby.log)  # noqa: B023
        engine.kill()
        engine.wait()
        desk.open(gate)
        engine = standby
    job = desk.wait_until(job_id, "done")
    assert (job.result, job.attempts, len(simulator.ledger)) == ("found", 1, 1)
    assert (desk.notes.count("first"), desk.notes.count("posted")) == (1, 1)


def test_a_forked_child_does_not_keep_a_dead_engines_lock(desk):
    desk.write("""
        def fork():
            if note("fork") == 1:
                os.fork()
                gate("both")
                os._exit(0)

        @pipeline
        def p(job):
            job.step("fork", fork)
    """)
    job_id = desk.enqueue("p")
    engine = desk.daemon()
    desk.wait_at("both", times=2)
    engine.kill()
    engine.wait()
    try:
        assert desk.status().engine == "dead"
        desk.drain()
        assert desk.job(job_id).status == "done"
    finally:
        desk.open("both")


def test_a_lock_file_that_was_deleted_is_taken_again(desk):
    desk.write(CODE)
    engine = desk.daemon()
    desk.workspace.resources.lock.path.unlink()
    wait_for(lambda: desk.status().pid == engine.pid and desk.status().engine == "running")
    assert desk.start() is None


def test_a_frozen_engine_is_named_and_loses_nothing_when_it_wakes(desk):
    desk.write(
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
    engine = desk.daemon()
    job_id = desk.enqueue("p")
    wait_for(lambda: desk.notes and desk.status().engine == "frozen")
    status = desk.cli("status")
    assert (status.returncode, f"pid {engine.pid}" in status.stdout) == (1, True)
    blocked = desk.cli("pause")  # it takes longer to give up than the step's time-out
    assert (blocked.returncode, f"pid {engine.pid}) is frozen" in blocked.stderr) == (1, True)

    engine.send_signal(signal.SIGCONT)
    wait_for(lambda: desk.status().healthy)
    desk.open("awake")
    assert desk.wait_until(job_id, "done").attempts == 1
    assert (desk.notes, desk.status().pauses) == (["freezing", "at awake"], [])


def test_a_job_that_kills_the_process_is_isolated_and_its_neighbours_finish(desk):
    desk.write(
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
    )
    poison = desk.enqueue("poison")
    neighbours = [desk.enqueue("neighbour") for _ in range(3)]
    codes = [desk.cli("--daemon", "--drain").returncode for _ in range(5)]
    assert codes == [7, -signal.SIGSEGV, 7, -signal.SIGSEGV, 0]
    job = desk.job(poison)
    assert (job.status, job.reason, job.attempts) == ("quarantined", "crashed", 0)
    assert [(desk.job(n).status, desk.job(n).attempts) for n in neighbours] == [("done", 1)] * 3


def test_the_engine_never_adopts_the_job_of_a_run_that_died(desk):
    desk.write(CODE)
    run = desk.spawn("run", "gated")
    desk.wait_at("second")
    desk.start()
    desk.wait_until(desk.enqueue("quick"), "done")
    run.kill()
    run.wait()
    desk.open("second")
    assert "`run` command died" in desk.wait_until(1, "failed", "error").detail
    desk.drain()
    assert "third" not in desk.notes


def test_a_run_that_lost_its_lease_can_write_only_the_cost_of_its_call(desk, simulator):
    desk.write(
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
        with closing(sqlite3.connect(desk.database_path, timeout=30)) as other:
            other.execute("BEGIN IMMEDIATE")
            run.send_signal(signal.SIGSTOP)
        desk.start()
        return "Too late."

    simulator.respond = respond
    run = desk.spawn("run", "p")
    wait_for(lambda: simulator.ledger)
    desk.wait_until(1, "failed")
    assert desk.detail(1).calls[0].state == "estimate"
    run.send_signal(signal.SIGCONT)
    assert run.wait(60) == 1
    detail, (entry,) = desk.detail(1), simulator.ledger
    assert detail.job.cost == desk.status().spent_today
    assert detail.job.cost == entry.input_tokens * 1000 + entry.output_tokens * 5000
    assert ([step.state for step in detail.steps], desk.notes) == (["open"], [])
