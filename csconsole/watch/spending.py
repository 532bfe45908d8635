"""Where the money went, beside the period before, and what made the difference."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from csconsole.store import cost_sums as stored
from csconsole.store.cost_sums import Sums
from csconsole.store.sql import Sql

GROUPINGS = ("step", "pipeline", "site", "role", "model", "code", "week")
WITH_REVIEWS = ("pipeline", "site", "code", "week")
USUAL_DAYS = 30
LEAST_CHANGE = 0.1  # A smaller one is given no cause.
PRUNED, NO_JOB = "(pruned earlier)", "(no job)"
# Each cause, as it is named when the cost has risen and when it has fallen.
JOBS = ("more jobs", "fewer jobs")
INPUTS = ("longer inputs", "shorter inputs")
OUTPUTS = ("longer outputs", "shorter outputs")
RETRIES = ("more retries", "fewer retries")
PRICE = ("another model or price", "another model or price")
_WEEK = timedelta(days=7)


@dataclass(frozen=True)
class Period:
    """Whole days of the budget, with both ends."""

    first: date
    last: date

    @property
    def days(self) -> int:
        return (self.last - self.first).days + 1


@dataclass
class CostRow:
    name: str
    now: Sums = field(default_factory=Sums)
    before: Sums = field(default_factory=Sums)
    daily: Counter[date] = field(default_factory=Counter)
    reviews: Counter[str] = field(default_factory=Counter)  # approved, edited or declined

    @property
    def saved(self) -> int:
        return self.now.cache_saving + self.now.batch_saving + self.now.cheaper_saving

    @property
    def first_try_rate(self) -> float | None:
        tries, rejected = self.now.first_tries, self.now.first_rejected
        return max(0, tries - rejected) / tries if tries else None

    @property
    def cause(self) -> str | None:
        return cause_of(self.before, self.now)


@dataclass(frozen=True)
class Costs:
    by: str
    period: Period
    rows: list[CostRow]
    has_reviews: bool

    @cached_property
    def total(self) -> CostRow:
        """A job may be in several rows, so its count of jobs means little."""
        total = CostRow("total")
        for row in self.rows:
            total.now = _added([[*vars(each).values()] for each in (total.now, row.now)])
            total.before = _added([[*vars(each).values()] for each in (total.before, row.before)])
            total.daily.update(row.daily)
        return total


def costs(
    sql: Sql, by: str, period: Period, zone: ZoneInfo, site: str | None, pipeline: str | None
) -> Costs:
    """A week stands beside the same days of the week before, so that a part of one is fair."""
    first, last = period.first, period.last
    shift = _WEEK if by == "week" else timedelta(days=period.days)
    rows: dict[str, CostRow] = {}
    now: defaultdict[str, list[list[int]]] = defaultdict(list)
    before: defaultdict[str, list[list[int]]] = defaultdict(list)

    def row_of(name: str) -> CostRow:
        return rows.get(name) or rows.setdefault(name, CostRow(name))

    for text, owner, part, *sums in stored.by_day(
        sql, by, str(first - shift), str(last), site, pipeline
    ):
        day = date.fromisoformat(text)
        if day >= first:
            now[name := _name(by, day, owner, part)].append(sums)
            row_of(name).daily[day] += Sums(*sums).cost
        if day + shift <= last:
            before[_name(by, day + shift, owner, part)].append(sums)
    for name, parts in now.items():
        rows[name].now = _added(parts)
    for name, parts in before.items():
        row_of(name).before = _added(parts)
    if by in WITH_REVIEWS:
        ends = (datetime.combine(day, time(), zone) for day in (first, last + timedelta(days=1)))
        since, until = (end.timestamp() for end in ends)
        for review in stored.reviews(sql, since, until, site, pipeline):
            day = datetime.fromtimestamp(review["quarter"] * stored.QUARTER_HOUR, zone).date()
            name = _name(by, day, "", "" if by == "week" else review[by])
            row_of(name).reviews[review["verdict"]] += review["reviews"]

    def place(row: CostRow) -> tuple[object, ...]:
        if by in ("week", "code"):  # These follow each other in time.
            return (row.name if by == "week" else min(row.daily, default=date.min), row.name)
        return (-row.now.cost, -row.before.cost, row.name)

    return Costs(
        by, period, sorted(rows.values(), key=place), any(row.reviews for row in rows.values())
    )


def cause_of(before: Sums, now: Sums) -> str | None:
    """The factor that did most to move the cost the way that it moved.

    A cost is jobs × a factor for retries × tokens a job × their price, for inputs and for outputs.
    Weighting each factor's logarithm by the logarithmic mean of the two costs splits the change
    between them with nothing left over.
    """
    change = now.cost - before.cost
    if not before.cost or abs(change) < LEAST_CHANGE * before.cost:
        return None
    if not now.cost:
        return PRICE[1] if now.calls else JOBS[1]
    if not (before.cost > before.retry_cost and now.cost > now.retry_cost):
        return RETRIES[change < 0]
    if not (before.input_tokens and now.input_tokens):  # Only its cost was kept.
        return None
    shares: dict[tuple[str, str], float] = defaultdict(float)
    for length in (INPUTS, OUTPUTS):
        old, new = (_factors(sums, length) for sums in (before, now))
        if all((*old.values(), *new.values())):
            was, is_now = math.prod(old.values()), math.prod(new.values())
            weight = was if math.isclose(was, is_now) else (is_now - was) / math.log(is_now / was)
            for cause in old:
                shares[cause] += weight * math.log(new[cause] / old[cause])
    return max(shares, key=lambda cause: shares[cause] * change, default=PRICE)[change < 0]


def _factors(sums: Sums, length: tuple[str, str]) -> dict[tuple[str, str], float]:
    """Their product is what the inputs, or the outputs, have cost."""
    first_cost, jobs = sums.cost - sums.retry_cost, sums.jobs or sums.calls
    tokens, cost = sums.output_tokens, sums.output_cost
    if length is INPUTS:
        tokens, cost = sums.input_tokens, max(0, first_cost - sums.output_cost)
    price = cost / tokens if tokens else 0
    return {JOBS: jobs, RETRIES: sums.cost / first_cost, length: tokens / jobs, PRICE: price}


def _added(parts: list[list[int]]) -> Sums:
    return Sums(*(int(sum(column)) for column in zip(*parts, strict=True)))


def _name(by: str, day: date, pipeline: str, part: str) -> str:
    """An older release kept no pipeline, step or code version of what it pruned."""
    if by == "week":
        return str(day - timedelta(days=day.weekday()))
    if by == "step" and part != stored.PRUNED:
        return f"{pipeline}/{part}" if pipeline else f"({part})"
    return PRUNED if part == stored.PRUNED else part or NO_JOB
