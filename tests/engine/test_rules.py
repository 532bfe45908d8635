"""The table of actions, and the rules that hold where two features meet."""

import json
import re
from pathlib import Path

import pytest

from csconsole.errors import Refused
from csconsole.store.operator.job_changes import replace_input
from csconsole.values.records import Seen
from csconsole.values.states import StepKind
from csconsole.values.step_rules import Action, Fate, fate_of
from csconsole.workspace.publishing.redo_preview import preview
from tests.support.runners import both_runners

MANUAL = Path(__file__).parents[2] / "docs/reference/actions.md"
PIPELINES = """
    def out(job, name, text="", undoable=True):
        def act(key):
            if noted(f"break {name}") > noted("mend"):
                raise TransientError("Down.")
            note(f"out {name} {text}".strip())
            if noted(f"doubt {name}"):
                raise RuntimeError("The line went dead.")
            return text

        undo = (lambda key, result: note(f"undo {name} {text}".strip())) if undoable else None
        update = lambda key, result: note(f"update {name} {text}".strip()) and text
        return job.once(name, act, update=update, undo=undo)

    def draft():
        if noted("break write") > noted("mend"):
            raise PermanentError("No draft.")
        return f"v{note('drafted')}"

    @pipeline
    def post(job, undoable: bool = True, then: str = "mail"):
        text = job.step("write", draft)
        out(job, "post", text, undoable)
        if then == "review":
            job.review("look", text)
        if then == "enqueue" and noted("mend"):
            job.enqueue("next", "post", {})
        out(job, "mail")

    @pipeline
    def feed(job, in_child: bool = True):
        def fetch():
            views = noted("viewed")
            return [{"id": each, "views": views} for each in "aab"]

        def one(child, item):
            if not child.claim("seen", [item["id"]]):
                return None
            if in_child:
                out(child, item["id"])
            return item["id"]

        new = job.map("each", one, job.step("fetch", fetch), concurrency=1)
        return in_child or out(job, "digest", "".join(filter(None, new)))

    @pipeline
    def edited(job, topic: str = "", fields: bool = False):
        text = job.ask("write", role="writer", prompt=f"Write {topic}{note('asked')}.")
        text = job.review("first", {"text": text} if fields else text, context="The brief.")
        return [text, job.review("second", "Sure?")]

    @pipeline
    def moved(job):
        look = lambda child, item: child.review(f"look {noted('name')}", "Text.")
        job.map("each", look, [{"views": noted("item")}])
        job.review("last", "Sure?")

    @pipeline
    def grown(job):
        text = job.step("write", lambda: "draft")
        if noted("added"):
            text = job.step("polish", lambda: f"polish {note('polished')}")
        job.map("each", lambda child, item: child.step("copy", note, "copied"), [1])
        out(job, "post", text)

    @pipeline
    def staged(job):
        text = job.ask("write", role="writer", prompt="Write.")
        out(job, "stage", text)
        job.review("look", text)
"""


@pytest.fixture
def desk(sandbox):
    sandbox.write(PIPELINES, retry={"max_attempts": 1})
    return sandbox


def tell(desk, line):
    with (desk.folder / "notes.txt").open("a") as notes:
        notes.write(f"{line}\n")


def world(desk):
    return [line for line in desk.notes if line.startswith(("out", "undo", "update"))]


def retry(desk, step=None):
    desk.workspace.actions.retry([Seen(1)], step)
    desk.drain()
    return desk.job(1)


def release(desk, edit=None):
    desk.workspace.reviews.release(Seen(1), edit)
    desk.drain()
    return desk.job(1)


def retract(desk):
    desk.workspace.retracting.ask([1])
    desk.drain()
    return desk.job(1)


def test_the_manual_has_the_same_table():
    text = MANUAL.read_text()
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", text, re.MULTILINE)
    assert [(kind, cells.split(" | ")) for kind, cells in rows] == [
        (kind, [fate_of(kind, action) for action in Action]) for kind in StepKind
    ]
    assert set(re.findall(r"^\| ([a-z]+) \|", text, re.MULTILINE)) == set(Fate)


def test_a_retracted_job_that_had_failed_mails_nobody(desk):
    tell(desk, "break mail")
    assert desk.finish("post").job.status == "failed"
    tell(desk, "mend")
    assert retract(desk).status == "cancelled"
    said = desk.cli("retry", "--status", "cancelled", "--yes").stderr
    assert "1 retracted, which would publish nothing" in said
    for step in (None, "write", "mail"):
        with pytest.raises(Refused, match="was retracted"):
            retry(desk, step)
    assert world(desk) == ["out post v1", "undo post v1"]


