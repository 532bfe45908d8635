"""The steps that change the world outside their job, and the marks that edits and redos leave."""

from collections.abc import Iterable

from csconsole.store import events
from csconsole.store.jobs import leases
from csconsole.store.jobs.leases import Lease
from csconsole.store.sql import Row, Sql

KINDS = ("once", "enqueue")
# The `detail` of a step that `retry --from` did not forget, until the job reaches it again.
KEPT = "Kept when the job was redone."


def begun(sql: Sql, job_id: int) -> list[Row]:
    """The job's actions that have happened or may have, in the job's order."""
    return sql.rows(
        f"""SELECT id, path, kind, state, detail, result FROM steps
        WHERE job_id = ? AND kind IN {KINDS} AND state IN ('done', 'acting') ORDER BY id""",
        (job_id,),
    )


def position(sql: Sql, job_id: int, path: str) -> int | None:
    step_id: int | None = sql.value(
        "SELECT id FROM steps WHERE job_id = ? AND path = ?", (job_id, path)
    )
    return step_id


def mark(sql: Sql, now: float, lease: Lease, paths: Iterable[str], reason: str) -> None:
    """`skipped` until a release makes it `waived`, after which the job need not pass it."""
    leases.hold(sql, now, lease)
    sql.run_many(
        "UPDATE steps SET reason = ? WHERE job_id = ? AND path = ?",
        [(reason, lease.job_id, path) for path in paths],
    )


def clear_marks(sql: Sql, now: float, lease: Lease, path: str) -> None:
    """The job has reached this step again, so a later edit that skips it is a new question.

    A kept step also moves behind those that were redone, since `retry --from` goes by that order.
    """
    leases.hold(sql, now, lease)
    sql.run(
        """UPDATE steps SET reason = iif(reason IN ('skipped', 'waived'), NULL, reason),
            id = iif(detail IS ?3, (SELECT max(id) + 1 FROM steps), id), detail = nullif(detail, ?3)
        WHERE job_id = ?1 AND path = ?2""",
        (lease.job_id, path, KEPT),
    )


def log(sql: Sql, now: float, job_id: int, site: str, path: str, message: str) -> None:
    """Not fenced, since what an action did is worth knowing whoever owns the job now."""
    events.add(sql, now, "log", message, job_id=job_id, site=site, step=path)
