"""Asks the Models API when each model in use retires, and warns ahead of the day."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from csconsole.config import Config
from csconsole.engine.runtime import Runtime
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.providers.connections import Providers
from csconsole.llm.providers.provider import Server
from csconsole.store import conditions, model_facts
from csconsole.store.database import Store
from csconsole.store.sql import Row, Sql
from csconsole.system.daemon_threads import start_call
from csconsole.watch.alarm_kinds import RETIREMENT
from csconsole.watch.report import DAY_SECONDS

T = TypeVar("T")

WARNING_DAYS = 30
LOOK_UP_SECONDS = 15
TICK_SECONDS = 5.0
# A short run, or an engine that keeps dying, has no need to load the SDK for this.
FIRST_LOOK_SECONDS = 60
RETRY_SECONDS = 3600

UNKNOWN = "unknown"
GONE = "gone"
CONDITION = f"{RETIREMENT}:"


def look_up(provider: Server, model: str) -> tuple[str, float | None]:
    """The model's lifecycle and retirement time. Raises CallFailed if the server cannot say now."""
    try:
        info = provider.model_info(model)
    except CallFailed as failure:
        if failure.cause is Cause.MODEL_GONE:
            return GONE, None
        if failure.cause is Cause.BAD_REQUEST:
            return UNKNOWN, None
        raise
    if info is None or not (info.lifecycle or info.retires_at):
        return UNKNOWN, None
    retires_at = info.retires_at.timestamp() if info.retires_at else None
    return str(info.lifecycle or "deprecated"), retires_at


def is_retired(store: Store, providers: Providers, config: Config, model: str) -> bool:
    """Whether the engine's calls or the Models API have found that the model is gone."""
    try:
        provider = providers.get(config, model)
        lifecycle, _ = in_time(lambda: look_up(provider, model))
    except CallFailed:
        lifecycle = UNKNOWN
    troubles = [row["name"] for row in store.peek(conditions.current)]
    return lifecycle in (GONE, "retired") or conditions.GONE + model in troubles


def in_time(ask: Callable[[], T]) -> T:
    """Run a look-up with a short time limit. The provider's own limit is minutes long."""
    try:
        return start_call("look-up", ask).result(LOOK_UP_SECONDS)
    except TimeoutError:
        raise CallFailed(f"The provider gave no answer in {LOOK_UP_SECONDS}s.") from None


def refresh(store: Store, providers: Providers, config: Config, models: Sequence[str]) -> None:
    """For models of one provider. Raises CallFailed, and then what was known stays."""
    provider, name = providers.get(config, models[0]), config.provider_of(models[0])
    for model in models:
        store.write(model_facts.put_facts, time.time(), model, *look_up(provider, model))

    def put_listed(sql: Sql, names: list[str]) -> None:
        others = [model for model in model_facts.listed(sql) if config.provider_of(model) != name]
        model_facts.put_listed(sql, others + names)

    with suppress(CallFailed):  # the list only suggests candidates
        store.write(put_listed, provider.model_names())


def by_provider(config: Config, models: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for model in models:
        groups.setdefault(config.provider_of(model), []).append(model)
    return groups


def day_of(retires_at: float) -> str:
    return datetime.fromtimestamp(retires_at, UTC).date().isoformat()


def warning(role: str, facts: Row | None, now: float) -> str | None:
    if facts is None:
        return None
    retires_at = facts["retires_at"]
    if facts["lifecycle"] == GONE:
        state = "is not among the provider's models"
    elif retires_at is not None and retires_at - now <= WARNING_DAYS * DAY_SECONDS:
        state = f"{'retires' if retires_at > now else 'retired'} on {day_of(retires_at)}"
    elif facts["lifecycle"] == "retired":
        state = "has retired"
    else:
        return None
    return f"The {role}'s model, {facts['model']}, {state}. Swap it: csconsole swap {role} MODEL"


class Retirements:
    """Keeps the warnings up to date. It has a thread of its own, since the provider may be slow."""

    def __init__(self, runtime: Runtime, providers: Providers) -> None:
        self._runtime = runtime
        self._providers = providers
        self._look_at = runtime.clock.now() + FIRST_LOOK_SECONDS
        self._reported: dict[str, str] | None = None

    def tick(self) -> None:
        runtime, config = self._runtime, self._runtime.config.latest
        if runtime.clock.now() >= self._look_at:
            self._refresh_the_stale(config)
        facts, now = runtime.store.peek(model_facts.facts), time.time()
        warnings = {
            CONDITION + role: said
            for role, model in config.models.items()
            if (said := warning(role, facts.get(model), now))
        }
        if warnings != self._reported:
            runtime.store.write(_report, now, warnings)
            self._reported = warnings

    def _refresh_the_stale(self, config: Config) -> None:
        runtime, now = self._runtime, time.time()
        facts = runtime.store.peek(model_facts.facts)
        fresh = {name for name, row in facts.items() if 0 <= now - row["checked_at"] < DAY_SECONDS}
        stale = [model for model in config.models_in_use if model not in fresh]
        for models in by_provider(config, stale).values():
            try:
                refresh(runtime.store, self._providers, config, models)
            except CallFailed:  # an outage or a bad key is for real calls to report
                self._look_at = runtime.clock.now() + RETRY_SECONDS


def _report(sql: Sql, now: float, warnings: dict[str, str]) -> None:
    for name in (row["name"] for row in conditions.current(sql)):
        if name.startswith(CONDITION) and name not in warnings:
            role = name.removeprefix(CONDITION)
            conditions.clear(sql, now, name, f"The {role}'s model is no longer about to retire.")
    for name, message in warnings.items():
        conditions.report(sql, now, name, message, alarm=False)
