"""Editing a pipeline is safe."""

import sys
from contextlib import closing

import pytest

from csconsole import Workspace
from csconsole.engine.pipelines.code_files import changed_files

BEFORE = """
    class Card(BaseModel):
        title: str

    @pipeline
    def p(job, n: int):
        job.step("fetch", note, "fetch")
        job.ask("card", role="writer", prompt="A card.", schema=Card)
        job.map("all", lambda child, x: child.once("mail", lambda key: note(x)), ["a", "b"])
        job.once("post", lambda key: note("post"))
        job.review("look", "Text")
        job.once("tweet", lambda key: note("tweet"))
"""
DONE_BEFORE = ["a", "b", "fetch", "post"]


def released_after_edit(sandbox, old, new):
    sandbox.write(BEFORE)
    job = sandbox.finish("p", {"n": 1}).job
    assert old in BEFORE
    sandbox.write(BEFORE.replace(old, new))
    sandbox.workspace.actions.release([job.seen])
    sandbox.drain()
    return sandbox.job(job.id)


def test_steps_match_by_name_whatever_their_arguments(sandbox):
    edit = 'job.step("new", note, "new")\n        job.step("fetch", note, "other")'
    job = released_after_edit(sandbox, 'job.step("fetch", note, "fetch")', edit)
    assert (job.status, sorted(sandbox.notes)) == ("done", sorted([*DONE_BEFORE, "new", "tweet"]))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("n: int", "n: list", '"n"'),
        ("def p(", "def q(", 'no pipeline "p"'),
        ("title: str", "headline: str", "no longer fits"),
        ('job.once("post", lambda key:', 'job.step("post", lambda:', "is job.step now"),
        ('job.once("post"', 'job.once("publish"', 'without passing "post"'),
        ('job.map("all"', 'job.map("each"', 'without passing "all[a]/mail"'),
    ],
)
def test_an_edit_that_does_not_fit_holds_the_job_before_anything_is_repeated(
    sandbox, old, new, said
):
    job = released_after_edit(sandbox, old, new)
    assert (job.status, job.reason) == ("quarantined", "code_changed")
    assert said in job.detail
    assert sorted(sandbox.notes) == DONE_BEFORE


def test_a_release_lets_a_job_go_on_past_an_action_that_was_taken_out(sandbox):
    job = released_after_edit(sandbox, 'job.once("post", lambda key: note("post"))', "")
    sandbox.workspace.actions.release([job.seen])
    sandbox.drain()
    assert (sandbox.job(job.id).status, sandbox.notes[-1]) == ("done", "tweet")


def test_status_says_when_the_engine_runs_older_code_than_the_file(sandbox):
    sandbox.write(BEFORE)
    sandbox.start()
    assert sandbox.status().conditions == []
    with (sandbox.folder / "pipelines.py").open("a") as file:
        file.write("# edited\n")
    (notice,) = sandbox.status().conditions
    assert "pipelines.py" in notice.message
    assert "restart" in notice.message


@pytest.mark.parametrize("place", ["behind_a_symlink", "inside_pythons_prefix"])
def test_an_edit_to_a_module_that_the_pipelines_import_is_noticed(sandbox, monkeypatch, place):
    helper, folder = sandbox.folder / f"{place}.py", sandbox.folder
    helper.touch()
    sandbox.write(f"import {place}")
    if place == "behind_a_symlink":
        folder = sandbox.folder / "current"
        folder.symlink_to(sandbox.folder)
    else:
        monkeypatch.setattr(sys, "prefix", str(sandbox.folder))
    with closing(Workspace(folder / "config.toml")) as workspace:
        code = workspace.resources.pipelines.code
    helper.write_text("# edited\n")
    assert changed_files(code) == [str(helper)]


def test_a_job_goes_on_by_itself_once_an_engine_takes_its_input(sandbox):
    code = "@pipeline\ndef p(job, {}: int):\n    return 1"
    sandbox.write(code.format("count"))
    job_id = sandbox.enqueue("p", {"count": 2})
    seen = []
    for name in ("number", "amount", "count"):
        sandbox.write(code.format(name))
        sandbox.drain()
        seen.append(sandbox.job(job_id))
    assert [job.status for job in seen] == ["quarantined", "quarantined", "done"]
    assert seen[0].updated_at == seen[1].updated_at
    assert "takes amount" in seen[1].detail
