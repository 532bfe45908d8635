"""Splits the needs of failed and held jobs by cause, so that one action settles each."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from csconsole.store import events, list_queries, retention
from csconsole.store.sql import Row, Sql
from csconsole.store.steps.map_items import ItemNames, with_item
from csconsole.store.watch.outbox import STOPPED_STATUSES
from csconsole.values.states import JobStatus, Reason
from csconsole.watch.needs import Evidence, Need
from csconsole.watch.remedies import BEFORE_RELEASING, StoppedJob, Verb, remedies_among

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


class Causes:
    """Keeps its jobs up to date from the log, since there may be thousands to read again."""

    def __init__(self) -> None:
        self._jobs: dict[int, tuple[tuple[object, ...], StoppedJob]] = {}  # by id, with its cause
        self._event_id: int | None = None
        self._counts: list[int] = []
        self._last_pruned: str | None = None
        self._needs: list[Need] = []

    def split(self, sql: Sql, needs: list[Need]) -> list[Need]:
        """The store runs one read at a time, so this needs no lock of its own."""
        places = [at for at, need in enumerate(needs) if need.kind in STOPPED_STATUSES]
        by_cause = self._current(sql, [needs[at].jobs for at in places])
        return [*needs[: places[0]], *by_cause, *needs[places[-1] + 1 :]] if places else needs

    def _current(self, sql: Sql, counts: list[int]) -> list[Need]:
        if (last_pruned := retention.last_pruned_failure(sql)) != self._last_pruned:
            self._jobs, self._counts, self._needs = {}, [], []
            self._last_pruned = last_pruned
        changed = [] if self._event_id is None else list_queries.changed_since(sql, self._event_id)
        changed = [
            row for row in changed if row["id"] in self._jobs or row["status"] in STOPPED_STATUSES
        ]
        if changed or counts != self._counts:
            self._update(changed)
            if len(self._jobs) != sum(counts):  # the first time, or with more than are listed
                self._jobs = {}
                self._update(
                    [
                        row
                        for status in STOPPED_STATUSES
                        for row in list_queries.stopped(sql, status)
                    ]
                )
            self._needs = self._grouped(ItemNames(sql))
        self._event_id, self._counts = events.last_id(sql), counts
        return self._needs

    def _update(self, rows: list[Row]) -> None:
        for job in map(StoppedJob._make, rows):
            if job.status in STOPPED_STATUSES:
                self._jobs[job.id] = (cause_of(job), job)
            else:
                del self._jobs[job.id]

    def _grouped(self, names: ItemNames) -> list[Need]:
        groups: dict[tuple[object, ...], list[StoppedJob]] = defaultdict(list)
        for job_id in sorted(self._jobs, reverse=True):
            cause, job = self._jobs[job_id]
            is_shown = len(groups[cause]) < SHOWN_JOBS
            if is_shown and job.step and (item := names.of(job.id, job.step)):
                job = job._replace(detail=with_item(job.detail or "", job.step, item))
            groups[cause].append(job)
        # Each review is a need of its own, so one change must not build thousands again.
        known = {need.evidence.stopped[0].id: need for need in self._needs}
        found = []
        for cause, jobs in groups.items():
            need = known.get(jobs[0].id)
            is_same = need and need.evidence.stopped == jobs
            found.append(need if need and is_same else of_cause(repr(cause), jobs))
        return sorted(found, key=_urgency)


def of_cause(cause: str, jobs: Sequence[StoppedJob]) -> Need:
    """Jobs that stopped for one cause, on any site, and newest first."""
    job = jobs[0]
    site = job.site if all(each.site == job.site for each in jobs) else None
    summary = (
        f"{len(jobs):,} {'failed' if job.status == JobStatus.FAILED else 'held'}: {job.reason}"
    )
    if job.reason == Reason.REVIEW:
        summary = f"review job {job.id}"
    elif job.reason == Reason.UNKNOWN_OUTCOME:
        summary = f"outcome unknown, job {job.id}"
    unpruned = next((each for each in jobs if not each.pruned), job)
    hint = BEFORE_RELEASING.get(job.reason, "")
    if unpruned.allows == {Verb.CANCEL}:
        hint = "Their steps were pruned, so they cannot be retried."
    return Need(
        *(job.status, site, summary, job.detail or "", f"csconsole show {job.id}"),
        job_id=jobs[-1].id,
        jobs=len(jobs),
        name=cause,
        since=job.updated_at,
        label=summary,
        evidence=Evidence(
            stopped=jobs,
            series=(job.site, job.pipeline, None) if job.reason == Reason.DRIFT else None,
            role="judge" if job.reason == Reason.NO_VERDICT else None,
        ),
        remedies=remedies_among(unpruned.allows, job.reason, job if len(jobs) == 1 else None),
        hint=hint,
    )


def _urgency(need: Need) -> tuple[bool, bool]:
    """Held jobs come first, then failed ones, and then reviews."""
    return need.is_review, need.kind == JobStatus.FAILED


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
