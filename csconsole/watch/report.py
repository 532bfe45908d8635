"""The morning report: what happened, and what needs the operator.

docs/reference/watching.md defines it.
"""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from csconsole.store import events
from csconsole.store.publishing import publications
from csconsole.store.sql import Sql
from csconsole.store.watch import history, marks
from csconsole.text import count, duration, one_line
from csconsole.values.addresses import address_in
from csconsole.values.money import dollars
from csconsole.watch import sampling
from csconsole.watch.needs import LiveState, Need, what_needs_you

DAY_SECONDS = 86_400
# A shorter gap between two engines is a restart.
DOWNTIME_SECONDS = 300
LISTED_EVENTS = 50
# One night's sample would be too small to say anything.
SHORTEST_SAMPLE_SECONDS = 30 * DAY_SECONDS
NO_DATA = "no data"


@dataclass(frozen=True)
class Figures:
    """Of one site or of all. Money is in nano-dollars."""

    done: int = 0
    idle: int = 0  # scheduled jobs that found nothing to do
    failed: int = 0
    quarantined: int = 0  # now, whatever the period
    unfinished: int = 0  # queued or running now
    judged: int = 0
    rejected: int = 0
    transient_errors: int = 0
    skipped: int = 0  # optional steps that gave None
    cost: int = 0
    estimated: int = 0  # the part of the cost whose usage was never learned
    cycles: int = 0
    cycles_cost: int = 0
    fallback_calls: int = 0
    batch_saving: int = 0

    @property
    def cost_per_cycle(self) -> int | None:
        return round(self.cycles_cost / self.cycles) if self.cycles else None

    @property
    def rejection_rate(self) -> float | None:
        return self.rejected / self.judged if self.judged else None


@dataclass(frozen=True)
class Sample:
    """A pipeline's spot checks."""

    pipeline: str
    marked: int
    bad: int
    waiting: int

    @property
    def bad_rate(self) -> float | None:
        return self.bad / self.marked if self.marked else None

    @property
    def interval(self) -> tuple[float, float] | None:
        return sampling.interval(self.bad, self.marked) if self.marked else None

    @property
    def sentence(self) -> str:
        if self.interval is None:
            return f"{self.pipeline}: no output is marked yet."
        (low, high), verb = self.interval, "is" if 1 in (self.bad, self.marked) else "are"
        form = "{:.1%}" if high < 0.1 else "{:.0%}"
        return (
            f"{self.pipeline}: {self.bad:,} of {count(self.marked, 'marked output')} {verb} bad: "
            f"{form.format(self.bad_rate)}, and likely between {form.format(low)} and "
            f"{form.format(high)}."
        )


@dataclass(frozen=True)
class Unattended:
    days: float
    since: float
    why: str  # what began the count


@dataclass(frozen=True)
class NotableEvent:
    at: float
    kind: str
    site: str | None
    message: str


@dataclass(frozen=True)
class PublishedAction:
    at: float
    job: int
    site: str
    step: str
    address: str
    state: str  # live, updated or retracted

    @property
    def sentence(self) -> str:
        state = "" if self.state == "live" else f" ({self.state})"
        return f'Job {self.job} of {self.site}, "{self.step}"{state}: {self.address or "done"}'


