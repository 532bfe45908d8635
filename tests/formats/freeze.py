"""Freezes a release's database format: a workspace in which every kind of job is half done.

    python tests/formats/freeze.py CHECKOUT

CHECKOUT is the release, with its own .venv. Its commands and its simulator do all the work, and
its engine is then killed. Its `move` then makes the copy on PostgreSQL, where an engine would
refuse the false clock. The result goes to the folder here that is named for the format. The
hand-written files are taken from the newest such folder. Never edit a released format's folder.
"""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path

HERE = Path(__file__).resolve().parent
HAND_WRITTEN = ("pipelines.py", "queries.csv", "golden/*", "sources/*")
MADE = ("config.toml", "outside.txt", "bought.txt", "batch.json", "*.sql", "articles/*/*")
FIRST_RELEASE = "95ccba1"  # the last commit of format 1
PRAGMAS = ("application_id", "user_version", "journal_mode")
# The release is told that it is January 2024, so every wait is long over when the tests run.
BEGINS_AT = 1_705_320_000
CONFIG = """\
[engine]
workers = 12
timezone = "UTC"
settle_seconds = 0.05

[retry]
max_attempts = 2
backoff_seconds = 0.01

[models]
writer = "first"
judge = "first"
legacy = "retired"
busy = "limited"

[prices]
first = { input = 1.0, output = 5.0 }
second = { input = 1.0, output = 5.0 }
retired = { input = 1.0, output = 5.0 }
limited = { input = 1.0, output = 5.0 }
"other:third" = { input = 1.0, output = 5.0 }

[schedules.yearly]
cron = "0 3 1 1 *"
pipeline = "nightly"

[sites.sloppy]
rejections = 1

[sites.poor]
job_usd = 0.0001

[sites.capped]
day_usd = 0.015

[sites.blog.studio]
url = "https://crumb.example"
sources = ["sources"]
min_words = 30
articles_per_cycle = 2
"""
# What the first release did not know.
NEWER_CONFIG = """
[providers.other]
api = "openai"
base_url = "${ANTHROPIC_BASE_URL}/v1"
api_key = "${ANTHROPIC_API_KEY}"

[pipelines.sampled]
spot_check = 1
"""


def respond(asked):
    from csconsole.demo import author
    from csconsole.demo.simulator import Answer, Fault

    subject = asked.prompt.removeprefix("Write ").partition(" in 30 words")[0]
    if asked.model == "limited":
        return Fault.rate_limited(3000)
    if "Is polite" in f"{asked.system} {asked.prompt}":
        return "I would rather not say."
    special = {
        "rejected": "No.",
        "drift": "Nothing to report.",
        "reserved": Fault.hang(),
        "spender": Answer("It took long thought.", use_all_tokens=True),
        "agent": Answer(tool_calls=[("stock", {"sku": "A1"}), ("stock", {"sku": "B2"})]),
    }
    special["openai_agent"] = special["agent"]
    return special.get(subject) or author.answer(asked)


def wait_for(condition, what):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit(f"Gave up waiting for {what}.")
        time.sleep(0.1)


class Release:
    """The release's command, in the workspace that is being made."""

    def __init__(self, folder, environment):
        self.folder = folder
        self.database = folder / "db/csconsole.sqlite3"
        self._command = [sys.executable, "-m", "csconsole"]
        self._options = {"cwd": folder, "env": environment}

    def run(self, *arguments, check=True):
        command = [*self._command, *map(str, arguments)]
        subprocess.run(command, check=check, stdout=subprocess.DEVNULL, **self._options)

    @contextmanager
    def running(self, *arguments):
        """It is killed at the end of the block."""
        with subprocess.Popen([*self._command, *map(str, arguments)], **self._options) as process:
            try:
                yield
            finally:
                process.kill()

    def enqueue(self, pipeline, key, site="default", **input):
        self.run("enqueue", pipeline, "--key", key, "--site", site, "--input", json.dumps(input))

    def enqueue_many(self, pipeline, key, number, *options):
        rows = [f"{each},writer" for each in range(number)]
        (self.folder / "rows.csv").write_text("\n".join(["number,role", *rows]))
        self.run("enqueue", pipeline, "--from", "rows.csv", "--key", key + "-{number}", *options)

    def rows(self, query, *values):
        with closing(sqlite3.connect(self.database)) as database:
            return database.execute(query, values).fetchall()

    def id_of(self, key):
        return self.rows("SELECT id FROM jobs WHERE key = ?", key)[0][0]

    def is_at(self, key, state):
        """`state` is a status or a reason."""
        return state in self.rows("SELECT status, reason FROM jobs WHERE key = ?", key)[0]

    def reach(self, key, state):
        wait_for(lambda: self.is_at(key, state), f"{key} to be {state}")

    def edit(self, name, old, new):
        edited = self.folder / "edited"
        edited.write_text((self.folder / name).read_text().replace(old, new))
        edited.replace(self.folder / name)


