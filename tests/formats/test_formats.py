"""What any release stored opens whole, and its jobs finish with nothing bought or done twice.

Each numbered folder is a workspace that freeze.py made with a release. A job's key is its state.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer, default_answer
from csconsole.demo.simulator.batch_api import Batch
from csconsole.store import cost_sums
from csconsole.store.database import Store
from tests.support.billing import is_probe
from tests.support.servers import postgres
from tests.support.tmux import Tmux
from tests.support.waiting import needs, wait_for
from tests.support.workspaces import KEY

DUMPS = sorted(Path(__file__).parent.glob("[0-9]*/*.sql"))
FORMAT_2 = [dump for dump in DUMPS if dump.parent.name == "2"]
# What an upgrade rewrites or drops on purpose, as "table" or "table.column". Each has its own test.
CONVERTED = {
    "spend",
    "steps.result",
    "steps.shown",
    "series.baseline",
    "tallies.recent",
    "tallies.usual",
}
REASONS = {
    "queued": "backoff pause cap outage rate_limit model settle",
    "failed": "max_attempts rejected budget error",
    "quarantined": "operator review drift no_verdict unknown_outcome crashed code_changed",
}
RUNNING = ("map", "agent", "acting", "acting_unfindable", "reserved")
RUNNING_SINCE_2 = ("openai_agent", "files", "claiming", "updating")
BATCHED = [f"batch-{number}" for number in range(21)]
URLS = [f"https://news.example/{number}?a=b" for number in range(4)]
# The subjects that had no usable reply when the workspace was frozen. The agent lacked its second.
UNANSWERED = [
    *("pause", "cap", "outage", "rate_limit", "model", "queued", "rejected", "budget"),
    *("operator", "cancelled", "reserved", "agent", URLS[3]),
]


class Frozen:
    """A frozen workspace on the sandbox, and an operator's commands for it."""

    def __init__(self, source, sandbox, capsys, server=None):
        self.source, self.sandbox, self._capsys, self.server = source, sandbox, capsys, server
        self.format = int(source.name)
        shutil.copytree(source, sandbox.folder, dirs_exist_ok=True)
        sandbox.database_path.parent.mkdir()
        if server:
            import psycopg

            self.url = server.new_database(with_tables=False)
            self.edit("config.toml", "[engine]", f'[engine]\ndatabase = "{self.url}"')
            with psycopg.connect(self.url) as database:
                database.execute((source / "postgres.sql").read_text(encoding="utf-8"))
        else:
            with closing(sqlite3.connect(sandbox.database_path)) as database:
                database.executescript((source / "database.sql").read_text(encoding="utf-8"))

    def select(self, query):
        if self.server:
            return self.server.run(f"{query}".replace("FROM ", "FROM csconsole."), self.url)
        return select(self.sandbox.database_path, query)

    def change(self, statement):
        """Before the upgrade, for a state that was not frozen."""
        if self.server:
            self.server.run(f"SET search_path = csconsole; {statement}", self.url)
            return
        with closing(sqlite3.connect(self.sandbox.database_path)) as database, database:
            database.execute(statement)

    def columns(self):
        if not self.server:
            return columns_of(self.sandbox.database_path)
        query = """SELECT table_name, array_agg(column_name::text) FROM information_schema.columns
            WHERE table_schema = 'csconsole' AND table_name != 'store_state' GROUP BY 1"""
        return dict(self.server.run(query, self.url))

    def run(self, *arguments, code=0):
        self._capsys.readouterr()
        ended = execute(["-c", str(self.sandbox.config_path), *map(str, arguments)])
        out, err = self._capsys.readouterr()
        assert ended == code, (arguments, out, err)
        return out

    def json(self, *arguments, code=0):
        return json.loads(self.run(*arguments, "--json", code=code))

    def jobs(self):
        return {job["key"]: job for job in self.json("jobs")}

    def ids(self, *keys):
        jobs = self.jobs()
        return [jobs[key]["id"] for key in keys]

    def unfinished(self):
        jobs = self.jobs().items()
        return {key: job["reason"] or job["status"] for key, job in jobs if job["status"] != "done"}

    def edit(self, name, old, new):
        file = self.sandbox.folder / name
        text = file.read_text(encoding="utf-8")
        assert old in text
        file.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture(params=DUMPS, ids=lambda dump: f"format-{dump.parent.name}-{dump.stem}")
def frozen(request, sandbox, simulator, capsys):
    os.environ["ANTHROPIC_BASE_URL"] = simulator.url
    dump = request.param
    server = request.getfixturevalue("postgres_server") if dump.stem == "postgres" else None
    if (at_the_provider := dump.with_name("batch.json")).exists():
        batch_id, requests = json.loads(at_the_provider.read_text()).values()
        batch = Batch(batch_id, (KEY, None), time.time(), len(requests), requests)
        simulator.batches.created.append(batch)
    return Frozen(dump.parent, sandbox, capsys, server)


