"""Drops what has grown old, a small batch at a time. docs/reference/retention.md lists what stays.

SQLite gives a new row the highest id plus one, so a table's newest row is never dropped where its
id is known elsewhere: the log is followed by id, a call is settled by id, and a process owns jobs.
"""

import json
from collections.abc import Collection
from typing import NamedTuple

from csconsole.store import notes
from csconsole.store.publishing import retractions
from csconsole.store.schema.job_tables import UNPRUNED_FAILURE
from csconsole.store.schema.operation_tables import ENGINE_EVENTS, Processes
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import stored_files, texts
from csconsole.values.step_rules import Action, Fate, as_sql, kinds_with

BATCH_JOBS = 200
BATCH_ROWS = 2000
BYTES_LIKE_A_ROW = 4096
_LAST_PRUNED_FAILURE = "last_pruned_failure"
_AMONG = "IN (SELECT value FROM json_each(?))"

_KEPT = as_sql(kinds_with(Action.PRUNE, Fate.KEEP))

# Each statement runs for one job.
_DROP_OUTPUTS = (
    "UPDATE jobs SET pruned = 1, booked = NULL WHERE id = ?",
    "UPDATE job_data SET traceback = NULL WHERE job_id = ? AND traceback IS NOT NULL",
    f"UPDATE steps SET result = NULL, shown = NULL WHERE job_id = ? AND kind NOT IN {_KEPT}",
    """UPDATE attempts SET output = NULL, request = NULL, transcript = NULL, feedback = NULL
    WHERE job_id = ?""",
    f"""DELETE FROM turns WHERE job_id = ?1
    AND path NOT IN (SELECT path FROM steps WHERE job_id = ?1 AND kind IN {_KEPT})""",
    "DELETE FROM earlier_steps WHERE job_id = ?",
    "DELETE FROM waits WHERE job_id = ?",
    "DELETE FROM batch_requests WHERE job_id = ? AND batch_id IS NULL",
    """DELETE FROM events
    WHERE job_id = ? AND NOT by_operator AND id < (SELECT max(id) FROM events)""",
    "DELETE FROM marks WHERE job_id = ? AND verdict IS NULL",
    # A poll that found nothing to do leaves no more than its own row, and its verdicts.
    f"""DELETE FROM steps WHERE job_id = (SELECT id FROM jobs WHERE id = ?1 AND routine)
    AND kind NOT IN {_KEPT} AND path NOT IN (SELECT path FROM attempts WHERE job_id = ?1)""",
)


class Cursor(NamedTuple):
    """The last call that a pass over the ledger has looked at."""

    started_at: float = 0.0
    id: int = 0


def prune(sql: Sql, before: float) -> int:
    """Prune one batch of jobs that were done before that time. Returns how many."""
    return len(_prune_jobs(sql, "jobs_unpruned", "status = 'done' AND NOT pruned", before))


def prune_failures(sql: Sql, before: float) -> int:
    """The same for failed and cancelled jobs, which can then no longer be retried."""
    if pruned := _prune_jobs(sql, "jobs_failures", UNPRUNED_FAILURE, before):
        notes.put(sql, _LAST_PRUNED_FAILURE, str(pruned[-1]))
    return len(pruned)


def last_pruned_failure(sql: Sql) -> str | None:
    """Pruning is not logged, so this is how a list of failed jobs learns that it is out of date."""
    return notes.get(sql, _LAST_PRUNED_FAILURE)


