"""Steps that wait, and the parking and waking of their jobs.

Only a job's own run decides how a wait ends, in the commit that stores the step. Everyone else
leaves news and wakes the job. News that comes during a run is found when that run ends.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

from csconsole.store import events
from csconsole.store.jobs import leases, queue
from csconsole.store.sql import Row, Sql
from csconsole.text import one_line
from csconsole.values.records import HANDED_BACK, Lease, LeasedJob, Outcome, Step, Wait
from csconsole.values.states import WAITS, JobStatus, Reason, StepKind, StepMark, StepState

_OPEN = "event_id IS NULL"
_STEP = "job_id = ? AND path = ?"


def look(sql: Sql, now: float, job: LeasedJob, step: Step, wait: Wait) -> Step:
    """Begin the wait, or look whether it is over. Returns the step as it is to be stored."""
    key = (job.id, step.path)
    if wait.afresh:
        sql.run(f"DELETE FROM waits WHERE {_STEP}", key)
    sql.run(
        """INSERT INTO waits
            (job_id, path, kind, name, other_id, fence, site, began_at, deadline, is_span)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
        SET kind = ?3, name = ?4, other_id = ?5, fence = ?6, has_news = 0""",
        (
            *(*key, step.kind, wait.event, wait.job_id, job.lease.fence),
            *(job.site, now, wait.deadline, wait.is_span),
        ),
    )
    (row,) = sql.rows(f"SELECT * FROM waits WHERE {_STEP}", key)
    is_late = row["deadline"] is not None and row["deadline"] <= now
    if wait.event is not None and (event := _next_event(sql, row)):
        sql.run(f"UPDATE waits SET event_id = ? WHERE {_STEP}", (event["id"], *key))
        _log(sql, now, job, step, f'"{step.path}" took the event "{wait.event}".')
        mark = step.reason if step.reason == StepMark.OUTDATED else None
        return replace(_done(step, event["data"]), reason=mark)
    if wait.job_id is not None:
        step = _after_other_job(sql, job, step, wait.job_id, is_late)
    elif is_late:
        step = _done(step, "null")
        if step.kind != StepKind.SLEEP:
            _log(sql, now, job, step, f'Nothing came for "{step.path}" in time, so it gave None.')
    if step.state in (StepState.DONE, StepState.FAILED):
        sql.run(f"DELETE FROM waits WHERE {_STEP}", key)
    return step


def _next_event(sql: Sql, wait: Row) -> Row | None:
    event = sql.row(
        """SELECT id, data FROM sent_events WHERE site = ?1 AND name = ?2 AND last_job_id >= ?3
        AND id NOT IN (SELECT event_id FROM waits WHERE job_id = ?3 AND event_id IS NOT NULL)
        ORDER BY last_job_id, id LIMIT 1""",
        (wait["site"], wait["name"], wait["job_id"]),
    )
    too_late_from = wait["too_late_from"]
    return None if event and too_late_from and event["id"] >= too_late_from else event


def _after_other_job(sql: Sql, job: LeasedJob, step: Step, other: int, is_late: bool) -> Step:
    status = sql.value("SELECT status FROM jobs WHERE id = ? AND site = ?", (other, job.site))
    if status == JobStatus.DONE:
        result = sql.value("SELECT result FROM job_data WHERE job_id = ?", (other,))
        step = _done(step, result or "null")
        query = "SELECT path, detail FROM steps WHERE job_id = ? AND reason = 'drift' LIMIT 1"
        if odd := sql.row(query, (other,)):
            evidence = f'It took the result of job {other}, step "{odd["path"]}": {odd["detail"]}'
            return replace(step, reason=Reason.DRIFT, detail=evidence)
        return step
    if status is None:
        why = f"Site {one_line(job.site, 60)} has no job {other}."
    elif status == JobStatus.CANCELLED:
        why = f"Job {other} was cancelled. Retry it, and then this job."
    elif _leads_back(sql, other, job.id):
        why = f"Job {other} cannot end before this one, so they would wait in a circle."
    elif is_late:
        why = f"Job {other} was not done in time. A retry waits for it again."
    else:
        return step
    return replace(step, state=StepState.FAILED, reason=Reason.ERROR, detail=why, attempts=1)


def _leads_back(sql: Sql, start: int, to: int) -> bool:
    seen, ahead = {start}, [start]
    while ahead and to not in seen:
        rows = sql.rows(
            """SELECT other_id FROM waits JOIN jobs ON jobs.id = job_id WHERE job_id = ?
            AND other_id IS NOT NULL AND status != 'done' AND status != 'cancelled'""",
            (ahead.pop(),),
        )
        ahead += {row["other_id"] for row in rows} - seen
        seen.update(ahead)
    return to in seen


def _done(step: Step, result: str) -> Step:
    return replace(step, state=StepState.DONE, result=result, attempts=1, reason=None, detail=None)


def _log(sql: Sql, now: float, job: LeasedJob, step: Step, message: str) -> None:
    events.add(sql, now, "waited", message, job_id=job.id, site=job.site, step=step.path)


def quiet(sql: Sql, now: float, job_id: int) -> list[str]:
    """The paths of the job's waits at which a look would find nothing."""
    query = f"""SELECT path FROM waits WHERE job_id = ? AND {_OPEN} AND kind != 'review'
        AND NOT has_news AND (deadline IS NULL OR deadline > ?)"""
    return [path for (path,) in sql.rows(query, (job_id, now))]


