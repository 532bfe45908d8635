"""Asks the provider to count a call's input when that may get the call under a cap."""

import hashlib
import threading
from contextlib import nullcontext
from dataclasses import dataclass

from csconsole.llm import caps
from csconsole.llm.bounds import WorstCase, worst_case
from csconsole.llm.caps import Cap, Obstacle, OverCap
from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import Request, json_bytes
from csconsole.llm.prices import Price
from csconsole.llm.providers.provider import Provider

COUNTS_KEPT = 4096
# After one call was counted in vain, another is counted if its bound is under this share of it.
CLEARLY_SMALLER = 0.75


@dataclass(frozen=True)
class Refusal:
    over: OverCap
    limits: list[Cap]


@dataclass(frozen=True)
class _Miss:
    """A call that did not fit under a day or month cap even when counted."""

    day: str
    left: int
    bound: int


class TokenCounter:
    def __init__(self) -> None:
        # By request. A call that waits for room comes back many times, and is counted once.
        self._counts: dict[bytes, int] = {}
        self._misses: dict[str, _Miss] = {}  # by the cap's key
        self._one_at_a_time = threading.Lock()

    def tighten(
        self, provider: Provider, request: Request, price: Price, bound: WorstCase, refusal: Refusal
    ) -> WorstCase:
        """A smaller worst case for a call that was refused on its `bound`, or else OverCap."""
        over = refusal.over
        if floor := caps.refusal(refusal.limits, worst_case(request, price, counted_input=0)):
            raise _no_harder_than(over, floor.obstacle, floor.cap, bound)
        key = hashlib.sha256(json_bytes(request.content)).digest()
        count = self._counts.get(key)
        # A backlog meets a day or month cap all at once, so count one call and judge the rest by
        # it.
        shared = over.cap.period != "job" and count is None
        with self._one_at_a_time if shared else nullcontext():
            if count is None:
                self._refuse_like_the_last_miss(refusal, bound)
                count = self._count(provider, request, key, over)
            counted = worst_case(request, price, count)
            still = caps.refusal(refusal.limits, counted)
            if still and still.cap.period != "job" and still.obstacle is not Obstacle.NEVER:
                self._misses[still.cap.key] = _Miss(over.day, still.cap.left, bound.nanos)
        if counted.tokens >= bound.tokens:
            raise over
        return counted

    def _refuse_like_the_last_miss(self, refusal: Refusal, bound: WorstCase) -> None:
        for cap in refusal.limits:
            miss = self._misses.get(cap.key)
            if (
                miss
                and miss.day == refusal.over.day
                and cap.left <= miss.left
                and bound.nanos > max(cap.left, miss.bound * CLEARLY_SMALLER)
            ):
                obstacle = Obstacle.CALLS_IN_FLIGHT if cap.use.reserved else Obstacle.PERIOD_SPENT
                raise _no_harder_than(refusal.over, obstacle, cap, bound)

    def _count(self, provider: Provider, request: Request, key: bytes, over: OverCap) -> int | None:
        try:
            count = provider.count_tokens(request)
        except CallFailed:
            # A job may wait because of the uncounted bound, but must not fail because counting did.
            if over.obstacle is Obstacle.NEVER:
                raise
            return None
        if len(self._counts) >= COUNTS_KEPT:
            self._counts.clear()
        if count is not None:
            self._counts[key] = count
        return count


def _no_harder_than(over: OverCap, obstacle: Obstacle, cap: Cap, bound: WorstCase) -> OverCap:
    """The milder of two refusals. An uncounted call is refused only for what surely blocks it."""
    if over.obstacle <= obstacle:
        return over
    milder = OverCap(obstacle, cap, bound.tokens if cap.in_tokens else bound.nanos)
    milder.day = over.day
    return milder
