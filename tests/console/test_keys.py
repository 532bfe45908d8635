"""What keys and the mouse do, against a real store and engine."""

import shlex
from datetime import UTC

import pytest
from typer.main import get_command

from csconsole import Workspace
from csconsole.cli.app import app
from csconsole.console.actions.keys import ACTIONS
from csconsole.console.views.jobs import search_for
from csconsole.console.views.view import View
from csconsole.store import pauses
from csconsole.store.list_queries import Search
from csconsole.values.records import Seen
from tests.console import night
from tests.console.driving import console_for, drive
from tests.console.test_in_tmux import FETCH
from tests.support.golden import Swapping
from tests.support.workspaces import KEY

HOSTILE = "[/bold] [link=x]\x1b]0;title\x07\x1b[2J\x9b31m &#13;&#x202e; 日本語😀 <script>"


def statuses(sandbox):
    return [job.status for job in sandbox.jobs()]


@pytest.fixture
def failures(sandbox):
    """Jobs 1 to 3 of site a, and 4 and 5 of site b, have failed. No engine runs."""
    sandbox.write(FETCH, engine={"workers": 1})
    for item, site in enumerate("aaabb", 1):
        sandbox.finish("fetch", {"item": item}, site=site)
    sandbox.workspace.hosting.stop()
    return sandbox


def test_only_y_confirms(failures):
    async def play(console):
        await console.press("c")
        await console.see("Cancel job 5 (fetch, b)?")
        await console.press("enter", "enter")
        await console.see("Cancel job 5")
        await console.press("n", "c", "escape", "c", "Y")
        assert statuses(failures) == ["failed"] * 5
        await console.press("c", "y")
        assert statuses(failures) == [*["failed"] * 4, "cancelled"]

    drive(failures.workspace, play)


def test_the_screen_stays_live_under_a_dialog(failures):
    async def play(console):
        await console.press("c")
        failures.workspace.actions.retry([Seen(1)])
        await console.see("Cancel job 5", "1 queued")

    drive(failures.workspace, play)


def test_the_cursor_follows_its_job_when_others_arrive(failures):
    async def play(console):
        await console.press("j")
        failures.workspace.actions.enqueue("fetch", [({}, None)] * 300)
        await console.see("300 queued")
        assert "305" in console.screen, "the top of the list stays live"
        await console.press("r")
        await console.see("Retry job 4 (fetch, b)?")

    drive(failures.workspace, play)


def test_when_its_row_goes_the_cursor_lands_on_no_other(failures):
    async def play(console):
        await console.press("/", *"failed", "enter")
        failures.workspace.actions.cancel([Seen(5)])
        await console.see("4 failed")
        await console.press("c", "y")
        assert statuses(failures).count("failed") == 4

    drive(failures.workspace, play)


def test_an_action_on_a_job_that_changed_meanwhile_is_refused(failures):
    async def play(console):
        await console.press("c")
        failures.workspace.actions.retry([Seen(5)])
        await console.press("y")
        await console.see("Job 5 has changed since you looked")
        assert failures.job(5).status == "queued"

    drive(failures.workspace, play)


def test_filter_mark_and_act_on_several(failures):
    async def play(console):
        await console.press("/", *"site:a NO ITEM", "enter", " ", "j", " ", "r")
        await console.see("Retry 2 jobs of a? Jobs 1 and 3.")
        await console.press("y", "escape", "A", "c")
        await console.see("Cancel 5 jobs of a and b?")
        await console.press("n", "escape", "/", *"nothing", "enter")
        await console.see("Nothing matches")

    drive(failures.workspace, play)
    assert statuses(failures) == ["queued", "failed", "queued", "failed", "failed"]


def test_what_is_typed_after_the_slash():
    assert search_for("Failed Site:Blog pipeline:a.b time: out label:", UTC) == Search(
        status="failed", site="Blog", pipeline="a.b", words=("time:", "out")
    )
    assert search_for('label:"a b" code:AB12 until:"1970-01-01 01:00" http://a', UTC) == Search(
        label="a b", code="ab12", until=3600, words=("http://a",)
    )


