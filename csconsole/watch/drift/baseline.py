"""A step's baseline: the outputs that its later ones are compared with, and that comparison."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple
from zlib import crc32

from csconsole.config import Config
from csconsole.store.sql import Cached, Row, Sql
from csconsole.store.watch import counters, output_series
from csconsole.system.second_core import SecondCore
from csconsole.values.records import Attempt, File, LeasedJob
from csconsole.watch import kill_switch
from csconsole.watch.drift.norms import SETTLED_BASELINE, Norms, norms_of
from csconsole.watch.drift.rules import WINDOW, assess, assess_by
from csconsole.watch.drift.signals import (
    RECENT_SKETCHES,
    Measurement,
    Sample,
    Signals,
    Sketches,
    Vocabulary,
    compare,
    measure,
)
from csconsole.watch.kill_switch import Trip, name_jobs

# The baseline is the first so many outputs that were not held. Then it never moves. Twenty would
# often show only half of how much the lengths of real answers vary.
BASELINE_SIZE = 50
# Raise this when a signal is added or measured anew. Members of an earlier method go on judging by
# the signals that they have, and each new output that is not held takes the place of one.
METHOD = 3
# A map gives one job many outputs of the same input and moment, so only this many of them may join.
JOB_SHARE = 3
# A stem that so many of the first members use is one of the step's stock words.
STOCK_USES = 2
LARGEST_CACHED = 32_000

_LAST_FEW = max(RECENT_SKETCHES, WINDOW - 1)
_MEASURING = SecondCore(measure)
_VALUES = itemgetter(*(field.name for field in fields(Signals)))


class Member(NamedTuple):
    job_id: int
    lot: int  # Picks a job's outputs at random, since the first to finish are the shortest.
    signals: Signals
    vocabulary: Vocabulary | None = None  # It is kept only until the stock words are learnt.
    method: int = METHOD


@dataclass(frozen=True)
class Baseline:
    members: tuple[Member, ...] = ()
    stock: frozenset[int] = frozenset()

    @cached_property
    def signals(self) -> tuple[Signals, ...]:
        """Those that judge. The newest may be the start of a drift, so it waits for the next."""
        count = len(self.members)
        if count < BASELINE_SIZE:
            count = max(SETTLED_BASELINE, count - 1)
        return tuple(member.signals for member in self.members[:count])

    @cached_property
    def norms(self) -> Norms:
        return norms_of(self.signals)

    @cached_property
    def is_full(self) -> bool:
        return sum(member.method == METHOD for member in self.members) == BASELINE_SIZE

    def joined_by(self, new: Member) -> "Baseline":
        """Returns itself if it has no room for the output."""
        if self.is_full:
            return self
        current = [member for member in self.members if member.method == METHOD]
        members = [*self.members, new]
        share = [member for member in (*current, new) if member.job_id == new.job_id]
        if len(share) > JOB_SHARE:
            if (loser := max(share, key=lambda member: member.lot)) is new:
                return self
            members.remove(loser)
        elif len(current) < len(self.members) and len(members) > SETTLED_BASELINE:
            members.remove(min(members, key=lambda member: member.method))
        stock = self.stock
        if len(current) < SETTLED_BASELINE:
            members, stock = _measured_again(members)
        if sum(member.method == METHOD for member in members) >= SETTLED_BASELINE:
            members = [member._replace(vocabulary=None) for member in members]
        return Baseline(tuple(members), stock)

    def to_json(self) -> str:
        members = [(job, lot, vars(signals), *rest) for job, lot, signals, *rest in self.members]
        return json.dumps([members, self.stock], default=sorted, separators=(",", ":"))


def read_baseline(stored: str) -> Baseline:
    # A full baseline never changes. A large one still has its vocabularies, and soon will.
    return _read(stored) if len(stored) > LARGEST_CACHED else _read_once(stored)


def _read(stored: str) -> Baseline:
    members, stock = json.loads(stored) or ([], [])
    return Baseline(
        tuple(
            Member(job_id, lot, Signals(**signals), words and Vocabulary(*words), method)
            for job_id, lot, signals, words, method in members
        ),
        frozenset(stock),
    )


_read_once = lru_cache(maxsize=256)(_read)


def _measured_again(members: list[Member]) -> tuple[list[Member], frozenset[int]]:
    """The stock words grow with each member, so each is measured against the others' once more."""
    uses = Counter(stem for each in members if each.vocabulary for stem in each.vocabulary.stems)
    stock = frozenset(stem for stem, times in uses.items() if times >= STOCK_USES)
    barely = {stem for stem in stock if uses[stem] == STOCK_USES}
    earlier: list[tuple[int, Sequence[int]]] = []
    for at, member in enumerate(members):
        if vocabulary := member.vocabulary:
            of_others = stock - barely.intersection(vocabulary.stems)
            recent = [sample for job_id, sample in earlier if job_id != member.job_id]
            samples = (Sample.of(each, of_others) for each in recent[-RECENT_SKETCHES:])
            own = Sample.of(vocabulary.sample(), of_others)
            relevance, reworded = vocabulary.against(own, samples, of_others)
            signals = replace(member.signals, relevance=relevance, reworded=reworded)
            members[at] = member._replace(signals=signals)
            earlier.append((member.job_id, vocabulary.sample()))
    return members, stock


