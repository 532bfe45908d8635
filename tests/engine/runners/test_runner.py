"""What every Runner does: a thread's, and a process's."""

import pytest

from csconsole.values.records import Seen
from tests.support.runners import shared_sandbox
from tests.support.workspaces import KEY

CODE = f"""
    import asyncio, sys
    from datetime import date

    def hang():
        time.sleep(3)  # It hangs here.

    def busy():
        raise TransientError("Busy.", retry_after=600)

    async def later():
        await asyncio.sleep(0)
        return "awaited"

    @pipeline
    def typed(job, day: date):
        return [job.id, job.site, job.key, job.settings, day.year, job.step("later", later)]

    @pipeline
    def fails(job, how: str):
        if how == "raises":
            raise ValueError("The key is {KEY}.")
        if how == "exits":
            job.step("exit", sys.exit, 3)
        return {{1, 2}}

    @pipeline
    def waits(job):
        job.step("busy", busy)

    @pipeline
    def reviewed(job):
        job.step("first", note, f"first {{job.id}}")
        return job.review("review", "Text")

    @pipeline
    def hangs(job, where: str):
        return job.step("hang", hang, timeout_seconds=0.1, optional=where == "optional")

    @pipeline
    def maps(job):
        def add(child, number):
            return child.update("add", "sum", lambda old: (old or 0) + number)

        return max(job.map("numbers", add, range(1, 41)))
"""
shared, sandbox = shared_sandbox(
    CODE,
    engine={"workers": 1},
    retry={"max_attempts": 2},
    sites={"shop": {"settings": {"colour": "red"}}},
)


def test_a_run_gets_its_job_and_typed_input_and_gives_its_result(sandbox):
    job = sandbox.finish("typed", {"day": "2027-03-18"}, site="shop", key="k").job
    assert job.result == [job.id, "shop", "k", {"colour": "red"}, 2027, "awaited"]


@pytest.mark.parametrize(
    ("how", "said"),
    [("raises", "The key is [secret]."), ("exits", "SystemExit: 3"), ("returns", "is not JSON")],
)
def test_a_bug_fails_the_job_with_its_traceback_and_no_secret(sandbox, how, said):
    detail = sandbox.finish("fails", {"how": how})
    assert (detail.job.status, detail.job.reason) == ("failed", "error")
    assert said in detail.job.detail
    assert said in detail.traceback
    assert KEY not in detail.traceback


def test_a_run_that_must_wait_gives_its_worker_back(sandbox):
    job_id = sandbox.enqueue("waits")
    sandbox.wait_until(job_id, "queued", "backoff")
    sandbox.wait_until(sandbox.enqueue("typed", {"day": "2027-03-18"}), "done")
    sandbox.workspace.actions.cancel([Seen(job_id)])


def test_a_held_job_goes_on_from_its_stored_steps(sandbox):
    job = sandbox.finish("reviewed").job
    assert (job.status, job.reason) == ("quarantined", "review")
    sandbox.workspace.actions.release([Seen(job.id)])
    assert sandbox.wait_until(job.id, "done").result == "Text"
    assert sandbox.notes.count(f"first {job.id}") == 1


def test_a_time_out_uses_an_attempt_names_its_line_and_loses_no_worker(sandbox):
    detail = sandbox.finish("hangs", {"where": "step"})
    assert (detail.job.reason, detail.job.attempts) == ("max_attempts", 2)
    assert "timed out after 0.1 s at pipelines.py, line " in detail.job.detail
    assert "# It hangs here." in detail.traceback
    optional = sandbox.finish("hangs", {"where": "optional"}).job
    assert (optional.status, optional.result) == ("done", None)


def test_the_children_of_a_map_share_one_run(sandbox):
    assert sandbox.finish("maps").job.result == 820
