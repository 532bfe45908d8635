"""Progress, rate, cost and time left, which `wait` and the console show alike."""

import re
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from csconsole.llm.caps import cap_condition
from csconsole.store.batches import backlogs
from csconsole.store.jobs import listing
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.sql import Row, Sql
from csconsole.store.watch import group_counts
from csconsole.text import duration, one_line, state_of
from csconsole.values.money import dollars
from csconsole.values.states import JobStatus, Reason
from csconsole.workspace.jobs import chunks
from csconsole.workspace.resources import Resources

RATE_SECONDS = 900
LISTED_REASONS = 10
IDS_A_QUERY = 10_000
# Jobs that a worker has taken as far as they go. Their times give the rate.
WORKED = (JobStatus.DONE, JobStatus.FAILED, JobStatus.QUARANTINED)
HELD = {
    "pause": "paused",
    "cap": "behind a cap",
    "model": "without a model",
    "event": "waiting for an event",
    "job": "behind a held job",
}


@dataclass(frozen=True)
class Progress:
    jobs: Counter[str]  # by status, but a queued job that is held counts under a key of HELD
    cost: int
    final_cost: int | None  # if the rest cost what the others did
    per_second: float | None

    @property
    def total(self) -> int:
        return self.jobs.total()

    @property
    def moving(self) -> int:
        return self.jobs[JobStatus.QUEUED] + self.jobs[JobStatus.RUNNING]

    @property
    def through(self) -> int:
        return sum(self.jobs[status] for status in (*WORKED, JobStatus.CANCELLED))

    @property
    def troubles(self) -> list[str]:
        names = {"failed": "failed", "quarantined": "quarantined", "cancelled": "cancelled"} | HELD
        return [f"{self.jobs[key]:,} {name}" for key, name in names.items() if self.jobs[key]]

    @property
    def figures(self) -> list[str]:
        """As in "$3.10 of ~$12.50", "41/min" and "91m left"."""
        cost = dollars(self.cost)
        if self.final_cost and self.through < self.total:
            cost += f" of ~{dollars(self.final_cost)}"
        if not (self.moving and self.per_second):
            return [cost]
        minute = 60 * self.per_second
        rate = f"{minute:,.0f}/min" if minute >= 5 else f"{60 * minute:.0f}/h"
        return [cost, rate, f"{duration(self.moving / self.per_second)} left"]


