"""Tests of a rate or a mean that may be looked at after every observation."""

import math
from dataclasses import dataclass

# Each is a rate that might be the true one, as its odds over the odds of the limit.
_LOWER_ODDS = (0.02, 0.2, 0.35, 0.5, 0.7)
_HIGHER_ODDS = (1.5, 2.5, 5.0, 12.0)
# A mean has no exact test without bounds. So many standard errors allow for the repeated looks.
STANDARD_ERRORS = 3.0
FEWEST_FOR_A_MEAN = 30


def evidence_below(limit: float, events: float, trials: float) -> float:
    """How many times likelier the counts are under a lower rate than under the limit.

    If the true rate is the limit or more, the chance that this ever reaches K is at most 1/K,
    however often it is looked at (Ville's inequality, for a mixture of likelihood ratios).
    """
    return _mixture(limit, _LOWER_ODDS, events, trials)


def evidence_above(limit: float, events: float, trials: float) -> float:
    """The same for a higher rate."""
    return _mixture(limit, _HIGHER_ODDS, events, trials)


def trials_to_show(limit: float, events: int, trials: int, needed: float, most: int) -> int | None:
    """How many trials in all bring `evidence_below` to `needed`, if the rate stays as it is."""
    rate = events / trials if trials else 0
    totals = range(trials, most + 1, 10)
    return next((n for n in totals if evidence_below(limit, rate * n, n) >= needed), None)


def cusum(total: float, usual: float, happened: bool, odds: float = 3.0) -> float:
    """Page's sum, which grows once a rate has risen from the usual one toward these odds of it.

    While the rate is as usual, it takes over e**H observations on average to reach H.
    """
    return max(0.0, total + _log_ratio(usual, odds, happened, 1))


def high_rate(events: int, trials: int) -> float:
    """A rate that the true one is very unlikely to pass."""
    return min(0.95, (events + STANDARD_ERRORS * math.sqrt(events + 1)) / trials)


@dataclass
class Mean:
    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.squares += value * value

    def bounds(self) -> tuple[float, float]:
        if self.count < FEWEST_FOR_A_MEAN:
            return -math.inf, math.inf
        mean = self.total / self.count
        variance = max(0.0, self.squares - self.count * mean * mean) / (self.count - 1)
        margin = STANDARD_ERRORS * math.sqrt(variance / self.count)
        return mean - margin, mean + margin


def _mixture(limit: float, odds: tuple[float, ...], events: float, trials: float) -> float:
    logs = (_log_ratio(limit, each, events, trials) for each in odds)
    return sum(math.exp(min(log, 500.0)) for log in logs) / len(odds)


def _log_ratio(limit: float, odds: float, events: float, trials: float) -> float:
    return events * math.log(odds) - trials * math.log1p(limit * (odds - 1))
