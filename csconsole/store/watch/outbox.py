"""The outbox of alerts, and the stopped jobs that no alert has reported yet."""

import json
import math
from collections.abc import Iterable, Sequence

from csconsole.store.schema.watch_tables import Alerts, Stranded
from csconsole.store.sql import Row, Sql
from csconsole.text import redact
from csconsole.values.states import JobStatus

KEPT_SECONDS = 7 * 86_400
STOPPED_STATUSES = (JobStatus.QUARANTINED, JobStatus.FAILED)


_STILL_STOPPED = "stranded CROSS JOIN jobs ON jobs.id = job_id AND jobs.status = stranded.status"
# A stopped job is decided once it can no longer lead to a trip: another job was done after the
# rejected one, or the two outputs after the odd one were usual.
_DECIDED = """(at < :undecided_since OR CASE reason
    WHEN 'rejected' THEN NOT EXISTS (
        SELECT 1 FROM tallies, json_each(tallies.rejected)
        WHERE (tallies.site, tallies.pipeline) = (jobs.site, jobs.pipeline) AND value = jobs.id)
    WHEN 'drift' THEN NOT EXISTS (
        SELECT 1 FROM series WHERE (series.site, series.pipeline) = (jobs.site, jobs.pipeline)
        AND 1 IN (SELECT held FROM outputs
            WHERE series_id = series.id AND number > counts_after AND passed
            ORDER BY number DESC LIMIT 2))
    ELSE 1 END)"""


def add(sql: Sql, now: float, incident: str, title: str, body: str) -> None:
    title, body = redact(title), redact(body)
    sql.run(Alerts.insert(incident=incident, title=title, body=body, created_at=now, taken_by="[]"))


def last_alert_at(sql: Sql, incident: str, until: float = math.inf) -> float | None:
    said_at: float | None = sql.value(
        "SELECT max(created_at) FROM alerts WHERE incident = ? AND created_at <= ?",
        (incident, until),
    )
    return said_at


def unsent(sql: Sql) -> list[Row]:
    """The least tried first, so that one which a service always refuses holds up no other."""
    return sql.rows("SELECT * FROM alerts WHERE sent_at IS NULL ORDER BY tries, id")


def note_try(sql: Sql, alert_id: int, taken_by: Iterable[str]) -> None:
    update = Alerts.update(tries=Alerts.tries + 1, taken_by=json.dumps(sorted(taken_by)))
    sql.run(update.where(Alerts.id == alert_id))


def mark_sent(sql: Sql, now: float, alert_id: int) -> None:
    sql.run(Alerts.update(sent_at=now).where(Alerts.id == alert_id))


def note_stopped(sql: Sql, now: float, job_id: int, status: str) -> None:
    sql.run(Stranded.upsert(job_id=job_id, status=status, at=now))


def leave_to_trip(sql: Sql, site: str, job_ids: Iterable[int]) -> None:
    """Send no alert for these jobs or the site's held and rejected ones: the trip's covers them."""
    sql.run(
        """DELETE FROM stranded WHERE told_at IS NULL AND EXISTS (
            SELECT 1 FROM jobs WHERE id = job_id AND site = ? AND (
                reason IN ('drift', 'rejected') OR id IN (SELECT value FROM json_each(?))))""",
        (site, json.dumps(list(job_ids))),
    )


def any_alerted(sql: Sql, status: str, drafts: bool, since: float, until: float) -> bool:
    """Whether a job that an alert reported in that period is still stopped.

    Here and below, jobs in review count only with `drafts`.
    """
    return bool(
        sql.value(
            f"""SELECT 1 FROM {_STILL_STOPPED}
            WHERE stranded.status = ? AND told_at BETWEEN ? AND ? {_among(drafts)} LIMIT 1""",
            (status, since, until),
        )
    )


def any_unalerted(
    sql: Sql, status: str, drafts: bool, before: float, undecided_since: float
) -> bool:
    return bool(
        sql.value(
            f"""SELECT 1 FROM {_STILL_STOPPED} WHERE stranded.status = :status
            AND told_at IS NULL AND at < :before AND {_DECIDED} {_among(drafts)} LIMIT 1""",
            {"status": status, "before": before, "undecided_since": undecided_since},
        )
    )


def _among(drafts: bool) -> str:
    return "" if drafts else "AND reason != 'review'"


def mark_alerted(
    sql: Sql, now: float, statuses: Sequence[str], undecided_since: float
) -> list[Row]:
    """Returns the newly marked jobs by site and reason, each group with its first job's detail."""
    sql.run(
        f"""UPDATE stranded SET told_at = :now WHERE job_id IN (
            SELECT job_id FROM {_STILL_STOPPED} WHERE told_at IS NULL AND {_DECIDED}
            AND stranded.status IN (SELECT value FROM json_each(:statuses)))""",
        {"now": now, "statuses": json.dumps(statuses), "undecided_since": undecided_since},
    )
    return sql.rows(
        f"""SELECT groups.*, detail, step FROM (
            SELECT site, jobs.status, reason, count(*) AS jobs, min(id) AS first_id
            FROM {_STILL_STOPPED} WHERE told_at = ? GROUP BY jobs.status, reason, site
        ) AS groups CROSS JOIN jobs ON jobs.id = first_id ORDER BY groups.status DESC, first_id""",
        (now,),
    )


def prune(sql: Sql, now: float) -> None:
    before = now - KEPT_SECONDS
    sql.run(Alerts.delete().where(Alerts.created_at < before))
    sql.run(
        """DELETE FROM stranded
        WHERE at < ? OR status != (SELECT status FROM jobs WHERE id = job_id)""",
        (before,),
    )
