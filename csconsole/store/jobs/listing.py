"""Jobs as the operator sees them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from csconsole.store.jobs.queue import IN_A_WAIT
from csconsole.store.pauses import PAUSED
from csconsole.store.sql import Row, Sql
from csconsole.values.states import JobStatus

# A pause is not written on each job that it holds, or pausing a backlog would rewrite it all.
REASON = f"iif(status = 'queued' AND {PAUSED}, 'pause', reason)"
COLUMNS = f"""jobs.id, key, pipeline, site, status, {REASON} AS reason, detail, step, priority,
    wake_at, attempts, tokens, cost, schedule, parent_id, routine, pruned, created_at, updated_at,
    dry_run, jobs.code, label"""


@dataclass(frozen=True)
class JobFilter:
    status: str | None = None
    reason: str | None = None
    site: str | None = None
    pipeline: str | None = None
    since: float | None = None  # last changed at or after
    until: float | None = None  # last changed before
    label: str | None = None
    code: str | None = None  # the version of any of its steps
    contains: str | None = None
    in_sources: bool = True  # `contains` also reads what a job fetched for its model.
    dry_run: bool | None = None


_TESTS = {
    "status": "status = :status",
    "site": "site = :site",
    "pipeline": "pipeline = :pipeline",
    "since": "updated_at >= :since",
    "until": "updated_at < :until",
    "label": "label = :label",
    "dry_run": "dry_run = :dry_run",
    "reason": f"{REASON} = :reason",
    "code": """EXISTS (SELECT 1 FROM steps INDEXED BY steps_code
        WHERE steps.code = :code AND steps.job_id = jobs.id)""",
}


def conditions(wanted: JobFilter) -> str:
    """The filter, but for `contains`, as SQL on `jobs`. Its values are `vars(wanted)`."""
    tests = [test for name, test in _TESTS.items() if getattr(wanted, name) is not None]
    return " AND ".join(tests) or "TRUE"


def page(sql: Sql, ids: Sequence[int], wanted: JobFilter, with_data: bool = False) -> list[Row]:
    """These jobs in this order, without those that no longer pass the filter."""
    data = (", input, result", "JOIN job_data ON job_id = jobs.id") if with_data else ("", "")
    rows = sql.rows(
        f"""SELECT {COLUMNS} {data[0]} FROM jobs NOT INDEXED {data[1]}
        WHERE jobs.id IN (SELECT value FROM json_each(:ids)) AND {conditions(wanted)}""",
        {**vars(wanted), "ids": json.dumps(ids)},
    )
    by_id = {row["id"]: row for row in rows}
    return [by_id[job_id] for job_id in ids if job_id in by_id]


def with_step(sql: Sql, ids: Sequence[int], path: str) -> set[int]:
    query = "SELECT job_id FROM steps WHERE job_id IN (SELECT value FROM json_each(?)) AND path = ?"
    return {row[0] for row in sql.rows(query, (json.dumps(ids), path))}


def data_size(sql: Sql, job_id: int) -> int:
    """The characters of its input and result."""
    query = "SELECT length(input) + coalesce(length(result), 0) FROM job_data WHERE job_id = ?"
    return sql.value(query, (job_id,)) or 0


def whole(sql: Sql, job_id: int, columns: Mapping[str, str] = {}) -> dict[str, list[Row]]:
    """Everything stored about one job, by table. `columns` may say what to select of some."""
    job = f"""SELECT {COLUMNS}, input, result, traceback
        FROM jobs JOIN job_data ON job_id = jobs.id WHERE jobs.id = ?"""
    rows = "SELECT {} FROM {} WHERE job_id = ? ORDER BY id".format
    return {
        "job": sql.rows(job, (job_id,)),
        **{
            table: sql.rows(rows(columns.get(table, "*"), table), (job_id,))
            for table in ("steps", "attempts", "calls", "events")
        },
    }


def counts(sql: Sql) -> dict[str, int]:
    found = sql.rows("SELECT status, sum(jobs) FROM job_counts GROUP BY status")
    return dict.fromkeys(JobStatus, 0) | dict(map(tuple, found))


def parked(sql: Sql) -> dict[str, int]:
    """By site: how many of the queued jobs are in a wait. It reads only an index."""
    query = (
        f"SELECT site, count(*) FROM jobs INDEXED BY jobs_in_line WHERE {IN_A_WAIT} GROUP BY site"
    )
    return dict(map(tuple, sql.rows(query)))


def linked(sql: Sql, job_id: int, most: int) -> tuple[list[Row], list[Row]]:
    """The first of the jobs that it waits or has waited for, and of the others that it started."""
    query = "SELECT shown FROM steps WHERE job_id = ? AND kind = 'wait_for_job' AND shown NOT NULL"
    shown = sql.rows(f"{query} ORDER BY state = 'done', id LIMIT ?", (job_id, most))
    awaited = [*dict.fromkeys(json.loads(row[0])["job_id"] for row in shown)]
    rows = sql.rows("SELECT id FROM jobs WHERE parent_id = ? ORDER BY id LIMIT ?", (job_id, most))
    started = [row["id"] for row in rows if row["id"] not in awaited]
    return page(sql, awaited, JobFilter()), page(sql, started, JobFilter())


def held(sql: Sql) -> list[Row]:
    """How many jobs are queued or quarantined, by site and reason, with one of their details."""
    return sql.rows(
        f"""SELECT groups.*, detail FROM (
            SELECT status, {REASON} AS why, site, count(*) AS jobs, min(id) AS first_id
            FROM jobs WHERE status IN ('queued', 'quarantined') AND owner IS NULL
            GROUP BY status, why, site
        ) AS groups CROSS JOIN jobs ON jobs.id = first_id
        ORDER BY groups.status, why, groups.site"""
    )
