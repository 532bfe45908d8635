"""What a step's baseline says is usual for each signal."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean, median

from csconsole.watch import size_curve
from csconsole.watch.drift.signals import Signals
from csconsole.watch.size_curve import OUTLIERS, SizeCurve

# While a baseline has fewer outputs, its bands are made wider.
SETTLED_BASELINE = 20
# Nothing is judged against fewer.
SMALLEST_BASELINE = 8
# A step that usually writes less gives labels or verdicts, which are rightly erratic or alike.
SHORT_WORDS = 25
# Distances from the centre, in spreads: the edge of the usual band, and far beyond it.
USUAL, FAR = 2.5, 3.7
# Unrelated texts share about this much by chance.
CHANCE_RELEVANCE = 0.15
# A step that usually takes less from its input writes in its own words, as a translation does.
LEAST_RELEVANCE = 0.4
# Short answers scatter more, as small counts do: by this power of how much shorter they are.
SHORT_SCATTER = 0.5


@dataclass(frozen=True)
class Band:
    """One signal's usual range, in its own unit. A side that is not watched is `None`."""

    usual: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Gauge:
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


def _count_of(name: str) -> Gauge:
    def square(root: float) -> float:
        return max(root, 0.0) ** 2

    return Gauge(name, f"The number of {name}", "{:,.0f}", (-1,), 0.2, 0, math.sqrt, square, True)


LENGTH = Gauge("words", "Length", "{:,.0f}", (-1, 1), 0.15, math.log(1.7), math.log1p, math.expm1)
LIKENESS = Gauge("likeness", "Likeness to recent outputs", "{:.0%}", (1,), 0.14, 0.4)
RELEVANCE = Gauge("relevance", "Relevance to the input", "{:.0%}", (-1,), 0.08, 0)
REWORDED = Gauge("reworded", "Vocabulary shared with a recent output", "{:.0%}", (1,), 0.06, 0.3)
# Of several signals that are out, the first is the one that the operator is told of.
GAUGES = (
    Gauge("repeated", "Repeated text", "{:.0%}", (1,), 0.08, 0.2),
    LIKENESS,
    REWORDED,
    RELEVANCE,
    LENGTH,
    _count_of("headings"),
    _count_of("sources"),
)


@dataclass(frozen=True)
class Norm:
    """What the baseline says of one signal. Distances are on its gauge's scale."""

    gauge: Gauge
    centre: float
    spread: float
    least_change: float
    reach: dict[int, float]  # by side: how far the baseline's own outputs go
    always_there: bool
    curve: SizeCurve | None = None

    def distance(self, output: Signals) -> float | None:
        """How far the output is above what is expected of it. Below is negative."""
        if (value := getattr(output, self.gauge.name)) is None:
            return None
        return _distance(self.gauge.scale(value), *self._expected(output))

    def edge(self, side: int, spreads: float, least_change: float | None = None) -> float:
        """The distance to that side beyond which an output is out."""
        if self.gauge.is_count:
            return self.centre - self.gauge.scale(self._vanishing_point(spreads))
        least = self.least_change if least_change is None else least_change
        return max(spreads * self.spread, least, self.reach[side])

    def side_out(self, output: Signals) -> int:
        """1 if it is above the usual band, -1 if it is below, and else 0."""
        distance = self.distance(output) or 0
        return sum(side for side in self.gauge.sides if distance * side > self.edge(side, USUAL))

    def band(self, output: Signals | None = None) -> Band:
        """For that output's input, or else for an input of the usual size."""
        lowest, highest, scatter = self._expected(output)
        low, high = (
            self.gauge.unscale(start + side * scatter * self.edge(side, USUAL))
            if side in self.gauge.sides
            else None
            for side, start in ((-1, lowest), (1, highest))
        )
        usual = min(max(self.centre, lowest), highest)
        return Band(self.gauge.unscale(usual), low, high)

    def scatter(self, output: Signals) -> float:
        """How many times the usual, for that output's input. Distances are divided by it."""
        return self._expected(output)[2]

    def _expected(self, output: Signals | None) -> tuple[float, float, float]:
        if self.curve and output and output.input_words:
            return _expected_length(self.curve, self.centre, output.input_words)
        return self.centre, self.centre, 1.0

    def _vanishing_point(self, spreads: float) -> float:
        """Small counts scatter too unevenly for spreads: only a fall to about none is drift."""
        far = self.gauge.unscale(self.centre - FAR * self.spread)
        edge = min(far, self.gauge.unscale(self.centre) / 8)
        # However it scatters, none is unusual, though not far, if the baseline never lacked it.
        return max(edge, 0.5) if self.always_there and spreads < FAR else edge


