import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from csconsole import Workspace
from csconsole.demo.simulator import Fault
from csconsole.engine.services import retirements
from csconsole.errors import BadInput, NeedsForce, Refused
from csconsole.store import golden
from csconsole.store.sql import Sql, Unavailable
from tests.support.golden import knowing, lettered, write_cases
from tests.support.waiting import wait_for

TWO_CALLS = """
@pipeline
def two(job):
    first = job.ask("a", role="writer", prompt="a")
    job.step("wait", gate, "between")
    return [first, job.ask("b", role="writer", prompt="b")]
"""


@pytest.fixture
def models(sandbox, simulator):
    sandbox.write(TWO_CALLS)
    write_cases(sandbox, lettered("abc"))
    simulator.respond = knowing(small="ab", large="abc")
    return sandbox.workspace.models


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


def test_a_swap_changes_one_line_for_the_next_call_and_undo_puts_it_back(sandbox, models):
    before = sandbox.config_path.read_text()
    job_id = sandbox.enqueue("two")
    sandbox.start()
    sandbox.wait_at("between")
    with Workspace(sandbox.config_path) as another:
        swap = another.models.swap("writer", "large")
    sandbox.open("between")
    assert sandbox.wait_until(job_id, "done").result == ["small is right.", "large is right."]
    assert sandbox.config_path.read_text() == before.replace('writer = "small"', 'writer = "large"')
    assert (swap.old, swap.new, swap.forced) == ("small", "large", False)
    assert models.undo(models.last_swap()).id == swap.id
    assert sandbox.config_path.read_text() == before
    assert [(event.by_operator, event.message) for event in sandbox.events("swap")] == [
        (
            True,
            "Swapped writer from small to large. large passes 3 of 3 cases, and small passes 2.",
        ),
        (True, "Swapped writer back from large to small."),
    ]
    with pytest.raises(Refused, match="no swap to undo"):
        models.undo()


@pytest.mark.parametrize(("role", "why"), [("writer", "1 of 3"), ("router", "no golden set")])
def test_a_worse_or_untested_candidate_needs_force(sandbox, models, simulator, role, why):
    simulator.respond, before = knowing(small="ab", large="c"), sandbox.config_path.read_text()
    with pytest.raises(NeedsForce, match=why):
        models.swap(role, "large")
    assert (sandbox.config_path.read_text(), models.swaps()) == (before, [])
    simulator.ledger.clear()
    assert models.swap(role, "large", force=True).forced
    assert (sandbox.workspace.config.models[role], simulator.ledger) == ("large", [])


@pytest.mark.parametrize(
    ("role", "model", "message"),
    [
        ("writter", "large", 'the config has "writer"'),
        ("writer", "small", "already"),
        ("writer", "x", "price"),
    ],
)
def test_not_even_force_makes_a_swap_that_cannot_work(sandbox, models, role, model, message):
    before = sandbox.config_path.read_text()
    with pytest.raises(BadInput, match=message):
        models.swap(role, model, force=True)
    assert sandbox.config_path.read_text() == before


def test_a_comparison_proves_nothing_once_its_terms_have_changed(sandbox, models):
    comparison = models.compare("writer", "large")
    write_cases(sandbox, lettered("abc"), "router")
    with pytest.raises(Refused, match="Compare again"):
        models.swap("router", "large", comparison)
    write_cases(sandbox, lettered("abd"))
    with pytest.raises(Refused, match="Compare again"):
        models.swap("writer", "large", comparison)
    write_cases(sandbox, lettered("abc"))
    sandbox.configure(models={"writer": "other"})
    with pytest.raises(Refused, match="Compare again"):
        models.swap("writer", "large", comparison)


