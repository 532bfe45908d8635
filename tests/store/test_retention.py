"""What pruning drops, and what it must leave."""

import os
import re
import time

import pytest

from csconsole.console.selection import Selection
from csconsole.engine.services.pruning import Pruning
from csconsole.errors import Refused
from csconsole.store import events, ledger, migrations, processes, retention
from csconsole.store.ledger import Charge, Settlement
from csconsole.store.watch import history
from tests.support.big_database import YEAR, add_finished_jobs
from tests.support.checkout import ROOT
from tests.support.waiting import wait_for

AT_ONCE = 1e-9
LONG_AGO = time.time() - YEAR
CODE = """
    @pipeline
    def writes(job, then: str = ""):
        job.log("Writing.")
        job.claim("new", [job.key])
        text = job.ask("write", role="writer", prompt="Write.")
        if then == "fail":
            job.step("check", lambda: 1 / note("check") / (noted("check") - 1))
        if then == "hold":
            job.review("look", text)
        job.once("post", lambda key: 1 / 0 if then == "doubt" else text[:5])

    @pipeline
    def poll(job):
        job.step("fetch", list)
        job.step("judged", str, "text", checks=[lambda text: None])

    @pipeline
    def claims(job, key: str):
        return job.claim("new", [key])
"""


def column(desk, query):
    return desk.workspace.resources.store.read(lambda sql: [row[0] for row in sql.rows(query)])


def write(desk, change, *args):
    return desk.workspace.resources.write(change, *args)


def prune(desk, **engine):
    """One whole pass, with these limits."""
    desk.write(CODE, engine=engine)
    pruning = Pruning(desk.start().runtime, lambda pid: pid == os.getpid())
    for _ in range(10):
        pruning.tick()


def add_call(sql, job_id=None, owner=0, state="settled"):
    charge = Charge("probe", "writer", owner, job_id=job_id)
    call_id = ledger.reserve(sql, LONG_AGO, "2020-01-01", charge, "small", 1, 100, "{}")
    if state != "reserved":
        ledger.settle(sql, LONG_AGO, call_id, Settlement(state, 1, 10))
    return call_id


def test_old_calls_go_and_totals_and_reports_say_the_same(desk):
    desk.write(CODE, schedules={"nightly": {"cron": "@daily", "pipeline": "writes"}})
    for _ in range(3):
        desk.finish("writes")
    write(desk, lambda sql: sql.run("UPDATE jobs SET schedule = 'nightly'"))
    before = desk.workspace.watch.report(LONG_AGO), desk.status().spent_today
    prune(desk, keep_outputs_days=AT_ONCE)
    after = desk.workspace.watch.report(LONG_AGO), desk.status().spent_today
    assert column(desk, "SELECT id FROM calls") == [3]
    assert (after[0].total, after[0].sites, after[1]) == (
        before[0].total,
        before[0].sites,
        before[1],
    )
    assert (after[0].total.cycles, after[0].total.cost) == (3, after[1])
    assert desk.workspace.watch.report(time.time()).total.cost == 0


