"""Each step records the version of the code and prompts that ran it."""

import json
import shutil

import pytest

from csconsole import Workspace
from tests.support.runners import both_runners

CODE = """
    GREETING = (HERE / "greeting.md").read_text()

    @pipeline
    def p(job):
        job.step("first", lambda: GREETING)
        job.review("look", "Text")
        job.step("last", (HERE / "prompts/last.txt").read_text)
"""


def write(sandbox):
    (sandbox.folder / "prompts").mkdir()
    (sandbox.folder / "prompts/last.txt").write_text("Goodbye.")
    (sandbox.folder / "greeting.md").write_text("Hello.")
    sandbox.write(CODE)


def test_a_prompt_that_a_job_reads_changes_the_version_at_once(sandbox):
    write(sandbox)
    job = sandbox.finish("p").job
    (sandbox.folder / "prompts/last.txt").write_text("Farewell.")
    sandbox.cli("release", job.id)
    sandbox.wait_until(job.id, "done")

    shown = json.loads(sandbox.cli("show", job.id, "--json").stdout)
    first, look, last = (step["code"] for step in shown["steps"])
    assert first == look == job.code != last == shown["code"]
    assert not sandbox.status().conditions


def test_a_prompt_read_at_import_counts_as_it_was_loaded(sandbox):
    write(sandbox)
    before = sandbox.finish("p").job.code
    (sandbox.folder / "greeting.md").write_text("Good day.")
    (sandbox.folder / "prompts/.last.txt.swp").write_text("An editor's.")
    assert sandbox.finish("p").job.code == before
    assert "greeting.md changed" in sandbox.status().conditions[0].message

    sandbox.close_workspace()
    assert sandbox.finish("p").job.code != before


def test_the_same_files_have_the_same_version_in_another_folder(sandbox, tmp_path_factory):
    write(sandbox)
    copy = shutil.copytree(sandbox.folder, tmp_path_factory.mktemp("other") / "copy")
    sandbox.finish("p")
    sandbox.cli("release", 1)
    here = sandbox.wait_until(1, "done").code
    with Workspace(copy / "config.toml") as other:
        assert other.resources.pipelines.version(other.config) == here


CLIENTS = """
    from functools import cache

    def read(client):
        return (HERE / f"prompts/{client}.md").read_text()

    cached = cache(read)
    loaded = {client: read(client) for client in "ab"} if HOW == "at import" else {}

    def write(job, client):
        if HOW == "in a step":
            prompt = job.step("read", read, client)
        else:
            prompt = loaded.get(client) or (cached if HOW == "cached" else read)(client)
        return job.ask("write", role="writer", prompt=prompt.format(topic="rye"))

    @pipeline
    def post(job, client: str):
        text = job.map("each", write, [client])[0] if HOW == "in a map" else write(job, client)
        job.review("look", text)
        job.once("publish", lambda key: text)
"""


@both_runners
@pytest.mark.parametrize("how", ["between steps", "in a step", "in a map", "cached", "at import"])
def test_a_prompt_counts_only_for_the_jobs_that_use_it(sandbox, how):
    def edit(client, text):
        sandbox.close_workspace()
        (sandbox.folder / f"prompts/{client}.md").write_text(f"Write on {{topic}}.\n{text}")

    def start(client):
        return sandbox.finish("post", {"client": client}).job.id

    def published(job_id):
        sandbox.workspace.actions.release([sandbox.job(job_id).seen])
        sandbox.drain()
        return sandbox.detail(job_id).steps[-1].code

    (sandbox.folder / "prompts").mkdir()
    edit("a", "Be formal, for the bank."), edit("b", "Be merry, for the bakery.")
    sandbox.write(f"\n    HOW = {how!r}{CLIENTS}")
    first, other, waiting, again = map(start, "abab")
    old_a, old_b = published(first), published(other)
    edit("a", "Be rude, for the bank.")
    bad, later = start("a"), start("b")
    new_a = published(bad)

    assert len({old_a, old_b, new_a}) == 3
    assert [published(each) for each in (waiting, again, later)] == [old_a, old_b, old_b]
    assert [job.id for job in sandbox.jobs(code=new_a)] == [bad]
