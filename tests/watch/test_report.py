import json
import time

import pytest

from csconsole.cli.app import execute
from csconsole.store.witness import Witness
from csconsole.values.records import Seen
from csconsole.watch import report
from csconsole.watch.report import DAY_SECONDS
from tests.support.big_database import YEAR, add_finished_jobs

CODE = """
    @pipeline
    def cycle(job, write: bool = True):
        if write:
            job.enqueue("next", "post", {})

    @pipeline
    def post(job):
        job.ask("write", role="writer", prompt="Write.", checks=[checks.words(2, 999)])

    @pipeline
    def review(job):
        job.review("read", "A draft.")

    @pipeline
    def broken(job):
        raise PermanentError("No such \\x1b[2J table.")
"""


@pytest.fixture(autouse=True)
def code(sandbox):
    sandbox.write(CODE)


@pytest.fixture
def printed(sandbox, capsys):
    def run(*arguments, code=0):
        assert execute(["-c", str(sandbox.config_path), "report", *arguments]) == code
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in arguments else out + err

    return run


def change(sandbox, statement):
    sandbox.workspace.resources.write(lambda sql: sql.run(statement))


def started_days_ago(sandbox, days):
    sandbox.drain()
    change(sandbox, f"UPDATE processes SET started_at = started_at - {days * DAY_SECONDS}")


def days(sandbox):
    return round(sandbox.workspace.watch.days_unattended(), 1)


def test_no_data_is_not_zero(printed):
    found = printed("--json")
    figures = ("days_unattended", "cost_per_cycle_usd", "rejection_rate")
    assert [found[name] for name in figures] == [None] * 3
    assert printed().count("no data") == 3
    assert "The engine is stopped" in printed()


def test_a_cycle_is_a_scheduled_job_and_its_follow_ups_if_they_spent(sandbox, simulator, printed):
    busy = {"cron": "@yearly", "pipeline": "cycle", "site": "blog"}
    sandbox.configure(schedules={"busy": busy, "idle": busy | {"input": {"write": False}}})
    simulator.script("Short.")
    for name in ("busy", "idle", "busy"):
        sandbox.workspace.actions.run_schedule(name)
        sandbox.drain()
    cycles_usd = sum(e.input_tokens + 5 * e.output_tokens for e in simulator.ledger) / 1e6
    sandbox.finish("post", site="shop")

    found = printed("--json")
    assert found["cost_per_cycle_usd"] == pytest.approx(cycles_usd / 2)
    assert (found["cycles"], found["done"], found["idle"]) == (2, 5, 1)
    assert found["rejection_rate"] == 1 / 4
    shop = printed("--site", "shop", "--json")
    assert (shop["cost_per_cycle_usd"], shop["rejection_rate"], shop["done"]) == (None, 0, 1)
    assert printed("--since", "2999-01-01", "--json")["rejection_rate"] is None
    assert 'no site "blgo"' in printed("--site", "blgo", code=2)


def test_looking_reviews_and_planned_pauses_are_no_repair_but_a_retry_is(sandbox):
    review, broken = sandbox.finish("review").job, sandbox.finish("broken").job
    started_days_ago(sandbox, 3)
    actions = sandbox.workspace.actions
    sandbox.workspace.watch.report()
    actions.release([Seen(review.id)])
    actions.pause()
    actions.resume()
    assert days(sandbox) == 3
    actions.retry([Seen(broken.id)])
    assert days(sandbox) == 0
    assert sandbox.workspace.watch.report().unattended.why == "since job 2 was repaired"


def test_a_restart_keeps_the_days_and_downtime_ends_them(sandbox):
    started_days_ago(sandbox, 3)
    sandbox.close_workspace()
    sandbox.drain()
    assert days(sandbox) == 3

    witness = Witness(sandbox.workspace.config)
    sandbox.close_workspace()
    witness.forget()  # It would take the aged database for an earlier copy.
    change(sandbox, "UPDATE processes SET renewed_at = renewed_at - 7200")
    assert sandbox.workspace.watch.days_unattended() == 0
    sandbox.drain()
    found = sandbox.workspace.watch.report()
    assert found.unattended.why == "since the engine was down"
    assert [event.message for event in found.happened] == ["The engine was down for 2h."]


def test_what_needs_a_person_comes_with_its_command_and_fits_the_screen(sandbox, printed):
    for pipeline in ("review", "broken", "broken"):
        sandbox.finish(pipeline, site="blog")
    sandbox.workspace.actions.pause("shop")
    assert [need["command"] for need in printed("--json")["needs"]] == [
        "csconsole resume --site shop",
        "csconsole show 1",
        "csconsole jobs --status failed --reason error --site blog",
    ]
    text = printed()
    assert "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.sqlite_only
def test_a_long_period_counts_the_jobs_that_retention_has_pruned(sandbox):
    add_finished_jobs(sandbox.workspace.config.database_path, 1000)
    total = sandbox.workspace.watch.report(time.time() - 2 * YEAR).total
    assert (total.done, total.failed) == (990, 10)


@pytest.mark.sqlite_only
def test_a_day_s_report_does_not_read_the_jobs_of_the_years_before(sandbox):
    jobs, steps = 20_000, []
    add_finished_jobs(sandbox.workspace.config.database_path, jobs)

    def counted(sql):
        sql.connection.set_progress_handler(lambda: steps.append(100), 100)
        return report.compile_report(sql, time.time(), time.time() - DAY_SECONDS)

    total = sandbox.workspace.resources.store.read(counted).total
    assert total.done + total.failed == jobs // 365 + 1
    assert sum(steps) < jobs / 2  # of SQLite's machine, which takes several to pass one row
