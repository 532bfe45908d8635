"""Whether the pipelines that ask for batches will get them."""

from collections.abc import Iterator

from csconsole.config import Config
from csconsole.llm.failures import CallFailed
from csconsole.llm.providers.connections import Providers
from csconsole.llm.providers.provider import is_not_there

FULL_PRICE = "go out one by one, at the full price"


def check_batches(config: Config, providers: Providers) -> Iterator[tuple[bool, str]]:
    """A sentence for each provider, and whether it is a warning."""
    by_provider: dict[str, list[str]] = {}
    for model in config.models_in_use:
        by_provider.setdefault(config.provider_of(model), []).append(model)
    for name, models in by_provider.items():
        table, calls = f"[providers.{name}]" if name else "[provider]", ", ".join(models)
        try:
            is_served = has_batches(config, providers, models[0])
        except CallFailed as failure:
            yield True, f"{table} could not be asked whether it takes batches. {failure}"
            continue
        if is_served:
            yield False, f"Batched calls to {calls} cost half."
        else:
            yield True, f"{table} has no Message Batches, so calls to {calls} {FULL_PRICE}."


def has_batches(config: Config, providers: Providers, model: str) -> bool:
    """Asks the provider, which is free. Raises CallFailed if that gives no clear answer."""
    if not (api := providers.get(config, model).batches):
        return False
    try:
        api.newest()
    except CallFailed as failure:
        if is_not_there(failure):
            return False
        raise
    return True


def surely_has_batches(config: Config, providers: Providers, model: str) -> bool:
    try:
        return has_batches(config, providers, model)
    except CallFailed:
        return False
