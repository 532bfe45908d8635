"""One job, one owner: taking a lease, writing under it, and giving it up.

Taking a lease and ending it each raise the job's fence, and every write under a lease names the
fence that it was given. An operator's cancel or quarantine changes only the status, so the step in
flight is still stored, and nobody can take the job until its owner has let go.

These run for every job and step, so they do without RETURNING and IN, for each of which SQLite
builds a temporary table. Values are bound by number, which is quicker than by name.
"""

from collections.abc import Container

from csconsole.store import events
from csconsole.store.sql import Sql
from csconsole.text import redact
from csconsole.values.records import Lease, LeasedJob, LeaseLost, NotAdmitted, Outcome
from csconsole.values.states import JobStatus, Reason
from csconsole.values.step_rules import ACTION_KINDS, as_sql

CRASHES_TO_SUSPECT = 2
_ACTIONS = as_sql(ACTION_KINDS)
_IS_PAUSED = """(EXISTS (SELECT 1 FROM pauses WHERE pauses.site = '')
    OR EXISTS (SELECT 1 FROM pauses WHERE pauses.site = jobs.site))"""
_HOLD = """UPDATE jobs SET updated_at = ?1, attempts = max(attempts, ?2), code = coalesce(?4, code),
        crashes = iif(?3, 0, crashes), own_crashes = iif(?3, 0, own_crashes)
    WHERE id = ?5 AND fence = ?6"""
_HOLD_IF_ADMITTED = f"{_HOLD} AND status = 'running' AND NOT {_IS_PAUSED}"
_END = f"""UPDATE jobs SET status = ?4, reason = ?5, detail = ?6, step = ?7, wake_at = ?8,
        waits_for = ?9, updated_at = ?10, fence = fence + 1,
        owner = iif(?3 AND ?4 = 'queued', owner, NULL),
        routine = ?4 = 'done' AND schedule IS NOT NULL AND tokens = 0 AND NOT EXISTS (
            SELECT 1 FROM steps WHERE job_id = ?1 AND kind IN {_ACTIONS})
    WHERE id = ?1 AND fence = ?2 AND status = 'running'"""


def take(
    sql: Sql, now: float, job_id: int, owner: int, isolated: Container[str] = ()
) -> LeasedJob | None:
    """`isolated` has the pipelines whose runs get a process of their own."""
    if not sql.run(
        """UPDATE jobs SET status = 'running', owner = ?1, fence = fence + 1, updated_at = ?2,
            reason = NULL, detail = NULL, step = NULL, wake_at = NULL, waits_for = NULL
        WHERE id = ?3 AND status = 'queued' AND coalesce(owner, ?1) = ?1""",
        (owner, now, job_id),
    ):
        return None
    job = _leased(sql, now, job_id, isolated)
    message = "Resumed" if job.lease.fence > 1 else "Started"
    message += " in a process of its own." if job.isolated else "."
    events.add(sql, now, "started", message, job_id=job_id, site=job.site)
    return job


def delivered(sql: Sql, now: float, lease: Lease, owner: int, isolated: bool) -> LeasedJob | None:
    """The job that another process has leased to this one, unless that lease has ended."""
    query = "SELECT pipeline FROM jobs WHERE id = ? AND fence = ? AND owner = ?"
    if pipeline := sql.value(query, (lease.job_id, lease.fence, owner)):
        return _leased(sql, now, lease.job_id, [pipeline] if isolated else [])
    return None


def _leased(sql: Sql, now: float, job_id: int, isolated: Container[str]) -> LeasedJob:
    ((fence, pipeline, site, key, dry_run, input, batch, retracted),) = sql.rows(
        """SELECT fence, pipeline, site, key, dry_run, input, batch, retracted
        FROM jobs JOIN job_data ON job_id = id WHERE id = ?""",
        (job_id,),
    )
    lease, is_isolated = Lease(job_id, fence), pipeline in isolated
    how = (bool(dry_run), now, is_isolated, bool(batch), bool(retracted))
    return LeasedJob(lease, pipeline, site, key, input, *how)


def is_held(sql: Sql, lease: Lease) -> bool:
    query = "SELECT 1 FROM jobs WHERE id = ? AND fence = ?"
    return bool(sql.value(query, (lease.job_id, lease.fence)))


def admit(sql: Sql, lease: Lease, ignore_pauses: bool = False) -> None:
    """Raise unless the job may begin new work. It runs before every step, attempt and act."""
    job = sql.row(
        f"SELECT status, {_IS_PAUSED} AS paused FROM jobs WHERE id = ? AND fence = ?",
        (lease.job_id, lease.fence),
    )
    if job is None:
        raise LeaseLost
    if job["status"] != JobStatus.RUNNING or (job["paused"] and not ignore_pauses):
        raise NotAdmitted


def hold(
    sql: Sql,
    now: float,
    lease: Lease,
    *,
    attempts: int = 0,
    stored: bool = False,
    code: str | None = None,
) -> bool:
    """Check the fence before a write. Returns whether the job may also begin new work.

    A `stored` step is progress, so it resets the crash count.
    """
    values = (now, attempts, stored, code, lease.job_id, lease.fence)
    if sql.run(_HOLD_IF_ADMITTED, values):
        return True
    if not sql.run(_HOLD, values):
        raise LeaseLost
    return False


def end(sql: Sql, now: float, lease: Lease, outcome: Outcome, keep_owner: bool = False) -> bool:
    """Give up the lease. Returns False if it was lost, or an operator has changed the status."""
    held = (lease.job_id, lease.fence, keep_owner)
    why = (outcome.reason, outcome.detail and redact(outcome.detail), outcome.step)
    if not sql.run(_END, (*held, outcome.status, *why, outcome.wake_at, outcome.waits_for, now)):
        sql.run(
            """UPDATE jobs SET owner = iif(?3 AND status = 'queued', owner, NULL),
            fence = fence + 1 WHERE id = ?1 AND fence = ?2""",
            held,
        )
        return False
    if outcome.result or outcome.traceback:
        sql.run(
            "UPDATE job_data SET result = ?, traceback = ? WHERE job_id = ?",
            (outcome.result, outcome.traceback and redact(outcome.traceback), lease.job_id),
        )
    site = sql.value("SELECT site FROM jobs WHERE id = ?", (lease.job_id,))
    log_outcome(sql, now, lease.job_id, site, outcome)
    return True


def log_outcome(sql: Sql, now: float, job_id: int, site: str, outcome: Outcome) -> None:
    kind = "waiting" if outcome.status == JobStatus.QUEUED else outcome.status
    message = outcome.detail or ("Done." if kind == JobStatus.DONE else "Handed back to the queue.")
    # A backlog behind a tight cap wakes and waits often; one line a job and day says enough.
    mark = (
        f"{outcome.reason} {now // 86_400}"
        if outcome.reason in (Reason.CAP, Reason.RATE_LIMIT, Reason.LIMIT)
        else None
    )
    data = {"reason": outcome.reason} if outcome.reason else None
    events.add(
        sql, now, kind, message, job_id=job_id, site=site, step=outcome.step, mark=mark, data=data
    )
