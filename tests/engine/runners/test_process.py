"""What only a process can do: die, freeze or grow without hurting the engine."""

import os
import signal

import psutil
import pytest

from tests.support.waiting import wait_for
from tests.support.workspaces import KEY

ISOLATED = {"p": {"isolate": True}}
RUNAWAY = 're.match("(a+)+$", "a" * 99 + "b")'


def has_ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def line_of(sandbox, text):
    lines = (sandbox.folder / "pipelines.py").read_text().splitlines()
    (number,) = (number for number, line in enumerate(lines, 1) if text in line)
    return f"at pipelines.py, line {number}"


def test_a_death_names_its_cause_and_line_and_is_tried_as_often_as_a_step(sandbox):
    sandbox.write(
        f"""
        import ctypes

        def die(how):
            note(how)
            if how == "segfault":
                ctypes.string_at(0)  # {KEY}
            if how == "memory":
                kept = [b"x" * 2**20 for _ in range(150)], time.sleep(60)
            os._exit(7) if how == "exit" else os.kill(os.getpid(), 9)

        @pipeline
        def p(job, how: str):
            job.step("first", note, f"first {{how}}")
            job.step("die", die, how)
        """,
        pipelines={"p": {"memory_mb": 120}},
        retry={"max_attempts": 2},
        kill_switch={"rejections": False},
    )
    said = {
        "segfault": f'SIGSEGV (Segmentation fault) in "die" {line_of(sandbox, "string_at")}',
        "memory": f'more than its 120 MB of memory in "die" {line_of(sandbox, "kept =")}',
        "exit": 'exited with code 7 in "die"',
        "kill": "SIGKILL, as when memory runs out",
    }
    ids = {how: sandbox.enqueue("p", {"how": how}) for how in said}
    sandbox.drain()
    for how, job_id in ids.items():
        job = sandbox.job(job_id)
        assert (job.status, job.reason, job.step) == ("quarantined", "crashed", "die")
        assert said[how] in job.detail
        assert (sandbox.notes.count(f"first {how}"), sandbox.notes.count(how)) == (1, 2)
    shown = sandbox.cli("show", ids["segfault"]).stdout
    assert "ctypes.string_at(0)  # [secret]" in shown
    assert "in a process of its own" in shown


def test_a_frozen_run_is_killed_with_its_processes_and_the_guilty_child_is_blamed(sandbox):
    sandbox.write(
        f"""
        import re, signal, subprocess

        def freeze(how):
            note(subprocess.Popen(["sleep", "600"]).pid)
            if how == "stop":
                os.kill(os.getpid(), signal.SIGSTOP) or time.sleep(600)
            while not noted("waiting"):
                time.sleep(0.01)
            {RUNAWAY}

        def wait():
            if note("waiting") == 1:
                time.sleep(600)
            return "waited"

        def item(child, name):
            if name == "innocent":
                return child.step("wait", wait)
            return child.step("freeze", freeze, "regex", timeout_seconds=1.5, optional=True)

        @pipeline
        def p(job, how: str):
            if how == "stop":
                job.step("freeze", freeze, how, timeout_seconds=0.5)
            return job.map("items", item, ["innocent", "guilty"])
        """,
        pipelines=ISOLATED,
        retry={"max_attempts": 1},
    )
    stopped, spun = (sandbox.enqueue("p", {"how": how}) for how in ("stop", "regex"))
    sandbox.drain()
    job = sandbox.job(stopped)
    assert (job.status, job.reason) == ("failed", "max_attempts")
    assert f"timed out after 0.5 s {line_of(sandbox, 'SIGSTOP')}" in job.detail
    assert sandbox.job(spun).result == ["waited", None]
    (skipped,) = sandbox.events("optional")
    assert f"timed out after 1.5 s {line_of(sandbox, 're.match')}" in skipped.message
    sleepers = [line for line in sandbox.notes if line.isdigit()]
    assert len(sleepers) == 2
    wait_for(lambda: all(map(has_ended, sleepers)))


def test_a_time_out_kills_the_run_only_after_its_other_children_have_finished(sandbox):
    sandbox.write(
        """
        import subprocess

        def hang():
            note((sleeper := subprocess.Popen(["sleep", "600"])).pid)
            sleeper.wait()

        def item(child, name):
            if name == "hangs":
                child.step("hang", hang, timeout_seconds=0.3)
            child.step("slow", gate, "slow")

        @pipeline
        def p(job):
            job.map("items", item, ["hangs", "slow"])
        """,
        pipelines=ISOLATED,
        retry={"max_attempts": 1},
    )
    job_id = sandbox.enqueue("p")
    sandbox.start()
    wait_for(lambda: "failed" in [step.state for step in sandbox.detail(job_id).steps])
    assert wait_for(lambda: [beat for beat in sandbox.status().heartbeats if beat.isolated])
    sandbox.open("slow")
    sandbox.wait_until(job_id, "failed")
    states = {step.path: step.state for step in sandbox.detail(job_id).steps}
    assert states["items[slow]/slow"] == "done"
    wait_for(lambda: has_ended(next(filter(str.isdigit, sandbox.notes))))
    assert not sandbox.start().runtime.watchdog.stuck()


