"""Jobs that wait for a time, an event or another job."""

import json
import os
import time
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.store.jobs import queue, schedules
from csconsole.store.waits import sent_events, step_waits
from csconsole.values.records import Seen
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

DAY = 86_400
CODE = """
    from datetime import UTC, datetime, timedelta

    @pipeline
    def nap(job, seconds: float = 86_400, dated: bool = False):
        job.step("before", lambda: note("before"))
        job.sleep("nap", datetime.now(UTC) + timedelta(seconds=seconds) if dated else seconds)
        return job.step("after", lambda: note("after"))

    @pipeline
    def listen(job, times: int = 1, timeout: float | None = None):
        return [job.wait_for(f"wait {n}", "ping", timeout=timeout) for n in range(times)]

    @pipeline
    def fan(job, names: list[str], gated: bool = False):
        def one(child, name):
            if name == "nap":
                return child.sleep("nap", 0.1)
            if name == "busy":
                return child.step("busy", gate, "busy")
            return child.wait_for("wait", name, timeout=86_400)
        return job.map("each", one, names, concurrency=1)

    @pipeline
    def crowd(job, names: list):
        def one(child, name):
            if isinstance(name, list):
                note(f"group {name[0]}")
                return child.map("inner", one, name)
            note(name)
            child.step("draft", lambda: note(f"draft {name}"))
            if name == "busy":
                child.wait_for("wait", name, timeout=None)
                return child.step("busy", gate, "busy") or name
            if name == "shaky" and child.wait_for("wait", name, timeout=None) == {}:
                child.step("shake", shake)
            elif name == "nap":
                child.sleep("nap", 86_400)
            elif name == "job":
                child.wait_for_job("other", 1)
            else:
                child.wait_for("wait", name, timeout=None)
            return name
        return job.map("each", one, names)

    def shake():
        if note("shake") == 1:
            raise TransientError("Not yet.")

    @pipeline
    def follow(job, other: int, timeout: float | None = None):
        result = job.wait_for_job("other", other, timeout=timeout)
        return job.once("use", lambda key: result)

    @pipeline
    def flaky(job):
        if not noted("mended"):
            raise PermanentError("Broken.")
        return {"mended": True}

    @pipeline
    def mail(job):
        text = job.ask("write", role="writer", prompt="Write.")
        job.step("plain", lambda: None)
        job.send("tell", f"told {noted('renamed')}", {"text": text})
        return job.wait_for("reply", "ping", timeout=None)

    @pipeline
    def answers(job):
        job.sleep("nap", 86_400 if job.dry_run else 0)
        reply = job.wait_for("reply", "ping", timeout=None)
        job.send("tell", "told")
        job.ask("write", role="writer", prompt=reply["text"])
        return reply

    @pipeline
    def asks(job, timeout: float):
        return [job.review("look", "Text", timeout=timeout)]

    @pipeline
    def later(job):
        return job.enqueue("start", nap, {}, at=timedelta(days=2))
"""


def act(sandbox, action, job_id, *args, **options):
    getattr(sandbox.workspace.actions, action)([Seen(job_id)], *args, **options)


def note(sandbox, line):
    with (sandbox.folder / "notes.txt").open("a") as file:
        file.write(f"{line}\n")


@both_runners
def test_a_sleep_holds_no_worker_and_keeps_its_deadline_through_a_kill_and_an_edit(sandbox):
    sandbox.write(CODE, engine={"workers": 1})
    engine = sandbox.daemon()
    asleep = sandbox.wait_until(sandbox.enqueue("nap"), "queued", "sleep")
    assert asleep.wake_at == pytest.approx(time.time() + DAY, abs=600)
    sandbox.wait_until(sandbox.enqueue("nap", {"seconds": 0.1}), "done")
    engine.kill()
    engine.wait()
    sandbox.write(CODE.replace("if dated else seconds", "if dated else 5 * seconds"))
    act(sandbox, "quarantine", 1)
    act(sandbox, "release", 1)
    wait_for(sandbox.start)
    assert sandbox.wait_until(1, "queued", "sleep").wake_at == asleep.wake_at
    act(sandbox, "wake", 1)
    sandbox.wait_until(1, "done")
    assert sorted(sandbox.notes) == ["after", "after", "before", "before"]


