"""A long list: which job a row is, sorting, filters, the cursor, and export."""

import asyncio
import csv
import json

import pytest

from csconsole.console.views.needs import Needs
from csconsole.console.widgets.table import _order
from csconsole.store import pauses
from tests.console import night
from tests.console.driving import drive
from tests.support.workspaces import KEY

CODE = """
    @pipeline
    def item(job, name: str, size: int = 0):
        return job.step("make", lambda: f"made {name}")
"""
HELD = """
@pipeline
def held(job):
    job.review("look", "A draft.")
"""


@pytest.fixture
def thousand(sandbox):
    """Job 1 is done. The next thousand are queued as spring, with keys that count down."""
    sandbox.write(CODE)
    sandbox.finish("item", {"name": "Oak table", "size": 3}, site="shop")
    sandbox.workspace.hosting.stop()
    rows = [({"name": "mug"}, f"sku-{1000 - at}") for at in range(1000)]
    sandbox.workspace.actions.enqueue("item", rows, label="spring")
    return sandbox


def selected(console):
    return console.console.view.current_table.selected.key


def test_a_row_is_named_by_its_key_or_else_by_its_input(thousand):
    thousand.enqueue("item", {"name": f'{KEY} "é" ' + "long " * 1000})

    async def play(console):
        await console.see("1001 default item sku-1 queued", '[secret] "é" long')
        await console.press("/", *"done", "enter")
        await console.see("1 shop item Oak table, 3 done")

    drive(thousand.workspace, play)


def test_sorting_takes_in_the_rows_that_were_not_loaded(thousand):
    async def play(console):
        await console.press("/", *"queued", "enter", "s", *"key", "enter", "j")
        assert selected(console) == 1000
        await console.press("s", *"key", "enter")
        await console.see("by key or input ↓", "› 2 default item sku-1000")
        await console.press("s", *"usual", "enter")
        await console.see("1/50+")

    drive(thousand.workspace, play)


def test_cells_sort_by_what_they_mean():
    for cells in (
        ["", "$0.0042", "$9.50", "$1,200"],
        ["45s", "3m", "2h"],
        ["-2", "1", "a", "B"],
    ):
        backwards = cells[::-1]
        assert sorted(backwards, key=_order) == cells


def test_the_filters_of_the_commands_work_after_the_slash(thousand):
    code = thousand.job(1).code

    async def play(console):
        for typed, shown in [
            (f"code:{code}", "Oak table"),
            ("contains:made", "Oak table"),
            ("label:spring since:1h sku-777", "225 default"),
            ("until:1h", "Nothing matches"),
            ("since:soon", 'since: cannot read "soon"'),
            ("lable:spring", 'There is no filter "lable:". Did you mean "label"?'),
        ]:
            await console.press("/", "ctrl+u", *typed, "enter")
            await console.see(shown)
            assert len(console.console.view.queue.rows) <= 1

    drive(thousand.workspace, play)


def test_after_an_action_the_cursor_is_on_the_next_row(thousand):
    async def play(console):
        await console.press("j", "x", "c", "y")
        assert selected(console) == 998
        await console.press(" ", " ", "k", "k", "x", "y")
        assert selected(console) == 996

    drive(thousand.workspace, play)
    assert [job.id for job in thousand.jobs(status="quarantined")] == [997, 998, 1000]
    assert [job.id for job in thousand.jobs(status="cancelled")] == [999]


def test_a_filtered_list_is_exported_whole_and_marks_narrow_it(thousand):
    async def play(console):
        await console.press("/", *"label:spring", "enter", "E", "ctrl+u", *"a.csv", "enter")
        await console.see("Wrote 1,000 jobs to a.csv")
        await console.press(" ", "E", "ctrl+u", *"a.csv", "enter")
        await console.see("Replace")
        await console.press("n", "E", "ctrl+u", *"b.txt", "enter")
        await console.see("Cannot tell the format")
        await console.press("E", "ctrl+u", *"b.jsonl", "enter")

    drive(thousand.workspace, play)
    rows = csv.DictReader((thousand.folder / "a.csv").read_text("utf-8-sig").splitlines())
    assert [row["key"] for row in rows] == [f"sku-{1000 - at}" for at in range(1000)]
    assert json.loads((thousand.folder / "b.jsonl").read_text())["key"] == "sku-1"


def test_the_budget_is_whole_at_120_by_36(sandbox):
    sites = {name: {"day_usd": 4.0} for name in ("bakery", "basta", "bikes")}
    code = "@pipeline\ndef ask(job, role: str): job.ask('ask', role=role, prompt='Hello.')"
    sandbox.write(code, sites=sites, models={"judge": "large"})
    for site, role in zip(sites, ("writer", "judge", "router"), strict=True):
        sandbox.finish("ask", {"role": role}, site=site)

    async def play(console):
        await console.see("this month by model", "Heartbeats", "Judge verdicts")
        budget = console.console.view.budget
        assert not budget.position()
        assert "…" not in "".join(strip.text for strip in budget._strips)

    drive(sandbox.workspace, play, (120, 36))


@pytest.mark.parametrize(("key", "paused"), [("y", []), ("s", ["bikes"])])
def test_a_swap_on_a_trip_also_mends_the_site_unless_told_not_to(sandbox, simulator, key, paused):
    simulator.respond = night.respond
    sandbox.write(night.PIPELINES)
    for subject in ("chain oil", "chain wear", "chain links"):
        sandbox.finish("article", {"subject": subject}, site="bikes")

    async def play(console):
        await console.press("2")
        await console.see("m swaps the model and resumes")
        await console.press("m", "enter", "y")
        await console.see("Swap the writer to large?", "large passes 3 of 3 jobs")
        await console.press(key)
        await console.see("The writer's model is large")

    drive(sandbox.workspace, play)
    sandbox.drain()
    assert [row["site"] for row in sandbox.workspace.resources.store.peek(pauses.current)] == paused
    assert {job.status for job in sandbox.jobs(dry_run=False)} == {"failed" if paused else "done"}


@pytest.mark.parametrize("screen", ["1", "2"])
def test_a_trip_is_mended_with_the_same_keys_from_a_review(sandbox, simulator, screen):
    simulator.respond = night.respond
    sandbox.write(night.PIPELINES + HELD)
    sandbox.finish("held")

    async def play(console):
        await console.press("2", screen)
        for subject in ("chain oil", "chain wear", "chain links"):
            await asyncio.to_thread(sandbox.finish, "article", {"subject": subject}, site="bikes")
        await console.see("1 SITE PAUSED")
        assert console.console.cached_view(Needs).selection().only_job.reason == "review"
        await console.press("2", "m", "enter", "n", "y")  # It declines the comparison.
        assert "Resumed bikes" in console.screen

    drive(sandbox.workspace, play)
