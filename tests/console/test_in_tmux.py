"""The real program, driven by keys alone."""

import os
import re
import signal
import sys

import pytest

from tests.console import night
from tests.support.processes import engine_pid, has_ended
from tests.support.waiting import needs, wait_for

pytestmark = needs("tmux")

FETCH = """
@pipeline
def fetch(job: Job, item: int = 0) -> int:
    def download():
        note(f"download {item}")
        if not (HERE / "mended").exists():
            raise PermanentError(f"The feed has no item {item}.")
        return item
    return job.step("download", download)

@pipeline
def slow(job: Job) -> None:
    job.step("first", gate, "first")
    job.step("second", note, "second")
"""


@pytest.fixture
def studio(sandbox, simulator):
    simulator.respond = night.respond
    (sandbox.folder / "golden").mkdir()
    (sandbox.folder / "golden/writer.toml").write_text(night.GOLDEN)
    sandbox.write(night.PIPELINES)
    return sandbox


def test_pause_resume_retry_swap_and_quit(sandbox, tmux):
    sandbox.write(FETCH)
    sandbox.config_path.write_text(
        sandbox.config_path.read_text().replace('writer = "small"', 'writer = "small"  # drafts')
    )
    before = sandbox.config_path.read_text()
    tmux.start(sandbox.command())
    tmux.see("RUNNING", "hosting the engine", "No jobs yet", "Heartbeats", "Budget", "Judge")
    tmux.press("p")
    tmux.see("PAUSED by hand")
    job_id = sandbox.enqueue("fetch")
    beats = sandbox.status().services["dispatcher"]
    tmux.see("1 queued")
    sandbox.configure(engine={"lease_seconds": 1})  # so that the engine reports often
    wait_for(lambda: sandbox.status().services["dispatcher"] > beats + 0.5)
    assert (sandbox.job(job_id).status, sandbox.notes) == ("queued", [])
    sandbox.config_path.write_text(before)

    tmux.press("p")
    tmux.see("RUNNING", "1 failed", "r retry")
    (sandbox.folder / "mended").touch()
    tmux.press("r")
    tmux.see(f"Retry job {job_id} (fetch, default)?")
    tmux.press("y")
    tmux.see("1 done")

    tmux.press("m", "writer", "Enter", "large", "Enter")
    tmux.see("Swap the writer to large anyway?", "no golden set")
    tmux.press("y")
    tmux.see("The writer's model is large")
    assert sandbox.config_path.read_text() == before.replace(
        '"small"  # drafts', '"large"  # drafts'
    )
    tmux.press("q")
    tmux.see("The engine has stopped", "exit code 0")
    assert sandbox.status().engine == "stopped"


def test_it_attaches_to_a_daemon_and_leaves_it_running(sandbox, tmux):
    sandbox.write(FETCH)
    daemon = sandbox.daemon()
    tmux.start(sandbox.command())
    tmux.see(f"attached to pid {daemon.pid}")
    tmux.press("q")
    tmux.see("exit code 0")
    sandbox.wait_until(sandbox.enqueue("fetch"), "failed")
    assert sandbox.status().pid == daemon.pid


def test_when_its_daemon_freezes_or_dies_it_says_so_and_offers_to_host(sandbox, tmux):
    sandbox.write(FETCH)
    daemon = sandbox.daemon()
    tmux.start(sandbox.command())
    tmux.see("RUNNING")
    os.kill(engine_pid(sandbox), signal.SIGSTOP)
    tmux.see("ENGINE FROZEN", f"pid {daemon.pid}")
    daemon.kill()
    tmux.see("ENGINE DEAD", "Press h to host it here")
    job_id = sandbox.enqueue("fetch")
    tmux.press("h", "y")
    tmux.see("hosting the engine", "1 failed")
    assert sandbox.job(job_id).status == "failed"


def test_it_stays_up_through_a_crash_and_a_reload_and_takes_its_engine_along(sandbox, tmux):
    sandbox.write(FETCH)
    tmux.start(sandbox.command())
    tmux.see("RUNNING", "hosting the engine")
    console = sandbox.status().pid
    os.kill(engine_pid(sandbox), signal.SIGKILL)
    sandbox.enqueue("fetch")
    tmux.see("RUNNING", "hosting the engine", "1 failed")

    sandbox.write("def broken(:")
    tmux.see("Press L to reload")
    tmux.press("L", "y")
    tmux.see("Cannot import pipelines.py")
    sandbox.write(FETCH.replace("if not (HERE", "if (HERE"))
    tmux.press("r")
    tmux.see("the engine has older code")
    tmux.press("y")
    tmux.see("1 done")

    engine = engine_pid(sandbox)
    assert sandbox.status().pid == console
    os.kill(console, signal.SIGKILL)
    wait_for(lambda: has_ended(engine))


