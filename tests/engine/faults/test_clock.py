"""A wall clock that jumps, as it also does for a machine that slept."""

import pytest

from tests.engine.faults.gated import CODE
from tests.support.waiting import wait_for

JUMPING_CLOCK = """
    import sys

    real_time, jump = time.time, HERE / "jump"
    if "--daemon" in sys.argv:  # the test's own process imports this file too
        time.time = lambda: real_time() + (float(jump.read_text()) if jump.exists() else 0)

    @pipeline
    def waits(job):
        raise TransientError(f"busy {note('waits')}", retry_after=600)

    @pipeline
    def nightly(job):
        note("nightly")
"""


@pytest.mark.sqlite_only
def test_a_clock_that_jumps_causes_no_stampede_and_no_double_run_even_after_a_restart(sandbox):
    schedules = {"hourly": {"cron": "0 * * * *", "pipeline": "nightly"}}
    sandbox.write(CODE + JUMPING_CLOCK, schedules=schedules)
    waiting, running = sandbox.enqueue("waits"), sandbox.enqueue("gated")
    engine = sandbox.daemon()
    sandbox.wait_until(waiting, "queued", "backoff")
    sandbox.wait_at("second")

    def jump(seconds):
        before = len(sandbox.events("clock"))
        (sandbox.folder / "jump.new").write_text(str(seconds))
        (sandbox.folder / "jump.new").replace(sandbox.folder / "jump")
        wait_for(lambda: len(sandbox.events("clock")) > before)

    started = {job.id for job in sandbox.jobs(pipeline="nightly")}
    jump(10 * 3600)
    caught_up = wait_for(lambda: {job.id for job in sandbox.jobs(pipeline="nightly")} - started)
    jump(0)
    jump(9 * 3600)
    sandbox.open("second")
    assert sandbox.wait_until(running, "done").attempts == 1
    engine.kill()
    sandbox.daemon()
    sandbox.wait_until(sandbox.enqueue("quick"), "done")
    assert {job.id for job in sandbox.jobs(pipeline="nightly")} - started == caught_up
    assert (len(caught_up), sandbox.notes.count("waits")) == (1, 1)
