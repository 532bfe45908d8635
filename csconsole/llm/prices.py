"""What a model's tokens cost, from config.toml or else from genai-prices."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Any

from csconsole.config import Config, PriceTable
from csconsole.config.apis import PRICED_PARAMS, USUAL_URLS
from csconsole.errors import BadInput, closest
from csconsole.llm.endpoints import Endpoint, endpoint_of
from csconsole.llm.messages import Usage
from csconsole.values.frozen import changed
from csconsole.values.money import to_nanos, to_usd

MILLION = 10**6
WEB_SEARCH_NANOS = to_nanos(0.01)
US_PERCENT = 110  # Anthropic's price for inference that stays in the US

# Values of `service_tier` and `speed` that ask for no price of their own.
_STANDARD = ("default", "auto", "standard", "standard_only", "on_demand")
# What OpenAI's tiers cost, in percent of the standard price, for a model that genai-prices does not
# list. The dear ones differ by model, so these are the dearest, and only ever book a surprise.
_TIER_PERCENTS = {"flex": 50, "priority": 250, "fast": 250}
_TOKEN_KINDS = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
# The models of [provider] have Anthropic's prices, at whatever address.
_ANTHROPIC = Endpoint("anthropic", USUAL_URLS["anthropic"], "")
_RELEASE_SUFFIX = re.compile(r"[-@](latest|\d{8}|\d{4}-\d\d-\d\d)$")


class UnknownPrice(BadInput):
    """A cap cannot hold for a model whose price is not known."""


@dataclass(frozen=True)
class Rates:
    """Nano-dollars per million tokens, for a whole call of at least `from_tokens` of input."""

    from_tokens: int
    input: int
    output: int
    cache_read: int
    cache_write: int
    cache_write_1h: int


@dataclass(frozen=True)
class Price:
    source: str
    tiers: tuple[Rates, ...]
    web_search_nanos: int = WEB_SEARCH_NANOS
    is_chat: bool = False  # on another API than Anthropic's, where any call may write to a cache
    is_batch: bool = False
    request_nanos: int = 0  # a fee for each call
    service_tiers: tuple[tuple[str, "Price"], ...] = ()  # the listed ones, by name
    region: str | None = None  # the one that is asked for

    @property
    def input_usd(self) -> float:
        return to_usd(self.tiers[0].input)

    @property
    def output_usd(self) -> float:
        return to_usd(self.tiers[0].output)

    def tiers_up_to(self, input_tokens: int) -> list[Rates]:
        return [rates for rates in self.tiers if rates.from_tokens <= input_tokens]

    @property
    def is_free(self) -> bool:
        return not (self.tiers[0].input or self.tiers[0].output or self.request_nanos)

    def cost(self, usage: Usage) -> int:
        """In nano-dollars: the charge that the reply reports, or else by its tier and region."""
        return self._by_the_list(usage) if usage.charged is None else usage.charged

    def as_reserved(self, usage: Usage) -> int:
        """What these tokens would cost if the reply had said nothing of its price."""
        return self._by_the_list(changed(usage, tier=None, region=None))

    def in_region(self, nanos: int, region: str | None) -> int:
        return -(-nanos * US_PERCENT // 100) if region == "us" else nanos

    def asking_for(self, params: Mapping[str, Any], model: str) -> "Price":
        """The price to reserve at. A cheap tier is only a wish until a reply grants it."""
        price, listed = self, dict(self.service_tiers)
        for name in params.keys() & PRICED_PARAMS:
            value = params[name]
            if name == "inference_geo" and value in ("global", "us") and not self.is_chat:
                price = replace(price, region=value)
            elif name == "inference_geo" or value not in (*_STANDARD, "flex", *listed):
                raise UnknownPrice(
                    f"No price is known for {model} with {name} = {json.dumps(value)}, so no cap "
                    "could hold. Take it out of the role's params."
                )
            elif value in listed and listed[value].tiers[0].output > self.tiers[0].output:
                tiers = (("default", self), *self.service_tiers)
                price = replace(price, tiers=listed[value].tiers, service_tiers=tiers)
        return price

    def _scaled(self, percent: int) -> "Price":
        tiers = (
            replace(rates, **{k: -(-getattr(rates, k) * percent // 100) for k in _TOKEN_KINDS})
            for rates in self.tiers
        )
        return replace(self, tiers=tuple(tiers))

    def _at(self, tier: str | None) -> "Price":
        listed = dict(self.service_tiers)
        if tier in _STANDARD:
            return listed.get("default", self)
        if tier in listed:
            return listed[tier]
        if tier == "flex" and self.source != "config.toml":  # Not every seller's is cheaper.
            return self
        return self._scaled(_TIER_PERCENTS[tier]) if tier in _TIER_PERCENTS else self

    def _by_the_list(self, usage: Usage) -> int:
        """A fraction of a nano-dollar is rounded up."""
        rates = self._at(usage.tier).tiers_up_to(usage.all_input_tokens)[-1]
        millionths = (
            usage.input_tokens * rates.input
            + usage.output_tokens * rates.output
            + usage.cache_read_tokens * rates.cache_read
            + usage.cache_write_tokens * rates.cache_write
            + usage.cache_write_1h_tokens * rates.cache_write_1h
        )
        of_tokens = self.in_region(-(-millionths // MILLION), usage.region or self.region)
        return of_tokens + usage.web_searches * self.web_search_nanos + self.request_nanos

    def cache_saving(self, usage: Usage) -> int:
        """What the call would have cost more with no cache: below zero for one that only wrote."""
        if usage.input_tokens == usage.all_input_tokens:
            return 0
        no_cache = dict.fromkeys((f"{kind}_tokens" for kind in _TOKEN_KINDS[2:]), 0)
        uncached = replace(usage, input_tokens=usage.all_input_tokens, **no_cache)  # type: ignore[arg-type]
        return self._by_the_list(uncached) - self._by_the_list(usage)

    def in_a_batch(self) -> "Price":
        """Anthropic halves the price of every kind of token, and not that of a search."""
        return replace(self._scaled(50), is_batch=True, service_tiers=())

    def batch_saving(self, usage: Usage) -> int:
        return self.cost(replace(usage, web_searches=0)) if self.is_batch else 0

    @classmethod
    def from_json(cls, price: Mapping[str, Any]) -> "Price":
        tiers = (
            _rates(usd.get("from_tokens", 0), {key: usd[key] for key in _TOKEN_KINDS}, False)
            for usd in (price, *price.get("tiers", ()))
        )
        fee = to_nanos(price["web_search"])
        return cls(price["source"], tuple(tiers), fee, is_batch="batch" in price)

    @cached_property
    def stored(self) -> str:
        return json.dumps(self.as_json())

    def as_json(self) -> dict[str, Any]:
        """In USD per million tokens, under the names of a [prices] table."""
        base, *higher = (
            {key: to_usd(getattr(rates, key)) for key in _TOKEN_KINDS} for rates in self.tiers
        )
        price = {"source": self.source, **base, "web_search": to_usd(self.web_search_nanos)}
        if self.request_nanos:
            price["request"] = to_usd(self.request_nanos)
        if higher:
            price["tiers"] = [
                {"from_tokens": rates.from_tokens, **usd}
                for rates, usd in zip(self.tiers[1:], higher, strict=True)
            ]
        return price | {"batch": True} if self.is_batch else price


def price_for(config: Config, model: str, params: Mapping[str, Any] | None = None) -> Price:
    """A model's price at this moment, whichever provider has it."""
    price = price_of(model, config.prices, endpoint=_seller(config, model))
    return price.asking_for(params, model) if params else price


