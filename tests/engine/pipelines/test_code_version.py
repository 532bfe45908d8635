"""Each step records the version of the code and prompts that ran it."""

import json
import shutil

from csconsole import Workspace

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
    here = sandbox.finish("p").job.code
    with Workspace(copy / "config.toml") as other:
        assert other.resources.pipelines.version(other.config) == here
