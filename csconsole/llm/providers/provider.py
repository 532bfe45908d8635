"""The Provider: a request goes in, and a reply with its usage or a classified failure comes out."""

from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import Any, Protocol

from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import Reply, Request


@dataclass(frozen=True)
class RemoteBatch:
    id: str
    created_at: float  # by the provider's clock
    requests: int
    has_ended: bool


@dataclass(frozen=True)
class BatchResult:
    custom_id: str
    kind: str  # succeeded, errored, canceled or expired
    body: dict[str, Any]


class BatchApi(Protocol):
    """Every method raises CallFailed. None retries, since a repeated creation is paid twice."""

    is_served: bool  # until the server has said otherwise

    def params(self, request: Request) -> bytes:
        """One request, as it is stored until its batch is sent."""

    def prefixes_in(self, params: bytes) -> list[str]:
        """A digest of all that comes before each of its cache marks, shortest first."""

    def with_marks(self, params: bytes, kept: list[bool], for_an_hour: bool) -> bytes:
        """`kept` says of each mark, in that order, whether it stays."""

    def body_of(self, requests: Iterable[tuple[str, bytes]]) -> BytesIO:
        """It takes each request's `custom_id`, which its result will have, and its `params`."""

    def create(self, body: BytesIO) -> RemoteBatch: ...
    def get(self, batch_id: str) -> RemoteBatch: ...
    def cancel(self, batch_id: str) -> None: ...
    def newest(self) -> RemoteBatch | None: ...
    def newest_first(self) -> Iterator[RemoteBatch]: ...

    def results(self, batch_id: str) -> Generator[BatchResult, None, None]:
        """In any order."""

    def reply_in(self, result: BatchResult, model: str) -> Reply:
        """The reply to one request, or else its failure is raised."""


def is_not_there(failure: CallFailed) -> bool:
    """Whether the server has no such batch, or no batches at all."""
    return failure.status in (404, 405, 410, 501)


class Provider(Protocol):
    """Safe to share between threads. It never retries, so that every attempt is counted."""

    @property
    def batches(self) -> BatchApi | None:
        """None if its API has none."""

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

    def features(self, model: str) -> dict[str, bool]:
        """Whether it takes "schemas", "tools", "images" and "PDFs". The unstated are left out."""

    def model_info(self, model: str) -> ModelInfo | None:
        """None when the server has no Models API. A model that it disowns raises MODEL_GONE."""

    def model_names(self) -> list[str]:
        """What the server offers, or nothing when it keeps no list."""
