"""`cheaper` in the real engine. A large `may_differ` lets a model take over after thirty jobs."""

import json
import os
import signal
import threading
from collections import Counter

import pytest

from csconsole.demo.simulator import Asked, Fault, default_answer
from csconsole.errors import BadInput
from csconsole.experiments.cheaper.learner import lot_of
from csconsole.values.money import to_nanos
from tests.console.driving import drive
from tests.support import billing
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

PIPELINES = """
class Sum(BaseModel):
    total: int

class Told(BaseModel):
    why: str
    total: int

def not_negative(answer):
    if answer.total == -2:
        raise ValueError("Who would have thought of that?")
    return "It is below zero." if answer.total < 0 else None

@pipeline
def add(job: Job, n: int):
    asked = {"role": "writer", "prompt": str(n), "max_tokens": 50, "checks": [not_negative]}
    return job.ask("sum", schema=Sum, **asked).total

@pipeline
def tell(job: Job, n: int, compare: str | None = "total", judged: bool = False):
    wanted = [checks.rubric(["It is polite."])] * judged
    asked = {"role": "writer", "prompt": str(n), "max_tokens": 500, "checks": wanted}
    return job.ask("sum", schema=Told, compare=compare, **asked).why
"""
LEARNT_AFTER = 30
CHEAP = {"input": 0.1, "output": 0.5}


@pytest.fixture
def desk(sandbox, simulator):
    """`desk.says[MODEL]` is a function of the job's number, and replaces the right answer."""

    def respond(asked):
        fields = (asked.schema or {}).get("properties", {})
        if "total" not in fields:
            verdict = {"reason": "So it is.", "verdict": "fail" if "Oi" in asked.prompt else "pass"}
            return dict.fromkeys(fields, verdict) if fields else default_answer(asked)
        number = int(asked.prompt.split()[0])
        said = sandbox.says.get(asked.model, lambda n: {})(number)
        usual = {"total": number} | ({"why": f"Says {asked.model}."} if "why" in fields else {})
        return usual | said if isinstance(said, dict) else said

    def queue(jobs, pipeline="add", **more):
        inputs = [({"n": sandbox.asked + n, **more}, None) for n in range(jobs)]
        sandbox.asked += jobs
        return sandbox.workspace.actions.enqueue(pipeline, inputs).ids

    def run(jobs, pipeline="add", **more):
        """The calls that these jobs made, by model."""
        before = len(simulator.ledger)
        queue(jobs, pipeline, **more)
        sandbox.drain()
        assert {job.status for job in sandbox.jobs()} == {"done"}
        return Counter(entry.model for entry in simulator.ledger[before:])

    simulator.respond = respond
    sandbox.says, sandbox.asked, sandbox.queue, sandbox.run = {}, 0, queue, run
    sandbox.decided = lambda: " ".join(e.sentence for e in sandbox.workspace.spending.decisions())
    sandbox.write(
        PIPELINES,
        engine={"workers": 1},
        models={"writer": "large"},
        prices={"tiny": CHEAP, "mini": CHEAP},
        roles={"writer": {"cheaper": ["tiny"], "may_differ": 0.3}},
    )
    return sandbox


def alerts(desk):
    return billing.rows(desk, "SELECT title, body FROM alerts")


@both_runners
def test_it_learns_takes_over_audits_and_goes_back_with_one_alert(desk, simulator):
    assert "No step of the writer has been compared with tiny yet" in desk.decided()
    assert desk.run(5) == {"large": 5, "tiny": 5}
    assert "tiny differed in 0 of 5 answers. It needs about" in desk.decided()
    desk.run(LEARNT_AFTER - 5)
    assert "add/sum of default is answered by tiny, which saves about 90%" in desk.decided()
    audits = [n for n in range(31, 81) if lot_of(n, "sum") < 0.05]
    assert desk.run(50) == {"tiny": 50, "large": len(audits)}
    assert [job.result for job in desk.jobs()] == list(range(80))
    assert [desk.detail(n).attempts[0].model for n in (31, audits[0])] == ["tiny", "large"]
    (row,) = json.loads(desk.cli("costs", "--json").stdout)
    alone = 80 * desk.detail(1).calls[0].cost
    assert to_nanos(row["saved_usd"]) == pytest.approx(alone - to_nanos(row["cost_usd"]), rel=0.05)
    assert (row["jobs"], row["first_try_rate"]) == (80, 1)

    desk.says["tiny"] = lambda n: {"total": 0}
    while "has gone back to large: tiny has stopped agreeing" not in desk.decided():
        assert desk.asked < 200
        desk.run(10)
    assert desk.run(3) == {"large": 3}
    assert [alert["title"] for alert in alerts(desk)] == ["add/sum is back on its own model"]


