"""Keeps what the rule has learned of each step. Every machine shares it, through the database."""

import hashlib
import json
import threading
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from csconsole.config import Config
from csconsole.experiments.cheaper import rule
from csconsole.experiments.cheaper.rule import Audits, Candidate, Costs, Failures, Learned, Phase
from csconsole.experiments.cheaper.statistics import Mean
from csconsole.store import cheaper, cost_sums, events
from csconsole.store.batches import requests
from csconsole.store.cheaper import StepVersion
from csconsole.store.sql import Row, Sql
from csconsole.store.steps import steps
from csconsole.store.watch import outbox
from csconsole.text import count
from csconsole.values.lineups import DISPENSABLE, FIRST_TURN, Lineup, Observation
from csconsole.values.records import LeasedJob, Step
from csconsole.values.step_paths import without_items

# A backlog in batches asks all its questions before any answer is seen. No more than this many of
# them get side calls, until an answer comes or so much time has passed.
MOST_UNANSWERED, UNANSWERED_SECONDS = 500, 86_400


@dataclass(frozen=True)
class Decision:
    site: str
    pipeline: str
    step: str
    role: str
    own_model: str
    learned: Learned

    @property
    def sentence(self) -> str:
        whose = f"{self.pipeline}/{self.step} of {self.site}"
        return f"{whose} {_what_was_decided(self.learned, self.own_model)}"


class Learner:
    """The engine's `Cheaper`."""

    def __init__(self) -> None:
        # By step: how many observations it had, since when, and who has had side calls since.
        self._unanswered: dict[StepVersion, tuple[int, float, set[tuple[int, str]]]] = {}
        self._lock = threading.Lock()

    def lineup(
        self, sql: Sql, config: Config, job: LeasedJob, step: Step, role: str, fields: Sequence[str]
    ) -> Lineup | None:
        version = _settings_of(config, role) + _digest([step.code, fields])
        key = StepVersion(job.site, job.pipeline, without_items(step.path), version)
        learned = _read(cheaper.learned(sql, key)) or _begin(config, role)
        lot = lot_of(job.id, step.path)
        if not (lineup := rule.lineup(learned, lot, time.time())):
            return None
        if lineup.answers and job.lease.fence > 1 and _has_asked_its_own(sql, job, step):
            return None
        is_usual_audit = learned.phase is Phase.IN_CHARGE and lot < rule.AUDITED
        if not (lineup.answers or is_usual_audit or self._has_room(key, learned, job, step)):
            return None
        return replace(lineup, version=version)

    def observe(
        self, sql: Sql, now: float, config: Config, job: LeasedJob, step: Step, seen: Observation
    ) -> None:
        if not seen.version.startswith(_settings_of(config, seen.role)):  # They have been edited.
            return
        calls = cheaper.calls_since(sql, job.id, step.path, step.started_at)
        if any(call["fallback"] for call in calls):  # It says nothing of the role's own model.
            return
        key = StepVersion(job.site, job.pipeline, without_items(step.path), seen.version)
        if not (learned := _read(cheaper.learned(sql, key))):
            cheaper.drop_old_versions(sql, now, key)
            learned = _begin(config, seen.role)
        if seen.stands_in:
            cost_sums.add_cheaper_saving(sql, job.id, step.path, round(learned.usual_cost))
        before, paid = learned.phase, _costs_of(calls, seen.role, step.attempts)
        rule.observe(learned, seen, paid, now, config.retry.backoff_seconds)
        cheaper.save(sql, now, key, seen.role, json.dumps(asdict(learned)))
        if learned.phase is not before:
            said = Decision(*key[:3], seen.role, config.models[seen.role], learned).sentence
            events.add(sql, now, "cheaper", said, site=job.site)
            if learned.phase is Phase.WENT_BACK:
                title = f"{job.pipeline}/{key.step} is back on its own model"
                outbox.add(sql, now, f"cheaper:{_digest(key)}", title, said)

    def _has_room(self, key: StepVersion, learned: Learned, job: LeasedJob, step: Step) -> bool:
        with self._lock:
            observations, since, asked = self._unanswered.get(key, (-1, 0.0, set()))
            if observations != learned.observations or time.time() > since + UNANSWERED_SECONDS:
                asked = set()
                self._unanswered[key] = learned.observations, time.time(), asked
            if len(asked) < MOST_UNANSWERED:
                asked.add((job.id, step.path))
            return (job.id, step.path) in asked


