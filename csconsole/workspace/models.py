"""Each role's model: its price, its retirement, and how many golden cases it has."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from csconsole.config import Config
from csconsole.engine.services import retirements
from csconsole.errors import BadInput, Refused
from csconsole.experiments import golden_sets
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.prices import Price, known_price
from csconsole.store import experiment_records, model_facts
from csconsole.store.sql import Row
from csconsole.workspace.resources import Resources

SUGGESTED_SWAPS = 20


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


class Models:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def roles(self) -> list[Role]:
        """From what is stored: it asks no server and imports none of the user's code."""
        config, facts = self._resources.config, self._resources.store.peek(model_facts.facts)
        return [_role_of(config, role, facts.get(model)) for role, model in config.models.items()]

    def refresh_retirements(self) -> str | None:
        """Ask the Models API. Returns why it could not be asked, and then the old answers stay."""
        config = self._resources.config
        if self._resources.read_only:
            return None
        groups = retirements.by_provider(config, config.models_in_use).values()
        return (
            " ".join(filter(None, (self._problem(self._refresh, each) for each in groups))) or None
        )

    def provider_problem(self, models: list[str]) -> str | None:
        """Why no call could work on these models of one provider, if so. It spends nothing."""
        return self._problem(self._refresh, models) or self._problem(self._require_api, models)

    def features(self, model: str) -> dict[str, bool]:
        """Whether it takes schemas, tools, images and PDFs, as far as anyone states that."""
        stated: dict[str, bool] = {}

        def ask(config: Config, models: list[str]) -> None:
            stated.update(self._resources.providers.get(config, model).features(model))

        self._problem(ask, [model])
        return stated

    def _problem(self, ask: Callable[[Config, list[str]], None], models: list[str]) -> str | None:
        config = self._resources.config
        try:
            retirements.in_time(lambda: ask(config, models))
        except (CallFailed, Refused) as failure:
            if isinstance(failure, CallFailed) and failure.cause is Cause.MODEL_GONE:
                return None
            where = f"[{endpoint_of(config, models[0]).table}] " if config.providers else ""
            return f"{where}{failure}"
        return None

    def _refresh(self, config: Config, models: list[str]) -> None:
        retirements.refresh(self._resources.store, self._resources.providers, config, models)

    def _require_api(self, config: Config, models: list[str]) -> None:
        self._resources.providers.get(config, models[0]).require_api(models[0])

    def candidates(self) -> list[str]:
        """Models that have a price and are not about to retire, the familiar ones first."""
        config, store = self._resources.config, self._resources.store
        swaps = store.peek(experiment_records.swaps, SUGGESTED_SWAPS)
        swapped = [model for swap in swaps for model in (swap["old"], swap["new"])]
        known = [*swapped, *config.models_in_use, *config.prices, *store.peek(model_facts.listed)]
        facts = store.peek(model_facts.facts)
        return [
            model
            for model in dict.fromkeys(known)
            if known_price(config, model)
            and not retirements.warning("", facts.get(model), time.time())
        ]


def _role_of(config: Config, role: str, facts: Row | None) -> Role:
    model, file = config.models[role], golden_sets.file_of(config, role)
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
        return len(golden_sets.read_written(file)), None
    except BadInput as error:
        return 0, str(error)
