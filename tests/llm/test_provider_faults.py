"""What the real Messages API does that a polite server does not, and whose fault each one is."""

import json
import sqlite3
from contextlib import closing

import pytest

from csconsole.demo.simulator import Answer, Fault
from csconsole.demo.simulator.faults import ACCOUNT_ERRORS
from csconsole.pages.job_step import step_page
from tests.support.bad_night import (
    ONE_ATTEMPT,
    PIPELINES,
    conditions,
    failing,
    news_of,
    real_calls,
    start,
    states,
    wait_for_all,
)
from tests.support.billing import bill, is_probe, rows
from tests.support.waiting import wait_for

SENIOR = {"senior": "large"}


@pytest.mark.parametrize("status", [529, 500])
def test_an_error_in_every_stream_is_an_outage_that_books_only_what_was_reported(
    sandbox, simulator, status
):
    simulator.stream_outage = Fault.stream_error(status)
    start(sandbox, 24, retry=ONE_ATTEMPT)
    wait_for_all(sandbox, "queued", "outage")
    calls = rows(sandbox, "SELECT state, cost, output_tokens FROM calls WHERE job_id")
    assert {(call["state"], call["output_tokens"]) for call in calls} == {("settled", 1)}
    assert sum(call["cost"] for call in calls) == bill(real_calls(simulator))
    simulator.stream_outage = None
    wait_for_all(sandbox)
    assert sandbox.status().spent_today == bill(simulator.ledger)


def test_an_error_after_some_text_is_booked_by_what_arrived(sandbox, simulator):
    failing(simulator, Fault.mid_stream_overload(), "Whole.")
    sandbox.write(PIPELINES)
    broken = sandbox.finish("one", {"max_tokens": 8000}).calls[0]
    billed = bill(simulator.ledger[:1])
    assert (broken.state, billed <= broken.cost < 5 * billed) == ("estimate", True)


def test_the_outage_of_one_model_holds_no_other(sandbox, simulator):
    simulator.model_outages["large"] = Fault.overloaded()
    start(sandbox, 0, retry=ONE_ATTEMPT, models=SENIOR)
    held = sandbox.wait_until(sandbox.enqueue("one", {"role": "senior"}), "queued", "outage")
    sandbox.wait_until(sandbox.enqueue("one"), "done")
    (condition,) = sandbox.status().conditions
    assert (condition.name, "outage of large," in condition.message) == ("outage", True)
    assert "outage of large," in held.detail
    simulator.model_outages.clear()
    wait_for_all(sandbox)
    assert news_of(sandbox, "outage") == ["notice", "cleared"]


def test_two_models_come_back_one_by_one_across_a_restart(sandbox, simulator):
    simulator.model_outages = dict.fromkeys(["small", "large"], Fault.overloaded())
    start(sandbox, retry=ONE_ATTEMPT, models=SENIOR)
    senior = sandbox.enqueue("one", {"role": "senior"})
    wait_for_all(sandbox, "queued", "outage")
    assert "outage of large, small," in sandbox.status().conditions[0].message
    sandbox.close_workspace()
    sandbox.start()
    del simulator.model_outages["large"]
    sandbox.wait_until(senior, "done")
    assert "outage of small," in sandbox.status().conditions[0].message
    assert sandbox.job(1).reason == "outage"
    simulator.model_outages.clear()
    wait_for_all(sandbox)
    assert news_of(sandbox, "outage") == ["notice", "cleared"]


def test_a_swap_frees_its_role_from_an_outage(sandbox, simulator):
    simulator.model_outages["small"] = Fault.overloaded()
    start(sandbox, retry=ONE_ATTEMPT)
    judged = sandbox.enqueue("judged")
    wait_for_all(sandbox, "queued", "outage")
    sandbox.configure(models={"writer": "large"})
    sandbox.wait_until(1, "done")
    assert sandbox.job(judged).reason == "outage"
    sandbox.configure(models={"judge": "large", "router": "large"})
    wait_for_all(sandbox)
    wait_for(lambda: not conditions(sandbox))


def test_jobs_that_wait_for_an_outage_of_no_named_model_go_on(sandbox, simulator):
    simulator.model_outages["small"] = Fault.overloaded()
    start(sandbox, 2, retry=ONE_ATTEMPT, models=SENIOR)
    wait_for_all(sandbox, "queued", "outage")
    sandbox.close_workspace()
    with closing(sqlite3.connect(sandbox.database_path)) as database, database:
        database.execute("UPDATE jobs SET waits_for = 'outage'")  # as format 1 has it
    sent = len(real_calls(simulator))
    sandbox.start()
    wait_for(lambda: not rows(sandbox, "SELECT 1 FROM jobs WHERE waits_for = 'outage'"))
    wait_for_all(sandbox, "queued", "outage")
    assert len(real_calls(simulator)) == sent
    simulator.model_outages.clear()
    wait_for_all(sandbox)
    assert news_of(sandbox, "outage") == ["notice", "cleared"]


