"""The jobs of a batch that may have been bought, and cannot be found. They wait for a person."""

from typing import NamedTuple

from csconsole.errors import Refused
from csconsole.store import events
from csconsole.store.batches import batches
from csconsole.store.jobs import leases
from csconsole.store.sql import Row, Sql
from csconsole.store.watch import outbox
from csconsole.text import count
from csconsole.values.records import BATCH, IN_A_BATCH, Outcome
from csconsole.values.states import BatchState, JobStatus, Reason

ADVICE = "The engine keeps looking. Resolving one job settles the whole batch."

_JOBS = "batch_requests JOIN jobs ON jobs.id = job_id WHERE batch_id = ?1 AND path IS NOT NULL"
_HELD = f"SELECT jobs.id FROM {_JOBS} AND reason = '{Reason.UNKNOWN_OUTCOME}' AND step = path"


class Resolved(NamedTuple):
    job_ids: list[int]
    news: str


def hold_jobs(sql: Sql, now: float, batch: Row, limit: int) -> None:
    query = f"SELECT job_id, jobs.site, path FROM {_JOBS} AND waits_for = '{BATCH}' LIMIT ?2"
    waiting = {job["job_id"]: job for job in sql.rows(query, (batch["id"], limit))}
    for job_id, job in waiting.items():
        held = Outcome(JobStatus.QUARANTINED, Reason.UNKNOWN_OUTCOME, batch["detail"], job["path"])
        sql.run(
            """UPDATE jobs SET status = ?, reason = ?, detail = ?, step = ?, waits_for = NULL,
            updated_at = ? WHERE id = ?""",
            (held.status, held.reason, held.detail, held.step, now, job_id),
        )
        leases.log_outcome(sql, now, job_id, job["site"], held)
        outbox.note_stopped(sql, now, job_id, held.status)


def has_jobs_to_hold(sql: Sql, batch_id: int) -> bool:
    return bool(sql.value(f"SELECT 1 FROM {_JOBS} AND waits_for = '{BATCH}' LIMIT 1", (batch_id,)))


def release_jobs(sql: Sql, now: float, batch_id: int) -> list[int]:
    return _move_held(
        sql, now, batch_id, Outcome(JobStatus.QUEUED, Reason.BATCH, IN_A_BATCH, waits_for=BATCH)
    )


def release_job(sql: Sql, now: float, request: Row) -> None:
    """For an answer that turns up after all."""
    sql.run(
        f"""UPDATE jobs SET status = 'queued', reason = ?1, waits_for = ?1, updated_at = ?2
        WHERE id = ?3 AND reason = '{Reason.UNKNOWN_OUTCOME}' AND step = ?4""",
        (BATCH, now, request["job_id"], request["path"]),
    )


def batch_of(sql: Sql, job_id: int, path: str | None) -> int | None:
    """The missing batch that has this step's request."""
    batch_id: int | None = sql.value(
        """SELECT batch_id FROM batch_requests JOIN batches ON batches.id = batch_id
        WHERE job_id = ? AND path = ? AND state = 'missing'""",
        (job_id, path),
    )
    return batch_id


def resolve(sql: Sql, now: float, job: Row, happened: bool, result: str) -> Resolved | None:
    """Settle the whole batch that this job is held for. None if it is held for something else."""
    batch_id = batch_of(sql, job["id"], job["step"])
    if batch_id is None or job["reason"] != Reason.UNKNOWN_OUTCOME:
        return None
    if result != "null":
        raise Refused(f"Job {job['id']} is held for a whole batch, which takes no result.")
    said = f"Resolved: its batch was {'bought' if happened else 'not bought'}."
    was = {"status": job["status"], "reason": job["reason"]}
    events.add(
        sql, now, "resolve", said, job_id=job["id"], site=job["site"], by_operator=True, data=was
    )
    batches.change(sql, batch_id, state=BatchState.GIVEN_UP if happened else BatchState.FILLING)
    if not happened:
        ids = release_jobs(sql, now, batch_id)
        said = f"The batch was not bought. The calls of {count(len(ids), 'job')} go in another."
        return Resolved(ids, said)
    why = "Its batch was bought, but the answers were lost. A retry buys them again."
    ids = _move_held(sql, now, batch_id, Outcome(JobStatus.FAILED, Reason.ERROR, why))
    said = f"The batch was bought, and stays booked. {count(len(ids), 'job')} failed without it."
    return Resolved(ids, f"{said} A retry buys the answers again.")


def _move_held(sql: Sql, now: float, batch_id: int, to: Outcome) -> list[int]:
    moved = sql.rows(
        f"""UPDATE jobs SET status = ?2, reason = ?3, detail = ?4, waits_for = ?5, updated_at = ?6
        WHERE id IN ({_HELD}) RETURNING id""",
        (batch_id, to.status, to.reason, to.detail, to.waits_for, now),
    )
    return [job["id"] for job in moved]
