"""`status`, the console and the report say the same of every way in which work gets stuck."""

import json
import time

import pytest

from csconsole.cli.app import execute
from csconsole.console.state import headline, read_state
from csconsole.store import conditions, pauses
from csconsole.store.jobs import schedules
from csconsole.store.sql import Sql
from csconsole.watch import incidents
from csconsole.watch.needs import LiveState, what_needs_you
from tests.console.driving import drive
from tests.support.big_database import add_finished_jobs, add_queued_jobs
from tests.support.servers.webhook import after_a_look
from tests.support.waiting import wait_for

CODE = """
    @pipeline
    def ask(job):
        return job.ask("write", role="writer", prompt="Write.", max_tokens=100)

    @pipeline
    def broken(job):
        job.step("divide", lambda: 1 / 0)

    @pipeline
    def reviewed(job):
        job.review("read", "A draft.")

    @pipeline
    def spin(job):
        job.step("crunch", gate, "crunch", timeout_seconds=0.05)

    @pipeline
    def summaries(job, urls: list):
        def write(one, url):
            one.ask("write", role="writer", prompt=url, checks=[checks.contains("xyzzy")])

        job.map("pages", write, urls)

    @pipeline
    def busy(job):
        def later():
            raise TransientError("Come back later.", retry_after=3000)
        job.step("fetch", later)

    @pipeline
    def digest(job, urls: list, optional: bool = True):
        def fetch(url):
            if "down" in str(url) and not noted("mended"):
                raise PermanentError("HTTP 503")
            return "ok"

        job.map("feeds", lambda one, url: one.step("fetch", fetch, url, optional=optional), urls)
"""
DOWN = "https://down.example/feeds/all.xml"
FEEDS = {"urls": ["https://up.example/feeds/all.xml", DOWN]}


@pytest.fixture(autouse=True)
def code(sandbox, hook):
    sandbox.write(CODE)


