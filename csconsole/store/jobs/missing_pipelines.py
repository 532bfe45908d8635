"""Jobs that are held only because the engine that took them did not have their pipeline."""

from csconsole.store import events
from csconsole.store.jobs import schedules
from csconsole.store.sql import Sql

_HELD = """status = 'quarantined' AND reason = 'code_changed' AND step IS NULL AND NOT dry_run
    AND detail GLOB '*There is no pipeline "*'"""


def names(sql: Sql) -> list[str]:
    return [row[0] for row in sql.rows(f"SELECT DISTINCT +pipeline FROM jobs WHERE {_HELD}")]


def release(sql: Sql, now: float, pipelines: list[str]) -> None:
    """Unlike an operator's release, it waives no other hold for edited code."""
    for job in sql.rows(f"SELECT id, pipeline, site, schedule FROM jobs WHERE {_HELD}"):
        if job["pipeline"] in pipelines:
            sql.run(
                """UPDATE jobs SET status = 'queued', reason = NULL, detail = NULL, updated_at = ?
                WHERE id = ?""",
                (now, job["id"]),
            )
            message = "Its pipeline is there now, so it goes on."
            events.add(sql, now, "release", message, job_id=job["id"], site=job["site"])
            schedules.wait_for_turn(sql, now, job["id"], job["schedule"])
