"""What a process needs to own jobs: the store, the config, the model client and a runner."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.act_times import ActTimes
from csconsole.engine.execution.clock import AwakeClock
from csconsole.engine.execution.run import Environment
from csconsole.engine.execution.watchdog import Watchdog
from csconsole.engine.own_conditions import OwnConditions
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.runners.choosing import ChoosingRunner
from csconsole.engine.runners.runner import Runner
from csconsole.llm.client import MeteredClient
from csconsole.llm.providers.provider import Provider
from csconsole.store import processes
from csconsole.store.database import Store
from csconsole.store.sql import Sql
from csconsole.values.records import Step

if TYPE_CHECKING:
    from csconsole.engine.batches.batch_service import BatchService

P = ParamSpec("P")
T = TypeVar("T")


class Runtime:
    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        pipelines: Pipelines,
        provider_for: Callable[[Config, str], Provider],
        process_id: int,
        direct: bool,
        machine: str | None = None,
    ) -> None:
        """A `direct` process has a user waiting, so it ignores pauses and waits out no outage."""
        self.store = store
        self.config = config
        self.pipelines = pipelines
        self.process_id = process_id
        self.direct = direct
        self.machine = machine  # in a cluster: how the operator knows this one
        self.code_elsewhere: set[str] = set()  # the versions that its other machines have
        self.conditions = OwnConditions(process_id, machine)
        self.provider_for = provider_for
        self.batches: BatchService | None = None  # Only an engine has it.
        self.on_stored: Callable[[Step], None] = lambda step: None
        self.stopping = threading.Event()
        self.clock = AwakeClock()
        self.watchdog = Watchdog(self.clock)
        self.acts = ActTimes(self.clock)
        self.client = MeteredClient(
            store.patient, config, provider_for, process_id, self.stopping, direct
        )
        loaded_at = store.peek(processes.code_first_loaded, process_id)
        environment = Environment(config, pipelines, self.watchdog, store.path, loaded_at)
        self._runners = ChoosingRunner(environment)
        self.runner: Runner = self._runners

    def free_memory(self) -> None:
        """For when no pipeline is isolated any more."""
        if self._runners.processes:
            self._runners.processes.free_memory()

    def kill_isolated_runs(self) -> None:
        if self._runners.processes:
            self._runners.processes.close()

    def persist(
        self, change: Callable[Concatenate[Sql, float, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`Store.persist`, with the time at which the change is really made."""
        return self.store.persist(lambda sql: change(sql, time.time(), *args, **kwargs))
