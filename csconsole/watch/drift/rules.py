"""Decides whether a step's outputs have left their usual bands.

docs/reference/drift.md has the outline. The thresholds are here and in norms.py.
"""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from csconsole.values.frozen import frozen
from csconsole.watch.drift.norms import (
    FAR,
    LENGTH,
    LIKENESS,
    RELEVANCE,
    REWORDED,
    USUAL,
    Norm,
    Norms,
    norms_of,
)
from csconsole.watch.drift.signals import Signals

# The outputs that a decision looks at, the new one included.
WINDOW = 5


class Rule(NamedTuple):
    """So many of the last so many outputs, the new one among them, are so far out on one side."""

    outputs: int
    among: int
    spreads: float


ALONE, TWICE = Rule(1, 1, FAR), Rule(2, 2, 1.9)
HOLDS = (ALONE, TWICE, Rule(2, 3, USUAL))
TRIPS = (Rule(3, 3, 3.0), Rule(4, 5, 1.9), Rule(5, 5, 1.4))
LEAST_SPREADS = min(rule.spreads for rule in (*HOLDS, *TRIPS))
# Where lengths vary widely, a changed step still gives nearly usual ones now and then, which those
# rules forgive. So after one length that is out, the next is held for less.
NEXT_SPREADS, NEXT_CHANGE = 1.0, math.log(1.3)
# And a whole window on one side trips, if its mean is so far out. Each output counts as no further
# than the cap, so that one outlier cannot carry the mean.
MEAN_SPREADS, MEAN_CAP = 1.9, 3.0
# A pause costs more than a hold, so it takes a larger change of length.
TRIP_CHANGE = math.log(1.8)
# With this spread, good outputs differ tenfold in length. Several long ones then come in a row by
# chance, so only the rule that asks for the furthest may trip, and none is held for less.
WIDE_SPREAD = math.log(10) / 4
# Good outputs now and then have an odd length, or draw on what the model knows. So one output by
# itself is held only for this change of length, or for no more relevance than this.
ALONE_CHANGE, ALONE_RELEVANCE = math.log(2), 0.25


@frozen
class Assessment:
    hold: bool = False  # true with every trip
    trip: bool = False
    signal: str | None = None  # the field of Signals that gave the hold or trip
    why: str | None = None


class _Reading(NamedTuple):
    output: Signals
    distance: float  # to one side


class _Evidence(NamedTuple):
    out: Sequence[_Reading]
    among: int


def assess(output: Signals, baseline: Sequence[Signals], recent: Sequence[Signals]) -> Assessment:
    """What to do about one accepted output of a site, pipeline and step.

    `baseline` is the outputs that joined it since the last "new normal". `recent` is the accepted
    outputs before this one, held or not, since the last resume or new normal, oldest first; the
    last `WINDOW - 1` are enough.
    """
    return assess_by(norms_of(baseline), output, recent)


def assess_by(norms: Norms, output: Signals, recent: Sequence[Signals]) -> Assessment:
    leanings = list(_leanings(norms, [*recent[1 - WINDOW :], output]))
    for trip, find in ((True, _trip), (False, _hold)):
        for norm, side, readings in leanings:
            if evidence := find(norms, norm, side, readings):
                why = _sentence(norm, side, evidence)
                return Assessment(hold=True, trip=trip, signal=norm.gauge.name, why=why)
    return Assessment()


def _leanings(norms: Norms, window: list[Signals]) -> Iterator[tuple[Norm, int, list[_Reading]]]:
    """Each signal on which some rule might fire, with the side that the newest output is on."""
    for norm in norms.by_signal.values():
        newest = norm.distance(window[-1])
        if not newest:
            continue
        if (side := 1 if newest > 0 else -1) not in norm.gauge.sides:
            continue
        nearest_edge = norm.edge(side, LEAST_SPREADS)
        # Only for length can earlier outputs count against one that is within every edge.
        if abs(newest) > nearest_edge or norm.gauge is LENGTH:
            # An output that could not be measured is no evidence.
            readings = [_Reading(row, (norm.distance(row) or 0) * side) for row in window]
            if any(reading.distance > nearest_edge for reading in readings):
                yield norm, side, readings


