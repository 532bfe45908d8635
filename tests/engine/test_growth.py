"""What a job keeps in memory and on disk does not grow with what it has already done."""

import json
import time
import tracemalloc
from contextlib import contextmanager, redirect_stdout

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Fault
from csconsole.engine.retraction import ReplayJournal
from csconsole.store import retention
from csconsole.store.steps import steps
from csconsole.values.records import Seen
from tests.support.billing import rows
from tests.support.files import pdf
from tests.support.runners import both_runners
from tests.support.waiting import wait_for

SECRET = "hush-hush-4711"
SYSTEM = 'Keep to the "rules" of Ђорђе.\n' * 1000
CODE = f"""
    @pipeline
    def fetches(job, pages: int):
        def fetch(child, n):
            page = child.step("fetch", lambda: f"{{n:03}} " * 50_000)
            return page if n == 0 else len(page)

        before = job.step("index", lambda: "i" * 200_000)
        first, *sizes = job.map("all", fetch, range(pages))
        job.once("post", lambda key: "p" * 200_000, undo=lambda key, post: note(len(post)))
        job.review("look", "Done.")
        return [len(before), len(first), sum(sizes)]

    @pipeline
    def instructed(job, n: int, file: str = ""):
        token = job.settings.get("token", "")
        system, prompt = {SYSTEM!r} + token, f"Row {{n}} {{token}}"
        files = [Path(file), b"Notes. " * 1000] if file else []
        return job.ask("ask", role="writer", system=system, prompt=prompt, files=files)

    @pipeline
    def posts(job):
        def post(child, item):
            item["seen"] += 1
            for name in ("one", "two"):
                child.once(name, str, undo=lambda *_: note(f"{{name}} {{item}}"))

        job.step("plan[0]/first", str, 1)
        job.map("all", post, [{{"id": n, "seen": 0}} for n in range(30)], concurrency=1)
"""