def test_reservations_and_the_calls_of_whole_jobs_stay_and_hold_up_no_other(desk, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_ROWS", 2)
    desk.write(CODE)
    waiting = desk.enqueue("poll", site="paused")
    desk.workspace.actions.pause("paused")
    asleep = write(desk, processes.register, time.time(), processes.DIRECT, os.getpid(), {})
    kept = [write(desk, add_call, waiting) for _ in range(3)]
    kept += [write(desk, add_call, None, asleep, state) for state in ("reserved", "estimate")]
    *_, newest = [write(desk, add_call, None, 0, state) for state in ("estimate", "free", "free")]
    report = desk.workspace.watch.report(LONG_AGO - 1).total
    prune(desk)
    assert column(desk, "SELECT id FROM calls ORDER BY id") == [*kept, newest]
    assert desk.workspace.watch.report(LONG_AGO - 1).total == report
    assert write(desk, add_call) == newest + 1


def test_old_news_goes_and_trips_actions_and_the_last_downtime_stay(desk):
    def fill(sql):
        processes.register(sql, LONG_AGO - 1, processes.ENGINE, 0, {})
        for at, kind in enumerate(("downtime", "skipped", "tripped", "downtime", "alarm", "died")):
            events.add(sql, LONG_AGO + at, kind, str(at))
        events.add(sql, LONG_AGO, "paused", "By hand.", by_operator=True)
        events.add(sql, time.time(), "alarm", "Recent.")
        events.add(sql, LONG_AGO, "cleared", "The newest row.")
        retention.prune_engine_events(sql, time.time() - 60)
        return history.last_attended(sql)["at"]

    desk.write(CODE)
    assert write(desk, fill) == LONG_AGO + 3
    kept = ["2", "3", "By hand.", "Recent.", "The newest row."]
    assert [event.message for event in desk.events()] == kept
    prune(desk)
    assert "The newest row." not in [event.message for event in desk.events()]


def test_a_follower_of_the_log_misses_nothing_after_the_last_job_is_pruned(desk):
    desk.write(CODE)
    desk.finish("poll")
    seen = desk.events()[-1].id
    assert write(desk, retention.prune, time.time()) == 1
    desk.workspace.actions.pause()
    assert [event.kind for event in desk.workspace.health.events_after(seen)] == ["paused"]


def test_old_processes_go_but_not_the_first_engine_or_one_that_may_wake(desk):
    def add(sql, kind, state, pid=0):
        process_id = processes.register(sql, LONG_AGO, kind, pid, {})
        sql.run("UPDATE processes SET state = ? WHERE id = ?", (state, process_id))
        return process_id

    desk.write(CODE)
    write(desk, add, processes.DIRECT, "stopped")
    first = write(desk, add, processes.ENGINE, "stopped")
    write(desk, add, processes.ENGINE, "died")
    asleep = write(desk, add, processes.DIRECT, "died", os.getpid())
    last_engine = write(desk, add, processes.ENGINE, "stopped")
    newest = write(desk, add, processes.DIRECT, "stopped")
    old = write(desk, retention.old_processes, time.time(), 0)
    assert {first, last_engine, newest}.isdisjoint(row["id"] for row in old)
    prune(desk)
    assert column(desk, "SELECT id FROM processes ORDER BY id") == [first, asleep, newest + 1]
    assert desk.workspace.resources.store.read(history.engine_life)[0] == LONG_AGO


def test_the_first_start_of_todays_code_stays(desk):
    def old_ones(sql):
        for digest in ("old", "old", "new", "new", "new"):
            processes.register(sql, LONG_AGO, processes.ENGINE, 0, {"pipelines.py": digest})
        sql.run("UPDATE processes SET state = 'stopped'")
        return [row["id"] for row in retention.old_processes(sql, time.time(), 0)]

    desk.write(CODE)
    assert write(desk, old_ones) == [2, 4]


def test_a_routine_job_keeps_its_key_and_verdicts_and_no_other_step(desk):
    desk.write(CODE)
    routine, by_hand = (desk.finish("poll", key=key).job.id for key in ("scheduled", "by hand"))
    write(desk, lambda sql: sql.run("UPDATE jobs SET routine = 1 WHERE id = ?", (routine,)))
    prune(desk, keep_outputs_days=AT_ONCE)
    assert [step.path for step in desk.detail(by_hand).steps] == ["fetch", "judged"]
    detail = desk.detail(routine)
    assert ([step.path for step in detail.steps], detail.history) == (["judged"], [])
    assert [attempt.outcome for attempt in detail.attempts] == ["passed"]
    assert desk.enqueue("poll", key="scheduled") == routine


def test_by_default_a_failed_job_stays_whole_and_its_retry_publishes_its_text(desk):
    desk.write(CODE)
    before = desk.finish("writes", {"then": "fail"})
    desk.finish("writes")
    prune(desk, keep_outputs_days=AT_ONCE)
    assert desk.detail(before.job.id) == before
    desk.workspace.actions.retry([before.job.seen])
    desk.wait_until(before.job.id, "done")
    assert desk.detail(before.job.id).steps[-1].result == before.steps[1].result[:5]


def test_keep_failed_days_prunes_failed_and_cancelled_jobs_and_retry_refuses_them(desk):
    desk.write(CODE)
    failed, doubt, held, done = (
        desk.finish("writes", {"then": then}, key=then or "done").job
        for then in ("fail", "doubt", "hold", "")
    )
    desk.workspace.actions.cancel([doubt.seen])
    in_doubt = desk.detail(doubt.id).steps[-1]
    prune(desk, keep_failed_days=1)
    assert not any(job.pruned for job in desk.jobs())
    prune(desk, keep_failed_days=AT_ONCE)

    assert [job.id for job in desk.jobs() if not job.pruned] == [held.id, done.id]
    detail = desk.detail(failed.id)
    assert ([step.result for step in detail.steps], detail.traceback) == ([None] * 3, None)
    assert (detail.job.detail, detail.job.cost) == (failed.detail, failed.cost)
    assert (desk.detail(doubt.id).steps[-1], in_doubt.state) == (in_doubt, "acting")
    for job in map(desk.job, (failed.id, doubt.id)):
        assert desk.finish("claims", {"key": job.key}).job.result == []
        assert job.allows <= {"cancel"}
        for from_step in (None, "write"):
            with pytest.raises(Refused, match="outputs are gone"):
                desk.workspace.actions.retry([job.seen], from_step)
    assert "csconsole retry" not in desk.cli("show", failed.id).stdout


def test_an_open_console_stops_offering_retry_when_the_job_is_pruned(desk):
    def offers_retry():
        stopped = [
            job
            for item in desk.workspace.overview.inbox.matters(desk.status())
            for job in item.jobs
        ]
        return ["retry" in Selection(jobs).allowed for jobs in (stopped, desk.jobs())]

    desk.write(CODE)
    desk.finish("writes", {"then": "fail"})
    assert offers_retry() == [True, True]
    assert write(desk, retention.prune_failures, time.time()) == 1
    assert offers_retry() == [False, False]


def test_a_running_engine_prunes_failures_by_itself(desk):
    desk.write(CODE)
    failed = desk.finish("writes", {"then": "fail"}).job
    desk.write(CODE, engine={"keep_failed_days": AT_ONCE})
    desk.start()
    wait_for(lambda: desk.job(failed.id).pruned)


def test_batches_are_small_and_an_idle_pass_reads_next_to_nothing(desk, monkeypatch):
    def idle_pass(sql):
        sql.connection.set_progress_handler(lambda: steps.append(100), 100)
        before = LONG_AGO - YEAR
        retention.prune(sql, before)
        retention.prune_failures(sql, before)
        retention.prune_calls(sql, before, retention.Cursor())
        retention.prune_engine_events(sql, before)
        retention.old_processes(sql, before, 0)
        sql.connection.set_progress_handler(None, 0)

    desk.write(CODE)
    steps = []
    add_finished_jobs(desk.database_path, 5000)
    write(desk, idle_pass)
    assert sum(steps) < 1000
    assert write(desk, retention.prune, time.time()) == retention.BATCH_JOBS
    monkeypatch.setattr(retention, "BATCH_ROWS", 10)
    assert write(desk, retention.prune, time.time()) == 2


def test_the_manual_says_what_bounds_every_table():
    rows = (
        (ROOT / "docs/reference/retention.md")
        .read_text()
        .partition("## Every table")[2]
        .splitlines()
    )
    listed = re.findall(r"`(\w+)`", " ".join(row.split("|")[1] for row in rows if "|" in row))
    assert sorted(listed) == sorted(table._meta.table_name for table in migrations.TABLES)