def _trip(norms: Norms, norm: Norm, side: int, readings: list[_Reading]) -> _Evidence | None:
    least_change = TRIP_CHANGE if norm.gauge is LENGTH else None
    if norm.gauge is LENGTH and norm.spread > WIDE_SPREAD:
        return _beyond(norm.edge(side, TRIPS[0].spreads), TRIPS[0], readings)
    for rule in TRIPS:
        if evidence := _beyond(norm.edge(side, rule.spreads, least_change), rule, readings):
            return evidence
    distances = [reading.distance for reading in readings]
    if norm.gauge is LENGTH and len(distances) == WINDOW and min(distances) > 0:
        needed = norm.edge(side, MEAN_SPREADS, least_change)
        cap = needed * MEAN_CAP / MEAN_SPREADS
        if fmean(min(distance, cap) for distance in distances) > needed:
            return _Evidence(readings, WINDOW)
    return None


def _hold(norms: Norms, norm: Norm, side: int, readings: list[_Reading]) -> _Evidence | None:
    for rule in HOLDS:
        least_change = _least_change_alone(norm, readings[-1].output) if rule is ALONE else None
        evidence = _beyond(norm.edge(side, rule.spreads, least_change), rule, readings)
        if evidence and not (rule is ALONE and _may_happen_once(norms, norm, readings[-1].output)):
            return evidence
    is_narrow_length = norm.gauge is LENGTH and norm.spread <= WIDE_SPREAD
    if is_narrow_length and len(readings) > 1:
        before, newest = readings[-2:]
        was_out = before.distance > norm.edge(side, TWICE.spreads)
        if was_out and newest.distance > norm.edge(side, NEXT_SPREADS, NEXT_CHANGE):
            return _Evidence([before, newest], 2)
    return None


def _least_change_alone(norm: Norm, output: Signals) -> float | None:
    if norm.gauge is RELEVANCE:
        return max(norm.least_change, norm.centre - ALONE_RELEVANCE)
    if norm.gauge is LENGTH:
        return max(norm.least_change, ALONE_CHANGE / norm.scatter(output))
    return None


def _may_happen_once(norms: Norms, norm: Norm, output: Signals) -> bool:
    """Two inputs may well tell one story, and their answers are then rightly alike."""
    if norm.gauge is not LIKENESS:
        return norm.gauge is REWORDED
    relevance = norms.by_signal.get(RELEVANCE.name)
    if relevance is None or output.relevance is None:
        return False
    return norms.inputs_differ and not relevance.side_out(output)


def _beyond(edge: float, rule: Rule, readings: list[_Reading]) -> _Evidence | None:
    if readings[-1].distance <= edge:
        return None
    last = readings[-rule.among :]
    out = [reading for reading in last if reading.distance > edge]
    return _Evidence(out, len(last)) if len(out) >= rule.outputs else None


def _sentence(norm: Norm, side: int, evidence: _Evidence) -> str:
    gauge, outputs = norm.gauge, [reading.output for reading in evidence.out]

    def listed(values: list[float]) -> str:
        *earlier, last = map(gauge.form.format, values)
        return f"{', '.join(earlier)} and {last}" if earlier else last

    several = len(outputs) > 1
    numbers = listed([getattr(output, gauge.name) for output in outputs])
    unit = " words" if gauge is LENGTH else ""
    where = f"{len(outputs)} of the last {evidence.among} outputs" if several else "this output"
    usual = listed([norm.band().usual])
    if norm.curve:
        inputs = "inputs of those sizes" if several else "an input of that size"
        usual = f"{listed([norm.band(output).usual for output in outputs])} for {inputs}"
    change = "rose" if side > 0 else "fell"
    return f"{gauge.label} {change} to {numbers}{unit} in {where}, from a usual {usual}."