def test_quarantine_release_and_the_palette(sandbox):
    sandbox.write(FETCH)
    sandbox.enqueue("fetch")

    async def play(console):
        assert "release" not in console.screen
        await console.press("x")
        await console.see("quarantined", "a release")
        await console.press(":", *"releas", "enter", "y")
        await console.see("Released job 1", "No engine is running")

    drive(sandbox.workspace, play)
    assert [event.kind for event in sandbox.events()] == ["quarantine", "release"]


def test_the_mouse_selects_opens_and_presses_keys(failures):
    async def play(console):
        await console.pilot.click("#queue", offset=(10, 4), times=2)
        await console.see("Job 3, fetch of site a: failed (error)", "Traceback")
        await console.pilot.click("Header", offset=(15, 2))
        await console.see("5 failed: error")
        await console.pilot.click(
            "Footer", offset=(console.screen.splitlines()[-1].index("help"), 0)
        )
        await console.see("Only keys that apply")

    drive(failures.workspace, play)


def test_the_next_job_that_is_opened_keeps_nothing_of_the_last(failures):
    async def play(console):
        await console.press("enter", "tab", "z", "q", "j", "enter")
        await console.see("Job 4, fetch of site b: failed", "Steps", "whole job")
        await console.press("c")
        await console.see("Cancel job 4 (fetch, b)?")

    drive(failures.workspace, play)


def test_a_long_list_is_loaded_only_as_far_as_the_cursor_is(failures):
    failures.workspace.actions.enqueue("fetch", [({}, None)] * 300)

    async def play(console):
        for place in ("50/100+", "100/150+"):
            await console.press("G")
            await console.see(place)
        await console.press("g")
        await console.see("1/50+")

    drive(failures.workspace, play)


def test_a_mistyped_status_is_named(failures):
    async def play(console):
        await console.press("/", *"status:fialed", "enter")
        await console.see('There is no status "fialed". Did you mean "failed"?')
        await console.press("escape", "/", *"status:fai", "enter")
        await console.see("5 b fetch 5 failed")

    drive(failures.workspace, play)


def test_a_tripped_site_is_resumed_from_its_job_or_by_name(failures):
    for site in "ab":
        failures.workspace.resources.store.write(pauses.add, 1.0, site, "drift", "Odd.", {})

    async def play(console):
        await console.press("p")
        await console.see("Resume b, which is paused for drift?")
        await console.press("y", ":", *"resume a", "enter", "y")
        assert failures.status().pauses == []

    drive(failures.workspace, play)


def test_quitting_asks_when_it_would_stop_a_schedule(sandbox):
    sandbox.write(FETCH, schedules={"yearly": {"cron": "0 0 29 2 *", "pipeline": "fetch"}})
    sandbox.workspace.hosting.start()

    async def play(console):
        await console.press("q")
        await console.see("Quit?", "No schedule fires")

    drive(sandbox.workspace, play)


def test_read_only_changes_nothing(failures):
    before = failures.events(), failures.config_path.read_text()

    async def play(console):
        changing = sorted({action.hint.key for action in ACTIONS if action.writes})
        for screen in "12345678":
            await console.press(screen, *(press for key in changing for press in (key, "y")))
        await console.press("1", "r")
        await console.see("read-only, so it changes nothing")
        assert "retry" not in console.screen

    with Workspace(failures.config_path, read_only=True) as workspace:
        drive(workspace, play)
    assert (failures.events(), failures.config_path.read_text()) == before


