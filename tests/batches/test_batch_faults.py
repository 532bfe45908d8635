"""Whatever goes wrong with a batch, no request is bought twice."""

import math
import threading
import time

import pytest

from csconsole.demo.simulator import Fault
from tests.support import billing
from tests.support.batches import (
    assert_booked_as_billed,
    assert_each_has_its_own_answer,
    bought_twice,
    sizes,
    wait_for_batch,
)
from tests.support.waiting import wait_for
from tests.support.workspaces import KEY


def others_batch(simulator, size):
    import anthropic

    params = {"model": "small", "max_tokens": 1, "messages": [{"role": "user", "content": "ping"}]}
    with anthropic.Anthropic(base_url=simulator.url, api_key=KEY) as client:
        requests = [{"custom_id": f"theirs-{n}", "params": params} for n in range(size)]
        client.messages.batches.create(requests=requests)
    return simulator.batches.created[-1]


def test_a_kill_before_the_id_is_stored_adopts_the_right_batch(shop, simulator):
    simulator.batches.seconds = math.inf
    simulator.batches.creation_faults.append(Fault.hang())
    shop.rows(3)
    daemon = shop.daemon()
    ours = wait_for_batch(simulator)
    daemon.kill()
    daemon.wait()
    theirs = others_batch(simulator, 3)
    simulator.batches.end(theirs)
    shop.rows(1, first=3)

    shop.start()
    shop.wait_until(4, "queued", "batch")
    assert [batch.state for batch in shop.status().batches] == ["unconfirmed"]
    simulator.batches.end(ours)
    simulator.batches.seconds = 0
    shop.drain()

    assert sizes(simulator) == [3, 3, 1]
    assert_each_has_its_own_answer(shop)
    assert not bought_twice(simulator)


