"""Pauses a site whose jobs have gone bad. docs/reference/watching.md has the rules."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from statistics import median_low
from typing import Any

from csconsole.config import Config
from csconsole.config.settings import KillSwitchTable
from csconsole.store import pauses
from csconsole.store.jobs import crash_counts
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import steps
from csconsole.store.watch import counters, outbox, output_series
from csconsole.store.watch.counters import Counters, Spent, Usual
from csconsole.text import count, one_line
from csconsole.values.money import dollars, to_usd
from csconsole.values.records import LeasedJob, Outcome
from csconsole.values.states import JobStatus, Reason
from csconsole.values.step_paths import without_items
from csconsole.watch import size_curve

CAUSES = ("rejections", "crashes", "failures", "cost_spike", "drift")
RECENT_JOBS = 3
# The usual cost is the median of the first so many jobs that were no spike. Then it never moves.
USUAL_JOBS = 20
FEWEST_USUAL_JOBS = 5
LISTED_JOBS = 10
# Costs that differ by less, on a logarithmic scale, are never taken for outliers.
LEAST_COST_SPREAD = 0.15
# The other reasons have a rule of their own, or ask for a person by design.
_FAULTS = (Reason.ERROR, Reason.BUDGET, Reason.NO_VERDICT, Reason.CODE_CHANGED, Reason.STUCK)
# These come of an outage or a crash, unless an `act` has raised an error.
_FAULTS_OF_AN_ACT = (Reason.MAX_ATTEMPTS, Reason.UNKNOWN_OUTCOME)


@dataclass(frozen=True)
class Trip:
    cause: str
    detail: str
    evidence: dict[str, Any]  # always has `pipeline` and `jobs`


def after_job(sql: Sql, now: float, config: Config, job: LeasedJob, outcome: Outcome) -> None:
    """Runs in the transaction that ends an engine's job, so that no other starts in between."""
    job_id = job.id
    if outcome.status in outbox.STOPPED_STATUSES and not _belongs_to_a_trip(sql, job, outcome):
        outbox.note_stopped(sql, now, job_id, outcome.status)
    if outcome.reason in (*_FAULTS, *_FAULTS_OF_AN_ACT) and (
        failures := _failures_in_a_row(sql, config, job, outcome)
    ):
        trip(sql, now, job.site, failures)
    is_bad = outcome.reason == Reason.REJECTED or _has_crashed(outcome)
    if outcome.status not in (JobStatus.DONE, JobStatus.FAILED) and not is_bad:
        return
    about, counted = counters.about_job(sql, job_id), counters.of(sql, job.site, job.pipeline)
    if about["excused"]:
        counters.end_exemption(sql, job_id)
    elif about["cost"] or is_bad or counted.rejected:
        switch = config.kill_switch_for(job.site, job.pipeline)
        whole = outcome.status == JobStatus.DONE and not (about["retried"] or about["by_stand_in"])
        spent = Spent(job_id, about["cost"], whole, about["size"])
        if outcome.reason == Reason.REJECTED and (job.batch or config.batches(job.pipeline)):
            # Rejected jobs take the most rounds, so they end together wherever their rows lie.
            counted.rejected = [
                each for each in counted.rejected if not counters.has_done_between(sql, job, each)
            ]
        found = _count(sql, counted, switch, job.pipeline, outcome, spent)
        counters.save(sql, job.site, job.pipeline, counted)
        if found:
            trip(sql, now, job.site, found)


def after_engine_death(sql: Sql, now: float, config: Config) -> None:
    """Runs in the transaction of a takeover, for the jobs that it has just put in quarantine."""
    for job, detail in crash_counts.quarantined_at(sql, now):
        after_job(sql, now, config, job, Outcome(JobStatus.QUARANTINED, Reason.CRASHED, detail))


def after_resume(sql: Sql, now: float, site: str | None) -> None:
    """Runs in the transaction that lifts a pause, so that old evidence cannot trip it again."""
    counters.reset(sql, now, site)
    output_series.reset(sql, site)


def trip(sql: Sql, now: float, site: str, found: Trip) -> None:
    if pauses.add(sql, now, site, found.cause, found.detail, found.evidence):
        outbox.leave_to_trip(sql, site, found.evidence["jobs"])


def usual_cost(counted: Counters, size: int) -> int | None:
    """For a job with an input of that size, where the baseline shows that the size matters."""
    if len(counted.usual) < FEWEST_USUAL_JOBS:
        return None
    curve, middle = _usual_costs(counted.usual)
    return math.ceil(math.exp(curve.expected(size)[1])) if size and curve else middle


def add_cost(counted: Counters, pipeline: str, spent: Spent, factor: float) -> Trip | None:
    """Counts a job's cost, and returns the spike that it completes."""
    counted.recent.append(spent)
    # A job joins the baseline only after it has left the recent jobs that are compared with it.
    if len(counted.recent) > RECENT_JOBS:
        oldest = counted.recent.pop(0)
        if oldest.whole and len(counted.usual) < USUAL_JOBS:
            usual = usual_cost(counted, oldest.size)
            if usual is None or oldest.cost <= factor * usual:
                counted.usual += (Usual(oldest.cost, oldest.size),)
    return _cost_spike(pipeline, counted, factor)


def name_jobs(job_ids: list[int]) -> str:
    """As in "jobs 4, 7 and 9"."""
    names = [str(job_id) for job_id in job_ids[:LISTED_JOBS]]
    if more := len(job_ids) - len(names):
        names.append(f"{more:,} more")
    *earlier, last = names
    return f"jobs {', '.join(earlier)} and {last}" if earlier else f"job {last}"


