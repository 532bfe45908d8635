"""Waits and limits hold across machines."""

from tests.engine.steps.test_limited import CODE, most_at_once, most_in_a_second, starts

WAITS = """
    @pipeline
    def waits(job, other: int):
        job.sleep("nap", 0.1)
        return [job.wait_for_job("other", other), job.wait_for("reply", "ping", timeout=600)]
"""


def test_machines_share_a_limit_and_wake_each_others_jobs(cluster):
    cluster.write(CODE + WAITS, limits={"crm": {"rate": "5/s", "concurrency": 2}})
    operator = cluster.operator
    cluster.start("a", "b")
    ids = [operator.enqueue("calls", {"seconds": 0.05}) for _ in range(14)]
    waiter = operator.enqueue("waits", {"other": ids[-1]})
    operator.wait_until(waiter, "queued", "event")
    operator.workspace.send("ping", {"n": 1})
    assert operator.wait_until(waiter, "done").result == [None, {"n": 1}]
    for job_id in ids:
        operator.wait_until(job_id, "done")
    assert len(starts(operator.notes)) == 14
    assert most_in_a_second(operator.notes) <= 5
    assert most_at_once(operator.notes) <= 2
