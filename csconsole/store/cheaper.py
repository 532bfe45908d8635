"""What `cheaper` has learned of each step, and what the step's calls have cost."""

from typing import NamedTuple

from csconsole.store.sql import Row, Sql

# Jobs of several versions can be under way at once, so an older one is not dropped at once.
OLD_VERSION_SECONDS = 7 * 86_400


class StepVersion(NamedTuple):
    site: str
    pipeline: str
    step: str
    version: str


def learned(sql: Sql, key: StepVersion) -> str | None:
    found: str | None = sql.value(
        """SELECT learned FROM cheaper_steps
        WHERE site = ? AND pipeline = ? AND step = ? AND version = ?""",
        key,
    )
    return found


def save(sql: Sql, now: float, key: StepVersion, role: str, learned: str) -> None:
    sql.run(
        """INSERT INTO cheaper_steps (site, pipeline, step, version, role, learned, updated_at)
        VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET learned = ?6, updated_at = ?7""",
        (*key, role, learned, now),
    )


def drop_old_versions(sql: Sql, now: float, key: StepVersion) -> None:
    sql.run(
        "DELETE FROM cheaper_steps WHERE site = ? AND pipeline = ? AND step = ? AND updated_at < ?",
        (key.site, key.pipeline, key.step, now - OLD_VERSION_SECONDS),
    )


def every_step(sql: Sql) -> list[Row]:
    """The latest last."""
    return sql.rows("SELECT * FROM cheaper_steps ORDER BY updated_at, id")


def calls_since(sql: Sql, job_id: int, path: str, since: float) -> list[Row]:
    return sql.rows(
        """SELECT purpose, role, model, cost, fallback FROM calls
        WHERE job_id = ? AND path = ? AND started_at >= ? AND state != 'reserved'""",
        (job_id, path, since),
    )
