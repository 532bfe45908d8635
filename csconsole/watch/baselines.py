"""Measures each model output, and compares it with those before it."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from csconsole.config import Config
from csconsole.records import LeasedJob
from csconsole.store.sql import Row, Sql
from csconsole.store.watch import counters, signals
from csconsole.store.watch.signals import SIGNALS
from csconsole.watch import drift, kill_switch
from csconsole.watch.kill_switch import Trip, name_jobs
from csconsole.watch.signals import RECENT_SKETCHES, Signals, measure

# A map gives one job many outputs of the same input and moment, so only this many of them may join
# a baseline.
BASELINE_SHARE = 3


class Member(NamedTuple):
    """An output in a baseline."""

    job_id: int
    lot: int  # Picks a job's outputs at random, since the first to finish are the shortest.
    values: list[float]


def observe(
    sql: Sql,
    now: float,
    config: Config,
    job: LeasedJob,
    step: str,
    attempt_id: int,
    text: str,
    passed: bool,
) -> str | None:
    """Runs in the transaction that stores the verdict. Returns why the job is to be held."""
    job_id = job.id
    series = signals.extend(sql, now, job.site, job.pipeline, step)
    output = measure(text, signals.sketches_of_other_jobs(sql, series, job_id, RECENT_SKETCHES))
    excused, why = counters.is_exempt(sql, job_id), None
    if passed:
        baseline = baseline_of(series)
        recent = signals.still_counted(sql, series, drift.WINDOW - 1)
        assessment = drift.assess(output, baseline, _signals_of(recent))
        if assessment.joins_baseline:
            _join_baseline(sql, series, job_id, output)
        if assessment.hold and config.kill_switch_for(job.site, job.pipeline).drift:
            why = assessment.why
            if assessment.trip and not excused:
                _trip_on_new_evidence(sql, now, series, job_id, output, recent)
    about = {"job_id": job_id, "attempt_id": attempt_id, "at": now, "passed": passed}
    signals.add_output(sql, series, about | vars(output) | {"held": bool(why), "excused": excused})
    return why


def baseline_of(series: Row) -> Sequence[Signals]:
    return _read_baseline(series["baseline"])


@lru_cache(maxsize=256)
def _read_baseline(stored: str) -> tuple[Signals, ...]:
    return tuple(Signals(*values) for _, _, values in json.loads(stored))


def _signals_of(rows: Sequence[Row]) -> list[Signals]:
    return [Signals(*(row[name] for name in SIGNALS)) for row in rows]


def _join_baseline(sql: Sql, series: Row, job_id: int, output: Signals) -> None:
    members = [Member(*member) for member in json.loads(series["baseline"])]
    lot = crc32(output.sketch, series["outputs"])
    members.append(Member(job_id, lot, [getattr(output, name) for name in SIGNALS]))
    share = [member for member in members if member.job_id == job_id]
    if len(share) > BASELINE_SHARE:
        members.remove(max(share))
    signals.save_baseline(sql, series, members)


def _trip_on_new_evidence(
    sql: Sql, now: float, series: Row, job_id: int, output: Signals, recent: Sequence[Row]
) -> None:
    """The outputs of jobs that began before a resume can hold a job, but cannot trip the site."""
    recent, baseline = [row for row in recent if not row["excused"]], baseline_of(series)
    assessment = drift.assess(output, baseline, _signals_of(recent))
    if not (assessment.trip and (signal := assessment.signal)):
        return
    job_ids = list(dict.fromkeys([*(row["job_id"] for row in recent if row["held"]), job_id]))
    evidence = {
        "pipeline": series["pipeline"],
        "step": series["step"],
        "jobs": job_ids,
        "signal": signal,
        "values": [*(row[signal] for row in recent), getattr(output, signal)],
        **vars(drift.bands(baseline)[signal]),
    }
    detail = (
        f'Step "{series["step"]}" of {series["pipeline"]} has drifted ({name_jobs(job_ids)}). '
        f"{assessment.why}"
    )
    kill_switch.trip(sql, now, series["site"], Trip("drift", detail, evidence))
