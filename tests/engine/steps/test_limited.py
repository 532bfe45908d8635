"""`[limits]`, as a record outside the database sees them."""

from itertools import accumulate

import pytest

from csconsole.config import load_config
from csconsole.errors import BadInput
from tests.support.runners import both_runners

CODE = """
    def request(who, seconds=0.0):
        note(f"{time.time()} 1 {who}")
        time.sleep(seconds)
        note(f"{time.time()} -1 {who}")

    @pipeline
    def calls(job, seconds: float = 0):
        job.step("get", request, job.site, seconds, limit="crm")

    @pipeline
    def mixed(job):
        job.map("each", lambda c, n: c.step("get", request, n, 0.02, limit="crm"), range(4))
        job.once("put", lambda key: request("put", 0.02), limit="crm")

    @pipeline
    def flaky(job):
        def fail():
            request("flaky")
            raise TransientError("Busy.")
        job.step("get", fail, limit="crm", timeout_seconds=5)

    @pipeline
    def stays(job, dies: bool = False):
        def stay():
            if dies and note("began") == 1:
                os._exit(1)
            gate("door")
        job.step("stay", stay, limit="crm", timeout_seconds=60 if dies else 0.2)

    @pipeline
    def free(job):
        pass
"""


def record(notes):
    lines = (line.split() for line in notes if line[0].isdigit())
    return sorted((float(at), int(change), who) for at, change, who in lines)


def starts(notes):
    return [(at, who) for at, change, who in record(notes) if change == 1]


def most_in_a_second(notes):
    times = [at for at, _ in starts(notes)]
    return max(sum(first <= at < first + 1 for at in times) for first in times)


def most_at_once(notes):
    return max(accumulate(change for _, change, _ in record(notes)))


@both_runners
def test_the_rate_and_the_concurrency_hold_for_steps_maps_and_actions(sandbox):
    sandbox.write(CODE, limits={"crm": {"rate": "8/s", "concurrency": 2}})
    for _ in range(4):
        sandbox.enqueue("mixed")
    sandbox.drain()
    assert {(job.status, job.attempts) for job in sandbox.jobs()} == {("done", 1)}
    assert len(starts(sandbox.notes)) == 20
    assert most_in_a_second(sandbox.notes) <= 8
    assert most_at_once(sandbox.notes) <= 2


def test_every_attempt_counts_through_a_kill_and_the_wait_holds_no_worker(sandbox):
    sandbox.write(CODE, limits={"crm": {"rate": "2/h"}}, engine={"workers": 1})
    engine = sandbox.daemon()
    job = sandbox.wait_until(sandbox.enqueue("flaky"), "queued", "limit")
    engine.kill()
    sandbox.daemon()
    sandbox.wait_until(sandbox.enqueue("calls"), "queued", "limit")
    sandbox.wait_until(sandbox.enqueue("free"), "done")
    assert (job.attempts, len(starts(sandbox.notes))) == (2, 2)
    sandbox.configure(limits={"crm": {"rate": "4/h"}})
    assert sandbox.wait_until(job.id, "failed").reason == "max_attempts"
    sandbox.wait_until(2, "done")


def test_sites_take_turns_and_a_paused_one_is_passed_over(sandbox):
    sandbox.write(CODE, limits={"crm": {"rate": "1/h", "concurrency": 1}})
    sandbox.finish("calls", site="z")
    for site in "aaaabbp":
        sandbox.wait_until(sandbox.enqueue("calls", site=site), "queued", "limit")
    sandbox.workspace.actions.pause("p")
    sandbox.configure(limits={"crm": {"rate": "100/h"}})
    sandbox.drain()
    assert "".join(who for _, who in starts(sandbox.notes)) == "zababaa"


def test_an_attempt_that_has_timed_out_keeps_its_place_until_it_ends(sandbox):
    sandbox.write(CODE, limits={"crm": {"concurrency": 1}}, retry={"max_attempts": 1})
    sandbox.finish("stays")
    sandbox.wait_until(sandbox.enqueue("calls"), "queued", "limit")
    sandbox.wait_until(sandbox.enqueue("free"), "done")
    assert not starts(sandbox.notes)
    sandbox.open("door")
    sandbox.wait_until(2, "done")


@both_runners
def test_a_process_that_dies_gives_its_place_back(sandbox):
    sandbox.write(CODE, limits={"crm": {"concurrency": 1}})
    sandbox.open("door")
    sandbox.daemon()
    sandbox.wait_until(sandbox.enqueue("stays", {"dies": True}), "done")
    assert sandbox.notes.count("began") == 2


def test_run_waits_for_its_turn_with_no_engine(sandbox):
    sandbox.write(CODE, limits={"crm": {"rate": "3/s"}})
    assert sandbox.cli("run", "mixed").returncode == 0
    assert (len(starts(sandbox.notes)), most_in_a_second(sandbox.notes)) == (5, 3)


def test_a_limit_that_the_config_lacks_fails_the_job_before_its_step(sandbox):
    sandbox.write(CODE, limits={"crn": {"rate": "1/s"}})
    job = sandbox.finish("calls").job
    assert (job.status, "no [limits.crm]" in job.detail, sandbox.notes) == ("failed", True, [])


@pytest.mark.parametrize("table", [{}, {"rate": "0/s"}, {"rate": "5/week"}, {"concurrency": 0}])
def test_a_wrong_limit_is_refused(sandbox, table):
    sandbox.write(limits={"crm": table})
    with pytest.raises(BadInput, match=r"limits\.crm"):
        load_config(sandbox.config_path)