def select(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def columns_of(path):
    tables = select(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {
        table: [row[1] for row in select(path, f"PRAGMA table_info({table})")]
        for (table,) in tables
    }


def contents_of(select, columns):
    kept = {
        table: ", ".join(f'"{name}"' for name in names if f"{table}.{name}" not in CONVERTED)
        for table, names in columns.items()
        if table not in CONVERTED
    }
    return {table: Counter(select(f"SELECT {names} FROM {table}")) for table, names in kept.items()}


def schema_of(path):
    """A table's parts are sorted, because a column that an upgrade adds comes last."""
    schema = {}
    for kind, name, text in select(path, "SELECT type, name, sql FROM sqlite_master"):
        parts = [
            " ".join(part.split()) for part in re.split("[,()]", (text or "").replace('"', ""))
        ]
        schema[name] = sorted(filter(None, parts)) if kind == "table" else parts
    return schema


def postgres_schema_of(url):
    """Each statement's lines are sorted, for the same reason."""
    command = [postgres.programs() / "pg_dump", "--schema-only", "--no-owner", url]
    text = re.sub(r"(?m)^(--|\\).*\n", "", subprocess.check_output(command, text=True))
    statements = (re.sub(",?\n", "\n", each).splitlines() for each in text.split("\n\n"))
    return sorted(sorted(" ".join(line.split()) for line in each if line) for each in statements)


def format_of(path):
    return select(path, "PRAGMA user_version")[0][0]


def test_every_value_survives_the_upgrade(frozen):
    columns = frozen.columns()
    before = contents_of(frozen.select, columns)
    frozen.run("status", code=1)
    after = contents_of(frozen.select, columns)
    assert [table for table, rows in before.items() if rows - after[table]] == []
    assert sum(map(len, before.values())) > 500
    if not frozen.server:
        path = frozen.sandbox.database_path
        assert select(path, "PRAGMA integrity_check") == [("ok",)]
        copy = path.with_name(f"{path.name}.format-{frozen.format}")
        assert format_of(copy) == frozen.format < format_of(path)
        assert contents_of(partial(select, copy), columns) == before


def test_the_upgraded_schema_is_a_fresh_databases(frozen):
    frozen.run("status", code=1)
    if frozen.server:
        assert postgres_schema_of(frozen.url) == postgres_schema_of(frozen.server.new_database())
        return
    upgraded, fresh = frozen.sandbox.database_path, frozen.sandbox.folder / "fresh.sqlite3"
    Store(fresh).close()
    assert schema_of(upgraded) == schema_of(fresh)
    assert format_of(upgraded) == format_of(fresh)


def test_the_commands_show_all_of_it(frozen):
    jobs = frozen.jobs()
    for status, reasons in REASONS.items():
        for reason in reasons.split():
            assert (jobs[reason]["status"], jobs[reason]["reason"]) == (status, reason)
    running = {*RUNNING, *(RUNNING_SINCE_2 if frozen.format > 1 else ())}
    assert {key for key, job in jobs.items() if job["status"] == "running"} == running
    assert (jobs["queued"]["status"], jobs["cancelled"]["status"]) == ("queued", "cancelled")
    for job in jobs.values():
        assert job["pipeline"] in frozen.run("show", job["id"])
        assert frozen.json("show", job["id"])["result"] == job["result"]
    assert [call["state"] for call in frozen.json("show", jobs["reserved"]["id"])["calls"]] == [
        "reserved"
    ]

    status = frozen.json("status", code=1)
    assert status["engine"] == "dead"
    assert Counter(status["counts"]) == Counter(job["status"] for job in jobs.values())
    pauses = {pause["site"]: pause["reason"].partition(":")[0] for pause in status["paused"]}
    assert pauses == {"sloppy": "rejections", "resting": "operator"}
    report = frozen.json("report", "--since", "2024-01-01")
    assert report["done"] + report["idle"] == status["counts"]["done"]
    assert "sloppy" in frozen.run("report", "--since", "2024-01-01")
    assert [each["baseline"] for each in frozen.json("signals", "--site", "news")] == [20]
    assert frozen.json("schedules")[0]["last_status"] == "done"
    assert "second" in frozen.run("log", "--operator")
    assert len(frozen.json("search", "pieces", "blog")) == 2
    assert frozen.json("search", "targets", "blog")
    if frozen.format == 1:
        return
    assert [batch["requests"] for batch in status["batches"]] == [20]
    assert {jobs[key]["reason"] for key in BATCHED} == {"batch"}
    assert len(frozen.json("show", jobs["files"]["id"])["files"]) == 2
    claims = {row["key"]: row["job"] for row in frozen.json("memory") if row["kind"] == "claim"}
    assert [claims[key] for key in "abc"] == frozen.ids("claimed", "claimed", "claiming")
    states = {row["job"]: row["state"] for row in frozen.json("published")}
    assert [states[job] for job in frozen.ids("updated", "retracted")] == ["updated", "retracted"]
    marked = frozen.select("SELECT id FROM jobs WHERE retracted > 0 ORDER BY id")
    assert [job_id for (job_id,) in marked] == frozen.ids("retracted", "retracting")
    frozen.run("spot-check", 2, "--good")
    assert "1 of 2 marked outputs" in frozen.run("report", "--since", "2024-01-01")
    assert [each["step"] for each in frozen.json("signals", "--site", "veteran")] == ["draft"]


@needs("tmux")
def test_the_console_shows_it(frozen):
    screens = ("no_verdict", "yearly", "capped", "limited", "likeness", "Days unattended", "outage")
    frozen.run("status", code=1)  # a read-only console upgrades nothing
    with closing(Tmux()) as tmux:
        tmux.start(frozen.sandbox.command("--read-only"), size=(140, 60))
        tmux.see("Heartbeats", "stocktake")
        for key, text in enumerate(screens, 2):
            tmux.press(key)
            tmux.see(text)


def test_every_job_finishes_with_nothing_bought_or_done_twice(frozen, sandbox, simulator):
    asked = []

    def respond(request):
        asked.append(request)
        return Answer("Brief.") if "Write brief" in request.prompt else default_answer(request)

    simulator.respond = respond
    before = frozen.jobs()
    (article,) = (
        key
        for key, job in before.items()
        if (job["pipeline"], job["reason"]) == ("studio.article", "review")
    )
    (sandbox.folder / "mended").touch()
    frozen.edit("pipelines.py", '"announce"', '"proclaim"')  # as it was when that job began
    frozen.edit("config.toml", "job_usd = 0.0001", "job_usd = 1.0")

    # Whatever waited or ran goes on by itself, and nothing else moves.
    sandbox.daemon()
    held = {reason: reason for reason in f"{REASONS['failed']} {REASONS['quarantined']}".split()}
    held |= {"pause": "pause", "cancelled": "cancelled", article: "review"}
    held |= {"acting_unfindable": "unknown_outcome"}
    wait_for(lambda: frozen.unfinished() == held, frozen.unfinished)

    frozen.run("resume", "--site", "sloppy")
    frozen.run("resume", "--site", "resting")
    frozen.run("retry", *frozen.ids(*REASONS["failed"].split(), "cancelled"))
    frozen.run("resolve", *frozen.ids("unknown_outcome", "acting_unfindable"), "--happened")
    frozen.run("release", *frozen.ids("operator", "review", "drift", "no_verdict", article))
    frozen.run("release", *frozen.ids("crashed", "code_changed"))
    wait_for(lambda: not frozen.unfinished(), frozen.unfinished)

    after = frozen.jobs()
    assert [job["result"] for key, job in after.items() if key not in before] == [2]  # the schedule
    assert after["map"]["result"] == [f"posted {url}" for url in URLS]
    assert after["acting"]["result"] == "found"
    assert after["review"]["result"].startswith("Dragi Đorđe, it's here.\n\n")
    assert all(after[key]["cost_usd"] >= job["cost_usd"] for key, job in before.items())
    calls = frozen.json("show", after["reserved"]["id"])["calls"]
    assert [call["state"] for call in calls] == ["estimate", "settled"]

    prompts = [entry.prompt for entry in simulator.ledger if not is_probe(entry)]
    drafts = [prompt for prompt in prompts if prompt.startswith("Write ")]
    unanswered = UNANSWERED + (["openai_agent", *BATCHED] if frozen.format > 1 else [])
    assert sorted(drafts) == sorted(f"Write {subject} in 30 words." for subject in unanswered)
    assert len(prompts) - len(drafts) == 2  # the verdicts on `no_verdict` and `rejected`
    bought = (frozen.source / "bought.txt").read_text().splitlines()
    again = {prompt.split()[1] for prompt in drafts if prompt in bought}
    # One was lost in flight, one was retried, and an agent had its second turn.
    assert again - {"openai_agent"} == {"reserved", "rejected", "agent"}
    results = sorted(each.tool_results for each in asked if each.tools)
    assert results == [["counted A1", "counted B2"], ["tallied A1", "tallied B2"]][: frozen.format]

    outside = (sandbox.folder / "outside.txt").read_text().splitlines()
    done = Counter(line.partition(" as ")[0] for line in outside)
    assert set(done.values()) == {1}, done
    silent = ("nightly", "roundup", "studio.cycle", "studio.article")
    posters = [key for key, job in after.items() if job["pipeline"] not in silent]
    assert {f"posted {subject}" for subject in (*posters, *URLS)} <= done.keys()
    (live,) = frozen.source.glob("articles/blog/*")
    assert (sandbox.folder / "articles/blog" / live.name).read_bytes() == live.read_bytes()
    assert len(list(sandbox.folder.glob("articles/blog/*"))) == 2

    if frozen.format > 1:
        assert [batch.size for batch in simulator.batches.created] == [20, 1]
        assert after["claiming"]["result"] == ["c"]
        wait_for(lambda: "undid retracting" in (sandbox.folder / "outside.txt").read_text(), "undo")
        corrected = ("updated updated", "updated updating", "undid retracted")
        assert set(corrected) <= done.keys()
        frozen.run("enqueue", "mailing", "--key", "late", "--input", '{"items": ["a", "c", "d"]}')
        frozen.run("enqueue", "note", "--site", "veteran", "--key", "usual")
        wait_for(lambda: not frozen.unfinished(), frozen.unfinished)
        assert frozen.jobs()["late"]["result"] == ["d"]

    # The old baseline still judges new work, and the old swap can be undone.
    frozen.run("enqueue", "note", "--site", "news", "--key", "brief")
    wait_for(lambda: frozen.unfinished() == {"brief": "drift"}, frozen.unfinished)
    frozen.run("swap", "--undo")
    assert 'writer = "first"' in sandbox.config_path.read_text()


@pytest.mark.parametrize("frozen", FORMAT_2, indirect=True, ids=lambda dump: dump.stem)
def test_a_job_in_the_middle_of_a_redo_goes_on_with_it(frozen):
    # As format 2 holds a job between `retry --from draft` and its next run.
    job = "(SELECT id FROM jobs WHERE key = 'updated')"
    frozen.change(f"DELETE FROM steps WHERE job_id = {job} AND path != 'post'")
    frozen.change(
        "UPDATE steps SET detail = 'Kept when the job was redone.', update_due = 1 "
        f"WHERE job_id = {job}"
    )
    frozen.change("UPDATE jobs SET status = 'queued' WHERE key = 'updated'")
    frozen.run("status", code=1)
    assert frozen.select("SELECT path FROM steps WHERE kept > 0") == [("post",)]
    frozen.sandbox.daemon()
    wait_for(lambda: "updated" not in frozen.unfinished(), frozen.unfinished)
    outside = (frozen.sandbox.folder / "outside.txt").read_text().splitlines()
    done = Counter(line.partition(" as ")[0] for line in outside)
    assert (done["posted updated"], done["updated updated"]) == (1, 2)
    assert frozen.select("SELECT path FROM steps WHERE kept > 0") == []


def test_an_upgrade_stops_counting_dry_runs(frozen):
    frozen.change("UPDATE jobs SET dry_run = 1 WHERE status = 'failed'")
    real = Counter(
        status for (status,) in frozen.select("SELECT status FROM jobs WHERE dry_run = 0")
    )
    assert frozen.select("SELECT id FROM jobs WHERE dry_run = 1")
    assert Counter(frozen.json("status", code=1)["counts"]) == real


def test_an_upgrade_adds_up_what_calls_in_flight_have_reserved(frozen):
    frozen.jobs()
    calls = frozen.select("SELECT day, site, job_id, cost FROM calls WHERE state = 'reserved'")
    by_cap, by_job = Counter(), Counter()
    for day, site, job_id, cost in calls:
        by_job[job_id] += cost
        by_cap.update({(period, whose): cost for period in (day, day[:7]) for whose in (site, "")})
    totals = frozen.select("SELECT period, site, reserved FROM totals WHERE reserved != 0")
    assert {(period, site): cost for period, site, cost in totals} == by_cap != {}
    assert (
        dict(frozen.select("SELECT id, reserved_cost FROM jobs WHERE reserved_cost != 0")) == by_job
    )


def test_costs_are_split_by_step_and_what_was_pruned_is_the_rest(frozen):
    by_role = "SELECT day, site, role, model, sum(calls), sum(cost) FROM {} GROUP BY 1, 2, 3, 4"
    spent = set(frozen.select(by_role.format("spend")))
    ((left,),) = frozen.select("SELECT sum(cost) FROM calls WHERE state != 'reserved'")
    frozen.jobs()
    assert set(frozen.select(by_role.format("costs"))) == spent
    by_step = dict(frozen.select("SELECT step, sum(cost) FROM costs GROUP BY step"))
    assert by_step.pop(cost_sums.PRUNED, 0) == sum(row[-1] for row in spent) - left
    assert sum(by_step.values()) == left
    assert by_step["write"]
