"""One site's learning loop over the store: what the commands, the console and the cycle call."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from csconsole.store import conditions, events, site_searches
from csconsole.store.database import Store
from csconsole.store.sql import Row, Sql
from csconsole.studio.search import ranking
from csconsole.studio.search.exports import read_export
from csconsole.studio.search.learning import Topics, clicks_on, clicks_while_live
from csconsole.studio.search.ranking import without_brand
from csconsole.studio.search.search_data import (
    SETTLING_DAYS,
    Export,
    Imported,
    Piece,
    QueryRow,
    Refresh,
    Target,
)
from csconsole.studio.search.subjects import Titles, subject
from csconsole.text import excerpt

T = TypeVar("T")

# A lone CSV does not give its period. Search Console's default is three months.
UNDATED_DAYS = 90


class SiteSearch:
    def __init__(
        self,
        store: Store,
        site: str,
        brand: Iterable[str] = (),
        titles: Iterable[str] = (),
        clock: Callable[[], float] = time.time,
        *,
        domain: str = "",
        topics: Iterable[str] = (),
    ) -> None:
        """With `domain`, the name in the site's address, the data may show more of its brand."""
        self._domain, self._topics = domain, list(topics)
        self._store, self._site, self._clock = store, site, clock
        self._brand, self._titles = list(brand), list(titles)

    def import_file(self, path: Path) -> Imported:
        return self._add(read_export(path))

    def pull(self, key_file: Path, property: str) -> Imported:
        """Raises TransientError or PermanentError, so it can be a step as it is."""
        from csconsole.studio.search import api

        return self._add(api.pull(key_file, property, self._clock()))

    def targets(self) -> list[Target]:
        """From the newest period alone, so periods that overlap are never summed."""
        newest = self._store.read(site_searches.snapshots, self._site)[:1]
        about = subject(" ".join([*self._topics, *self._titles]))
        return ranking.targets(
            without_brand(self._rows(newest[0]) if newest else [], self._domain, about),
            now=self._clock(),
            brand=self._brand,
            titles=self._titles,
            pieces=self.pieces(),
        )

    def pieces(self) -> list[Piece]:
        """The newest first, each with its result once it has one."""
        return self._store.read(_pieces, self._site)

    def unwritten(self, topics: Iterable[str], most: int | None = None) -> list[str]:
        """The first of these that the site has not got, live or in the works, each subject once."""
        known = Titles([*self._titles, *ranking.names(self.pieces())])
        chosen: list[str] = []
        for topic in topics:
            if len(chosen) == most:
                break
            if (words := subject(topic)) and not known.covering(words):
                chosen.append(topic)
                known.add(topic)
        return chosen

    def claim(self, topic: str, job_id: int | None = None) -> bool:
        """Reserve a subject to write. False if the site has it, live or in the works.

        The job that holds a claim gets True again, so a step that claims may be repeated.
        """
        titles, words, now = Titles(self._titles), subject(topic), self._clock()

        def reserve(sql: Sql) -> bool:
            pieces = _pieces(sql, self._site)
            if job_id is not None and any((p.subject, p.job_id) == (topic, job_id) for p in pieces):
                return True
            taken = Titles(ranking.names(piece for piece in pieces if not piece.given_up))
            if not words or titles.covering(words) or taken.covering(words):
                return False
            site_searches.forget_piece(sql, self._site, topic)
            site_searches.save_piece(sql, self._site, topic, now, job_id=job_id)
            return True

        return self._store.write(reserve)

    def record(
        self,
        topic: str,
        *,
        title: str | None = None,
        url: str | None = None,
        published: bool = False,
    ) -> None:
        """Note what has become known about a piece. Safe to repeat."""
        now = self._clock()
        facts = {"title": title, "url": url}
        live = now if published else None
        self._store.write(
            site_searches.save_piece, self._site, topic, now, published_at=live, **facts
        )

    def to_refresh(self, most: int) -> list[tuple[Piece, Target]]:
        """The best target of each of the best pieces. Data from before a piece says nothing."""
        newest, now = self._store.read(site_searches.snapshots, self._site)[:1], self._clock()
        by_name = {
            name: piece
            for piece in self.pieces()
            if newest and ranking.has_settled(piece, now)
            if str(_day(piece.published_at or now)) <= newest[0]["last_day"]
            for name in ranking.names([piece])
        }
        chosen: dict[str, tuple[Piece, Target]] = {}
        for target in self.targets() if by_name else ():
            if target.action != "write" and (piece := by_name.get(target.page or "")):
                chosen.setdefault(piece.subject, (piece, target))
        return list(chosen.values())[:most]

    def queries_near(self, topics: Iterable[str]) -> list[str]:
        newest = self._store.read(site_searches.snapshots, self._site)[:1]
        return ranking.queries_near(self._rows(newest[0]) if newest else [], topics, self._brand)

    def pages_ranking_for(self, topic: str) -> list[str]:
        """Their addresses, the most seen first."""
        newest, words = self._store.read(site_searches.snapshots, self._site)[:1], subject(topic)
        rows = [
            row
            for row in (self._rows(newest[0]) if newest else ())
            if row.page and words <= subject(row.query)
        ]
        rows.sort(key=attrgetter("impressions"), reverse=True)
        return list(dict.fromkeys(row.page for row in rows if row.page))

    def read(self, query: Callable[..., T], *arguments: Any) -> T:
        """Run a query of the store that takes the site first."""
        return self._store.read(query, self._site, *arguments)

    def with_pieces(self, change: Callable[[Sql, list[Piece]], T]) -> T:
        """One transaction, in which a job takes what no other piece has."""
        return self._store.write(lambda sql: change(sql, _pieces(sql, self._site)))

    def set_notice(self, family: str, message: str | None) -> None:
        """List it under Needs you, or with None take it off."""
        name, now = f"{family}:{self._site}", self._clock()
        if message:
            self._store.write(conditions.report, now, name, message, alarm=False)
        else:
            self._store.write(
                conditions.clear, now, name, f"{self._site} no longer needs you for its {family}."
            )

    def has_notice(self, family: str) -> bool:
        return any(
            row["name"] == f"{family}:{self._site}" for row in self._store.read(conditions.current)
        )

    def actions_on(self, topic: str) -> list[Row]:
        return self._store.read(site_searches.actions_on, self._site, topic)

    def claim_refresh(self, topic: str, action: str, query: str, job_id: int) -> None:
        """Safe to repeat."""
        facts = {"subject": topic, "action": action, "query": query, "claimed_at": self._clock()}
        self._store.write(site_searches.add_refresh, self._site, job_id, facts)

    def record_refresh(self, job_id: int) -> None:
        """Note that it is live. Safe to repeat."""
        self._store.write(site_searches.note_refresh_live, self._site, job_id, self._clock())

    def _add(self, export: Export) -> Imported:
        if not export.rows:
            return Imported(0, new=True)
        first, last = export.period or (None, _day(self._clock()))
        rows = sorted(export.rows, key=attrgetter("query"))
        # Not the position, which a spreadsheet may round.
        counted = "".join(f"{query}\0{clicks}\0{seen}\0" for query, clicks, seen, *_ in rows)
        snapshot = {
            "digest": hashlib.sha256(counted.encode()).hexdigest(),
            "last_day": str(last),
            "days": (last - first).days + 1 if first else UNDATED_DAYS,
            "dated": first is not None,
        }
        new = self._store.write(site_searches.add_snapshot, self._site, snapshot, rows)
        self._measure()
        self._store.write(site_searches.prune, self._site)
        return Imported(len(rows), new)

    def _measure(self) -> None:
        pieces = self.pieces()
        live = [piece for piece in pieces if piece.published_at]
        # A refresh is measured once, so that nothing that happens later is put down to it.
        waiting = [
            refresh
            for piece in live
            for refresh in piece.refreshes
            if refresh.published_at and refresh.clicks_after is None
        ]
        if not live:
            return
        clicks = self._before_and_after([*live, *waiting])
        results = [(*clicks[at], piece.tripped, piece.subject) for at, piece in enumerate(live)]
        measured = [
            replace(refresh, clicks_before=before, clicks_after=after)
            for refresh, (before, after) in zip(waiting, clicks[len(live) :], strict=True)
        ]
        urls, now = {piece.subject: piece.url for piece in live}, self._clock()

        def save(sql: Sql) -> None:
            site_searches.save_results(sql, self._site, results)
            for each in measured:
                is_new = site_searches.save_refresh_result(
                    sql, self._site, each.job_id, each.clicks_before, each.clicks_after
                )
                if is_new and each.has_lost:
                    said = _loss(each, urls[each.subject])
                    events.add(sql, now, "lost_clicks", said, site=self._site)

        self._store.write(save)

    def _before_and_after(
        self, live: Sequence[Piece | Refresh]
    ) -> list[tuple[float | None, float | None]]:
        """Before is the last period that ended before a text went live; after is the newest."""
        snapshots = self._store.read(site_searches.snapshots, self._site)
        days_of = [_day(each.published_at or 0) for each in live]
        baseline_of, unmeasured = {}, defaultdict(list)
        for at, (each, day) in enumerate(zip(live, days_of, strict=True)):
            earlier = [
                n for n, snapshot in enumerate(snapshots) if snapshot["last_day"] <= str(day)
            ]
            if earlier and each.clicks_before is None:
                baseline_of[at] = earlier[0]
                unmeasured[earlier[0]].append(_topics(each))
        unmeasured[0] += map(_topics, live)
        clicks = {
            n: clicks_on(pages, self._rows(snapshots[n]), snapshots[n]["days"])
            for n, pages in unmeasured.items()
        }
        newest, results = snapshots[0], []
        for at, (each, day) in enumerate(zip(live, days_of, strict=True)):
            before, after = each.clicks_before, each.clicks_after
            if at in baseline_of:
                before = clicks[baseline_of[at]][_topics(each)]
            days_live = (date.fromisoformat(newest["last_day"]) - day).days
            if days_live >= SETTLING_DAYS:
                latest = clicks[0][_topics(each)]
                after = clicks_while_live(latest, before or 0, newest["days"], days_live)
            results.append((before, after))
        return results

    def _rows(self, snapshot: Row) -> list[QueryRow]:
        return self._store.read(site_searches.rows, snapshot["id"], QueryRow._make)


def _pieces(sql: Sql, site: str) -> list[Piece]:
    refreshes = defaultdict(list)
    for row in site_searches.refreshes(sql, site):
        refreshes[row["subject"]].append(Refresh(**dict(row)))
    return [
        Piece(**dict(row), refreshes=tuple(refreshes[row["subject"]]))
        for row in site_searches.pieces(sql, site)
    ]


def _topics(work: Piece | Refresh) -> Topics:
    return (work.subject, work.query) if isinstance(work, Refresh) else (work.subject,)


def _loss(refresh: Refresh, url: str | None) -> str:
    page = url or f'"{excerpt(refresh.subject, 80)}"'
    return (
        f"The refresh of {page} lost clicks: {refresh.clicks_before:,.0f} before, "
        f"{refresh.clicks_after:,.0f} after. `csconsole retract {refresh.job_id}` undoes it."
    )


def _day(moment: float) -> date:
    return datetime.fromtimestamp(moment, UTC).date()
