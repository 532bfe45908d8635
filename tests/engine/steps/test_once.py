"""Promise 4: an irreversible action is not repeated on a guess."""

import re

import pytest

from csconsole.errors import Refused
from csconsole.values.records import Seen
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

POSTING = """
    from urllib.error import HTTPError

    def find(key):
        note("find")
        return "found" if noted("posted") else None

    def server_error():
        return HTTPError("http://127.0.0.1/", 500, "Oops", {}, None)

    @pipeline
    def p(job, findable: bool = True):
        return job.once("post", act, find=find if findable else None)
"""


def acting(sandbox, body, **config):
    sandbox.write(f"{POSTING}\n    def act(key):\n        {body}\n", **config)


def test_find_comes_first_and_the_key_depends_on_no_row_id(sandbox):
    acting(sandbox, 'note("act"); return key')
    sandbox.finish("p", key="first")
    key = sandbox.finish("p", key="k", site="blog").job.result
    assert re.fullmatch("[0-9a-f]{32}", key)
    assert sandbox.notes == ["find", "act"] * 2
    acting(sandbox, "return key", engine={"database": "other.sqlite3"})
    assert sandbox.finish("p", key="k", site="blog").job.result == key
    assert sandbox.finish("p", key="k", site="shop").job.result != key


def test_only_a_transient_error_means_that_nothing_happened(sandbox):
    acting(sandbox, 'if note("act") < 3: raise TransientError("Not sent")')
    job = sandbox.finish("p", {"findable": False}).job
    assert (job.status, job.attempts, sandbox.notes) == ("done", 3, ["act"] * 3)


@both_runners
def test_a_500_that_landed_is_found_and_not_posted_again(sandbox):
    acting(sandbox, 'note("posted"); raise server_error()')
    assert sandbox.finish("p").job.result == "found"
    assert sandbox.notes == ["find", "posted", "find"]


def test_find_is_not_believed_until_the_request_has_had_time_to_land(sandbox):
    acting(sandbox, 'note("sent"); raise server_error()', engine={"settle_seconds": 600})
    job_id = sandbox.enqueue("p")
    sandbox.start()
    job = sandbox.wait_until(job_id, "queued", "settle")
    # Nor can an operator hurry it by accident.
    sandbox.workspace.actions.cancel([job.seen])
    sandbox.workspace.actions.retry([Seen(job_id)])
    job = sandbox.wait_until(job_id, "queued", "settle")
    assert job.wake_at - job.updated_at > 500
    assert sandbox.notes == ["find", "sent"]


@both_runners
def test_it_acts_again_only_after_find_says_no_and_only_up_to_the_ceiling(sandbox):
    acting(sandbox, 'note("sent"); raise server_error()')
    job = sandbox.finish("p").job
    assert (job.status, job.reason) == ("failed", "max_attempts")
    assert sandbox.notes == ["find", "sent"] * 3 + ["find"]


def test_a_permanent_error_is_looked_for_but_not_tried_again(sandbox):
    acting(sandbox, 'note("sent"); raise PermanentError("Refused")')
    job = sandbox.finish("p").job
    assert (job.status, job.reason, sandbox.notes) == ("failed", "error", ["find", "sent", "find"])


@pytest.mark.parametrize(("happened", "result", "sends"), [(True, {"id": 7}, 1), (False, 2, 2)])
def test_with_no_find_only_resolve_settles_it(sandbox, happened, result, sends):
    acting(sandbox, 'return 2 if note("sent") == 2 else 1 / 0')
    job = sandbox.finish("p", {"findable": False}).job
    actions = sandbox.workspace.actions
    assert (job.status, job.reason) == ("quarantined", "unknown_outcome")
    with pytest.raises(Refused, match="resolve"):
        actions.release([job.seen])
    for from_step in (None, "post"):
        actions.cancel([Seen(job.id)])
        actions.retry([Seen(job.id)], from_step)
        sandbox.drain()
        assert (sandbox.job(job.id).reason, sandbox.notes) == ("unknown_outcome", ["sent"])
    actions.resolve([Seen(job.id)], happened, {"id": 7})
    sandbox.drain()
    assert (sandbox.job(job.id).result, len(sandbox.notes)) == (result, sends)


def test_a_retry_does_not_forget_the_doubt_when_find_itself_failed(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            find = (lambda key: noted("sent") / 0 if noted("sent") else None)
            job.once("post", lambda key: note("sent") / 0, find=None if noted("edited") else find)
    """)
    job = sandbox.finish("p").job
    assert (job.status, job.reason) == ("failed", "error")
    (sandbox.folder / "notes.txt").write_text("sent\nedited\n")
    sandbox.workspace.actions.retry([job.seen])
    sandbox.drain()
    assert (sandbox.job(job.id).reason, sandbox.notes.count("sent")) == ("unknown_outcome", 1)


def test_an_act_that_timed_out_is_waited_for_before_find_is_asked(sandbox):
    # The job waits for twice the time-out and the settling, and the test must look in that time.
    engine = {"step_timeout_seconds": 2, "settle_seconds": 2}
    acting(sandbox, 'gate("slow"); note("posted")', engine=engine)
    job_id = sandbox.enqueue("p")
    sandbox.start()
    wait_for(lambda: "Waiting for it to end" in (sandbox.job(job_id).detail or ""))
    sandbox.open("slow")
    assert sandbox.wait_until(job_id, "done").result == "found"
    assert sandbox.notes == ["find", "at slow", "posted", "find"]


def test_an_act_that_never_ends_is_an_unknown_outcome(sandbox):
    acting(sandbox, 'gate("never")', engine={"step_timeout_seconds": 0.3})
    job = sandbox.finish("p").job
    sandbox.open("never")
    assert (job.reason, sandbox.notes) == ("unknown_outcome", ["find", "at never"])


def test_an_act_whose_result_is_not_json_has_still_happened(sandbox):
    acting(sandbox, 'note("sent"); return object()')
    job = sandbox.finish("p", {"findable": False}).job
    assert (job.status, job.reason) == ("failed", "error")
    assert '"post" is not JSON' in job.detail
    sandbox.workspace.actions.retry([job.seen])
    sandbox.drain()
    assert (sandbox.job(job.id).status, sandbox.notes) == ("done", ["sent"])


@both_runners
def test_a_pause_between_find_and_act_holds_the_act(sandbox):
    sandbox.write("""
        @pipeline
        def p(job):
            job.once("post", lambda key: note("sent"), find=lambda key: gate("find"))
    """)
    job_id = sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_at("find")
    sandbox.workspace.actions.pause()
    sandbox.open("find")
    sandbox.wait_until(job_id, "queued", "pause")
    assert sandbox.notes == ["at find"]
    sandbox.workspace.actions.resume()
    sandbox.wait_until(job_id, "done")
    assert sandbox.notes.count("sent") == 1


@pytest.mark.parametrize(
    ("found", "status", "acts"),
    [(False, "done", 1), (True, "done", 0), ([], "failed", 0), ("", "failed", 0), (0, "failed", 0)],
)
def test_false_from_find_means_no_and_an_empty_value_is_not_guessed_at(
    sandbox, found, status, acts
):
    sandbox.write(f"""
        @pipeline
        def p(job):
            job.once("post", lambda key: note("act"), find=lambda key: {found!r})
    """)
    job = sandbox.finish("p").job
    assert (job.status, sandbox.notes.count("act")) == (status, acts)
    assert ("could mean yes or no" in (job.detail or "")) == (status == "failed")
