"""What the pages say, seen through the console and the command line."""

import subprocess
import sys

import pytest

from csconsole.console.actions.keys import ACTIONS
from csconsole.console.state import read_state
from csconsole.console.widgets.page import KEYS
from csconsole.watch.remedies import Verb
from tests.console.driving import console_for, drive
from tests.support.big_database import add_finished_jobs

CODE = """
    @pipeline
    def letter(job):
        return job.review("read", "Dear Ana")

    @pipeline
    def digest(job):
        job.step("load", list)
        job.map("each", lambda one, n: one.step("fetch", str, n), range(3))
        job.ask("write", role="writer", prompt="Write.", max_tokens=50)
"""
COMMANDS = {
    Verb.OPEN: "show ID",
    Verb.HOST: "--daemon",
    Verb.NEW_NORMAL: "--new-normal",
    Verb.RETRY_FROM: "--from",
    Verb.APPROVE: "release",
    Verb.EDIT: "--edit",
}


@pytest.mark.parametrize("verb", Verb)
def test_the_key_that_a_remedy_names_does_what_it_says(verb):
    commands = [each.command or "" for each in ACTIONS if each.hint.key_name == KEYS[verb]]
    assert any(COMMANDS.get(verb, verb) in command for command in commands)


@pytest.mark.parametrize("screen", ["1", "2"])
def test_a_draft_waits_for_review_on_every_screen_and_y_approves_it(sandbox, screen):
    sandbox.write(CODE)
    sandbox.finish("letter")
    for command in (["jobs"], ["show", "1"], ["report"], ["status"]):
        said = sandbox.cli(*command).stdout.partition("History")[0]
        assert ("for review" in said, "quarantine" in said) == (True, False), said

    async def play(console):
        await console.press(screen, "y")
        await console.see('"Dear Ana" goes out as it is')
        assert sandbox.job(1).reason == "review"
        await console.press("y")

    drive(sandbox.workspace, play)
    assert sandbox.wait_until(1, "done").result == "Dear Ana"


def test_a_job_and_its_redo_start_on_the_models_step(sandbox):
    sandbox.write(CODE)
    sandbox.finish("digest")

    async def play(console):
        await console.press("R")
        await console.see("load step", "each map", "›write ask")
        assert "fetch" not in console.screen
        await console.press("escape", "enter")
        await console.see("write, attempt 1 (small): passed")

    drive(sandbox.workspace, play)


def test_status_loads_only_its_own_pages(sandbox):
    sandbox.write(CODE)
    sandbox.finish("letter")
    script = """if True:
        import sys
        from csconsole.cli.app import execute
        execute(["status"])
        print(*sys.modules)
    """
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=sandbox.folder, text=True)
    assert "1 draft of default waits for review" in loaded
    heavy = ("llm", "workspace.lists", "pages.experiments", "pages.job", "engine.services")
    assert not {f"csconsole.{name}" for name in heavy}.intersection(loaded.split())


@pytest.mark.sqlite_only
def test_a_poll_of_the_console_reads_no_more_with_twenty_times_the_past(sandbox):
    def steps_with(jobs):
        sandbox.close_workspace()
        add_finished_jobs(sandbox.database_path, jobs)
        store, steps = sandbox.workspace.resources.store, []
        view = console_for(sandbox.workspace).view
        store.read(lambda sql: sql.connection.set_progress_handler(lambda: steps.append(1), 100))
        view.load(read_state(sandbox.workspace))
        return len(steps)

    sandbox.write(CODE)
    sandbox.finish("letter")
    few = steps_with(1_000)
    assert 0 < steps_with(19_000) < 2 * few
