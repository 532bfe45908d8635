"""Who answers a step, given what has been seen. Nothing here reads a clock, a database or a model.

A step is learning, or a candidate is in charge, or it has ended up with the role's own model.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from csconsole.experiments.cheaper import statistics
from csconsole.experiments.cheaper.statistics import Mean, cusum, evidence_above, evidence_below
from csconsole.values.lineups import Answer, Lineup, Observation

# A candidate that differs too much reaches this in one run of a hundred, and a step has three.
EVIDENCE_TO_TAKE_OVER = 100
LEAST_SAVING = 0.2
ENDED_SAVING = 0.1  # It is lower, so that a saving of just a fifth is not ended by chance.
AUDITED = 0.05
EVIDENCE_TO_RULE_OUT = 50
# Learning may cost as much as this many of the own model's answers. Past that, only a candidate
# that has this share of the evidence it needs goes on.
LEARNING_BUDGET, NEARLY_SHOWN = 120, 0.2
MOST_COMPARISONS = 5000
# A field with no more values than this has labels. Each must be seen often enough, or else there
# must have been comparisons enough for a rare one to turn up.
MOST_LABELS, ENOUGH_OF_A_LABEL, ENOUGH_FOR_RARE_LABELS = 20, 10, 300
LABEL_MAY_BE_MISSED = 0.2
# Where each running sum sends the step back. Deferrals are seen on every call, not only in audits.
DIFFERENCE_ALARM, DEFERRAL_ALARM, COST_ALARM = 6.5, 10.0, 6.0
COST_DOUBT = 1.0
LONGEST_REST, MOST_FAILURES = 16, 30  # The first is in units of `retry.backoff_seconds`.
USUAL_COST_MEMORY = 50


class Phase(StrEnum):
    LEARNING = "learning"
    IN_CHARGE = "in_charge"
    NO_WINNER = "no_winner"
    WENT_BACK = "went_back"


@dataclass(frozen=True)
class Costs:
    """What one step has cost."""

    own: int  # the role's own model, with its retries and judges
    judging: int  # one answer
    cheap: Mapping[str, int]  # by model
    extra: int  # all that was spent on the cheap models, with their judges


@dataclass
class Candidate:
    """One cheap model, or two that must agree."""

    models: list[str]
    compared: int = 0
    differed: int = 0
    deferred: int = 0  # to the role's own model
    own_cost: int = 0
    cost: float = 0  # what it would have cost in charge
    margin: Mean = field(default_factory=Mean)  # by which it beats the least saving
    # By field and label: how often the own model gave it, and how often this would not have.
    labels: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    unlabelled: list[str] = field(default_factory=list)  # the fields with too many values
    why_out: str | None = None

    @property
    def saving(self) -> float:
        return 1 - self.cost / self.own_cost if self.own_cost else 0.0


@dataclass
class Audits:
    """What has happened since a candidate took over."""

    calls: int = 0
    audited: int = 0
    differed: int = 0
    difference_sum: float = 0.0
    deferral_sum: float = 0.0
    cost_sum: float = 0.0
    label_sums: dict[str, float] = field(default_factory=dict)

    @property
    def is_in_doubt(self) -> bool:
        return self.difference_sum > 0 or self.cost_sum > COST_DOUBT


@dataclass
class Failures:
    """A model's calls that have failed in a row. Those during a rest count as one."""

    count: int
    rests_until: float
    said: str


@dataclass
class Learned:
    """All that is known of one step, under one version of its code and models."""

    may_differ: float
    candidates: list[Candidate]
    phase: Phase = Phase.LEARNING
    chosen: int = 0
    why_back: str = ""
    observations: int = 0
    comparisons: int = 0
    usual_cost: float = 0.0  # of the role's own model
    learning_cost: int = 0
    choices: dict[str, int] = field(default_factory=dict)
    failures: dict[str, Failures] = field(default_factory=dict)
    audits: Audits = field(default_factory=Audits)

    @property
    def winner(self) -> Candidate:
        return self.candidates[self.chosen]

    @property
    def running(self) -> list[Candidate]:
        return [each for each in self.candidates if not each.why_out]


def begin(models: Sequence[str], may_differ: float) -> Learned:
    teams = [[model] for model in models] + [list(models)] * (len(models) > 1)
    return Learned(may_differ, [Candidate(team) for team in teams])


def lineup(learned: Learned, lot: float, now: float) -> Lineup | None:
    """Who is asked beside the role's own model, or before it. `lot` is uniform from 0 to 1.

    After a difference every call is audited until the doubt is gone, which finds a fault in a
    fraction of the calls that the usual audits would take.
    """
    resting = {model for model, failed in learned.failures.items() if now < failed.rests_until}
    if learned.phase is Phase.LEARNING:
        able = (each for each in learned.running if resting.isdisjoint(each.models))
        models = tuple(dict.fromkeys(model for each in able for model in each.models))
        return Lineup(models, answers=False) if models else None
    if learned.phase is Phase.IN_CHARGE and resting.isdisjoint(learned.winner.models):
        is_audit = lot < AUDITED or learned.audits.is_in_doubt
        return Lineup(tuple(learned.winner.models), answers=not is_audit)
    return None


