"""The crashes that each job has seen since it last stored a step."""

import json
from collections.abc import Iterable

from csconsole.store.jobs.leases import CRASHES_TO_SUSPECT
from csconsole.store.pauses import PAUSED
from csconsole.store.schema.job_tables import READY
from csconsole.store.sql import Row, Sql
from csconsole.values.records import Lease, LeasedJob
from csconsole.values.states import Reason

# One death may be a power cut. Only a second with the same job in flight makes it a suspect.
_SUSPECT = f"crashes >= {CRASHES_TO_SUSPECT} AND (status = 'queued' OR status = 'running')"


def suspects(sql: Sql) -> dict[int, str]:
    """Those of the open jobs, each with its pipeline."""
    rows = sql.rows(f"SELECT id, pipeline FROM jobs WHERE {_SUSPECT}")
    return {row["id"]: row["pipeline"] for row in rows}


def still_suspects(sql: Sql, job_ids: Iterable[int]) -> list[Row]:
    """Each with its `id` and `pipeline`, and whether it `can_run` now."""
    return sql.rows(
        f"""SELECT jobs.id, pipeline, status = 'running' OR ({READY} AND NOT {PAUSED}) AS can_run
        FROM json_each(?) CROSS JOIN jobs ON jobs.id = value WHERE {_SUSPECT}""",
        (json.dumps(list(job_ids)),),
    )


def quarantined_at(sql: Sql, moment: float) -> list[tuple[LeasedJob, str]]:
    """The jobs that a takeover put in quarantine then, each with why. Their input is left out."""
    rows = sql.rows(
        "SELECT * FROM jobs WHERE status = 'quarantined' AND reason = ? AND updated_at = ?",
        (Reason.CRASHED, moment),
    )
    return [(_as_leased(row, moment), row["detail"]) for row in rows]


def _as_leased(row: Row, moment: float) -> LeasedJob:
    lease = Lease(row["id"], row["fence"])
    return LeasedJob(lease, row["pipeline"], row["site"], row["key"], "", False, moment)


def clear(sql: Sql, lease: Lease) -> None:
    sql.run(
        """UPDATE jobs SET crashes = 0, own_crashes = 0
        WHERE id = ? AND fence = ? AND crashes + own_crashes > 0""",
        (lease.job_id, lease.fence),
    )


def count_own(sql: Sql, lease: Lease) -> int:
    """The job's own process has died. Returns how often it has."""
    sql.run(
        "UPDATE jobs SET own_crashes = own_crashes + 1 WHERE id = ? AND fence = ?",
        (lease.job_id, lease.fence),
    )
    times: int = sql.value("SELECT own_crashes FROM jobs WHERE id = ?", (lease.job_id,))
    return times