def test_a_pair_that_disagrees_or_fails_leaves_it_to_the_own_model_and_uses_no_attempt(desk):
    desk.configure(roles={"writer": {"cheaper": ["tiny", "mini"]}}, retry={"max_attempts": 1})
    desk.says["tiny"] = lambda n: {"total": 1000} if n % 5 == 0 else {}
    desk.says["mini"] = lambda n: {"total": 2000} if n % 5 == 1 else {}
    desk.run(45)
    assert "the pair of tiny and mini, or large when they disagree" in desk.decided()
    faults = ["No JSON.", {"total": -1}, {"total": -2}, Fault(400), Fault(401), Fault(404)]
    for fault in [*faults, Fault.overloaded(), Fault(429)]:
        desk.says = dict.fromkeys(("tiny", "mini"), lambda n, fault=fault: fault)
        assert desk.run(1)["large"] == 1
    assert [job.result for job in desk.jobs()] == list(range(desk.asked))
    assert {row["outcome"] for row in billing.rows(desk, "SELECT outcome FROM attempts")} == {
        "passed"
    }
    assert [*desk.status().pauses, *alerts(desk), *desk.events("alarm", "notice")] == []
    assert not billing.rows(desk, "SELECT 1 FROM calls WHERE purpose = 'probe'")


def test_it_stops_paying_once_none_can_win_and_starts_afresh_after_an_edit(desk):
    desk.says["tiny"] = lambda n: {"total": 1000}
    assert desk.run(12)["tiny"] < 12
    assert "stays with large: tiny differed in" in desk.decided()
    desk.configure(roles={"writer": {"cheaper": ["mini"]}})
    wait_for(lambda: desk.events("config"))
    assert desk.run(2) == {"large": 2, "mini": 2}
    desk.write(PIPELINES + "# An edit.")
    desk.run(1)
    assert "0 of 1 answer." in desk.decided()


def test_a_model_whose_requests_are_refused_is_not_said_to_agree(desk):
    desk.says["tiny"] = lambda n: Fault(400)
    desk.run(3)
    assert "3 of those would have been left to large" in desk.decided()
    desk.run(LEARNT_AFTER)
    assert "tiny would save nothing, as it was refused or failed a check in" in desk.decided()


def test_only_answers_that_can_be_compared_are(desk):
    assert desk.run(2, "tell", compare=None) == {"large": 2}
    desk.run(LEARNT_AFTER + 3, "tell")
    assert desk.jobs()[-1].result == "Says tiny."
    job = desk.finish("tell", {"n": 1, "compare": "totl"}).job
    assert 'compare names "totl", which is no field' in job.detail


def test_a_cheap_answer_meets_the_rubric_and_its_judge_is_counted(desk):
    desk.configure(prices={"small": CHEAP}, kill_switch={"cost_spike": False})
    desk.run(LEARNT_AFTER, "tell", judged=True)
    assert "is answered by tiny" in desk.decided()
    desk.says["tiny"] = lambda n: {"why": "Oi."}
    assert desk.run(1, "tell", judged=True) == {"tiny": 1, "small": 2, "large": 1}
    assert desk.jobs()[-1].result == "Says large."
    desk.write(PIPELINES + "# An edit.", prices={"small": {"input": 20, "output": 100}})
    desk.says = {}
    desk.run(LEARNT_AFTER + 1, "tell", judged=True)
    assert "stays with large: tiny would save" in desk.decided()