def prune_calls(sql: Sql, before: float, after: Cursor) -> Cursor | None:
    """Drop old calls whose job is pruned, or that have no job. Returns the next cursor, if any.

    The calls of a job that is kept whole stay, and the cursor steps over them. So does an estimate
    whose owner may yet wake and settle it.
    """
    looked_at = sql.rows(
        """SELECT started_at, id FROM calls INDEXED BY calls_started_at
        WHERE (started_at, id) > (?, ?) AND started_at < ? ORDER BY started_at, id LIMIT ?""",
        (*after, before, BATCH_ROWS),
    )
    old = f"""id {_AMONG} AND state != 'reserved' AND id < (SELECT max(id) FROM calls)
        AND (job_id IS NULL OR (SELECT pruned FROM jobs WHERE jobs.id = job_id))
        AND NOT (state = 'estimate' AND EXISTS (
            SELECT 1 FROM processes WHERE processes.id = owner AND processes.state != 'stopped'))"""
    ids = (json.dumps([call["id"] for call in looked_at]),)
    sql.run(
        f"""INSERT INTO pruned_calls (day, site, cost, estimated, last_at)
        SELECT day, site, sum(cost), sum(iif(state = 'estimate', cost, 0)), max(started_at)
        FROM calls WHERE {old} GROUP BY day, site
        ON CONFLICT DO UPDATE SET cost = cost + excluded.cost,
            estimated = estimated + excluded.estimated, last_at = max(last_at, excluded.last_at)""",
        ids,
    )
    sql.run(f"DELETE FROM calls WHERE {old}", ids)
    return Cursor(*looked_at[-1]) if len(looked_at) == BATCH_ROWS else None


def prune_engine_events(sql: Sql, before: float) -> int:
    """Drop one batch of events that belong to no job.

    The last downtime stays, because the days unattended are counted from it.
    """
    return sql.run(
        f"""DELETE FROM events WHERE id IN (
            SELECT id FROM events INDEXED BY events_news WHERE {ENGINE_EVENTS} AND at < ?
            AND id < (SELECT max(id) FROM events) AND id IS NOT (
                SELECT id FROM events INDEXED BY events_news
                WHERE {ENGINE_EVENTS} AND kind = 'downtime' ORDER BY at DESC LIMIT 1)
            LIMIT ?)""",
        (before, BATCH_ROWS),
    )


def old_processes(sql: Sql, before: float, after_id: int) -> list[Row]:
    """One batch of the processes that ended before that time and are no longer needed.

    The first and the last engine stay, for the report and `status`. So does the first process that
    loaded the last engine's code, which dates the last edit.
    """
    return sql.rows(
        """SELECT id, pid, state FROM processes NOT INDEXED
        WHERE id > ?2 AND id < (SELECT max(id) FROM processes)
        AND (state = 'stopped' OR state = 'died') AND renewed_at < ?1
        AND id IS NOT (SELECT min(id) FROM processes WHERE kind = 'engine')
        AND id IS NOT (SELECT max(id) FROM processes WHERE kind = 'engine')
        AND id IS NOT (SELECT min(id) FROM processes WHERE code = (
            SELECT code FROM processes WHERE kind = 'engine' ORDER BY id DESC LIMIT 1))
        AND id NOT IN (SELECT owner FROM jobs INDEXED BY jobs_owner WHERE owner IS NOT NULL)
        AND id NOT IN (SELECT owner FROM calls INDEXED BY calls_reserved WHERE state = 'reserved')
        ORDER BY id LIMIT ?3""",
        (before, after_id, BATCH_ROWS),
    )


def drop_processes(sql: Sql, ids: Collection[int]) -> None:
    sql.run(Processes.delete().where(Processes.id.in_(list(ids))))


def _prune_jobs(sql: Sql, index: str, unpruned: str, before: float) -> list[int]:
    """The oldest first. A batch ends early at large jobs, such as those with a long map.

    A job that is being retracted waits, since its replay needs the outputs.
    """
    old = sql.rows(
        f"""SELECT id FROM jobs INDEXED BY {index}
        WHERE {unpruned} AND updated_at < ? AND owner IS NULL AND NOT EXISTS (
            SELECT 1 FROM retractions WHERE job_id = jobs.id AND {retractions.PENDING})
        ORDER BY updated_at LIMIT ?""",
        (before, BATCH_JOBS),
    )
    pruned: list[int] = []
    rows = 0
    for (job_id,) in old:
        rows += sum(sql.run(statement, (job_id,)) for statement in _DROP_OUTPUTS)
        rows += stored_files.drop(sql, job_id) // BYTES_LIKE_A_ROW
        texts.drop(sql, job_id)
        pruned.append(job_id)
        if rows >= BATCH_ROWS:
            break
    return pruned
