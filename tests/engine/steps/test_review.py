"""Drafts with fields, titles, and turning a review down with a note."""

import json

import pytest

from csconsole.errors import BadInput, Refused
from csconsole.values.records import Seen
from tests.support.runners import both_runners

CODE = """
    from datetime import date
    from pydantic import Field

    class Mail(BaseModel):
        subject: str = Field(max_length=12, alias="Subject")
        send_on: date
        cc: str = "nobody"

    @pipeline
    def mail(job, local: bool = False):
        class Local(Mail):
            pass
        kind = Local if local else Mail
        sent = job.review("read", kind(Subject="Hello", send_on=date(2027, 1, 31)))
        assert type(sent) is kind
        return [sent.subject, sent.send_on.isoweekday(), sent.cc]

    @pipeline
    def fields(job):
        draft = {"price": 5, "text": "Dear Ana"} | ({"more": 1} if noted("edited") else {})
        return job.review("read", draft, title="Refund 7")

    @pipeline
    def post(job, agent: bool = False):
        job.step("fetch", note, "fetch")
        more = {"tools": [], "max_turns": 2} if agent else {}
        ask = job.agent if agent else job.ask
        body = ask("write", role="writer", prompt="Write.", checks=[checks.avoids("bad")], **more)
        number = job.update("count", "posts", lambda old: (old or 0) + 1)
        title = job.ask("title", role="writer", prompt=f"Name: {body}")
        return job.review("read", f"{number} {title}: {body}")

    @pipeline
    def each(job, inside: bool):
        def into(child, language):
            child.ask("plan", role="writer", prompt=f"plan {language}")
            text = child.ask("write", role="writer", prompt=f"write {language}")
            return child.review("read", text) if inside else text
        texts = job.map("each", into, ["de", "fr"], concurrency=1)
        return texts if inside else job.review("read", " ".join(texts))
"""


@pytest.fixture
def reviews(sandbox):
    sandbox.write(CODE)
    return sandbox.workspace.reviews


@pytest.fixture
def prompts(simulator):
    """What the model is asked. It answers with the number of the question."""
    asked = []

    def respond(request):
        asked.append(request.prompt)
        return (
            "bad" if "trap" in asked[-1] and "was rejected" not in asked[-1] else f"t{len(asked)}"
        )

    simulator.respond = respond
    return asked


def settled(sandbox):
    sandbox.drain()
    return sandbox.detail(1)


@both_runners
def test_a_model_comes_back_as_its_class_with_the_edit(sandbox, reviews):
    held = sandbox.finish("mail")
    assert held.job.detail == '"Hello" waits for review.'
    reviews.release(held.job.seen, held.review["text"].replace("01-31", "02-01"))
    assert settled(sandbox).job.result == ["Hello", 1, "nobody"]
    reviews.release(sandbox.finish("mail").job.seen)
    assert sandbox.wait_until(2, "done").result == ["Hello", 7, "nobody"]


def test_an_edit_that_does_not_fit_is_refused_and_changes_nothing(sandbox, reviews):
    held = sandbox.finish("mail")
    for old, new, problem in [
        ("Hello", "Hello, dear reader", '"subject": String should have at most 12'),
        ('"cc"', '"ccc"', 'no field "ccc". Did you mean "cc"'),
        ('"Hello",', '"Hello"', "not valid JSON.* line 3"),
        (held.review["text"], "[]", "JSON object"),
    ]:
        with pytest.raises(BadInput, match=problem):
            reviews.release(held.job.seen, held.review["text"].replace(old, new))
    assert sandbox.job(1) == held.job


def test_a_job_whose_class_only_it_knows_is_held_again_with_the_edit(sandbox, reviews):
    held = sandbox.finish("mail", {"local": True})
    reviews.release(held.job.seen, held.review["text"].replace("Hello", "Hello, dear reader"))
    for _ in range(2):
        held = settled(sandbox)
        assert "at most 12 characters" in held.job.detail
        assert json.loads(held.review["text"])["subject"] == "Hello, dear reader"
        if len(sandbox.events("release")) == 1:
            reviews.release(held.job.seen)
    reviews.release(held.job.seen, held.review["text"].replace(", dear reader", "!"))
    assert settled(sandbox).job.result[0] == "Hello!"