def test_a_tripped_site_find_the_cause_swap_the_model_resume(studio, tmux):
    subjects = ("chain oil", "chain wear", "chain links")
    jobs = [studio.enqueue("article", {"subject": each}, site="bikes") for each in subjects]
    tmux.start(studio.command())
    tmux.see("1 SITE PAUSED bikes (rejections in a row)")
    tmux.press("2")
    tmux.see("it must have 30 to 400", "What small (writer) wrote", "m swaps the model")
    tmux.press("m", "large", "Enter")
    tmux.see("Compare small with large on 2 cases?", "It can cost $")
    tmux.press("y")
    tmux.see("Swap the writer to large?", "large passes 2 of 2 cases, and small passes 1")
    tmux.see("y also resumes bikes and retries 3 jobs")
    tmux.press("y")
    tmux.see("All is well", "Nothing needs you")
    for job_id in jobs:
        studio.wait_until(job_id, "done")
        assert studio.detail(job_id).calls[-1].model == "large"


def test_fifty_failures_from_one_cause_are_retried_together(sandbox, tmux):
    sandbox.write(FETCH)
    sandbox.workspace.actions.enqueue("fetch", [({"item": item}, None) for item in range(50)])
    tmux.start(sandbox.command())
    tmux.see("50 failed", "1 needs you")
    tmux.press("2")
    tmux.see("50 failed: error", "The feed has no item")
    (sandbox.folder / "mended").touch()
    tmux.press("r", "y")
    tmux.see("Retried 50 jobs", "Nothing needs you")
    wait_for(lambda: sandbox.status().counts["done"] == 50)


def test_a_review_is_read_edited_and_published(studio, tmux):
    editor = studio.folder / "editor.py"
    editor.write_text(
        "import pathlib, sys\nfile = pathlib.Path(sys.argv[1])\n"
        "file.write_text(file.read_text().replace('patience', input('Which word? ')))"
    )
    job_id = studio.enqueue("article", {"subject": "sourdough", "review": True})
    tmux.start(studio.command(), EDITOR=f"{sys.executable} {editor}", VISUAL="")
    tmux.see("1 needs you")
    tmux.press("2", "Enter")
    screen = tmux.see("Good sourdough takes patience.", "Mill notes")
    assert re.search(r"takes patience\. +• Mill notes", screen), "the sources are beside it"
    tmux.press("e")
    tmux.see("Which word?")
    tmux.press("time", "Enter")
    tmux.see("Good sourdough takes time.", "not yet released")
    tmux.press("a")
    tmux.see('"On sourdough" goes out with your edits')
    tmux.press("y")
    assert studio.wait_until(job_id, "done").result == "posts/sourdough.md"
    released = next(step for step in studio.detail(job_id).steps if step.path == "review")
    assert "takes time." in released.result


def test_quitting_with_a_job_running_says_what_happens_and_hands_it_back(sandbox, tmux):
    sandbox.write(FETCH)
    job_id = sandbox.enqueue("slow")
    tmux.start(sandbox.command())
    tmux.see("1 running")
    sandbox.wait_at("first")
    tmux.press("q")
    tmux.see("with 1 job running", "go back to the queue with no attempt used")
    tmux.press("y")
    tmux.see("Waiting up to")
    sandbox.open("first")
    tmux.see("exit code 0")
    detail = sandbox.detail(job_id)
    assert (detail.job.status, [step.path for step in detail.steps]) == ("queued", ["first"])


def test_resizing_copying_and_a_noisy_step(sandbox, tmux):
    sandbox.write("""
        import subprocess

        @pipeline
        def noisy(job: Job) -> None:
            print("NOISE")
            job.step("child", subprocess.call, ["sh", "-c", "echo NOISE; echo NOISE >&2; cat"])
    """)
    tmux.start(sandbox.command(), NO_COLOR="1", COLUMNS="80", LINES="24")
    tmux.see("No jobs yet")
    sandbox.enqueue("noisy")
    assert "NOISE" not in tmux.see("1 done")
    assert not re.search(r"\x1b\[(\d+;)*(3[0-8]|4[0-8]|9\d)[;m]", tmux.screen("-e")), "a colour"
    tmux.press("C")
    tmux.see("Copied")
    assert "noisy  done" in tmux.run("show-buffer")
    tmux.run("resize-window", "-x", 40, "-y", 12)
    wait_for(lambda: "Budget" not in tmux.screen() and "q quit" in tmux.screen())
    tmux.see("RUNNING", "noisy")
    tmux.run("resize-window", "-x", 160, "-y", 48)
    tmux.see("Budget", "tokens", "z zoom")


def test_the_wheel_moves_the_cursor_and_scrolls_a_dialog(sandbox, tmux):
    """Textual's test pilot fills in parts of a mouse event that a terminal does not."""
    wheel_down = "\x1b[<65;20;7M"
    sandbox.write(FETCH)
    sandbox.workspace.actions.enqueue("fetch", [({}, None)] * 20)
    tmux.start(sandbox.command("--read-only"), size=(80, 20))
    tmux.see("1/20")
    tmux.press("-l", wheel_down)
    tmux.see("4/20")
    tmux.press("?")
    tmux.see("Keys", "more ↓")
    tmux.press("-l", wheel_down)
    tmux.see("more ↑")