def test_a_span_keeps_its_time_when_the_clock_jumps_and_a_datetime_does_not(sandbox):
    sandbox.write(CODE)
    sandbox.start()
    ids = [sandbox.enqueue("nap", {"dated": dated}) for dated in (False, True)]
    span, date = (sandbox.wait_until(each, "queued", "sleep").wake_at for each in ids)
    for change in (queue.shift_waits, step_waits.follow_clock):
        sandbox.store.write(change, time.time() + 3600, 3600)
    assert [sandbox.job(each).wake_at for each in ids] == [span + 3600, date]
    for change in (queue.restart_waits_from_the_future, step_waits.follow_clock):
        sandbox.store.write(change, 1000.0)
    assert [sandbox.job(each).wake_at for each in ids] == [pytest.approx(1000 + DAY, abs=60), date]


@pytest.mark.parametrize(
    ("at", "said"),
    [
        (datetime.fromisoformat("2030-01-01"), "no time zone"),
        (1.9e9, "over ten years"),
        ("3d", "should be seconds"),
        (True, "should be seconds"),
        (float("nan"), "should be seconds"),
    ],
)
def test_a_wrong_time_is_refused(sandbox, at, said):
    sandbox.write(CODE)
    with pytest.raises(BadInput, match=said):
        sandbox.enqueue("nap", at=at)
    assert not sandbox.jobs()


def test_a_job_is_queued_or_released_for_a_time(sandbox):
    sandbox.write(CODE)
    sandbox.start()
    when = datetime.now(UTC) + timedelta(days=1)
    put_off = sandbox.job(sandbox.enqueue("listen", at=when))
    assert (put_off.reason, put_off.wake_at) == (
        "not_before",
        pytest.approx(when.timestamp(), abs=0.01),
    )
    follow_up = sandbox.job(sandbox.wait_until(sandbox.enqueue("later"), "done").result)
    assert follow_up.wake_at == pytest.approx(time.time() + 2 * DAY, abs=600)
    held = sandbox.wait_until(sandbox.enqueue("asks", {"timeout": DAY}), "quarantined")
    asleep = sandbox.wait_until(sandbox.enqueue("nap"), "queued", "sleep")
    assert sandbox.cli("release", held.id, asleep.id, "--at", "3d").returncode == 0
    for each in (held, asleep):
        assert sandbox.job(each.id).wake_at == pytest.approx(time.time() + 3 * DAY, abs=600)
        act(sandbox, "release", each.id, at=time.time())
    assert sandbox.wait_until(held.id, "done").result == ["Text"]
    sandbox.wait_until(asleep.id, "done")
    with pytest.raises(Refused, match="Cannot wake"):
        act(sandbox, "wake", asleep.id)


@pytest.mark.parametrize(
    ("actions", "is_put_off"),
    [
        (["quarantine", "release"], True),
        (["cancel", "retry"], True),
        (["quarantine", "cancel", "retry", "quarantine", "release"], True),
        (["quarantine", "release", "wake", "cancel", "retry"], False),
    ],
)
def test_a_job_keeps_its_time_to_start_until_it_is_woken(sandbox, actions, is_put_off):
    sandbox.write(CODE)
    when = sandbox.job(sandbox.enqueue("nap", at=DAY)).wake_at
    for action in actions:
        act(sandbox, action, 1)
    job = sandbox.job(1)
    assert (job.reason, job.wake_at) == (("not_before", when) if is_put_off else (None, None))


@both_runners
def test_a_review_that_nobody_answers_gives_none(sandbox):
    sandbox.write(CODE)
    sandbox.start()
    assert sandbox.wait_until(sandbox.enqueue("asks", {"timeout": 0.3}), "done").result == [None]
    assert sandbox.finish("asks", {"timeout": DAY}).job.reason == "review"


@both_runners
def test_each_job_takes_each_event_since_it_was_queued_once_and_in_order(sandbox):
    sandbox.write(CODE)
    send = sandbox.workspace.send
    send("ping", {"n": 0})
    first = sandbox.enqueue("listen", {"times": 3})
    send("ping", {"n": 1}, key="one")
    send("ping", {"n": "repeat"}, key="one")
    second, elsewhere = sandbox.enqueue("listen", {"times": 2}), sandbox.enqueue("listen", site="b")
    sandbox.drain()
    assert {job.reason for job in sandbox.jobs()} == {"event"}
    send("ping", {"n": 2})
    send("ping")
    assert sandbox.wait_until(first, "done").result == [{"n": 1}, {"n": 2}, {}]
    assert sandbox.wait_until(second, "done").result == [{"n": 2}, {}]
    assert sandbox.job(elsewhere).reason == "event"
    assert len(sandbox.events("unawaited")) >= 2


