"""The steps that change the world outside their job, and the marks that edits and redos leave."""

import json
from collections.abc import Iterable

from csconsole.store.jobs import leases
from csconsole.store.schema.job_tables import Steps
from csconsole.store.sql import Row, Sql
from csconsole.values.records import Lease
from csconsole.values.states import StepKind, StepState
from csconsole.values.step_rules import ACTION_KINDS, as_sql


def begun(sql: Sql, job_id: int, kinds: tuple[StepKind, ...] = ACTION_KINDS) -> list[Row]:
    """The job's actions that have happened or may have, in the job's order."""
    return sql.rows(
        f"""SELECT id, path, kind, state, detail, shown, result, finished_at, corrected, preparatory
        FROM steps WHERE job_id = ? AND kind IN {as_sql(kinds)}
        AND state IN ('done', 'acting') ORDER BY id""",
        (job_id,),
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

    A reason of None says that the job has reached them again.
    """
    leases.hold(sql, now, lease)
    if reason is None:
        reached(sql, lease.job_id, paths)
    else:
        query = "UPDATE steps SET reason = ? WHERE job_id = ? AND path = ?"
        sql.run_many(query, [(reason, lease.job_id, path) for path in paths])


def reached(sql: Sql, job_id: int, paths: Iterable[str]) -> None:
    """These steps move behind all others, since `retry --from` goes by that order."""
    sql.run_many(
        """UPDATE steps SET reason = iif(reason IN ('skipped', 'waived'), NULL, reason),
            id = (SELECT max(id) + 1 FROM steps),
            detail = iif(kept > 0 AND state = 'done', NULL, detail), kept = 0
        WHERE job_id = ? AND path = ?""",
        [(job_id, path) for path in paths],
    )