@contextmanager
def memory_under(most_bytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


def stored_bytes(sandbox, *columns):
    queries = (f"SELECT sum(length({each})) AS n FROM {each.split('.')[0]}" for each in columns)
    return sum(rows(sandbox, query)[0]["n"] or 0 for query in queries)


def test_a_resumed_map_and_its_detail_leave_the_childrens_results_on_disk(sandbox):
    sandbox.write(CODE)
    job_id = sandbox.finish("fetches", {"pages": 100}).job.id
    with memory_under(5_000_000):  # The pages have 20 MB.
        detail = sandbox.detail(job_id)
        sizes = [len(step.result) for step in detail.steps if step.path.endswith("/fetch")]
        sandbox.workspace.actions.release([Seen(job_id)])
        sandbox.drain()
    assert sizes == [200_000] * 100
    assert sandbox.job(job_id).result == [200_000, 200_000, 99 * 200_000]


def test_show_writes_its_json_one_result_at_a_time(sandbox, tmp_path):
    sandbox.write(CODE)
    sandbox.finish("fetches", {"pages": 100})
    show = ["-c", str(sandbox.config_path), "show", "1", "--json"]
    with (tmp_path / "shown").open("w+") as shown, redirect_stdout(shown):
        execute(show)  # which loads what it needs
        shown.truncate(shown.seek(0))
        with memory_under(5_000_000):
            execute(show)
    text = (tmp_path / "shown").read_text()
    record = json.loads(text)
    assert text == json.dumps(record, indent=2, ensure_ascii=False) + "\n"
    assert sum(len(str(step["result"])) == 200_000 for step in record["steps"]) == 103


@both_runners
def test_a_result_that_was_left_on_disk_is_read_when_it_is_needed(sandbox, monkeypatch):
    monkeypatch.setattr(steps, "MOST_IN_MEMORY", 0)
    sandbox.write(CODE)
    job_id = sandbox.finish("fetches", {"pages": 2}).job.id
    sandbox.workspace.actions.release([Seen(job_id)])
    sandbox.drain()
    assert sandbox.job(job_id).result == [200_000] * 3
    assert sandbox.cli("retract", job_id, "--yes").returncode == 0
    assert sandbox.notes == ["200000"]


@pytest.mark.parametrize("most_in_memory", [0, 2**23])
def test_a_long_system_prompt_is_stored_once_until_its_last_job_is_pruned(
    sandbox, monkeypatch, most_in_memory
):
    monkeypatch.setattr(steps, "MOST_IN_MEMORY", most_in_memory)
    sandbox.write(CODE)
    sandbox.finish("instructed", {"n": 0})
    between = time.time()
    last = [sandbox.finish("instructed", {"n": n}) for n in range(1, 5)][-1]
    assert stored_bytes(sandbox, "texts.text", "attempts.request") < 1.5 * len(SYSTEM)
    sandbox.store.write(retention.prune, between)
    assert sandbox.detail(last.job.id).attempts[0].request["system"] == SYSTEM
    sandbox.store.write(retention.prune, time.time())
    assert stored_bytes(sandbox, "texts.text", "job_texts.sha256") == 0


def test_a_batchs_requests_share_their_system_prompt_and_files_and_store_no_secret(
    sandbox, simulator, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    (sandbox.folder / "big.pdf").write_bytes(document := pdf("x" * 100_000))
    seen, simulator.batches.seconds = [], 3600
    simulator.respond = lambda asked: seen.append(asked) or "Rye"
    sandbox.write(
        CODE,
        provider={"batch_poll_seconds": 0.02},
        pipelines={"instructed": {"batch": True}},
        sites={"default": {"settings": {"token": "${SHOP_TOKEN}"}}},
        budget={"job_tokens": 10**6},
    )
    for n in range(5):
        sandbox.enqueue("instructed", {"n": n, "file": "big.pdf"})
    sandbox.start()
    wait_for(lambda: simulator.batches.created)
    assert stored_bytes(sandbox, "batch_requests.params", "batch_requests.context") < 10_000
    assert not any(b"hush-hush" in file.read_bytes() for file in sandbox.folder.glob("db/*-wal"))
    simulator.batches.seconds = 0
    simulator.batches.end(simulator.batches.created[0])
    sandbox.drain()
    assert {asked.system for asked in seen} == {SYSTEM + SECRET}
    assert all(asked.files[0][1] == document and "Notes. " * 1000 in asked.prompt for asked in seen)
    assert sorted(asked.prompt.split("Row ")[1] for asked in seen) == [
        f"{n} {SECRET}" for n in range(5)
    ]


def test_a_request_whose_secret_was_forgotten_in_a_restart_is_made_anew(
    sandbox, simulator, monkeypatch
):
    monkeypatch.setenv("SHOP_TOKEN", SECRET)
    simulator.batches.creation_faults.extend([Fault.rate_limited()] * 1000)
    settings = {"default": {"settings": {"token": "${SHOP_TOKEN}"}}}
    sandbox.write(CODE, provider={"batch_poll_seconds": 0.02}, sites=settings)
    sandbox.configure(pipelines={"instructed": {"batch": True}})
    job_id = sandbox.enqueue("instructed", {"n": 1})
    sandbox.start()
    wait_for(lambda: len(simulator.batches.creation_faults) < 1000)
    sandbox.close_workspace()
    simulator.batches.creation_faults.clear()
    sandbox.drain()
    assert sandbox.job(job_id).status == "done"
    assert [entry.prompt for entry in simulator.ledger] == [f"Row 1 {SECRET}"]


def test_a_retraction_replays_only_the_child_that_has_its_action(sandbox, monkeypatch):
    given, stored = [], ReplayJournal.steps
    monkeypatch.setattr(ReplayJournal, "steps", lambda j: given.append(len(stored(j))) or stored(j))
    sandbox.write(CODE)
    job_id = sandbox.finish("posts").job.id
    sandbox.workspace.retracting.ask([job_id])
    wait_for(lambda: len(sandbox.notes) == 60)
    items = [{"id": n, "seen": 1} for n in range(30)]
    assert sandbox.notes == [f"{name} {item}" for item in items for name in ("one", "two")][::-1]
    assert max(given) == 4