@pytest.mark.parametrize(
    ("where", "fault"),
    [
        ("creation_faults", Fault.drop()),
        ("creation_faults", Fault.rate_limited(0.01)),
        ("creation_faults", Fault.overloaded()),
        ("faults_after_creating", Fault(500)),
        ("faults_after_creating", Fault.overloaded()),
        ("result_faults", Fault.broken()),
        ("result_faults", Fault.early_end()),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_fault_on_the_way_costs_nothing_more(shop, simulator, where, fault):
    getattr(simulator.batches, where).append(fault)
    shop.rows(4)
    shop.drain()

    assert sizes(simulator) == [4]
    assert_each_has_its_own_answer(shop)
    assert_booked_as_billed(shop, simulator)


@pytest.mark.parametrize("happened", [False, True])
def test_a_batch_that_cannot_be_found_holds_its_jobs(shop, simulator, happened):
    simulator.batches.creation_faults.append(Fault(500))
    shop.rows(3)
    shop.drain()
    assert {(job.status, job.reason) for job in shop.jobs()} == {("quarantined", "unknown_outcome")}
    assert sizes(simulator) == []
    booked = shop.status().spent_today
    assert booked > 0

    said = shop.cli("resolve", 1, 2, "--happened" if happened else "--did-not-happen")
    assert (said.returncode, said.stderr.count("3 jobs")) == (0, 1)
    shop.drain()
    if happened:
        assert [job.status for job in shop.jobs()] == ["failed"] * 3
        assert (sizes(simulator), shop.status().spent_today) == ([], booked)
    else:
        assert_each_has_its_own_answer(shop)
        assert_booked_as_billed(shop, simulator)


def test_under_another_key_jobs_are_held_until_the_old_one_is_back(shop, simulator, monkeypatch):
    simulator.batches.seconds = math.inf
    shop.rows(2)
    shop.start()
    batch = wait_for_batch(simulator)
    wait_for(lambda: [each.state for each in shop.status().batches] == ["open"], "its id")
    shop.close_workspace()
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-test-of-another-workspace")
    shop.drain()
    assert "put the old one back" in shop.wait_until(1, "quarantined", "unknown_outcome").detail

    shop.close_workspace()
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    simulator.batches.end(batch)
    shop.drain()
    assert_each_has_its_own_answer(shop)
    assert sizes(simulator) == [2]
    assert_booked_as_billed(shop, simulator)


def test_each_kind_of_result_follows_the_usual_rules(shop, simulator):
    simulator.batches.seconds = math.inf
    shop.configure(engine={"workers": 1})
    ids = shop.rows(5)
    shop.start()
    batch = wait_for_batch(simulator)
    simulator.script("Fine.", Fault(400, "messages: too odd"), Fault(500), Fault.rate_limited())
    simulator.batches.end(batch, "expired", answered=4)
    simulator.batches.seconds = 0
    shop.drain()

    assert [(shop.job(each).status, shop.job(each).attempts) for each in ids] == [
        *(("done", 1), ("failed", 1), ("done", 2), ("done", 1), ("done", 2))
    ]
    assert not bought_twice(simulator)
    assert_booked_as_billed(shop, simulator)


@pytest.mark.parametrize("inside", [True, False], ids=["in the results", "at creation"])
def test_empty_credit_is_one_pause(shop, simulator, inside):
    if inside:
        simulator.script(*[Fault.empty_credit()] * 8)
    else:
        simulator.batches.creation_faults.append(Fault.empty_credit())
    shop.rows(8)
    shop.drain()
    assert ["out of credit" in event.message for event in shop.events("tripped")] == [True]
    assert {(job.status, job.attempts) for job in shop.jobs()} == {("queued", 0)}

    shop.workspace.actions.resume(None)
    shop.drain()
    assert_each_has_its_own_answer(shop)
    assert {job.attempts for job in shop.jobs()} == {1}


def test_an_outage_uses_no_attempt(shop, simulator):
    simulator.model_outages["small"] = Fault.overloaded()
    shop.rows(4)
    shop.start()
    shop.wait_until(4, "queued", "outage")
    simulator.model_outages.clear()
    shop.drain()

    assert_each_has_its_own_answer(shop)
    assert {job.attempts for job in shop.jobs()} == {1}


def test_a_refused_batch_is_halved_until_one_request_is_to_blame(shop, simulator):
    shop.configure(engine={"workers": 1})
    simulator.batches.creation_faults.extend([Fault(400, "messages: too odd")] * 3)
    shop.rows(4)
    shop.drain()

    assert [job.status for job in shop.jobs()] == ["failed", "done", "done", "done"]
    assert not any(map(billing.is_probe, simulator.ledger))
    assert_booked_as_billed(shop, simulator)


def test_a_job_that_waits_for_a_batch_is_no_longer_suspected_of_a_crash(shop, simulator):
    simulator.batches.seconds = math.inf
    code = shop.folder / "pipelines.py"
    code.write_text(code.read_text().replace("n: int = 0):", 'n: int = 0):\n    gate("top")'))
    shop.rows(1)
    for times in (1, 2):  # One death may be a power cut.
        daemon = shop.daemon()
        shop.wait_at("top", times=times)
        daemon.kill()
        daemon.wait()
    shop.open("top")
    wait_for(shop.start, "the lock")
    shop.wait_until(1, "queued", "batch")
    shop.wait_until(shop.rows(1, first=1)[0], "queued", "batch")

    assert [event.message for event in shop.events("started")] == [
        *("Started.", "Resumed.", "Resumed in a process of its own.", "Started.")
    ]


def test_a_stop_waits_for_the_id_of_a_batch_that_is_being_created(shop, simulator):
    creating, route = threading.Event(), simulator.batches.route

    def slow_to_create(method, *more):
        if method == "POST":
            creating.set()
            wait_for(engine.runtime.stopping.is_set, "the stop")
            time.sleep(0.3)
        return route(method, *more)

    simulator.batches.route, engine = slow_to_create, shop.start()
    shop.rows(2)
    assert creating.wait(60)
    shop.workspace.hosting.stop(grace_seconds=30)
    assert [batch.state for batch in shop.status().batches] == ["open"]
