import random
import time
from functools import partial
from itertools import count

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Fault
from csconsole.errors import Refused
from csconsole.experiments import canary_service as service
from csconsole.store import experiment_records as records
from csconsole.watch.sampling import chance_of_fall
from csconsole.workspace.engines import hosting
from tests.console.driving import drive
from tests.support.golden import RUBRIC, billed, failing, knowing, lettered, write_cases
from tests.support.servers.webhook import webhook
from tests.support.waiting import wait_for

CRON = "0 6 * * 1"


@pytest.fixture
def watched(sandbox, simulator):
    sandbox.write(roles={"writer": {"canary_cron": CRON}})
    write_cases(sandbox, lettered("abc"))
    simulator.respond = knowing(small="abc", large="")
    return sandbox


def run(sandbox):
    return sandbox.workspace.hosting.experiment(sandbox.workspace.canaries.plan("writer"))


def raised(sandbox):
    return {each.name: each.message for each in sandbox.status().conditions}


def make_due(sandbox):
    turn = records.Turn(CRON, time.time() - 30 * 86_400)
    sandbox.workspace.resources.write(records.put_canary_turn, "writer", turn)


def test_a_steady_model_is_asked_afresh_once_a_case(watched, simulator):
    most = watched.workspace.canaries.plan("writer").most
    first = run(watched)
    assert (first.learned, len(simulator.ledger)) == (3, 15)
    assert first.spent == billed(simulator) <= most
    assert not run(watched).has_fallen
    assert not run(watched).has_fallen
    assert (len(simulator.ledger), raised(watched)) == (21, {})


def test_one_case_that_now_always_fails_is_an_alarm_until_it_passes_again(watched, simulator):
    run(watched)
    simulator.respond = knowing(small="ac")
    (change,) = run(watched).differences
    assert (change.usual.good, change.now.bad) == ("small is right.", "small is wrong.")
    assert raised(watched)["canary:writer"].endswith('used to pass 100%. It does worse on "b".')
    assert run(watched).has_fallen
    simulator.respond = knowing(small="abc")
    assert not run(watched).has_fallen
    assert not raised(watched)


def test_one_unlucky_answer_is_no_alarm(watched, simulator):
    run(watched)
    simulator.script("wrong", "wrong")
    second = run(watched)
    assert [str(change.now) for change in second.differences] == ["4 of 5"] * 2
    assert not raised(watched)


def test_a_case_that_always_came_and_went_is_no_alarm(watched, simulator):
    turns, right = count(), simulator.respond
    simulator.respond = failing(
        right, "wrong", lambda asked: asked.prompt == "b" and next(turns) % 2
    )
    run(watched)
    simulator.respond = knowing(small="ac")
    assert not run(watched).has_fallen


@pytest.mark.parametrize("edit", ["case", "model", "judge", "effort"])
def test_what_the_operator_changes_is_never_a_fall(watched, simulator, edit):
    write_cases(watched, lettered("abc", RUBRIC))
    run(watched)
    simulator.respond = knowing(small="", large="")
    if edit == "case":
        write_cases(watched, [each | {"system": "Be brief."} for each in lettered("abc", RUBRIC)])
    elif edit == "effort":
        watched.write(roles={"writer": {"effort": "low"}})
    else:
        watched.write(models={"writer" if edit == "model" else "judge": "large"})
    again = run(watched)
    assert (again.learned, again.has_fallen) == (3, False)


def test_an_edit_to_a_check_of_ones_own_is_no_fall(watched):
    write_cases(watched, [{"name": "a", "prompt": "a", "checks": [{"check": "pipelines:own"}]}])
    for verdict in ("None", '"It is wrong."'):
        watched.write(f"def own(text):\n    return {verdict}")
        again = run(watched)
        assert (again.learned, again.has_fallen) == (1, False)


def test_an_outage_neither_raises_the_alarm_nor_ends_it(watched, simulator):
    run(watched)
    simulator.respond = lambda asked: Fault.overloaded()
    with pytest.raises(Refused, match="3 of 3 answers could not be judged"):
        run(watched)
    assert not raised(watched)
    simulator.respond = knowing(small="ac")
    run(watched)
    simulator.respond = failing(simulator.respond, Fault.overloaded(), lambda a: a.prompt == "b")
    run(watched)
    assert set(raised(watched)) == {"canary:writer", "canary_incomplete:writer"}


