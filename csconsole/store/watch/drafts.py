"""The drafts that wait for review. A `site` of None means every site."""

from csconsole.store.schema.job_tables import STOPPED
from csconsole.store.sql import Row, Sql
from csconsole.values.states import JobStatus, Reason

_WAITING = f"""jobs INDEXED BY jobs_stopped WHERE {STOPPED}
    AND status = '{JobStatus.QUARANTINED}' AND reason = '{Reason.REVIEW}'"""


def waiting(sql: Sql, site: str | None) -> list[int]:
    """Oldest first."""
    query = f"SELECT id FROM {_WAITING} {'AND site = ?' if site else ''} ORDER BY id"
    return [job_id for (job_id,) in sql.rows(query, (site,) if site else ())]


def held_since(sql: Sql, site: str, event_id: int) -> list[Row]:
    """Those that have come up for review after that event, oldest first."""
    return sql.rows(
        f"""SELECT id, updated_at FROM {_WAITING} AND site = ? AND EXISTS (
            SELECT 1 FROM events WHERE job_id = jobs.id AND events.id > ? AND kind = 'quarantined')
        ORDER BY updated_at""",
        (site, event_id),
    )


def is_busy(sql: Sql, site: str) -> bool:
    query = "SELECT jobs FROM job_counts WHERE site = ? AND status = 'running'"
    return bool(sql.value(query, (site,)))


def shown(sql: Sql, job: Row) -> str | None:
    """As JSON. None unless the job waits for review."""
    query = "SELECT shown FROM steps WHERE job_id = ? AND path = ? AND state = 'held'"
    return sql.value(query, (job["id"], job["step"])) if job["reason"] == Reason.REVIEW else None


def redrafts_by(sql: Sql, job_id: int, link: str) -> int:
    """How often the job was sent back through this kind of link."""
    query = """SELECT count(*) FROM events
        WHERE job_id = ? AND kind = 'reject' AND json_extract(data, '$.link') = ?"""
    return int(sql.value(query, (job_id, link)))
