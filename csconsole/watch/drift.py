"""Decides whether a step's outputs have left their usual bands.

docs/reference/drift.md has the method.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean, median
from typing import NamedTuple

from csconsole.watch.signals import Signals

# The baseline is the first so many outputs that were not held. Then it never moves.
BASELINE_SIZE = 20
# Nothing is judged against fewer.
SMALLEST_BASELINE = 8
# So many outputs of a baseline may be odd ones. More are the step's own variety.
ODD = 2
# The outputs that a decision looks at, the new one included.
WINDOW = 5
# A step that usually writes less gives labels or verdicts, which are rightly erratic or alike.
SHORT_WORDS = 25


class Rule(NamedTuple):
    """So many of the last so many outputs, the new one among them, are so far out on one side."""

    outputs: int
    among: int
    spreads: float


USUAL, FAR = 2.5, 3.7
HOLDS = (Rule(1, 1, FAR), Rule(2, 2, 1.9), Rule(2, 3, USUAL))
TRIPS = (Rule(3, 3, 3.0), Rule(4, 5, 1.9), Rule(5, 5, 1.4))
# Where lengths vary widely, a changed step still gives usual ones now and then, which those rules
# forgive. So a whole window on one side also trips, if its mean is so far out. Each output counts
# as no further than the cap, so that one odd output cannot carry the mean.
MEAN_SPREADS, MEAN_CAP = 1.9, 3.0


@dataclass(frozen=True)
class Band:
    """One signal's usual range, in its own unit. A side that is not watched is `None`."""

    usual: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Assessment:
    joins_baseline: bool = False
    hold: bool = False  # true with every trip
    trip: bool = False
    signal: str | None = None  # the field of Signals that gave the hold or trip
    why: str | None = None


@dataclass(frozen=True)
class _Gauge:
    """How one signal is read, on a scale where its ordinary scatter is about even."""

    name: str
    label: str
    form: str
    sides: tuple[int, ...]
    least_spread: float
    least_change: float  # a smaller one is never drift, however steady the step has been
    scale: Callable[[float], float] = float
    unscale: Callable[[float], float] = float
    is_count: bool = False


def _count_of(name: str) -> _Gauge:
    def square(root: float) -> float:
        return max(root, 0.0) ** 2

    return _Gauge(name, f"The number of {name}", "{:,.0f}", (-1,), 0.2, 0, math.sqrt, square, True)


_GAUGES = (
    _Gauge("repeated", "Repeated text", "{:.0%}", (1,), 0.08, 0.2),
    _Gauge("likeness", "Likeness to recent outputs", "{:.0%}", (1,), 0.14, 0.4),
    _Gauge("words", "Length", "{:,.0f}", (-1, 1), 0.15, math.log(1.7), math.log1p, math.expm1),
    _count_of("headings"),
    _count_of("sources"),
)


@dataclass(frozen=True)
class _Norm:
    """What the baseline says of one signal."""

    gauge: _Gauge
    centre: float
    spread: float
    values: list[float]  # in order of size

    def edge(self, side: int, spreads: float) -> float:
        if self.gauge.is_count:
            return self._vanishing_point(spreads)
        distance = max(spreads * self.spread, self.gauge.least_change)
        edge = self.gauge.unscale(self.centre + side * distance)
        # Whatever the baseline itself reaches more often than an odd output would is usual.
        return max(edge, self.values[-1 - ODD]) if side > 0 else min(edge, self.values[ODD])

    def _vanishing_point(self, spreads: float) -> float:
        """Small counts scatter too unevenly for spreads: only a fall to about none is drift."""
        far = self.gauge.unscale(self.centre - FAR * self.spread)
        edge = min(far, self.gauge.unscale(self.centre) / 8)
        # However it scatters, none is unusual, though not far, if the baseline never lacked it.
        always_there = len(self.values) > BASELINE_SIZE // 2 and self.values[0] >= 1
        return max(edge, 0.5) if always_there and spreads < FAR else edge

    def band(self) -> Band:
        low, high = (self.edge(s, USUAL) if s in self.gauge.sides else None for s in (-1, 1))
        return Band(self.gauge.unscale(self.centre), low, high)


