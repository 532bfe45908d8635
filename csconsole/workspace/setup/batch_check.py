"""Whether the pipelines that ask for batches will get them."""

from collections.abc import Iterator

from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.failures import CallFailed
from csconsole.llm.providers.anthropic import AnthropicProvider
from csconsole.llm.providers.anthropic_batches import is_not_there
from csconsole.workspace.resources import Resources

FULL_PRICE = "go out one by one, at the full price"


def check_batches(resources: Resources) -> Iterator[tuple[bool, str]]:
    """A sentence for each provider, and whether it is a warning."""
    config = resources.config
    by_provider: dict[str, list[str]] = {}
    for model in config.models_in_use:
        by_provider.setdefault(config.provider_of(model), []).append(model)
    for name, models in by_provider.items():
        table, calls = f"[providers.{name}]" if name else "[provider]", ", ".join(models)
        try:
            is_served = has_batches(resources, models[0])
        except CallFailed as failure:
            yield True, f"{table} could not be asked whether it takes batches. {failure}"
            continue
        if is_served:
            yield False, f"Batched calls to {calls} cost half."
        else:
            yield True, f"{table} has no Message Batches, so calls to {calls} {FULL_PRICE}."


def has_batches(resources: Resources, model: str) -> bool:
    """Asks the provider, which is free. Raises CallFailed if that gives no clear answer."""
    config = resources.config
    if endpoint_of(config, model).api != "anthropic":
        return False
    provider = resources.providers.get(config, model)
    try:
        if isinstance(provider, AnthropicProvider):
            provider.batches.newest()
    except CallFailed as failure:
        if is_not_there(failure):
            return False
        raise
    return True


def surely_has_batches(resources: Resources, model: str) -> bool:
    try:
        return has_batches(resources, model)
    except CallFailed:
        return False
