"""The studio's tables: each site's search data, and the pieces that it has written."""

from collections.abc import Callable, Iterable
from typing import Any

from csconsole.store.sql import Row, Sql

KEPT_SNAPSHOTS = 3
# A trip spoils the pieces that were claimed this long before it.
STRETCH_SECONDS = 86_400


_TRIPPED = f"""tripped OR EXISTS (
    SELECT 1 FROM trips WHERE claimed_at BETWEEN trips.at - {STRETCH_SECONDS} AND trips.at)"""
_TRIPS = """WITH trips AS MATERIALIZED (
    SELECT at FROM events WHERE kind = 'tripped' AND site = :site)"""


def add_snapshot(
    sql: Sql, site: str, snapshot: dict[str, Any], rows: Iterable[tuple[str, int, int, float]]
) -> bool:
    """False if this data is known: the same rows, unless both are dated and the dates differ."""
    values = {**snapshot, "site": site}
    known = sql.value(
        """SELECT id FROM search_snapshots WHERE site = :site AND digest = :digest
        AND NOT (dated AND :dated AND last_day != :last_day)""",
        values,
    )
    if known:
        sql.run(
            """UPDATE search_snapshots SET last_day = :last_day, days = :days, dated = 1
            WHERE id = :id AND :dated""",
            {**values, "id": known},
        )
        return False
    added = sql.insert(
        """INSERT INTO search_snapshots (site, digest, last_day, days, dated)
        VALUES (:site, :digest, :last_day, :days, :dated)""",
        values,
    )
    sql.run_many("INSERT INTO search_rows VALUES (?, ?, ?, ?, ?)", ((added, *row) for row in rows))
    return True


def snapshots(sql: Sql, site: str) -> list[Row]:
    """Those that still have their rows, the newest first."""
    return sql.rows(
        """SELECT id, last_day, days FROM search_snapshots WHERE site = ? AND NOT pruned
        ORDER BY last_day DESC, id DESC""",
        (site,),
    )


def rows(sql: Sql, snapshot_id: int, make: Callable[[Row], Any]) -> list[Any]:
    query = "SELECT query, clicks, impressions, position FROM search_rows WHERE snapshot_id = ?"
    return list(map(make, sql.each(query, (snapshot_id,))))


def prune(sql: Sql, site: str) -> None:
    for old in snapshots(sql, site)[KEPT_SNAPSHOTS:]:
        sql.run("DELETE FROM search_rows WHERE snapshot_id = ?", (old["id"],))
        sql.run("UPDATE search_snapshots SET pruned = 1 WHERE id = ?", (old["id"],))


def pieces(sql: Sql, site: str) -> list[Row]:
    return sql.rows(
        f"""{_TRIPS} SELECT subject, claimed_at, title, url, job_id, published_at, clicks_before,
        clicks_after, {_TRIPPED} AS tripped, status, reason
        FROM pieces LEFT JOIN jobs ON jobs.id = job_id WHERE pieces.site = :site
        ORDER BY claimed_at DESC, subject""",
        {"site": site},
    )


def save_piece(sql: Sql, /, site: str, subject: str, now: float, **facts: Any) -> None:
    """A fact that is None stays as it was, and the first time of publishing stands."""
    sql.run(
        """INSERT INTO pieces (site, subject, claimed_at, title, url, job_id, published_at)
        VALUES (:site, :subject, :now, :title, :url, :job_id, :published_at)
        ON CONFLICT DO UPDATE SET title = coalesce(:title, title), url = coalesce(:url, url),
        job_id = coalesce(:job_id, job_id), published_at = coalesce(published_at, :published_at)""",
        dict.fromkeys(("title", "url", "job_id", "published_at"))
        | {"site": site, "subject": subject, "now": now, **facts},
    )


def save_results(
    sql: Sql, site: str, results: Iterable[tuple[float | None, float | None, bool, str]]
) -> None:
    """Clicks before, clicks after, and the trip, which is kept since events are not."""
    sql.run_many(
        """UPDATE pieces SET clicks_before = ?, clicks_after = ?, tripped = ?
        WHERE subject = ? AND site = ?""",
        ((*result, site) for result in results),
    )
