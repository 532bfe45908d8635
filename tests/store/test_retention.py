"""What pruning drops, and what it must leave."""

import os
import re
import time

import pytest

from csconsole.console.selection import Selection
from csconsole.engine.services.pruning import Pruning
from csconsole.errors import Refused
from csconsole.store import events, ledger, processes, retention, schema
from csconsole.store.ledger import Charge, Settlement
from csconsole.store.watch import history
from tests.support.big_database import YEAR, add_finished_jobs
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


def column(sandbox, query):
    return sandbox.workspace.resources.store.read(lambda sql: [row[0] for row in sql.rows(query)])


def write(sandbox, change, *args):
    return sandbox.workspace.resources.write(change, *args)


def prune(sandbox, **engine):
    """One whole pass, with these limits."""
    sandbox.write(CODE, engine=engine)
    pruning = Pruning(sandbox.start().runtime, lambda pid: pid == os.getpid())
    for _ in range(10):
        pruning.tick()


def add_call(sql, job_id=None, owner=0, state="settled"):
    charge = Charge("probe", "writer", owner, job_id=job_id)
    call_id = ledger.reserve(sql, LONG_AGO, "2020-01-01", charge, "small", 1, 100, '{"output": 5}')
    if state != "reserved":
        ledger.settle(sql, LONG_AGO, call_id, Settlement(state, 1, 10))
    return call_id


def test_old_calls_go_and_totals_and_reports_say_the_same(sandbox):
    sandbox.write(CODE, schedules={"nightly": {"cron": "@daily", "pipeline": "writes"}})
    for _ in range(3):
        sandbox.finish("writes")
    write(sandbox, lambda sql: sql.run("UPDATE jobs SET schedule = 'nightly'"))
    before = sandbox.workspace.watch.report(LONG_AGO), sandbox.status().spent_today
    prune(sandbox, keep_outputs_days=AT_ONCE)
    after = sandbox.workspace.watch.report(LONG_AGO), sandbox.status().spent_today
    assert column(sandbox, "SELECT id FROM calls") == [3]
    assert (after[0].total, after[0].sites, after[1]) == (
        before[0].total,
        before[0].sites,
        before[1],
    )
    assert (after[0].total.cycles, after[0].total.cost) == (3, after[1])
    assert sandbox.workspace.watch.report(time.time()).total.cost == 0


def test_reservations_and_the_calls_of_whole_jobs_stay_and_hold_up_no_other(sandbox, monkeypatch):
    monkeypatch.setattr(retention, "BATCH_ROWS", 2)
    sandbox.write(CODE)
    waiting = sandbox.enqueue("poll", site="paused")
    sandbox.workspace.actions.pause("paused")
    asleep = write(sandbox, processes.register, time.time(), processes.DIRECT, os.getpid(), {})
    kept = [write(sandbox, add_call, waiting) for _ in range(3)]
    kept += [write(sandbox, add_call, None, asleep, state) for state in ("reserved", "estimate")]
    *_, newest = [
        write(sandbox, add_call, None, 0, state) for state in ("estimate", "free", "free")
    ]
    report = sandbox.workspace.watch.report(LONG_AGO - 1).total
    prune(sandbox)
    assert column(sandbox, "SELECT id FROM calls ORDER BY id") == [*kept, newest]
    assert sandbox.workspace.watch.report(LONG_AGO - 1).total == report
    assert write(sandbox, add_call) == newest + 1


def test_old_news_goes_and_trips_actions_and_the_last_downtime_stay(sandbox):
    def fill(sql):
        processes.register(sql, LONG_AGO - 1, processes.ENGINE, 0, {})
        for at, kind in enumerate(("downtime", "skipped", "tripped", "downtime", "alarm", "died")):
            events.add(sql, LONG_AGO + at, kind, str(at))
        events.add(sql, LONG_AGO, "paused", "By hand.", by_operator=True)
        events.add(sql, time.time(), "alarm", "Recent.")
        events.add(sql, LONG_AGO, "cleared", "The newest row.")
        retention.prune_engine_events(sql, time.time() - 60)
        return history.last_attended(sql)["at"]

    sandbox.write(CODE)
    assert write(sandbox, fill) == LONG_AGO + 3
    kept = ["2", "3", "By hand.", "Recent.", "The newest row."]
    assert [event.message for event in sandbox.events()] == kept
    prune(sandbox)
    assert "The newest row." not in [event.message for event in sandbox.events()]


