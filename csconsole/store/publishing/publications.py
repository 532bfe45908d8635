"""Every `once` that has happened, under the filters for jobs."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from csconsole.store.jobs.listing import JobFilter, conditions
from csconsole.store.jobs.matching import scope
from csconsole.store.schema.job_tables import PUBLISHED
from csconsole.store.sql import Row, Sql

_AMONG = "IN (SELECT value FROM json_each(:ids))"


class Found(NamedTuple):
    step_id: int
    job_id: int
    cost: int  # its job's, shared equally among that job's actions


class Total(NamedTuple):
    actions: int = 0
    jobs: int = 0
    cost: int = 0


def matching(sql: Sql, wanted: JobFilter, limit: int | None = None) -> list[Found]:
    """Newest first. The times are the action's, and `contains` is left to the caller."""
    rows = sql.rows(
        f"""SELECT step_id, job_id, cost FROM {_source(sql, wanted)}
        ORDER BY finished_at DESC {"" if limit is None else f"LIMIT {limit:d}"}""",
        vars(wanted),
    )
    sharing = counts(sql, list({row[1] for row in rows if row[2]}))
    return [Found(step, job, cost and cost // sharing[job]) for step, job, cost in rows]


def newest_and_total(sql: Sql, wanted: JobFilter, limit: int) -> tuple[list[Found], Total]:
    """The start of `matching` and the total of all of it, in one search that fetches few rows."""
    sharing = f"SELECT count(*) FROM steps WHERE steps.job_id = jobs.id AND {PUBLISHED}"
    rows = sql.rows(
        f"""WITH matched AS (
            SELECT step_id, job_id, finished_at, iif(cost = 0, 0, cost / ({sharing})) AS share
            FROM {_source(sql, wanted)}
        )
        SELECT step_id, job_id, share, actions, owners, spent FROM (
            SELECT count(*) AS actions, count(DISTINCT job_id) AS owners, sum(share) AS spent
            FROM matched
        ) AS whole CROSS JOIN (
            SELECT * FROM matched ORDER BY finished_at DESC LIMIT {limit:d}
        ) AS newest ORDER BY finished_at DESC""",
        vars(wanted),
    )
    total = Total(rows[0]["actions"], rows[0]["owners"], rows[0]["spent"]) if rows else Total()
    return [Found(row["step_id"], row["job_id"], row["share"]) for row in rows], total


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


def since(
    sql: Sql, moment: float, until: float, site: str | None, limit: int
) -> tuple[int, list[Row]]:
    """For the report: how many actions there have been, and the newest of them."""
    source = f"""FROM steps JOIN jobs ON jobs.id = job_id
        WHERE {PUBLISHED} AND finished_at >= :since AND finished_at < :until
        {"" if site is None else "AND site = :site"}"""
    values = {"since": moment, "until": until, "site": site, "limit": limit}
    newest = sql.rows(
        f"""SELECT finished_at, job_id, site, path, result, corrected {source}
        ORDER BY finished_at DESC LIMIT :limit""",
        values,
    )
    return sql.value(f"SELECT count(*) {source}", values), newest


def _source(sql: Sql, wanted: JobFilter) -> str:
    tests = [PUBLISHED]
    tests += ["finished_at >= :since"] if wanted.since is not None else []
    tests += ["finished_at < :until"] if wanted.until is not None else []
    of_jobs = replace(wanted, since=None, until=None)
    tests += [f"job_id {test}"] if (test := scope(sql, of_jobs)) else []
    return f"""(
        SELECT id AS step_id, job_id, finished_at FROM steps WHERE {" AND ".join(tests)}
    ) AS done JOIN jobs ON jobs.id = job_id WHERE {conditions(of_jobs)}"""
