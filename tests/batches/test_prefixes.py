"""In batches too, one request writes a shared prefix before the others read it."""

import math

import pytest

from csconsole.demo.simulator import Fault, meter
from tests.support import billing
from tests.support.batches import (
    assert_booked_as_billed,
    assert_each_has_its_own_answer,
    bought_twice,
    sizes,
    wait_for_batch,
)

GUIDE = "Bake it slowly.\n" * 600


def write(shop, arguments="prompt=row, system=GUIDE", **config):
    code = f"""
        GUIDE = {GUIDE!r}

        @pipeline
        def one(job: Job, n: int):
            row = f"Row {{n}}"
            return job.ask("say", role="writer", max_tokens=100, {arguments})

        @pipeline
        def picky(job: Job): ...
    """
    shop.write(code, **config)


def uses(simulator):
    """For each call: whether it wrote for an hour, wrote for five minutes, read, or none."""
    kinds = {"cache_write_1h_tokens": "W", "cache_write_tokens": "w", "cache_read_tokens": "r"}
    return "".join(
        next((letter for kind, letter in kinds.items() if getattr(entry, kind)), "-")
        for entry in simulator.ledger
        if entry.billed and not billing.is_probe(entry)
    )


@pytest.mark.parametrize(
    ("arguments", "jobs", "batches", "expected"),
    [
        ("prompt=row, system=GUIDE", 30, [1, 19, 10], "W" + "r" * 29),
        ("prompt=row, system=GUIDE", 4, [4], "----"),
        (r"prompt=f'{GUIDE}\n\n{row}'", 8, [1, 7], "W" + "r" * 7),
        (r"prompt=f'{row} {GUIDE}\n\nWhy?'", 20, [20], "-" * 20),
        ("prompt=row, system=f'{row} {GUIDE}'", 20, [20], "-" * 20),
        ("prompt=row, system=f'{n % 2} {GUIDE}'", 12, [2, 10], "WW" + "r" * 10),
        (
            "prompt=row, checks=[checks.rubric('Fits', context=GUIDE)]",
            6,
            [6, 1, 1, 4],
            "------W-rrrr",  # A start is seen to be shared only at its second sending.
        ),
    ],
    ids=["system", "too few", "start", "own prompts", "own systems", "two groups", "judge"],
)
def test_what_is_shared_is_written_once_and_nothing_else_is_marked(
    shop, simulator, arguments, jobs, batches, expected
):
    write(shop, arguments)
    shop.rows(jobs)
    shop.drain()
    assert {job.status for job in shop.jobs()} == {"done"}
    assert (sizes(simulator), uses(simulator)) == (batches, expected)
    assert_booked_as_billed(shop, simulator)
    assert not billing.rows(shop, "SELECT 1 FROM events WHERE kind = 'overrun'")


def test_the_readers_wait_for_their_writer_across_a_kill(shop, simulator):
    write(shop)
    simulator.batches.seconds = math.inf
    simulator.batches.creation_faults.append(Fault.hang())
    shop.rows(8)
    daemon = shop.daemon()
    wait_for_batch(simulator)
    daemon.kill()
    daemon.wait()
    simulator.batches.seconds = 0
    shop.drain()
    assert (sizes(simulator), uses(simulator)) == ([1, 7], "W" + "r" * 7)
    assert_each_has_its_own_answer(shop)
    assert not bought_twice(simulator)


def test_a_writer_is_reserved_at_the_price_of_an_hour(shop, simulator):
    simulator.bytes_per_token = 1
    write(shop)
    simulator.batches.seconds = math.inf
    shop.rows(5)
    shop.start()
    wait_for_batch(simulator)
    (reserved,) = billing.rows(shop, "SELECT cost FROM calls WHERE state = 'reserved'")
    simulator.batches.end(simulator.batches.created[0])
    assert 0.9 * reserved["cost"] < billing.bill(simulator.ledger[:1]) <= reserved["cost"]


def test_a_cap_with_no_room_for_a_writer_fails_no_job(shop, simulator):
    write(shop, budget={"job_usd": 0.008})
    shop.rows(6)
    shop.drain()
    assert_each_has_its_own_answer(shop)
    assert sizes(simulator) == [6]


def test_a_writer_that_fails_holds_back_nobody(shop, simulator):
    write(shop)
    simulator.script(Fault(400, "messages: no"))
    shop.rows(8)
    shop.drain()
    assert sizes(simulator) == [1, 7]
    assert len(shop.jobs(status="done")) == 7


def test_a_prefix_whose_readers_miss_is_marked_no_more(shop, simulator, monkeypatch):
    monkeypatch.setattr(meter, "CACHE_SECONDS", {"5m": 0, "1h": 0})
    write(shop)
    shop.rows(30)
    shop.drain()
    assert uses(simulator) == "W" + "w" * 19 + "-" * 10
