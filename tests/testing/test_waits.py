"""A rehearsal skips time, and scripts what a job waits for."""

from datetime import timedelta

import pytest

from csconsole import pipeline
from csconsole.testing import crash_test, rehearse

MAILS = {}


@pipeline
def courted(job):
    text = job.ask("write", role="writer", prompt="Write.")
    job.once(
        "mail",
        lambda key: MAILS.setdefault(key, text),
        find=MAILS.get,
        update=lambda key, result: None,
    )
    job.sleep("nap", timedelta(days=9))
    job.send("tell", "mailed", {"text": text})
    own = job.wait_for("echo", "mailed", timeout=None)
    reply = job.wait_for("reply", "reply", timeout=timedelta(days=3))
    other = job.wait_for_job("other", job.enqueue("start", listens, {}))
    return [own, reply, other, job.review("look", "Text", timeout=60)]


@pipeline
def listens(job):
    return job.wait_for("reply", "reply", timeout=None)


REPLIES = {"write": "Hi.", "other": [1, 2], "look": None}


def test_each_wait_gets_its_reply_or_times_out():
    job = rehearse(courted, replies=REPLIES)
    assert job.result == [{"text": "Hi."}, None, [1, 2], None]
    assert job.sent == [("mailed", {"text": "Hi."})]
    job = rehearse(courted, replies={"write": "Hi.", "other": 1, "reply": {"ok": True}})
    assert job.release().result[1:] == [{"ok": True}, 1, "Text"]


def test_a_wait_with_no_end_stays_waiting():
    job = rehearse(listens)
    assert (job.status, job.reason) == ("queued", "event")


@pytest.mark.parametrize(
    ("replies", "said"), [({}, "Add that job's result"), ({"reply": "Yes"}, "should be a dict")]
)
def test_a_wrong_script_fails_the_test(replies, said):
    with pytest.raises(AssertionError, match=said):
        rehearse(courted, replies={"write": "Hi.", **replies})


def test_crash_test_crashes_around_each_wait():
    replies = REPLIES | {"reply": {"ok": True}}
    trials = crash_test(courted, observe=MAILS.values, reset=MAILS.clear, replies=replies)
    for name in ("nap", "tell", "echo", "reply", "other", "look"):
        assert f'after "{name}" is stored' in trials
    assert {len(job.sent) for job in trials.values()} == {1}
