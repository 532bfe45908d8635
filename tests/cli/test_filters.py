import io
import random
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from csconsole.store.database import Store
from csconsole.store.jobs import matching, queue
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.moving import copying
from csconsole.text.times import parse_at, parse_since
from csconsole.workspace import jobs as workspace_jobs
from tests.support.big_database import add_finished_jobs, add_queued_jobs
from tests.support.servers import postgres


class Terminal(io.StringIO):
    """Answers the question, after something has happened while it was on the screen."""

    def __init__(self, answer, meanwhile=lambda: None):
        super().__init__(answer)
        self._meanwhile = meanwhile

    def isatty(self):
        return True

    def readline(self):
        self._meanwhile()
        return super().readline()


def found(cli, *filters):
    return [job["id"] for job in cli("jobs", "--json", *filters).json]


def statuses(sandbox):
    return [job.status for job in sandbox.jobs()]


def test_each_filter_finds_its_jobs(cli, sandbox, simulator):
    simulator.script(*["Only COFFEE."] * 3)
    cli("enqueue", "echo", "--input", '{"text": "Žuti \\"čaj\\""}', "--label", "spring")
    cli("enqueue", "shaky", "--key", "sku-7", "--site", "shop")
    cli("enqueue", "reviewed"), cli("enqueue", "write")
    sandbox.drain()
    first_code, between = sandbox.job(2).code, datetime.now(UTC).isoformat()
    sandbox.close_workspace()
    with (sandbox.folder / "pipelines.py").open("a") as file:
        file.write("note('mended')\n")
    cli("retry", 2)
    sandbox.drain()
    assert found(cli, "--label", "spring") == [1]
    assert [job["label"] for job in cli("jobs", "--json").json] == [None, None, None, "spring"]
    assert found(cli, "--since", between) == [2]
    assert found(cli, "--until", between) == [4, 3, 1]
    assert found(cli, "--code", first_code.upper()) == [4, 3, 2, 1]  # Its first step is that old.
    assert found(cli, "--code", sandbox.job(2).code) == [2]
    for text, job_id in {'žuti "ČAJ"': 1, "SKU-7": 2, "first draft": 3, "only coffee": 4}.items():
        assert found(cli, "--contains", text) == [job_id]
    assert found(cli, "--contains", "%") == found(cli, "--contains", "sku", "--site", "x") == []
    assert "--label is empty" in cli("cancel", "--label", "", "--yes", code=2).err
    assert "--until cannot read" in cli("jobs", "--until", "soon", code=2).err