def summed(rows: Iterable[Row], now: float, stuck: Iterable[str] = ()) -> Progress:
    """`stuck` has a key of HELD for each queued job that is held only by the jobs before it."""
    jobs, cost = Counter[str](), Counter[str]()
    lately, first_at = 0, now
    for row in rows:
        jobs[row["state"]] += row["jobs"]
        cost[row["state"]] += row["cost"]
        if row["state"] in WORKED and row["lately"]:
            lately, first_at = lately + row["lately"], min(first_at, row["first_at"])
    for why in islice(stuck, jobs[JobStatus.QUEUED]):
        jobs.update({JobStatus.QUEUED: -1, why: 1})
    final_cost = None
    if ended := jobs[JobStatus.DONE] + jobs[JobStatus.FAILED]:
        rest = jobs.total() - ended - jobs[JobStatus.CANCELLED]
        spent = cost[JobStatus.DONE] + cost[JobStatus.FAILED]
        final_cost = max(cost.total(), spent + cost[JobStatus.CANCELLED] + rest * spent // ended)
    # The first of them only starts the clock.
    rate = (lately - 1) / (now - first_at) if lately > 1 and now - first_at >= 1 else None
    return Progress(jobs, cost.total(), final_cost, rate)


def of_jobs(resources: Resources, ids: Sequence[int]) -> Progress:
    store, now = resources.store, time.time()
    cap = cap_condition(resources.config, resources.config.day_of(now))
    parts = chunks(ids, IDS_A_QUERY)
    tallies = (store.peek(group_counts.of_ids, part, now - RATE_SECONDS, cap) for part in parts)
    rows = [row for tally in tallies for row in tally]
    stuck = store.read(_behind_held_first_jobs, cap)
    for part in chunks(ids, IDS_A_QUERY):
        stuck |= dict.fromkeys(store.read(_behind_held_jobs, part, cap), "job")
    return summed(rows, now, (stuck[job_id] for job_id in stuck.keys() & ids))


def why_stopped(resources: Resources, ids: Sequence[int]) -> list[str]:
    """A line for each kind of failure or quarantine, the commonest first."""
    jobs, first = Counter[tuple[str, str]](), dict[tuple[str, str], str]()
    for part in chunks(sorted(ids), IDS_A_QUERY):
        for job in resources.store.peek(group_counts.stopped, part):
            # Numbers and quotations are each row's own.
            wording = re.sub(r'\d+|"[^"]*"(, "[^"]*")*', "", job["detail"] or "")[:120]
            kind = (state_of(job["status"], job["reason"]), wording)
            jobs[kind] += 1
            first.setdefault(kind, f"job {job['id']}: {one_line(job['detail'] or '', 200)}")
    listed = jobs.most_common(LISTED_REASONS)
    lines = [f"{number:,} {kind[0]}, as {first[kind]}" for kind, number in listed]
    if others := jobs.total() - sum(number for _, number in listed):
        lines.append(f"{others:,} for other reasons, which `csconsole export` lists.")
    return lines


def of_open_labels(resources: Resources, limit: int) -> dict[str, Progress]:
    config, now = resources.config, time.time()

    def read(sql: Sql) -> dict[str, Progress]:
        if not (labels := group_counts.open_labels(sql, limit)):
            return {}
        since, cap = now - RATE_SECONDS, cap_condition(config, config.day_of(now))
        stuck = _behind_held_first_jobs(sql, cap)
        return {
            label: summed(
                group_counts.of_label(sql, label, since, cap),
                now,
                (stuck[job_id] for job_id in _waiting_for_batch(sql, list(stuck), label)),
            )
            for label in labels
        }

    return resources.store.read(read)


def _behind_held_jobs(sql: Sql, ids: Sequence[int], cap: str) -> list[int]:
    """Those that wait for other jobs, none of which can move by itself, at any remove."""
    awaited: dict[int, list[int]] = defaultdict(list)
    while rows := group_counts.awaited_by(sql, [each for each in ids if each not in awaited]):
        for row in rows:
            awaited[row["job_id"]].append(row["other_id"])
        ids = [row["other_id"] for row in rows]

    def is_moving(job_id: int) -> bool:
        states = {row["state"] for row in group_counts.of_ids(sql, [job_id], 0, cap)}
        return not states.isdisjoint((JobStatus.QUEUED, JobStatus.RUNNING))

    ends = {other for others in awaited.values() for other in others} - awaited.keys()
    moving = set(filter(is_moving, ends))
    while more := {job for job in awaited.keys() - moving if not moving.isdisjoint(awaited[job])}:
        moving |= more
    return [*awaited.keys() - moving]


def _behind_held_first_jobs(sql: Sql, cap: str) -> dict[int, str]:
    """The jobs whose backlog's first jobs are held, each with that key of HELD.

    They wait as `batch`, but none of their calls is sent until the first jobs have ended.
    """
    stuck: dict[int, str] = {}
    for backlog in backlogs.unpaused(sql):
        cleared = backlogs.clearance(sql, backlog)
        states = {row["state"] for row in group_counts.of_ids(sql, cleared.first_jobs, 0, cap)}
        if states.isdisjoint((JobStatus.QUEUED, JobStatus.RUNNING)) and (
            held := states & HELD.keys()
        ):
            unsent = {row["job_id"] for row in backlogs.some_requests(sql, backlog, sys.maxsize)}
            rest = [each for each in unsent - set(cleared.first_jobs) if each > cleared.cleared_to]
            stuck |= dict.fromkeys(_waiting_for_batch(sql, rest), min(held))
    return stuck


def _waiting_for_batch(sql: Sql, ids: Sequence[int], label: str | None = None) -> list[int]:
    wanted = JobFilter(status=JobStatus.QUEUED, reason=Reason.BATCH, label=label)
    parts = chunks(ids, IDS_A_QUERY)
    return [row["id"] for part in parts for row in listing.page(sql, part, wanted)]
