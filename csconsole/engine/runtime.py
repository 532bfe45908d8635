"""What a process needs to own jobs: the store, the config, the model client and a runner."""

import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.execution.journal import Entry, Gateway, GatewayEnd
from csconsole.engine.execution.run import Environment
from csconsole.engine.execution.watchdog import AwakeClock, Watchdog
from csconsole.engine.own_conditions import OwnConditions
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.runners.choosing import ChoosingRunner
from csconsole.engine.runners.runner import Runner
from csconsole.llm.client import BatchQueue, MeteredClient
from csconsole.llm.messages import Request
from csconsole.llm.providers.provider import Provider
from csconsole.store import processes
from csconsole.store.database import Store
from csconsole.store.sql import Sql
from csconsole.system import capacity
from csconsole.values.lineups import Lineup, Observation
from csconsole.values.records import LeasedJob, Step

P = ParamSpec("P")
T = TypeVar("T")


SaveEntry = Callable[[Sql, float, Entry], object]


class Batches(Protocol):
    """What the engine knows of batches. Times are monotonic."""

    are_ours: Callable[[], bool]  # In a cluster, one machine sends them.

    def queue_for(
        self, job: LeasedJob, code: str, request: Request, entry: Entry, slot: str
    ) -> BatchQueue:
        """Where the client leaves this call in place of sending it."""

    def take_answer(
        self, job: LeasedJob, request: Request, entry: Entry, slot: str, save: SaveEntry
    ) -> dict[str, Any] | None:
        """Store the reply as the step's turn. None if no earlier run has asked for it.

        Raises InBatch while the reply has not come.
        """

    def start(self) -> None:
        """Take up what the last engine has left."""

    def wake(self) -> None:
        """A job has begun to wait for a batch."""

    def begin_afresh(self, store: Store) -> None:
        """For a machine that has just got the services. What it knew of batches is out of date."""

    def has_work(self, sql: Sql) -> bool:
        """Whether any request can still move without a person or a new day."""

    def finish_creating(self, until: float) -> None:
        """Wait for a batch that is being created. To stop now would leave it unconfirmed."""

    def join(self, until: float) -> bool:
        """Whether its thread has ended by that time."""


class Cheaper(Protocol):
    """What the engine knows of a role's `cheaper` models."""

    def lineup(
        self, sql: Sql, config: Config, job: LeasedJob, step: Step, role: str, fields: Sequence[str]
    ) -> Lineup | None:
        """None if only the role's own model is to be asked."""

    def observe(
        self, sql: Sql, now: float, config: Config, job: LeasedJob, step: Step, seen: Observation
    ) -> None:
        """It runs in the transaction that stores the step's result."""


class GatewaySession(Protocol):
    """What the engine knows of one attempt's use of the gateway."""

    def open(self, role: str) -> Gateway: ...
    def close(self, has_failed: bool) -> GatewayEnd: ...


# It takes the job, the step, the code's version, and what to call at each sign of life.
NewGatewaySession = Callable[["Runtime", LeasedJob, Step, str, Callable[[], None]], GatewaySession]


class ActTimes:
    """When the `act` of each `once` in doubt began or ended, as far as this process has seen."""

    def __init__(self, clock: AwakeClock) -> None:
        self.running: dict[tuple[int, str], float] = {}  # by job and path
        self._ended: dict[tuple[int, str], float] = {}
        self._clock = clock

    def began(self, job_id: int, path: str) -> None:
        self.running[job_id, path] = self._clock.now()

    def ended(self, job_id: int, path: str) -> None:
        self._ended[job_id, path] = self._clock.now()
        self.running.pop((job_id, path), None)

    def forget(self, job_id: int, path: str) -> None:
        self._ended.pop((job_id, path), None)

    def running_for(self, job_id: int, path: str) -> float | None:
        """For how long an act with a held lock has run. None if another process holds it."""
        self.forget(job_id, path)
        began = self.running.get((job_id, path))
        return None if began is None else self._clock.now() - began

    def ended_for(self, job_id: int, path: str) -> float:
        """How long ago the act ended. If that was in another process, count from now."""
        now = self._clock.now()
        return now - self._ended.setdefault((job_id, path), now)


class Runtime:
    def __init__(
        self,
        store: Store,
        config: LiveConfig,
        pipelines: Pipelines,
        provider_for: Callable[[Config, str], Provider],
        new_gateway_session: NewGatewaySession,
        process_id: int,
        direct: bool,
        machine: str | None = None,
    ) -> None:
        """A `direct` process has a user waiting, so it ignores pauses and waits out no outage."""
        capacity.prepare_process(config.latest.engine.workers)
        self.store = store
        self.config = config
        self.pipelines = pipelines
        self.process_id = process_id
        self.direct = direct
        self.machine = machine  # in a cluster: how the operator knows this one
        self.code_elsewhere: set[str] = set()  # the versions that its other machines have
        self.conditions = OwnConditions(process_id, machine)
        self.provider_for = provider_for
        self.batches: Batches | None = None  # Only an engine has them.
        self.cheaper: Callable[[], Cheaper] | None = None  # And this. It is loaded on need.
        self.new_gateway_session = new_gateway_session
        self.on_stored: Callable[[Step], None] = lambda step: None
        self.stopping = threading.Event()
        self.clock = AwakeClock()
        self.watchdog = Watchdog(self.clock)
        self.acts = ActTimes(self.clock)
        self.client = MeteredClient(
            store.retrying_reads, config, provider_for, process_id, self.stopping, direct
        )
        loaded_at = store.peek(processes.code_first_loaded, process_id)
        environment = Environment(config, pipelines, self.watchdog, store.path, loaded_at)
        self._runners = ChoosingRunner(environment)
        self.runner: Runner = self._runners

    @property
    def workers(self) -> int:
        """As many as the config names, if the machine allows that many threads."""
        return min(self.config.latest.engine.workers, capacity.most_workers())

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