def test_an_event_and_a_time_out_have_one_winner_however_late_the_job_runs(sandbox):
    sandbox.write(CODE)
    early, late = (sandbox.enqueue("listen", {"timeout": DAY, "times": 2}, site=s) for s in "ab")
    sandbox.drain()
    sandbox.workspace.actions.pause()
    sandbox.workspace.send("ping", {"n": 1}, site="a")
    for job_id in (early, late):
        sandbox.store.write(step_waits.time_out, time.time(), job_id)
    sandbox.workspace.send("ping", {"n": 1}, site="b")
    act(sandbox, "wake", late)
    sandbox.workspace.actions.resume()
    assert sandbox.wait_until(late, "done").result == [None, {"n": 1}]
    sandbox.drain()
    act(sandbox, "wake", early)
    assert sandbox.wait_until(early, "done").result == [{"n": 1}, None]


@both_runners
def test_a_maps_children_wait_side_by_side_and_miss_nothing_that_comes_during_a_run(sandbox):
    sandbox.write(CODE)
    job_id = sandbox.enqueue("fan", {"names": ["a", "busy"]})
    sandbox.start()
    sandbox.wait_at("busy")
    sandbox.workspace.send("a", {"n": 1})
    sandbox.open("busy")
    assert sandbox.wait_until(job_id, "done").result == [{"n": 1}, None]
    job = sandbox.finish("fan", {"names": ["b", "nap", "c"]})
    assert (job.job.reason, [step.state for step in job.steps if step.kind == "sleep"]) == (
        "event",
        ["done"],
    )
    sandbox.workspace.send("c", {"n": 3})
    wait_for(lambda: any(step.result == {"n": 3} for step in sandbox.detail(job.job.id).steps))
    sandbox.workspace.send("b", {"n": 2})
    assert sandbox.wait_until(job.job.id, "done").result == [{"n": 2}, None, {"n": 3}]


def runs_after(sandbox, change, *args):
    """What the jobs note once this has woken them."""
    before = len(sandbox.notes)
    change(*args)
    sandbox.start()
    busy = "SELECT 1 FROM jobs WHERE status IN ('queued', 'running') AND waits_for IS NULL"
    wait_for(lambda: not sandbox.store.peek(lambda sql: sql.value(busy)))
    return sorted(sandbox.notes[before:])


@both_runners
def test_only_the_child_whose_wait_is_over_runs_again(sandbox):
    sandbox.write(CODE)
    send, names = sandbox.workspace.send, ["a", "nap", "job", ["b", "c"], ["d", ["e"]], "f"]
    other = sandbox.enqueue("listen")
    runs_after(sandbox, sandbox.enqueue, "crowd", {"names": names})
    assert runs_after(sandbox, send, "a") == ["a"]
    assert sandbox.job(2).wake_at == pytest.approx(time.time() + DAY, abs=600)
    assert runs_after(sandbox, send, "b") == ["b", "group b"]
    assert runs_after(sandbox, send, "ping") == ["job"]
    assert runs_after(sandbox, send, "e") == ["e", "group d", "group e"]
    sandbox.store.write(step_waits.move_sleeps, 2, time.time())
    wait_for(lambda: sandbox.notes.count("nap") == 2 and sandbox.job(2).reason == "event")
    assert runs_after(sandbox, send, "c") == ["c", "group b"]
    assert runs_after(sandbox, send, "d") == ["d", "group d"]
    assert runs_after(sandbox, send, "f") == ["f"]
    assert (sandbox.job(other).status, sandbox.job(2).result) == ("done", names)


def test_a_child_that_is_not_run_misses_no_event_that_comes_meanwhile(sandbox):
    sandbox.write(CODE)
    sandbox.finish("crowd", {"names": ["a", "busy"]})
    sandbox.workspace.send("busy")
    sandbox.wait_at("busy")
    sandbox.workspace.send("a")
    sandbox.open("busy")
    assert sandbox.wait_until(1, "done").result == ["a", "busy"]


def test_a_child_whose_map_has_more_than_waits_runs_again(sandbox):
    sandbox.write(CODE)
    sandbox.finish("crowd", {"names": [["a", "shaky"]]})
    sandbox.workspace.send("shaky")
    wait_for(lambda: sandbox.notes.count("shake") == 2)
    assert sandbox.notes.count("a") == 1


