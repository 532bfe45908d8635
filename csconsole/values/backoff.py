"""How long to wait before trying again. Steps, probes, comparisons and alerts all use this."""

# Also the most that a server's `retry-after` is honoured for.
LONGEST_WAIT_SECONDS = 3600.0
JITTER = 0.25


def backoff(
    attempts: int,
    first: float,
    asked: float | None = None,
    chance: float = 0,
    longest: float = LONGEST_WAIT_SECONDS,
) -> float:
    """Seconds to wait after this many attempts: `first`, doubled each time up to `longest`.

    `asked` is the least wait that was asked for, and `chance` a random number from 0 to 1.
    """
    doubled = min(first * 2.0 ** min(attempts - 1, 60), max(first, longest))
    return max(doubled * (1 + JITTER * chance), asked or 0)
