"""The lists that an operator looks through: jobs, verdicts, money, schedules, sites and the log."""

import calendar
import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from pydantic_core import from_json

from csconsole.config import Config
from csconsole.engine.services.cron import next_due
from csconsole.llm.caps import Cap, every_cap
from csconsole.store import events, ledger, list_queries, pauses
from csconsole.store.jobs import listing, matching, schedules
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.list_queries import Search
from csconsole.store.operator.details import JobRow, build
from csconsole.store.sql import Sql
from csconsole.text import data_without_secrets, excerpt
from csconsole.values.money import to_nanos
from csconsole.values.states import JobStatus
from csconsole.workspace.health import LogLine, log_lines
from csconsole.workspace.jobs import Jobs, chunks
from csconsole.workspace.resources import Resources

CHARTED_DAYS = 14
PROJECTED_FROM_DAYS = 7
LONGEST_NAME = 80
# The key of a job that was given none, and that of a follow-up.
_MADE_UP_KEY = re.compile("[0-9a-f]{16}|[0-9a-f]{32}")


@dataclass(frozen=True)
class Verdict:
    id: int
    job_id: int
    site: str
    path: str
    number: int
    outcome: str
    role: str | None
    model: str | None
    reasons: list[str]
    tokens: int
    finished_at: float


@dataclass(frozen=True)
class Output:
    job_id: int
    path: str
    role: str
    model: str
    text: str | None


@dataclass(frozen=True)
class Budget:
    caps: list[Cap]  # for a day or a month: the shared ones, then each site's own
    days: dict[str, int]  # oldest first
    projection: int  # what the month will have cost at the last week's rate
    by: dict[str, dict[str, int]]  # this month's cost by site, by role and by model
    saving: int  # by the prompt cache, this month


@dataclass(frozen=True)
class ModelUsage:
    site: str
    role: str
    model: str
    calls: int
    tokens: int
    cost: int


@dataclass(frozen=True)
class Schedule:
    name: str
    cron: str
    pipeline: str
    site: str
    next_at: float
    last: JobRow | None


@dataclass(frozen=True)
class Site:
    name: str
    paused: str | None  # the cause of its own pause
    counts: dict[str, int]
    spent_today: int
    day_cap: int | None
    has_studio: bool
    parked: int  # of its queued jobs, those that sleep or wait for an event or a job


class Lists:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def queue(self, search: Search, limit: int, kept: Collection[int] = ()) -> list[JobRow]:
        """With no search, what changed last. The `kept` jobs stay listed however old they get."""
        store = self._resources.store
        if search == Search():
            ids = [*dict.fromkeys([*store.peek(list_queries.lately_changed, limit), *kept])]
        else:
            ids = self.matching(search, limit)
        jobs = {job.id: job for job in self.jobs(ids)}
        return [jobs[job_id] for job_id in ids]

    def matching(self, search: Search, limit: int | None = None) -> list[int]:
        """Newest first. With a limit, text is looked for only in the newest that pass the rest."""
        store, wanted, found = self._resources.store, search.filter, list[int]()
        if search.among is not None:
            ids = [row["id"] for row in store.peek(listing.page, search.among, wanted)]
        else:
            has_text = search.words or search.contains
            ids = store.read(
                matching.ids, wanted, list_queries.SEARCHED if limit and has_text else limit
            )
        for part in chunks(ids):
            if search.words:
                part = store.peek(list_queries.with_words, part, search.words)
            if search.contains:
                part = store.peek(matching.containing, part, search.contains)
            found += part
            if limit and len(found) >= limit:
                break
        return found[:limit]

    def names(self, jobs: Sequence[JobRow]) -> dict[int, str]:
        """What tells each job from the others: its key, or its input if the key was made up."""
        keyless = [job.id for job in jobs if _MADE_UP_KEY.fullmatch(job.key)]
        inputs = self._resources.store.peek(list_queries.input_starts, keyless)
        return {job.id: _values_of(inputs[job.id]) if job.id in inputs else job.key for job in jobs}

    def jobs(self, ids: Collection[int]) -> list[JobRow]:
        """Newest first."""
        return Jobs(self._resources).listed(sorted(set(ids), reverse=True), JobFilter())

    def verdicts(self, limit: int) -> list[Verdict]:
        return [
            build(Verdict, row) for row in self._resources.store.peek(list_queries.verdicts, limit)
        ]

    def last_output(self, job_ids: Collection[int]) -> Output | None:
        """What a model last wrote for these jobs. A rejected output goes first."""
        row = self._resources.store.peek(list_queries.last_verdict_of, job_ids)
        return Output(*row) if row else None

    def budget(self) -> Budget:
        return self._resources.store.read(_budget, self._resources.config, time.time())

    def model_usage(self) -> list[ModelUsage]:
        """Since the workspace began."""
        return [
            build(ModelUsage, row) for row in self._resources.store.peek(list_queries.model_usage)
        ]

    def schedules(self) -> list[Schedule]:
        config, now = self._resources.config, time.time()
        fired = self._resources.store.peek(schedules.current)
        jobs = {job.id: job for job in self.jobs([row["job_id"] for row in fired if row["job_id"]])}
        last = {row["name"]: jobs.get(row["job_id"]) for row in fired}
        return [
            Schedule(
                *(name, each.cron, each.pipeline, each.site),
                next_at=next_due(each.cron, config.zone, now),
                last=last.get(name),
            )
            for name, each in config.schedules.items()
        ]

    def sites(self) -> list[Site]:
        return self._resources.store.read(_sites, self._resources.config, time.time())

    def log(
        self,
        limit: int,
        site: str | None = None,
        by_operator: bool = False,
        words: Sequence[str] = (),
    ) -> list[LogLine]:
        """Newest first."""
        return self._resources.store.read(
            lambda sql: log_lines(sql, list_queries.log(sql, limit, site, by_operator, words))
        )

    def follow_log(
        self, limit: int, site: str | None, by_operator: bool, words: Sequence[str]
    ) -> Iterator[list[LogLine]]:
        """The latest lines, and then at each turn all that have come since. Oldest first."""

        def read(sql: Sql, after_id: int | None) -> tuple[list[LogLine], int]:
            most = limit if after_id is None else sys.maxsize
            rows = list_queries.log(sql, most, site, by_operator, words, after_id)
            return log_lines(sql, rows[::-1]), events.last_id(sql)

        last_id = None
        while True:
            lines, last_id = self._resources.store.read(read, last_id)
            yield lines


