"""`costs`: its totals are the ledger's, and each change is given its cause."""

import csv
import json
import time
from datetime import date, timedelta

import pytest

from csconsole.store import retention
from csconsole.store.sql import Sql
from csconsole.values.money import to_nanos
from csconsole.watch.spending import GROUPINGS
from tests.support import billing

PIPELINES = """
@pipeline
def brief(job: Job, n: int, padding: int = 100, role: str = "writer"):
    prompt = f"{n} " + "word " * padding
    return job.ask("write", role=role, prompt=prompt, checks=[checks.words(2, 900)])

@pipeline
def parts(job: Job):
    wanted = [checks.rubric(["It is polite."])]
    job.map("each", lambda c, n: c.ask("say", role="writer", prompt=n, checks=wanted), ["a", "b"])
    return job.review("look", "A draft.")
"""


@pytest.fixture
def desk(sandbox):
    sandbox.write(
        PIPELINES,
        engine={"timezone": billing.zone_at_noon()},
        kill_switch={"drift": False, "cost_spike": False},
        models={"expert": "large"},
    )
    return sandbox


def rows(desk, by="step", **only):
    spending = desk.workspace.spending
    return {row.name: row for row in spending.costs(by, spending.period(), **only).rows}


def test_every_grouping_adds_up_to_the_ledger_and_outlives_pruning(desk, simulator):
    simulator.script("No.")
    desk.finish("brief", {"n": 1}, site="blog")
    desk.finish("brief", {"n": 2})
    desk.finish("parts")
    before = {by: rows(desk, by) for by in GROUPINGS}
    for found in before.values():
        assert sum(row.now.cost for row in found.values()) == billing.bill(simulator.ledger)
    counts = {
        name: (row.now.jobs, row.now.calls, row.first_try_rate)
        for by in ("step", "role", "model")
        for name, row in before[by].items()
    }
    assert counts == {
        "brief/write": (2, 3, 0.5),
        "parts/each/say": (1, 4, 1),
        "writer": (3, 5, 0.75),
        "judge": (1, 2, None),
        "small": (3, 7, 0.75),
    }
    assert [*rows(desk, site="blog")] == ["brief/write"]
    assert [*rows(desk, "site", pipeline="parts")] == ["default"]
    desk.store.write(retention.prune, time.time())
    desk.store.write(retention.prune_calls, time.time(), retention.Cursor())
    assert len(billing.rows(desk, "SELECT 1 FROM calls")) == 4
    assert {by: rows(desk, by) for by in GROUPINGS} == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, None),
        ({"jobs": 3}, "more jobs"),
        ({"jobs": 1}, "fewer jobs"),
        ({"padding": 400}, "longer inputs"),
        ({"words": 200}, "longer outputs"),
        ({"retries": True}, "more retries"),
        ({"role": "expert"}, "another model or price"),
        ({"jobs": 1, "words": 800}, "longer outputs"),
    ],
)
def test_it_names_the_cause_of_a_change(desk, simulator, change, cause):
    def run(jobs=2, words=40, retries=False, **more):
        simulator.respond = lambda asked: (
            "No." if retries and "rejected" not in asked.prompt else "word " * words
        )
        for _ in range(jobs):
            desk.finish("brief", {"n": len(simulator.ledger), **more})

    run()
    earlier = date.fromisoformat(desk.workspace.config.day_of(time.time())) - timedelta(days=30)
    desk.store.write(Sql.run, "UPDATE costs SET day = ?", (str(earlier),))
    run(**change)
    assert rows(desk)["brief/write"].cause == cause


def test_reviews_are_counted_by_week_and_by_code_version(desk):
    jobs = [desk.finish("parts", key=str(n)).job for n in range(3)]
    desk.cli("release", jobs[0].id)
    desk.workspace.reviews.release(jobs[1].seen, "A better draft.")
    desk.cli("cancel", jobs[2].id)
    for by in ("week", "code"):
        (row,) = json.loads(desk.cli("costs", "--by", by, "--json").stdout)
        assert (row["reviews"], row["edited"], row["declined"], row["jobs"]) == (3, 1, 1, 3)
    assert row["name"] == jobs[0].code


def test_the_command(desk, simulator):
    assert "No model was called" in desk.cli("costs").stdout
    desk.finish("brief", {"n": 1})
    assert "brief/write" in desk.cli("costs", "--since", "7d").stdout
    (row,) = csv.DictReader(desk.cli("costs", "--csv").stdout.splitlines())
    assert to_nanos(float(row["cost_usd"])) == billing.bill(simulator.ledger)
    assert json.loads(desk.cli("costs", "--until", "2d", "--json").stdout) == []
    assert '"week"' in desk.cli("costs", "--by", "weak").stderr
    assert "before --until" in desk.cli("costs", "--since", "1d", "--until", "2d").stderr
