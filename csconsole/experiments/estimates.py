"""`enqueue --estimate`: dry runs of a few rows, and from them the cost of all."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import fmean, linear_regression, median
from typing import Any

from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.errors import Refused
from csconsole.experiments.running import Host, Plan, Run, Stopped, jobs_at_once, most_for_jobs
from csconsole.experiments.trials import ran_to_its_end
from csconsole.llm.caps import Cap, every_cap
from csconsole.store import ledger
from csconsole.store.operator.details import CallRow, JobDetail, JobRow
from csconsole.text import count, one_line, state_of
from csconsole.values.money import to_nanos
from csconsole.values.states import JobStatus, Reason, StepKind

# If so many rows fail before any has run well, trying more would only cost money.
FAILURES_TO_GIVE_UP = 3
LONGEST_DAYS = 3650
# Student's t at 95%, by degrees of freedom.
_T = {1: 12.71, 2: 4.3, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 12: 2.18, 20: 2.09, 60: 2.0}
FEWEST_FOR_A_LINE = 5


@dataclass(frozen=True)
class Projection:
    likely: int
    low: int | None = None  # One row gives no range.
    high: int | None = None


@dataclass(frozen=True)
class Forecast:
    cost: Projection
    days: int | None  # under the caps, if nothing else spends


@dataclass(frozen=True)
class Estimate:
    rows: int
    tried: Sequence[JobRow]
    failed: Sequence[JobRow]  # those of them that did not end well
    full_price: Forecast
    with_batches: Forecast | None  # None if no call could go in a batch
    at_once: int
    seconds: float
    leaves_out_steps: bool  # A dry run stops before a `once`, and starts no follow-up.
    spent: int


def plan_estimate(
    host: Host,
    pipeline: str,
    site: str,
    inputs: Sequence[dict[str, Any]],
    rows_to_try: int,
    takes_batches: Callable[[str], bool],
) -> Plan[Estimate]:
    """`takes_batches` says of a model whether its calls could go in a batch."""
    host.pipelines.check_site(host.config, pipeline, site)
    sizes = [len(json.dumps(input, ensure_ascii=False).encode()) for input in inputs]
    places = sample(sizes, rows_to_try)

    def work(run: Run) -> Estimate:
        tried: dict[int, JobDetail] = {}

        def try_row(place: int) -> None:
            tried[place] = run.dry_run(new_job(host.pipelines, pipeline, inputs[place], site))
            is_enough = len(tried) >= min(FAILURES_TO_GIVE_UP, len(places))
            if is_enough and not run.is_stopping:
                _require_a_good_one([each.job for each in tried.values()])

        # One at a time, so that the time of a job is its own.
        run.each(try_row, places, at_once=1)
        if run.is_stopping:
            raise Stopped
        return _estimate(run, pipeline, site, sizes, tried, takes_batches)

    about = f"{len(places):,} of {count(len(inputs), 'row')}"
    most = most_for_jobs(host, [site] * len(places))
    return Plan("Try", about, len(places), "row", most, work, runs_jobs=True)


def _require_a_good_one(jobs: Sequence[JobRow]) -> None:
    if not any(map(ran_to_its_end, jobs)):
        job = jobs[0]
        raise Refused(
            f"No row ran to its end, so there is no estimate. Job {job.id} ended "
            f"{state_of(job.status, job.reason)}: {one_line(job.detail or '')}\n"
            f"`csconsole show {job.id}` has the whole story."
        )


def _estimate(
    run: Run,
    pipeline: str,
    site: str,
    sizes: Sequence[int],
    tried: dict[int, JobDetail],
    takes_batches: Callable[[str], bool],
) -> Estimate:
    config, jobs = run.host.config, [each.job for each in tried.values()]
    # A rejected row has cost what such rows will. One that met a cap or an error was cut short.
    whole = {
        place: each
        for place, each in tried.items()
        if ran_to_its_end(each.job) or each.job.reason == Reason.REJECTED
    }
    today = config.day_of(time.time())
    caps = every_cap(config, site, run.host.store.read(ledger.uses, today, site))

    def forecast(costs: list[int]) -> Forecast:
        cost = project([sizes[place] for place in whole], costs, sizes)
        return Forecast(cost, days_under(caps, cost.likely, date.fromisoformat(today)))

    full = [each.job.cost for each in whole.values()]
    halved = set(filter(takes_batches, {c.model for each in whole.values() for c in each.calls}))
    batched = [
        each.job.cost - sum(_batch_saving(call) for call in each.calls if call.model in halved)
        for each in whole.values()
    ]
    at_once = jobs_at_once(config, [pipeline], [site])
    # The median, since the first run also pays for imports and connections.
    seconds = median(each.job.updated_at - each.job.created_at for each in whole.values())
    return Estimate(
        rows=len(sizes),
        tried=jobs,
        failed=[job for job in jobs if not ran_to_its_end(job)],
        full_price=forecast(full),
        with_batches=None if batched == full else forecast(batched),
        at_once=at_once,
        seconds=seconds * math.ceil(len(sizes) / at_once),
        leaves_out_steps=any(map(_leaves_out_steps, whole.values())),
        spent=run.spent,
    )


def _leaves_out_steps(tried: JobDetail) -> bool:
    starts_jobs = any(step.kind == StepKind.ENQUEUE for step in tried.steps)
    return tried.job.status == JobStatus.CANCELLED or starts_jobs


def _batch_saving(call: CallRow) -> int:
    """Anthropic halves the price of tokens, and not that of searches."""
    return (call.cost - call.web_searches * to_nanos(call.price.get("web_search", 0))) // 2


def sample(sizes: Sequence[int], wanted: int) -> list[int]:
    """The places of rows that are spread evenly from the shortest to the longest."""
    by_size = sorted(range(len(sizes)), key=sizes.__getitem__)
    if wanted >= len(sizes):
        return by_size
    if wanted < FEWEST_FOR_A_LINE:
        return [by_size[(2 * at + 1) * len(sizes) // (2 * wanted)] for at in range(wanted)]
    return [by_size[at * (len(sizes) - 1) // (wanted - 1)] for at in range(wanted)]


def project(sizes: Sequence[int], costs: Sequence[int], all_sizes: Sequence[int]) -> Projection:
    """A longer row tends to cost more, so the cost is read off a line at the mean size of all."""
    tried, rows = len(costs), len(all_sizes)
    if tried == 1:
        return Projection(costs[0] * rows)
    slope, base, freedom, leverage = 0.0, fmean(costs), tried - 1, 1 / tried
    if tried >= FEWEST_FOR_A_LINE and len(set(sizes)) > 1:
        slope, base = linear_regression(sizes, costs)
        middle = fmean(sizes)
        leverage += (fmean(all_sizes) - middle) ** 2 / sum((size - middle) ** 2 for size in sizes)
        freedom -= 1
    mean = max(min(costs), base + slope * fmean(all_sizes))
    misses = (cost - base - slope * size for size, cost in zip(sizes, costs, strict=True))
    error = math.sqrt(sum(miss**2 for miss in misses) / freedom * leverage)
    margin = _T[max(known for known in _T if known <= freedom)] * error
    # A sample in which no attempt was rejected does not show that none will be.
    above = max(margin, 2 * mean / tried)
    low = max(min(costs), mean - margin)
    return Projection(round(rows * mean), round(rows * low), round(rows * (mean + above)))


def days_under(caps: Sequence[Cap], cost: int, today: date) -> int | None:
    """On how many days this cost is spent, today included. None if caps never let it be."""
    left = {cap: cap.left for cap in caps if cap.period != "job"}
    for day in range(LONGEST_DAYS):
        spent = min(cost, *left.values())
        if not (cost := cost - spent):
            return day + 1
        new_month = (today + timedelta(days=day + 1)).day == 1
        left = {
            cap: cap.limit if cap.period == "day" or new_month else room - spent
            for cap, room in left.items()
        }
    return None