def measure_attempt(attempt: Attempt, text_files: Sequence[File] = ()) -> Callable[[], Measurement]:
    """Call it outside any transaction, since every worker waits for the commit that they share.
    What it returns may be called inside one, and waits briefly if a helper is measuring.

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
    return _MEASURING.start(attempt.output or "", "\n".join([*texts, prompt, *tool_results]))


class _Output(NamedTuple):
    number: int
    job_id: int
    signals: Signals
    sketches: Sketches
    held: bool
    excused: bool


@dataclass
class _Series:
    """Its row's `outputs` is the newest output's number."""

    row: dict[str, Any]
    baseline: Baseline
    accepted: list[_Output]  # the last few, oldest first

    def sketches_of_other_jobs(self, sql: Sql, job_id: int) -> list[Sketches]:
        others = [output for output in self.accepted if output.job_id != job_id]
        if len(others) < len(self.accepted):
            others = _accepted(sql, self.row, job_id)
        return [output.sketches for output in others]

    @property
    def still_counted(self) -> list[_Output]:
        """Those before a new one in its window, since the last resume or new normal."""
        after = self.row["counts_after"]
        return [output for output in self.accepted[1 - WINDOW :] if output.number > after]


def _load(sql: Sql, keys: Sequence[tuple[str, str, str]]) -> list[_Series]:
    rows = [output_series.named(sql, *key) for key in keys]
    return [_Series(row, read_baseline(row["baseline"]), _accepted(sql, row)) for row in rows]


def _save(sql: Sql, changed: Mapping[tuple[str, str, str], _Series]) -> None:
    output_series.save_counts(sql, [series.row for series in changed.values()])


_SERIES = Cached("series", _load, _save)


def _accepted(sql: Sql, series: dict[str, Any], but_of_job: int = 0) -> list[_Output]:
    return [
        _Output(
            *(row["number"], row["job_id"], signals_of(row)),
            *(Sketches(row["sketch"], row["stems"]), row["held"], row["excused"]),
        )
        for row in output_series.accepted(sql, series, _LAST_FEW, but_of_job)
    ]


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
    job_id, key = job.id, (job.site, job.pipeline, step)
    (series,) = _SERIES.get(sql, key)
    baseline, number = series.baseline, series.row["outputs"] + 1
    output = compare(measured, series.sketches_of_other_jobs(sql, job_id), baseline.stock)
    sketch, stems = measured.sketches
    excused, why = counters.is_exempt(sql, job_id), None
    if passed:
        recent = series.still_counted
        assessment = assess_by(baseline.norms, output, [each.signals for each in recent])
        if not (assessment.hold or by_stand_in or baseline.is_full):
            member = Member(job_id, crc32(sketch, number), output, measured.vocabulary)
            if (joined := baseline.joined_by(member)) is not baseline:
                output_series.save_baseline(sql, series.row, joined.to_json())
                series.baseline = joined
        if assessment.hold and config.kill_switch_for(job.site, job.pipeline).drift:
            why = assessment.why
            if assessment.trip and not excused:
                _trip_on_new_evidence(sql, now, series, job_id, output, recent)
        newest = _Output(number, job_id, output, measured.sketches, bool(why), excused)
        series.accepted = [*series.accepted[1 - _LAST_FEW :], newest]
    about = {"job_id": job_id, "attempt_id": attempt_id, "at": now, "passed": passed}
    found = {"held": bool(why), "excused": excused, "sketch": sketch, "stems": stems}
    series.row.update(outputs=number, updated_at=now)
    _SERIES.put(sql, {key: series})
    output_series.add_output(sql, series.row, about | vars(output) | found)
    return why


def signals_of(row: Row) -> Signals:
    return Signals(*_VALUES(row))


def _trip_on_new_evidence(
    sql: Sql, now: float, series: _Series, job_id: int, output: Signals, recent: Sequence[_Output]
) -> None:
    """The outputs of jobs that began before a resume can hold a job, but cannot trip the site."""
    recent = [each for each in recent if not each.excused]
    norms, row = series.baseline.norms, series.row
    earlier = [each.signals for each in recent]
    assessment = assess(output, series.baseline.signals, earlier)
    if not (assessment.trip and (signal := assessment.signal)):
        return
    job_ids = list(dict.fromkeys([*(each.job_id for each in recent if each.held), job_id]))
    evidence = {
        "pipeline": row["pipeline"],
        "step": row["step"],
        "jobs": job_ids,
        "signal": signal,
        "values": [getattr(each, signal) for each in (*earlier, output)],
        **vars(norms.by_signal[signal].band(output)),
    }
    detail = (
        f'Step "{row["step"]}" of {row["pipeline"]} has drifted ({name_jobs(job_ids)}). '
        f"{assessment.why}"
    )
    kill_switch.trip(sql, now, row["site"], Trip("drift", detail, evidence))
