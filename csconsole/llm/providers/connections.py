"""Makes the provider that the config names, once for each address and key."""

import threading
from collections.abc import Callable

from csconsole.config import API_KEY_VARIABLE, Config, api_key
from csconsole.errors import BadInput
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.providers.anthropic import AnthropicProvider
from csconsole.llm.providers.provider import Server

SIMULATED_KEY = "none"  # too short to be taken for a secret, and hidden wherever it is said
MISSING_KEY = (
    f"{API_KEY_VARIABLE} is not set, and the config names models.\n"
    "Put the key in .env beside the config (any text does for a local server). To rehearse with "
    "none, set provider.simulated = true and another engine.database, or try `csconsole --demo`."
)


def require_key(config: Config) -> None:
    if config.models and not config.provider.simulated and not api_key():
        raise BadInput(MISSING_KEY)


class Providers:
    """`start_simulator` returns the simulator's URL."""

    def __init__(self, start_simulator: Callable[[], str] | None = None) -> None:
        self._start_simulator = start_simulator
        self._simulator_url: str | None = None
        self._clients: dict[tuple[str | None, str, float, float, str | None], Server] = {}
        self._lock = threading.Lock()

    def get(self, config: Config) -> Server:
        url = config.provider.base_url
        key = SIMULATED_KEY if config.provider.simulated else api_key()
        if key is None:
            raise CallFailed(MISSING_KEY, Cause.ACCOUNT)
        timeout = config.engine.step_timeout_seconds
        stall = min(config.provider.stall_seconds, timeout)
        with self._lock:
            if config.provider.simulated and url is None:
                if self._start_simulator is None:
                    raise BadInput("The simulated provider runs under the csconsole command only.")
                url = self._simulator_url = self._simulator_url or self._start_simulator()
            settings = (url, key, stall, timeout, config.provider.workspace_id)
            if settings not in self._clients:
                self._clients[settings] = AnthropicProvider(*settings)
            return self._clients[settings]

    def close(self) -> None:
        with self._lock:
            while self._clients:
                self._clients.popitem()[1].close()
