"""The short version of tests/benchmarks/caps_under_fire.py."""

from tests.benchmarks.caps_under_fire import night
from tests.support.billing import bill, tokens


def test_with_no_faults_the_cap_is_used_and_the_books_equal_the_bill(tmp_path):
    calm = night(tmp_path, calls=80, kills=0)
    assert not calm.passed
    assert calm.used >= 0.9
    assert calm.booked == bill(calm.ledger)


def test_no_cap_is_passed_under_kills_and_broken_streams_with_two_providers_and_files(tmp_path):
    rough = night(tmp_path, calls=80, kills=1, kind="mixed")
    assert {entry.model for entry in rough.ledger if tokens(entry) > 2000} == {"small", "tiny"}
    assert (rough.passed, rough.underbooked, rough.kills) == ([], [], 1)
    assert rough.booked > bill(rough.ledger)


def test_no_cap_is_passed_through_the_gateway(tmp_path):
    calm = night(tmp_path, calls=80, kills=0, kind="gateway")
    assert {entry.model for entry in calm.ledger} == {"small", "tiny"}
    assert (calm.passed, calm.booked) == ([], bill(calm.ledger))