def observe(learned: Learned, seen: Observation, costs: Costs, now: float, rest: float) -> None:
    """Take in one finished step. `rest` is for how long a model's first failure leaves it out."""
    learned.observations += 1
    learned.choices = dict(seen.choices)
    _note_failures(learned, seen, now, rest)
    if seen.own:
        learned.comparisons += 1
        memory = min(learned.comparisons, USUAL_COST_MEMORY)
        learned.usual_cost += (costs.own - learned.usual_cost) / memory
    if learned.phase is Phase.LEARNING and seen.own:
        learned.learning_cost += costs.extra
        for candidate in learned.running:
            if seen.has_all(candidate.models):
                _compare(candidate, seen, seen.own, costs)
        _decide(learned)
    elif learned.phase is Phase.IN_CHARGE and (why := _audit(learned, seen, costs)):
        learned.phase, learned.why_back = Phase.WENT_BACK, why


def comparisons_needed(learned: Learned) -> int | None:
    """About how many more, for the nearest candidate. None if none would get there at its rate."""
    more = []
    for each in learned.running:
        counts = (each.differed, each.compared, EVIDENCE_TO_TAKE_OVER, MOST_COMPARISONS)
        total = statistics.trials_to_show(learned.may_differ, *counts)
        if total is not None and (each.saving >= LEAST_SAVING or not each.compared):
            total = (
                total if _has_seen_the_labels(learned, each) else max(total, _enough(learned, each))
            )
            more.append(max(10, total - each.compared))
    return min(more, default=None)


def _note_failures(learned: Learned, seen: Observation, now: float, rest: float) -> None:
    for model in seen.answers:
        learned.failures.pop(model, None)
    for model, said in seen.failures.items():
        before = learned.failures.get(model) or Failures(0, now, said)
        if now >= before.rests_until:
            until = now + rest * min(2**before.count, LONGEST_REST)
            learned.failures[model] = Failures(before.count + 1, until, said)


def _why_silent(learned: Learned, candidate: Candidate) -> str | None:
    for model in candidate.models:
        if (failed := learned.failures.get(model)) and failed.count >= MOST_FAILURES:
            return f"gets no answer from {model} ({failed.said.rstrip('.')})"
    return None


def _cost_in_charge(models: Sequence[str], seen: Observation, costs: Costs) -> float:
    asked = sum(costs.cheap.get(model, 0) for model in models)
    judged = costs.judging if seen.agreed(models) else 0
    if seen.answer_of(models):
        return asked + judged + AUDITED * costs.own
    return asked + judged + costs.own


def _compare(candidate: Candidate, seen: Observation, own: Answer, costs: Costs) -> None:
    given, cost = seen.answer_of(candidate.models), _cost_in_charge(candidate.models, seen, costs)
    candidate.compared += 1
    candidate.deferred += not given
    candidate.differed += (given or own).digest != own.digest
    candidate.own_cost += costs.own
    candidate.cost += cost
    candidate.margin.add((1 - LEAST_SAVING) * costs.own - cost)
    for name, label in own.labels:
        if name not in candidate.unlabelled:
            counts = candidate.labels.setdefault(name, {}).setdefault(label, [0, 0])
            counts[0] += 1
            counts[1] += (name, label) not in (given or own).labels
            if len(candidate.labels[name]) > MOST_LABELS:
                del candidate.labels[name]
                candidate.unlabelled.append(name)


def _decide(learned: Learned) -> None:
    for candidate in learned.running:
        candidate.why_out = _why_silent(learned, candidate) or _why_out(learned, candidate)
    if shown := [each for each in learned.running if _is_shown(learned, each)]:
        best = max(shown, key=lambda each: each.saving)
        learned.phase, learned.chosen = Phase.IN_CHARGE, learned.candidates.index(best)
    elif not learned.running:
        learned.phase = Phase.NO_WINNER


def _evidence(learned: Learned, candidate: Candidate) -> float:
    """As a share of what is needed."""
    found = evidence_below(learned.may_differ, candidate.differed, candidate.compared)
    return found / EVIDENCE_TO_TAKE_OVER


def _is_shown(learned: Learned, candidate: Candidate) -> bool:
    return (
        _evidence(learned, candidate) >= 1
        and candidate.margin.bounds()[0] > 0
        and _has_seen_the_labels(learned, candidate)
        and not _missed_label(learned, candidate)
    )


