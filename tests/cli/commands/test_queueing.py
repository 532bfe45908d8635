import csv
import io
import json
import os
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from csconsole.text.times import parse_since
from csconsole.values.states import JOB_REASONS


def test_enqueue_prints_the_id_and_a_key_seen_before_returns_its_job(cli, sandbox):
    first = cli("enqueue", "echo", "--input", '{"text": "a"}', "--key", "v1-{text}", "--site", "s")
    assert (first.out, "No engine is running" in first.err) == ("1\n", True)
    again = cli("enqueue", "echo", "--key", "v1-a", "--site", "s")
    assert (again.out, "has this key already" in again.err) == ("1\n", True)
    cli("enqueue", "echo", "--priority", "-3")
    assert [(job.site, job.priority) for job in sandbox.jobs()] == [("s", 0), ("default", -3)]


def test_a_file_as_a_spreadsheet_saves_it_is_queued_once(cli, sandbox):
    file = sandbox.folder / "rows.csv"
    file.write_bytes(
        "\ufeffMy list;;\r\n\r\nTEXT;Times;Note\r\n007;2;x\r\n;;\r\nb;1;y\r\n".encode()
    )
    first = cli("enqueue", "echo", "--from", file, "--key", "{text}")
    assert (first.out, "Ignored 1 extra column" in first.err) == ("1\n2\n", True)
    again = cli("enqueue", "echo", "--from", file, "--key", "{text}")
    assert (again.out, "2 rows had a job already" in again.err) == ("1\n2\n", True)
    inputs = [job.input for job in sandbox.jobs()]
    assert inputs == [{"text": "007", "times": 2}, {"text": "b", "times": 1}]


def test_many_rows_keep_their_order_and_share_jobs_only_by_key(cli, sandbox):
    file, texts = sandbox.folder / "rows.csv", [f"ž{n % 110}" for n in range(120)]
    file.write_text("\n".join(["text", *texts]))
    cli("enqueue", "echo", "--input", '{"text": "ž7"}', "--key", "{text}")
    keyed = cli("enqueue", "echo", "--from", file, "--key", "{text}", "--label", "all")
    jobs = {job.id: job for job in sandbox.jobs()}
    assert [jobs[int(each)].input["text"] for each in keyed.out.split()] == texts
    assert [(job.key, job.label) for job in jobs.values()][1:] == [
        (text, "all") for text in texts[:110] if text != "ž7"
    ]
    cli("enqueue", "echo", "--from", file)
    unkeyed = sandbox.jobs()[110:]
    assert [job.input["text"] for job in unkeyed] == texts
    assert len({job.key[:6] for job in unkeyed}) == 120  # A pipeline may shorten its key.


def test_run_puts_steps_on_stderr_and_only_the_result_on_stdout(cli, sandbox):
    sandbox.write(
        "@pipeline\ndef loud(job):\n    print('noise')\n    return job.step('s', list, 'ab')"
    )
    cli("pause")
    ended = cli("run", "loud")
    assert ended.json == ["a", "b"]
    assert "noise" in ended.err
    assert "s: done" in ended.err


def test_what_a_module_prints_when_imported_is_not_among_the_ids(cli, sandbox):
    sandbox.write("print('loading')\n@pipeline\ndef quiet(job): pass")
    assert cli("enqueue", "quiet").out == "1\n"


def test_a_run_that_fails_exits_1_and_a_dry_run_stops_before_once(cli, sandbox):
    assert "ZeroDivisionError" in cli("run", "shaky", code=1).err
    assert 'stopped before "send"' in cli("run", "mail", "--dry-run").err
    assert "sent" not in sandbox.notes


def test_a_missing_key_is_reported_before_a_job_uses_an_attempt(cli, sandbox):
    sandbox.enqueue("write")
    no_key(sandbox)
    ended = sandbox.cli("--daemon", "--drain")
    assert (ended.returncode, "ANTHROPIC_API_KEY is not set" in ended.stderr) == (2, True)
    assert (sandbox.job(1).status, sandbox.job(1).attempts) == ("queued", 0)


def test_a_result_that_is_not_json_names_the_step(cli, sandbox):
    sandbox.write("@pipeline\ndef odd(job):\n    job.step('make', object)")
    assert '"make"' in cli("run", "odd", code=1).err


