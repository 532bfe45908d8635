"""What a small sample can say. Pure arithmetic."""

import math
from collections.abc import Iterable
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def interval(found: int, of: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share, which stays honest when few or none are found."""
    middle = found + _Z**2 / 2
    margin = _Z * math.sqrt(found * (of - found) / of + _Z**2 / 4)
    low, high = ((middle + side * margin) / (of + _Z**2) for side in (-1, 1))
    return 0.0 if found == 0 else low, 1.0 if found == of else high


def sign_test(ups: int, downs: int) -> float:
    """How often a fair coin would split the changes this unevenly, to either side."""
    changes = ups + downs
    ways = sum(math.comb(changes, fewer) for fewer in range(min(ups, downs) + 1))
    return min(1.0, ways * 2 / (1 << changes))


def chance_of_fall(cases: Iterable[tuple[int, int, int, int]]) -> float:
    """How often so few answers would pass now, if nothing had changed.

    Each case is how many passed of how many, before and now. This is Fisher's exact test, summed
    over the cases. So one that always passed weighs much, and one that comes and goes little.
    """
    chances, lowest, observed = [1.0], 0, 0  # of each total of passes now, from the lowest up
    for passed_before, before, passed_now, now in cases:
        passed, asked = passed_before + passed_now, before + now
        possible = range(max(0, passed - before), min(passed, now) + 1)
        summed = [0.0] * (len(chances) + len(possible) - 1)
        for more, passes in enumerate(possible):
            ways = math.comb(now, passes) * math.comb(before, passed - passes)
            own = ways / math.comb(asked, passed)
            for at, chance in enumerate(chances):
                summed[at + more] += chance * own
        chances, lowest, observed = summed, lowest + possible[0], observed + passed_now
    return min(1.0, sum(chances[: observed - lowest + 1]))