def test_a_dict_has_a_title_and_is_held_again_if_it_changes(sandbox, reviews):
    assert sandbox.finish("fields").job.detail == '"Refund 7" waits for review.'
    (sandbox.folder / "notes.txt").write_text("edited\n")
    reviews.release(Seen(1))
    assert settled(sandbox).job.detail.startswith("The text has changed")
    reviews.release(Seen(1), '{"price": 6}')
    assert settled(sandbox).job.result == {"price": 6}


def test_a_dry_run_passes_a_model_through(sandbox, reviews):
    job_id = sandbox.workspace.hosting.run("mail", {}, dry_run=True)
    assert sandbox.job(job_id).result == ["Hello", 7, "nobody"]


@both_runners
@pytest.mark.parametrize("agent", [False, True])
def test_a_rejected_draft_is_asked_again_with_every_note(sandbox, reviews, prompts, agent):
    assert sandbox.finish("post", {"agent": agent}).review["text"] == "1 t2: t1"
    assert reviews.reject(Seen(1), "Shorter.") == "title"
    assert settled(sandbox).review["text"] == "1 t3: t1"
    assert all(part in prompts[2] for part in ("Name: t1", "t2", "- Shorter."))

    reviews.reject(Seen(1), "Warmer.", "write")
    assert settled(sandbox).review["text"] == "1 t5: t4"
    assert "Shorter" not in prompts[3] + prompts[4]

    reviews.reject(Seen(1), "A trap.", "write")
    assert settled(sandbox).review["text"] == "1 t8: t7"
    if not agent:
        assert all(part in prompts[6] for part in ("t4", "- Warmer.\n- A trap.", "was rejected"))
    reviews.release(Seen(1))
    assert (settled(sandbox).job.result, sandbox.notes) == ("1 t8: t7", ["fetch"])
    assert sandbox.jobs(contains="t4") == []


def test_a_review_in_a_map_redrafts_its_own_child_alone(sandbox, reviews, prompts):
    sandbox.finish("each", {"inside": True})
    reviews.release(Seen(1), "mine")
    assert settled(sandbox).job.step == "each[fr]/read"
    with pytest.raises(BadInput, match="no model step"):
        reviews.reject(Seen(1), "No.", "each[de]/write")
    reviews.reject(Seen(1), "No.")
    settled(sandbox)
    reviews.release(Seen(1))
    assert settled(sandbox).job.result == ["mine", "t5"]


def test_a_review_after_a_map_redrafts_every_child_or_the_one_named(sandbox, reviews, prompts):
    assert sandbox.finish("each", {"inside": False}).review["text"] == "t2 t4"
    assert reviews.reject(Seen(1), "No.") == "each/write"
    assert settled(sandbox).review["text"] == "t5 t6"
    reviews.reject(Seen(1), "No.", "each[de]/plan")
    assert settled(sandbox).review["text"] == "t8 t6"


def test_what_cannot_be_rejected_says_why(sandbox, reviews, prompts):
    held = sandbox.finish("post").job
    for job_id, note, step, problem in [
        (1, " ", None, "note is"),
        (1, "No.", "fetch", 'no model step "fetch"'),
        (sandbox.finish("fields").job.id, "No.", None, "No model step came before"),
    ]:
        with pytest.raises((BadInput, Refused), match=problem):
            reviews.reject(Seen(job_id), note, step)
    assert sandbox.job(1) == held
    reviews.reject(held.seen, "No.")
    settled(sandbox)
    with pytest.raises(Refused, match="changed since you looked"):
        reviews.reject(held.seen, "No.")
    sandbox.workspace.actions.cancel([Seen(1)])
    with pytest.raises(Refused, match="waits for no review"):
        reviews.reject(Seen(1), "No.")