def test_every_plan_gives_what_a_plain_scan_does(sandbox, monkeypatch):
    sandbox.write()
    add_finished_jobs(sandbox.database_path, 600, sites=2)
    add_queued_jobs(sandbox.database_path, 30, site="site-1", pipeline="other")
    with closing(sqlite3.connect(sandbox.database_path)) as database, database:
        database.execute("UPDATE steps SET code = 'c' || (job_id / 100) WHERE path = 'two'")
    if postgres.default:
        with closing(Store(sandbox.database_path)) as file:
            file.read(lambda source: sandbox.store.write(copying.copy, source))
    everything, chance = sandbox.jobs()[::-1], random.Random(1)
    for _ in range(300):
        monkeypatch.setattr(matching, "FEW", chance.choice([3, 50, 1000]))
        like, names = chance.choice(everything), ["status", "reason", "site", "pipeline", "label"]
        same = {name: getattr(like, name) for name in chance.sample(names, chance.randint(0, 2))}
        since, until = (chance.choice([None, chance.choice(everything).updated_at]) for _ in "ab")
        hundred, limit = chance.choice([None, None, 2]), chance.choice([None, 5])
        expected = [
            job.id
            for job in everything
            if all(value in (None, getattr(job, name)) for name, value in same.items())
            and (since or 0) <= job.updated_at < (until or 1e99)
            and hundred in (None, job.id // 100)
        ]
        wanted = JobFilter(**same, since=since, until=until, code=hundred and f"c{hundred}")
        assert sandbox.workspace.jobs.matching(wanted, limit).ids == expected[:limit], wanted


def test_contains_says_what_it_has_not_searched(cli, sandbox, monkeypatch):
    monkeypatch.setattr(workspace_jobs, "SEARCHED_JOBS", 2)
    for text in ("needle", "hay", "hay"):
        sandbox.enqueue("echo", {"text": text})
    ended = cli("jobs", "--contains", "needle", "--json")
    assert (ended.json, "only the newest 2 jobs" in ended.err) == ([], True)
    ended = cli("jobs", "--contains", "needle", "--json", "--since", "1d")
    assert (len(ended.json), ended.err) == (1, "")


@pytest.mark.parametrize(
    ("command", "first"), [("retry", "cancel"), ("cancel", "quarantine"), ("release", "quarantine")]
)
def test_it_takes_ids_or_filters_and_never_acts_unasked(cli, sandbox, command, first):
    sandbox.enqueue("echo")
    cli(first, 1)
    before = statuses(sandbox)
    assert "Say which jobs" in cli(command, "--yes", code=2).err
    assert "not both" in cli(command, 1, "--site", "default", code=2).err
    assert "Add --yes" in cli(command, "--site", "default", code=2).err
    assert statuses(sandbox) == before


@pytest.mark.parametrize("command", ["retry", "cancel", "release", "retract"])
def test_with_nothing_to_do_it_needs_no_yes(cli, sandbox, command):
    sandbox.finish("echo")
    said = cli(command, "--site", "default").err
    assert ("Left out" in said, "--yes" in said) == (True, False)
    assert cli(command, "--site", "none").err == "No job matches.\n"


def test_it_acts_on_exactly_the_jobs_that_it_counted(cli, sandbox, monkeypatch):
    for _ in range(3):
        sandbox.enqueue("echo")
    monkeypatch.setattr("sys.stdin", Terminal("\n"))
    assert "Cancel 3 jobs? [y/N]" in cli("cancel", "--pipeline", "echo", code=1).err
    assert statuses(sandbox) == ["queued"] * 3

    def meanwhile():
        sandbox.enqueue("echo")
        sandbox.workspace.actions.cancel([sandbox.job(2).seen])

    monkeypatch.setattr("sys.stdin", Terminal("y\n", meanwhile))
    said = cli("cancel", "--pipeline", "echo").prose
    assert "Cannot cancel job 2" in said
    assert "Left 1 job unchanged. Cancelled 2 jobs." in said
    assert statuses(sandbox) == ["cancelled"] * 3 + ["queued"]


def test_it_leaves_out_the_jobs_to_which_it_does_not_apply(cli, sandbox):
    for pipeline in ("echo", "shaky", "reviewed", "mail", "echo"):
        sandbox.enqueue(pipeline)
    cli("quarantine", 5)
    sandbox.drain()
    sandbox.close_workspace()
    said = cli("release", "--site", "default", "--yes").prose
    assert "5 jobs match." in said
    assert "1 done; 1 failed; 1 held as unknown_outcome; 1 waiting for a review" in said
    assert statuses(sandbox) == ["done", "failed", "quarantined", "quarantined", "queued"]
    assert "Released job 3." in cli("release", "--reason", "review", "--yes").err
    assert "Retrying job 2." in cli("retry", "--site", "default", "--yes").err
    said = cli("retry", "--site", "default", "--from", "repeat", "--yes").err
    assert "1 without that step" in said
    assert (sandbox.job(1).status, sandbox.detail(1).steps) == ("queued", [])
    assert cli("retry", "--label", "none", "--yes").err == "No job matches.\n"


def test_a_job_starts_at_its_time_whatever_the_clock_does(cli, sandbox):
    cli("enqueue", "echo", "--at", "2h")
    job, store = sandbox.job(1), sandbox.workspace.resources.store
    assert (job.reason, round(job.wake_at - time.time(), -2)) == ("not_before", 7200)
    store.write(queue.shift_waits, time.time() + 600, 600)
    store.write(queue.restart_waits_from_the_future, time.time() - 600)
    cli("enqueue", "echo", "--at", "0.3s")
    due = sandbox.job(2).wake_at
    sandbox.start()
    assert sandbox.wait_until(2, "done").updated_at >= due
    assert sandbox.job(1) == job
    assert "over ten years" in cli("enqueue", "echo", "--at", "9999-12-31", code=2).err


def test_a_time_of_day_is_the_next_one_in_the_workspaces_zone():
    zone = ZoneInfo("Europe/Belgrade")
    now = datetime(2027, 3, 27, 22, tzinfo=zone).timestamp()  # The clocks go forward that night.
    hours = [(parse_at(text, now, zone) - now) / 3600 for text in ("23:30", "7:00", "in 2h")]
    assert hours == [1.5, 8, 2]


@pytest.mark.parametrize(
    ("now", "typed", "meant"),
    [
        ("2027-01-31 08:00+01:00", "06:44", "2027-01-31 06:44+01:00"),
        ("2027-01-31 06:44+01:00", "6:44", "2027-01-31 06:44+01:00"),
        ("2027-01-31 00:30+01:00", "22:00", "2027-01-30 22:00+01:00"),
        ("2027-03-28 08:00+02:00", "22:00", "2027-03-27 22:00+01:00"),
        ("2027-03-28 08:00+02:00", "02:30", "2027-03-27 02:30+01:00"),  # The clocks skipped it.
        ("2027-10-31 02:10+01:00", "02:30", "2027-10-31 02:30+02:00"),  # They show it twice.
        ("2027-10-31 08:00+01:00", "02:30", "2027-10-31 02:30+01:00"),
    ],
)
def test_in_a_filter_a_time_of_day_is_the_last_one(now, typed, meant):
    now, meant = (datetime.fromisoformat(each).timestamp() for each in (now, meant))
    assert parse_since(typed, now, ZoneInfo("Europe/Belgrade")) == meant


def test_the_filters_take_a_time_of_day(cli, sandbox):
    sandbox.enqueue("echo")
    earlier = f"{datetime.fromtimestamp(time.time() - 600, sandbox.workspace.config.zone):%H:%M}"
    assert (found(cli, "--since", earlier), found(cli, "--until", earlier)) == ([1], [])
    assert "--until cannot read" in cli("jobs", "--until", "24:00", code=2).err
