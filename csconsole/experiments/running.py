"""The one way to plan an experiment, and to run it for no more than was stated."""

import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Concatenate, Generic, ParamSpec, Protocol, TypeVar

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.engine.direct import run_to_the_end
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.database_watch import DatabaseWatch
from csconsole.engine.store_journal import StoreJournal
from csconsole.errors import BadInput, Refused
from csconsole.llm.caps import every_cap
from csconsole.llm.providers.connections import Providers, require_key
from csconsole.store import ledger
from csconsole.store.database import Store
from csconsole.store.jobs import queue
from csconsole.store.operator.details import JobDetail, read_detail
from csconsole.store.sql import Sql
from csconsole.values.records import LeasedJob, NewJob

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

AT_ONCE = 4
LOOK_SECONDS = 0.05

OnProgress = Callable[[int, int], None]  # how many are done, and of how many
# Lets this process run jobs and model calls beside the engine, with this code and config.
Directly = Callable[[Pipelines, LiveConfig], AbstractContextManager[Runtime]]


class Host(Protocol):
    """What an experiment needs of a workspace."""

    live_config: LiveConfig
    may_change_directory: bool

    @property
    def config(self) -> Config: ...
    @property
    def store(self) -> Store: ...
    @property
    def pipelines(self) -> Pipelines: ...
    @property
    def providers(self) -> Providers: ...
    def require_writable(self) -> None: ...
    def write(
        self, change: Callable[Concatenate[Sql, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T: ...


@dataclass(frozen=True)
class Plan(Generic[R_co]):
    """An experiment that is ready to run. Making one spends nothing."""

    verb: str  # "Compare", which makes a sentence with `about`
    about: str
    size: int
    unit: str  # what `size` counts: "case", "job" or "row"
    most: int  # It never spends more, retries included.
    work: Callable[["Run"], R_co]
    # A plan that runs jobs holds only plain values, so that another process can be given it.
    runs_jobs: bool = False
    models: Mapping[str, str] = field(default_factory=dict)  # by role, in place of the config's
    cost_then: int | None = None  # of the jobs that it runs again
    is_paid_for: bool = False  # Every reply is stored already.
    notes: Sequence[str] = ()


class Stopped(Refused):
    """The operator has stopped the experiment."""

    def __init__(self, more: str = "") -> None:
        super().__init__(f"It was stopped before the end. {more}".strip())


def run(
    host: Host, directly: Directly, plan: Plan[R], on_progress: OnProgress, stop: threading.Event
) -> R:
    """Blocks, and calls `on_progress` on this thread. It needs no engine, and ignores pauses."""
    require_key(host.config)
    enter_folder(host)
    pipelines = host.pipelines if plan.runs_jobs else Pipelines()
    config = _WithModels(host.live_config, plan.models) if plan.models else host.live_config
    with directly(pipelines, config) as runtime:
        return plan.work(Run(host, runtime, plan.most, on_progress, stop))


class Run:
    """What a plan's `work` is given. Every call of its runtime counts toward the stated most."""

    def __init__(
        self,
        host: Host,
        runtime: Runtime,
        most: int,
        on_progress: OnProgress,
        stop: threading.Event,
    ) -> None:
        self.host = host
        self.runtime = runtime
        self._allowance = runtime.client.limit_spending(most)
        self._on_progress = on_progress
        self._stop = stop

    @property
    def spent(self) -> int:
        return self.runtime.store.peek(ledger.use_of, self._allowance).spent

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set() or self.runtime.stopping.is_set()

    def each(self, work: Callable[[T], R], items: Sequence[T], at_once: int = AT_ONCE) -> list[R]:
        """The result of every item. Raises Stopped if the operator did not let it get that far."""
        results = self.until_stopped(work, items, at_once)
        if len(results) < len(items):
            raise Stopped
        return results

    def until_stopped(
        self, work: Callable[[T], R], items: Sequence[T], at_once: int = AT_ONCE
    ) -> list[R]:
        """The results in the items' order. The first error stops the rest, and is raised here.

        Except on KeyboardInterrupt, it waits for the calls in flight, so that they are stored. The
        work is off this thread, so that Ctrl+C cannot land in the middle of a commit.
        """
        runtime, waiting = self.runtime, deque(enumerate(items))
        results: dict[int, R] = {}
        errors: list[BaseException] = []

        def fail(error: BaseException) -> None:
            errors.append(error)
            runtime.stopping.set()

        def take_turns() -> None:
            while not self.is_stopping:
                try:
                    place, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[place] = work(item)
                except BaseException as error:
                    fail(error)

        threads = [
            threading.Thread(target=take_turns, name="experiment", daemon=True)
            for _ in range(min(at_once, runtime.config.latest.engine.workers))
        ]
        for thread in threads:
            thread.start()
        database, told = DatabaseWatch(runtime), -1
        for thread in threads:
            while (thread.is_alive() or told < len(results)) and not database.look():
                if self._stop.is_set():
                    runtime.stopping.set()
                try:
                    if told < len(results):
                        self._on_progress(told := len(results), len(items))
                except Exception as error:
                    fail(error)
                thread.join(LOOK_SECONDS)
        if database.error:
            database.finish(runtime.config.latest.engine.grace_seconds)
            raise database.error
        if errors:
            raise errors[0]
        return [results[place] for place in sorted(results)]

    def dry_run(
        self, job: NewJob, journal_for: Callable[[Runtime, LeasedJob], StoreJournal] = StoreJournal
    ) -> JobDetail:
        """Run the job here until it ends or is held. It stays in the database, for `show`."""
        owner = self.runtime.process_id
        job_id, _ = self.host.write(queue.add, time.time(), replace(job, dry_run=True), owner)
        run_to_the_end(self.runtime, job_id, journal_for=journal_for)
        return self.host.store.read(read_detail, job_id)


def most_for_jobs(host: Host, sites: Iterable[str]) -> int:
    """The most that dry runs can cost, given the site of each. Only the caps bound a pipeline."""
    config, most, shared = host.config, 0, []
    for site, jobs in Counter(sites).items():
        uses = host.store.peek(ledger.uses, config.day_of(time.time()), site)
        caps = every_cap(config, site, uses)
        (each,) = (cap.limit for cap in caps if cap.period == "job" and not cap.in_tokens)
        left = {cap.key: max(0, cap.limit - cap.use.spent) for cap in caps if cap.period != "job"}
        most += min(each * jobs, *left.values())
        shared = [room for key, room in left.items() if key.startswith("budget.")]
    if not (most := min(most, *shared)):
        raise Refused("A day's or month's cap is spent, so nothing can be tried. Raise it.")
    return most


def jobs_at_once(config: Config, pipelines: Iterable[str], sites: Iterable[str]) -> int:
    """How many jobs may run side by side without passing any of these `concurrency` keys."""
    tables = (*map(config.pipelines.get, pipelines), *map(config.sites.get, sites))
    limits = (table.concurrency for table in tables if table and table.concurrency)
    return min([config.engine.workers, *limits])


def enter_folder(host: Host) -> None:
    """Before any of the user's code runs, since in a job it runs beside the config."""
    host.may_change_directory = True
    os.chdir(host.config.folder)


def valid_config(host: Host) -> Config:
    """Raises BadInput if the file is broken, where `host.config` would be the last good one."""
    config = host.config
    if error := host.live_config.error:
        raise BadInput(error)
    return config


class _WithModels(LiveConfig):
    """The config on disk, with other models in some roles. No fallback answers in their place."""

    def __init__(self, on_disk: LiveConfig, models: Mapping[str, str]) -> None:
        super().__init__(on_disk.latest, follows_edits=False)
        self._on_disk = on_disk
        self._models = dict(models)
        self._made: tuple[Config, Config] | None = None

    @property
    def latest(self) -> Config:
        config, made = self._on_disk.latest, self._made
        if made is None or made[0] is not config:
            roles = {
                role: table.model_copy(update={"fallback": None}) if role in self._models else table
                for role, table in config.roles.items()
            }
            changes = {"models": config.models | self._models, "roles": roles}
            made = self._made = config, config.model_copy(update=changes)
        return made[1]

    def current(self) -> Config:
        self._on_disk.current()
        return self.latest