def test_a_cheap_answer_that_would_be_held_for_drift_goes_to_the_own_model(desk):
    def prose(words):
        return lambda n: {"why": default_answer(Asked("", f"{n}. Write {words} words.")).text}

    desk.says = {"large": prose(100), "tiny": prose(100)}
    desk.run(LEARNT_AFTER, "tell")
    baseline = billing.rows(desk, "SELECT baseline FROM series")
    assert desk.run(1, "tell") == {"tiny": 1}
    assert billing.rows(desk, "SELECT baseline FROM series") == baseline
    desk.says["tiny"] = lambda n: {"why": "The same words again. " * 40}
    assert desk.run(1, "tell") == {"tiny": 1, "large": 1}


def test_the_baseline_of_cost_learns_from_the_own_model_alone(desk):
    desk.run(LEARNT_AFTER + 10)
    (tally,) = billing.rows(desk, "SELECT usual, recent FROM tallies")
    own = {c.cost for n in range(1, 41) for c in desk.detail(n).calls if c.model == "large"}
    assert {cost for cost, _ in json.loads(tally["usual"])} <= own
    assert json.loads(tally["recent"])[-1][0] == LEARNT_AFTER


def test_side_calls_leave_the_room_under_a_cap_to_the_job(desk):
    desk.run(1)
    desk.configure(budget={"job_tokens": 1000})
    wait_for(lambda: desk.events("config"))
    assert desk.run(1) == {"large": 1}


def test_in_batches_the_side_calls_go_in_the_same_round(desk, simulator):
    desk.configure(
        provider={"batch_poll_seconds": 0.02},
        pipelines={"add": {"batch": True}},
        roles={"writer": {"cheaper": ["tiny", "mini"]}},
    )
    assert desk.run(20) == {"large": 20, "tiny": 20, "mini": 20}
    assert len({entry.batch_id for entry in simulator.ledger}) == 1
    desk.run(20)
    assert desk.run(10).keys() <= {"tiny", "large"}
    assert desk.detail(50).attempts[0].model == "tiny"
    assert all(entry.batch_id for entry in simulator.ledger)
    assert max(Counter((e.model, e.prompt) for e in simulator.ledger).values()) == 1
    assert [job.result for job in desk.jobs()] == list(range(50))


def test_a_model_of_another_provider_gets_none_of_the_roles_params(desk, simulator):
    seen = {}
    respond = simulator.respond
    simulator.respond = lambda asked: seen.setdefault(asked.model, asked) and respond(asked)
    desk.configure(
        providers={"other": {"api": "openai", "base_url": f"{simulator.url}/v1"}},
        prices={"other:tiny": CHEAP},
        roles={"writer": {"cheaper": ["other:tiny"], "params": {"temperature": 0.25}}},
    )
    desk.run(LEARNT_AFTER)
    assert "is answered by other:tiny" in desk.decided()
    assert desk.workspace.config.params_for("writer", "other:tiny") == {}
    assert seen.keys() == {"large", "tiny"}


def test_after_a_kill_no_stored_reply_is_bought_again_and_the_step_counts_once(desk, simulator):
    reached, go_on = threading.Event(), threading.Event()
    desk.configure(roles={"writer": {"cheaper": ["tiny", "mini"]}})
    desk.says["mini"] = lambda n: [reached.set(), go_on.wait(60), {}][-1]
    desk.queue(1)
    daemon = desk.daemon(start_new_session=True)
    assert reached.wait(60)
    engine = desk.status().pid
    os.killpg(daemon.pid, signal.SIGKILL)
    daemon.wait()
    go_on.set()
    wait_for(lambda: desk.status().pid != engine)
    desk.drain()
    calls = Counter(entry.model for entry in simulator.ledger)
    assert (calls["large"], calls["tiny"], desk.job(1).status) == (1, 1, "done")
    assert "0 of 1 answer." in desk.decided()


def test_the_models_screen_and_costs_say_what_was_decided(desk):
    desk.run(3)
    assert "0 of 3 answers" in " ".join(desk.cli("costs").stdout.split())

    async def look(console):
        await console.press("5")
        await console.see("is learning whether large")
        await console.press("dollar_sign")
        await console.see("add/sum")
        await console.press("b", "down", "down", "down", "down", "enter")
        await console.see("Costs by model")

    drive(desk.workspace, look)


def test_the_config_takes_one_or_two_models(desk):
    desk.close_workspace()
    desk.configure(roles={"writer": {"cheaper": ["a", "b", "c"]}})
    with pytest.raises(BadInput, match="one model, or two different"):
        _ = desk.workspace.config
