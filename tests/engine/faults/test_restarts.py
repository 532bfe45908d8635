"""The supervisor starts the engine again when it dies or freezes, and takes it along at the end."""

import json
import os
import signal
import time

import pytest

from csconsole.errors import Refused
from csconsole.store.sqlite.engine_lock import EngineLock
from csconsole.system.process_tree import is_alive
from tests.engine.faults.gated import CODE
from tests.support.processes import engine_pid, has_ended
from tests.support.servers.webhook import webhook
from tests.support.waiting import wait_for

RUNAWAY = """
    import re, subprocess

    def run_away():
        if note("tried") == 1:
            note(subprocess.Popen(["sleep", "600"]).pid)
            re.match("(a+)+$", "a" * 99 + "b")

    @pipeline
    def freezes(job):
        job.step("match", run_away)
"""


def next_engine(sandbox, pid):
    return wait_for(lambda: (new := engine_pid(sandbox)) not in (pid, None) and new)


def test_a_killed_engine_is_replaced_on_the_code_on_disk_with_one_alert(sandbox):
    with webhook() as hook:
        sandbox.write(CODE, alerts={"urls": [hook.url]})
        job_id = sandbox.enqueue("gated")
        daemon = sandbox.daemon()
        sandbox.wait_at("second")
        sandbox.write(CODE.replace('note, "third"', 'note, "edited"'))
        os.kill(first := engine_pid(sandbox), signal.SIGKILL)
        sandbox.open("second")
        assert sandbox.wait_until(job_id, "done").attempts == 1
        assert (sandbox.notes[-1], sandbox.status().pid) == ("edited", daemon.pid)
        wait_for(lambda: sandbox.events("alert"))

        os.kill(second := next_engine(sandbox, first), signal.SIGSEGV)
        wait_for(lambda: "Segmentation fault" in daemon.log() and sandbox.status().healthy)
        sandbox.wait_until(sandbox.enqueue("quick"), "done")
        daemon.terminate()
        assert daemon.wait(60) == 0
        assert sandbox.cli("--daemon", "--drain").returncode == 0  # This sends what is unsent.
        (alert,) = hook.alerts
    assert all(part in alert for part in (f"pid {first}", "changed", "pipelines.py"))
    assert "1 job running, of gated. If a pipeline takes too much memory, set memory_mb" in alert
    assert [f"pid {second}" in each.message for each in sandbox.events("restart")] == [False, True]
    assert len(sandbox.events("code")) == 1


@pytest.mark.parametrize("exit_code", [0, 2])
def test_no_exit_code_of_a_step_is_taken_for_the_engine_s_own(sandbox, exit_code):
    sandbox.write(f"""
        @pipeline
        def p(job):
            job.step("exit", lambda: note("ran") == 1 and os._exit({exit_code}))
    """)
    sandbox.enqueue("p")
    drain = sandbox.cli("--daemon", "--drain", "--log-json")
    assert (drain.returncode, drain.stdout.count("Drained: 1 done.")) == (0, 1)
    said = [json.loads(line)["message"] for line in drain.stderr.splitlines()]
    assert f"exited with code {exit_code}" in " ".join(said)


def test_a_frozen_engine_is_killed_with_its_children_and_the_job_goes_on(sandbox):
    sandbox.write(RUNAWAY, engine={"freeze_seconds": 1})
    job_id = sandbox.enqueue("freezes")
    daemon = sandbox.daemon()
    assert sandbox.wait_until(job_id, "done").attempts == 1
    assert "was frozen for 1 s" in sandbox.events("restart")[0].message
    assert has_ended(int(sandbox.notes[1]))
    assert daemon.poll() is None


@pytest.mark.sqlite_only
def test_a_slow_step_a_locked_database_and_a_suspension_are_no_freeze(sandbox):
    sandbox.write(
        """
        import sqlite3

        def hold_the_lock():
            with sqlite3.connect(HERE / "db/csconsole.sqlite3", timeout=30) as database:
                database.execute("BEGIN IMMEDIATE")
                gate("locked")

        @pipeline
        def p(job):
            job.step("lock", hold_the_lock)
        """,
        engine={"freeze_seconds": 1.5},
    )
    job_id = sandbox.enqueue("p")
    daemon = sandbox.daemon(start_new_session=True)
    sandbox.wait_at("locked")
    for number in (signal.SIGSTOP, signal.SIGCONT):  # as Ctrl+Z and `fg` do
        os.killpg(daemon.pid, number)
        time.sleep(2)
    sandbox.open("locked")
    sandbox.wait_until(job_id, "done")
    assert not sandbox.events("restart")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_no_engine_outlives_its_supervisor_even_frozen(sandbox, stop):
    sandbox.write(RUNAWAY, engine={"freeze_seconds": False, "grace_seconds": 0})
    sandbox.enqueue("freezes")
    daemon = sandbox.spawn("--daemon")  # It may freeze before it has printed a line.
    wait_for(lambda: len(sandbox.notes) == 2)
    engine, sleeper = engine_pid(sandbox), int(sandbox.notes[1])
    daemon.send_signal(stop)
    assert daemon.wait(60) == (0 if stop == signal.SIGTERM else -stop)
    assert sandbox.status().pid is None
    wait_for(lambda: has_ended(engine))
    if stop == signal.SIGKILL:
        os.kill(sleeper, signal.SIGKILL)