@pytest.fixture
def printed(sandbox, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")

    def run(*arguments):
        capsys.readouterr()
        run.code = execute(["-c", str(sandbox.config_path), *map(str, arguments)])
        out = capsys.readouterr().out
        return json.loads(out) if "--json" in arguments else " ".join(out.split())

    return run


def write(sandbox, change, *values, **more):
    sandbox.workspace.resources.store.write(change, *values, **more)


def spend_the_cap(sandbox, **config):
    sandbox.configure(**config)
    for period in (time.strftime(layout, time.gmtime()) for layout in ("%Y-%m-%d", "%Y-%m")):
        for site in ("", "blog"):
            write(
                sandbox, Sql.run, "INSERT INTO totals VALUES (?, ?, 1000000000, 0)", (period, site)
            )
    for key in "abc":
        sandbox.enqueue("ask", site="blog", key=key)
    sandbox.drain()


def old_failure(sandbox):
    sandbox.finish("broken")
    write(sandbox, Sql.run, "UPDATE jobs SET updated_at = updated_at - 7 * 86400")


def pause(sandbox, site, cause):
    sandbox.start()
    write(sandbox, pauses.add, time.time(), site, cause, "The evidence.", {"jobs": [1]})


def condition(sandbox, name, alarm):
    sandbox.start()
    write(sandbox, conditions.report, time.time(), name, "The evidence.", alarm=alarm)


def edited_code(sandbox):
    sandbox.start()
    (sandbox.folder / "pipelines.py").write_text("")


def stuck_step(sandbox):
    sandbox.configure(retry={"max_attempts": 1})
    sandbox.finish("spin")
    wait_for(lambda: not sandbox.status().healthy)


def blocked_schedule(sandbox):
    job_id = sandbox.enqueue("busy")
    sandbox.start()
    sandbox.wait_until(job_id, "queued", "backoff")
    write(sandbox, schedules.track, time.time() + 7200, {"hourly": "0 * * * *"})
    write(sandbox, Sql.run, "UPDATE schedules SET job_id = ?", (job_id,))


def two_nights(sandbox):
    for night in "12":
        sandbox.finish("digest", FEEDS, key=night)


# How to get there, what all three must say, and whether `status` still exits 0.
STUCK = {
    "day cap": (lambda d: spend_the_cap(d, budget={"day_usd": 1}), "budget.day_usd", True),
    "month cap": (lambda d: spend_the_cap(d, budget={"month_usd": 1}), "budget.month_usd", True),
    "site cap": (lambda d: spend_the_cap(d, sites={"blog": {"day_usd": 1}}), "sites.blog", True),
    "short outage": (lambda d: condition(d, "outage", False), "The provider is down", True),
    "long outage": (lambda d: condition(d, "outage", True), "down for long", False),
    "model gone": (lambda d: condition(d, "model:small", True), "A model is gone", False),
    "retirement": (lambda d: condition(d, "retirement:small", False), "about to retire", True),
    "by hand": (lambda d: pause(d, "blog", "operator"), "blog is paused by hand", True),
    "trip": (lambda d: pause(d, "blog", "rejections"), "blog is paused for rejections", False),
    "account": (lambda d: pause(d, None, "account"), "Everything is paused for a fault", False),
    "restored": (lambda d: pause(d, None, "restored"), "Everything is paused", False),
    "quarantine": (lambda d: d.finish("reviewed"), "review", True),
    "old failure": (old_failure, "ZeroDivisionError", True),
    "no engine": (lambda d: d.enqueue("ask"), "The engine is stopped", False),
    "edited code": (edited_code, "pipelines.py changed", True),
    "stuck step": (stuck_step, 'Step "crunch" of spin timed out', False),
    "blocked schedule": (blocked_schedule, "Schedule hourly is skipping its runs", True),
    "skipped feed": (two_nights, DOWN, True),
}


@pytest.mark.parametrize("way", STUCK)
def test_status_the_console_and_the_report_say_the_same(sandbox, printed, way):
    get_stuck, said, is_healthy = STUCK[way]
    get_stuck(sandbox)

    status = printed("status")
    assert printed.code == (0 if is_healthy else 1)
    assert "All is well" not in status
    assert said in status
    assert said in printed("report")
    assert printed("status", "--json")["needs"] == printed("report", "--json")["needs"] != []

    async def look(driver):
        await driver.press("2")
        await driver.see(said)
        assert "All is well" not in driver.screen
        assert "nothing needs you" not in driver.screen.lower()

    drive(sandbox.workspace, look)
    sandbox.open("crunch")


def assert_all_is_well(sandbox, printed):
    assert printed("status").startswith("All is well.")
    assert "Nothing needs you." in printed("report")
    state = read_state(sandbox.workspace)
    assert (headline(state).why, state.status.needs) == ("All is well.", [])


def test_a_spent_cap_is_counted_and_ends_when_it_is_raised(sandbox, printed, hook):
    spend_the_cap(sandbox, budget={"day_usd": 1})
    assert printed("status").startswith("Healthy, but a cap is spent: 3 jobs waiting.")
    assert headline(read_state(sandbox.workspace)).why.startswith("3 jobs waiting")
    sandbox.configure(budget={"day_usd": 5})
    wait_for(lambda: sandbox.status().counts["done"] == 3)
    assert_all_is_well(sandbox, printed)
    assert hook.alerts == []


def test_steps_that_run_past_their_time_out_are_one_alert_until_they_end(
    sandbox, hook, monkeypatch
):
    monkeypatch.setattr(incidents, "STUCK_SECONDS", 0)
    sandbox.configure(retry={"max_attempts": 1})
    for key in "abc":
        sandbox.enqueue("spin", key=key)
    sandbox.drain()
    said = 'Step "crunch" of spin timed out, and still runs on 3 threads (jobs 1, 2 and 3).'
    wait_for(lambda: said in [each.message for each in sandbox.status().conditions])
    after_a_look(sandbox.start())
    sandbox.open("crunch")
    wait_for(lambda: sandbox.status().healthy)
    sandbox.start().flush_alerts()
    (alert,) = (each for each in hook.alerts if "still running" in each)
    assert 'Step "crunch" of spin' in alert
    assert "the engine is replaced" in alert


def test_a_stopped_engine_has_no_stuck_steps(sandbox):
    sandbox.configure(retry={"max_attempts": 1})
    sandbox.enqueue("spin")
    daemon = sandbox.daemon()
    wait_for(lambda: sandbox.status().conditions)
    daemon.kill()
    daemon.wait()
    assert sandbox.status().conditions == []


def test_a_skipped_feed_is_named_from_its_second_night_until_it_answers(sandbox, printed):
    sandbox.finish("digest", FEEDS, key="1")
    assert_all_is_well(sandbox, printed)
    assert "1 optional step skipped" in printed("report")
    detail = sandbox.finish("digest", FEEDS, key="2")
    (path,) = (step.path for step in detail.steps if step.reason)
    assert DOWN not in path
    assert f'digest of default keeps skipping "{path}" ({DOWN}). 2 jobs in' in printed("report")

    (sandbox.folder / "notes.txt").write_text("mended\n")
    sandbox.finish("digest", FEEDS, key="3")
    assert_all_is_well(sandbox, printed)


def test_a_failed_child_is_shown_with_its_item_everywhere(sandbox, printed, hook):
    job = sandbox.finish("digest", FEEDS | {"optional": False}).job
    beside = f'"{job.step}" ({DOWN})'
    for command in (["show", 1], ["status"], ["report"]):
        assert beside in printed(*command)
    assert f"{job.step.removesuffix('/fetch')} {DOWN}" in printed("show", 1)
    assert DOWN in [step["item"] for step in printed("show", 1, "--json")["steps"]]
    assert any(beside in line["message"] for line in printed("log", "--json"))
    assert beside in sandbox.events("failed")[0].message  # the daemon's log
    assert beside.replace("://", "[://]") in hook.wait()

    async def look(driver):
        await driver.press("2")
        await driver.see(DOWN)
        await driver.press("enter")
        await driver.see(f"item {DOWN}")

    drive(sandbox.workspace, look)


def test_a_trip_names_the_item_that_was_rejected(sandbox, printed, hook):
    sandbox.configure(kill_switch={"rejections": 1}, retry={"max_attempts": 1})
    job = sandbox.finish("summaries", {"urls": [DOWN]}).job
    assert f'The last: Step "{job.step}" ({DOWN})' in printed("status")
    assert "is paused" in hook.wait()
    assert DOWN.replace("://", "[://]") in hook.wait()


@pytest.mark.parametrize(
    "item",
    [
        "https://me:hunter2hunter2@down.example/feed",
        "https://down.example/feed?page=2&api_key=hunter2hunter2",
        {"url": "https://down.example/feed", "password": "hunter2hunter2"},
    ],
)
def test_an_item_keeps_its_secrets(sandbox, printed, hook, item):
    detail = sandbox.finish("digest", {"urls": [item], "optional": False})
    for text in (detail.job.detail, *detail.items.values(), printed("status"), hook.wait()):
        assert "down.example/feed" in text
        assert "hunter2" not in text


def test_a_failed_dry_run_needs_nobody_and_is_offered_no_retry(sandbox, printed):
    sandbox.start()
    job_id = sandbox.workspace.hosting.run("broken", {}, dry_run=True)
    assert sandbox.job(job_id).status == "failed"
    assert_all_is_well(sandbox, printed)
    assert printed("report", "--json")["failed"] == 0
    assert not any(sandbox.status().counts.values())
    assert "csconsole retry" not in printed("show", job_id)

    async def look(driver):
        await driver.see("broken", "cancel")
        assert "retry" not in driver.screen
        assert "redo" not in driver.screen

    drive(sandbox.workspace, look)


@pytest.mark.sqlite_only
def test_the_list_reads_neither_the_past_nor_the_backlog(sandbox):
    jobs, steps = 20_000, []
    add_finished_jobs(sandbox.database_path, jobs)
    add_queued_jobs(sandbox.database_path, jobs, site="blog")

    def counted(sql):
        sql.connection.set_progress_handler(lambda: steps.append(100), 100)
        return what_needs_you(sql, time.time(), LiveState())

    assert sum(need.jobs for need in sandbox.workspace.resources.store.read(counted)) == jobs / 100
    assert sum(steps) < jobs / 2  # of SQLite's machine, which takes several to pass one row
