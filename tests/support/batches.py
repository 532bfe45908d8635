"""Looking at batches from the provider's side."""

from collections import Counter

from tests.support import billing
from tests.support.waiting import wait_for


def sizes(simulator):
    return [batch.size for batch in simulator.batches.created]


def wait_for_batch(simulator, number=1):
    wait_for(lambda: len(simulator.batches.created) >= number, f"batch {number}")
    return simulator.batches.created[number - 1]


def bought_twice(simulator):
    bought = Counter(entry.prompt for entry in simulator.ledger if entry.billed)
    return [prompt for prompt, times in bought.items() if times > 1 and prompt != "ping"]


def assert_booked_as_billed(sandbox, simulator):
    """And nothing is left reserved, or waiting."""
    (booked,) = billing.rows(sandbox, "SELECT coalesce(sum(cost), 0) AS cost FROM calls")
    assert booked["cost"] == billing.bill(simulator.ledger)
    assert not billing.rows(sandbox, "SELECT 1 FROM calls WHERE state = 'reserved'")
    assert not billing.rows(sandbox, "SELECT * FROM batch_totals")


def assert_each_has_its_own_answer(sandbox):
    jobs = sandbox.jobs()
    assert [(job.status, job.result) for job in jobs] == [
        ("done", f"Re: Row {job.input['n']}") for job in jobs
    ]
