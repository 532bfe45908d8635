"""One site's learning loop over the store: what the commands, the console and the cycle call."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from operator import attrgetter
from pathlib import Path

from csconsole.store import search
from csconsole.store.database import Store
from csconsole.store.sql import Row, Sql
from csconsole.studio.search import ranking
from csconsole.studio.search.brand import without_brand
from csconsole.studio.search.exports import read_export
from csconsole.studio.search.learning import clicks_on, clicks_while_live
from csconsole.studio.search.subjects import Titles, subject
from csconsole.studio.search.values import SETTLING_DAYS, Export, Imported, Piece, QueryRow, Target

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
        newest = self._store.read(search.snapshots, self._site)[:1]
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
            if not words or titles.covering(words) or Titles(ranking.names(pieces)).covering(words):
                return False
            search.save_piece(sql, self._site, topic, now, job_id=job_id)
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
        self._store.write(search.save_piece, self._site, topic, now, published_at=live, **facts)

    def _add(self, export: Export) -> Imported:
        if not export.rows:
            return Imported(0, new=True)
        first, last = export.period or (None, _day(self._clock()))
        rows = sorted(export.rows, key=attrgetter("query"))
        # Not the position, which a spreadsheet may round.
        counted = "".join(f"{query}\0{clicks}\0{seen}\0" for query, clicks, seen, _ in rows)
        snapshot = {
            "digest": hashlib.sha256(counted.encode()).hexdigest(),
            "last_day": str(last),
            "days": (last - first).days + 1 if first else UNDATED_DAYS,
            "dated": first is not None,
        }
        new = self._store.write(search.add_snapshot, self._site, snapshot, rows)
        self._measure()
        self._store.write(search.prune, self._site)
        return Imported(len(rows), new)

    def _measure(self) -> None:
        """Before is the last period that ended before a piece went live; after is the newest."""
        snapshots = self._store.read(search.snapshots, self._site)
        live = [(piece, _day(piece.published_at)) for piece in self.pieces() if piece.published_at]
        if not live:
            return
        unmeasured = defaultdict(list)
        for piece, day in live:
            earlier = [each for each in snapshots if each["last_day"] <= str(day)]
            if earlier and piece.clicks_before is None:
                unmeasured[earlier[0]].append(piece.subject)
        baselines: dict[str, float] = {}
        for snapshot, subjects in unmeasured.items():
            baselines |= clicks_on(subjects, self._rows(snapshot), snapshot["days"])
        newest, days = snapshots[0], snapshots[0]["days"]
        latest = clicks_on([piece.subject for piece, _ in live], self._rows(newest), days)
        results = []
        for piece, day in live:
            before, after = baselines.get(piece.subject, piece.clicks_before), piece.clicks_after
            days_live = (date.fromisoformat(newest["last_day"]) - day).days
            if days_live >= SETTLING_DAYS:
                after = clicks_while_live(latest[piece.subject], before or 0, days, days_live)
            results.append((before, after, piece.tripped, piece.subject))
        self._store.write(search.save_results, self._site, results)

    def _rows(self, snapshot: Row) -> list[QueryRow]:
        return self._store.read(search.rows, snapshot["id"], QueryRow._make)


def _pieces(sql: Sql, site: str) -> list[Piece]:
    return [Piece(**dict(row)) for row in search.pieces(sql, site)]


def _day(moment: float) -> date:
    return datetime.fromtimestamp(moment, UTC).date()
