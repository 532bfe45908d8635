"""Every `once` that has happened, under the filters for jobs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from csconsole.store.jobs.listing import JobFilter, conditions
from csconsole.store.jobs.matching import scope
from csconsole.store.schema.jobs import PUBLISHED
from csconsole.store.sql import Row, Sql

_AMONG = "IN (SELECT value FROM json_each(:ids))"


class Found(NamedTuple):
    step_id: int
    job_id: int
    cost: int  # its job's, shared equally among that job's actions


def matching(sql: Sql, wanted: JobFilter, limit: int | None = None) -> list[Found]:
    """Newest first. The times are the action's, and `contains` is left to the caller."""
    tests = [PUBLISHED]
    tests += ["finished_at >= :since"] if wanted.since is not None else []
    tests += ["finished_at < :until"] if wanted.until is not None else []
    of_jobs = replace(wanted, since=None, until=None)
    tests += [f"job_id {test}"] if (test := scope(sql, of_jobs)) else []
    rows = sql.rows(
        f"""SELECT step_id, job_id, cost FROM (
            SELECT id AS step_id, job_id, finished_at FROM steps WHERE {" AND ".join(tests)}
        ) AS done JOIN jobs ON jobs.id = job_id
        WHERE {conditions(of_jobs)}
        ORDER BY finished_at DESC {"" if limit is None else f"LIMIT {limit:d}"}""",
        vars(wanted),
    )
    sharing = counts(sql, list({row[1] for row in rows if row[2]}))
    return [Found(step, job, cost and cost // sharing[job]) for step, job, cost in rows]


def counts(sql: Sql, job_ids: Sequence[int]) -> dict[int, int]:
    """How many actions each of these jobs has done, if any."""
    rows = sql.rows(
        f"SELECT job_id, count(*) FROM steps WHERE job_id {_AMONG} AND {PUBLISHED} GROUP BY job_id",
        {"ids": json.dumps(job_ids)},
    )
    return {row[0]: row[1] for row in rows}


def page(sql: Sql, step_ids: Sequence[int]) -> dict[int, Row]:
    """By step id. A step gets a new one when a redo passes it, so some may be missing."""
    rows = sql.rows(
        f"""SELECT steps.id, steps.job_id, site, pipeline, steps.path, result, steps.code,
            finished_at, corrected, update_due AND updatable AS update_due, status,
            retractions.id AS retraction, why_left
        FROM steps JOIN jobs ON jobs.id = steps.job_id LEFT JOIN retractions
            ON retractions.job_id = steps.job_id AND retractions.path = steps.path
        WHERE steps.id {_AMONG} AND {PUBLISHED}""",
        {"ids": json.dumps(step_ids)},
    )
    return {row["id"]: row for row in rows}


def since(sql: Sql, moment: float, site: str | None, limit: int) -> tuple[int, list[Row]]:
    """For the report: how many actions there have been, and the newest of them."""
    source = f"""FROM steps JOIN jobs ON jobs.id = job_id
        WHERE {PUBLISHED} AND finished_at >= :since {"" if site is None else "AND site = :site"}"""
    values = {"since": moment, "site": site, "limit": limit}
    newest = sql.rows(
        f"""SELECT finished_at, job_id, site, path, result, corrected {source}
        ORDER BY finished_at DESC LIMIT :limit""",
        values,
    )
    return sql.value(f"SELECT count(*) {source}", values), newest
