"""Queries on each site's search data, and on the pieces that the studio has written."""

from collections.abc import Callable, Iterable
from typing import Any

from csconsole.store.schema.studio import SearchRows, SearchSnapshots
from csconsole.store.sql import Row, Sql

KEPT_SNAPSHOTS = 3
# A piece that was claimed up to this long before a trip is left out of the learning.
STRETCH_SECONDS = 86_400


_TRIPPED = f"""tripped OR EXISTS (
    SELECT 1 FROM trips WHERE claimed_at BETWEEN trips.at - {STRETCH_SECONDS} AND trips.at)"""
_TRIPS = """WITH trips AS MATERIALIZED (
    SELECT at FROM events WHERE kind = 'tripped' AND site = :site)"""


def add_snapshot(
    sql: Sql, site: str, snapshot: dict[str, Any], rows: Iterable[tuple[str, int, int, float]]
) -> bool:
    """Returns False if the same rows are stored already, unless both have dates that differ."""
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
    added = sql.insert(SearchSnapshots.insert(values))
    sql.run_many("INSERT INTO search_rows VALUES (?, ?, ?, ?, ?)", ((added, *row) for row in rows))
    return True


def snapshots(sql: Sql, site: str) -> list[Row]:
    """The snapshots that still have their rows, newest first."""
    kept = SearchSnapshots.select().where(SearchSnapshots.site == site, ~SearchSnapshots.pruned)
    return sql.rows(kept.order_by(SearchSnapshots.last_day.desc(), SearchSnapshots.id.desc()))


def rows(sql: Sql, snapshot_id: int, make: Callable[[Row], Any]) -> list[Any]:
    columns = (SearchRows.query, SearchRows.clicks, SearchRows.impressions, SearchRows.position)
    query = SearchRows.select(*columns).where(SearchRows.snapshot_id == snapshot_id)
    return list(map(make, sql.each(query)))


def prune(sql: Sql, site: str) -> None:
    for old in snapshots(sql, site)[KEPT_SNAPSHOTS:]:
        sql.run(SearchRows.delete().where(SearchRows.snapshot_id == old["id"]))
        sql.run(SearchSnapshots.update(pruned=True).where(SearchSnapshots.id == old["id"]))


def pieces(sql: Sql, site: str) -> list[Row]:
    return sql.rows(
        f"""{_TRIPS} SELECT subject, claimed_at, title, url, job_id, published_at, clicks_before,
        clicks_after, {_TRIPPED} AS tripped, status, reason
        FROM pieces LEFT JOIN jobs ON jobs.id = job_id WHERE pieces.site = :site
        ORDER BY claimed_at DESC, subject""",
        {"site": site},
    )


def save_piece(sql: Sql, /, site: str, subject: str, now: float, **facts: Any) -> None:
    """A fact that is None keeps its stored value, and `published_at` is set only once."""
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
    """Store each piece's clicks before and after, and whether a trip followed it."""
    sql.run_many(
        """UPDATE pieces SET clicks_before = ?, clicks_after = ?, tripped = ?
        WHERE subject = ? AND site = ?""",
        ((*result, site) for result in results),
    )
