"""How far a group of jobs has come."""

import json
from collections.abc import Sequence

from csconsole.store.conditions import GONE
from csconsole.store.pauses import PAUSED
from csconsole.store.sql import Row, Sql

# A queued job counts as held if it needs a person, a new day or another model to move.
_TALLY = f"""SELECT CASE WHEN status != 'queued' THEN status WHEN {PAUSED} THEN 'pause'
        WHEN waits_for = :spent_cap THEN 'cap' WHEN waits_for GLOB '{GONE}*' THEN 'model'
        WHEN waits_for = 'event' THEN 'event'
        ELSE status END AS state,
    count(*) AS jobs, sum(cost) AS cost, sum(updated_at >= :since) AS lately,
    min(iif(updated_at >= :since, updated_at, NULL)) AS first_at
    FROM jobs WHERE {{}} GROUP BY state"""


def of_ids(sql: Sql, ids: Sequence[int], since: float, spent_cap: str) -> list[Row]:
    """A row for each state. `lately` and `first_at` are about the jobs changed since that time."""
    values = {"ids": json.dumps(ids), "since": since, "spent_cap": spent_cap}
    return sql.rows(_TALLY.format("id IN (SELECT value FROM json_each(:ids))"), values)


def of_label(sql: Sql, label: str, since: float, spent_cap: str) -> list[Row]:
    values = {"label": label, "since": since, "spent_cap": spent_cap}
    return sql.rows(_TALLY.format("label = :label"), values)


def awaited_by(sql: Sql, ids: Sequence[int]) -> list[Row]:
    """Each of these jobs that waits for another, with that one's id."""
    return sql.rows(
        f"""SELECT job_id, other_id FROM waits CROSS JOIN jobs ON jobs.id = job_id
        WHERE job_id IN (SELECT value FROM json_each(?)) AND other_id IS NOT NULL
        AND reason = 'job' AND NOT {PAUSED}""",
        (json.dumps(ids),),
    )


def open_labels(sql: Sql, limit: int) -> list[str]:
    """Labels with queued or running jobs. It hops from each label to the next in their index."""
    rows = sql.rows(
        """WITH RECURSIVE labels(name) AS (
            SELECT min(label) FROM jobs WHERE label IS NOT NULL UNION ALL
            SELECT (SELECT min(label) FROM jobs WHERE label > name) FROM labels
            WHERE name IS NOT NULL)
        SELECT name FROM labels WHERE EXISTS (SELECT 1 FROM jobs INDEXED BY jobs_label
            WHERE label = name AND status IN ('queued', 'running')) LIMIT ?""",
        (limit,),
    )
    return [row[0] for row in rows]


def stopped(sql: Sql, ids: Sequence[int]) -> list[Row]:
    """Those of these jobs that have failed or are in quarantine, and why."""
    return sql.rows(
        """SELECT id, status, reason, detail FROM jobs WHERE status IN ('failed', 'quarantined')
        AND id IN (SELECT value FROM json_each(?)) ORDER BY id""",
        (json.dumps(ids),),
    )