def test_a_follower_of_the_log_misses_nothing_after_the_last_job_is_pruned(sandbox):
    sandbox.write(CODE)
    sandbox.finish("poll")
    seen = sandbox.events()[-1].id
    assert write(sandbox, retention.prune, time.time()) == 1
    sandbox.workspace.actions.pause()
    assert [event.kind for event in sandbox.workspace.health.events_after(seen)] == ["paused"]


def test_old_processes_go_but_not_the_first_engine_or_one_that_may_wake(sandbox):
    def add(sql, kind, state, pid=0):
        process_id = processes.register(sql, LONG_AGO, kind, pid, {})
        sql.run("UPDATE processes SET state = ? WHERE id = ?", (state, process_id))
        return process_id

    sandbox.write(CODE)
    write(sandbox, add, processes.DIRECT, "stopped")
    first = write(sandbox, add, processes.ENGINE, "stopped")
    write(sandbox, add, processes.ENGINE, "died")
    asleep = write(sandbox, add, processes.DIRECT, "died", os.getpid())
    last_engine = write(sandbox, add, processes.ENGINE, "stopped")
    newest = write(sandbox, add, processes.DIRECT, "stopped")
    old = write(sandbox, retention.old_processes, time.time(), 0)
    assert {first, last_engine, newest}.isdisjoint(row["id"] for row in old)
    prune(sandbox)
    assert column(sandbox, "SELECT id FROM processes ORDER BY id") == [first, asleep, newest + 1]
    assert sandbox.workspace.resources.store.read(history.engine_life)[0] == LONG_AGO


def test_the_first_start_of_todays_code_stays(sandbox):
    def old_ones(sql):
        for digest in ("old", "old", "new", "new", "new"):
            processes.register(sql, LONG_AGO, processes.ENGINE, 0, {"pipelines.py": digest})
        sql.run("UPDATE processes SET state = 'stopped'")
        return [row["id"] for row in retention.old_processes(sql, time.time(), 0)]

    sandbox.write(CODE)
    assert write(sandbox, old_ones) == [2, 4]


def test_a_routine_job_keeps_its_key_and_verdicts_and_no_other_step(sandbox):
    sandbox.write(CODE)
    routine, by_hand = (sandbox.finish("poll", key=key).job.id for key in ("scheduled", "by hand"))
    write(sandbox, lambda sql: sql.run("UPDATE jobs SET routine = 1 WHERE id = ?", (routine,)))
    prune(sandbox, keep_outputs_days=AT_ONCE)
    assert [step.path for step in sandbox.detail(by_hand).steps] == ["fetch", "judged"]
    detail = sandbox.detail(routine)
    assert ([step.path for step in detail.steps], detail.history) == (["judged"], [])
    assert [attempt.outcome for attempt in detail.attempts] == ["passed"]
    assert sandbox.enqueue("poll", key="scheduled") == routine


def test_by_default_a_failed_job_stays_whole_and_its_retry_publishes_its_text(sandbox):
    sandbox.write(CODE)
    before = sandbox.finish("writes", {"then": "fail"})
    sandbox.finish("writes")
    prune(sandbox, keep_outputs_days=AT_ONCE)
    assert sandbox.detail(before.job.id) == before
    sandbox.workspace.actions.retry([before.job.seen])
    sandbox.wait_until(before.job.id, "done")
    assert sandbox.detail(before.job.id).steps[-1].result == before.steps[1].result[:5]


