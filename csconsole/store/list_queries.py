"""What the console lists. Each query reads a bounded part of a table, however long its past."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields

from csconsole.store.jobs.listing import REASON, JobFilter
from csconsole.store.orm import fn
from csconsole.store.schema.job_tables import JobCounts
from csconsole.store.schema.ledger_tables import Costs
from csconsole.store.sql import Row, Sql
from csconsole.values.states import JobStatus

# Words are looked for in so many of the newest jobs or events that pass the other filters.
SEARCHED = 20_000
_AMONG = "IN (SELECT value FROM json_each(?))"
_STOPPED_COLUMNS = "id, status, reason, site, pipeline, step, detail, updated_at, pruned"


@dataclass(frozen=True)
class Search(JobFilter):
    """The filters that commands take, and what only the console adds."""

    words: tuple[str, ...] = ()
    among: tuple[int, ...] | None = None  # only these jobs

    @property
    def filter(self) -> JobFilter:
        return JobFilter(**{field.name: getattr(self, field.name) for field in fields(JobFilter)})


def lately_changed(sql: Sql, limit: int) -> list[int]:
    """Running jobs first. Scheduled jobs that found nothing to do are left out."""
    newest = """SELECT * FROM (SELECT id FROM jobs INDEXED BY jobs_status
        WHERE status = '{}' AND routine = 0 ORDER BY id DESC LIMIT ?1)"""
    rows = sql.rows(
        f"""SELECT id FROM jobs WHERE NOT routine AND id IN (
            SELECT * FROM (SELECT job_id FROM events ORDER BY id DESC LIMIT 4 * ?1)
            UNION ALL {" UNION ALL ".join(map(newest.format, JobStatus))}
        ) ORDER BY status = 'running' DESC, iif(status = 'running', -id, updated_at) DESC, id DESC
        LIMIT ?1""",
        (limit,),
    )
    return [row[0] for row in rows]


def with_words(sql: Sql, ids: Sequence[int], words: Sequence[str]) -> list[int]:
    """Those of these jobs that have every word in what a list shows of them, or in their input."""
    rows = sql.each(
        f"""SELECT id, key, pipeline, site, status, {REASON}, step, detail, substr(input, 1, 2000)
        FROM jobs JOIN job_data ON job_id = id WHERE id {_AMONG} ORDER BY id DESC""",
        (json.dumps(ids),),
    )
    return [row[0] for row in rows if has_words(" ".join(map(str, filter(None, row))), words)]


def input_starts(sql: Sql, ids: Collection[int]) -> dict[int, str]:
    query = f"SELECT job_id, substr(input, 1, 2000) FROM job_data WHERE job_id {_AMONG}"
    return {row[0]: row[1] for row in sql.rows(query, (json.dumps([*ids]),))}


def has_words(text: str, words: Sequence[str]) -> bool:
    text = text.casefold()
    return all(word.casefold() in text for word in words)


def stopped(sql: Sql, status: str) -> list[Row]:
    """Failed or quarantined jobs, newest first. A dry run waits for nobody, and is left out."""
    return sql.rows(
        f"""SELECT {_STOPPED_COLUMNS} FROM jobs INDEXED BY jobs_status
        WHERE status = ? AND routine = 0 AND NOT dry_run ORDER BY id DESC LIMIT {SEARCHED}""",
        (status,),
    )


def changed_since(sql: Sql, event_id: int) -> list[Row]:
    """The jobs with a later event, whatever their status, in the columns of `stopped`."""
    return sql.rows(
        f"""SELECT {_STOPPED_COLUMNS} FROM jobs
        WHERE id IN (SELECT job_id FROM events NOT INDEXED WHERE id > ?) AND NOT dry_run""",
        (event_id,),
    )


def last_verdict_of(sql: Sql, job_ids: Collection[int]) -> Row | None:
    """The latest model output of these jobs, a rejected one if there is any."""
    return sql.row(
        f"""SELECT job_id, path, role, model, substr(output, 1, 2000) AS output FROM attempts
        WHERE job_id {_AMONG} AND role IS NOT NULL
        ORDER BY outcome = 'rejected' DESC, id DESC LIMIT 1""",
        (json.dumps([*job_ids]),),
    )


def verdicts(sql: Sql, limit: int) -> list[Row]:
    return sql.rows(
        f"""SELECT attempts.id, job_id, site, path, number, outcome, role, model, reasons,
            finished_at, (SELECT coalesce(sum(tokens), 0) FROM calls
                WHERE calls.job_id = attempts.job_id AND attempt_id = attempts.id) AS tokens
        FROM attempts CROSS JOIN jobs ON jobs.id = job_id
        WHERE attempts.id > (SELECT max(id) FROM attempts) - {SEARCHED}
            AND outcome IN ('passed', 'rejected') ORDER BY attempts.id DESC LIMIT ?""",
        (limit,),
    )


def spend_by(sql: Sql, column: str, first_day: str) -> list[Row]:
    """`column` is day, site, role or model."""
    name, cost = getattr(Costs, column), fn.sum(Costs.cost)
    sums = Costs.select(
        name.alias("name"), cost.alias("cost"), fn.sum(Costs.cache_saving).alias("saving")
    )
    return sql.rows(sums.where(Costs.day >= first_day).group_by(name).order_by(cost.desc(), name))


def model_usage(sql: Sql) -> list[Row]:
    return sql.rows(
        """SELECT site, role, model, sum(calls) AS calls, sum(tokens) AS tokens, sum(cost) AS cost
        FROM costs GROUP BY site, role, model"""
    )


def site_counts(sql: Sql) -> list[Row]:
    return sql.rows(JobCounts.select(JobCounts.site, JobCounts.status, JobCounts.jobs))


def log(
    sql: Sql,
    limit: int,
    site: str | None,
    by_operator: bool,
    words: Sequence[str],
    after_id: int | None = None,
) -> list[Row]:
    """Newest first, without each job's start and the jobs that found nothing to do."""
    source, newest = "events", f"events.id > (SELECT max(id) FROM events) - {SEARCHED}"
    order = "events.id"
    if after_id is not None:
        newest = f"events.id > {after_id:d}" + (" AND by_operator" if by_operator else "")
    elif by_operator:
        source, newest, order = "events INDEXED BY events_by_operator", "by_operator", "at"
    found: list[Row] = []
    for row in sql.each(
        f"""SELECT events.*, pipeline FROM {source} LEFT JOIN jobs ON jobs.id = job_id
        WHERE {newest} AND coalesce(events.site = ?1, ?1 IS NULL)
            AND kind != 'started' AND NOT coalesce(routine, 0) ORDER BY {order} DESC""",
        (site,),
    ):
        if len(found) == limit:
            break
        said = (row[name] for name in ("kind", "job_id", "site", "pipeline", "message"))
        if has_words(" ".join(map(str, filter(None, said))), words):
            found.append(row)
    return found
