"""The event log. An event is written in the same transaction as the change that it reports."""

import json
from typing import Any

from csconsole.store.sql import Row, Sql
from csconsole.text import redact

LONGEST_MESSAGE = 4000


def add(
    sql: Sql,
    now: float,
    kind: str,
    message: str,
    *,
    job_id: int | None = None,
    site: str | None = None,
    step: str | None = None,
    mark: str | None = None,
    by_operator: bool = False,
    data: dict[str, Any] | None = None,
) -> None:
    """An event with a `mark` that its job has used before is dropped."""
    sql.run(
        """INSERT OR IGNORE INTO events
            (at, kind, job_id, site, step, mark, by_operator, message, data)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(now, kind, job_id, site, step, mark, by_operator),
            redact(message)[:LONGEST_MESSAGE],
            data and json.dumps(data),
        ),
    )


def credit_link(sql: Sql, event_id: int, link: str, sentence: str) -> None:
    """Note on the decisions after that event which kind of link they came through."""
    query = "SELECT id, message, data FROM events WHERE id > ? AND by_operator"
    for row_id, message, data in sql.rows(query, (event_id,)):
        values = (f"{message} {sentence}", json.dumps(json.loads(data or "{}") | {"link": link}))
        sql.run("UPDATE events SET message = ?, data = ? WHERE id = ?", (*values, row_id))


def has_resumed(sql: Sql, site: str | None, event_id: int) -> bool:
    """Whether a pause of this site, or else of everything, was lifted after that event."""
    query = """SELECT 1 FROM events
        WHERE job_id IS NULL AND id > ? AND kind = 'resumed' AND coalesce(site, '') = ?"""
    return bool(sql.value(query, (event_id, site or "")))


def last_id(sql: Sql) -> int:
    return sql.value("SELECT max(id) FROM events") or 0


def after(sql: Sql, event_id: int, limit: int = 1000) -> list[Row]:
    return sql.rows(
        """SELECT events.*, jobs.pipeline FROM events LEFT JOIN jobs ON jobs.id = job_id
        WHERE events.id > ? ORDER BY events.id LIMIT ?""",
        (event_id, limit),
    )
