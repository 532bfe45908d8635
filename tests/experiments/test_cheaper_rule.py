"""The rule of `cheaper`, on made-up answers whose true rates are known."""

from random import Random

import pytest

from csconsole.experiments.cheaper import rule
from csconsole.experiments.cheaper.rule import Costs, Phase
from csconsole.experiments.cheaper.statistics import evidence_below
from csconsole.values.lineups import Observation
from tests.support.replays import Case, compared, play


def cases(seed, jobs, wrong=0.0, price=5, alike=True):
    """Both cheap models are wrong in that share of the jobs."""
    random = Random(seed)
    for number in range(jobs):
        answers = dict.fromkeys(("own", "a", "b"), str(number))
        if random.random() < wrong:
            answers |= {"a": "no", "b": "no" if alike else "nor"}
        yield Case(answers, {"own": 100, "a": price, "b": price})


def run(jobs, models=("a",), seed=0, **more):
    return play(jobs, "own", models, 0.05, Random(-seed - 1).random, **more)


@pytest.mark.parametrize("limit", [0.01, 0.05, 0.3])
def test_at_the_limit_the_evidence_is_a_fair_bet(limit):
    """That is what bounds the chance of its ever growing large."""
    after = limit * evidence_below(limit, 4, 61) + (1 - limit) * evidence_below(limit, 3, 61)
    assert after == pytest.approx(evidence_below(limit, 3, 60))
    assert evidence_below(limit, 0, 0) == 1


def test_one_that_differs_a_little_too_often_seldom_takes_over():
    runs = [run(cases(seed, 600, wrong=0.055), until=Phase.IN_CHARGE) for seed in range(40)]
    assert sum(bool(each.took_over_at) for each in runs) <= 1


def test_it_says_how_many_more_jobs_it_needs():
    early = run(cases(0, 50)).learned
    assert abs(50 + rule.comparisons_needed(early) - run(cases(0, 200)).took_over_at) <= 10


def test_the_pair_wins_where_neither_would_alone():
    learned = run(cases(1, 400, wrong=0.2, alike=False), ("a", "b")).learned
    assert (learned.phase, learned.winner.models) == (Phase.IN_CHARGE, ["a", "b"])


@pytest.mark.parametrize(("wrong", "price"), [(0.3, 40), (0, 78), (0, 300), (0.06, 30)])
def test_learning_ends_at_little_cost_where_nothing_can_win(wrong, price):
    played = run(cases(2, 5000, wrong, price))
    assert played.learned.phase is Phase.NO_WINNER
    assert played.bill <= 1.03 * 5000 * 100


def test_a_model_that_misses_a_rare_label_never_takes_over():
    def labelled(seed, knows):
        random = Random(seed)
        for _ in range(1000):
            own = "rare" if random.random() < 0.03 else "usual"
            yield Case({"own": own, "a": own if knows else "usual"}, {"own": 100, "a": 5})

    for seed in range(20):
        assert not run(labelled(seed, False), choices={"answer": 2}).took_over_at
    unseen_so_far = [Case({"own": "usual", "a": "usual"}, {"own": 100, "a": 5})] * 250
    assert not run([*unseen_so_far, *labelled(0, False)], choices={"answer": 2}).took_over_at
    assert run(labelled(0, True), choices={"answer": 2}).learned.phase is Phase.IN_CHARGE


@pytest.mark.parametrize(
    ("later", "why"),
    [({"wrong": 1 / 3}, "stopped agreeing"), ({"price": 100}, "no longer saves"), ({}, "")],
)
def test_it_goes_back_within_500_calls_of_a_change_and_not_without_one(later, why):
    for seed in range(5):
        played = run([*cases(seed, 500, wrong=0.005), *cases(seed, 500, **later)], seed=seed)
        assert played.took_over_at < 500 < (played.went_back_at or 1000)
        assert bool(played.went_back_at) == bool(why)
        assert why in played.learned.why_back


def test_failures_rest_a_model_and_only_a_long_run_of_them_ends_it():
    learned = run(cases(0, 200)).learned
    failed, nothing = Observation("", "", {}, {"a": "It is down."}), Costs(100, 0, {}, 0)
    for _ in range(500):  # They were all in flight together.
        rule.observe(learned, failed, nothing, now=0, rest=30)
    assert rule.lineup(learned, 0.5, now=29) is None
    assert rule.lineup(learned, 0.5, now=31).answers
    rule.observe(learned, Observation("", "", {"a": compared("1")}), nothing, now=31, rest=30)
    for hour in range(1, rule.MOST_FAILURES + 1):
        assert learned.phase is Phase.IN_CHARGE
        rule.observe(learned, failed, nothing, now=3600 * hour, rest=30)
    assert learned.why_back == "gets no answer from a (It is down)"
