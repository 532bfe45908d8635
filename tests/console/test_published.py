"""The wrong night, put right from the console alone."""

import csv
import json

import pytest

from csconsole.console.views import published as published_view
from csconsole.workspace.publishing import published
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


def test_a_filtered_list_is_exported_whole_and_marks_narrow_it(night, monkeypatch):
    for module in (published, published_view):
        monkeypatch.setattr(module, "SEARCHED_JOBS", 2)

    async def play(console):
        await console.press("9", *"/site:blog example", "enter")
        await console.see("of the newest 2")
        await console.press("E")
        await console.see("Export 3 actions")
        await console.press("ctrl+u", *"a.csv", "enter")
        await console.see("Wrote 3 actions to a.csv")
        await console.press("j", " ", "E", "ctrl+u", *"b.jsonl", "enter")
        await console.see("Wrote 1 action to b.jsonl")

    drive(night.workspace, play)
    rye, mail, oat = csv.DictReader((night.folder / "a.csv").read_text("utf-8-sig").splitlines())
    assert (rye["address"], mail["step"]) == ("https://blog.example/rye", "mail")
    assert (oat["job"], oat["key"], oat["state"]) == ("2", night.job(2).key, "live")
    assert float(oat["cost_usd"]) == night.job(2).cost / 1e9
    marked = json.loads((night.folder / "b.jsonl").read_text())
    assert (marked["job"], marked["step"]) == (1, "mail")


def test_a_redo_leaves_out_what_was_retracted(night):
    async def play(console):
        await console.press("9", "X", "y")
        await console.see("Retracted 1 action.")
        await console.press("g", "R", "enter")
        await console.see("Job 3 was retracted, so a retry would publish nothing.")
        await console.press("A", "R", "enter")
        await console.see("Redo 2 jobs of blog?", "Left out: 1 retracted job", '"write" of 2 jobs')

    drive(night.workspace, play)
