"""The steps that change the world outside their job, and the marks that edits and redos leave."""

from collections.abc import Iterable

from csconsole.records import ACTION_KINDS, KEPT, Lease
from csconsole.store.jobs import leases
from csconsole.store.schema.jobs import Steps
from csconsole.store.sql import Row, Sql


def begun(sql: Sql, job_id: int) -> list[Row]:
    """The job's actions that have happened or may have, in the job's order."""
    return sql.rows(
        f"""SELECT id, path, kind, state, detail, result FROM steps
        WHERE job_id = ? AND kind IN {ACTION_KINDS} AND state IN ('done', 'acting') ORDER BY id""",
        (job_id,),
    )


def position(sql: Sql, job_id: int, path: str) -> int | None:
    query = Steps.select(Steps.id).where(Steps.job_id == job_id, Steps.path == path)
    step_id: int | None = sql.value(query)
    return step_id


def mark(sql: Sql, now: float, lease: Lease, paths: Iterable[str], reason: str | None) -> None:
    """Mark actions as `skipped`, or as `waived`, which means that the job need not reach them.

    A reason of None clears the mark, because the job has reached the action again. A kept step then
    moves behind those that were redone, since `retry --from` goes by that order.
    """
    leases.hold(sql, now, lease)
    if reason:
        change, value = "reason = ?3", reason
    else:
        change = """reason = iif(reason IN ('skipped', 'waived'), NULL, reason),
            id = iif(detail IS ?3, (SELECT max(id) + 1 FROM steps), id),
            detail = nullif(detail, ?3)"""
        value = KEPT
    sql.run_many(
        f"UPDATE steps SET {change} WHERE job_id = ?1 AND path = ?2",
        [(lease.job_id, path, value) for path in paths],
    )
