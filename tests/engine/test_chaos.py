"""The short version of tests/benchmarks/chaos.py."""

from tests.support.chaos import FAULTS, Chaos


def test_kills_and_freezes_lose_no_job_and_repeat_nothing(sandbox, simulator):
    outcome = Chaos(sandbox, simulator, seed=1).run(jobs=60, faults=len(FAULTS))
    assert {promise: against for promise, against in outcome.broken.items() if against} == {}
    assert outcome.faults["kill in an act"]
    assert outcome.interrupted
