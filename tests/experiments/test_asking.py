import threading
import time

import pytest

from csconsole.demo.simulator import Answer, Fault
from csconsole.errors import BadInput, NeedsForce, Refused
from csconsole.experiments.golden_replies import KEEP_REPLIES_SECONDS
from csconsole.experiments.running import Stopped
from csconsole.llm.providers.transport import Transport
from csconsole.store import ledger
from csconsole.store.sql import Sql
from tests.support.golden import (
    RUBRIC,
    Swapping,
    billed,
    failing,
    finding,
    knowing,
    lettered,
    write_cases,
)


@pytest.fixture
def models(sandbox, simulator):
    sandbox.write()
    write_cases(sandbox, lettered("abc"))
    simulator.respond = knowing(small="ab", large="abc")
    return Swapping(sandbox.workspace)


def states(side):
    return "".join(outcome.state[0] for outcome in side.outcomes)


def test_both_models_are_scored_and_the_differing_cases_keep_both_outputs(
    sandbox, models, simulator
):
    simulator.respond, progress = knowing(small="ab", large="bc"), []
    sandbox.workspace.actions.pause()
    comparison = models.compare("writer", "large", lambda *step: progress.append(step))
    assert (states(comparison.current), states(comparison.candidate)) == ("ppf", "fpp")
    assert (comparison.verdict, comparison.current.pass_rate) == ("equal", 2 / 3)
    assert comparison.current.words == 9
    assert [(d.case, d.current.output, d.candidate.output) for d in comparison.differences] == [
        ("a", "small is right.", "large is wrong."),
        ("c", "small is wrong.", "large is right."),
    ]
    assert len(simulator.ledger) == 6
    assert comparison.current.cost + comparison.candidate.cost == billed(simulator)
    assert comparison.spent == sandbox.status().spent_today == billed(simulator)
    assert progress[-1] == (3, 3)
    sandbox.close_workspace()
    assert Swapping(sandbox.workspace).comparisons("writer") == [comparison]


def test_latency_is_that_of_the_models_own_calls(sandbox, models, simulator, monkeypatch):
    def new_route(*args, make=Transport._new_route):
        timed_while_loading.append(sandbox.workspace.resources.store.read(ledger.any_in_flight))
        return make(*args)

    timed_while_loading = []
    monkeypatch.setattr(Transport, "_new_route", new_route)
    slow = Answer("It is right.", seconds=0.2)
    simulator.respond = failing(simulator.respond, slow, lambda asked: asked.model == "large")
    assert models.compare("writer", "large").candidate.seconds >= 0.2
    assert timed_while_loading[0] is False  # the first route loads the HTTP client


@pytest.mark.parametrize("fault", [None, Fault.broken()])
def test_the_stated_most_is_never_passed(sandbox, models, simulator, fault):
    def greedy(asked):
        text = finding("pass") if asked.schema else f"{asked.model} {'right ' * 60}"
        return fault or Answer(text, use_all_tokens=True)

    write_cases(sandbox, lettered("abc", *[RUBRIC] * (fault is None)))
    simulator.respond = greedy
    plan = models.plan("writer", "large")
    assert not simulator.ledger
    comparison = models.compare("writer", "large")
    assert billed(simulator) <= sandbox.status().spent_today == comparison.spent <= plan.most
    assert comparison.spent > 0.9 * plan.most
    assert comparison.verdict == ("undecided" if fault else "equal")


def test_a_second_run_buys_only_what_has_changed(sandbox, models, simulator):
    cases = lettered("abc", RUBRIC)
    write_cases(sandbox, cases)
    first = models.compare("writer", "large")
    simulator.ledger.clear()
    assert models.plan("writer", "large").most == 0
    again = models.compare("writer", "large")
    assert (again.current, again.candidate, again.spent) == (first.current, first.candidate, 0)

    cases[0]["prompt"] = "z"
    cases[1]["checks"] = [{"check": "contains", "text": "small"}]
    write_cases(sandbox, cases)
    changed = models.compare("writer", "large")
    assert (states(changed.current), states(changed.candidate)) == ("fpf", "ffp")
    assert [entry.prompt for entry in simulator.ledger] == ["z", "z"]


def test_old_replies_are_bought_afresh(sandbox, models, simulator):
    models.compare("writer", "large")
    aged = "UPDATE golden_replies SET bought_at = bought_at - ?"
    sandbox.workspace.resources.write(Sql.run, aged, (KEEP_REPLIES_SECONDS,))
    simulator.respond = knowing(small="ab", large="")
    assert models.compare("writer", "large").verdict == "worse"


def test_a_stop_keeps_the_calls_in_flight_and_starts_no_more(sandbox, models, simulator):
    sandbox.configure(engine={"workers": 1})
    stop, respond = threading.Event(), simulator.respond

    def stopping(asked):
        stop.set()
        return Answer(respond(asked), seconds=0.1)

    simulator.respond = stopping
    with pytest.raises(Stopped, match="kept for the next run"):
        models.compare("writer", "large", stop=stop)
    assert (len(simulator.ledger), models.comparisons()) == (1, [])
    simulator.respond = respond
    assert models.compare("writer", "large").verdict == "better"
    assert len(simulator.ledger) == 6


