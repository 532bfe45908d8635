"""Measures each model output, and compares it with those before it."""

from collections.abc import Sequence
from dataclasses import fields
from operator import itemgetter
from zlib import crc32

from csconsole.config import Config
from csconsole.store.sql import Row, Sql
from csconsole.store.watch import counters, signals
from csconsole.values.records import Attempt, File, LeasedJob
from csconsole.watch import kill_switch
from csconsole.watch.drift.baseline import Member, read_baseline
from csconsole.watch.drift.norms import norms_of
from csconsole.watch.drift.rules import WINDOW, assess, assess_by
from csconsole.watch.drift.signals import (
    RECENT_SKETCHES,
    Measurement,
    Signals,
    Sketches,
    compare,
    measure,
)
from csconsole.watch.kill_switch import Trip, name_jobs

_VALUES = itemgetter(*(field.name for field in fields(Signals)))


def measure_attempt(attempt: Attempt, text_files: Sequence[File] = ()) -> Measurement:
    """Call it outside any transaction, since every worker waits for the commit that they share.

    The input is the prompt, its text files and what an agent's tools gave. A system prompt is the
    same each time.
    """
    tool_results = (
        str(block["content"])
        for turn in attempt.transcript
        if isinstance(turn["content"], list)
        for block in turn["content"]
        if block["type"] == "tool_result"
    )
    prompt = (attempt.request or {}).get("prompt", "")
    texts = (file.data.decode() for file in text_files)
    return measure(attempt.output or "", "\n".join([*texts, prompt, *tool_results]))


def observe(
    sql: Sql,
    now: float,
    config: Config,
    job: LeasedJob,
    step: str,
    attempt_id: int,
    measured: Measurement,
    passed: bool,
    by_stand_in: bool = False,
) -> str | None:
    """Runs in the transaction that stores the verdict. Returns why the job is to be held.

    The output of a fallback or a cheaper model teaches no baseline, or the role's own model would
    seem odd on its return.
    """
    job_id = job.id
    series = signals.extend(sql, now, job.site, job.pipeline, step)
    others = signals.sketches_of_other_jobs(sql, series, job_id, RECENT_SKETCHES)
    baseline = read_baseline(series["baseline"])
    sketches = [Sketches(row["sketch"], row["stems"]) for row in others]
    output = compare(measured, sketches, baseline.stock)
    sketch, stems = measured.sketches
    excused, why = counters.is_exempt(sql, job_id), None
    if passed:
        # A step of short outputs is not watched, which spares each of its calls a query.
        recent = signals.still_counted(sql, series, WINDOW - 1) if baseline.is_watched else []
        assessment = assess_by(baseline.norms, output, [*map(signals_of, recent)])
        if not (assessment.hold or by_stand_in):
            member = Member(job_id, crc32(sketch, series["outputs"]), output, measured.vocabulary)
            if (joined := baseline.joined_by(member)) is not baseline:
                signals.save_baseline(sql, series, joined.to_json())
        if assessment.hold and config.kill_switch_for(job.site, job.pipeline).drift:
            why = assessment.why
            if assessment.trip and not excused:
                _trip_on_new_evidence(sql, now, series, job_id, output, recent)
    about = {"job_id": job_id, "attempt_id": attempt_id, "at": now, "passed": passed}
    found = {"held": bool(why), "excused": excused, "sketch": sketch, "stems": stems}
    signals.add_output(sql, series, about | vars(output) | found)
    return why


def signals_of(row: Row) -> Signals:
    return Signals(*_VALUES(row))


def _trip_on_new_evidence(
    sql: Sql, now: float, series: Row, job_id: int, output: Signals, recent: Sequence[Row]
) -> None:
    """The outputs of jobs that began before a resume can hold a job, but cannot trip the site."""
    recent = [row for row in recent if not row["excused"]]
    baseline = read_baseline(series["baseline"]).signals
    assessment = assess(output, baseline, [*map(signals_of, recent)])
    if not (assessment.trip and (signal := assessment.signal)):
        return
    job_ids = list(dict.fromkeys([*(row["job_id"] for row in recent if row["held"]), job_id]))
    evidence = {
        "pipeline": series["pipeline"],
        "step": series["step"],
        "jobs": job_ids,
        "signal": signal,
        "values": [*(row[signal] for row in recent), getattr(output, signal)],
        **vars(norms_of(baseline).by_signal[signal].band(output)),
    }
    detail = (
        f'Step "{series["step"]}" of {series["pipeline"]} has drifted ({name_jobs(job_ids)}). '
        f"{assessment.why}"
    )
    kill_switch.trip(sql, now, series["site"], Trip("drift", detail, evidence))
