"""Finds the jobs that pass a filter, quickly however long the past is.

SQLite has no statistics of ours, and cannot know that one site is rare and another is everywhere.
So each filter offers the ids that its index has, and one that has few leads the search.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from csconsole.store.jobs.listing import JobFilter, conditions
from csconsole.store.schema.job_tables import UNPRUNED_FAILURE
from csconsole.store.sql import Sql

FEW = 30_000
_OF_STATUS = "SELECT id FROM jobs INDEXED BY jobs_status WHERE status"
_OF_PIPELINE = "SELECT id FROM jobs INDEXED BY jobs_key WHERE pipeline"
_EVERY_PIPELINE = """WITH RECURSIVE names(name) AS (SELECT min(pipeline) FROM jobs UNION ALL
    SELECT (SELECT min(pipeline) FROM jobs WHERE pipeline > name) FROM names WHERE name IS NOT NULL)
    SELECT name FROM names"""
_IS_A_SOURCE = """(kind IN ('step', 'map', 'item', 'recall', 'claim') AND id < (
    SELECT coalesce(max(id), 0) FROM steps AS asked
    WHERE asked.job_id = steps.job_id AND asked.kind IN ('ask', 'agent', 'claude_agent')))"""
# Every job that has ended is in one of these, by the time of its last change.
_ENDED = {
    "jobs_unpruned": "status = 'done' AND NOT pruned",
    "jobs_failures": UNPRUNED_FAILURE,
    "jobs_pruned": "pruned",
}


def ids(sql: Sql, wanted: JobFilter, limit: int | None = None) -> list[int]:
    """Newest first. It leaves `contains` to `containing`."""
    values: dict[str, Any] = vars(wanted)

    def among(test: str) -> list[int]:
        query = f"SELECT id FROM jobs NOT INDEXED WHERE {test} AND {conditions(wanted)}"
        query += " ORDER BY id DESC" if limit is None else f" ORDER BY id DESC LIMIT {limit:d}"
        return [row[0] for row in sql.each(query, values)]

    if limit is not None:
        newest = among(f"id > (SELECT max(id) FROM jobs) - {FEW}")
        if len(newest) == limit:
            return newest
    found = scope(sql, wanted)
    return among(f"id {found}" if found else "TRUE")


def scope(sql: Sql, wanted: JobFilter) -> str | None:
    """A quick test of a job's id, such as `IN (…)`, that every wanted job passes."""
    values: dict[str, Any] = vars(wanted)
    for offered in _offers(wanted):
        if sql.value(f"SELECT count(*) FROM ({offered} LIMIT {FEW})", values) < FEW:
            return f"IN ({offered})"
    # Jobs of one label, code version or time lie close together, and often far from the newest.
    for offered in _close_together(wanted):
        ((first, last),) = sql.rows(f"SELECT min(id), max(id) FROM ({offered})", values)
        return f"BETWEEN {first} AND {last}"
    return None


def containing(sql: Sql, job_ids: Sequence[int], text: str, in_sources: bool = True) -> list[int]:
    """Those with this text, in any letter case, in their key, input, result or a step's output.

    A rejected output counts only while its step has no accepted one, and a draft that a person
    has turned down does not count. A job's sources are the steps of plain code before its last
    model step, and what a review shows beside its draft.
    """
    folded = text.casefold()
    in_json = json.dumps(folded, ensure_ascii=False)[1:-1]
    among = "IN (SELECT value FROM json_each(:ids))"
    unsaid = "'ask', 'agent'" if in_sources else "'ask', 'agent', 'review'"
    shown = f"iif(kind IN ({unsaid}), NULL, shown)"
    rows = sql.each(
        f"""SELECT id, key, NULL FROM jobs WHERE id {among}
        UNION ALL SELECT job_id, input, result FROM job_data WHERE job_id {among}
        UNION ALL SELECT job_id, {shown}, result FROM steps
            WHERE job_id {among} {"" if in_sources else f"AND NOT {_IS_A_SOURCE}"}
        UNION ALL SELECT job_id, output, NULL FROM attempts JOIN steps USING (job_id, path)
            WHERE job_id {among} AND outcome = 'rejected' AND state != 'done'""",
        {"ids": json.dumps(job_ids)},
    )
    found = set()
    for job_id, first, second in rows:
        stored = f"{first or ''}\0{second or ''}".casefold()
        if folded in stored or in_json in stored:
            found.add(job_id)
    return [job_id for job_id in job_ids if job_id in found]


def any_pruned(sql: Sql, job_ids: Sequence[int]) -> bool:
    query = "SELECT 1 FROM jobs WHERE id IN (SELECT value FROM json_each(?)) AND pruned LIMIT 1"
    return bool(sql.value(query, (json.dumps(job_ids),)))


def _offers(wanted: JobFilter) -> Iterator[str]:
    """Queries that read only an index. Each gives at least the ids of the jobs that are wanted."""
    yield from _close_together(wanted)
    if wanted.status is not None:
        yield f"{_OF_STATUS} = :status"
    elif wanted.reason is not None:
        yield f"{_OF_STATUS} IN ('queued', 'failed', 'quarantined')"
    if wanted.pipeline is not None or wanted.site is not None:
        pipeline = f"IN ({_EVERY_PIPELINE})" if wanted.pipeline is None else "= :pipeline"
        site = "" if wanted.site is None else "AND site = :site"
        yield f"{_OF_PIPELINE} {pipeline} {site}"


def _close_together(wanted: JobFilter) -> Iterator[str]:
    if wanted.label is not None:
        yield "SELECT id FROM jobs INDEXED BY jobs_label WHERE label = :label"
    if wanted.code is not None:
        yield "SELECT job_id AS id FROM steps INDEXED BY steps_code WHERE code = :code"
    if wanted.since is not None or wanted.until is not None:
        span = conditions(JobFilter(since=wanted.since, until=wanted.until))
        ended = [
            f"SELECT id FROM jobs INDEXED BY {index} WHERE {test} AND {span}"
            for index, test in _ENDED.items()
        ]
        yield " UNION ALL ".join([*ended, f"{_OF_STATUS} IN ('queued', 'running', 'quarantined')"])
