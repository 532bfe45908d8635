"""Queries on each site's search data, and on the pieces that the studio has written."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from csconsole.store.jobs import queue
from csconsole.store.schema.studio_tables import Pieces, Refreshes, SearchRows, SearchSnapshots
from csconsole.store.sql import Row, Sql
from csconsole.store.waits import step_waits
from csconsole.values.states import Reason, StepState

KEPT_SNAPSHOTS = 3
# A piece that was claimed up to this long before a trip is left out of the learning.
STRETCH_SECONDS = 86_400


_TRIPPED = f"""tripped OR EXISTS (
    SELECT 1 FROM trips WHERE claimed_at BETWEEN trips.at - {STRETCH_SECONDS} AND trips.at)"""
_TRIPS = """WITH trips AS MATERIALIZED (
    SELECT at FROM events WHERE kind = 'tripped' AND site = :site)"""
# What a piece's or a refresh's job has done. One that is retracted no longer counts as published.
_JOB = """LEFT JOIN jobs ON jobs.id = work.job_id LEFT JOIN steps
    ON steps.job_id = work.job_id AND path = 'publish' AND corrected = 'retracted'"""
_OUTCOME = """work.job_id, iif(steps.id IS NULL, published_at, NULL) AS published_at,
    iif(steps.id IS NULL, 0, 1) AS retracted, clicks_before, clicks_after, status, jobs.reason"""
_GIVEN_UP = """steps.id IS NOT NULL
    OR published_at IS NULL AND (status = 'done' OR coalesce(jobs.retracted, 0) = 1)"""


def add_snapshot(
    sql: Sql,
    site: str,
    snapshot: dict[str, Any],
    rows: Iterable[tuple[str, int, int, float, str | None]],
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
    sql.run_many(
        "INSERT INTO search_rows VALUES (?, ?, ?, ?, ?, ?)", ((added, *row) for row in rows)
    )
    return True


def snapshots(sql: Sql, site: str) -> list[Row]:
    """The snapshots that still have their rows, newest first."""
    kept = SearchSnapshots.select().where(SearchSnapshots.site == site, ~SearchSnapshots.pruned)
    return sql.rows(kept.order_by(SearchSnapshots.last_day.desc(), SearchSnapshots.id.desc()))


def rows(sql: Sql, snapshot_id: int, make: Callable[[Row], Any]) -> list[Any]:
    columns = (SearchRows.query, SearchRows.clicks, SearchRows.impressions, SearchRows.position)
    query = SearchRows.select(*columns, SearchRows.page).where(
        SearchRows.snapshot_id == snapshot_id
    )
    return list(map(make, sql.each(query)))


def prune(sql: Sql, site: str) -> None:
    for old in snapshots(sql, site)[KEPT_SNAPSHOTS:]:
        sql.run(SearchRows.delete().where(SearchRows.snapshot_id == old["id"]))
        sql.run(SearchSnapshots.update(pruned=True).where(SearchSnapshots.id == old["id"]))


def pieces(sql: Sql, site: str) -> list[Row]:
    return sql.rows(
        f"""{_TRIPS} SELECT subject, claimed_at, title, url, {_OUTCOME}, {_TRIPPED} AS tripped,
            image, due_at, is_picked, jobs.wake_at, iif({_GIVEN_UP}, 1, 0) AS given_up
        FROM pieces AS work {_JOB} WHERE work.site = :site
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


def forget_piece(sql: Sql, site: str, subject: str) -> None:
    for table in (Pieces, Refreshes):
        sql.run(table.delete().where(table.matching(site=site, subject=subject)))


def change_piece(sql: Sql, site: str, subject: str, facts: dict[str, Any]) -> None:
    sql.run(Pieces.update(**facts).where(Pieces.matching(site=site, subject=subject)))


def take_time(sql: Sql, now: float, site: str, subject: str, at: float, is_picked: bool) -> None:
    """An article that the calendar had placed there loses its time, and wakes to find another."""
    placed = Pieces.matching(site=site, due_at=at), Pieces.subject != subject, ~Pieces.is_picked
    waits = Pieces.select(Pieces.subject, Pieces.job_id).where(
        *placed, Pieces.published_at.is_null()
    )
    for other in sql.rows(waits):
        change_piece(sql, site, other["subject"], {"due_at": None})
        if queue.is_in_a_wait(sql, other["job_id"], now):
            step_waits.time_out(sql, now, other["job_id"])
            queue.wake_parked(sql, "id = ?", other["job_id"])
    change_piece(sql, site, subject, {"due_at": at, "is_picked": is_picked})


def pick_time(sql: Sql, now: float, site: str, job_id: int, at: float) -> None:
    """A person has given a job this time. That matters here if it has an article to publish."""
    drafted = Pieces.title.is_null(False), Pieces.published_at.is_null()
    query = Pieces.select(Pieces.subject).where(Pieces.matching(site=site, job_id=job_id), *drafted)
    if subject := sql.value(query):
        take_time(sql, now, site, subject, at, is_picked=True)


