"""How much more than its list price a model's calls reserve, by what its earlier ones cost.

A margin is stored, so it outlasts a restart and holds for every process of the workspace.
"""

import json
import math
from dataclasses import asdict, replace
from functools import lru_cache
from zlib import crc32

from csconsole.config import Config
from csconsole.llm.bounds import WorstCase
from csconsole.llm.caps import Cap
from csconsole.llm.messages import Request
from csconsole.store import notes
from csconsole.store.sql import Sql
from csconsole.values.frozen import frozen

# A fee makes a tiny call look a thousand times too dear. What is over this counts as an extra.
HIGHEST_FACTOR = 10
FIRST_FACTOR = 4
ROUNDING = 1.001
# Thinking and searches vary, so the next excess may be a little larger than the largest so far.
HEADROOM = 1.25
CALM_CALLS = 100  # A margin ends after this many calls in a row have not needed it.
# Or after this long, since an extra can be so large that no call fits which could end it.
EXTRA_SECONDS = 86_400


@frozen
class Margin:
    factor: float = 1  # on the list price
    extra_nanos: int = 0  # for more tokens than the request allows
    extra_tokens: int = 0
    calm_calls: int = 0
    extra_at: float = 0

    def on(self, worst: WorstCase) -> WorstCase:
        nanos = math.ceil(worst.nanos * self.factor) + self.extra_nanos
        return WorstCase(worst.tokens + self.extra_tokens, nanos)

    def after(self, worst: WorstCase, listed: int, used: WorstCase, now: float) -> "Margin":
        """A call with this worst case has `used` so much, for tokens that are `listed` at so much.

        A short answer at a dear rate stays within its reservation, and warns of the long ones.
        """
        rate = used.nanos / listed if listed and used.nanos > listed * ROUNDING + 1 else 1
        factor = max(self.factor, min(rate, HIGHEST_FACTOR))
        nanos = math.ceil(HEADROOM * (used.nanos - math.ceil(worst.nanos * factor)))
        tokens = math.ceil(HEADROOM * (used.tokens - worst.tokens))
        if nanos > 0 or tokens > 0:
            return Margin(
                factor, max(self.extra_nanos, nanos), max(self.extra_tokens, tokens), 0, now
            )
        if rate > 1:
            return replace(self, factor=factor, calm_calls=0)
        if self == NONE or self.calm_calls + 1 >= CALM_CALLS:
            return NONE
        return replace(self, calm_calls=self.calm_calls + 1)


NONE = Margin()


def is_tight(worst: WorstCase, limits: list[Cap]) -> bool:
    """Whether a first call fits under a cap of the config by the list, and not with a surprise."""
    rooms = (cap.limit - cap.use.spent for cap in limits if cap.key.endswith("_usd"))
    return any(worst.nanos <= room < HIGHEST_FACTOR * worst.nanos for room in rooms)


def for_a_first_call(worst: WorstCase, limits: list[Cap], probed_rate: float) -> WorstCase:
    """Room for a surprise, but never so much that a job fails or that no day could spare it."""
    spare = (
        cap.limit - cap.use.spent if cap.period == "job" else cap.limit // 2
        for cap in limits
        if not cap.in_tokens
    )
    least = math.ceil(worst.nanos * min(max(1, probed_rate), HIGHEST_FACTOR))
    return replace(worst, nanos=max(least, min(FIRST_FACTOR * worst.nanos, *spare)))


def name_of(config: Config, request: Request) -> str:
    """A new address or price starts afresh. Searches overrun by themselves, so they count apart."""
    model = request.model
    table = config.providers.get(config.provider_of(model))
    basis = _digest(table and (table.api, table.base_url), config.prices.get(model))
    searches = any("max_uses" in tool for tool in request.tools)
    return f"margin:{model}:{basis}{':searches' if searches else ''}"


@lru_cache(maxsize=256)
def _digest(*basis: object) -> str:
    return f"{crc32(repr(basis).encode()):08x}"


def name_in_batches(model: str) -> str:
    return f"margin:{model}:batches"


def read(sql: Sql, name: str, now: float) -> Margin | None:
    """None until a call has shown what the model costs."""
    if (stored := notes.get(sql, name)) is None:
        return None
    margin = NONE if stored == "{}" else Margin(**json.loads(stored))
    return None if margin.extra_at and now - margin.extra_at > EXTRA_SECONDS else margin


def write(sql: Sql, name: str, margin: Margin) -> None:
    changed = {key: value for key, value in asdict(margin).items() if value != getattr(NONE, key)}
    notes.put(sql, name, json.dumps(changed))
