import time
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from csconsole.engine.pipelines.new_jobs import scheduled_job
from csconsole.engine.services.cron import last_due, next_due
from csconsole.errors import BadInput
from csconsole.store.jobs import schedules
from csconsole.values.records import Seen
from tests.support.waiting import wait_for

BELGRADE = ZoneInfo("Europe/Belgrade")
CODE = """
    @pipeline
    def tick(job, wait: bool = False):
        if wait:
            job.step("wait", gate, "busy")
"""


def moment(text):
    return datetime.fromisoformat(text).replace(tzinfo=BELGRADE).timestamp()


def fires(cron, start, end):
    due, found = moment(start), []
    while (due := next_due(cron, BELGRADE, due)) < moment(end):
        found.append(datetime.fromtimestamp(due, BELGRADE))
    return found


@pytest.mark.parametrize("cron", ["30 2 * * *", "0 0 * * *", "0 3 * * *"])
def test_a_daily_schedule_fires_once_a_day_across_both_clock_changes(cron):
    days = Counter(due.date() for due in fires(cron, "2026-12-31T23:00", "2027-12-31T23:00"))
    assert (len(days), set(days.values())) == (365, {1})


def test_a_restart_in_the_repeated_hour_does_not_fire_again():
    fired = moment("2027-10-31T02:30")
    for minutes in (1, 35, 61, 120):
        assert last_due("30 2 * * *", BELGRADE, fired, fired + minutes * 60) is None


@pytest.mark.parametrize(
    ("cron", "days"),
    [("0 9 * * 0", [7, 14]), ("0 9 * * 7", [7, 14]), ("0 9 2 * MON", [1, 2, 8])],
)
def test_weekdays_follow_crontab(cron, days):
    assert [due.day for due in fires(cron, "2027-03-01T00:00", "2027-03-15T00:00")] == days


@pytest.mark.parametrize(
    ("cron", "latest"), [("* * * * *", "2027-06-10T12:34"), ("0 3 1 1 *", "2027-01-01T03:00")]
)
def test_of_years_of_missed_runs_only_the_latest_is_due(cron, latest):
    due = last_due(cron, BELGRADE, moment("2020-01-01T00:00"), moment("2027-06-10T12:34:56"))
    assert due == moment(latest)


def test_a_schedule_fires_into_the_queue_and_skips_while_its_last_run_lasts(sandbox, monkeypatch):
    # A sixth field, which no config may have, makes it fire every second.
    monkeypatch.setattr(
        "csconsole.engine.services.cron.CronSim", lambda line, at: CronSim(f"* {line}", at)
    )
    every_second = {
        "cron": "* * * * *",
        "pipeline": "tick",
        "site": "blog",
        "input": {"wait": True},
    }
    sandbox.write(CODE, schedules={"fast": every_second})
    sandbox.start(fire_schedules=True)
    assert "job 1 has not ended" in wait_for(lambda: sandbox.events("skipped"))[0].message
    (job,) = sandbox.jobs()
    assert (job.site, job.key[:7], job.schedule) == ("blog", "fast@20", "fast")
    sandbox.open("busy")
    wait_for(lambda: len(sandbox.jobs(status="done")) >= 2)


def test_after_downtime_one_run_catches_up_once_and_a_drain_fires_none(sandbox):
    yearly = {"cron": "0 0 1 1 *", "pipeline": "tick"}
    sandbox.write(CODE, schedules={"old": yearly, "new": yearly})
    long_ago = time.time() - 5 * 366 * 86_400
    sandbox.workspace.resources.write(schedules.track, long_ago, {"old": yearly["cron"]})
    sandbox.drain()
    assert sandbox.jobs() == []
    for _ in range(2):
        sandbox.write(CODE)
        sandbox.start(fire_schedules=True)
        sandbox.drain()
        assert [job.key for job in sandbox.jobs()] == [
            f"old@{time.gmtime().tm_year}-01-01T00:00:00Z"
        ]


@pytest.mark.parametrize(
    ("schedule", "said"),
    [
        ({"pipeline": "tock"}, r'line \d+: schedules.s.pipeline: .*Did you mean "tick"'),
        ({"pipeline": "tick", "input": {"wait": "soon"}}, 'schedules.s.input: Input "wait"'),
    ],
)
def test_a_schedule_that_could_never_run_is_refused_at_the_start(sandbox, schedule, said):
    sandbox.write(CODE, schedules={"s": {"cron": "@daily", **schedule}})
    with pytest.raises(BadInput, match=said):
        sandbox.start()


TAKING_TURNS = """
    @pipeline
    def tick(job):
        def work():
            if note(f"try {job.id}") == 1 and job.id <= 2:
                raise PermanentError("Not yet")
            gate(f"run {job.id}")

        job.step("work", work)
        if job.id == 4:
            job.review("look", "Text")
"""


@pytest.fixture
def two_failed_runs(sandbox):
    sandbox.write(TAKING_TURNS, schedules={"s": {"cron": "@yearly", "pipeline": "tick"}})
    sandbox.start()
    for _ in range(2):
        sandbox.wait_until(sandbox.workspace.actions.run_schedule("s"), "failed")
    return sandbox.workspace.actions


def finish_in_turn(sandbox, *job_ids):
    for place, job_id in enumerate(job_ids):
        sandbox.wait_at(f"run {job_id}")
        assert {sandbox.job(later).reason for later in job_ids[place + 1 :]} <= {"schedule"}
        sandbox.open(f"run {job_id}")
    sandbox.drain()
    assert [sandbox.job(job_id).status for job_id in job_ids] == ["done"] * len(job_ids)


def test_retried_runs_wait_for_the_one_at_work_and_then_for_each_other(sandbox, two_failed_runs):
    two_failed_runs.run_schedule("s")
    sandbox.wait_at("run 3")
    assert "It waits for job 3" in sandbox.cli("retry", 2, 1).stderr
    assert sandbox.cli("jobs", "--reason", "schedule").stdout.count("tick") == 2
    finish_in_turn(sandbox, 3, 1, 2)


def test_a_run_that_falls_due_waits_for_a_retried_one(sandbox, two_failed_runs):
    two_failed_runs.retry([Seen(1)])
    due, resources = time.time() + 60, sandbox.workspace.resources
    job = scheduled_job(resources.pipelines, resources.config, "s", due)
    resources.write(schedules.fire, time.time(), due, job)
    finish_in_turn(sandbox, 1, 3)


def test_a_cancelled_run_keeps_its_turn_until_its_step_has_ended(sandbox, two_failed_runs):
    two_failed_runs.run_schedule("s")
    sandbox.wait_at("run 3")
    two_failed_runs.cancel([Seen(3)])
    assert sandbox.job(two_failed_runs.run_schedule("s")).reason == "schedule"
    sandbox.open("run 3")
    sandbox.open("run 4")
    # A held run is not at work, and its release takes a turn like a retry.
    sandbox.wait_until(4, "quarantined", "review")
    two_failed_runs.retry([Seen(1)])
    two_failed_runs.release([Seen(4)])
    finish_in_turn(sandbox, 1, 4)