def test_jobs_json_has_the_promised_fields(cli, sandbox, simulator):
    simulator.script("Have some tea.")
    sandbox.finish("write", site="blog", key="k")
    (job,) = cli("jobs", "--json").json
    for name in ("created_at", "updated_at"):
        assert datetime.fromisoformat(job.pop(name)).tzinfo == UTC
    assert job.pop("tokens") == sum(e.input_tokens + e.output_tokens for e in simulator.ledger)
    billed = sum(each.input_tokens + 5 * each.output_tokens for each in simulator.ledger)
    assert job.pop("cost_usd") == pytest.approx(billed / 10**6)
    assert len(job.pop("code")) == 8
    assert job == {
        "id": 1,
        "label": None,
        "detail": None,
        "key": "k",
        "pipeline": "write",
        "site": "blog",
        "status": "done",
        "reason": None,
        "attempts": 1,
        "input": {},
        "result": "Have some tea.",
    }


def test_jobs_filters(cli, sandbox):
    for pipeline, site in (("echo", "a"), ("shaky", "a"), ("reviewed", "b"), ("busy", "b")):
        sandbox.enqueue(pipeline, site=site)
    sandbox.start()
    for job_id, state in enumerate(["done", "failed", "quarantined"], 1):
        sandbox.wait_until(job_id, state)
    sandbox.wait_until(4, "queued", "backoff")

    def ids(*flags):
        return [job["id"] for job in cli("jobs", "--json", *flags).json]

    assert ids() == ids("--since", "1h") == [4, 3, 2, 1]
    assert ids("--status", "Failed") == ids("--reason", "error") == [2]
    assert ids("--site", "a") == [2, 1]
    assert ids("--pipeline", "busy") == ids("--reason", "backoff") == ids("--limit", 1) == [4]
    assert ids("--since", "2999-01-01") == ids("--limit", 0) == []
    cli("pause", "--site", "b")
    assert ids("--reason", "pause") == [4]


def test_jobs_takes_every_reason_that_the_engine_stores(cli):
    assert {"settle", "rate_limit", "model", "outage", "cap", "crashed"} < set(JOB_REASONS)
    assert cli("jobs", "--reason", "rate-limit").err == "No job matches.\n"


def test_the_table_stops_at_50_and_json_does_not(cli, sandbox):
    sandbox.workspace.actions.enqueue("echo", [({}, None)] * 450)
    table = cli("jobs")
    assert (len(table.out.splitlines()), "--limit" in table.err) == (51, True)
    assert [job["id"] for job in cli("jobs", "--json").json] == list(range(450, 0, -1))
    assert len(cli("jobs", "--csv", "--limit", 201).out.splitlines()) == 202


def test_no_cell_of_the_csv_runs_as_a_formula(cli, sandbox):
    texts = ["=1+1", "+1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", 'a,"b"\n=c']
    for text in texts:
        sandbox.enqueue("echo", {"text": text}, key=text, site=text)
    sandbox.drain()
    rows = list(csv.DictReader(io.StringIO(cli("jobs", "--csv").out)))[::-1]
    assert [json.loads(row["input"])["text"] for row in rows] == texts
    assert (rows[0]["result"], rows[-1]["result"]) == ("'=1+1", texts[-1])
    cells = [cell for row in rows for cell in row.values()]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


@pytest.mark.parametrize(
    ("text", "seconds_ago"),
    [("90s", 90), ("12h", 43_200), ("2 days ago", 172_800), ("1970-01-11 00:00", 86_400)],
)
def test_since(text, seconds_ago):
    now = 11 * 86_400
    assert parse_since(text, now, UTC) == now - seconds_ago


def break_config(sandbox):
    sandbox.config_path.write_text("[engine]\n\nworkres = 2")


def break_cron(sandbox):
    sandbox.configure(schedules={"nightly": {"cron": "0 25 * * *", "pipeline": "echo"}})


def break_module(sandbox):
    (sandbox.folder / "pipelines.py").write_text("\nimport no_such_module")


def bad_row(sandbox):
    (sandbox.folder / "rows.csv").write_text("text,times\na,1\nb,many\n")
    os.chdir(sandbox.folder)


def huge_input(sandbox):
    (sandbox.folder / "rows.jsonl").write_text(json.dumps({"text": "x" * 17 * 2**20}))
    os.chdir(sandbox.folder)


def newer_database(sandbox):
    sandbox.jobs()
    sandbox.close_workspace()
    with closing(sqlite3.connect(sandbox.database_path)) as database:
        database.execute("PRAGMA user_version = 999")


def no_key(sandbox):
    del os.environ["ANTHROPIC_API_KEY"]


