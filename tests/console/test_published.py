"""The wrong night, put right from the console alone."""

import pytest

from tests.cli.commands.test_publishing import PIPELINES
from tests.console.driving import drive


@pytest.fixture
def night(sandbox):
    sandbox.write(PIPELINES)
    for name, site in (("rye", "blog"), ("oat", "blog"), ("tea", "shop")):
        sandbox.finish("post", {"name": name}, site=site)
    return sandbox


def test_a_filtered_list_is_redone_after_a_preview(night, simulator):
    simulator.script("Mended.", "Mended.")

    async def play(console):
        await console.press("9")
        await console.see("4 actions, $", "/oat", "https://blog.example/tea", "Schedules")
        await console.press(*"/sinse:1h", "enter")
        await console.see('There is no filter "sinse:". Did you mean "since"?')
        await console.press("escape", *"/site:blog since:1h", "enter", "A", "R", "enter")
        await console.see('asked again: "write" of 2 jobs', 'in place: "publish" of 2 jobs')
        await console.press("y")
        await console.see("Retried 2 jobs of blog", "updated")

    drive(night.workspace, play)
    night.drain()
    mended = [file.stem for file in night.folder.glob("*.txt") if file.read_text() == "Mended."]
    assert sorted(mended) == ["oat", "rye"]


def test_marked_rows_are_retracted_and_what_is_left_is_named(night):
    async def play(console):
        await console.press("9", *"/site:blog", "enter", "A", "X")
        await console.see("Retract 2 jobs of blog?", "undoes 3 actions")
        await console.press("y")
        await console.see("Retracted 2 actions. Left 1.", '"mail"', "It has no undo.")

    drive(night.workspace, play)
    assert [file.stem for file in night.folder.glob("???.txt")] == ["tea"]
