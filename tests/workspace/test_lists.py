import pytest

from csconsole.store.list_queries import Search
from csconsole.values.records import Seen
from csconsole.watch.causes import cause_of
from csconsole.watch.remedies import StoppedJob
from csconsole.workspace.lists import project_month


def failed(detail, job_id=1, reason="error", step="fetch"):
    return StoppedJob(job_id, "failed", reason, "shop", "prices", step, detail, 0)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("No price for product 17.", "No price for product A-204.", True),
        ("KeyError: 'red'", "KeyError: 'blue'", True),
        ("Cannot open https://a.example/x", "Cannot open https://b.example/y", True),
        ("HTTP Error 404: Not here", "HTTP Error 403: Not here", False),
        ("KeyError: 'red'", "ValueError: 'red'", False),
    ],
)
def test_failures_are_grouped_by_cause_and_not_by_particulars(one, other, same):
    assert (cause_of(failed(one)) == cause_of(failed(other, 2))) is same


def test_reviews_are_never_grouped():
    assert cause_of(failed("", 1, "review")) != cause_of(failed("", 2, "review"))


@pytest.mark.parametrize(
    ("costs", "so_far", "projected"),
    [
        ((0, 0, 0, 0), 0, 0),
        ((0, 0, 0, 6), 6, 6 + 20 * 6),  # the first day is all there is to go by
        ((0, 10, 20, 3), 33, 33 + 12 + 20 * 15),  # days before the first spend do not count
        ((10, 0, 20, 50), 80, 80 + 20 * 10),
    ],
)
def test_the_months_projection(costs, so_far, projected):
    days = {f"2027-04-{day:02}": cost for day, cost in enumerate(costs, 7)}
    assert project_month(days, so_far) == projected


def test_polls_that_did_nothing_never_bury_real_work(sandbox):
    sandbox.write(
        """
        @pipeline
        def poll(job: Job) -> None:
            job.step("look", list)
        """,
        schedules={"often": {"cron": "* * * * *", "pipeline": "poll"}},
    )
    real = sandbox.finish("poll").job.id
    for _ in range(30):
        sandbox.workspace.actions.run_schedule("often")
        sandbox.drain()
    listed = sandbox.workspace.lists
    assert [job.id for job in listed.queue(Search(), 5)] == [real]
    assert len(listed.queue(Search(status="done"), 100)) == 31
    assert {line.job_id for line in listed.log(100)} == {real, None}


def test_the_budget_splits_what_jobs_cost(sandbox):
    sandbox.write(
        """
        @pipeline
        def ask(job: Job, role: str) -> None:
            job.ask("ask", role=role, prompt="Say something.", max_tokens=100)
        """,
        models={"judge": "large"},
        sites={"a": {"day_usd": 1.0}},
    )
    one = sandbox.finish("ask", {"role": "writer"}, site="a").job.cost
    other = sandbox.finish("ask", {"role": "judge"}, site="b").job.cost
    budget = sandbox.workspace.lists.budget()
    assert {cap.key: cap.use.spent for cap in budget.caps} == {
        "budget.day_usd": one + other,
        "budget.month_usd": one + other,
        "sites.a.day_usd": one,
    }
    assert budget.by == {
        "site": {"a": one, "b": other},
        "role": {"writer": one, "judge": other},
        "model": {"small": one, "large": other},
    }
    assert [*budget.days.values()] == [*[0] * 13, one + other]


def test_stopped_jobs_are_regrouped_when_they_trade_places(sandbox):
    sandbox.write(
        """
        @pipeline
        def fails(job: Job, name: str) -> None:
            raise (KeyError if note(name) == 1 else ValueError)(name)
        """
    )
    workspace = sandbox.workspace

    def groups():
        stopped = (need.evidence.stopped for need in workspace.health.status(by_cause=True).needs)
        return [[job.id for job in jobs] for jobs in stopped if jobs]

    assert groups() == []
    first, second = (sandbox.finish("fails", {"name": name}).job.id for name in "ab")
    assert groups() == [[second, first]]
    workspace.actions.retry([Seen(first)])
    sandbox.drain()
    assert groups() == [[second], [first]]
    workspace.actions.cancel([Seen(second)])
    assert groups() == [[first]]
