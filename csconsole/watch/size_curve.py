"""Learns how a length or a cost follows the size of its input, if it does.

Sizes are plain counts. Values are logarithms, so that a difference between two is a factor.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

# So many values of a baseline may be outliers. More are its own variety.
OUTLIERS = 2
# Inputs that differ by less than this factor show nothing of what a larger one would give.
LEAST_VARIETY = 1.1
# What a curve explains, over what it leaves to chance (the F ratio). This is two standard errors.
LEAST_EVIDENCE = 4.0
# An input that is under this share of the smallest one seen is likelier broken than short.
SMALLEST_SHARE = 0.25


class Shape(NamedTuple):
    """A value grows in proportion to the size beyond `fixed`, and levels off around `knee`."""

    fixed: float  # a prompt's own text; below zero, a part of the value that no input changes
    knee: float

    def at(self, size: float) -> float:
        return -math.log(1 / (size - self.fixed) + 1 / self.knee)


@dataclass(frozen=True)
class SizeCurve:
    shape: Shape
    level: float
    smallest: int
    largest: int

    def expected(self, size: int) -> tuple[float, float]:
        """The lowest and highest value to expect, which are equal among the sizes that were seen.

        Beyond those, a value may stay as it was at the last of them, or go on in proportion.
        """
        seen = min(max(size, self.smallest), self.largest)
        value = self.level + self.shape.at(seen)
        # A prompt's own text hides how much smaller its material has become.
        fixed = max(self.shape.fixed, 0) if size < seen else 0
        further = value + math.log(max((size - fixed) / (seen - fixed), SMALLEST_SHARE))
        return min(value, further), max(value, further)


def fit(sizes: Sequence[int], values: Sequence[float], least_spread: float) -> SizeCurve | None:
    """None unless the values clearly rise with the sizes."""
    if not 0 < min(sizes) * LEAST_VARIETY <= max(sizes):
        return None
    middle = median(sizes)
    knees = (1 / 16, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4, math.inf)
    shapes = [
        Shape(fixed, knee * (middle - fixed))
        for fixed in (0, 0.5 * min(sizes), 0.8 * min(sizes))
        for knee in knees
    ]
    shapes += [Shape(-times * middle, math.inf) for times in (0.25, 1, 4)]
    residuals = {
        shape: [value - shape.at(size) for size, value in zip(sizes, values, strict=True)]
        for shape in shapes
    }
    kept = inliers(min(residuals.values(), key=_squares), least_spread)
    errors = {shape: _squares([found[at] for at in kept]) for shape, found in residuals.items()}
    best = min(errors, key=errors.__getitem__)
    explained = _squares([values[at] for at in kept]) - errors[best]
    if explained * (len(kept) - 2) <= LEAST_EVIDENCE * errors[best]:
        return None
    level = sum(residuals[best][at] for at in kept) / len(kept)
    return SizeCurve(best, level, min(sizes[at] for at in kept), max(sizes[at] for at in kept))


def inliers(values: Sequence[float], least_spread: float) -> Sequence[int]:
    """The positions of all but the values far from the median, if those are few."""
    middle = median(values)
    spread = max(1.4826 * median(abs(value - middle) for value in values), least_spread)
    kept = [at for at, value in enumerate(values) if abs(value - middle) <= 4.5 * spread]
    return kept if len(values) - len(kept) <= OUTLIERS else range(len(values))


def _squares(values: Sequence[float]) -> float:
    mean = sum(values) / len(values)
    return sum([(value - mean) ** 2 for value in values])
