"""The processes that own jobs and calls, and what becomes of their work when they go."""

import json
from collections.abc import Mapping
from typing import Any

from csconsole.store import conditions, events, ledger
from csconsole.store.cluster import where
from csconsole.store.jobs.leases import CRASHES_TO_SUSPECT
from csconsole.store.schema.job_tables import Jobs, Steps
from csconsole.store.schema.operation_tables import Processes
from csconsole.store.sql import Row, Sql
from csconsole.store.waits import limits, step_waits
from csconsole.values.records import Lease, Outcome
from csconsole.values.states import JobStatus, ProcessState, Reason, StepState

ENGINE = "engine"
DIRECT = "direct"
_ALIVE = "state IN ('running', 'stopping')"


def register(
    sql: Sql, now: float, kind: str, pid: int, code: Mapping[str, str], member: str | None = None
) -> int:
    return sql.insert(
        """INSERT INTO processes (kind, pid, state, started_at, renewed_at, code, heartbeats,
            machine, member) VALUES (?, ?, 'running', ?3, ?3, ?, '{}', ?, ?)""",
        (kind, pid, now, json.dumps(code), sql.machine, member),
    )


def is_local(machine: str | None, process: Row) -> bool:
    """Whether its pid means anything on that machine."""
    return process["machine"] in (None, machine)


def named(process: Row) -> str:
    if process["member"]:
        return where(process["machine"], json.loads(process["member"])["pid"])
    return f"pid {process['pid']}"


def by_id(sql: Sql, process_id: int) -> Row:
    return sql.rows("SELECT * FROM processes WHERE id = ?", (process_id,))[0]


def renew(sql: Sql, now: float, process_id: int, heartbeats: Mapping[str, Any]) -> None:
    """A process that was declared dead counts as running again, but its leases stay lost."""
    sql.run(
        """UPDATE processes SET renewed_at = ?, heartbeats = ?,
        state = iif(state = 'died', 'running', state) WHERE id = ?""",
        (now, json.dumps(heartbeats), process_id),
    )


def begin_stopping(sql: Sql, process_id: int) -> None:
    """After this, the process's death is not counted as a crash of its jobs."""
    sql.run(Processes.update(state=ProcessState.STOPPING).where(Processes.id == process_id))


def living(sql: Sql, kind: str) -> list[Row]:
    """The processes that have not been retired. The caller must check whether they are alive."""
    return sql.rows(f"SELECT * FROM processes WHERE {_ALIVE} AND kind = ?", (kind,))


def others(sql: Sql, process_id: int) -> list[Row]:
    """Of either kind: on PostgreSQL, an engine that was taken for dead may have woken up."""
    return sql.rows(f"SELECT * FROM processes WHERE {_ALIVE} AND id != ?", (process_id,))


def last_engine(sql: Sql) -> Row | None:
    return sql.row(f"SELECT * FROM processes WHERE kind = '{ENGINE}' ORDER BY id DESC LIMIT 1")


def code_first_loaded(sql: Sql, process_id: int) -> float:
    """When the first process started that had the same pipeline files as this one."""
    started_at: float = sql.value(
        """SELECT min(started_at) FROM processes
        WHERE code = (SELECT code FROM processes WHERE id = ?)""",
        (process_id,),
    )
    return started_at


def expire(sql: Sql, now: float, seen: Row, max_attempts: int, gone: bool = True) -> None:
    """Retire a silent process, unless it has renewed or left since it was seen.

    Unless its pid is `gone` it may only be suspended. `gone` changes nothing but the wording.
    """
    unchanged = f"SELECT 1 FROM processes WHERE id = ? AND renewed_at = ? AND {_ALIVE}"
    if sql.value(unchanged, (seen["id"], seen["renewed_at"])):
        retire(sql, now, seen["id"], max_attempts, gone)


def retire(sql: Sql, now: float, process_id: int, max_attempts: int, gone: bool = True) -> None:
    """End every lease and reservation of a process that has stopped or died."""
    process = by_id(sql, process_id)
    died = process["state"] == ProcessState.RUNNING
    state = ProcessState.DIED if died else ProcessState.STOPPED
    sql.run(Processes.update(state=state, heartbeats="{}").where(Processes.id == process_id))
    ledger.write_off(sql, now, process_id)
    limits.end_those_of_process(sql, now, process_id)
    if process["kind"] == ENGINE:
        events.add(sql, now, state, f"The engine ({named(process)}) {state}.")
        conditions.drop_those_of(sql, process_id)
    for job in sql.rows(Jobs.select().where(Jobs.owner == process_id)):
        if process["kind"] == DIRECT:
            # It may be between two runs, and must not be left for the engine to find.
            sql.run(
                Jobs.update(status=JobStatus.RUNNING).where(
                    Jobs.id == job["id"], Jobs.status == JobStatus.QUEUED
                )
            )
            how = "died" if gone else f"(pid {process['pid']}) fell silent"
            outcome = _orphaned(sql, job, died, how if died else "was interrupted")
        else:
            outcome = _crashed(sql, job, max_attempts) if died else Outcome(JobStatus.QUEUED)
        step_waits.end_run(sql, now, Lease(job["id"], job["fence"]), outcome)


def _crashed(sql: Sql, job: Row, max_attempts: int) -> Outcome:
    crashes = job["crashes"] + 1
    sql.run(Jobs.update(crashes=crashes).where(Jobs.id == job["id"]))
    if crashes - CRASHES_TO_SUSPECT < max_attempts:
        return Outcome(
            JobStatus.QUEUED, detail="The engine died while it ran. No attempt was used."
        )
    detail = (
        f"The engine died {crashes} times while this job ran, with no step stored in between. "
        "Look for os._exit, a segfault or a lack of memory in its next step."
    )
    return Outcome(JobStatus.QUARANTINED, Reason.CRASHED, detail)


def _orphaned(sql: Sql, job: Row, died: bool, how: str) -> Outcome:
    what = f"Its `run` command {how}"
    acting = sql.value(
        Steps.select(Steps.path).where(Steps.job_id == job["id"], Steps.state == StepState.ACTING)
    )
    if acting:
        detail = f'{what} in "{acting}", which may or may not have happened.'
        return Outcome(JobStatus.QUARANTINED, Reason.UNKNOWN_OUTCOME, detail, acting)
    return (
        Outcome(JobStatus.FAILED, Reason.ERROR, f"{what}.")
        if died
        else Outcome(JobStatus.CANCELLED, None, f"{what}.")
    )
