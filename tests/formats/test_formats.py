"""What any release stored opens whole, and its jobs finish with nothing bought or done twice.

Each numbered folder is a workspace that freeze.py made with a release. A job's key is its state.
"""

import json
import os
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer, default_answer
from tests.support.billing import is_probe
from tests.support.tmux import Tmux
from tests.support.waiting import needs, wait_for

FORMATS = sorted(Path(__file__).parent.glob("[0-9]*"))
REASONS = {
    "queued": "backoff pause cap outage rate_limit model settle",
    "failed": "max_attempts rejected budget error",
    "quarantined": "operator review drift no_verdict unknown_outcome crashed code_changed",
}
RUNNING = ("map", "agent", "acting", "acting_unfindable", "reserved")
URLS = [f"https://news.example/{number}?a=b" for number in range(4)]
# The subjects that had no usable reply when the workspace was frozen. The agent lacked its second.
UNANSWERED = [
    *("pause", "cap", "outage", "rate_limit", "model", "queued", "rejected", "budget"),
    *("operator", "cancelled", "reserved", "agent", URLS[3]),
]


class Frozen:
    """A frozen workspace on the sandbox, and an operator's commands for it."""

    def __init__(self, source, sandbox, capsys):
        self.source, self.sandbox, self._capsys = source, sandbox, capsys
        shutil.copytree(source, sandbox.folder, dirs_exist_ok=True)
        sandbox.database_path.parent.mkdir()
        with closing(sqlite3.connect(sandbox.database_path)) as database:
            database.executescript((source / "database.sql").read_text(encoding="utf-8"))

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


@pytest.fixture(params=FORMATS, ids=lambda folder: f"format-{folder.name}")
def frozen(request, sandbox, simulator, capsys):
    os.environ["ANTHROPIC_BASE_URL"] = simulator.url
    return Frozen(request.param, sandbox, capsys)


def select(path, query):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


def columns_of(path):
    tables = select(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {
        table: ", ".join(f'"{row[1]}"' for row in select(path, f"PRAGMA table_info({table})"))
        for (table,) in tables
    }


def contents_of(path, columns):
    return {
        table: Counter(select(path, f"SELECT {names} FROM {table}"))
        for table, names in columns.items()
    }


def schema_of(path):
    """A table's parts are sorted, because a column that an upgrade adds comes last."""
    schema = {}
    for kind, name, text in select(path, "SELECT type, name, sql FROM sqlite_master"):
        parts = [
            " ".join(part.split()) for part in re.split("[,()]", (text or "").replace('"', ""))
        ]
        schema[name] = sorted(filter(None, parts)) if kind == "table" else parts
    return schema


def format_of(path):
    return select(path, "PRAGMA user_version")[0][0]


def test_every_value_survives_the_upgrade(frozen):
    path = frozen.sandbox.database_path
    columns = columns_of(path)
    before = contents_of(path, columns)
    frozen.run("status", code=1)
    assert contents_of(path, columns) == before
    assert select(path, "PRAGMA integrity_check") == [("ok",)]

    copy = path.with_name(f"{path.name}.format-{frozen.source.name}")
    assert copy.exists() == (format_of(path) > int(frozen.source.name))
    if copy.exists():
        assert format_of(copy) == int(frozen.source.name)
        assert contents_of(copy, columns_of(copy)) == before


def test_the_upgraded_schema_is_a_fresh_databases(frozen):
    frozen.run("status", code=1)
    frozen.edit("config.toml", "[engine]", '[engine]\ndatabase = "db/fresh.sqlite3"')
    frozen.run("pause")
    upgraded, fresh = frozen.sandbox.database_path, frozen.sandbox.folder / "db/fresh.sqlite3"
    assert schema_of(upgraded) == schema_of(fresh)
    assert format_of(upgraded) == format_of(fresh)


def test_the_commands_show_all_of_it(frozen):
    jobs = frozen.jobs()
    for status, reasons in REASONS.items():
        for reason in reasons.split():
            assert (jobs[reason]["status"], jobs[reason]["reason"]) == (status, reason)
    assert {key for key, job in jobs.items() if job["status"] == "running"} == set(RUNNING)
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
    assert sorted(drafts) == sorted(f"Write {subject} in 30 words." for subject in UNANSWERED)
    assert len(prompts) - len(drafts) == 2  # the verdicts on `no_verdict` and `rejected`
    bought = (frozen.source / "bought.txt").read_text().splitlines()
    again = {prompt.split()[1] for prompt in drafts if prompt in bought}
    assert again == {"reserved", "rejected", "agent"}  # lost in flight, retried, a second turn
    assert [each.tool_results for each in asked if each.tools] == [["counted A1", "counted B2"]]

    outside = (sandbox.folder / "outside.txt").read_text().splitlines()
    done = Counter(line.partition(" as ")[0] for line in outside)
    assert set(done.values()) == {1}, done
    silent = ("nightly", "roundup", "studio.cycle", "studio.article")
    posters = [key for key, job in after.items() if job["pipeline"] not in silent]
    assert {f"posted {subject}" for subject in (*posters, *URLS)} <= done.keys()
    (live,) = frozen.source.glob("articles/blog/*")
    assert (sandbox.folder / "articles/blog" / live.name).read_bytes() == live.read_bytes()
    assert len(list(sandbox.folder.glob("articles/blog/*"))) == 2

    # The old baseline still judges new work, and the old swap can be undone.
    frozen.run("enqueue", "note", "--site", "news", "--key", "brief")
    wait_for(lambda: frozen.unfinished() == {"brief": "drift"}, frozen.unfinished)
    frozen.run("swap", "--undo")
    assert 'writer = "first"' in sandbox.config_path.read_text()