def learn_a_first_baseline(release, checkout, scratch):
    """The first release begins the database, with a baseline that lacks the later signals."""
    archive = ["git", "-C", checkout, "archive", FIRST_RELEASE, "csconsole"]
    subprocess.run(["tar", "-xC", scratch], input=subprocess.check_output(archive), check=True)
    copy(["pipelines.py"], HERE / "1", release.folder)
    release.enqueue_many("note", "old", 20, "--site=veteran")
    release.run("--daemon", "--drain")
    assert release.rows("PRAGMA user_version") == [(1,)]
    shutil.rmtree(scratch / "csconsole")


def make_a_past(release):
    """Jobs that have ended or are held, baselines, memory, a swap and the studio's work."""
    release.enqueue("troubled", "crashed", trouble="crash")
    while not release.is_at("crashed", "crashed"):
        release.run("--daemon", "--drain", check=False)

    release.enqueue_many("note", "usual", 20, "--site=news")
    release.enqueue("mailing", "claimed", items=["a", "b"])
    for key in ("updated", "retracted", "updating", "retracting"):
        release.enqueue("page", key, hangs=key.endswith("ing"))
    release.enqueue("sampled", "spot_check")
    release.enqueue("sampled", "other_spot_check")
    release.enqueue("troubled", "max_attempts", trouble="busy")
    release.enqueue("troubled", "error", trouble="bug")
    release.enqueue("judged", "rejected", site="sloppy")
    release.enqueue("judged", "no_verdict")
    release.enqueue("note", "budget", site="poor")
    release.enqueue("note", "spender", site="capped", max_tokens=2000)
    release.enqueue("letter", "review")
    release.enqueue("renamed", "code_changed")
    release.enqueue("doubtful", "unknown_outcome", arrives=True, then="raise", has_find=False)
    for key, command in (("cancelled", "cancel"), ("operator", "quarantine")):
        release.enqueue("note", key)
        release.run(command, release.id_of(key))
    release.run("schedules", "--run", "yearly")
    release.run("search", "import", "blog", "queries.csv")
    release.enqueue("studio.cycle", "cycle", site="blog")
    release.edit("pipelines.py", '"announce"', '"proclaim"')
    release.run("--daemon", "--drain")

    release.edit("pipelines.py", '"proclaim"', '"announce"')
    first_article = release.rows("SELECT min(id) FROM jobs WHERE pipeline = 'studio.article'")[0][0]
    release.run("release", release.id_of("code_changed"), first_article)
    release.run("swap", "writer", "second")
    release.run("retract", release.id_of("retracted"))
    release.run("spot-check", 1, "--bad")


def leave_half_done(release, simulator):
    """Jobs that wait for each reason, and jobs in flight when the engine is killed."""
    from csconsole.demo.simulator import Fault

    simulator.gone_models.add("retired")
    release.edit("config.toml", "backoff_seconds = 0.01", "backoff_seconds = 3000")
    release.enqueue("note", "drift", site="news")
    release.enqueue("troubled", "backoff", trouble="busy")
    release.enqueue("note", "cap", site="capped", max_tokens=2000)
    release.enqueue("note", "model", role="legacy")
    release.enqueue("note", "rate_limit", role="busy")
    release.enqueue("doubtful", "settle", arrives=False, then="raise", has_find=True)
    release.run("pause", "--site", "resting")
    release.enqueue("note", "pause", site="resting")
    release.enqueue("roundup", "map", urls=[f"https://news.example/{n}?a=b" for n in range(4)])
    release.enqueue("stocktake", "agent")
    release.enqueue("doubtful", "acting", arrives=True, then="hang", has_find=True)
    release.enqueue("doubtful", "acting_unfindable", arrives=True, then="hang", has_find=False)
    release.enqueue("note", "reserved")
    release.enqueue("tally", "openai_agent")
    release.enqueue("invoice", "files")
    release.enqueue("mailing", "claiming", items=["b", "c"], waits=True)
    redone = release.id_of("updated"), release.id_of("updating")
    release.run("retry", *redone, "--from", "draft", "--yes")
    # The first twenty go to the provider, and the last waits behind them.
    simulator.batches.seconds = float("inf")
    release.enqueue_many("note", "batch", 21, "--site=bulk", "--batch")

    def all_hang():
        stored = release.rows("SELECT 1 FROM steps WHERE path LIKE 'pages[%' AND state = 'done'")
        hung = any(entry.outcome == "hang" for entry in simulator.ledger)
        return hung and len(stored) == 10 and len(list(release.folder.glob("*.hangs"))) == 8

    with release.running("--daemon"):
        for reason in ("drift", "backoff", "cap", "model", "rate_limit", "settle", "code_changed"):
            release.reach(reason, reason)
        wait_for(all_hang, "the running jobs to hang")
        release.reach("updated", "done")
        wait_for(lambda: release.rows("SELECT 1 FROM batches WHERE state = 'open'"), "the batch")
        simulator.outage = Fault(503)
        release.enqueue("note", "outage")
        release.reach("outage", "outage")
    with release.running("retract", release.id_of("retracting")):
        wait_for((release.folder / "retracting.hangs").exists, "the undo to hang")
    (batch,) = simulator.batches.created
    at_the_provider = {"id": batch.id, "requests": batch.requests}
    (release.folder / "batch.json").write_text(json.dumps(at_the_provider, indent=1) + "\n")
    release.enqueue("note", "queued")
    release.edit("config.toml", "backoff_seconds = 3000", "backoff_seconds = 0.01")


