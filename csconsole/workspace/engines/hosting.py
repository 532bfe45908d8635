"""Running jobs: as the engine, through an engine in a child process, or one with `run`."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from csconsole.config.live import LiveConfig
from csconsole.config.reading import environment_without_dotenv
from csconsole.config.settings import DEFAULT_QUEUE
from csconsole.engine.pipelines.new_jobs import new_job
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.stop_signals import keep_handlers_from_forks
from csconsole.engine.supervision.link import Exit
from csconsole.engine.supervision.supervisor import Supervisor
from csconsole.errors import BadInput, Refused
from csconsole.llm.caps import cap_condition
from csconsole.llm.providers.connections import require_key
from csconsole.store import draining, processes
from csconsole.store.batches import backlogs, batches
from csconsole.store.conditions import ACCOUNT, GONE
from csconsole.store.database import Store
from csconsole.store.jobs import queue
from csconsole.store.sql import Gone, Sql
from csconsole.store.watch import history
from csconsole.system.child_process import Parent, call_in_child
from csconsole.values.records import BATCH, Step
from csconsole.values.states import BatchState
from csconsole.workspace.resources import Resources, StartSimulator

if TYPE_CHECKING:  # imported where they are used, since an attached console needs none
    from csconsole.engine.engine import Engine
    from csconsole.engine.runtime import Runtime
    from csconsole.engine.supervision.link import Launch
    from csconsole.experiments.running import OnProgress, Plan

R = TypeVar("R")

LOOK_SECONDS = 0.25
_ERRORS: dict[int, type[BadInput | Refused]] = {2: BadInput, 3: Gone}  # by exit code


class Hosting:
    def __init__(self, resources: Resources) -> None:
        self.engine: Engine | None = None
        self.child: SupervisedEngine | None = None
        self._resources = resources

    @property
    def is_host(self) -> bool:
        """Whether the engine ends when this process does."""
        return bool(self.engine or (self.child and not self.child.has_ended))

    def busy(self) -> int:
        """How many jobs the hosted engine is running."""

        def count(sql: Sql) -> int:
            engines = processes.living(sql, processes.ENGINE)
            return sum(history.jobs_owned_by(sql, engine["id"]) for engine in engines)

        with suppress(Refused):
            return self._resources.store.read(count) if self.is_host else 0
        return 0

    def prepare(self) -> None:
        """Raises BadInput for whatever would keep an engine from working."""
        self._require_own_config()
        self._resources.may_change_directory = True
        self._resources.pipelines  # noqa: B018
        require_key(self._resources.config)

    def supervise(self) -> bool:
        """Run the engine as a child, and keep it running. False if another one is alive."""
        if self.is_host:
            return True
        self._require_same_database()
        if self._resources.config.cluster or self._resources.lock.holder():
            return False  # A cluster's machines are its daemons, and not whoever looks at it.
        self._require_own_config()
        self.child = SupervisedEngine(self._resources.config.path)
        return self.child.start_and_wait()

    def start(
        self,
        *,
        fire_schedules: bool = True,
        launch: "Launch | None" = None,
        queues: Sequence[str] = (),
    ) -> "Engine | None":
        """Become the engine. None if another one is alive."""
        resources = self._resources
        if self.engine:
            return self.engine
        self._require_same_database()
        if resources.lock.rival():
            return None
        from csconsole.capabilities import plugins
        from csconsole.engine.engine import Engine

        self.prepare()
        resources.lock.supervisor = launch.supervisor if launch else None
        if not resources.lock.acquire():
            return None
        with ExitStack() as undo:
            undo.callback(resources.lock.release)
            # The engine has its own connections, so that a console's query never holds up a worker.
            store = undo.enter_context(closing(Store.of(resources.config)))
            store.database.checks_clock = True  # before it takes anything over
            self.engine = Engine(
                resources.lock,
                store,
                resources.live_config,
                resources.pipelines,
                resources.providers,
                plugins(partial(_run_canary, start_simulator=resources.start_simulator)),
                fire_schedules=fire_schedules,
                death=launch.death if launch else None,
                queues=queues,
            )
            undo.pop_all()
        keep_handlers_from_forks()
        self.engine.start()
        return self.engine

    def stop(self, grace_seconds: float | None = None) -> None:
        """Let the steps in flight finish, and hand the jobs back."""
        if self.child:
            self.child.stop()
        if not (engine := self.engine):
            return
        engine.stop(grace_seconds)
        self.engine = None
        # Keep the lock while a step is running, so that no other engine starts its job again.
        if not engine.runtime.acts.running and not engine.busy:
            self._resources.lock.release()
        if engine.is_quiet():
            engine.runtime.store.close()

    def drained_by_another(self, queues: Sequence[str] = ()) -> bool:
        """Whether the engine that is alive has nothing left that it could do."""
        config = self._resources.config

        def drained(sql: Sql) -> bool:
            engines = processes.living(sql, processes.ENGINE)
            held_by = {cap_condition(config, config.day_of(time.time())), BATCH}
            held_by.update(name for name in queue.awaited(sql) if name.startswith((GONE, ACCOUNT)))
            if not engines:
                return False
            if not config.cluster:
                has_jobs = draining.has_work(sql, engines[-1]["id"], held_by)
            else:
                has_jobs = draining.queues_have_work(
                    sql, config, own := queues or [DEFAULT_QUEUE], held_by
                )
                if draining.batches_are_others(sql, config, own):
                    return not has_jobs
            return not (
                has_jobs
                or any(batch["state"] != BatchState.MISSING for batch in batches.unended(sql))
                or backlogs.any_may_go(sql)
            )

        return self._resources.store.read(drained)

    def run(
        self,
        pipeline: str,
        input: object,
        site: str | None = None,
        dry_run: bool = False,
        on_stored: Callable[[Step], None] = lambda step: None,
    ) -> int:
        """Run one job here and now, and return its id. Ctrl+C cancels it."""
        from csconsole.engine.direct import run_to_the_end
        from csconsole.engine.services.database_watch import DatabaseWatch

        self._resources.may_change_directory = True
        job = new_job(self._resources.pipelines, pipeline, input, site)
        self._resources.pipelines.check_site(self._resources.config, pipeline, job.site)
        require_key(self._resources.config)
        os.chdir(self._resources.config.folder)
        with self.directly(self._resources.pipelines) as runtime:
            runtime.on_stored = on_stored
            job_id, _ = self._resources.write(
                queue.add, time.time(), replace(job, dry_run=dry_run), runtime.process_id
            )
            # Off the main thread, so that Ctrl+C cannot land in the middle of a commit.
            worker = threading.Thread(target=run_to_the_end, args=(runtime, job_id), daemon=True)
            worker.start()
            database = DatabaseWatch(runtime)
            while worker.is_alive() and not database.look():
                worker.join(LOOK_SECONDS)
            if database.error:
                database.finish(runtime.config.latest.engine.grace_seconds)
                raise database.error
        return job_id

    def experiment(
        self,
        plan: "Plan[R]",
        on_progress: "OnProgress" = lambda done, total: None,
        stop: threading.Event | None = None,
    ) -> R:
        """Carry it out here. After `stop` it waits for the calls in flight."""
        from csconsole.experiments.running import run

        return run(self._resources, self.directly, plan, on_progress, stop or threading.Event())

    def experiment_in_child(
        self, plan: "Plan[R]", on_progress: "OnProgress", stop: threading.Event
    ) -> R:
        """For a console, which outlives an edit of the code, and must outlive its crash."""
        result: R = call_in_child(
            _run_plan,
            *(self._resources.config.path, plan, self._resources.start_simulator),
            environment=environment_without_dotenv(),
            on_news=lambda counts: on_progress(*counts),
            stop=stop,
        )
        return result

    @contextmanager
    def directly(
        self, pipelines: Pipelines, config: LiveConfig | None = None
    ) -> Iterator["Runtime"]:
        """Let this process run jobs and model calls beside the engine, under the same caps."""
        from csconsole.capabilities import gateway
        from csconsole.engine.services.heartbeat import Heartbeat

        resources = self._resources
        # This fails early, naming the engine, if a frozen one has the lock.
        resources.write(lambda sql: None)
        heartbeat = Heartbeat(
            processes.DIRECT,
            resources.store,
            config or resources.live_config,
            pipelines,
            resources.providers,
            gateway,
        )
        heartbeat.start()
        try:
            yield heartbeat.runtime
        finally:
            heartbeat.leave()

    def _require_own_config(self) -> None:
        if self._resources.read_only:
            raise Refused("This is read-only, so it cannot host the engine.")
        if error := self._resources.borrowed_for:
            raise BadInput(error)

    def _require_same_database(self) -> None:
        """Otherwise a standby would take over an empty one."""
        if "store" in vars(self._resources) and self._resources.store.is_gone():
            from csconsole.engine.services.database_watch import error_for

            raise error_for(self._resources.store.name)


class SupervisedEngine(threading.Thread):
    """The engine as the child of a console, supervised from a thread."""

    def __init__(self, config: Path) -> None:
        super().__init__(name="supervisor", daemon=True)
        self.error: BadInput | Refused | None = None  # why it has ended by itself
        self.has_ended = False
        self._settled = threading.Event()
        self._supervisor = Supervisor(
            ["-c", str(config), "--daemon"],
            environment_without_dotenv(),
            on_ready=lambda _: self._settled.set(),
            under_console=True,
        )

    def run(self) -> None:
        try:
            ending = self._supervisor.run()
        except OSError as error:
            ending = Exit(1, f"Cannot start the engine: {error.strerror}.")
        if ending.error:
            self.error = _ERRORS.get(ending.code, Refused)(ending.error)
        self.has_ended = True
        self._settled.set()

    def start_and_wait(self) -> bool:
        """False if another engine came first."""
        self.start()
        self._settled.wait()
        if error := self.error:
            self.error = None
            raise error
        return not self.has_ended

    def stop(self) -> None:
        self._supervisor.stop()
        self.join()

    def kill(self) -> None:
        self._supervisor.kill()
        self.join(1)


def _run_plan(parent: Parent, config: Path, plan: "Plan[R]", start_simulator: StartSimulator) -> R:
    with closing(Resources(config, start_simulator=start_simulator)) as resources:
        return Hosting(resources).experiment(plan, lambda *counts: parent.tell(counts), parent.stop)


def _run_canary(parent: Parent, config: Path, role: str, start_simulator: StartSimulator) -> None:
    from csconsole.experiments.canaries import Canaries

    with closing(Resources(config, start_simulator=start_simulator)) as resources:
        Hosting(resources).experiment(Canaries(resources).plan(role), stop=parent.stop)
