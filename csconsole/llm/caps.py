"""Whether a call's worst case fits under every cap. Pure arithmetic."""

import hashlib
from enum import IntEnum

from csconsole.config import Config
from csconsole.llm.bounds import WorstCase
from csconsole.store.ledger import SPENT_CAP, Charge, Use, Uses
from csconsole.values.frozen import frozen
from csconsole.values.lineups import DISPENSABLE, SIDE, STAND_IN
from csconsole.values.money import dollars, to_nanos

# Batches may take a day, so they leave the rest of a day's or month's cap to urgent work.
BATCH_PERCENT = 80
# How full a job's cap may be with such a call, and a day's or a month's.
_PERCENT_FOR = {SIDE: (25, 80), STAND_IN: (50, 100)}


class Obstacle(IntEnum):
    """Why a call does not fit, from the mildest reason to the hardest."""

    OWN_CALLS = 1  # the job's other calls in flight take the room
    CALLS_IN_FLIGHT = 2
    PERIOD_SPENT = 3  # until the day or month turns, or the cap is raised
    NEVER = 4


@frozen
class Cap:
    key: str  # where config.toml sets it
    period: str  # job, day or month
    limit: int
    use: Use

    @property
    def in_tokens(self) -> bool:
        return self.key.endswith("tokens")

    @property
    def left(self) -> int:
        return max(0, self.limit - self.use.spent - self.use.reserved)


class OverCap(Exception):
    day = ""  # the budget's day on which it was refused, set by the client

    def __init__(self, obstacle: Obstacle, cap: Cap, need: int) -> None:
        show = "{:,} tokens".format if cap.in_tokens else dollars
        rest = f"{show(max(0, cap.limit - cap.use.spent))} of {cap.key} = {show(cap.limit)} is left"
        if obstacle is Obstacle.NEVER:
            advice = "Raise that cap or lower max_tokens, then retry."
        elif obstacle is Obstacle.PERIOD_SPENT:
            advice = f"It goes on when the {cap.period} turns or the cap is raised."
        else:
            advice = "It goes on when the calls in flight have settled."
        self.shortfall = f"The next call may use {show(need)}, and {rest}."
        super().__init__(f"{self.shortfall} {advice}")
        self.obstacle = obstacle
        self.cap = cap


def caps_for(config: Config, charge: Charge, uses: Uses) -> list[Cap]:
    return [
        cap
        for cap in every_cap(config, charge.site, uses)
        if cap.period != "job" or charge.job_id is not None
    ]


def every_cap(config: Config, site: str, uses: Uses) -> list[Cap]:
    """A site's job caps replace the shared ones; its day and month caps come on top."""
    own = config.sites.get(site)
    caps = []
    for name, shared_use, own_use in (
        ("job_tokens", uses.job_tokens, uses.job_tokens),
        ("job_usd", uses.job_usd, uses.job_usd),
        ("day_usd", uses.day, uses.site_day),
        ("month_usd", uses.month, uses.site_month),
    ):
        period, unit = name.split("_")
        convert = to_nanos if unit == "usd" else int
        own_limit = getattr(own, name, None)
        if own_limit is not None:
            caps.append(Cap(f"sites.{site}.{name}", period, convert(own_limit), own_use))
        if own_limit is None or period != "job":
            limit = convert(getattr(config.budget, name))
            caps.append(Cap(f"budget.{name}", period, limit, shared_use))
    return caps


def refusal(caps: list[Cap], worst: WorstCase) -> OverCap | None:
    """The hardest obstacle that any cap puts before this call."""
    found = []
    for cap in caps:
        need = worst.tokens if cap.in_tokens else worst.nanos
        per_job = cap.period == "job"
        if need <= cap.left:
            continue
        if need + cap.use.spent <= cap.limit:
            obstacle = Obstacle.OWN_CALLS if per_job else Obstacle.CALLS_IN_FLIGHT
        else:
            obstacle = Obstacle.NEVER if per_job or need > cap.limit else Obstacle.PERIOD_SPENT
        found.append(OverCap(obstacle, cap, need))
    return max(found, key=lambda over: over.obstacle, default=None)


def shortage(caps: list[Cap], worst: WorstCase, purpose: str) -> OverCap | None:
    """For a call that its job can do without, which must leave room for those that it needs."""
    for cap in caps if purpose in DISPENSABLE else ():
        need = worst.tokens if cap.in_tokens else worst.nanos
        if 100 * (cap.use.spent + need) > _PERCENT_FOR[purpose][cap.period != "job"] * cap.limit:
            return OverCap(Obstacle.NEVER, cap, need)
    return None


def batch_refusal(caps: list[Cap], worst: WorstCase) -> OverCap | None:
    """The first request always has a share, or one that is larger could never go."""
    for cap in caps:
        held = cap.use.batched
        if cap.period != "job" and held and 100 * (held + worst.nanos) > BATCH_PERCENT * cap.limit:
            return OverCap(Obstacle.CALLS_IN_FLIGHT, cap, worst.nanos)
    return None


def cap_condition(config: Config, day: str) -> str:
    """What a job behind a spent cap waits for. It changes with the day, caps, models or prices."""
    site_caps = {name: (site.day_usd, site.month_usd) for name, site in config.sites.items()}
    inputs = repr((day, config.budget, site_caps, config.models, config.prices))
    return f"{SPENT_CAP}{hashlib.sha256(inputs.encode()).hexdigest()[:12]}"
