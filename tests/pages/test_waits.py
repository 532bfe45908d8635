"""What the operator sees of jobs that wait, in commands and in the console."""

import pytest

from csconsole.console.actions.navigation import _open_job
from tests.console.driving import drive

CODE = """
    @pipeline
    def broken(job):
        raise PermanentError("Broken.")

    @pipeline
    def listen(job):
        return job.wait_for("reply", "reply:ann", timeout=3 * 86_400)

    @pipeline
    def asks(job, timeout: float | None = None):
        return job.review("look", "Text", timeout=timeout)

    @pipeline
    def parent(job):
        job.enqueue("also", listen, {})
        job.wait_for_job("child", job.enqueue("start", broken, {}))
"""


@pytest.fixture
def waiting(sandbox):
    """Job 1 has started job 2, which waits for an event, and waits for job 3, which has failed."""
    sandbox.write(CODE)
    sandbox.finish("parent")
    return sandbox


def test_the_commands_say_what_each_job_waits_for(waiting):
    def said(*command):
        return " ".join(waiting.cli(*command).stdout.split())

    assert 'Job 2: It waits for the event "reply:ann". Until ' in said("jobs")
    assert "For an event, until " in said("show", 2)
    assert "3 awaited broken failed (error) 2 started listen queued (event)" in said("show", 1)
    status = said("status")
    assert "2 waiting, 1 failed" in status
    assert "queued" not in status
    assert "Job 1 waits for job 3, which is failed (error)." in status
    assert waiting.status().healthy
    assert "No job waited" in waiting.cli("send", "reply:anne").stderr
    assert '"reply:anne" was sent' in said("log", "unawaited")


def test_the_list_says_when_a_review_times_out(sandbox):
    sandbox.write(CODE)
    sandbox.finish("asks")
    sandbox.finish("asks", {"timeout": 86_400})
    said = " ".join(sandbox.cli("jobs").stdout.split())
    assert 'Job 2: "Text" waits for review. Until ' in said
    assert "Job 1:" not in said


def test_a_jobs_page_leads_to_its_linked_jobs_and_a_key_wakes_one(waiting):
    async def play(console):
        await _open_job(console.console, 1)
        await console.see("job 3 broken", "job 2 listen")
        await console.press("G", "enter")
        await console.see("Job 2, listen", "Waits for an event, until")
        await console.press("w")
        await console.see("Wake job 2")
        await console.press("y")
        await console.see("Woke job 2")

    drive(waiting.workspace, play, size=(120, 40))
    assert waiting.wait_until(2, "done").result is None