def test_an_edit_or_a_redo_reaches_the_children_that_wait(sandbox):
    sandbox.write(CODE)
    sandbox.finish("crowd", {"names": ["a", "b", "c"]})
    act(sandbox, "quarantine", 1)
    assert "draft b" in runs_after(sandbox, act, sandbox, "retry", 1, "each[b]/draft")
    sandbox.write(CODE.replace('"wait", name, timeout=None', '"wait", name * 2, timeout=None'))
    assert runs_after(sandbox, sandbox.workspace.send, "a") == ["a", "b", "c"]
    assert runs_after(sandbox, sandbox.workspace.send, "bb") == ["b"]
    act(sandbox, "wake", 1)
    assert sandbox.wait_until(1, "done").result == ["a", "b", "c"]


@both_runners
def test_a_job_waits_for_another_through_its_failure(sandbox):
    sandbox.write(CODE)
    other = sandbox.enqueue("flaky")
    job = sandbox.finish("follow", {"other": other}).job
    assert (job.reason, sandbox.job(other).status) == ("job", "failed")
    assert sandbox.cli("wait", "--pipeline", "follow").returncode == 1
    note(sandbox, "mended")
    act(sandbox, "retry", other)
    assert sandbox.wait_until(job.id, "done").result == {"mended": True}


def test_a_wait_for_a_job_that_cannot_come_fails(sandbox):
    sandbox.write(CODE, kill_switch={"rejections": False})
    sandbox.enqueue("listen")
    for other, timeout in ((1, None), (1, 0), (5, None), (4, None), (99, None)):
        sandbox.enqueue("follow", {"other": other, "timeout": timeout})
    sandbox.enqueue("follow", {"other": 1}, site="b")
    sandbox.drain()
    act(sandbox, "cancel", 1)
    sandbox.drain()
    said = [job.detail for job in sandbox.jobs()]
    assert "was cancelled" in said[1]
    assert "not done in time" in said[2]
    assert sum("in a circle" in each for each in said[3:5]) == 1
    assert "has no job 99" in said[5]
    assert "has no job 1" in said[6]


def test_a_result_brings_its_drift_hold_with_it(sandbox):
    sandbox.write(CODE)
    sandbox.finish("nap", {"seconds": 0})
    odd = "UPDATE steps SET reason = 'drift', detail = 'It is short.' WHERE path = 'after'"
    sandbox.store.write(lambda sql: sql.run(odd))
    job = sandbox.finish("follow", {"other": 1}).job
    assert (job.reason, "It is short." in job.detail) == ("drift", True)
    act(sandbox, "release", job.id)
    sandbox.wait_until(job.id, "done")


def test_a_redo_repeats_no_event_and_holds_one_that_answered_another_text(sandbox):
    sandbox.write(CODE)
    sandbox.finish("mail")
    sandbox.workspace.send("ping", {"n": 1})
    sandbox.workspace.send("ping", {"n": 2})
    sandbox.drain()

    def after(action, *args):
        act(sandbox, action, 1, *args)
        sandbox.drain()
        job = sandbox.job(1)
        told = [each for each in sandbox.events("unawaited") if "told" in each.message]
        return job.step or job.result, len(told)

    assert after("retry", "plain") == ({"n": 1}, 1)
    assert after("retry", "write") == ("reply", 1)
    assert after("release") == ({"n": 1}, 1)
    note(sandbox, "renamed")
    assert after("retry", "plain") == ("tell", 1)
    assert after("release") == ({"n": 1}, 2)
    assert "sent an event" in sandbox.cli("retract", 1).stderr


@both_runners
@pytest.mark.parametrize(
    ("redone", "answer", "reason", "result"),
    [
        ("write", "before the redo", "code_changed", {"n": 1}),
        ("write", "after the redo", "code_changed", {"n": 1}),
        ("write", None, None, None),
        ("plain", "after the redo", None, {"n": 1}),
    ],
)
def test_a_redo_of_a_job_that_still_waits_holds_it_at_the_answer_to_the_old_text(
    sandbox, redone, answer, reason, result
):
    sandbox.write(CODE)
    sandbox.finish("mail")
    act(sandbox, "quarantine", 1)
    if answer == "before the redo":
        sandbox.workspace.send("ping", {"n": 1})
    act(sandbox, "retry", 1, redone)
    sandbox.drain()
    if answer == "after the redo":
        sandbox.workspace.send("ping", {"n": 1})
    elif answer is None:
        act(sandbox, "wake", 1)
    sandbox.drain()
    assert sandbox.job(1).reason == reason
    if reason:
        act(sandbox, "release", 1)
    assert sandbox.wait_until(1, "done").result == result


