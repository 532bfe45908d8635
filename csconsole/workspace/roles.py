"""What is known of a role's model without asking anyone: its price, retirement and cases."""

import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from csconsole.config import Config
from csconsole.engine.services import retirements
from csconsole.errors import BadInput
from csconsole.experiments import golden
from csconsole.llm.prices import Price, UnknownPrice, price_for
from csconsole.store.sql import Row


@dataclass(frozen=True)
class Role:
    role: str
    model: str
    price: Price | None  # with none, its calls are refused
    retires_at: float | None
    retirement: str  # a date, "not announced", "gone" or "unknown"
    warning: str | None  # from 30 days before it retires
    cases: int
    golden_error: str | None
    fallback: str | None = None


def role_of(config: Config, role: str, facts: Row | None) -> Role:
    model, file = config.models[role], golden.file_of(config, role)
    retires_at = facts["retires_at"] if facts else None
    lifecycle = facts["lifecycle"] if facts else retirements.UNKNOWN
    if retires_at is not None:
        retirement = retirements.day_of(retires_at)
    else:
        retirement = "not announced" if lifecycle in ("active", "deprecated") else lifecycle
    warning = retirements.warning(role, facts, time.time())
    try:
        stat = file.stat()
        counted = _count_cases(file, (stat.st_ino, stat.st_size, stat.st_mtime_ns))
    except OSError:
        counted = 0, None
    price = known_price(config, model)
    return Role(
        role, model, price, retires_at, retirement, warning, *counted, config.fallback_for(role)
    )


@lru_cache(maxsize=64)
def _count_cases(file: Path, stamp: object) -> tuple[int, str | None]:
    try:
        return len(golden.read_written(file)), None
    except BadInput as error:
        return 0, str(error)


def known_price(config: Config, model: str) -> Price | None:
    try:
        return price_for(config, model)
    except UnknownPrice:
        return None