@dataclass(frozen=True)
class Norms:
    """What a baseline says of a step."""

    by_signal: dict[str, Norm]  # empty while it learns, and for a step of short outputs
    meaningless: tuple[str, ...]  # signals that were learned, and tell nothing of this step
    inputs_differ: bool


def norms_of(baseline: Sequence[Signals]) -> Norms:
    return _norms(tuple(baseline))


@lru_cache(maxsize=256)  # a full baseline never changes
def _norms(baseline: tuple[Signals, ...]) -> Norms:
    found, meaningless = {}, []
    if len(baseline) >= SMALLEST_BASELINE and median(row.words for row in baseline) >= SHORT_WORDS:
        for gauge in GAUGES:
            rows = [row for row in baseline if getattr(row, gauge.name) is not None]
            if len(rows) < SMALLEST_BASELINE:
                continue
            norm = _norm(gauge, rows)
            if _tells_anything(norm):
                found[gauge.name] = norm
            else:
                meaningless.append(gauge.name)
    sizes = [row.input_words for row in baseline if row.input_words is not None] or [0]
    return Norms(found, tuple(meaningless), inputs_differ=max(sizes) > 1.5 * min(sizes))


def _norm(gauge: Gauge, rows: Sequence[Signals]) -> Norm:
    values = [gauge.scale(getattr(row, gauge.name)) for row in rows]
    sizes = [row.input_words or 0 for row in rows]
    curve = size_curve.fit(sizes, values, gauge.least_spread) if gauge is LENGTH else None
    if curve:
        centre = curve.expected(round(median(sizes)))[0]
        distances = [
            _distance(value, *_expected_length(curve, centre, size))
            for size, value in zip(sizes, values, strict=True)
        ]
    else:
        centre = fmean(values[at] for at in size_curve.inliers(values, gauge.least_spread))
        distances = [value - centre for value in values]
    kept = [distances[at] for at in size_curve.inliers(distances, gauge.least_spread)]
    deviation = math.sqrt(sum(each**2 for each in kept) / (len(kept) - (2 if curve else 1)))
    # A small sample often understates the scatter, so the bands start wide and narrow as it grows.
    caution = math.sqrt(max(SETTLED_BASELINE / len(rows), 1))
    floor = gauge.least_spread * (caution if gauge is LENGTH else 1)
    spread = max(deviation * caution, floor)
    return Norm(
        gauge,
        centre,
        spread,
        least_change=centre / 2 if gauge is RELEVANCE else gauge.least_change,
        reach={side: _reach([each * side for each in distances], spread) for side in gauge.sides},
        always_there=len(rows) > SETTLED_BASELINE // 2 and min(values) >= 1,
        curve=curve,
    )


def _reach(distances: list[float], spread: float) -> float:
    """Whatever the baseline has is usual, unless it is both rare there and far from the rest."""
    near = [distance for distance in distances if distance <= USUAL * spread]
    return max([sorted(distances)[-1 - OUTLIERS], *near])


def _tells_anything(norm: Norm) -> bool:
    if norm.gauge is RELEVANCE:
        lowest = norm.centre - norm.edge(-1, USUAL)
        return norm.centre >= LEAST_RELEVANCE and lowest > CHANCE_RELEVANCE
    return norm.gauge is not REWORDED or norm.centre + norm.edge(1, USUAL) < 1


def _expected_length(curve: SizeCurve, centre: float, size: int) -> tuple[float, float, float]:
    """The lowest and highest to expect, and how many times the usual scatter."""
    lowest, highest = curve.expected(size)
    return lowest, highest, math.exp(SHORT_SCATTER * max(centre - lowest, 0))


def _distance(value: float, lowest: float, highest: float, scatter: float) -> float:
    return (value - min(max(value, lowest), highest)) / scatter