@pytest.mark.parametrize("waits", ["review", "queued"])
def test_retract_cancels_a_waiting_job_first(desk, waits):
    desk.finish("post", {"then": "review"})
    if waits == "queued":
        desk.workspace.actions.pause()
        desk.workspace.actions.release([Seen(1)])
    done = desk.cli("retract", 1)
    assert (done.returncode, "Job 1: Cancelled" in done.stderr) == (0, True)
    desk.workspace.actions.resume()
    desk.drain()
    assert (desk.job(1).status, world(desk)) == ("cancelled", ["out post v1", "undo post v1"])


@both_runners
@pytest.mark.parametrize(("then", "barred"), [("mail", "mail"), ("enqueue", "next")])
def test_a_post_that_was_left_can_be_corrected_and_nothing_else_begins(desk, then, barred):
    tell(desk, "break mail")
    desk.finish("post", {"undoable": False, "then": then})
    tell(desk, "mend")
    retract(desk)
    job = retry(desk, "write")
    assert (job.status, job.step, len(desk.jobs())) == ("cancelled", barred, 1)
    assert world(desk) == ["out post v1", "update post v2"]


@pytest.mark.parametrize("happened", [True, False])
def test_an_action_in_doubt_is_resolved_after_a_retraction_and_not_begun(desk, happened):
    tell(desk, "doubt post")
    desk.finish("post")
    desk.workspace.actions.cancel([Seen(1)])
    assert (retract(desk).reason, desk.job(1).step) == ("unknown_outcome", "post")
    assert "may or may not" in desk.workspace.retracting.standing([1]).left[0]
    desk.workspace.actions.resolve([Seen(1)], happened)
    desk.drain()
    assert retract(desk).status == "cancelled"
    assert world(desk) == ["out post v1", *["undo post v1"] * happened]


def test_a_job_is_retracted_in_the_middle_of_its_redos(desk):
    desk.finish("post")
    retry(desk, "write")
    tell(desk, "break write")
    assert retry(desk, "write").status == retry(desk, "write").status == "failed"
    retract(desk)
    assert world(desk)[-2:] == ["undo mail", "undo post v2"]


def test_a_post_that_was_left_in_the_middle_of_a_redo_is_corrected_by_the_next(desk):
    desk.finish("post", {"undoable": False})
    tell(desk, "break write")
    assert retry(desk, "write").status == "failed"
    retract(desk), tell(desk, "mend")
    assert 'To be updated in place: "post" of job 1.' in preview(
        desk.workspace.resources, [1], "write"
    )
    retry(desk, "write")
    assert world(desk)[2:] == ["undo mail", "update post v2"]


def test_an_action_that_first_happens_in_a_redo_is_updated_by_the_next(desk):
    tell(desk, "break post")
    desk.finish("post")
    tell(desk, "mend")
    retry(desk, "write"), retry(desk, "write")
    assert world(desk) == ["out post v2", "out mail", "update post v3", "update mail"]


@both_runners
def test_a_redo_gets_its_claims_back_when_the_items_have_changed(desk):
    tell(desk, "break digest")
    desk.finish("feed", {"in_child": False})
    tell(desk, "mend"), tell(desk, "viewed")
    assert retry(desk, "fetch").result == "ab"
    tell(desk, "viewed")
    assert retry(desk, "fetch").result == retry(desk, "fetch").result == "ab"
    assert desk.finish("feed", {"in_child": False}).job.result == ""


@pytest.mark.parametrize("is_held_first", [False, True])
def test_a_redo_gets_back_the_claims_that_were_carried_over_to_a_new_name(desk, is_held_first):
    desk.finish("feed", {"in_child": False})
    desk.write(PIPELINES.replace('"seen"', '"known"'))
    tell(desk, "viewed")
    if is_held_first:
        assert retry(desk, "fetch").reason == "code_changed"
    assert desk.cli("memory", "--carry-over", "seen", "known").returncode == 0
    if is_held_first:
        desk.workspace.actions.release([desk.job(1).seen])
        desk.drain()
    else:
        retry(desk, "fetch")
    assert world(desk) == ["out digest ab", "update digest ab"]
    assert desk.finish("feed", {"in_child": False}).job.result == ""


def test_a_key_that_was_carried_over_stays_with_the_child_that_has_published(desk):
    tell(desk, "break b")
    desk.finish("feed")
    desk.write(PIPELINES.replace('"seen"', '"known"'))
    assert desk.cli("memory", "--carry-over", "seen", "known").returncode == 0
    tell(desk, "mend"), tell(desk, "viewed")
    retry(desk, "fetch")
    claims = [step for step in desk.detail(1).steps if step.path.endswith("/known")]
    assert [step.result for step in claims] == [[], [], ["b"]]
    assert world(desk).count("out a") == 1


