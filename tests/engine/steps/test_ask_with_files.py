import json
import re
import time
from pathlib import Path

import pytest

from csconsole import checks, pipeline
from csconsole.demo.simulator import Answer, Fault, default_answer
from csconsole.store import retention
from csconsole.testing import crash_test, rehearse
from tests.support.billing import bill, rows
from tests.support.checkout import ROOT
from tests.support.files import pdf, png
from tests.support.golden import Swapping
from tests.support.workspaces import PRICE

REPORT, PHOTO = pdf("Rye", "Wheat", "Spelt"), png()
SENT = [("application/pdf", REPORT), ("image/png", PHOTO)]
PIPELINES = """
    FILES = [Path("report.pdf"), (HERE / "photo.png").read_bytes(), Path("notes.md")]

    @pipeline
    def read(job, role: str = "writer"):
        rules = [checks.contains("good"), checks.rubric("Is true to the report")]
        return job.ask("read", role=role, prompt="Read.", files=FILES, checks=rules, max_tokens=99)

    def look() -> str:
        (HERE / "report.pdf").unlink()
        return "gone"

    @pipeline
    def agent(job):
        return job.agent("read",
            role="writer", prompt="Look.", files=FILES, tools=[look], max_turns=3)
"""


@pytest.fixture
def asked(sandbox, simulator):
    """Every request. The `other` role is on OpenAI's API, which cannot count."""
    seen = []

    def respond(request):
        seen.append(request)
        return default_answer(request) if request.schema else "good"

    simulator.respond, simulator.max_input_tokens = respond, 50_000
    for name, data in {"report.pdf": REPORT, "photo.png": PHOTO, "notes.md": b"Use less."}.items():
        (sandbox.folder / name).write_bytes(data)
    sandbox.write(
        PIPELINES,
        providers={"other": {"api": "openai", "base_url": f"{simulator.url}/v1"}},
        models={"other": "other:small"},
        prices={"other:small": PRICE | {"cache_read": 0.1}},
    )
    return seen


@pytest.mark.parametrize("role", ["writer", "other"])
def test_the_model_and_the_judge_get_the_files(sandbox, simulator, asked, role):
    simulator.script("bad")
    detail = sandbox.finish("read", {"role": role})
    assert (detail.job.result, detail.job.cost) == ("good", bill(simulator.ledger))
    assert [request.files for request in asked] == [SENT, SENT]
    assert all("Use less." in request.prompt and "notes.md" in request.prompt for request in asked)
    assert not sandbox.events("overrun")
    assert [file.name for file in detail.files] == ["report.pdf", "file 2", "notes.md"]


def test_files_are_counted_once_before_a_call_is_reserved(sandbox, simulator, asked):
    sandbox.configure(budget={"job_tokens": 9000})  # Its three pages take more, and its bytes less.
    job = sandbox.finish("read").job
    assert (job.reason, simulator.ledger) == ("budget", [])
    counts = simulator.count_requests
    sandbox.configure(budget={"job_tokens": 40_000})
    sandbox.workspace.actions.retry([job.seen])
    sandbox.wait_until(job.id, "done")
    assert simulator.count_requests == counts


@pytest.mark.parametrize("limit", [None, 1_000_000])
def test_with_no_count_files_still_fit_the_default_caps(sandbox, simulator, asked, limit):
    simulator.has_models_api, simulator.max_input_tokens = bool(limit), 1_000_000
    assert sandbox.finish("read", {"role": "other"}).job.result == "good"
    assert not sandbox.events("overrun")


def test_with_no_count_the_input_limit_bounds_a_long_pdf(sandbox, simulator, asked):
    (sandbox.folder / "report.pdf").write_bytes(pdf(*"A" * 60))
    simulator.max_input_tokens = 290_000
    dear = sandbox.finish("read", {"role": "other"}).job
    assert "may use 290,099 tokens" in dear.detail
    assert "whole input limit" in dear.detail
    sandbox.configure(prices={"other:small": {"input_limit": 250_000}})
    assert "may use 250,099 tokens" in sandbox.finish("read", {"role": "other"}).job.detail
    assert simulator.ledger == []


def test_a_server_that_would_drop_a_pdf_is_not_paid(sandbox, simulator, asked):
    simulator.ignores_documents = True
    job = sandbox.finish("read").job
    assert (job.reason, simulator.ledger) == ("error", [])
    assert "ignores PDFs" in job.detail