def _values_of(start: str) -> str:
    """The values in the start of an input's JSON."""
    input = from_json(start, allow_partial="trailing-strings")
    texts = (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for value in map(data_without_secrets, input.values())
    )
    return excerpt(", ".join(texts), LONGEST_NAME)


def project_month(days: dict[str, int], month_so_far: int) -> int:
    """`days` ends with today, which counts as at least an average day."""
    *earlier, (today, spent_today) = days.items()
    costs = [cost for _, cost in earlier]
    began = next((at for at, cost in enumerate(costs) if cost), len(costs))
    recent = costs[began:][-PROJECTED_FROM_DAYS:] or [spent_today]
    rate, day = sum(recent) // len(recent), date.fromisoformat(today)
    days_left = calendar.monthrange(day.year, day.month)[1] - day.day
    return month_so_far + max(0, rate - spent_today) + rate * days_left


def _budget(sql: Sql, config: Config, now: float) -> Budget:
    today = config.day_of(now)
    caps = {
        cap.key: cap
        for site in ("", *config.sites)
        for cap in every_cap(config, site, ledger.uses(sql, today, site))
        if cap.period != "job"
    }
    last_day = date.fromisoformat(today)
    dates = [str(last_day - timedelta(days=back)) for back in reversed(range(CHARTED_DAYS))]
    daily = {row["name"]: row["cost"] for row in list_queries.spend_by(sql, "day", dates[0])}
    days = {day: daily.get(day, 0) for day in dates}
    month = {by: list_queries.spend_by(sql, by, today[:7]) for by in ("site", "role", "model")}
    return Budget(
        caps=list(caps.values()),
        days=days,
        projection=project_month(days, caps["budget.month_usd"].use.spent),
        by={by: {row["name"]: row["cost"] for row in rows} for by, rows in month.items()},
        saving=sum(row["saving"] for row in month["site"]),
    )


def _sites(sql: Sql, config: Config, now: float) -> list[Site]:
    counts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys(JobStatus, 0))
    for site, status, jobs in list_queries.site_counts(sql):
        counts[site][status] = jobs
    paused = {row["site"]: row["cause"] for row in pauses.current(sql) if row["site"]}
    spent = {
        row["name"]: row["cost"] for row in list_queries.spend_by(sql, "site", config.day_of(now))
    }
    scheduled = (schedule.site for schedule in config.schedules.values())
    sites, parked = [], listing.parked(sql)
    for name in sorted({*counts, *config.sites, *paused, *scheduled}):
        own = config.site(name)
        cap = None if own.day_usd is None else to_nanos(own.day_usd)
        has_studio = own.studio is not None
        sites.append(
            Site(
                name,
                paused.get(name),
                counts[name],
                spent.get(name, 0),
                cap,
                has_studio,
                parked.get(name, 0),
            )
        )
    return sites