def test_resolve_redo_run_now_and_undo(sandbox, simulator):
    simulator.respond = night.respond
    schedule = {"cron": "0 3 * * *", "pipeline": "prices", "input": {"sku": 1}}
    sandbox.write(night.PIPELINES, schedules={"nightly": schedule})
    article, mail = (
        sandbox.finish("article", {"subject": "rye"}).job,
        sandbox.finish("newsletter").job,
    )
    Swapping(sandbox.workspace).swap("writer", "large", force=True)

    async def play(console):
        await console.press("2", "o", "enter")
        await console.see("You have checked that it happened")
        await console.press("y")
        sandbox.wait_until(mail.id, "done")
        await console.press("1", "/", *"rye", "enter", "enter", "j", "j", "tab", "z")
        await console.see(
            "attempt 2 (small): passed", "Changes since attempt 1", "+ Good rye takes"
        )
        await console.press("z", "+", "y")
        await console.see("writer.toml has 1 case now")
        await console.press("R", "y")
        await console.see("Retried job 1")
        await console.press("3", "r", "y", "u", "y")
        await console.see("The writer's model is small again")

    drive(sandbox.workspace, play)
    assert [event.message for event in sandbox.events("retry")] == ['Retried from "write".']
    assert sandbox.job(article.id + 2).schedule == "nightly"


def test_a_waiting_job_says_for_what_and_until_when(sandbox):
    sandbox.write(
        """
        @pipeline
        def busy(job: Job) -> None:
            def call():
                raise TransientError("Come back later", retry_after=1800)
            job.step("call", call)
        """
    )
    sandbox.start()
    sandbox.wait_until(sandbox.enqueue("busy"), "queued", "backoff")

    async def play(console):
        await console.press("enter")
        await console.see("Waits for its next attempt, until", "Come back later")

    drive(sandbox.workspace, play)


@pytest.mark.parametrize("size", [(40, 12), (160, 48)])
def test_hostile_text_stays_text_on_every_screen(sandbox, simulator, size):
    simulator.respond = lambda asked: f"# {HOSTILE}\n\n{HOSTILE} {KEY}"
    sandbox.write(
        """
        @pipeline
        def echo(job: Job, text: str, fail: bool = False) -> None:
            job.log(text)
            said = job.ask("ask", role="writer", prompt=text, checks=[lambda _: text] * fail)
            job.review("review", said, context=text)
        """,
        kill_switch={"rejections": 1},
    )
    sandbox.finish("echo", {"text": HOSTILE}, site="[b]日本語")
    sandbox.finish("echo", {"text": HOSTILE, "fail": True}, site="[/b]")

    async def play(console):
        seen = ""
        for keys in ("1", "2 tab", "tab enter", "2 G enter", "tab", "t", "a", "n 4", "6", "7", "8"):
            await console.press(*keys.split())
            seen += console.raw_text
        assert "[/bold]" in seen
        assert not set(seen) & set("\x1b\x07\x9b\r\n\u202e")
        assert KEY not in seen

    drive(sandbox.workspace, play, size)


def test_a_crash_shows_no_local_variable_and_no_secret(failures, monkeypatch):
    def draw(*arguments):
        private = "a local " + "value"
        raise ValueError(f"{KEY} {len(private)}")

    console = console_for(failures.workspace)
    monkeypatch.setattr(console.view, "show", draw)
    console.run(headless=True)
    assert "ValueError: [secret] 13" in console.failure
    assert "a local value" not in console.failure


@pytest.mark.parametrize("action", [each for each in ACTIONS if each.writes or each.command])
def test_every_action_names_a_command_that_exists(action):
    command = get_command(app)
    for word in shlex.split(action.command):
        if word.startswith("--"):
            assert any(word in option.opts + option.secondary_opts for option in command.params)
        elif word.islower():
            command = command.commands[word]


def test_a_widgets_crash_is_reported_with_no_local_variable_either(failures, monkeypatch, capfd):
    def resized(*arguments):
        private = "a local " + "value"
        raise ValueError(f"{KEY} {len(private)}")

    console = console_for(failures.workspace)
    monkeypatch.setattr(View, "on_resize", resized)
    console.run(headless=True)
    assert console.return_code == 1
    assert "in resized" in console.failure
    assert "ValueError: [secret] 13" in console.failure
    assert "a local value" not in "".join(capfd.readouterr()) + console.failure