def known_price(config: Config, model: str) -> Price | None:
    try:
        return price_for(config, model)
    except UnknownPrice:
        return None


def input_limit_of(config: Config, model: str) -> int | None:
    """The most tokens that a model reads, if the config or the library says."""
    if (table := config.prices.get(model)) and table.input_limit:
        return table.input_limit
    seller = _seller(config, model)
    return getattr(_in_library(seller.base_url, seller.model_id(model)), "context_window", None)


def _seller(config: Config, model: str) -> Endpoint:
    return endpoint_of(config, model) if config.provider_of(model) else _ANTHROPIC


def price_of(
    model: str,
    prices: Mapping[str, PriceTable],
    moment: datetime | None = None,
    endpoint: Endpoint = _ANTHROPIC,
) -> Price:
    """The price in force at a moment, now by default. The config wins over the library.

    The library knows a named provider by its address, so a local model never gets a cloud's price.
    """
    is_chat = endpoint.api == "openai"
    if table := prices.get(model):
        return _configured(table, is_chat)
    minute, url = (moment or datetime.now(UTC)).replace(second=0, microsecond=0), endpoint.base_url
    if price := _listed(url, endpoint.model_id(model), minute, is_chat):
        return price
    name = json.dumps(model, ensure_ascii=False)
    ids = (each.id for each in getattr(_library(url), "models", ()))
    listed = (endpoint.model_name(each) for each in ids if _listed(url, each, minute, is_chat))
    meant = closest(model, [*prices, *listed], likeness=0.8)
    if meant and _family(meant) == _family(model):  # It is another version, and no typo.
        meant = None
    advice = f'Did you mean "{meant}"? If not, add' if meant else "Add"
    raise UnknownPrice(
        f"No price is known for the model {name}. {advice} it to config.toml, "
        "in USD per million tokens (0 for a free model):\n"
        f"[prices.{name}]\ninput = 2.0\noutput = 10.0"
    )