def phrases(sql: Sql, site: str) -> dict[str, str]:
    """By the piece's subject."""
    query = "SELECT subject, phrases FROM pieces WHERE site = ? AND phrases IS NOT NULL"
    return {row[0]: row[1] for row in sql.rows(query, (site,))}


def retracted_posts(sql: Sql, site: str) -> list[Row]:
    """The result of each. A piece forgets its job when its subject is written anew."""
    return sql.rows(
        """SELECT result FROM steps WHERE path = 'publish' AND corrected = 'retracted'
        AND job_id IN (SELECT job_id FROM pieces WHERE site = ?1 UNION SELECT id FROM jobs
            WHERE pipeline = 'studio.article' AND site = ?1 AND retracted)""",
        (site,),
    )


def live_posts(sql: Sql, site: str) -> list[Row]:
    """What each article and refresh has published, the oldest first."""
    return sql.rows(
        """SELECT work.job_id, subject, result FROM (
            SELECT job_id, subject FROM pieces WHERE site = ?1
            UNION SELECT job_id, subject FROM refreshes WHERE site = ?1
        ) AS work JOIN steps ON steps.job_id = work.job_id
        WHERE path = 'publish' AND state = 'done' AND corrected IS NOT 'retracted'
        ORDER BY work.job_id""",
        (site,),
    )


def has_job(sql: Sql, job_id: int, key: str) -> bool:
    return bool(sql.value("SELECT 1 FROM jobs WHERE id = ? AND key = ?", (job_id, key)))


def steps_before_publishing(sql: Sql, site: str, job_id: int) -> set[str] | None:
    """The job's steps, or None if it is retracted, or its article is out or may be."""
    states = dict(map(tuple, sql.rows("SELECT path, state FROM steps WHERE job_id = ?", (job_id,))))
    is_retracted = sql.value("SELECT retracted FROM jobs WHERE id = ?", (job_id,))
    has_begun = states.get("publish") in (StepState.DONE, StepState.ACTING)
    return None if is_retracted or has_begun else set(states)


def time_by_hand(sql: Sql, job_id: int) -> float | None:
    """The time that a person gave with `wake` or `release --at`, which outlasts a hold or a retry.

    One that was given before the job's first step only said when to begin.
    """
    for event in sql.rows(
        """SELECT at, kind, data FROM events WHERE job_id = ?1 AND by_operator
        AND at >= (SELECT min(finished_at) FROM steps WHERE job_id = ?1) ORDER BY id DESC""",
        (job_id,),
    ):
        data = json.loads(event["data"] or "{}")
        if at := event["at"] if event["kind"] == "wake" else data.get("at"):
            return float(at)
        is_harmless = event["kind"] in ("quarantine", "release", "cancel", "retry")
        if not is_harmless or data.get("reason") == Reason.REVIEW:
            break
    return None


def save_results(
    sql: Sql, site: str, results: Iterable[tuple[float | None, float | None, bool, str]]
) -> None:
    """Store each piece's clicks before and after, and whether a trip followed it."""
    sql.run_many(
        """UPDATE pieces SET clicks_before = ?, clicks_after = ?, tripped = ?
        WHERE subject = ? AND site = ?""",
        ((*result, site) for result in results),
    )


def refreshes(sql: Sql, site: str) -> list[Row]:
    return sql.rows(
        f"""SELECT subject, action, query, claimed_at, {_OUTCOME}
        FROM refreshes AS work {_JOB} WHERE work.site = ? ORDER BY work.id""",
        (site,),
    )


def actions_on(sql: Sql, site: str, subject: str) -> list[Row]:
    """Each `once` that a piece's article and refreshes have done, the newest first."""
    return sql.rows(
        """SELECT job_id, pipeline, key, path, result, corrected
        FROM steps JOIN jobs ON jobs.id = job_id
        WHERE kind = 'once' AND state = 'done' AND job_id IN (
            SELECT job_id FROM pieces WHERE site = ?1 AND subject = ?2
            UNION SELECT job_id FROM refreshes WHERE site = ?1 AND subject = ?2)
        ORDER BY job_id DESC""",
        (site, subject),
    )


def add_refresh(sql: Sql, site: str, job_id: int, facts: dict[str, Any]) -> None:
    if not sql.rows(Refreshes.select().where(Refreshes.matching(site=site, job_id=job_id))):
        sql.run(Refreshes.insert(site=site, job_id=job_id, **facts))


def note_refresh_live(sql: Sql, site: str, job_id: int, now: float) -> None:
    unpublished = Refreshes.matching(site=site, job_id=job_id), Refreshes.published_at.is_null()
    sql.run(Refreshes.update(published_at=now).where(*unpublished))


def save_refresh_result(
    sql: Sql, site: str, job_id: int, before: float | None, after: float | None
) -> bool:
    """False if another import has measured it meanwhile."""
    unmeasured = Refreshes.matching(site=site, job_id=job_id), Refreshes.clicks_after.is_null()
    change = Refreshes.update(clicks_before=before, clicks_after=after).where(*unmeasured)
    return bool(sql.run(change))