def test_keep_failed_days_prunes_failed_and_cancelled_jobs_and_retry_refuses_them(sandbox):
    sandbox.write(CODE)
    failed, doubt, held, done = (
        sandbox.finish("writes", {"then": then}, key=then or "done").job
        for then in ("fail", "doubt", "hold", "")
    )
    sandbox.workspace.actions.cancel([doubt.seen])
    in_doubt = sandbox.detail(doubt.id).steps[-1]
    prune(sandbox, keep_failed_days=1)
    assert not any(job.pruned for job in sandbox.jobs())
    prune(sandbox, keep_failed_days=AT_ONCE)

    assert [job.id for job in sandbox.jobs() if not job.pruned] == [held.id, done.id]
    detail = sandbox.detail(failed.id)
    assert ([step.result for step in detail.steps], detail.traceback) == ([None] * 3, None)
    assert (detail.job.detail, detail.job.cost) == (failed.detail, failed.cost)
    assert (sandbox.detail(doubt.id).steps[-1], in_doubt.state) == (in_doubt, "acting")
    for job in map(sandbox.job, (failed.id, doubt.id)):
        assert sandbox.finish("claims", {"key": job.key}).job.result == []
        assert job.allows <= {"cancel"}
        for from_step in (None, "write"):
            with pytest.raises(Refused, match="outputs are gone"):
                sandbox.workspace.actions.retry([job.seen], from_step)
    assert "csconsole retry" not in sandbox.cli("show", failed.id).stdout


def test_an_open_console_stops_offering_retry_when_the_job_is_pruned(sandbox):
    def offers_retry():
        stopped = [
            job
            for need in sandbox.workspace.health.status(by_cause=True).needs
            for job in need.evidence.stopped
        ]
        return ["retry" in Selection(jobs).allowed for jobs in (stopped, sandbox.jobs())]

    sandbox.write(CODE)
    sandbox.finish("writes", {"then": "fail"})
    assert offers_retry() == [True, True]
    assert write(sandbox, retention.prune_failures, time.time()) == 1
    assert offers_retry() == [False, False]


def test_a_running_engine_prunes_failures_by_itself(sandbox):
    sandbox.write(CODE)
    failed = sandbox.finish("writes", {"then": "fail"}).job
    sandbox.write(CODE, engine={"keep_failed_days": AT_ONCE})
    sandbox.start()
    wait_for(lambda: sandbox.job(failed.id).pruned)


@pytest.mark.sqlite_only
def test_batches_are_small_and_an_idle_pass_reads_next_to_nothing(sandbox, monkeypatch):
    def idle_pass(sql):
        sql.connection.set_progress_handler(lambda: steps.append(100), 100)
        before = LONG_AGO - YEAR
        retention.prune(sql, before)
        retention.prune_failures(sql, before)
        retention.prune_calls(sql, before, retention.Cursor())
        retention.prune_engine_events(sql, before)
        retention.old_processes(sql, before, 0)
        sql.connection.set_progress_handler(None, 0)

    sandbox.write(CODE)
    steps = []
    add_finished_jobs(sandbox.database_path, 5000)
    write(sandbox, idle_pass)
    assert sum(steps) < 1000
    assert write(sandbox, retention.prune, time.time()) == retention.BATCH_JOBS
    monkeypatch.setattr(retention, "BATCH_ROWS", 10)
    assert write(sandbox, retention.prune, time.time()) == 2


def test_the_schema_says_what_bounds_every_table():
    names = " ".join(re.findall(r"^- ([^:]+):", schema.__doc__, re.M))
    listed = re.findall(r"`(\w+)`", names)
    assert sorted(listed) == sorted(table.described().table_name for table in schema.TABLES)


def test_a_failed_agents_folder_goes_with_its_job(sandbox):
    sandbox.write(CODE)
    done, failed = (sandbox.finish("writes", {"then": then}).job.id for then in ("", "fail"))
    agents = sandbox.store.path.parent / "agents"
    names = [f"{done}-0123456789ab", f"{done}-mine", f"{failed}-0123456789ab"]
    for name in names:
        (agents / name / "work").mkdir(parents=True)
    prune(sandbox, keep_outputs_days=AT_ONCE)
    assert sorted(folder.name for folder in agents.iterdir()) == names[1:]
