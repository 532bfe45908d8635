"""What the engine is given from above, so that it imports no capability. See `capabilities.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from csconsole.config import Config
from csconsole.engine.pool import Workers
from csconsole.engine.runtime import Batches, Cheaper, NewGatewaySession, Runtime
from csconsole.engine.shared_services import SharedServices
from csconsole.engine.supervision.link import Death
from csconsole.store.sql import Sql

# It takes `on_work` and `are_ours`.
NewSharedServices = Callable[[Callable[[], None], Callable[[], bool]], SharedServices]


class Membership(Protocol):
    """What the engine knows of its part in a cluster."""

    shared: SharedServices | None  # while this machine has them

    @property
    def workers(self) -> Workers: ...
    def start(self) -> None: ...
    def tick(self) -> None: ...
    def leave(self) -> None: ...

    def heartbeat(self) -> dict[str, Any]:
        """What the services need to know of this machine."""

    def has_work(self, sql: Sql, held_by: set[str]) -> bool:
        """Whether a job of this machine's queues can still move, if these conditions last."""


JoinCluster = Callable[[Runtime, NewSharedServices, Death | None], Membership]


@dataclass(frozen=True)
class Plugins:
    batches: Callable[[Runtime], Batches]
    gateway: NewGatewaySession
    cluster: Callable[[Config], JoinCluster]  # It raises BadInput before anything is registered.
    cheaper: Callable[[], Cheaper]
    # Each adds services that fire by the clock, so an engine that only drains has none of them.
    scheduled_services: Sequence[Callable[[Runtime, SharedServices], None]]
