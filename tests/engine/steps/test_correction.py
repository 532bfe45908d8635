"""`update` after a redo, and `undo` on `retract`."""

import pytest

from csconsole.errors import Refused
from csconsole.store.jobs.listing import JobFilter
from csconsole.values.records import Seen
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

PIPELINES = """
    from csconsole.errors import Edited

    def draft():
        return f"text {note('drafted')}"

    def update_to(text):
        def update(key, result):
            tries = note(f"update {result} to {text}")
            if noted("flaky") and tries == 1:
                raise TransientError("Busy.")
            if noted("broken") > noted("mended"):
                raise ValueError("No way.")
            if edits := noted("edit"):
                raise Edited("It is edited.", f"+edit {edits}", lambda: note("overwrote") and text)
            return None if noted("keep") else text
        return update

    def undo(key, result):
        tries = note(f"undo {result}")
        if noted("flaky") and tries == 1:
            raise TransientError("Busy.")
        if noted("gated"):
            gate("undo")

    @pipeline
    def post(job):
        text = job.step("write", draft)
        act = lambda key: note("act") and text
        result = job.once("publish", act, update=update_to(text), undo=undo)
        job.step("after", note, "after")
        return result

    @pipeline
    def many(job):
        for name in ("a", "b"):
            job.once(name, lambda key: name, undo=lambda key, result: note(f"undo {name}"))
        job.once("mail", lambda key: "sent")
        put = lambda child, n: child.once("put", lambda key: n, undo=undo)
        job.map("parts", put, [1, 2], concurrency=1)
        job.enqueue("next", "post", {})

    @pipeline
    def doubted(job):
        text = job.step("write", draft)
        def act(key):
            note(f"act {text}")
            if text == "text 1":
                raise RuntimeError("The line went dead.")
            return text
        return job.once("publish", act, update=update_to(text), undo=undo)
"""


@pytest.fixture
def desk(sandbox):
    sandbox.write(PIPELINES)
    return sandbox


def tell(sandbox, line):
    with (sandbox.folder / "notes.txt").open("a") as notes:
        notes.write(f"{line}\n")


def noted(sandbox, start):
    return [line for line in sandbox.notes if line.startswith(start)]


def redo(sandbox, step="write", job_id=1):
    sandbox.workspace.actions.retry([Seen(job_id)], step)
    sandbox.drain()
    return sandbox.job(job_id)


def retract(sandbox, *job_ids):
    sandbox.workspace.retracting.ask(job_ids)
    sandbox.drain()
    return sandbox.workspace.retracting.standing(job_ids)


def published(sandbox):
    listing = sandbox.workspace.published
    return list(listing.listed(listing.matching(JobFilter()).found))


@both_runners
def test_each_redo_updates_once_and_never_acts_again(desk):
    desk.finish("post")
    (first,) = published(desk)
    assert redo(desk).result == "text 2"
    assert redo(desk, "after").result == "text 2"
    tell(desk, "keep")
    assert redo(desk).result == "text 2"
    assert noted(desk, "update") == ["update text 1 to text 2", "update text 2 to text 3"]
    (action,) = published(desk)
    assert (action.state, action.result, action.at) == ("updated", "text 2", first.at)
    assert noted(desk, "act") == ["act"]
    assert [event.message for event in desk.events("published", "updated")] == [
        '"publish" happened: text 1',
        *['"publish" was updated: text 2'] * 2,
    ]


def test_a_failed_update_is_still_due_after_a_plain_retry(desk):
    desk.finish("post")
    tell(desk, "flaky"), tell(desk, "broken")
    job = redo(desk)
    assert (job.status, job.step) == ("failed", "publish (update)")
    assert [(each.state, each.result) for each in published(desk)] == [("live", "text 1")]
    tell(desk, "mended")
    assert redo(desk, None).result == "text 2"
    assert len(noted(desk, "update")) == 3


def test_a_pause_holds_an_update_but_no_retraction(sandbox):
    sandbox.write(
        PIPELINES.replace(
            "result = job.once(", 'noted("drafted") == 2 and gate("door"); result = job.once('
        )
    )
    sandbox.finish("post")
    sandbox.workspace.actions.retry([Seen(1)], "write")
    sandbox.wait_at("door")
    sandbox.workspace.actions.pause()
    sandbox.open("door")
    sandbox.wait_until(1, "queued", "pause")
    assert retract(sandbox, 1).retracted == 1
    sandbox.workspace.actions.resume()
    sandbox.drain()
    assert (noted(sandbox, "update"), noted(sandbox, "act")) == ([], ["act"])


def test_an_odd_output_is_held_before_the_update(desk):
    desk.finish("post")
    desk.workspace.resources.write(
        lambda sql: sql.run(
            "UPDATE steps SET reason = 'drift', detail = 'Odd.' WHERE path = 'write'"
        )
    )
    assert (redo(desk, "publish").reason, noted(desk, "update")) == ("drift", [])