def test_a_passing_failure_is_tried_again(models, simulator):
    simulator.script(Fault.overloaded(), Fault(503), Fault.rate_limited(0.01))
    comparison = models.compare("writer", "large")
    assert (states(comparison.current), states(comparison.candidate)) == ("ppf", "ppp")


@pytest.mark.parametrize("fault", [Fault.overloaded(), Fault.rate_limited(3600), Fault.early_end()])
def test_the_current_models_bad_night_lets_no_worse_one_in(sandbox, models, simulator, fault):
    respond = knowing(small="abc", large="a")
    simulator.respond = failing(respond, fault, lambda asked: asked.model == "small")
    with pytest.raises(NeedsForce, match="missing"):
        models.swap("writer", "large")
    assert states(models.comparisons()[0].current) == "uuu"
    simulator.respond = respond
    assert models.compare("writer", "large").verdict == "worse"


def test_a_candidate_that_passes_everything_needs_no_answer_from_the_other(models, simulator):
    simulator.respond = failing(simulator.respond, Fault(529), lambda asked: asked.model == "small")
    assert models.swap("writer", "large").forced == 0


@pytest.mark.parametrize("silence", [Fault(500), Answer("Looks fine to me.")])
def test_a_missing_verdict_decides_nothing_and_is_asked_for_again(
    sandbox, models, simulator, silence
):
    write_cases(sandbox, lettered("a", RUBRIC))
    respond = simulator.respond
    simulator.respond = failing(respond, silence, lambda asked: asked.schema)
    comparison = models.compare("writer", "large")
    assert states(comparison.current) + states(comparison.candidate) == "uu"
    assert not comparison.allows_swap
    simulator.respond = respond
    simulator.ledger.clear()
    assert models.compare("writer", "large").verdict == "equal"
    assert ["Is kind" in entry.prompt for entry in simulator.ledger] == [True, True]


def test_a_rubric_is_paid_for_only_after_the_code_checks_and_can_fail_a_case(
    sandbox, models, simulator
):
    write_cases(sandbox, lettered("c", RUBRIC))
    simulator.respond = failing(simulator.respond, finding("fail"), lambda asked: asked.schema)
    (outcome,) = models.compare("writer", "large").candidate.outcomes
    assert (outcome.state, outcome.reasons) == ("failed", ['It fails "Is kind": So it reads.'])
    assert len(simulator.ledger) == 3


def test_a_broken_check_makes_no_tie(sandbox, simulator):
    sandbox.write("def broken(text):\n    return 1 / 0")
    write_cases(sandbox, [{"name": "a", "prompt": "a", "checks": [{"check": "pipelines:broken"}]}])
    comparison = Swapping(sandbox.workspace).compare("writer", "large")
    assert comparison.verdict == "undecided"
    assert "ZeroDivisionError" in comparison.differences[0].candidate.reasons[0]


@pytest.mark.parametrize("answer", [Fault(400), Answer("right", stop_reason="max_tokens")])
def test_what_would_fail_the_job_fails_the_case(models, simulator, answer):
    simulator.respond = failing(simulator.respond, answer, lambda asked: asked.model == "large")
    assert states(models.compare("writer", "large").candidate) == "fff"


@pytest.mark.parametrize("cap", ["day_usd", "month_usd"])
def test_a_cap_stops_the_comparison_and_fails_no_case(sandbox, models, simulator, cap):
    simulator.respond = lambda asked: Answer("right", use_all_tokens=True)
    sandbox.configure(budget={cap: 0.003})
    with pytest.raises(Refused, match=f"budget.{cap}"):
        models.swap("writer", "large")
    assert 0 < billed(simulator) <= 3_000_000
    assert models.comparisons() == []
    assert not sandbox.workspace.resources.store.read(ledger.any_in_flight)
    sandbox.configure(budget={cap: 1})
    assert models.compare("writer", "large").verdict == "equal"
    assert len(simulator.ledger) == 6


@pytest.mark.parametrize("known_by", ["its calls", "the Models API", "the engine", "its price"])
def test_a_model_that_is_gone_does_not_block_its_own_replacement(sandbox, simulator, known_by):
    sandbox.write("@pipeline\ndef one(job):\n    return job.ask('a', role='writer', prompt='a')")
    write_cases(sandbox, lettered("abc"))
    simulator.respond, models = knowing(small="abc", large="a"), Swapping(sandbox.workspace)
    simulator.has_models_api = known_by == "the Models API"
    if known_by in ("the Models API", "the engine"):
        assert models.compare("writer", "large").verdict == "worse"
    if known_by == "its price":
        del sandbox.config["prices"]["small"]
        sandbox.configure()
    else:
        simulator.gone_models.add("small")
    job_id = sandbox.finish("one").job.id if known_by == "the engine" else None
    assert "small can no longer be called" in models.swap("writer", "large").evidence
    if job_id:
        sandbox.wait_until(job_id, "done")