def _why_out(learned: Learned, candidate: Candidate) -> str | None:
    differed, compared = candidate.differed, candidate.compared
    differs = f"differed in {differed:,} of {compared:,} answers"
    saving = candidate.saving
    saves = f"would save only {saving:.0%}" if saving > 0 else "would save nothing"
    if candidate.deferred > compared / 2:
        fault = "disagreed, was refused" if candidate.models[1:] else "was refused"
        saves += f", as it {fault} or failed a check in {candidate.deferred:,} of {compared:,} jobs"
    if evidence_above(learned.may_differ, differed, compared) >= EVIDENCE_TO_RULE_OUT:
        return differs
    if candidate.margin.bounds()[1] <= 0:
        return saves
    if compared >= 5 * MOST_LABELS and (misses := _missed_label(learned, candidate, surely=True)):
        return misses
    is_spent = learned.learning_cost > LEARNING_BUDGET * learned.usual_cost
    is_near = _evidence(learned, candidate) >= NEARLY_SHOWN
    if (is_spent and not is_near) or compared >= MOST_COMPARISONS:
        return f"{differs}, which leaves it unproven"
    if is_spent and candidate.margin.bounds()[0] <= 0:
        return saves
    return _missed_label(learned, candidate) if is_spent else None


def _label_limit(learned: Learned) -> float:
    return min(0.9, max(LABEL_MAY_BE_MISSED, 2 * learned.may_differ))


def _missed_label(learned: Learned, candidate: Candidate, surely: bool = False) -> str | None:
    limit = _label_limit(learned)
    for name, labels in candidate.labels.items():
        for label, (given, missed) in labels.items():
            if missed > limit * given and not (
                surely and evidence_above(limit, missed, given) < EVIDENCE_TO_RULE_OUT
            ):
                return f"missed {name} = {label} in {missed:,} of {given:,} answers"
    return None


def _has_seen_the_labels(learned: Learned, candidate: Candidate) -> bool:
    return (
        candidate.compared >= ENOUGH_FOR_RARE_LABELS
        or _rarest(learned, candidate) >= ENOUGH_OF_A_LABEL
    )


def _rarest(learned: Learned, candidate: Candidate) -> float:
    """How often the rarest label was seen. A field that lists no choices may have unseen ones."""
    counts = (
        min(given for given, _ in labels.values())
        if len(labels) >= learned.choices.get(name, math.inf)
        else 0
        for name in {*learned.choices, *candidate.labels}.difference(candidate.unlabelled)
        for labels in [candidate.labels.get(name, {})]
    )
    return min(counts, default=math.inf)


def _enough(learned: Learned, candidate: Candidate) -> int:
    """After about how many comparisons the labels will have been seen."""
    rarest = _rarest(learned, candidate)
    at_this_rate = candidate.compared * ENOUGH_OF_A_LABEL / rarest if rarest else math.inf
    return int(min(at_this_rate, ENOUGH_FOR_RARE_LABELS))


def _audit(learned: Learned, seen: Observation, costs: Costs) -> str | None:
    """Why the candidate in charge must go."""
    winner, audits = learned.winner, learned.audits
    if not seen.has_all(winner.models):
        return _why_silent(learned, winner)
    given = seen.answer_of(winner.models)
    audits.calls += 1
    usual = statistics.high_rate(winner.deferred, winner.compared)
    audits.deferral_sum = cusum(audits.deferral_sum, usual, not given)
    if audits.deferral_sum >= DEFERRAL_ALARM:
        fault = "disagrees or fails a check" if winner.models[1:] else "fails a check"
        return (
            f"now {fault} far more often than in {winner.deferred / winner.compared:.0%} of answers"
        )
    if not (own := seen.own):
        return None
    audits.audited += 1
    audits.differed += (differs := (given or own).digest != own.digest)
    audits.difference_sum = cusum(audits.difference_sum, learned.may_differ, differs)
    if audits.difference_sum >= DIFFERENCE_ALARM:
        counts = f"{audits.differed:,} of {audits.audited:,}"
        return f"has stopped agreeing, and differed in {counts} audits"
    for name, label in own.labels:
        if name in winner.labels:
            key, missed = f"{name} = {label}", (name, label) not in (given or own).labels
            total = cusum(audits.label_sums.pop(key, 0.0), _label_limit(learned), missed, odds=9)
            if total >= DIFFERENCE_ALARM:
                return f"now misses {key}"
            if total and len(audits.label_sums) < 5 * MOST_LABELS:
                audits.label_sums[key] = total
    excess = _cost_in_charge(winner.models, seen, costs) - (1 - ENDED_SAVING) * costs.own
    audits.cost_sum = max(0.0, audits.cost_sum + min(1.0, excess / max(learned.usual_cost, 1)))
    return "no longer saves money" if audits.cost_sum >= COST_ALARM else None