def test_undo_walks_back_restores_a_variable_and_spares_a_later_edit(sandbox, models):
    (sandbox.folder / ".env").write_text("WRITER=small\n")
    sandbox.configure(models={"writer": "${WRITER}"})
    before = sandbox.config_path.read_text()
    first = models.swap("writer", "large", force=True)
    models.swap("judge", "large", force=True)
    with pytest.raises(Refused, match="Look again"):
        models.undo(first)
    assert [models.undo().role, models.undo().role] == ["judge", "writer"]
    assert sandbox.config_path.read_text() == before

    models.swap("writer", "large", force=True)
    sandbox.configure(models={"writer": "mine"})
    with pytest.raises(Refused, match="edited since"):
        models.undo()
    assert sandbox.workspace.config.models["writer"] == "mine"


def test_a_swap_that_cannot_be_recorded_or_come_into_force_is_not_made(
    sandbox, models, monkeypatch
):
    def full(*args):
        raise Unavailable("The disk is full.")

    before = sandbox.config_path.read_text()
    models.roles()
    with Workspace(sandbox.config_path, read_only=True) as reader, pytest.raises(Refused):
        reader.models.swap("writer", "large", force=True)
    monkeypatch.setattr(golden, "add_swap", full)
    with pytest.raises(Unavailable):
        models.swap("writer", "large", force=True)
    assert sandbox.config_path.read_text() == before
    assert sandbox.workspace.config.models["writer"] == "small"
    sandbox.configure(budget={"day_usd": -1})
    with pytest.raises(BadInput, match="day_usd"):
        models.swap("writer", "large", force=True)


@pytest.mark.parametrize(("days", "warns"), [(31, None), (29, "retires on"), (-1, "retired on")])
def test_a_retirement_is_warned_of_thirty_days_ahead(models, simulator, days, warns):
    simulator.retires_at["small"] = day = in_days(days)
    assert models.roles()[0].retirement == "unknown"
    assert models.refresh_retirements() is None
    simulator.outage = Fault(503)
    assert "503" in models.refresh_retirements()
    writer = models.roles()[0]
    assert (writer.role, writer.cases, writer.price.source) == ("writer", 3, "config.toml")
    assert writer.retirement == day.date().isoformat()
    assert f"{warns} {day.date()}" in writer.warning if warns else writer.warning is None


def test_no_date_and_no_models_api_are_told_apart(models, simulator):
    models.refresh_retirements()
    assert models.roles()[0].retirement == "not announced"
    simulator.has_models_api = False
    assert models.refresh_retirements() is None
    assert {(role.retirement, role.warning) for role in models.roles()} == {("unknown", None)}


def test_the_engine_asks_daily_and_its_warning_ends_with_the_swap(
    sandbox, models, simulator, monkeypatch
):
    def warnings():
        return [each.name for each in sandbox.status().conditions if "retires on" in each.message]

    monkeypatch.setattr(retirements, "FIRST_LOOK_SECONDS", 0)
    monkeypatch.setattr(retirements, "TICK_SECONDS", 0.02)
    sandbox.configure(models={"judge": "large", "router": "large"})
    sandbox.start()
    wait_for(lambda: {role.retirement for role in models.roles()} == {"not announced"}, "a look")
    simulator.retires_at["small"] = in_days(10)
    sandbox.workspace.resources.write(
        Sql.run, "UPDATE model_facts SET checked_at = checked_at - 86400"
    )
    assert wait_for(warnings, "a warning") == ["retirement:writer"]
    assert sandbox.status().healthy
    models.swap("writer", "large", force=True)
    wait_for(lambda: not warnings(), "its end")


def test_candidates_have_a_price_and_a_future(sandbox, models, simulator):
    simulator.listed_models = ["claude-haiku-4-5", "unpriced"]
    simulator.retires_at["small"] = in_days(3)
    models.refresh_retirements()
    assert models.candidates() == ["large", "claude-haiku-4-5"]


def test_listing_roles_loads_neither_the_sdk_nor_the_users_code(sandbox, models):
    (sandbox.folder / "golden" / "judge.toml").write_text("[[case]]\n")
    assert "judge.toml, case 1" in models.roles()[1].golden_error
    code = (
        "import sys, csconsole; csconsole.Workspace(sys.argv[1]).models.roles();"
        "sys.exit('anthropic' in sys.modules or 'pipelines' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, sandbox.config_path], check=True, timeout=60)
