"""Which unsent requests may go. A backlog's first jobs go alone, and the rest when they have ended.

A backlog is the batched jobs of one pipeline and site. An edit of the code or the config makes a
new version, whose first jobs go alone again.
"""

import json
from dataclasses import dataclass
from typing import NamedTuple

from csconsole.store import pauses
from csconsole.store.jobs.queue import IS_PARKED
from csconsole.store.schema.batch_tables import UNSENT, Backlogs
from csconsole.store.schema.job_tables import READY
from csconsole.store.sql import Row, Sql

FIRST_JOBS = 20

_UNSENT = f"batch_requests AS request INDEXED BY batch_requests_unsent WHERE {UNSENT}"
_OF_BACKLOG = f"{_UNSENT} AND pipeline = ?1 AND site = ?2 AND version = ?3"
_MOST_URGENT_FIRST = "(SELECT -priority FROM jobs WHERE id = request.job_id), job_id"


class Backlog(NamedTuple):
    pipeline: str
    site: str
    version: str


@dataclass(frozen=True)
class Clearance:
    """The jobs whose requests may go."""

    first_jobs: tuple[int, ...] = ()
    cleared_to: int = 0


def with_unsent(sql: Sql) -> list[Backlog]:
    """Hops from one to the next in the index, so their length costs nothing."""
    found = [Backlog("", "", "")]
    while row := _next_backlog(sql, found[-1]):
        found.append(Backlog(*row))
    return found[1:]


def unpaused(sql: Sql) -> list[Backlog]:
    paused = {pause["site"] or "" for pause in pauses.current(sql)}
    return [each for each in with_unsent(sql) if paused.isdisjoint(("", each.site))]


def stored_clearance(sql: Sql, backlog: Backlog) -> Clearance:
    row = sql.row("SELECT * FROM backlogs WHERE (pipeline, site, version) = (?, ?, ?)", backlog)
    if row is None:
        return Clearance()
    return Clearance(tuple(json.loads(row["first_jobs"])), row["cleared_to"])


def clearance(sql: Sql, backlog: Backlog) -> Clearance:
    """As it should be now, given what has become of the first jobs."""
    stored = stored_clearance(sql, backlog)
    # A cancelled job has shown nothing, and neither has one that is held for a missing batch.
    first = sql.rows(
        f"""SELECT id, updated_at, (status = 'queued' AND NOT {IS_PARKED}) OR status = 'running'
            OR EXISTS (
                SELECT 1 FROM batch_requests WHERE job_id = jobs.id AND batch_id IS NOT NULL
            ) AS is_going FROM jobs
        WHERE id IN (SELECT value FROM json_each(?)) AND status != 'cancelled'""",
        (json.dumps(stored.first_jobs),),
    )
    cleared_to = stored.cleared_to
    if not any(job["is_going"] for job in first):
        if len(first) == FIRST_JOBS:
            ended_at = max(job["updated_at"] for job in first)
            query = "SELECT id FROM jobs WHERE created_at <= ? ORDER BY id DESC LIMIT 1"
            cleared_to = max(sql.value(query, (ended_at,)) or 0, *stored.first_jobs, cleared_to)
        first = []
    ids = [job["id"] for job in first]
    if len(ids) < FIRST_JOBS:
        more = sql.rows(
            f"""SELECT job_id FROM {_OF_BACKLOG} AND job_id > ?4
            AND job_id NOT IN (SELECT value FROM json_each(?5))
            AND (SELECT status = 'queued' OR status = 'running' FROM jobs WHERE id = request.job_id)
            GROUP BY job_id ORDER BY {_MOST_URGENT_FIRST} LIMIT ?6""",
            (*backlog, cleared_to, json.dumps(ids), FIRST_JOBS - len(ids)),
        )
        ids += [row["job_id"] for row in more]
    return Clearance(tuple(sorted(ids)), cleared_to)


def save(sql: Sql, backlog: Backlog, cleared: Clearance) -> None:
    first_jobs = json.dumps(cleared.first_jobs)
    sql.run(
        Backlogs.upsert(**backlog._asdict(), first_jobs=first_jobs, cleared_to=cleared.cleared_to)
    )


def has_cleared(sql: Sql, backlog: Backlog, cleared: Clearance) -> bool:
    return bool(sql.value(f"{_cleared('1')} LIMIT 1", _values(backlog, cleared)))


def any_may_go(sql: Sql) -> bool:
    return any(has_cleared(sql, each, clearance(sql, each)) for each in unpaused(sql))


def cleared_requests(sql: Sql, backlog: Backlog, cleared: Clearance, provider: str) -> list[int]:
    """Their ids, in the order in which they get room under a cap."""
    query = f"SELECT id FROM ({_cleared('id, job_id, provider')}) AS request WHERE provider = ?6"
    values = (*_values(backlog, cleared), provider)
    rows = sql.each(f"{query} ORDER BY {_MOST_URGENT_FIRST}, id", values)
    return [row["id"] for row in rows]


def some_requests(sql: Sql, backlog: Backlog, limit: int) -> list[Row]:
    return sql.rows(f"SELECT id, job_id FROM {_OF_BACKLOG} LIMIT ?4", (*backlog, limit))


def unwanted_requests(sql: Sql, backlog: Backlog, limit: int) -> list[Row]:
    """Those of jobs that have ended or are held."""
    return sql.rows(
        f"""SELECT id, job_id FROM {_OF_BACKLOG} AND (SELECT status != 'queued'
            AND status != 'running' FROM jobs WHERE id = request.job_id) LIMIT ?4""",
        (*backlog, limit),
    )


def is_growing(sql: Sql, backlog: Backlog) -> bool:
    """Whether a job that may add requests is running, or about to."""
    return bool(
        sql.value(
            f"""SELECT 1 FROM jobs INDEXED BY jobs_ready
            WHERE {READY} AND pipeline = ?1 AND site = ?2
            UNION ALL SELECT 1 FROM jobs INDEXED BY jobs_owner
            WHERE owner IS NOT NULL AND pipeline = ?1 AND site = ?2 LIMIT 1""",
            (backlog.pipeline, backlog.site),
        )
    )


def _next_backlog(sql: Sql, last: Backlog) -> Row | None:
    # One comparison of all three columns would make SQLite step over each of the last one's rows.
    for later in (
        "pipeline = :pipeline AND site = :site AND version > :version",
        "pipeline = :pipeline AND site > :site",
        "pipeline > :pipeline",
    ):
        query = f"SELECT pipeline, site, version FROM {_UNSENT} AND {later}"
        if row := sql.row(f"{query} ORDER BY pipeline, site, version LIMIT 1", last._asdict()):
            return row
    return None


def _cleared(columns: str) -> str:
    return f"""SELECT {columns} FROM {_OF_BACKLOG} AND job_id <= ?4
        UNION ALL SELECT {columns} FROM {_OF_BACKLOG}
        AND job_id IN (SELECT value FROM json_each(?5))"""


def _values(backlog: Backlog, cleared: Clearance) -> tuple[object, ...]:
    return (*backlog, cleared.cleared_to, json.dumps(cleared.first_jobs))