def assess(output: Signals, baseline: Sequence[Signals], recent: Sequence[Signals]) -> Assessment:
    """What to do about one accepted output of a site, pipeline and step.

    `baseline` is the outputs that joined it since the last "new normal". `recent` is the accepted
    outputs before this one, held or not, since the last resume or new normal, oldest first; the
    last `WINDOW - 1` are enough.
    """
    window = [*recent[1 - WINDOW :], output]
    norms = _norms(tuple(baseline))
    for rules in (TRIPS, HOLDS):
        for norm in norms:
            found = (_evidence(norm, rule, window) for rule in rules)
            why = next(filter(None, found), None)
            if rules is TRIPS and norm.gauge.name == "words":
                why = why or _shift_of_the_mean(norm, window)
            if why:
                return Assessment(hold=True, trip=rules is TRIPS, signal=norm.gauge.name, why=why)
    return Assessment(joins_baseline=len(baseline) < BASELINE_SIZE)


def bands(baseline: Sequence[Signals]) -> dict[str, Band]:
    """The usual band by field of Signals; empty while learning, and for a step of short outputs."""
    return {norm.gauge.name: norm.band() for norm in _norms(tuple(baseline))}


@lru_cache(maxsize=256)  # a full baseline never changes
def _norms(baseline: tuple[Signals, ...]) -> list[_Norm]:
    baseline = baseline[:BASELINE_SIZE]
    if len(baseline) < SMALLEST_BASELINE or median(row.words for row in baseline) < SHORT_WORDS:
        return []
    return [_norm(gauge, [getattr(row, gauge.name) for row in baseline]) for gauge in _GAUGES]


def _norm(gauge: _Gauge, values: list[float]) -> _Norm:
    kept = _without_outliers([gauge.scale(value) for value in values], gauge.least_spread)
    centre = fmean(kept)
    deviation = math.sqrt(sum((value - centre) ** 2 for value in kept) / (len(kept) - 1))
    # A small sample often understates the scatter, so the bands start wide and narrow as it grows.
    caution = math.sqrt(BASELINE_SIZE / len(values))
    return _Norm(gauge, centre, max(deviation * caution, gauge.least_spread), sorted(values))


def _without_outliers(values: list[float], least_spread: float) -> list[float]:
    """Drops the values far from the median, if they are few enough to be odd."""
    middle = median(values)
    spread = max(1.4826 * median(abs(value - middle) for value in values), least_spread)
    kept = [value for value in values if abs(value - middle) <= 4.5 * spread]
    return kept if len(values) - len(kept) <= ODD else values


def _evidence(norm: _Norm, rule: Rule, window: list[Signals]) -> str | None:
    gauge = norm.gauge
    values = [getattr(row, gauge.name) for row in window[-rule.among :]]
    for side in gauge.sides:
        edge = norm.edge(side, rule.spreads)
        out = [value for value in values if (value - edge) * side > 0]
        if len(out) >= rule.outputs and (values[-1] - edge) * side > 0:
            return _sentence(gauge, side, out, len(values), gauge.unscale(norm.centre))
    return None


def _shift_of_the_mean(norm: _Norm, window: list[Signals]) -> str | None:
    gauge = norm.gauge
    values = [getattr(row, gauge.name) for row in window]
    for side in gauge.sides:
        distances = [(gauge.scale(value) - norm.centre) * side for value in values]
        if len(values) == WINDOW and min(distances) > 0:
            needed = (gauge.scale(norm.edge(side, MEAN_SPREADS)) - norm.centre) * side
            cap = needed * MEAN_CAP / MEAN_SPREADS
            if fmean(min(distance, cap) for distance in distances) > needed:
                return _sentence(gauge, side, values, WINDOW, gauge.unscale(norm.centre))
    return None


def _sentence(gauge: _Gauge, side: int, out: list[float], among: int, usual: float) -> str:
    *earlier, last = map(gauge.form.format, out)
    numbers = f"{', '.join(earlier)} and {last}" if earlier else last
    unit = " words" if gauge.name == "words" else ""
    where = f"{len(out)} of the last {among} outputs" if earlier else "this output"
    return (
        f"{gauge.label} {'rose' if side > 0 else 'fell'} to {numbers}{unit} in {where}, "
        f"from a usual {gauge.form.format(usual)}."
    )