def test_an_act_that_freezes_or_dies_is_in_doubt_and_never_repeated_on_a_guess(sandbox):
    sandbox.write(
        f"""
        import re

        @pipeline
        def p(job, how: str, can_look: bool):
            def act(key):
                note(job.id)
                os.abort() if how == "dies" else {RUNAWAY}

            find = lambda key: noted(job.id) or None
            return job.once("post", act, find=find if can_look else None)
        """,
        pipelines=ISOLATED,
        engine={"step_timeout_seconds": 1},
    )
    for how in ("dies", "freezes"):
        for can_look in (True, False):
            sandbox.enqueue("p", {"how": how, "can_look": can_look})
    sandbox.drain()
    ends = [(job.status, job.reason) for job in sandbox.jobs()]
    assert ends == [("done", None), ("quarantined", "unknown_outcome")] * 2
    assert sorted(sandbox.notes) == ["1", "2", "3", "4"]


def test_a_frozen_run_and_its_processes_die_with_the_engine(sandbox):
    sandbox.write(
        f"""
        import re, subprocess

        def freeze():
            note(f"{{os.getppid()}} {{os.getpid()}} {{subprocess.Popen(['sleep', '600']).pid}}")
            {RUNAWAY}

        @pipeline
        def p(job):
            job.step("freeze", freeze)
        """,
        pipelines=ISOLATED,
    )
    sandbox.enqueue("p")
    daemon = sandbox.daemon()
    pids = wait_for(lambda: sandbox.notes)[0].split()
    daemon.kill()
    wait_for(lambda: all(map(has_ended, pids)))


def test_a_run_has_the_engines_code_and_config_and_neither_its_database_nor_its_sdk(sandbox):
    (sandbox.folder / "shop_helper.py").write_text("WORD = 'old'\n")
    code = """
        import sys, psutil, shop_helper

        @pipeline
        def p(job):
            job.ask("write", role="writer", prompt="Write.")
            job.step("wait", gate, "wait")
            heavy = {"anthropic", "httpx2", "peewee", "sqlite3"} & sys.modules.keys()
            files = [file.path for file in psutil.Process().open_files() if "sqlite" in file.path]
            job.log(f"The pin is {job.settings['pin']}.")
            return [shop_helper.WORD, job.settings["colour"], os.environ["LATE"], *heavy, *files]
    """
    sandbox.write(code, pipelines=ISOLATED)
    sandbox.start()
    for name in ("shop_helper.py", "pipelines.py"):
        (sandbox.folder / name).write_text("This is a deploy, half done.")
    job_id = sandbox.enqueue("p")
    sandbox.wait_at("wait")
    (sandbox.folder / ".env").write_text("LATE=late\n")
    settings = {"colour": "red", "pin": "4711"}
    sandbox.configure(sites={"default": {"settings": settings}}, engine={"secrets": ["pin"]})
    sandbox.open("wait")
    assert sandbox.wait_until(job_id, "done").result == ["old", "red", "late"]
    assert [event.message for event in sandbox.events("log")] == ["The pin is [secret]."]


def test_a_module_with_a_thread_works_and_a_lost_template_is_replaced(sandbox):
    sandbox.write(
        """
        import queue, threading

        asked, answered = queue.Queue(), queue.Queue()
        threading.Thread(target=lambda: answered.put(asked.get() * 2), daemon=True).start()

        @pipeline
        def p(job):
            job.step("template", note, os.getppid())
            job.step("wait", gate, "wait")
            asked.put(21)
            return answered.get()
        """,
        pipelines=ISOLATED,
    )
    job_id = sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_at("wait")
    os.kill(int(sandbox.notes[0]), signal.SIGKILL)
    sandbox.wait_at("wait", times=2)
    sandbox.open("wait")
    assert sandbox.wait_until(job_id, "done").result == 42


def test_a_file_named_like_a_module_of_python_does_not_replace_it(sandbox):
    (sandbox.folder / "queue.py").write_text("raise SystemExit")
    (sandbox.folder / "helper.py").write_text("ANSWER = 42")
    code = "import helper\n@pipeline\ndef p(job): return helper.ANSWER"
    sandbox.write(code, pipelines=ISOLATED)
    assert sandbox.finish("p").job.result == 42


def test_a_module_that_cannot_be_imported_twice_holds_the_job_and_says_so(sandbox):
    sandbox.write(
        """
        assert note("imported") == 1, "the port is taken"

        @pipeline
        def p(job):
            pass
        """,
        pipelines=ISOLATED,
    )
    job = sandbox.finish("p").job
    assert (job.status, "the port is taken" in job.detail) == ("quarantined", True)
    (sandbox.folder / "notes.txt").unlink()
    checked = sandbox.cli("check", "--json")
    assert (checked.returncode, "need a second process" in checked.stdout) == (2, True)


@pytest.mark.parametrize("isolate", [True, False])
def test_the_run_command_honours_isolate(sandbox, isolate):
    sandbox.write(
        """
        @pipeline
        def p(job):
            job.step("die", os.abort)
        """,
        pipelines={"p": {"isolate": isolate}},
    )
    ran = sandbox.cli("run", "p")
    assert ran.returncode == (1 if isolate else -signal.SIGABRT)
    assert ('SIGABRT (Aborted) in "die"' in ran.stdout + ran.stderr) == isolate
