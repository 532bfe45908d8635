"""Whatever happens to the process. Every test here runs the real daemon."""

import json
import os
import resource
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.measuring import query
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def gated(job):
        job.step("first", note, "first")
        job.step("second", gate, "second")
        return job.step("third", note, "third")

    @pipeline
    def quick(job):
        return job.step("only", note, f"quick {job.id}")
"""


def alarms(desk):
    return [condition.message for condition in desk.status().conditions if condition.alarm]


def stuck_steps(desk):
    return [beat.step for beat in desk.status().heartbeats if beat.worker is None]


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


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_lets_the_step_in_flight_finish_and_hands_the_job_back(desk, stop):
    desk.write(CODE)
    job_id = desk.enqueue("gated")
    engine = desk.daemon()
    desk.wait_at("second")
    engine.send_signal(stop)
    wait_for(lambda: desk.status().engine == "stopping")
    desk.open("second")
    assert engine.wait(60) == 0
    assert (desk.job(job_id).status, desk.status().engine) == ("queued", "stopped")
    desk.drain()
    assert (desk.job(job_id).attempts, desk.notes) == (1, ["first", "at second", "third"])


def test_a_signal_that_also_ends_a_steps_child_process_uses_no_attempt(desk):
    """Ctrl+C and a hang-up go to the whole process group."""
    desk.write("""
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
    ids = [desk.enqueue("builds"), desk.enqueue("pushes")]
    engine = desk.daemon(start_new_session=True)
    desk.wait_at("build")
    desk.wait_at("push")
    os.killpg(engine.pid, signal.SIGTERM)
    assert engine.wait(60) == 0
    desk.drain()
    assert [(desk.job(each).status, desk.job(each).attempts) for each in ids] == [("done", 1)] * 2


def test_a_steps_forked_child_can_be_terminated(desk):
    desk.write("""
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
    job_id = desk.enqueue("p")
    desk.daemon()
    assert desk.wait_until(job_id, "done").result == -signal.SIGTERM


@pytest.mark.parametrize(("grace", "signals"), [(0.1, 1), (3600, 2)])
def test_a_stuck_step_keeps_no_process_from_exiting_and_counts_no_crash(desk, grace, signals):
    desk.write(CODE, engine={"grace_seconds": grace})
    job_id = desk.enqueue("gated")
    engine = desk.daemon()
    desk.wait_at("second")
    engine.terminate()
    if signals == 2:
        wait_for(lambda: desk.status().engine == "stopping")
        engine.terminate()
    assert engine.wait(60) == 0
    desk.open("second")
    desk.drain()
    assert (desk.job(job_id).status, desk.job(job_id).attempts, desk.events("died")) == (
        "done",
        1,
        [],
    )


def test_a_hung_step_is_replaced_and_an_edited_config_followed_with_no_restart(desk):
    desk.write(
        CODE
        + """
    @pipeline
    def hangs(job):
        job.step("hang", gate, "hang", timeout_seconds=0.1)
        note("went on")
    """,
        engine={"workers": 1},
        retry={"max_attempts": 1},
    )
    hung = desk.enqueue("hangs")
    engine = desk.daemon()
    desk.wait_until(desk.enqueue("quick"), "done")
    assert wait_for(lambda: stuck_steps(desk)) == ["hang"]
    desk.open("hang")
    wait_for(lambda: not stuck_steps(desk))
    assert (desk.job(hung).reason, "went on" in desk.notes) == ("max_attempts", False)

    desk.configure(engine={"workers": 2, "modules": ["pipelines.py", "json"]})
    wait_for(lambda: "engine.modules needs a restart" in engine.log())
    desk.config_path.write_text("[engine]\nworkers = two\n")
    wait_for(lambda: "The last good config stays in force" in engine.log())
    desk.enqueue("gated")
    desk.enqueue("gated")
    desk.wait_at("second", times=2)


def test_a_hung_step_on_a_thread_pool_of_its_own_keeps_no_drain_from_exiting(desk):
    desk.write(
        """
        from concurrent.futures import ThreadPoolExecutor

        def hang():
            ThreadPoolExecutor(1).submit(time.sleep, 3600).result()

        @pipeline
        def p(job):
            job.step("hang", hang, timeout_seconds=0.1)
        """,
        retry={"max_attempts": 1},
    )
    job_id = desk.enqueue("p")
    assert desk.cli("--daemon", "--drain").returncode == 0
    assert desk.job(job_id).reason == "max_attempts"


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


JUMPING_CLOCK = """
    import sys

    real_time, jump = time.time, HERE / "jump"
    if "--daemon" in sys.argv:  # the test's own process imports this file too
        time.time = lambda: real_time() + (float(jump.read_text()) if jump.exists() else 0)

    @pipeline
    def waits(job):
        raise TransientError(f"busy {note('waits')}", retry_after=600)

    @pipeline
    def nightly(job):
        note("nightly")
"""


def test_a_clock_that_jumps_causes_no_stampede_and_no_double_run_even_after_a_restart(desk):
    schedules = {"hourly": {"cron": "0 * * * *", "pipeline": "nightly"}}
    desk.write(CODE + JUMPING_CLOCK, schedules=schedules)
    waiting, running = desk.enqueue("waits"), desk.enqueue("gated")
    engine = desk.daemon()
    desk.wait_until(waiting, "queued", "backoff")
    desk.wait_at("second")

    def jump(seconds):
        before = len(desk.events("clock"))
        (desk.folder / "jump.new").write_text(str(seconds))
        (desk.folder / "jump.new").replace(desk.folder / "jump")
        wait_for(lambda: len(desk.events("clock")) > before)

    started = {job.id for job in desk.jobs(pipeline="nightly")}
    jump(10 * 3600)
    caught_up = wait_for(lambda: {job.id for job in desk.jobs(pipeline="nightly")} - started)
    jump(0)
    jump(9 * 3600)
    desk.open("second")
    assert desk.wait_until(running, "done").attempts == 1
    engine.kill()
    desk.daemon()
    desk.wait_until(desk.enqueue("quick"), "done")
    assert {job.id for job in desk.jobs(pipeline="nightly")} - started == caught_up
    assert (len(caught_up), desk.notes.count("waits")) == (1, 1)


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


def test_the_daemon_logs_one_line_an_event_and_a_drain_prints_what_is_held(desk):
    desk.write(
        CODE
        + """
    @pipeline
    def noisy(job):
        job.log("two\\nlines \\x1b[31m")
        job.review("look", "Text")
    """
    )
    desk.enqueue("noisy")
    desk.enqueue("quick", site="blog")
    desk.workspace.actions.pause("blog")
    done = desk.cli("--daemon", "--drain", "--log-json")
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

    desk.enqueue("noisy")
    assert "job 3 default/noisy: two lines \ufffd[31m\n" in desk.cli("--daemon", "--drain").stderr
