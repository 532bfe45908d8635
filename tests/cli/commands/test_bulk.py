import csv
import io
import json
import math
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer
from csconsole.text import add_secrets
from csconsole.workspace.bulk.progress import of_open_labels
from tests.support.billing import zone_at_noon
from tests.support.waiting import wait_for

PIPELINES = """
    @pipeline
    def item(job, name: str, status: str = "new", result: dict | list | str | None = None):
        job.step("first", note, name)
        if name.startswith("bad"):
            raise PermanentError("No good.")
        return result

    @pipeline
    def post(job, name: str):
        taken = job.claim("names", ["shared", name])
        job.update("count", "jobs", lambda old: (old or 0) + 1)
        if name == "sent":
            job.once("send", lambda key: note("sent"))
        job.review("read", name)
        return taken

    @pipeline
    def write(job, text: str):
        job.ask("draft", role="writer", prompt=f"Write 20 words on {text}", max_tokens=100)
        job.once("send", lambda key: note("sent"))

    @pipeline
    def gated(job):
        job.step("wait", gate, "door")
"""


@pytest.fixture
def shop(cli, sandbox, monkeypatch):
    """`enqueue`, with these rows on stdin."""
    sandbox.write(PIPELINES)
    monkeypatch.chdir(sandbox.folder)

    def enqueue(pipeline, rows, *options, code=0):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(rows.encode())))
        return cli("enqueue", pipeline, "--from", "-", *options, code=code)

    return enqueue


@pytest.mark.parametrize(
    "rows",
    [
        "Export of today\n\nname;Product Name;SKU\nwrong;Mug;007\n",
        '{"name": "wrong", "Product Name": "Mug", "SKU": "007"}',
    ],
)
def test_a_column_goes_to_the_parameter_that_names_it(shop, sandbox, rows):
    mapped = ("--column", "name=product name", "--column", "status=SKU")
    ended = shop("item", rows, *mapped, "--key", "{SKU}-{Product Name}")
    assert 'Ignored 1 extra column: "name"' in ended.err
    assert [(job.key, job.input) for job in sandbox.jobs()] == [
        ("007-Mug", {"name": "Mug", "status": "007"})
    ]
    for column, said in {
        "status=Product Nam": 'Did you mean "Product Name"?',
        "title=SKU": '--column names "title", but item takes',
        "name": "Write --column",
    }.items():
        assert said in shop("item", rows, "--column", column, code=2).err
    assert len(sandbox.jobs()) == 1


def test_rows_that_differ_are_counted_and_with_update_replace_the_input(shop, cli, sandbox):
    key = ("--key", "{id}")
    shop("item", "id,name\n1,bad\n2,fine\n3,bad too\n4,bad still\n", *key)
    sandbox.drain()
    sandbox.close_workspace()
    shop("item", "id,name\n5,later\n", *key, "--at", "1h")
    cli("cancel", 3)
    corrected, before = "id,name\n1,one\n2,two\n3,three\n4,bad still\n5,five\n", sandbox.jobs()
    assert "4 rows differ from their jobs' input" in shop("item", corrected, *key).err
    assert sandbox.jobs() == before
    said = shop("item", corrected, *key, "--update").prose
    assert "Updated 2 jobs. Not updated, being done: job 2. Not updated, being cancelled" in said
    assert sandbox.jobs()[1:4] == before[1:4]
    assert (sandbox.job(5).input, sandbox.job(5).wake_at) == ({"name": "five"}, before[4].wake_at)
    sandbox.start()
    sandbox.wait_until(1, "done")
    assert sandbox.notes[-1] == "one"  # Its first step was not taken from the old run.
    assert "Add the --key" in shop("item", corrected, "--update", code=2).err


def test_at_names_the_jobs_that_it_does_not_move(shop):
    key = ("--key", "{name}")
    assert "starts before" not in shop("item", "name\na\n", *key, "--at", "2020-01-01").prose
    said = shop("item", "name\na\nb\n", *key, "--at", "1h").prose
    assert "--at does not change 1 job queued earlier. None of the others starts before" in said
    assert "None starts before" in shop("item", "name\nc\nc\n", *key, "--at", "1h").prose


