"""Jobs as the operator sees them."""

from dataclasses import dataclass
from typing import Any

from csconsole.store.pauses import PAUSED
from csconsole.store.schema import STATUSES
from csconsole.store.sql import Row, Sql

# A pause is not written on each job that it holds, or pausing a backlog would rewrite it all.
REASON = f"iif(status = 'queued' AND {PAUSED}, 'pause', reason)"
COLUMNS = f"""jobs.id, key, pipeline, site, status, {REASON} AS reason, detail, step, priority,
    wake_at, attempts, tokens, cost, schedule, parent_id, routine, pruned, created_at, updated_at,
    dry_run, jobs.code"""


@dataclass(frozen=True)
class JobFilter:
    status: str | None = None
    reason: str | None = None
    site: str | None = None
    pipeline: str | None = None
    since: float | None = None  # last changed at or after


def newest(
    sql: Sql, wanted: JobFilter, limit: int, before_id: int | None = None, with_data: bool = False
) -> list[Row]:
    tests = {
        "status": "status = :status",
        "reason": f"{REASON} = :reason",
        "site": "site = :site",
        "pipeline": "+pipeline = :pipeline",  # its index would find them out of order
        "since": "updated_at >= :since",
        "before": "jobs.id < :before",
    }
    values: dict[str, Any] = {**vars(wanted), "before": before_id, "limit": limit}
    where = " AND ".join(test for name, test in tests.items() if values[name] is not None) or "1"
    ids = f"SELECT id FROM jobs WHERE {where} ORDER BY id DESC LIMIT :limit"
    if wanted.status:
        # The index of statuses is in order only within routine jobs, and within the others.
        halves = (ids.replace("WHERE", f"WHERE routine = {flag} AND", 1) for flag in (0, 1))
        ids = " UNION ALL ".join(f"SELECT * FROM ({half})" for half in halves)
    data = (", input, result", "JOIN job_data ON job_id = jobs.id") if with_data else ("", "")
    return sql.rows(
        f"""SELECT {COLUMNS} {data[0]} FROM jobs {data[1]}
        WHERE jobs.id IN ({ids}) ORDER BY jobs.id DESC LIMIT :limit""",
        values,
    )


def whole(sql: Sql, job_id: int) -> dict[str, list[Row]]:
    """Everything stored about one job, by table."""
    job = f"""SELECT {COLUMNS}, input, result, traceback
        FROM jobs JOIN job_data ON job_id = jobs.id WHERE jobs.id = ?"""
    return {
        "job": sql.rows(job, (job_id,)),
        **{
            table: sql.rows(f"SELECT * FROM {table} WHERE job_id = ? ORDER BY id", (job_id,))
            for table in ("steps", "attempts", "calls", "events")
        },
    }


def counts(sql: Sql) -> dict[str, int]:
    found = sql.rows("SELECT status, sum(jobs) FROM job_counts GROUP BY status")
    return dict.fromkeys(STATUSES, 0) | dict(map(tuple, found))


def held(sql: Sql) -> list[Row]:
    """How many jobs are queued or quarantined, by site and reason, with one of their details."""
    return sql.rows(
        f"""SELECT status, {REASON} AS why, site, count(*) AS jobs, min(id) AS first_id, detail
        FROM jobs WHERE status IN ('queued', 'quarantined') AND owner IS NULL
        GROUP BY status, why, site"""
    )
