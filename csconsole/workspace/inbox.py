"""What needs a person: trips, alarms, and stopped jobs grouped by their cause."""

import re
import time
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from csconsole.store import overview
from csconsole.text import one_line
from csconsole.workspace.health import Pause, Status
from csconsole.workspace.resources import Resources

# With the same counts, jobs may still have traded places.
REGROUP_SECONDS = 10
# Each of these is a decision of its own, so they are never settled as a group.
ONE_BY_ONE = ("review", "unknown_outcome")
# What differs between two jobs that stopped for one cause: a map's item, a quoted value, a URL or
# path, a word with a digit. A status code, as in "Error 404", is part of the cause.
_PARTICULARS = re.compile(
    r"""(?P<code>(?:Error|HTTP|status|code):? [1-5]\d\d\b)"""
    r"""|\[[^\]]*\]|"[^"]*"|'[^']*'|(?<!\S)\S*[\d/@]\S*"""
)


class Stopped(NamedTuple):
    id: int
    status: str
    reason: str | None
    site: str
    pipeline: str
    step: str | None
    detail: str | None
    updated_at: float
    opening: str | None  # of the text that waits for review


@dataclass(frozen=True)
class Matter:
    key: tuple[object, ...]  # stays the same while the matter stands
    kind: str  # engine, trip, alarm, notice, cap, failed, or a reason for quarantine
    detail: str
    since: float | None = None
    pause: Pause | None = None
    jobs: tuple[Stopped, ...] = ()  # newest first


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
        self._groups: list[Matter] = []
        self._grouped: tuple[object, float] = (None, 0.0)

    def matters(self, status: Status, afresh: bool = False) -> list[Matter]:
        """Worst first."""
        found = []
        if status.engine in ("dead", "stopped"):
            found.append(Matter(("engine",), "engine", "No job runs and no schedule fires."))
        for pause in status.pauses:
            if pause.is_trip or pause.cause == "restored":
                key = ("trip", pause.site, pause.since)
                found.append(Matter(key, "trip", pause.detail, pause.since, pause))
        for condition in sorted(status.conditions, key=lambda each: not each.alarm):
            if condition.alarm or condition.name in ("code", "restart"):
                kind = "alarm" if condition.alarm else "notice"
                found.append(
                    Matter((kind, condition.name), kind, condition.message, condition.since)
                )
        if capped := self._resources.store.read(overview.held_by).get("cap"):
            found.append(Matter(("cap",), "cap", f"Job {capped['id']}: {capped['detail']}"))
        return found + self._stopped_jobs(status, afresh)

    def sample(self, job_ids: list[int]) -> Sample | None:
        row = self._resources.store.peek(overview.last_verdict_of, job_ids)
        return Sample(*row) if row else None

    def _stopped_jobs(self, status: Status, afresh: bool) -> list[Matter]:
        counts = (status.counts["quarantined"], status.counts["failed"])
        counted, at = self._grouped
        if afresh or counts != counted or time.monotonic() - at > REGROUP_SECONDS:
            groups: dict[tuple[object, ...], list[Stopped]] = defaultdict(list)
            for state in ("quarantined", "failed"):
                for job in map(Stopped._make, self._resources.store.peek(overview.stopped, state)):
                    groups[cause_of(job)].append(job)
            matters = [_matter(key, jobs) for key, jobs in groups.items()]
            self._groups = sorted(matters, key=lambda matter: matter.kind == "review")
            self._grouped = (counts, time.monotonic())
        return self._groups


def cause_of(job: Stopped) -> tuple[object, ...]:
    if job.reason in ONE_BY_ONE:
        return (job.reason, job.id)
    # The judge's reasons differ from output to output, and what they point to is the site's step.
    about = job.site if job.reason in ("rejected", "drift") else _in_general(job.detail or "")
    return (job.status, job.reason, job.pipeline, _in_general(job.step or ""), about)


def title_of(text: str) -> str:
    return one_line(text.strip().partition("\n")[0].lstrip("# "), 120)


@lru_cache(maxsize=1024)
def _in_general(text: str) -> str:
    return _PARTICULARS.sub(lambda found: found["code"] or "", text[:300])


def _matter(key: tuple[object, ...], jobs: list[Stopped]) -> Matter:
    newest = jobs[0]
    kind = newest.status if newest.status == "failed" else newest.reason or newest.status
    detail = newest.detail or ""
    if newest.opening:
        detail = detail.replace(f'"{newest.step}"', f'"{title_of(newest.opening)}"', 1)
    return Matter(key, kind, detail, newest.updated_at, jobs=tuple(jobs))
