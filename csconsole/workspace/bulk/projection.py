"""From a few tried rows to the cost of all, and the days that caps take. Pure arithmetic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import fmean, linear_regression

from csconsole.llm.caps import Cap

LONGEST_DAYS = 3650
# Student's t at 95%, by degrees of freedom.
_T = {1: 12.71, 2: 4.3, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 8: 2.31, 12: 2.18, 20: 2.09, 60: 2.0}
FEWEST_FOR_A_LINE = 5


@dataclass(frozen=True)
class Projection:
    likely: int
    low: int | None = None  # One row gives no range.
    high: int | None = None


def sample(sizes: Sequence[int], wanted: int) -> list[int]:
    """The places of rows that are spread evenly from the shortest to the longest."""
    by_size = sorted(range(len(sizes)), key=sizes.__getitem__)
    if wanted >= len(sizes):
        return by_size
    if wanted < FEWEST_FOR_A_LINE:
        return [by_size[(2 * at + 1) * len(sizes) // (2 * wanted)] for at in range(wanted)]
    return [by_size[at * (len(sizes) - 1) // (wanted - 1)] for at in range(wanted)]


def project(sizes: Sequence[int], costs: Sequence[int], all_sizes: Sequence[int]) -> Projection:
    """A longer row tends to cost more, so the cost is read off a line at the mean size of all."""
    tried, rows = len(costs), len(all_sizes)
    if tried == 1:
        return Projection(costs[0] * rows)
    slope, base, freedom, leverage = 0.0, fmean(costs), tried - 1, 1 / tried
    if tried >= FEWEST_FOR_A_LINE and len(set(sizes)) > 1:
        slope, base = linear_regression(sizes, costs)
        middle = fmean(sizes)
        leverage += (fmean(all_sizes) - middle) ** 2 / sum((size - middle) ** 2 for size in sizes)
        freedom -= 1
    mean = max(min(costs), base + slope * fmean(all_sizes))
    misses = (cost - base - slope * size for size, cost in zip(sizes, costs, strict=True))
    error = math.sqrt(sum(miss**2 for miss in misses) / freedom * leverage)
    margin = _T[max(known for known in _T if known <= freedom)] * error
    # A sample in which no attempt was rejected does not show that none will be.
    above = max(margin, 2 * mean / tried)
    low = max(min(costs), mean - margin)
    return Projection(round(rows * mean), round(rows * low), round(rows * (mean + above)))


def days_under(caps: Sequence[Cap], cost: int, today: date) -> int | None:
    """On how many days this cost is spent, today included. None if caps never let it be."""
    left = {cap: cap.left for cap in caps if cap.period != "job"}
    for day in range(LONGEST_DAYS):
        spent = min(cost, *left.values())
        if not (cost := cost - spent):
            return day + 1
        new_month = (today + timedelta(days=day + 1)).day == 1
        left = {
            cap: cap.limit if cap.period == "day" or new_month else room - spent
            for cap, room in left.items()
        }
    return None