def test_a_retry_reads_afresh_a_file_that_was_refused(sandbox, simulator, asked):
    (sandbox.folder / "report.pdf").write_bytes(b"<h1>Not found</h1>")
    assert 'Cannot send "report.pdf"' in sandbox.finish("read").job.detail
    (sandbox.folder / "report.pdf").write_bytes(pdf(*"A" * 101))
    sandbox.workspace.actions.retry([sandbox.job(1).seen])
    sandbox.drain()
    assert re.search("100 PDF pages.*report.pdf", sandbox.job(1).detail)
    (sandbox.folder / "report.pdf").write_bytes(REPORT)
    sandbox.workspace.actions.retry([sandbox.job(1).seen])
    sandbox.wait_until(1, "done")
    assert len(simulator.ledger) == 2


def test_a_resumed_job_sends_the_same_bytes_although_the_file_is_gone(sandbox, simulator, asked):
    simulator.script(Answer(thinking="Hm", tool_calls=[("look", {})]), "", Fault(500))
    detail = sandbox.finish("agent")
    assert [each.outcome for each in detail.attempts] == ["rejected", "transient", "passed"]
    assert (asked[-1].files, asked[-1].tool_results) == (SENT, ["gone"])


def test_files_are_stored_once_listed_and_pruned_with_their_last_job(sandbox, asked):
    for _ in range(2):
        sandbox.finish("read")
    assert re.search(r"read +report.pdf +application/pdf +\S+ kB", sandbox.cli("show", 1).stdout)
    assert json.loads(sandbox.cli("show", 1, "--json").stdout)["files"][0]["size"] == len(REPORT)
    stored = []
    for before in (0, sandbox.job(2).updated_at, time.time()):
        sandbox.workspace.resources.write(retention.prune, before)
        stored.append(len(rows(sandbox, "SELECT 1 FROM file_data")))
    assert (stored, sandbox.detail(2).files) == ([3, 3, 0], [])


def test_a_golden_case_carries_its_files_to_both_models_and_the_judge(sandbox, simulator, asked):
    sandbox.finish("read")
    (sandbox.folder / "report.pdf").unlink()
    models = Swapping(sandbox.workspace)
    for role, verdict in (("writer", None), ("judge", "pass")):
        models.add_case(1, "read", verdict)
        asked.clear()
        most = models.plan(role, "other:small").most
        comparison = models.compare(role, "other:small")
        assert (comparison.current.passed, comparison.candidate.passed) == (1, 1)
        assert [request.files for request in asked] == [SENT] * len(asked) != []
        assert comparison.spent <= most
    (copy,) = sandbox.folder.glob("golden/files/*/report.pdf")
    copy.write_bytes(pdf("Edited"))
    assert not models.plan("writer", "other:small").is_paid_for
    copy.unlink()
    assert 'case 1 ("read read, job 1"): Cannot send "report.pdf"' in " ".join(
        sandbox.cli("check").stderr.split()
    )


def test_a_rehearsal_shows_the_files_and_a_crash_does_not_change_them(tmp_path):
    note, published = tmp_path / "note.txt", []

    @pipeline
    def summarise(job):
        rules = [checks.rubric("Is true")]
        said = job.ask("read", role="writer", prompt="Read.", files=[note, PHOTO], checks=rules)
        job.once("post", lambda key: published.append(said), find=lambda key: published or None)

    def reset():
        note.write_text("first")
        published.clear()

    def reply(request):
        note.write_text("changed")
        return request.files[0].data.decode()

    reset()
    writer, judge = rehearse(summarise, replies={"read": reply}).requests
    assert [file.name for file in judge.files] == ["note.txt", "file 2"]
    assert (writer.prompt, writer.files) == ("Read.", judge.files)
    replies = {"read": [TimeoutError, reply, reply]}
    trials = crash_test(summarise, observe=lambda: published, reset=reset, replies=replies)
    sent = {each.files[0].data for trial in trials.values() for each in trial.requests}
    assert sent == {b"first"}


def test_the_manuals_recipe_works(sandbox, simulator, asked):
    page = (ROOT / "docs/how-to/send-files.md").read_text()
    recipe, test = re.findall(r"```python\n(.*?)```", page, re.S)
    sandbox.write(recipe)
    job = sandbox.finish("invoice", {"path": "report.pdf"}).job
    assert (job.status, asked[0].files) == ("done", SENT[:1])
    Path("invoice.pdf").write_bytes(REPORT)
    names = {"__name__": "recipe"}
    exec(recipe + test, names)
    names["test_invoice"]()
