"""The calendar: an approved article waits for its own time, or for the site's next free one."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count, islice

from csconsole import Job, TransientError
from csconsole.engine.services.cron import next_due
from csconsole.store import site_searches as queries
from csconsole.store.sql import Sql
from csconsole.studio.search import Piece
from csconsole.studio.site import Site
from csconsole.values.states import JobStatus

TIMES_AHEAD = 10
# A time is missed after this long, or halfway to the next if that is sooner.
GRACE_SECONDS = 3600
_UNFINISHED = (JobStatus.QUEUED, JobStatus.RUNNING, JobStatus.QUARANTINED)


def wait_for_its_time(job: Job, site: Site, subject: str, publish_at: datetime | None) -> None:
    # This is no step, since the replay for an `undo` can store none. A correction never waits.
    with site.search() as search:
        stored = search.read(queries.steps_before_publishing, job.id)
    if job.dry_run or stored is None:
        return
    # An article keeps the time that it has taken, even if the site gives up its calendar.
    if not (publish_at or site.settings.publish_cron or "time 1" in stored):
        return
    slept: Counter[str] = Counter()
    for number in count(1):
        if due := job.step(f"time {number}", _next_wait, job, site, subject, publish_at):
            # A redo keeps a sleep and its end, so each wait needs a name of its own.
            moment = datetime.fromisoformat(due)
            slept[name := f"until {moment:%Y-%m-%d %H:%M %z}"] += 1
            job.sleep(name if slept[name] == 1 else f"{name} ({slept[name]})", moment)
        # That its time had come may have been stored days ago, before an outage or a hold.
        elif f"time {number + 1}" not in stored and not _next_wait(job, site, subject, publish_at):
            return


def require_its_time(job: Job, site: Site, subject: str, publish_at: datetime | None) -> None:
    """Just before a send. A job whose last send was in doubt gets there without waiting."""
    if site.settings.publish_cron and _next_wait(job, site, subject, publish_at):
        raise TransientError("It has missed its time in the calendar, and takes the next free one.")


def in_words(site: Site, publish_at: datetime | None) -> str:
    """When an article goes out if it is approved now."""
    if publish_at and (moment := _in_zone(site, publish_at)).timestamp() > time.time():
        return f"on {moment.astimezone(site.config.zone):%Y-%m-%d at %H:%M}"
    if not site.settings.publish_cron:
        return "at once"
    if publish_at:
        return "as soon as the calendar allows, since its own time has passed"
    return "at the calendar's next free time"


def is_full(site: Site, pieces: Sequence[Piece]) -> bool:
    if not site.settings.publish_cron:
        return False
    return _taken(pieces).issuperset(islice(_times(site, time.time()), TIMES_AHEAD))


def _next_wait(job: Job, site: Site, subject: str, publish_at: datetime | None) -> str | None:
    """The time to wait for, or None to publish now. Safe to repeat.

    It has its offset, so that its sleep keeps its name if the workspace's zone is changed.
    """
    wanted = _in_zone(site, publish_at).timestamp() if publish_at else None

    def decide(sql: Sql, pieces: list[Piece]) -> str | None:
        own = next((piece for piece in pieces if piece.subject == subject), None)
        if own is None or not queries.has_job(sql, job.id, job.key):  # It is a rehearsal.
            return None
        now, picked = time.time(), queries.time_by_hand(sql, job.id) or wanted
        others = [piece for piece in pieces if piece is not own and piece.counts]
        due, is_picked = _place(site, now, picked, own, others)
        queries.take_time(sql, now, site.name, subject, due, is_picked)
        return datetime.fromtimestamp(due, site.config.zone).isoformat() if due > now else None

    with site.search() as search:
        return search.with_pieces(decide)


def _place(
    site: Site, now: float, picked: float | None, own: Piece, others: Sequence[Piece]
) -> tuple[float, bool]:
    """When the article goes out, and whether that time is a person's."""
    if not site.settings.publish_cron or (picked and now < picked + GRACE_SECONDS):
        return picked or now, True
    if held := own.due_at:
        is_its_own = held <= now if own.is_picked else all(held != each.due_at for each in others)
        grace = min(GRACE_SECONDS, (next(_times(site, held)) - held) / 2)
        if is_its_own and now < held + grace:
            return held, bool(own.is_picked)
    # A person's time that was missed is made up for at once, as long as that makes no burst.
    busy = filter(None, (at for each in others for at in (each.due_at, each.published_at)))
    if picked and all(abs(at - now) >= GRACE_SECONDS for at in busy):
        return now, True
    taken = _taken(others)
    return next(due for due in _times(site, now) if due not in taken), False


def _in_zone(site: Site, moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or site.config.zone)


def _taken(pieces: Sequence[Piece]) -> set[float | None]:
    return {each.due_at for each in pieces if each.status in _UNFINISHED and not each.published_at}


def _times(site: Site, after: float) -> Iterator[float]:
    assert site.settings.publish_cron
    while True:
        yield (after := next_due(site.settings.publish_cron, site.config.zone, after))
