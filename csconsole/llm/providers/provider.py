"""The Provider: a request goes in, and a reply with its usage or a classified failure comes out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from csconsole.llm.messages import Reply, Request


class Provider(Protocol):
    """Safe to share between threads. It never retries, so that every attempt is counted."""

    def send(self, request: Request, /, on_progress: Callable[[], None] = ...) -> Reply:
        """The model's whole reply. Raises CallFailed, or what `on_progress` raises.

        That is called just before the request leaves, and then as pieces arrive.
        """

    def count_tokens(self, request: Request) -> int | None:
        """The request's input tokens, which is free. None when this server does not count them.

        Raises CallFailed for trouble that the call itself would meet too.
        """

    def input_limit(self, model: str) -> int | None:
        """The most tokens that the model reads. None when this server does not say."""


@dataclass(frozen=True)
class ModelInfo:
    lifecycle: str | None
    retires_at: datetime | None
    input_limit: int | None = None


class Server(Provider, Protocol):
    """A provider at an address, which can also be asked about itself. None of that costs money."""

    def require_api(self, model: str) -> None:
        """Raises CallFailed unless the server has the API and accepts the account."""

    def model_info(self, model: str) -> ModelInfo | None:
        """None when the server has no Models API. A model that it disowns raises MODEL_GONE."""

    def model_names(self) -> list[str]:
        """What the server offers, or nothing when it keeps no list."""
