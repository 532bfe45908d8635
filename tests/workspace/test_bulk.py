from datetime import date
from random import Random

import pytest

from csconsole.experiments.estimates import days_under, project, sample
from csconsole.llm.caps import Cap
from csconsole.store.ledger import Use
from csconsole.workspace.bulk.progress import summed


@pytest.mark.parametrize("retried", [0, 0.05, 0.3])
def test_the_range_of_ten_rows_mostly_holds_the_cost_of_all(retried):
    """Lengths have a long tail, replies vary, and a retried row costs twice."""
    chance, held = Random(1), 0
    for _ in range(100):
        sizes = [round(chance.lognormvariate(6, 1)) for _ in range(500)]
        costs = [
            round((2000 + 5 * size) * chance.uniform(0.8, 1.2) * (1 + (chance.random() < retried)))
            for size in sizes
        ]
        tried = sample(sizes, 10)
        found = project([sizes[at] for at in tried], [costs[at] for at in tried], sizes)
        held += found.low <= sum(costs) <= found.high
    assert held >= 85


def test_days_count_what_is_spent_and_wait_for_the_next_month():
    caps = [Cap("budget.day_usd", "day", 10, Use(7, 0)), Cap("m", "month", 100, Use(80, 0))]
    days = [days_under(caps, cost, date(2027, 1, 20)) for cost in (0, 3, 4, 20, 21, 10**6)]
    assert days == [1, 1, 2, 3, 13, None]


def test_progress_projects_from_the_jobs_that_have_ended():
    rows = [
        {"state": "done", "jobs": 100, "cost": 10**9, "lately": 61, "first_at": 940},
        {"state": "queued", "jobs": 300, "cost": 0, "lately": 300, "first_at": 500},
        {"state": "pause", "jobs": 100, "cost": 0, "lately": 0, "first_at": None},
    ]
    progress = summed(rows, now=1000)
    assert (progress.through, progress.total, progress.troubles) == (100, 500, ["100 paused"])
    assert progress.figures == ["$1.00 of ~$5.00", "60/min", "5m left"]