def lot_of(job_id: int, path: str) -> float:
    """From 0 to 1. A job that resumes draws the same."""
    return int(_digest([job_id, path]), 16) / 16**12


def decisions(sql: Sql, config: Config) -> list[Decision]:
    """For each step, that of its latest code under the settings in force."""
    latest = {
        (row["site"], row["pipeline"], row["step"]): row
        for row in cheaper.every_step(sql)
        if row["version"].startswith(_settings_of(config, row["role"]))
    }
    return [
        Decision(*whose, row["role"], config.models[row["role"]], learned)
        for whose, row in sorted(latest.items())
        if (learned := _read(row["learned"]))
    ]


def _what_was_decided(learned: Learned, own: str) -> str:
    if learned.phase is Phase.NO_WINNER:
        reasons = "; ".join(f"{_name(each)} {each.why_out}" for each in learned.candidates)
        return f"stays with {own}: {reasons}."
    winner, audits = learned.winner, learned.audits
    if learned.phase is Phase.WENT_BACK:
        return f"has gone back to {own}: {_name(winner)} {learned.why_back}."
    silent = "".join(
        f" The last call to {model} failed: {failed.said}"
        for model, failed in learned.failures.items()
    )
    if learned.phase is Phase.IN_CHARGE:
        pair = f", or {own} when they disagree" if winner.models[1:] else ""
        return (
            f"is answered by {_name(winner)}{pair}, which saves about {winner.saving:.0%}. "
            f"It differed from {own} in {winner.differed:,} of {winner.compared:,} answers, "
            f"and since then in {audits.differed:,} of {count(audits.audited, 'audit')}.{silent}"
        )
    best = min(learned.running, key=lambda each: (not each.compared, each.differed, each.cost))
    needed = rule.comparisons_needed(learned)
    outlook = f"It needs about {needed:,} more jobs." if needed else "None would pass at its rate."
    if best.deferred:
        outlook = f"{best.deferred:,} of those would have been left to {own}. {outlook}"
    return (
        f"is learning whether {own} can be spared. So far {_name(best)} differed in "
        f"{best.differed:,} of {count(best.compared, 'answer')}. {outlook}{silent}"
    )


def _name(candidate: Candidate) -> str:
    first, *second = candidate.models
    return f"the pair of {first} and {second[0]}" if second else first


def _has_asked_its_own(sql: Sql, job: LeasedJob, step: Step) -> bool:
    """An earlier run has paid for the own model's answer, or left the request for a batch."""
    in_a_batch = requests.in_slot(sql, job.id, step.path, FIRST_TURN)
    return bool(in_a_batch) or FIRST_TURN in steps.turns(sql, job.id, step.path)


def _costs_of(calls: Sequence[Row], role: str, attempts: int) -> Costs:
    own = judging = extra = 0
    cheap = Counter[str]()
    for call in calls:
        is_judge = call["role"] != role and call["purpose"] in ("judge", *DISPENSABLE)
        if call["purpose"] in DISPENSABLE:
            extra += call["cost"]
            cheap[call["model"]] += 0 if is_judge else call["cost"]
        else:
            own += call["cost"]
            judging += call["cost"] if call["purpose"] == "judge" else 0
    return Costs(own, judging // max(1, attempts), cheap, extra)


def _begin(config: Config, role: str) -> Learned:
    return rule.begin(config.cheaper_for(role), config.roles[role].may_differ)


def _settings_of(config: Config, role: str) -> str:
    """No version begins with that of a role which has no cheaper models."""
    if not (models := config.cheaper_for(role)):
        return "none"
    table = config.roles[role]
    return _digest(
        [role, config.models[role], models, table.may_differ, table.effort, table.params]
    )


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]


def _read(stored: str | None) -> Learned | None:
    if stored is None:
        return None
    plain = json.loads(stored)
    parts = {
        "phase": Phase(plain["phase"]),
        "candidates": [
            Candidate(**each | {"margin": Mean(**each["margin"])}) for each in plain["candidates"]
        ],
        "failures": {model: Failures(**each) for model, each in plain["failures"].items()},
        "audits": Audits(**plain["audits"]),
    }
    return Learned(**plain | parts)
