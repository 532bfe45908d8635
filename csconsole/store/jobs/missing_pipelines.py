"""Jobs that are held before their first line, since an engine's code could not take them."""

from collections.abc import Iterable, Mapping

from csconsole.store import events
from csconsole.store.jobs import schedules
from csconsole.store.sql import Row, Sql

_HELD = "status = 'quarantined' AND reason = 'code_changed' AND step IS NULL AND NOT dry_run"


def held(sql: Sql, after_id: int, limit: int) -> list[Row]:
    return sql.rows(
        f"""SELECT id, pipeline, input FROM jobs JOIN job_data ON job_id = id
        WHERE {_HELD} AND id > ? ORDER BY id LIMIT ?""",
        (after_id, limit),
    )


def explain(sql: Sql, why: Mapping[int, str]) -> None:
    """What stands in a job's way may be something else with this engine's code."""
    for job_id, detail in why.items():
        sql.run(f"UPDATE jobs SET detail = ? WHERE id = ? AND {_HELD}", (detail, job_id))


def release(sql: Sql, now: float, job_ids: Iterable[int]) -> None:
    """Unlike an operator's release, it waives no other hold for edited code."""
    for job_id in job_ids:
        if job := sql.row(f"SELECT site, schedule FROM jobs WHERE id = ? AND {_HELD}", (job_id,)):
            sql.run(
                """UPDATE jobs SET status = 'queued', reason = NULL, detail = NULL, updated_at = ?
                WHERE id = ?""",
                (now, job_id),
            )
            message = "Its pipeline is there now, and takes its input, so it goes on."
            events.add(sql, now, "release", message, job_id=job_id, site=job["site"])
            schedules.wait_for_turn(sql, now, job_id, job["schedule"])