def shortened(statements):
    """One INSERT a table, and no more digits than a time needs."""
    for insert, group in groupby(statements, lambda each: each.partition(" VALUES(")[0]):
        if not insert.startswith("INSERT"):
            yield from group
            continue
        rows = ",\n".join(each.removeprefix(f"{insert} VALUES").removesuffix(";") for each in group)
        rows = re.sub(r"\d\.\d+e\+09", lambda moment: repr(float(moment[0])), rows)
        yield f"{insert} VALUES\n{rows};"


def dump(release):
    """The database as SQL, and its format."""
    marks = {name: release.rows(f"PRAGMA {name}")[0][0] for name in PRAGMAS}
    lines = [f"PRAGMA {name} = {mark};" for name, mark in marks.items()]
    with closing(sqlite3.connect(release.database)) as database:
        text = "\n".join([*lines, *shortened(database.iterdump()), ""])
    return text, marks["user_version"]


def dump_on_postgres(release):
    from tests.support.servers import postgres

    config = (release.folder / "config.toml").read_text()
    (release.folder / ".env").write_text(f"DB_PASSWORD={postgres.PASSWORD}\n")
    with closing(postgres.Server()) as server:
        url = server.new_database(with_tables=False)
        release.run("move", url.replace(postgres.PASSWORD, "${DB_PASSWORD}"))
        options = ["--no-owner", "--rows-per-insert=10000"]
        text = subprocess.check_output([postgres.programs() / "pg_dump", *options, url], text=True)
    (release.folder / "config.toml").write_text(config)
    text = re.sub(r"(?m)^--\n(--.*\n)+\n*|^\\(un)?restrict .*\n|^-- Dumped .*\n", "", text)
    text = text.replace('json_items.""', "$1")  # pg_dump misspells this function of format 2.
    return text.replace(f"127.0.0.1:{server.port}", "database.example").replace(";\n\n\n", ";\n")


def copy(patterns, source, target):
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / file.relative_to(source))


def freeze(checkout, scratch):
    from csconsole.demo.simulator import Simulator

    folder = scratch / "workspace"
    folder.mkdir()
    (folder / "config.toml").write_text(CONFIG)
    (scratch / "sitecustomize.py").write_text(
        f"import time\nreal = time.time\ntime.time = lambda: real() - {time.time() - BEGINS_AT}\n"
    )
    with Simulator(respond) as simulator:
        environment = {
            "ANTHROPIC_API_KEY": "none",
            "ANTHROPIC_BASE_URL": simulator.url,
            "HOME": str(scratch),
            "PYTHONPATH": str(scratch),
            "PYTHONUTF8": "1",
        }
        release = Release(folder, environment)
        learn_a_first_baseline(release, checkout, scratch)
        copy(HAND_WRITTEN, max(HERE.glob("[0-9]*"), key=lambda each: int(each.name)), folder)
        (folder / "config.toml").write_text(CONFIG + NEWER_CONFIG)
        release.edit("config.toml", "[models]", '[models]\nforeign = "other:third"')
        release.edit("config.toml", "[engine]", "[engine]\nkeep_outputs_days = 36500")
        make_a_past(release)
        leave_half_done(release, simulator)
        bought = [entry.prompt.splitlines()[0][:80] for entry in simulator.ledger if entry.billed]
        text, version = dump(release)
        dumps = {"database.sql": text, "postgres.sql": dump_on_postgres(release)}
    of_this_machine = {
        simulator.url: "https://provider.example",
        folder: "/workspace",
        scratch: "/first-release",
        checkout: "/csconsole",
        sys.base_prefix: "/python",
    }
    for name, text in dumps.items():
        for real, stand_in in of_this_machine.items():
            text = text.replace(str(real), stand_in)
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "bought.txt").write_text("\n".join([*sorted(bought), ""]))
    copy((*HAND_WRITTEN, *MADE), folder, HERE / str(version))


def main():
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    checkout = Path(sys.argv[1]).resolve()
    if Path(sys.prefix).resolve() != checkout / ".venv":
        python = checkout / ".venv/bin/python"
        os.execv(python, [python, __file__, checkout])
    sys.path.insert(0, str(checkout))  # for its tests' PostgreSQL server
    with tempfile.TemporaryDirectory() as scratch:
        freeze(checkout, Path(scratch).resolve())


if __name__ == "__main__":
    main()
