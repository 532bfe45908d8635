"""The calendar: an approved article waits for its own time, or for the site's next free one."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count, islice

from csconsole import Job
from csconsole.engine.services.cron import next_due
from csconsole.store import search as queries
from csconsole.store.sql import Sql
from csconsole.studio.search import Piece
from csconsole.studio.site import Site
from csconsole.values.states import JobStatus

TIMES_AHEAD = 10
# A time is missed after this long, or halfway to the next if that is sooner.
GRACE_SECONDS = 3600
_UNFINISHED = (JobStatus.QUEUED, JobStatus.RUNNING, JobStatus.QUARANTINED)


def wait_for_its_time(job: Job, site: Site, subject: str, publish_at: datetime | None) -> None:
    if job.dry_run or not (publish_at or site.settings.publish_cron):
        return
    # This is no step, since the replay for an `undo` can store none. A correction never waits.
    with site.search() as search:
        if search.read(queries.has_begun_to_publish, job.id):
            return
    zone, due = site.config.zone, None
    wanted = publish_at and publish_at.replace(tzinfo=publish_at.tzinfo or zone).timestamp()
    for number in count(1):
        due = job.step(f"time {number}", _next_wait, job, site, subject, wanted, due)
        if due is None:
            return
        # A redo keeps a sleep and its end, so another time needs another name.
        moment = datetime.fromtimestamp(due, zone)
        job.sleep(f"until {moment:%Y-%m-%d %H:%M %z}", moment)


def is_full(site: Site, pieces: Sequence[Piece]) -> bool:
    if not site.settings.publish_cron:
        return False
    return _taken(pieces).issuperset(islice(_times(site, time.time()), TIMES_AHEAD))


def _next_wait(
    job: Job, site: Site, subject: str, wanted: float | None, waited_for: float | None
) -> float | None:
    """The time to wait for, or None to publish now."""

    def decide(sql: Sql, pieces: list[Piece]) -> float | None:
        now = time.time()
        if by_hand := queries.time_by_hand(sql, job.id):
            return by_hand if by_hand > now and by_hand != waited_for else None
        if wanted or not site.settings.publish_cron:
            return wanted if wanted and wanted > now and not waited_for else None
        own = next((piece.due_at for piece in pieces if piece.subject == subject), None)
        if own and own == waited_for:
            grace = min(GRACE_SECONDS, (next(_times(site, own)) - own) / 2)
            if now < own + grace:
                return None
        taken = _taken([piece for piece in pieces if piece.subject != subject])
        free = next(due for due in _times(site, now) if due not in taken)
        queries.take_time(sql, site.name, subject, free)
        return free

    with site.search() as search:
        return search.with_pieces(decide)


def _taken(pieces: Sequence[Piece]) -> set[float | None]:
    """An article that a person has moved gives its old time back."""
    return {
        piece.goes_out_at or piece.due_at
        for piece in pieces
        if piece.status in _UNFINISHED and not piece.published_at
    }


def _times(site: Site, after: float) -> Iterator[float]:
    assert site.settings.publish_cron
    while True:
        yield (after := next_due(site.settings.publish_cron, site.config.zone, after))