def test_a_model_that_was_also_the_judge_can_be_replaced(sandbox, models, simulator):
    write_cases(sandbox, lettered("ab", RUBRIC))
    simulator.gone_models.add("small")
    assert "2 results are missing" in models.swap("writer", "large").evidence


def test_a_stray_404_lets_no_worse_model_in(sandbox, models, simulator):
    sandbox.configure(engine={"workers": 1})
    simulator.respond = failing(
        knowing(small="abc", large="a"),
        Fault.model_gone("small"),
        lambda asked: (asked.model, asked.prompt) == ("small", "b"),
    )
    assert models.compare("writer", "large").verdict == "undecided"


def test_a_mistyped_candidate_or_a_bad_key_costs_nothing(models, simulator):
    simulator.gone_models.add("large")
    with pytest.raises(Refused, match='no model "large"'):
        models.compare("writer", "large")
    simulator.api_key = "another"
    with pytest.raises(Refused, match="refused the key"):
        models.compare("writer", "large")
    with pytest.raises(BadInput, match='No price is known for the model "larg"'):
        models.compare("writer", "larg")
    assert billed(simulator) == 0


def test_a_lenient_judge_does_not_win_even_with_more_cases_right(sandbox, models, simulator):
    outputs = {"Kind one": "pass", "Kind two": "pass", "Rude": "fail"}
    cases = [{"name": o, "output": o, "verdict": v, "checks": [RUBRIC]} for o, v in outputs.items()]
    write_cases(sandbox, cases, "judge")
    simulator.respond = lambda asked: finding("pass" if asked.model == "large" else "fail")
    with pytest.raises(NeedsForce, match="lets 1 bad output through"):
        models.swap("judge", "large")
    (comparison,) = models.comparisons("judge")
    assert (states(comparison.current), states(comparison.candidate)) == ("ffp", "ppf")
    write_cases(sandbox, cases[:2], "judge")
    assert "passes anything" in models.plan("judge", "large").notes[0]


def test_a_judge_with_no_readable_verdict_fails_its_case(sandbox, models, simulator):
    write_cases(
        sandbox, [{"name": "a", "output": "a", "verdict": "fail", "checks": [RUBRIC]}], "judge"
    )
    simulator.respond = lambda asked: "Hmm." if asked.model == "large" else finding("fail")
    assert models.compare("judge", "large").verdict == "worse"


def test_a_failing_listener_leaves_no_call_unaccounted_for(sandbox, models, simulator):
    def leave(done, cases):
        while not simulator.ledger:
            time.sleep(0.005)
        raise LookupError

    simulator.respond = lambda asked: Answer("right", seconds=0.1)
    with pytest.raises(LookupError):
        models.compare("writer", "large", leave)
    assert sandbox.status().spent_today == billed(simulator)


def test_effort_is_sent_and_a_change_of_it_asks_afresh(sandbox, models, simulator):
    def respond(asked, answer=simulator.respond):
        efforts.append((bool(asked.schema), asked.effort))
        return answer(asked)

    efforts, simulator.respond = [], respond
    write_cases(sandbox, lettered("a", RUBRIC))
    models.compare("writer", "large")
    sandbox.configure(roles={"writer": {"effort": "max"}, "judge": {"effort": "low"}})
    sandbox.close_workspace()
    Swapping(sandbox.workspace).compare("writer", "large")
    unset, configured = [(False, None), (True, None)], [(False, "max"), (True, "low")]
    assert efforts == 2 * unset + 2 * configured


def test_a_case_that_thinking_cuts_off_says_so(models, simulator):
    simulator.respond = lambda asked: Answer("It is right.", thinking_tokens=500)
    (reason,) = models.compare("writer", "large").candidate.outcomes[0].reasons
    assert "Thinking used up max_tokens" in reason


def test_a_case_may_have_a_dict_in_its_schema_and_an_async_check(sandbox, simulator):
    sandbox.write("""
        class Stock(BaseModel):
            counts: dict[str, int]

        async def is_filled(stock):
            return None if stock.counts else "It is empty."
    """)
    case = {"name": "a", "prompt": "a", "schema": "pipelines:Stock"}
    write_cases(sandbox, [case | {"checks": [{"check": "pipelines:is_filled"}]}])
    assert states(Swapping(sandbox.workspace).compare("writer", "large").candidate) == "p"


def test_a_check_finds_its_files_beside_the_config_while_planning_too(
    sandbox, simulator, monkeypatch, tmp_path_factory
):
    sandbox.write("def is_listed(text):\n    open('config.toml').close()")
    write_cases(sandbox, lettered("a", {"check": "pipelines:is_listed"}, RUBRIC))
    simulator.respond = failing(knowing(small="a", large="a"), "Hmm.", lambda asked: asked.schema)
    models = Swapping(sandbox.workspace)
    models.compare("writer", "large")
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    assert not models.plan("writer", "large").is_paid_for  # The verdicts are still to be bought.