def paused_once(sandbox):
    sandbox.drain()
    (trip,) = sandbox.events("tripped")
    assert set(states(sandbox)) == {("queued", None)}
    return trip.message


def test_a_key_that_needs_its_workspace_pauses_until_the_config_names_it(sandbox, simulator):
    simulator.workspace_id = "wrkspc_1"
    start(sandbox, 8, retry=ONE_ATTEMPT)
    assert "provider.workspace_id" in paused_once(sandbox)
    sandbox.configure(provider={"workspace_id": "wrkspc_1"})
    assert sandbox.cli("resume").returncode == 0
    wait_for_all(sandbox)


@pytest.mark.parametrize(
    "fault",
    [
        *map(Fault.account, ACCOUNT_ERRORS),
        Fault(400, "This organization has been disabled"),
        Fault(400, "The workspace is over its monthly spend limit"),
        Fault(403),
    ],
    ids=lambda fault: fault.error_code or fault.message,
)
def test_what_the_whole_account_meets_is_one_pause_and_fails_no_job(sandbox, simulator, fault):
    simulator.outage = fault
    start(sandbox, 6, retry=ONE_ATTEMPT)
    assert "then resume" in paused_once(sandbox)


@pytest.mark.parametrize(
    "fault",
    [
        Fault(400, "output_config.format.schema.properties.usage_limit: too complex"),
        Fault(400, "The schema's field usage_limit is too complex"),
        Fault(400, 'No enum may hold "usage limit" or "credit balance"'),
        Fault(400, "messages.0.content: the model was not found in this text"),
        Fault(403, "Web search is turned off for this organization"),
    ],
    ids=lambda fault: fault.message,
)
def test_an_error_that_only_sounds_like_the_accounts_fails_that_job_alone(
    sandbox, simulator, fault
):
    simulator.respond = lambda asked: fault if asked.prompt == "Odd." else "Fine."
    sandbox.write(PIPELINES)
    job = sandbox.finish("one", {"prompt": "Odd."}).job
    assert (job.status, job.reason, job.attempts) == ("failed", "error", 1)
    assert f"refused the request ({fault.status}: {fault.message})" in job.detail
    assert sandbox.finish("one").job.status == "done"


def test_hidden_thinking_is_no_stall(sandbox, simulator):
    simulator.script(Answer("Thought through.", thinking_seconds=2.5))
    sandbox.write(PIPELINES, retry=ONE_ATTEMPT, provider={"stall_seconds": 1})
    assert sandbox.finish("one").job.result == "Thought through."
    assert not any(map(is_probe, simulator.ledger))


def shown(sandbox, job_id):
    """What `show` prints and what the console's pages hold, each on one line."""
    detail = sandbox.detail(job_id)
    (step,) = detail.steps
    pages = [step_page(detail, step, detail.attempts[:n]) for n in range(len(detail.attempts) + 1)]
    return " ".join(sandbox.cli("show", str(job_id)).stdout.split()), repr(pages)


def test_each_errors_request_id_and_a_refusals_details_are_stored_and_shown(sandbox, simulator):
    refusal = Answer(stop_reason="refusal", refusal_category="bio", refusal_explanation="Not this.")
    failing(simulator, Fault(500), Fault.stream_error(), Fault.broken(), refusal, "Whole.")
    sandbox.write(PIPELINES, retry={"max_attempts": 5})
    sandbox.finish("one")
    calls = json.loads(sandbox.cli("show", "1", "--json").stdout)["calls"]
    *troubled, answered = ids = [entry.request_id for entry in real_calls(simulator)]
    assert [call["request_id"] for call in calls] == ids
    assert calls[3]["stop_details"]["category"] == "bio"
    for text in shown(sandbox, 1):
        assert all(request_id in text for request_id in troubled)
        assert ("Refused (bio). Not this." in text, answered in text) == (True, False)


def test_the_request_id_of_an_error_that_used_no_attempt_is_shown(sandbox, simulator):
    simulator.outage = Fault.account()
    sandbox.write(PIPELINES)
    sandbox.finish("one")
    assert all(simulator.ledger[0].request_id in text for text in shown(sandbox, 1))