@pytest.mark.parametrize(
    ("spoil", "arguments", "said"),
    [
        (lambda sandbox: sandbox.config_path.unlink(), ["jobs"], "There is no config at"),
        (break_config, ["jobs"], "config.toml, line 3: engine.workres"),
        (break_cron, ["enqueue", "echo"], "not a cron line"),
        (break_module, ["enqueue", "echo"], "pipelines.py, line 2"),
        (bad_row, ["enqueue", "echo", "--from", "rows.csv"], "row 3"),
        (huge_input, ["enqueue", "echo", "--from", "rows.jsonl"], "16 MB"),
        (newer_database, ["enqueue", "echo"], "newer release"),
        (no_key, ["run", "write"], "ANTHROPIC_API_KEY is not set"),
        (None, ["enqueue", "ecko"], 'Did you mean "echo"'),
        (None, ["swap", "riter", "large"], 'the config has "writer"'),
        (None, ["pause", "--site", "defualt"], 'Did you mean "default"'),
        (None, ["enqueue", "studio.cycle"], "no [sites.NAME.studio] table"),
        (None, ["run", "studio.cycle", "--site", "blgo"], "no [sites.NAME.studio] table"),
        (no_key, ["run", "write"], "provider.simulated = true"),
        (None, ["enqueue", "echo", "--input", '{"times": "x"}'], "times"),
        (None, ["enqueue", "echo", "--input", '{"txt": "x"}'], "txt"),
        (None, ["enqueue", "echo", "--input", "{text: 1}"], "not valid JSON"),
        (None, ["enqueue", "echo", "--input", '{"times": 1, "times": 2}'], "given twice"),
        (None, ["enqueue", "echo", "--input", "[1]"], "JSON object"),
        (None, ["enqueue", "echo", "--input", "{}", "--from", "x"], "not both"),
        (None, ["enqueue", "echo", "--from", "missing.csv"], "missing.csv"),
        (None, ["enqueue", "echo", "--priority", 10**30], "priority"),
        (None, ["enqueue", "echo", "--site", " "], "site"),
        (None, ["enqueue", "echo", "--key", ""], "key"),
        (None, ["jobs", "--status", "faild"], 'Did you mean "failed"'),
        (None, ["jobs", "--since", "soon"], "--since"),
        (None, ["jobs", "--limit", -1], "--limit"),
        (None, ["jobs", "--json", "--csv"], "not both"),
        (None, ["jobs", "--site", "\udcff"], "UTF-8"),
        (None, ["show", 10**30], "There is no job"),
        (None, ["show", "x"], "ID"),
        (None, ["statsu"], "status"),
        (None, ["daemon"], "`csconsole --daemon`"),
        (None, ["restart"], "`csconsole reload`"),
        (None, ["stop"], "systemctl stop"),
        (None, ["status", "-c", "x"], "goes before the command"),
        (None, ["--drain"], "goes with --daemon"),
        (None, ["--daemon", "jobs"], "takes no command"),
        (None, ["--demo"], "its own config"),
    ],
)
def test_bad_input_gets_a_line_or_two_and_changes_nothing(cli, sandbox, spoil, arguments, said):
    if spoil:
        spoil(sandbox)
    ended = cli(*arguments, code=2)
    assert said in ended.err
    assert (ended.out, len(ended.err.splitlines()) <= 2) == ("", True)
    if sandbox.database_path.exists():
        with closing(sqlite3.connect(sandbox.database_path)) as database:
            assert database.execute("SELECT count(*) FROM jobs").fetchone() == (0,)


def test_a_second_config_may_stop_the_jobs_of_the_first_but_lets_none_go_on(sandbox, cli):
    sandbox.write('@pipeline\ndef p(job): job.review("look", "text")\n@pipeline\ndef q(job): 1 / 0')
    sandbox.finish("p"), sandbox.finish("q")
    staging = sandbox.folder / "staging.toml"
    staging.write_text(sandbox.config_path.read_text())
    for command in ("release 1", "reject 1 --note No", "retry 2", "retry --status failed --yes"):
        said = cli("-c", staging, *command.split(), code=2).prose
        assert "its own engine.database" in said
    assert "its own engine.database" in cli("-c", staging, "resume", code=2).prose
    cli("-c", staging, "pause"), cli("-c", staging, "cancel", "1")


def test_a_second_config_may_not_use_the_database_of_the_first(sandbox):
    sandbox.write("@pipeline\ndef p(job): ...")
    sandbox.finish("p")
    staging = sandbox.folder / "staging.toml"
    staging.write_text(sandbox.config_path.read_text())
    live, sandbox.config_path = sandbox.config_path, staging
    for command in (("enqueue", "p"), ("run", "p"), ("check",)):
        refused = sandbox.cli(*command)
        said = " ".join(f"{refused.stdout} {refused.stderr}".split())
        assert (refused.returncode, "its own engine.database" in said) == (2, True)
    assert len(sandbox.jobs()) == 1
    sandbox.close_workspace()
    live.rename(live.with_suffix(".old"))
    assert sandbox.cli("enqueue", "p").returncode == 0
