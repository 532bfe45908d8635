"""The events that `send` stores for `job.wait_for`. Those of `store/events.py` are the log."""

from csconsole.store import events
from csconsole.store.jobs import queue
from csconsole.store.sql import Sql
from csconsole.text import count
from csconsole.values.records import NewEvent

PRUNED_AT_ONCE = 2000
_AWAITING = "site = ?1 AND name = ?2 AND event_id IS NULL"


def send(sql: Sql, now: float, event: NewEvent, sender: int | None = None) -> int | None:
    """Store it, and wake the jobs that wait for it. Returns how many, or None for a repeat."""
    named = (event.site, event.name)
    known = "SELECT 1 FROM sent_events WHERE site = ? AND name = ? AND key = ?"
    if event.key is not None and sql.value(known, (*named, event.key)):
        return None
    event_id = sql.insert(
        """INSERT INTO sent_events (site, name, key, sent_at, data, last_job_id)
        VALUES (?, ?, ?, ?, ?, (SELECT coalesce(max(id), 0) FROM jobs))""",
        (*named, event.key, now, event.data),
    )
    # This decides between an event and a time-out, however late the job's next run comes.
    sql.run(
        f"""UPDATE waits SET too_late_from = ?3
        WHERE {_AWAITING} AND too_late_from IS NULL AND deadline <= ?4""",
        (*named, event_id, now),
    )
    in_time = f"{_AWAITING} AND too_late_from IS NULL"
    waiting = 0
    if sql.run(f"UPDATE waits SET has_news = 1 WHERE {in_time}", named):
        theirs = f"id IN (SELECT job_id FROM waits WHERE {in_time})"
        queue.wake_parked(sql, theirs, *named)
        query = f"SELECT count(*) FROM jobs WHERE {theirs} AND status NOT IN ('done', 'cancelled')"
        waiting = sql.value(query, named)
    message = f'The event "{event.name}" was sent. {who_takes_it(waiting)}'
    kind = "sent" if waiting else "unawaited"
    events.add(sql, now, kind, message, job_id=sender, site=event.site)
    return waiting


def who_takes_it(waiting: int) -> str:
    if waiting:
        return f"{count(waiting, 'job')} waited for it."
    return "No job waited for it. One that was queued before can still take it."


def prune(sql: Sql, before: float) -> int:
    """Drop a batch that no open job could take. The newest stays, so that no id is used twice."""
    if not sql.value("SELECT 1 FROM sent_events WHERE sent_at < ? LIMIT 1", (before,)):
        return 0
    return sql.run(
        """DELETE FROM sent_events WHERE id IN (
            SELECT id FROM sent_events LEFT JOIN (
                SELECT site AS its_site, min(id) AS oldest FROM jobs INDEXED BY jobs_status
                WHERE status IN ('queued', 'running', 'quarantined', 'failed')
                AND NOT pruned AND NOT dry_run GROUP BY site) AS open_jobs ON its_site = site
            WHERE sent_at < ? AND (oldest IS NULL OR oldest > last_job_id)
            AND id < (SELECT max(id) FROM sent_events) LIMIT ?)""",
        (before, PRUNED_AT_ONCE),
    )
