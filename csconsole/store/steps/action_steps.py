"""The steps that change the world outside their job, and the marks that edits and redos leave."""

import json
from collections.abc import Iterable

from csconsole.store.jobs import leases
from csconsole.store.schema.jobs import Steps
from csconsole.store.sql import Row, Sql
from csconsole.values.records import KEPT, Lease
from csconsole.values.states import StepState
from csconsole.values.step_rules import ACTION_KINDS, as_sql


def begun(sql: Sql, job_id: int) -> list[Row]:
    """The job's actions that have happened or may have, in the job's order."""
    return sql.rows(
        f"""SELECT id, path, kind, state, detail, shown, result, finished_at, corrected FROM steps
        WHERE job_id = ? AND kind IN {as_sql(ACTION_KINDS)}
        AND state IN ('done', 'acting') ORDER BY id""",
        (job_id,),
    )


def mark_for_update(sql: Sql, job_id: int, from_path: str) -> None:
    """An action in doubt is marked too, since it may turn out to have happened."""
    sql.run(
        """UPDATE steps SET update_due = 1
        WHERE job_id = ?1 AND id >= (SELECT id FROM steps WHERE job_id = ?1 AND path = ?2)
        AND kind = 'once' AND state IN ('done', 'acting') AND corrected IS NOT 'retracted'""",
        (job_id, from_path),
    )


def allow_overwrite(sql: Sql, job_id: int, path: str) -> None:
    """For a step that is held with a difference."""
    step = (Steps.job_id == job_id) & (Steps.path == path)
    shown = json.loads(sql.value(Steps.select(Steps.shown).where(step))) | {"released": True}
    sql.run(Steps.update(state=StepState.OPEN, shown=json.dumps(shown)).where(step))


def note_machine(sql: Sql, job_id: int, path: str) -> None:
    """Its `act` is about to begin here, and only this machine will see when that has ended."""
    if sql.machine:
        query = "UPDATE steps SET machine = ? WHERE job_id = ? AND path = ?"
        sql.run(query, (sql.machine, job_id, path))


def other_machine(sql: Sql, job_id: int, path: str) -> str | None:
    """The machine on which its `act` last began, unless that is this one."""
    query = "SELECT machine FROM steps WHERE job_id = ? AND path = ?"
    machine: str | None = sql.value(query, (job_id, path))
    return None if machine == sql.machine else machine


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
