"""Asks the provider to count a call's input when that may get the call under a cap.

PDFs and images are always counted, since their bytes bound nothing. Where they cannot be, they
get an allowance.
"""

import hashlib
import threading
from base64 import b64decode
from collections.abc import Hashable, Iterable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from csconsole.config import Config
from csconsole.llm import caps
from csconsole.llm.bounds import WorstCase, input_bound, with_margin, worst_case
from csconsole.llm.caps import Cap, Obstacle, OverCap
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.files import Unusable, allowance_for
from csconsole.llm.messages import Request, json_bytes
from csconsole.llm.prices import Price, input_limit_of
from csconsole.llm.providers.provider import Provider
from csconsole.values.records import PDF, TEXT, File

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
        self._media_counts: dict[Hashable, int] = {}
        self._allowances: dict[Hashable, int] = {}
        self._counting: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()
        self._finding_a_lock = threading.Lock()
        self._input_limits: dict[tuple[Provider, str], int] = {}

    def measure_files(self, provider: Provider, config: Config, request: Request) -> Request:
        """The request with a bound for its PDFs and images. Raises CallFailed if there is none."""
        if request.relay and (whole := provider.count_tokens(request)):
            return replace(request, media_tokens=with_margin(whole))
        if request.relay:
            return self._uncounted(provider, config, request, self._relayed_allowance(request))
        media = tuple(file for file in request.files if file.media_type != TEXT)
        if not media:
            return request
        key = (provider, request.model, *((file.name, file.sha256) for file in media))
        with self._finding_a_lock:
            counting = self._counting.setdefault(key, threading.Lock())
        with counting:  # Counting uploads the files, so a map's children wait for the first count.
            if count := self._media_counts.get(key) or _count_media(provider, request.model, media):
                if len(self._media_counts) >= COUNTS_KEPT:
                    self._media_counts.clear()
                self._media_counts[key] = count
                return replace(request, media_tokens=with_margin(count))
            parts = ((file.data, file.media_type != PDF) for file in media)
            allowance = self._allowance(key, parts, request.model)
        return self._uncounted(provider, config, request, allowance)

    def _uncounted(
        self, provider: Provider, config: Config, request: Request, allowance: int | None
    ) -> Request:
        limit = self._stated_limit(provider, config, request.model)
        if allowance and not (limit and limit <= allowance):
            return replace(request, media_tokens=allowance)
        return replace(request, input_limit=self.input_limit(provider, config, request.model))

    def _relayed_allowance(self, request: Request) -> int | None:
        """For the whole request, as a count would be."""
        assert request.relay
        attached = request.relay.attachments
        parts = ((b64decode(each.base64), each.is_image) for each in attached)
        tokens = self._allowance((request.model, *map(hash, attached)), parts, request.model)
        return tokens and tokens + input_bound(request) - sum(len(each.base64) for each in attached)

    def _allowance(
        self, key: Hashable, parts: Iterable[tuple[bytes, bool]], model: str
    ) -> int | None:
        """Each part is its bytes, and whether it is an image. None if one cannot be read."""
        if not (tokens := self._allowances.get(key)):
            if len(self._allowances) >= COUNTS_KEPT:
                self._allowances.clear()
            with suppress(Unusable, ValueError):
                tokens = self._allowances[key] = sum(allowance_for(*each, model) for each in parts)
        return tokens

    def _stated_limit(self, provider: Provider, config: Config, model: str) -> int | None:
        limit = input_limit_of(config, model) or self._input_limits.get((provider, model))
        if not limit and (limit := provider.input_limit(model)):
            self._input_limits[provider, model] = limit
        return limit

    def input_limit(self, provider: Provider, config: Config, model: str) -> int:
        """The most tokens that the model reads. Raises CallFailed if nobody knows."""
        if limit := self._stated_limit(provider, config, model):
            return limit
        raise CallFailed(
            f"The provider of {model} cannot count the tokens of a PDF or an image, and the "
            "model's input limit is not known, so no cap could hold. Give its context length as "
            f'input_limit under [prices."{model}"].',
            Cause.BAD_REQUEST,
        )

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


def _count_media(provider: Provider, model: str, media: tuple[File, ...]) -> int | None:
    def count(files: tuple[File, ...]) -> int | None:
        return provider.count_tokens(
            Request(model, [{"role": "user", "content": "."}], 1, files=files)
        )

    tokens, images = count(media), tuple(file for file in media if file.media_type != PDF)
    # llama.cpp drops a PDF without a word, and its model then answers as if it had read it.
    if tokens and images != media and tokens <= (count(images) or 0):
        raise CallFailed(
            f"The server of {model} ignores PDFs. Send their text, or use another role.",
            Cause.BAD_REQUEST,
        )
    return tokens


def _no_harder_than(over: OverCap, obstacle: Obstacle, cap: Cap, bound: WorstCase) -> OverCap:
    """The milder of two refusals. An uncounted call is refused only for what surely blocks it."""
    if over.obstacle <= obstacle:
        return over
    milder = OverCap(obstacle, cap, bound.tokens if cap.in_tokens else bound.nanos)
    milder.day = over.day
    return milder