def test_the_chance_is_fishers_for_one_case_and_holds_its_level_for_many():
    # The lady tasting tea gets 3 of 4 cups right with a chance of 17 in 70.
    assert chance_of_fall([(3, 4, 1, 4)]) == pytest.approx(17 / 70)
    assert chance_of_fall([(5, 5, 0, 5), (5, 5, 5, 5), (0, 5, 0, 5)]) == pytest.approx(1 / 252)
    rng = random.Random(1)

    def case():
        share = rng.random()
        return [n for _ in "ab" for n in (sum(rng.random() < share for _ in range(5)), 5)]

    chances = [chance_of_fall(case() for _ in range(10)) for _ in range(500)]
    assert 10 < sum(chance <= 0.1 for chance in chances) <= 50


def test_the_daemon_runs_it_when_due_and_one_alert_names_the_case(watched, simulator):
    run(watched)
    simulator.respond = knowing(small="ac")
    make_due(watched)
    with webhook() as hook:
        watched.configure(alerts={"urls": [hook.url]})
        daemon = watched.daemon()
        assert 'does worse on "b"' in hook.wait()
    assert not watched.status().healthy
    store = watched.workspace.resources.store
    wait_for(
        lambda: store.peek(records.canary_turn, "writer").done_until > time.time() - 600, daemon.log
    )
    assert len(simulator.ledger) == 30


def service_of(sandbox):
    in_child = partial(hosting._run_canary, start_simulator=None)
    return service.CanaryService(sandbox.start().runtime, in_child)


def test_the_service_starts_from_now_waits_out_a_pause_and_tells_of_a_failure(watched, monkeypatch):
    monkeypatch.setattr(service, "RETRY_SECONDS", (0,))
    write_cases(watched, [])
    tick = service_of(watched).tick
    tick(), tick()
    make_due(watched)
    watched.workspace.actions.pause()
    tick()
    assert not watched.events("canary")
    watched.workspace.actions.resume()
    tick()
    assert "tried again" in watched.events("canary")[0].message
    tick(), tick()
    assert "no golden set" in raised(watched)["canary_incomplete:writer"]
    assert len(watched.events("canary")) == 1


@pytest.mark.parametrize("edit", ["swap", "remove"])
def test_a_swap_or_removing_the_key_ends_the_alarm(watched, simulator, edit):
    run(watched)
    simulator.respond = knowing(small="")
    run(watched)
    watched.config["roles"] = watched.config["roles"] if edit == "swap" else {}
    watched.write(models={"writer": "large" if edit == "swap" else "small"})
    assert "canary:writer" in raised(watched)
    service_of(watched).tick()
    assert not raised(watched)


def test_the_command_shows_both_answers_and_takes_a_new_normal(watched, simulator, capsys):
    def call(*words, code=0):
        assert execute(["-c", str(watched.config_path), "golden", "canary", *words]) == code
        return " ".join("".join(capsys.readouterr()).split())

    assert "no baseline yet" in call()
    assert "Add canary_cron" in call("judge", "--run", code=2)
    assert "at most." in call("writer", "--run")
    simulator.respond = knowing(small="ac")
    call("writer", "--run", code=1)
    assert "5 of 5. | small is right. Now it passes 0 of 5." in call(code=1)
    assert "set its baseline on 3 cases" in call("writer", "--new-normal", "--run")
    assert "no fall" in call("writer", "--run")
    assert not raised(watched)


def test_check_warns_of_a_canary_with_nothing_to_ask(watched, capsys):
    for cases in ("abc", ""):
        write_cases(watched, lettered(cases))
        execute(["-c", str(watched.config_path), "check"])
        assert ("canary_cron" in "".join(capsys.readouterr())) == (not cases)


def test_the_console_shows_the_cases_and_takes_a_new_normal(watched, simulator):
    run(watched)
    simulator.respond = knowing(small="ac")
    run(watched)

    async def play(driver):
        await driver.press("5")
        await driver.see("Asked at", "Case: b")
        await driver.press("2", "j")
        await driver.see("A model has got worse", "Case: b", "small is right.")
        await driver.press("N", "y")
        await driver.see("sets its baseline afresh")

    drive(watched.workspace, play)
    assert not raised(watched)
