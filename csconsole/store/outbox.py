"""Alerts on their way out, and the jobs that the operator has yet to hear of."""

import json
from collections.abc import Iterable

from peewee import SQL, FloatField, IntegerField, TextField

from csconsole.store.models import Record, counter
from csconsole.store.sql import Row, Sql
from csconsole.text import redact

KEPT_SECONDS = 7 * 86_400


class Alerts(Record):
    incident = TextField()  # what it is about, so that it is said once
    title = TextField()
    body = TextField()
    created_at = FloatField()
    tries = counter()
    taken_by = TextField()  # JSON: digests of the URLs that have it
    sent_at = FloatField(null=True)  # when the last of them took it


Alerts.add_index(Alerts.index(Alerts.incident, Alerts.created_at, name="alerts_incident"))
Alerts.add_index(Alerts.index(Alerts.tries, where=SQL("sent_at IS NULL"), name="alerts_unsent"))


class Stranded(Record):
    """Jobs that failed for good or wait for a person, until that is dealt with or a day old."""

    job_id = IntegerField(primary_key=True)
    at = FloatField()
    told_at = FloatField(null=True, index=True)


TABLES = (Alerts, Stranded)

_STILL_STRANDED = "status IN ('failed', 'quarantined')"


def add(sql: Sql, now: float, incident: str, title: str, body: str) -> None:
    sql.run(
        """INSERT INTO alerts (incident, title, body, created_at, taken_by)
        VALUES (?, ?, ?, ?, '[]')""",
        (incident, redact(title), redact(body), now),
    )


def was_said(sql: Sql, incident: str, since: float, until: float) -> bool:
    return bool(
        sql.value(
            "SELECT 1 FROM alerts WHERE incident = ? AND created_at BETWEEN ? AND ? LIMIT 1",
            (incident, since, until),
        )
    )


def withdraw(sql: Sql, incident: str) -> None:
    sql.run("DELETE FROM alerts WHERE incident = ? AND tries = 0", (incident,))


def unsent(sql: Sql) -> list[Row]:
    """The least tried first, so that one which a service always refuses holds up no other."""
    return sql.rows("SELECT * FROM alerts WHERE sent_at IS NULL ORDER BY tries, id")


def note_try(sql: Sql, alert_id: int, taken_by: Iterable[str]) -> None:
    sql.run(
        "UPDATE alerts SET tries = tries + 1, taken_by = ? WHERE id = ?",
        (json.dumps(sorted(taken_by)), alert_id),
    )


def mark_sent(sql: Sql, now: float, alert_id: int) -> None:
    sql.run("UPDATE alerts SET sent_at = ? WHERE id = ?", (now, alert_id))


def strand(sql: Sql, now: float, job_id: int) -> None:
    sql.run("REPLACE INTO stranded (job_id, at) VALUES (?, ?)", (job_id, now))


def leave_to_trip(sql: Sql, site: str, job_ids: Iterable[int]) -> None:
    """The trip's own message tells of these jobs, and of the site's held and rejected ones."""
    sql.run(
        """DELETE FROM stranded WHERE told_at IS NULL AND EXISTS (
            SELECT 1 FROM jobs WHERE id = job_id AND site = ? AND (
                reason IN ('drift', 'rejected') OR id IN (SELECT value FROM json_each(?))))""",
        (site, json.dumps(list(job_ids))),
    )


def untold(sql: Sql, told_since: float, limit: int) -> list[Row]:
    """The stranded jobs that are news. None are, while those of the last message still wait."""
    joined = f"stranded CROSS JOIN jobs ON id = job_id WHERE {_STILL_STRANDED}"
    if sql.value(f"SELECT 1 FROM {joined} AND told_at > ? LIMIT 1", (told_since,)):
        return []
    return sql.rows(
        f"SELECT id, site, pipeline, reason, at FROM {joined} AND told_at IS NULL LIMIT ?", (limit,)
    )


def mark_told(sql: Sql, now: float) -> list[Row]:
    """Returns the jobs that were untold, by site and reason, each with its first job's detail."""
    groups = sql.rows(
        f"""SELECT site, status, reason, count(*) AS jobs, min(id) AS first_id, detail
        FROM stranded CROSS JOIN jobs ON id = job_id WHERE told_at IS NULL AND {_STILL_STRANDED}
        GROUP BY status, reason, site ORDER BY status DESC, first_id"""
    )
    sql.run("UPDATE stranded SET told_at = ? WHERE told_at IS NULL", (now,))
    return groups


def prune(sql: Sql, now: float) -> None:
    before = now - KEPT_SECONDS
    sql.run("DELETE FROM alerts WHERE created_at < ?", (before,))
    sql.run("DELETE FROM stranded WHERE at < ?", (before,))
