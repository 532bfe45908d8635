"""Money is integer nano-dollars everywhere but in config.toml, JSON and on screen."""

from decimal import Decimal
from functools import lru_cache

NANOS_PER_USD = 10**9


@lru_cache(maxsize=256)  # Each call is held against the same few caps.
def to_nanos(usd: float) -> int:
    return int(Decimal(str(usd)) * NANOS_PER_USD)


def to_usd(nanos: int) -> float:
    return nanos / NANOS_PER_USD


def dollars(nanos: int) -> str:
    """Cents, or more places where cents would hide the amount: $12.50, $0.0042."""
    usd = to_usd(nanos)
    if usd >= 1 or nanos % 10**7 == 0:
        return f"${usd:,.2f}"
    return f"${usd:.4f}" if usd >= 0.00005 else f"${usd:.9f}".rstrip("0")
