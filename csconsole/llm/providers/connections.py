"""Makes the provider of each model that the config names, once for each address and key."""

import threading
from collections.abc import Callable
from dataclasses import replace

from csconsole.config import API_KEY_VARIABLE, Config, api_key
from csconsole.config.apis import OWN_SDK
from csconsole.errors import BadInput
from csconsole.llm.endpoints import NO_KEY, Endpoint, endpoint_of
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.providers.provider import Server

MISSING_KEY = (
    f"{API_KEY_VARIABLE} is not set, and the config names models.\n"
    "Put the key in .env beside the config (any text does for a local server). To rehearse with "
    "none, set provider.simulated = true and another engine.database, or try `csconsole --demo`."
)


def require_key(config: Config) -> None:
    if config.needs_api_key and not api_key():
        model = next(model for model in config.models_in_use if not config.provider_of(model))
        raise BadInput(_missing_key(config, model))


def _missing_key(config: Config, model: str) -> str:
    if not config.providers:
        return MISSING_KEY
    return (
        f'{API_KEY_VARIABLE} is not set, and "{model}" needs it, since it starts with the name of '
        f"no [providers] table.\nPut the key in .env beside the config, or write the model as "
        f'"{next(iter(config.providers))}:MODEL".'
    )


class Providers:
    """`start_simulator` returns the simulator's URL."""

    def __init__(self, start_simulator: Callable[[], str] | None = None) -> None:
        self._start_simulator = start_simulator
        self._simulator_url: str | None = None
        self._servers: dict[Endpoint, Server] = {}
        self._lock = threading.Lock()

    def endpoint(self, config: Config, model: str) -> Endpoint:
        """Where a model's calls go. In a simulated workspace that is the simulator, for all."""
        endpoint = endpoint_of(config, model)
        if config.provider.simulated:
            url = config.provider.base_url or self._simulator()
            if endpoint.api == "openai":
                url = f"{url.rstrip('/')}/v1"
            return replace(endpoint, base_url=url, api_key=NO_KEY, kind="", headers=())
        if not endpoint.api_key:
            raise CallFailed(_missing_key(config, model), Cause.ACCOUNT)
        return endpoint

    def get(self, config: Config, model: str) -> Server:
        """It takes the model's name as the config has it, with the prefix."""
        endpoint = self.endpoint(config, model)
        with self._lock:
            if endpoint not in self._servers:
                self._servers[endpoint] = connect(endpoint)
            return self._servers[endpoint]

    def _simulator(self) -> str:
        if self._start_simulator is None:
            raise BadInput("The simulated provider runs under the csconsole command only.")
        with self._lock:
            self._simulator_url = self._simulator_url or self._start_simulator()
            return self._simulator_url


def connect(endpoint: Endpoint) -> Server:
    """A process that calls no model loads no provider, and with that neither asyncio nor TLS."""
    if endpoint.api == "anthropic":
        from csconsole.llm.providers.anthropic import AnthropicProvider

        return AnthropicProvider(endpoint)
    if endpoint.kind in OWN_SDK:
        from csconsole.llm.providers.pydantic_sdks import SdkProvider

        return SdkProvider(endpoint)
    from csconsole.llm.providers.openai import OpenAIProvider

    return OpenAIProvider(endpoint)