def _has_crashed(outcome: Outcome) -> bool:
    """A job that has failed because its process froze counts too."""
    return outcome.reason == Reason.CRASHED or (
        outcome.status == JobStatus.FAILED and outcome.fault is not None
    )


def _count(
    sql: Sql,
    counted: Counters,
    switch: KillSwitchTable,
    pipeline: str,
    outcome: Outcome,
    spent: Spent,
) -> Trip | None:
    if outcome.status == JobStatus.DONE or not switch.rejections:
        counted.rejected = []
    elif outcome.reason == Reason.REJECTED or _has_crashed(outcome):
        # A rejected job costs more because of its attempts, but it counts as a rejection only.
        counted.rejected = [*counted.rejected, spent.job_id][-switch.rejections :]
        in_full = len(counted.rejected) == switch.rejections
        return _in_a_row(sql, pipeline, counted.rejected, outcome) if in_full else None
    if not spent.cost:
        return None
    return add_cost(counted, pipeline, spent, switch.cost_spike or math.inf)


@lru_cache(maxsize=256)  # a full baseline never changes
def _usual_costs(usual: tuple[Usual, ...]) -> tuple[size_curve.SizeCurve | None, int]:
    """By the size of the input, if that matters, and the median."""
    costs = [math.log(job.cost) for job in usual]
    curve = size_curve.fit([job.size for job in usual], costs, LEAST_COST_SPREAD)
    return curve, median_low(usual).cost


def _in_a_row(sql: Sql, pipeline: str, job_ids: list[int], outcome: Outcome) -> Trip:
    cause, what = "rejections", "ended rejected"
    if _has_crashed(outcome):
        cause, what = "crashes", "crashed"
    reasons = counters.reasons_of(sql, job_ids)
    if Reason.REJECTED in reasons and reasons & {Reason.CRASHED, Reason.MAX_ATTEMPTS}:
        what = "crashed or ended rejected"
    return _trip_for_a_run(cause, what, pipeline, job_ids, outcome)


def _failures_in_a_row(sql: Sql, config: Config, job: LeasedJob, outcome: Outcome) -> Trip | None:
    """Jobs that paid, and then stopped at one step for one reason.

    They are in a row by their place in the queue, since a job that fails ends sooner than its
    neighbours that go on.
    """
    most = config.kill_switch_for(job.site, job.pipeline).rejections
    if not (most and outcome.step) or counters.is_exempt(sql, job.id):
        return None
    fault = (outcome.reason, without_items(outcome.step))
    resumed_at = counters.resumed_at(sql, job.site)

    def is_alike(other: Row) -> bool:
        is_new = other["paid"] and (other["stopped_at"] or 0) > resumed_at
        if not is_new or (other["reason"], without_items(other["step"] or "")) != fault:
            return False
        return outcome.reason in _FAULTS or counters.act_raised(sql, other["id"], other["step"])

    if not is_alike(counters.as_neighbour(sql, job.id)):
        return None
    sides = (takewhile(is_alike, side) for side in counters.neighbours(sql, job, most - 1))
    job_ids = sorted([job.id, *(other["id"] for side in sides for other in side)])
    if len(job_ids) < most:
        return None
    ended = "failed" if outcome.status == JobStatus.FAILED else "were held"
    what = f'paid and then {ended} at "{fault[1]}"'
    return _trip_for_a_run("failures", what, job.pipeline, job_ids, outcome)


def _trip_for_a_run(
    cause: str, what: str, pipeline: str, job_ids: list[int], outcome: Outcome
) -> Trip:
    name = pipeline if re.fullmatch(r"[\w-]+", pipeline, re.ASCII) else f'"{pipeline}"'
    detail = (
        f"{count(len(job_ids), 'job')} of {pipeline} in a row {what} "
        f"({name_jobs(job_ids)}). The last: {one_line(outcome.detail or '')} "
        f"If only their inputs are bad, raise rejections under [pipelines.{name}]."
    )
    return Trip(cause, detail, {"pipeline": pipeline, "jobs": job_ids})


def _cost_spike(pipeline: str, counted: Counters, factor: float) -> Trip | None:
    recent = counted.recent
    compared = [(job.cost, usual) for job in recent if (usual := usual_cost(counted, job.size))]
    if len(compared) < RECENT_JOBS:
        return None
    cost, usual = sorted(compared, key=lambda pair: pair[0] / pair[1])[RECENT_JOBS // 2]
    if (times := cost / usual) <= factor:
        return None
    job_ids, costs = [job.job_id for job in recent], [job.cost for job in recent]
    by_size = " for the size of their input" if _usual_costs(counted.usual)[0] else ""
    detail = (
        f"Jobs of {pipeline} cost {times:.1f} times the usual {dollars(usual)}{by_size}: "
        f"{', '.join(map(dollars, costs))} for {name_jobs(job_ids)}."
    )
    numbers = {"costs_usd": [to_usd(cost) for cost in costs], "usual_usd": to_usd(usual)}
    return Trip("cost_spike", detail, {"pipeline": pipeline, "jobs": job_ids, **numbers})


def _belongs_to_a_trip(sql: Sql, job: LeasedJob, outcome: Outcome) -> bool:
    """A job that was in flight at a trip is part of that incident, and gets no alert of its own."""
    if outcome.reason not in (Reason.DRIFT, Reason.REJECTED, Reason.CRASHED):
        return False
    if any(pause["site"] == job.site and pause["cause"] in CAUSES for pause in pauses.current(sql)):
        return True
    # The pause may have stopped it between its odd output and the step that it is held before.
    was_odd = steps.was_odd_before(sql, job.id, job.leased_at)
    return was_odd and counters.is_exempt(sql, job.id)