@pytest.mark.parametrize(("happened", "updates"), [(True, 1), (False, 0)])
def test_an_action_in_doubt_is_updated_only_if_it_had_happened(desk, happened, updates):
    desk.finish("doubted")
    assert redo(desk).reason == "unknown_outcome"
    desk.workspace.actions.resolve([Seen(1)], happened, "text 1")
    desk.drain()
    assert (desk.job(1).result, len(noted(desk, "update"))) == ("text 2", updates)


@both_runners
def test_a_release_overwrites_only_the_edit_that_was_shown(desk):
    desk.finish("post")
    tell(desk, "edit")
    assert (redo(desk).reason, desk.detail(1).difference) == ("edited", "+edit 1")
    desk.workspace.actions.cancel([Seen(1)])
    assert redo(desk, None).reason == "edited"
    tell(desk, "edit")
    for difference, overwrites in (("+edit 2", []), (None, ["overwrote"])):
        desk.workspace.actions.release([Seen(1)])
        desk.drain()
        assert (desk.detail(1).difference, noted(desk, "overwrote")) == (difference, overwrites)
    assert desk.job(1).result == "text 2"


@both_runners
def test_the_newest_is_undone_first_and_the_rest_is_named(desk):
    desk.finish("many")
    before = desk.job(1)
    standing = retract(desk, 1)
    assert noted(desk, "undo") == ["undo 2", "undo 1", "undo b", "undo a"]
    assert standing.left == [
        'Job 1, "mail" (sent): It has no undo.',
        'Job 1, "next": it started job 2, which is a job of its own to retract or cancel.',
    ]
    assert desk.job(1) == before
    assert retract(desk, 1).retracted == len(noted(desk, "undo")) == 4


def test_a_retracted_action_never_acts_or_updates_again(desk, monkeypatch):
    desk.finish("post")
    tell(desk, "flaky")
    retract(desk, 1)
    assert noted(desk, "undo") == ["undo text 1"] * 2
    with pytest.raises(Refused, match="would publish nothing"):
        redo(desk)
    # A job that has another action to update is let through.
    monkeypatch.setattr("csconsole.store.steps.redos.in_vain", lambda *_: set())
    assert redo(desk).result == "text 1"
    assert (noted(desk, "update"), noted(desk, "act")) == ([], ["act"])
    assert published(desk)[0].state == "retracted"


@pytest.mark.parametrize(
    ("new_code", "why"),
    [
        ('job.step("new", note, "ran")', 'stopped at "new"'),
        ('job.ask("new", role="writer", prompt="Hi")', 'stopped at "new"'),
        ('job.once("new", lambda key: note("ran"), find=lambda key: note("ran"))', 'at "new"'),
        ('job.map("new", lambda child, n: note("ran"), [1])', 'stopped at "new"'),
        ('job.enqueue("new", "post", {})', 'stopped at "new"'),
        ("return", "no longer reaches it"),
        ("1 / 0", "ZeroDivisionError"),
    ],
)
def test_a_replay_starts_nothing_new(desk, simulator, new_code, why):
    desk.finish("post")
    asked = []
    simulator.respond = asked.append
    desk.write(PIPELINES.replace("result = job.once(", f"{new_code}; result = job.once("))
    (left,) = retract(desk, 1).left
    assert why in left
    assert (desk.notes, asked, len(desk.jobs())) == (["drafted", "act", "after"], [], 1)
    assert (desk.job(1).status, published(desk)[0].state) == ("done", "live")


@pytest.mark.parametrize("finisher", [("retract", 1), ("--daemon", "--drain")])
def test_a_killed_retraction_is_finished_by_the_command_or_the_engine(desk, finisher):
    desk.finish("post")
    desk.close_workspace()
    tell(desk, "gated")
    process = desk.spawn("retract", 1)
    desk.wait_at("undo")
    process.kill(), process.wait()
    with pytest.raises(Refused, match="being retracted"):
        desk.workspace.actions.retry([Seen(1)], "write")
    desk.open("undo")
    assert desk.cli(*finisher).returncode == 0
    assert (published(desk)[0].state, desk.job(1).status) == ("retracted", "done")


def test_ctrl_c_withdraws_what_is_not_yet_undone(desk):
    desk.finish("post"), desk.finish("post")
    tell(desk, "gated")
    process = desk.spawn("retract", 1, 2)
    desk.wait_at("undo")
    process.send_signal(2)
    wait_for(lambda: process.poll() is not None, process.log)
    desk.open("undo")
    desk.drain()
    assert noted(desk, "undo") == ["undo text 2"]
    assert all("interrupted" in each.why_left for each in published(desk))