def keep(sql: Sql, now: float, lease: Lease, paths: Sequence[str]) -> None:
    """This run stops at these waits without a look. News that has come meanwhile stays."""
    leases.hold(sql, now, lease)
    sql.run(
        "UPDATE waits SET fence = ? WHERE job_id = ? AND path IN (SELECT value FROM json_each(?))",
        (lease.fence, lease.job_id, json.dumps(paths)),
    )


def look_again(sql: Sql, job_id: int) -> None:
    """The way to any of the job's waits may have changed, so none of them is quiet."""
    sql.run(f"UPDATE waits SET has_news = 1 WHERE job_id = ? AND {_OPEN}", (job_id,))


def end_run(sql: Sql, now: float, lease: Lease, outcome: Outcome, keep_owner: bool = False) -> bool:
    """`leases.end`, with all that it means for the job's own waits and for those of others."""
    key = (lease.job_id, lease.fence)
    if outcome.reason in WAITS:
        # This run has come to every wait that the job still has, so any other is left by an edit.
        sql.run(f"DELETE FROM waits WHERE job_id = ? AND fence < ? AND {_OPEN}", key)
        query = f"SELECT min(deadline), max(has_news) FROM waits WHERE job_id = ? AND {_OPEN}"
        ((deadline, has_news),) = sql.rows(query, (lease.job_id,))
        outcome = HANDED_BACK if has_news else replace(outcome, wake_at=deadline)
    elif outcome.reason == Reason.REVIEW:
        query = "SELECT min(deadline) FROM waits WHERE job_id = ? AND fence = ? AND kind = 'review'"
        outcome = replace(outcome, wake_at=sql.value(query, key))
    has_ended = leases.end(sql, now, lease, outcome, keep_owner)
    if has_ended and outcome.status in (JobStatus.DONE, JobStatus.CANCELLED):
        job_has_ended(sql, lease.job_id)
    return has_ended


def job_has_ended(sql: Sql, job_id: int) -> None:
    if sql.run("UPDATE waits SET has_news = 1 WHERE other_id = ?", (job_id,)):
        queue.wake_parked(sql, "id IN (SELECT job_id FROM waits WHERE other_id = ?)", job_id)


def time_out(sql: Sql, now: float, job_id: int) -> None:
    """Bring each of the job's deadlines forward to now."""
    query = f"UPDATE waits SET deadline = ?, is_span = 0 WHERE job_id = ? AND {_OPEN}"
    sql.run(query, (now, job_id))


def move_sleeps(sql: Sql, job_id: int, until: float) -> None:
    query = "UPDATE waits SET deadline = ?, is_span = 0 WHERE job_id = ? AND kind = 'sleep'"
    sql.run(query, (until, job_id))
    first = f"SELECT min(deadline) FROM waits WHERE job_id = ?1 AND {_OPEN}"
    sql.run(f"UPDATE jobs SET wake_at = ({first}) WHERE id = ?1", (job_id,))


def drop_forgotten(sql: Sql, job_id: int) -> None:
    """A step that is forgotten gives up its deadline, and its event."""
    sql.run(
        """DELETE FROM waits
        WHERE job_id = ?1 AND path NOT IN (SELECT path FROM steps WHERE job_id = ?1)""",
        (job_id,),
    )


def follow_clock(sql: Sql, now: float, jump: float | None = None) -> None:
    """Each span keeps the time that it had left. With no `jump`, the clock was set back unseen."""
    spans = f"is_span AND {_OPEN}"
    if jump is None:
        moved = sql.run(
            f"""UPDATE waits SET deadline = ?1 + deadline - began_at, began_at = ?1
            WHERE {spans} AND began_at > ?1""",
            (now,),
        )
    else:
        moved = sql.run(
            f"""UPDATE waits SET deadline = deadline + ?2, began_at = began_at + ?2
            WHERE {spans} AND began_at NOT BETWEEN ?1 - 1 AND ?1 + 1""",
            (now, jump),
        )
    if moved:
        sql.run(
            f"""UPDATE jobs SET wake_at = (SELECT min(deadline) FROM waits
                WHERE job_id = jobs.id AND {_OPEN} AND waits.fence = jobs.fence - 1)
            WHERE wake_at IS NOT NULL AND ({queue.IN_A_WAIT} OR reason = 'review')"""
        )


def behind_stopped_jobs(sql: Sql) -> list[Row]:
    """By site: the jobs that wait for one that has failed or is held, and the first such pair."""
    return sql.rows(
        """SELECT groups.*, job_id, other_id, status, reason FROM (
            SELECT waits.site, count(DISTINCT job_id) AS jobs, min(waits.id) AS first_id
            FROM waits INDEXED BY waits_other_id
            CROSS JOIN jobs AS other ON other.id = other_id
            CROSS JOIN jobs AS waiter ON waiter.id = job_id
            WHERE other_id IS NOT NULL AND waiter.status = 'queued'
            AND (other.status = 'failed' OR other.status = 'quarantined') GROUP BY waits.site
        ) AS groups CROSS JOIN waits ON waits.id = first_id CROSS JOIN jobs ON jobs.id = other_id"""
    )