def test_an_update_claims_afresh_and_repeats_no_change(shop, cli, sandbox):
    shop("post", "id,name\n1,old\n", "--key", "{id}")
    sandbox.drain()
    shop("post", "id,name\n2,sent\n", "--key", "{id}")
    sandbox.drain()
    said = shop("post", "id,name\n1,new\n2,other\n", "--key", "{id}", "--update").err
    assert "past the start of an action: job 2" in said
    sandbox.drain()
    assert sandbox.detail(1).review["text"] == "new"
    cli("release", 1)
    assert sandbox.wait_until(1, "done").result == ["shared", "new"]
    third = sandbox.finish("post", {"name": "old"})
    assert [step.result for step in third.steps[:2]] == [["old"], 3]


def test_an_estimate_queues_nothing_and_holds_the_real_cost(shop, cli, sandbox, simulator):
    rows = "text\n" + "".join(f"{n} {'tea ' * (n * 7 % 300)}\n" for n in range(24))
    ended = shop("write", rows, "--key", "{text}", "--estimate", "--label", "tea")
    assert [job.dry_run for job in sandbox.jobs()] == [True] * 10
    assert (len(simulator.ledger), sandbox.notes) == (10, [])
    assert "Steps after a `once`" in ended.prose
    full, low, high, half, *_ = map(float, re.findall(r"\$([\d.]+\d)", ended.out))
    shop("write", rows, "--key", "{text}", "--label", "tea")
    sandbox.drain()
    assert low <= sum(job.cost for job in sandbox.jobs(label="tea")) / 1e9 <= high < 1.3 * full
    assert half == pytest.approx(full / 2, abs=0.0001)
    assert "nothing to estimate" in shop("write", rows, "--key", "{text}", "--estimate", "3").err
    assert "24 jobs done" in cli("wait").err  # The dry runs are none of its business.


def test_an_estimate_gives_up_on_rows_that_all_fail(shop, sandbox):
    ended = shop("item", "name\n" + "bad\n" * 20, "--estimate", code=1)
    assert ("No good." in ended.err, ended.out, len(sandbox.jobs())) == (True, "", 3)


def test_wait_ends_with_the_jobs_that_matched_at_its_start(shop, cli, sandbox):
    cli("enqueue", "gated")
    sandbox.start()
    sandbox.wait_at("door")
    waiting = sandbox.spawn("wait", "--status", "running")
    wait_for(lambda: "0/1" in waiting.log(), waiting.log)
    cli("enqueue", "item", "--input", '{"name": "later"}', "--at", "1h")
    assert waiting.poll() is None
    sandbox.open("door")
    assert (waiting.wait(30), waiting.log().splitlines()[-1]) == (0, "1 job done, for $0.00.")


def test_wait_names_what_is_not_done(shop, cli, sandbox):
    sandbox.configure(budget={"day_usd": 0.001})
    assert cli("wait", "--label", "typo", code=1).err == "No job matches.\n"
    shop("item", "name\nfine\nbad\n"), shop("post", "name\nheld\n")
    shop("item", "name\nfine\n", "--site", "paused"), cli("pause", "--site", "paused")
    shop("write", "text\n" + "tea\n" * 8, "--label", "dear")
    sandbox.start()
    with ThreadPoolExecutor() as pool:
        assert pool.submit(execute, ["wait", "--label", "dear"]).result(60) == 1
    said = cli("wait", code=1).err
    assert re.search(r"1 failed, 1 quarantined, 1 paused, \d behind a cap", said), said


def test_a_backlog_is_held_with_its_first_jobs(shop, sandbox, simulator):
    simulator.respond = lambda asked: Answer("Long.", use_all_tokens=True)
    sandbox.configure(
        budget={"day_usd": 0.001},
        engine={"timezone": zone_at_noon()},
        provider={"batch_poll_seconds": 0.02},
    )
    for label, rows in ("first", 22), ("rest", 3):
        shop("write", "text\n" + "tea\n" * rows, "--label", label, "--batch")
    sandbox.drain()
    assert {job.reason for job in sandbox.jobs(label="rest")} == {"batch"}

    waiting = sandbox.spawn("wait", "--label", "rest")
    assert waiting.wait(30) == 1
    assert "0 of 3 jobs done, for $0.00: 3 behind a cap" in waiting.log()
    shown = of_open_labels(sandbox.workspace.resources, 5)
    assert (shown["first"].moving, shown["rest"].troubles) == (0, ["3 behind a cap"])

    simulator.batches.seconds = math.inf
    sandbox.configure(budget={"day_usd": 1})
    wait_for(lambda: of_open_labels(sandbox.workspace.resources, 5)["rest"].moving == 3, "room")


