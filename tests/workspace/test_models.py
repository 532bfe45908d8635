import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from csconsole.demo.simulator import Fault
from csconsole.engine.services import retirements
from csconsole.store.sql import Sql
from tests.support.golden import knowing, lettered, write_cases
from tests.support.waiting import wait_for


@pytest.fixture
def models(sandbox, simulator):
    sandbox.write()
    write_cases(sandbox, lettered("abc"))
    simulator.respond = knowing(small="ab", large="abc")
    return sandbox.workspace.models


def in_days(days):
    return datetime.now(UTC) + timedelta(days=days)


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
    sandbox.workspace.swaps.swap("writer", "large", None, force=True)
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