@lru_cache(maxsize=256)
def _configured(table: PriceTable, is_chat: bool) -> Price:
    usd = {key: getattr(table, key) for key in _TOKEN_KINDS}
    return Price("config.toml", (_rates(0, usd, is_chat),), is_chat=is_chat)


def _library(url: str) -> Any:
    """The library's provider at this address, or None."""
    from genai_prices.data_snapshot import get_snapshot

    known = get_snapshot().providers
    return next((each for each in known if re.match(each.api_pattern, url)), None)


def _in_library(url: str, model_id: str) -> Any:
    listed = (provider := _library(url)) and provider.find_model(model_id)
    # The library matches by prefix, which would give a version 4.10 the price of 4.1.
    return listed if listed and _name_parts(listed.id) == _name_parts(model_id) else None


@lru_cache(maxsize=256)
def _listed(url: str, model_id: str, minute: datetime, is_chat: bool) -> Price | None:
    """Some models are dearer at some hours."""
    listed = _in_library(url, model_id)
    if not (price := listed and _price_in(listed.get_prices(minute), is_chat, "embed" in model_id)):
        return None
    service_tiers = {}
    for variant in listed.price_variants or ():
        name = variant.when.get("service_tier") or variant.when.get("speed")
        is_in_force = not variant.constraint or variant.constraint.active(minute)
        if name and name not in _STANDARD and is_in_force:
            service_tiers[name] = (
                _price_in(listed.get_prices(minute, variant.when), is_chat) or price
            )
    return replace(price, service_tiers=tuple(service_tiers.items()))


def _price_in(current: Any, is_chat: bool, only_reads: bool = False) -> Price | None:
    import genai_prices
    from genai_prices.types import TieredPrices

    usd = {key: getattr(current, f"{key}_mtok") for key in _TOKEN_KINDS}
    if only_reads and usd["output"] is None:
        usd["output"] = 0
    if usd["input"] is None or usd["output"] is None:
        return None
    if (thinking := current.output_reasoning_mtok) is not None:  # We do not count it apart.
        usd["output"] = max(usd["output"], thinking)

    def at(tokens: int, price: Any) -> Any:
        if not isinstance(price, TieredPrices):
            return price
        return [price.base, *(tier.price for tier in price.tiers if tokens > tier.start)][-1]

    starts = {0} | {
        tier.start + 1 for price in usd.values() for tier in getattr(price, "tiers", ())
    }
    tiers = tuple(
        _rates(start, {key: at(start, price) for key, price in usd.items()}, is_chat)
        for start in sorted(starts)
    )
    per_thousand = at(0, current.web_searches_kcount)
    fee = WEB_SEARCH_NANOS if per_thousand is None else to_nanos(per_thousand) // 1000
    each_call = to_nanos(at(0, current.requests_kcount) or 0) // 1000
    source = f"genai-prices {genai_prices.__version__}"
    return Price(source, tiers, fee, is_chat, request_nanos=each_call)


def _rates(from_tokens: int, usd: Mapping[str, Any], is_chat: bool) -> Rates:
    """Missing cache prices follow Anthropic's usual multiples of the input price.

    On other APIs each server has its own discount for a read, so none is assumed.
    """
    given = {key: to_nanos(price) for key, price in usd.items() if price is not None}
    base = given["input"]
    read = base if is_chat else base // 10
    usual = {"cache_read": read, "cache_write": base * 5 // 4, "cache_write_1h": base * 2}
    return Rates(from_tokens, **(usual | given))


def _family(model: str) -> list[str]:
    return [part for part in _name_parts(model) if not part.isdecimal()]


def _name_parts(model: str) -> list[str]:
    """A model's family and version, however they are spelt, without the date of its release."""
    parts = re.split(r"[-.]", _RELEASE_SUFFIX.sub("", model.lower()))
    return sorted(part for part in parts if part != "0")