@pytest.mark.parametrize("typo", ["[engine ", '[schedules.s]\ncron = "@daily"\npipeline = "quik"'])
def test_a_restart_goes_on_with_the_last_good_config(sandbox, typo):
    sandbox.write(CODE)
    daemon = sandbox.daemon()
    sandbox.enqueue("quick")
    sandbox.config_path.write_text(f"{sandbox.config_path.read_text()}\n{typo}")
    os.kill(first := engine_pid(sandbox), signal.SIGKILL)
    next_engine(sandbox, first)
    sandbox.wait_until(sandbox.enqueue("quick"), "done")
    wait_for(lambda: "last good config stays in force" in daemon.log(), daemon.log)
    assert typo not in (sandbox.folder / ".config.toml.last-good").read_text()
    sandbox.configure(engine={"workers": 2})
    wait_for(lambda: "The config is valid again" in daemon.log(), daemon.log)


def test_code_that_cannot_start_again_ends_the_daemon_with_an_alert(sandbox):
    with webhook() as hook:
        sandbox.write(CODE, alerts={"urls": [hook.url]})
        daemon = sandbox.daemon()
        sandbox.write("def broken(:")
        os.kill(engine_pid(sandbox), signal.SIGKILL)
        assert daemon.wait(60) == 2
        (alert,) = hook.alerts
    assert "SyntaxError" in daemon.log()
    assert alert.startswith("csconsole: The engine cannot start again")


@pytest.mark.sqlite_only
@pytest.mark.parametrize("broken", ['OTHER="unclosed\nALERT_URL="{}"', 'ALERT_URL="{}'])
def test_a_broken_line_in_dotenv_does_not_silence_that_alert(sandbox, broken):
    with webhook() as hook:
        (sandbox.folder / ".env").write_text(f'ALERT_URL="{hook.url}"')
        sandbox.write(CODE, alerts={"urls": ["${ALERT_URL}"]})
        daemon = sandbox.daemon()
        pid = EngineLock(sandbox.database_path).holder().pid
        (sandbox.folder / ".env").write_text(broken.format(hook.url))
        os.kill(pid, signal.SIGKILL)
        assert daemon.wait(60) == 2
        (alert,) = hook.alerts
    assert ".env, line 1" in alert


def test_a_service_that_cannot_start_after_a_reboot_sends_it_too(sandbox):
    with webhook() as hook:
        (sandbox.folder / ".env").write_text(f'OTHER="unclosed\nALERT_URL="{hook.url}"')
        sandbox.write(CODE, alerts={"urls": ["${ALERT_URL}"]})
        assert (sandbox.cli("--daemon").returncode, hook.alerts) == (2, [])
        os.environ["INVOCATION_ID"] = "set by systemd"
        assert sandbox.cli("--daemon").returncode == 2
        (alert,) = hook.alerts
    assert ".env, line 1" in alert


def test_an_import_that_kills_the_first_engine_is_an_error_and_no_loop(sandbox):
    sandbox.write("os._exit(0)")
    ended = sandbox.cli("--daemon")
    assert (ended.returncode, "exited with code 0 as it started" in ended.stderr) == (2, True)


def test_a_console_does_not_wait_for_ever_for_an_engine_that_loads_and_then_dies(sandbox):
    sandbox.write("""
        from csconsole.engine.engine import Engine

        Engine.start = lambda engine: os._exit(7)
    """)
    with pytest.raises(Refused, match="exited with code 7 as it started"):
        sandbox.workspace.hosting.supervise()


def test_a_thread_left_running_is_ended_by_a_new_engine_after_the_other_steps(sandbox):
    sandbox.write(
        CODE
        + """
    import subprocess

    def hang():
        child = subprocess.Popen(["sleep", "600"])
        (HERE / "child").write_text(str(child.pid))
        child.wait()

    @pipeline
    def hangs(job):
        job.step("hang", hang, timeout_seconds=0.1)

    @pipeline
    def posts(job):
        job.once("post", lambda key: gate("act"))
    """,
        engine={"silence_seconds": 0.1, "grace_seconds": 0},
        retry={"max_attempts": 1},
    )
    others = [sandbox.enqueue("gated"), sandbox.enqueue("posts")]
    sandbox.enqueue("hangs")
    sandbox.daemon()
    first = engine_pid(sandbox)
    wait_for(lambda: any(each.name == "stuck" for each in sandbox.status().conditions))
    time.sleep(1)
    assert is_alive(first)
    sandbox.open("second"), sandbox.open("act")
    next_engine(sandbox, first)
    assert [sandbox.wait_until(each, "done").attempts for each in others] == [1, 1]
    assert [sandbox.notes.count(f"at {gate}") for gate in ("second", "act")] == [1, 1]
    assert has_ended(int((sandbox.folder / "child").read_text()))
    wait_for(lambda: sandbox.status().healthy)
    assert not sandbox.events("died")


def test_a_thread_left_running_does_not_end_the_engine_while_the_code_on_disk_is_broken(sandbox):
    code = """
    @pipeline
    def hangs(job):
        job.step("hang", gate, "hang", timeout_seconds=0.1)
    """
    sandbox.write(CODE + code, engine={"silence_seconds": 0.1}, retry={"max_attempts": 1})
    daemon = sandbox.daemon()
    sandbox.enqueue("quick")
    first = engine_pid(sandbox)
    (sandbox.folder / "pipelines.py").write_text("def broken(:")
    sandbox.enqueue("hangs")  # This process has the code from before.
    wait_for(lambda: "no new one could start" in daemon.log(), daemon.log)
    assert "SyntaxError" in daemon.log()
    sandbox.wait_until(sandbox.enqueue("quick"), "done")
    assert engine_pid(sandbox) == first
