"""A step's baseline: the outputs that its later ones are compared with, and that comparison."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

from csconsole.config import Config
from csconsole.store.sql import Row, Sql
from csconsole.store.watch import counters, output_series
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

    @property
    def is_watched(self) -> bool:
        return bool(self.norms.by_signal)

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
            signals = replace(
                member.signals,
                relevance=vocabulary.relevance(of_others),
                reworded=vocabulary.reworded(samples, of_others),
            )
            members[at] = member._replace(signals=signals)
            earlier.append((member.job_id, vocabulary.sample()))
    return members, stock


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
    series = output_series.extend(sql, now, job.site, job.pipeline, step)
    others = output_series.sketches_of_other_jobs(sql, series, job_id, RECENT_SKETCHES)
    baseline = read_baseline(series["baseline"])
    sketches = [Sketches(row["sketch"], row["stems"]) for row in others]
    output = compare(measured, sketches, baseline.stock)
    sketch, stems = measured.sketches
    excused, why = counters.is_exempt(sql, job_id), None
    if passed:
        # A step of short outputs is not watched, which spares each of its calls a query.
        recent = output_series.still_counted(sql, series, WINDOW - 1) if baseline.is_watched else []
        assessment = assess_by(baseline.norms, output, [*map(signals_of, recent)])
        if not (assessment.hold or by_stand_in):
            member = Member(job_id, crc32(sketch, series["outputs"]), output, measured.vocabulary)
            if (joined := baseline.joined_by(member)) is not baseline:
                output_series.save_baseline(sql, series, joined.to_json())
        if assessment.hold and config.kill_switch_for(job.site, job.pipeline).drift:
            why = assessment.why
            if assessment.trip and not excused:
                _trip_on_new_evidence(sql, now, series, job_id, output, recent)
    about = {"job_id": job_id, "attempt_id": attempt_id, "at": now, "passed": passed}
    found = {"held": bool(why), "excused": excused, "sketch": sketch, "stems": stems}
    output_series.add_output(sql, series, about | vars(output) | found)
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