@both_runners
def test_a_redo_that_ends_without_its_update_is_held(desk):
    desk.finish("feed")
    tell(desk, "viewed")
    held = retry(desk, "fetch")
    assert (held.status, held.reason) == ("quarantined", "code_changed")
    assert "was not updated" in held.detail
    assert release(desk).status == "done"
    assert world(desk) == ["out a", "out b"]


@both_runners
def test_a_redo_from_a_step_that_was_added_later_goes_by_the_order_of_the_code(desk):
    tell(desk, "break post")
    desk.finish("grown")
    tell(desk, "mend"), tell(desk, "added")
    retry(desk)
    paths = [step.path for step in desk.detail(1).steps]
    assert paths == ["write", "polish", "each", "each[1]/copy", "each[1]", "post"]
    assert retry(desk, "polish").status == "done"
    assert world(desk) == ["out post polish 1", "update post polish 2"]
    assert desk.notes.count("copied") == 2


def test_a_key_stays_with_the_child_that_has_published(desk):
    tell(desk, "break b")
    desk.finish("feed")
    tell(desk, "mend"), tell(desk, "viewed")
    assert retry(desk, "fetch").reason == "code_changed"
    assert release(desk).status == "done"
    retract(desk)
    assert world(desk) == ["out a", "out b", "undo b", "undo a"]


@pytest.mark.parametrize("edit", ["My words.", '{\n  "text": "My words."\n}'])
@pytest.mark.parametrize("redo", ["retry", "reject", "update"])
def test_an_edit_at_a_review_is_shown_beside_the_next_draft(desk, edit, redo):
    given = {"fields": edit.startswith("{")}
    desk.finish("edited", given)
    assert release(desk, edit).step == "second"
    assert 'Your edit at "first"' in " ".join(preview(desk.workspace.resources, [1], "write"))
    if redo == "retry":
        desk.workspace.actions.retry([Seen(1)], "write")
    elif redo == "update":
        desk.store.write(replace_input, 1, 1, json.dumps(given | {"topic": "rye"}), None)
    for is_second in (False, True):
        if redo == "reject" or is_second:
            desk.workspace.reviews.reject(Seen(1), "Again.")
        desk.drain()
        shown = desk.detail(1).review
        assert (desk.job(1).step, shown["earlier_edit"]) == ("first", edit)
        assert shown["context"].endswith(f"{edit}\n\n---\n\nThe brief.")
    release(desk)
    retry(desk, "write")
    assert desk.detail(1).review["context"] == "The brief."


def test_a_rejected_draft_is_corrected_where_it_was_staged(desk, simulator):
    replies = iter(["old", "new"])
    simulator.respond = lambda request: next(replies)
    desk.finish("staged")
    desk.workspace.reviews.reject(Seen(1), "Again.")
    desk.drain()
    assert world(desk) == ["out stage old", "update stage new"]


@pytest.mark.parametrize("change", ["item", "name"])
def test_an_edit_is_shown_even_if_its_review_has_another_path_now(desk, change):
    desk.finish("moved")
    assert release(desk, "My words.").step == "last"
    tell(desk, change)
    retry(desk, "each" if change == "item" else desk.detail(1).steps[2].path)
    assert desk.detail(1).review["earlier_edit"] == "My words."


def test_an_edit_is_shown_after_both_its_item_and_its_reviews_name_have_changed(sandbox):
    code = """
        @pipeline
        def p(job, topic: str):
            job.map("each", lambda child, item: child.review("{}", item), [topic])
            job.review("last", topic)
    """
    sandbox.write(code.format("read"))
    queue = ("enqueue", "p", "--key", "A", "--update", "--input")
    sandbox.cli(*queue, '{"topic": "oats"}')
    sandbox.drain()
    (sandbox.folder / "edit.txt").write_text("My own words.")
    sandbox.cli("release", 1, "--file", sandbox.folder / "edit.txt")
    sandbox.drain()
    sandbox.write(code.format("approve"))
    assert sandbox.cli(*queue, '{"topic": "rye"}').returncode == 0
    sandbox.drain()
    assert "My own words." in sandbox.detail(1).review["context"]


def test_an_edit_is_shown_after_its_review_is_renamed_and_the_job_redone(sandbox):
    code = '@pipeline\ndef p(job):\n    return job.review("{}", job.step("write", str, "A draft."))'
    sandbox.write(code.format("read"))
    job_id = sandbox.finish("p").job.id
    (sandbox.folder / "edit.txt").write_text("My own words.")
    sandbox.cli("release", job_id, "--file", sandbox.folder / "edit.txt")
    sandbox.wait_until(job_id, "done")
    sandbox.write(code.format("approve"))
    assert sandbox.cli("retry", job_id, "--from", "write", "--yes").returncode == 0
    sandbox.drain()
    assert "My own words." in sandbox.detail(job_id).review["context"]