def test_a_wait_that_is_renamed_after_its_event_holds_the_job(sandbox):
    sandbox.write(CODE)
    sandbox.enqueue("listen", {"times": 2})
    sandbox.workspace.send("ping")
    sandbox.drain()
    sandbox.write(CODE.replace("wait {n}", "hear {n}"))
    act(sandbox, "wake", 1)
    sandbox.drain()
    assert sandbox.job(1).reason == "code_changed"


def test_a_waiting_run_makes_its_schedule_skip_none(sandbox):
    sandbox.write(CODE, schedules={"daily": {"cron": "0 3 * * *", "pipeline": "listen"}})
    for _ in range(2):
        sandbox.workspace.actions.run_schedule("daily")
        sandbox.drain()
    assert [job.reason for job in sandbox.jobs()] == ["event", "event"]
    assert sandbox.store.peek(schedules.unfinished_run, "daily") is None
    sandbox.workspace.send("ping")
    sandbox.drain()
    assert [job.status for job in sandbox.jobs()] == ["done", "done"]


def test_run_waits_in_the_terminal_and_a_dry_run_does_not(sandbox):
    sandbox.write(CODE)
    run = sandbox.spawn("run", "listen")
    wait_for(lambda: "waits for the event" in run.log(), run.log)
    sandbox.workspace.send("ping", {"n": 1})
    assert (run.wait(60), sandbox.job(1).result) == (0, [{"n": 1}])
    assert json.loads(sandbox.cli("run", "nap", "--dry-run").stdout) == 1
    assert 'stopped before "reply"' in sandbox.cli("run", "mail", "--dry-run").stderr
    assert not sandbox.events("unawaited")


def test_an_event_is_pruned_once_no_open_job_could_take_it(sandbox):
    sandbox.write(CODE)
    sandbox.workspace.send("old")
    sandbox.enqueue("nap")
    for name in ("kept", "newest"):
        sandbox.workspace.send(name)
    assert sandbox.store.write(sent_events.prune, time.time() - DAY) == 0
    assert sandbox.store.write(sent_events.prune, time.time() + DAY) == 1
    act(sandbox, "cancel", 1)
    assert sandbox.store.write(sent_events.prune, time.time() + DAY) == 1


@pytest.mark.sqlite_only
def test_a_backup_keeps_waits_and_events(sandbox):
    sandbox.write(CODE)
    sandbox.finish("listen", {"times": 2})
    sandbox.workspace.hosting.stop()
    sandbox.workspace.send("ping", {"n": 1})
    sandbox.workspace.actions.backup(sandbox.folder / "db/copy.sqlite3")
    sandbox.write(CODE, engine={"database": "db/copy.sqlite3"})
    sandbox.workspace.actions.resume()
    sandbox.workspace.send("ping", {"n": 2})
    sandbox.drain()
    assert sandbox.job(1).result == [{"n": 1}, {"n": 2}]


def test_try_gives_a_wait_its_old_event_and_sends_nothing(sandbox):
    sandbox.write(CODE)
    sandbox.enqueue("answers")
    sandbox.workspace.send("ping", {"text": "Yes"})
    sandbox.drain()
    assert sandbox.cli("try", "answers").returncode == 0
    old, tried = sandbox.jobs()
    assert (tried.dry_run, tried.result, old.result) == (True, {"text": "Yes"}, {"text": "Yes"})
    assert len(sandbox.events("sent", "unawaited")) == 2


def test_jobs_that_wait_for_an_event_hold_back_no_batch(sandbox, monkeypatch):
    monkeypatch.setattr("csconsole.store.batches.backlogs.FIRST_JOBS", 1)
    sandbox.write(CODE, pipelines={"mail": {"batch": True}}, provider={"batch_poll_seconds": 0.05})
    for job_id in [sandbox.enqueue("mail") for _ in range(3)]:
        sandbox.start()
        sandbox.wait_until(job_id, "queued", "event")


def test_waits_and_events_move_to_postgresql(sandbox, postgres_server):
    sandbox.config["engine"].pop("database", None)
    sandbox.write(CODE)
    sandbox.finish("listen", {"times": 2, "timeout": DAY})
    sandbox.workspace.hosting.stop()
    sandbox.workspace.send("ping", {"n": 1})
    sandbox.close_workspace()
    url = postgres_server.new_database()
    os.environ["DB_PASSWORD"] = password = urlsplit(url).password
    moved = sandbox.cli("move", url.replace(password, "${DB_PASSWORD}"))
    assert moved.returncode == 0, moved.stderr
    sandbox.workspace.send("ping", {"n": 2})
    sandbox.drain()
    assert sandbox.job(1).result == [{"n": 1}, {"n": 2}]
