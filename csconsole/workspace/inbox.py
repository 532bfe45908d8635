"""The console's view of what needs a person, with stopped jobs grouped by their cause."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from csconsole.store import events, retention
from csconsole.store.sql import Row, Sql
from csconsole.store.steps.map_items import ItemNames, with_item
from csconsole.store.watch import overview
from csconsole.store.watch.outbox import STOPPED_STATUSES
from csconsole.values.states import JobStatus, Reason
from csconsole.watch.needs import Need
from csconsole.workspace.health import Pause, Status
from csconsole.workspace.jobs import offered
from csconsole.workspace.resources import Resources

# Each of these is a decision of its own, so they are never settled as a group.
ONE_BY_ONE = (Reason.REVIEW, Reason.UNKNOWN_OUTCOME, Reason.EDITED)
# The items of a map are looked up for so many jobs of each cause, which is as many as are shown.
SHOWN_JOBS = 50
# What differs between two jobs that stopped for one cause: a map's item, a quoted value, a URL or
# path, a word with a digit. A status code, as in "Error 404", is part of the cause.
_PARTICULARS = re.compile(
    r"""(?P<code>(?:Error|HTTP|status|code):? [1-5]\d\d\b)"""
    r"""|\[[^\]]*\]|"[^"]*"|'[^']*'|(?<!\S)\S*[\d/@]\S*"""
)


class StoppedJob(NamedTuple):
    id: int
    status: str
    reason: str | None
    site: str
    pipeline: str
    step: str | None
    detail: str | None
    updated_at: float
    pruned: bool = False

    @property
    def allows(self) -> set[str]:
        return offered(self.status, self.reason, False, self.pruned)


@dataclass(frozen=True)
class InboxItem:
    key: tuple[object, ...]  # stays the same while the item is listed
    kind: str  # that of its need; for jobs in quarantine, their reason
    detail: str
    since: float | None = None
    pause: Pause | None = None
    jobs: tuple[StoppedJob, ...] = ()  # newest first
    need: Need | None = None  # unless it is stopped jobs


@dataclass(frozen=True)
class Sample:
    """A model's output that shows what went wrong."""

    job_id: int
    path: str
    role: str
    model: str
    output: str | None


class Inbox:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._stopped = _StoppedJobs()

    def items(self, status: Status) -> list[InboxItem]:
        """Worst first."""
        stopped = [need for need in status.needs if need.kind in STOPPED_STATUSES]
        groups = self._resources.store.read(self._stopped.by_cause, [n.jobs for n in stopped])
        found: list[InboxItem] = []
        for need in status.needs:
            if need.kind not in STOPPED_STATUSES:
                found.append(_need_item(need, status))
            elif need is stopped[0]:
                found += groups
        return found

    def sample(self, job_ids: list[int]) -> Sample | None:
        row = self._resources.store.peek(overview.last_verdict_of, job_ids)
        return Sample(*row) if row else None


class _StoppedJobs:
    """Read once, and then kept up to date from the log, since there may be thousands."""

    def __init__(self) -> None:
        self._jobs: dict[int, tuple[tuple[object, ...], StoppedJob]] = {}  # by id, with its cause
        self._event_id: int | None = None
        self._counts: list[int] = []
        self._last_pruned: str | None = None
        self._items: list[InboxItem] = []

    def by_cause(self, sql: Sql, counts: list[int]) -> list[InboxItem]:
        """The store runs one read at a time, so this needs no lock of its own."""
        if (last_pruned := retention.last_pruned_failure(sql)) != self._last_pruned:
            self._jobs, self._counts, self._items = {}, [], []
            self._last_pruned = last_pruned
        changed = [] if self._event_id is None else overview.changed_since(sql, self._event_id)
        changed = [
            row for row in changed if row["id"] in self._jobs or row["status"] in STOPPED_STATUSES
        ]
        if changed or counts != self._counts:
            self._update(changed)
            if len(self._jobs) != sum(counts):  # the first time, or with more than are listed
                self._jobs = {}
                self._update(
                    [row for status in STOPPED_STATUSES for row in overview.stopped(sql, status)]
                )
            self._items = self._grouped(ItemNames(sql))
        self._event_id, self._counts = events.last_id(sql), counts
        return self._items

    def _update(self, rows: list[Row]) -> None:
        for job in map(StoppedJob._make, rows):
            if job.status in STOPPED_STATUSES:
                self._jobs[job.id] = (cause_of(job), job)
            else:
                del self._jobs[job.id]

    def _grouped(self, names: ItemNames) -> list[InboxItem]:
        groups: dict[tuple[object, ...], list[StoppedJob]] = defaultdict(list)
        for job_id in sorted(self._jobs, reverse=True):
            cause, job = self._jobs[job_id]
            is_shown = len(groups[cause]) < SHOWN_JOBS
            if is_shown and job.step and (item := names.of(job.id, job.step)):
                job = job._replace(detail=with_item(job.detail or "", job.step, item))
            groups[cause].append(job)
        items = (_jobs_item(cause, jobs) for cause, jobs in groups.items())
        return sorted(items, key=lambda each: (each.kind == "review", each.kind == "failed"))


def cause_of(job: StoppedJob) -> tuple[object, ...]:
    if job.reason in ONE_BY_ONE:
        return (job.reason, job.id)
    # The judge's reasons differ from output to output, and what they point to is the site's step.
    about = (
        job.site if job.reason in (Reason.REJECTED, Reason.DRIFT) else _in_general(job.detail or "")
    )
    return (job.status, job.reason, job.pipeline, _in_general(job.step or ""), about)


@lru_cache(maxsize=1024)
def _in_general(text: str) -> str:
    return _PARTICULARS.sub(lambda found: found["code"] or "", text[:300])


def _need_item(need: Need, status: Status) -> InboxItem:
    pauses = status.pauses if need.kind in ("trip", "pause") else []
    pause = next((each for each in pauses if each.site == need.site), None)
    key = (need.kind, need.site, need.name)
    return InboxItem(
        key, need.kind, need.detail or f"{need.summary}.", need.since, pause, need=need
    )


def _jobs_item(key: tuple[object, ...], jobs: list[StoppedJob]) -> InboxItem:
    newest = jobs[0]
    kind = newest.status if newest.status == JobStatus.FAILED else newest.reason or newest.status
    return InboxItem(key, kind, newest.detail or "", newest.updated_at, jobs=tuple(jobs))