@dataclass(frozen=True)
class Report:
    since: float
    until: float
    site: str | None
    unattended: Unattended | None  # always of the whole workspace; None before the first engine
    total: Figures
    sites: dict[str, Figures]
    needs: list[Need]  # worst first
    happened: list[NotableEvent]  # oldest first
    actions: int  # how many `once` steps happened
    published: list[PublishedAction]  # the newest of them, oldest first
    spot_checks: list[Sample] = field(default_factory=list, kw_only=True)

    @property
    def spot_checks_title(self) -> str:
        days = max(self.until - self.since, SHORTEST_SAMPLE_SECONDS) / DAY_SECONDS
        return f"Spot checks of what passed in {days:,.0f} days"

    @property
    def headlines(self) -> list[tuple[str, str, str]]:
        """The three leading figures, each as a label, a value and what it rests on."""
        days, total = self.unattended, self.total
        cost, rate = total.cost_per_cycle, total.rejection_rate
        return [
            ("Days unattended", NO_DATA, "no engine has run yet")
            if days is None
            else ("Days unattended", f"{days.days:.1f}", days.why),
            ("Cost per cycle", NO_DATA, "no scheduled job spent anything")
            if cost is None
            else ("Cost per cycle", dollars(cost), f"over {count(total.cycles, 'cycle')}"),
            ("Rejection rate", NO_DATA, "no output was judged")
            if rate is None
            else (
                "Rejection rate",
                f"{rate:.1%}",
                f"{total.rejected:,} of {count(total.judged, 'output')}",
            ),
        ]

    @property
    def summary(self) -> str:
        total = self.total
        estimated = f" ({dollars(total.estimated)} of it estimated)" if total.estimated else ""
        parts = [
            f"{count(total.done, 'job')} done",
            total.idle and f"{total.idle:,} with nothing to do",
            total.failed and f"{total.failed:,} failed",
            total.transient_errors and count(total.transient_errors, "transient error"),
            total.skipped and f"{count(total.skipped, 'optional step')} skipped",
            total.fallback_calls
            and f"{count(total.fallback_calls, 'call')} answered by a fallback",
            f"{dollars(total.cost)} spent{estimated}",
            total.batch_saving and f"{dollars(total.batch_saving)} saved by batches",
        ]
        return ", ".join(part for part in parts if isinstance(part, str)) + "."


def unattended(sql: Sql, now: float) -> Unattended | None:
    """For how long the engine has run without a repair. It takes only a few index look-ups."""
    first_start, seen_at = history.engine_life(sql)
    if first_start is None or seen_at is None:
        return None
    if now - seen_at > DOWNTIME_SECONDS:
        return Unattended(0.0, now, "the engine is down")
    since, why = first_start, "since the engine first started"
    if (event := history.last_attended(sql)) and event["at"] > first_start:
        since, why = event["at"], _since_what(event["kind"], event["job_id"])
    return Unattended(max(0.0, now - since) / DAY_SECONDS, since, why)


def note_downtime(sql: Sql, now: float, seen_at: float | None) -> None:
    """Runs when an engine starts or wakes. `seen_at` is the last sign of life before that."""
    if seen_at is not None and now - seen_at > DOWNTIME_SECONDS:
        events.add(sql, now, "downtime", f"The engine was down for {duration(now - seen_at)}.")


def compile_report(
    sql: Sql,
    now: float,
    since: float,
    site: str | None = None,
    live_state: LiveState | None = None,
    until: float | None = None,
) -> Report:
    """The figures are of the period. What needs the operator is of now, however old."""
    end = history.NO_END if until is None else until
    counted: dict[str, Counter[str]] = defaultdict(Counter)
    for row in (
        *history.jobs_ended(sql, since, end),
        *history.jobs_waiting(sql),
        *history.attempts(sql, since, end),
        *history.skipped_steps(sql, since, end),
        *history.spending(sql, since, end),
        *history.cycles(sql, since, end),
    ):
        numbers = dict(row)
        if (whose := numbers.pop("site")) == site or site is None:
            counted[whose].update(numbers)
    actions, newest = publications.since(sql, since, end, site, LISTED_EVENTS)
    return Report(
        since=since,
        until=min(now, end),
        site=site,
        unattended=unattended(sql, now),
        total=Figures(**sum(counted.values(), Counter[str]())),
        sites={name: Figures(**counted[name]) for name in sorted(counted) if name},
        needs=what_needs_you(sql, now, live_state or LiveState(), site),
        spot_checks=[
            Sample(*row)
            for row in marks.sample_counts(sql, min(since, now - SHORTEST_SAMPLE_SECONDS), site)
        ],
        happened=[
            NotableEvent(at, kind, whose, one_line(message, 600))
            for at, kind, whose, message in history.notable_events(
                sql, since, site, LISTED_EVENTS, end
            )
        ],
        actions=actions,
        published=[
            PublishedAction(
                at, job, whose, step, address_in(json.loads(result or "null")), state or "live"
            )
            for at, job, whose, step, result, state in reversed(newest)
        ],
    )


def _since_what(kind: str, job_id: int | None) -> str:
    return {
        "downtime": "since the engine was down",
        "resumed": "since a trip was lifted",
        "new_normal": "since a new normal was declared",
    }.get(kind, f"since job {job_id} was repaired")