def test_export_keeps_every_value_apart_and_text_as_text(shop, cli, sandbox):
    add_secrets(["hunter2-hunter2"])
    text = 'Čaj, "zeleni"\r\n\u202bשלום\u202c'
    rows = [
        {"name": "007", "result": {"name": text, "price": -1.5, "tags": ["a"], "=new": True}},
        {"name": "bad", "status": "old"},
        {"name": "=1+1", "result": "My key is hunter2-hunter2."},
    ]
    shop("item", "\n".join(map(json.dumps, rows)), "--key", "k{name}")
    sandbox.drain()
    said = cli("export", "out.CSV").prose
    assert all(part in said for part in ("3 jobs", "without a result: 1", "2 cells", '"007"'))
    assert (sandbox.folder / "out.CSV").read_bytes().startswith(b'\xef\xbb\xbf"key","status"')
    with (sandbox.folder / "out.CSV").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert [(row["key"], row["status"], row["name"], row["input.status"]) for row in table] == [
        ("k007", "done", "007", ""),
        ("kbad", "failed", "bad", "old"),
        ("k=1+1", "done", "'=1+1", ""),
    ]
    fields = [table[0][name] for name in ("result.name", "price", "tags", "'=new")]
    assert fields == [text, -1.5, '["a"]', "true"]
    assert "hunter2" not in str(table)
    cli("export", "out.jsonl", "--status", "done")
    first, last = map(json.loads, (sandbox.folder / "out.jsonl").read_bytes().splitlines())
    assert (first["result.name"], first["tags"], last["name"]) == (text, ["a"], "=1+1")
    assert last["result.result"].startswith("My key is")


def test_an_export_that_cannot_be_made_leaves_the_file_alone(shop, cli, sandbox):
    (file := sandbox.folder / "out.csv").write_text("the last export")
    assert "was not written" in cli("export", file, "--label", "typo", code=1).err
    shop("item", json.dumps({"name": "wide", "result": dict.fromkeys(map(str, range(17_000)))}))
    sandbox.drain()
    assert "Export to a .jsonl" in cli("export", file, code=2).err
    assert "End it in .csv" in cli("export", "out.ods", code=2).err
    assert "folder does not exist" in cli("export", "no/out.csv", code=2).err
    assert file.read_text() == "the last export"


def test_log_follows_with_its_filters_and_repeats_nothing(cli, sandbox):
    cli("pause", "--site", "blog")
    following = sandbox.spawn("log", "--follow", "--json", "--site", "blog")
    wait_for(following.log)
    cli("pause", "--site", "shop"), cli("resume", "--site", "blog")
    wait_for(lambda: "resume" in following.log(), following.log)
    following.send_signal(signal.SIGINT)
    assert following.wait(30) == 130
    lines = [json.loads(line) for line in following.log().splitlines() if line]
    assert lines == cli("log", "--json", "--site", "blog").json
    assert len(lines) == 2


def test_an_export_can_be_corrected_and_given_back(shop, cli, sandbox):
    sandbox.write("@pipeline\ndef item(job, name: str): assert name != 'bad'")
    shop("item", "name\n- 10%\n'tis\nbad\n", "--key", "={name}")
    sandbox.drain()
    cli("export", "out.csv")
    rows = (sandbox.folder / "out.csv").read_text().replace('"bad"', '"good"')
    said = shop("item", rows, "--key", "{key}", "--update").err
    assert said.endswith("Queued 0 jobs; 3 rows had a job already.\nUpdated 1 job.\n")
    assert [job.input["name"] for job in sandbox.jobs()] == ["- 10%", "'tis", "good"]
