"""What all the jobs of one process share."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Concatenate, ParamSpec, TypeVar

from csconsole.config.live import LiveConfig
from csconsole.engine.execution.clock import AwakeClock
from csconsole.engine.execution.watchdog import Watchdog
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.llm.circuit_breaker import Traffic
from csconsole.llm.client import Cashier, Providers
from csconsole.store.database import Store
from csconsole.store.jobs.steps import Step
from csconsole.store.sql import Sql

P = ParamSpec("P")
T = TypeVar("T")


@dataclass
class Runtime:
    store: Store
    config: LiveConfig
    pipelines: Pipelines
    providers: Providers
    process_id: int
    # A `run`: someone is watching, so it ignores pauses, trips nothing and waits out no outage.
    direct: bool
    on_stored: Callable[[Step], None] = lambda step: None
    stopping: threading.Event = field(default_factory=threading.Event)
    clock: AwakeClock = field(default_factory=AwakeClock)
    # For each `once` in doubt, by job and path: when its act ended, or began if it still runs.
    acts_ended: dict[tuple[int, str], float] = field(default_factory=dict)
    acts_running: dict[tuple[int, str], float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cashier = Cashier(self.store, self.providers)
        self.watchdog = Watchdog(self.clock)
        self.traffic = Traffic(
            self.store, self.config, self.cashier, self.process_id, self.stopping
        )

    def persist(
        self, change: Callable[Concatenate[Sql, float, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`Store.persist`, with the time at which the change is really made."""
        return self.store.persist(lambda sql: change(sql, time.time(), *args, **kwargs))
