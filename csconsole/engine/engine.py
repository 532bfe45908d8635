"""The engine: the scheduler, the workers and the watchdog, started and stopped as one."""

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from csconsole.config.live import STAYS_IN_FORCE, LiveConfig
from csconsole.engine.batches.batch_service import BatchService
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.pool import Pool
from csconsole.engine.retraction import Retractor
from csconsole.engine.services import alarms, retirements
from csconsole.engine.services.alerts import AlertSender
from csconsole.engine.services.database_watch import DatabaseWatch
from csconsole.engine.services.dispatcher import Dispatcher
from csconsole.engine.services.heartbeat import Heartbeat
from csconsole.engine.services.housekeeping import Housekeeping
from csconsole.engine.services.pinger import Pinger
from csconsole.engine.services.service import Monitored, Service
from csconsole.engine.supervision.link import Death
from csconsole.engine.takeover import pipelines_now_there, take_over
from csconsole.llm.providers.connections import Providers
from csconsole.records import BATCH
from csconsole.store import conditions, events, processes
from csconsole.store.database import Store
from csconsole.store.jobs import missing_pipelines, queue
from csconsole.store.sql import Corrupt, Sql, Unavailable
from csconsole.store.sqlite.engine_lock import EngineLock

if TYPE_CHECKING:
    from csconsole.engine.services.scheduler import Scheduler

LOCK_HEARTBEAT_SECONDS = 0.5
# Jobs depend on these threads, so the engine needs a restart when one of them stalls.
VITAL = {"watchdog", "heartbeats", "dispatcher", "scheduler"}


class Engine:
    """Make one only while holding `lock`. It takes over its predecessor's jobs at once."""

    def __init__(
        self,
        lock: EngineLock,
        store: Store,
        config: LiveConfig,
        pipelines: Pipelines,
        providers: Providers,
        *,
        fire_schedules: bool = True,
        death: Death | None = None,
    ) -> None:
        self.lock_lost = False
        self._lock = lock
        store.write(take_over, time.time(), config.latest, pipelines.code, death)
        if found := pipelines_now_there(store, pipelines):
            store.write(missing_pipelines.release, time.time(), found)
        self._heartbeat = Heartbeat(processes.ENGINE, store, config, pipelines, providers)
        self.runtime = self._heartbeat.runtime
        self.batches = self.runtime.batches = BatchService(self.runtime)
        self.database = DatabaseWatch(self.runtime)
        self.pool = Pool(self.runtime)
        self._dispatcher = Dispatcher(self.runtime, self.pool)
        self._housekeeping = Housekeeping(self.runtime)
        self._retractor = Retractor(self.runtime)
        self._followed = (config.latest, 0)
        self._reported_config: tuple[str | None, list[str]] | None = None
        self.scheduler: Scheduler | None = None
        if fire_schedules:
            from csconsole.engine.services import scheduler

            self.scheduler = scheduler.Scheduler(self.runtime)
        self._heartbeat.heartbeats = self._heartbeats
        self.services = self._heartbeat.services
        self.services += [
            Service("pulse", LOCK_HEARTBEAT_SECONDS, self._write_lock_heartbeat),
            Service("dispatcher", self._dispatcher, self._dispatcher.tick),
            Service("config", 0.5, self._follow_config),
            Service("housekeeping", 1.0, self._keep_house),
        ]
        self._alert_sender = AlertSender(
            self.runtime, fire_schedules, lock.supervisor or os.getpid()
        )
        self.services += [
            Service("alerts", alarms.LOOK_SECONDS, self._alert_sender.tick),
            Service("ping", alarms.LOOK_SECONDS, Pinger(self.runtime, self.is_responsive).tick),
        ]
        watched: list[Monitored] = [*self.services, *([self.scheduler] if self.scheduler else [])]
        self._alarms = alarms.Alarms(self.runtime, self.pool, watched, fire_schedules)
        self.services.append(Service("alarms", alarms.LOOK_SECONDS, self._alarms.tick))
        self._heartbeat.monitored = [*watched, self.services[-1]]
        # This one is not monitored, since it may have to wait for minutes on a silent provider.
        task = retirements.Retirements(self.runtime, providers).tick
        self.services.append(Service("retirements", retirements.TICK_SECONDS, task))

    def start(self) -> None:
        runtime, config = self.runtime, self.runtime.config.latest
        os.chdir(config.folder)
        runtime.config.keep_copy()
        simulated = " The provider is simulated." if config.provider.simulated else ""
        facts = f"pid {os.getpid()}, {config.engine.workers} workers"
        message = f"The engine started ({facts}, code {runtime.pipelines.version(config)})."
        runtime.persist(events.add, "engine", message + simulated)
        self._housekeeping.expire_leases()
        runtime.client.breaker.restore()
        self.pool.isolation.start()
        if self.scheduler:
            self.scheduler.follow(config)
        self._heartbeat.start()
        self.batches.start()
        self.pool.follow_config()

    @property
    def busy(self) -> int:
        """How many jobs are being run."""
        return sum(run is not None for run in self.pool.runs.values())

    def is_drained(self) -> bool:
        """Whether every job has ended, or is held by a pause, a cap, a model or quarantine."""
        held_by = self._dispatcher.lasting_conditions() | {BATCH}

        def has_work(sql: Sql) -> bool:
            owner = self.runtime.process_id
            return queue.has_work(sql, owner, held_by) or self.batches.has_work(sql)

        return not self.runtime.store.read(has_work)

    def is_responsive(self) -> bool:
        """Whether the threads that jobs depend on all do their work."""
        return VITAL.isdisjoint(self._alarms.stalled)

    def flush_alerts(self) -> None:
        """Try every pending alert once. It waits for the services, up to their time limit."""
        self._alert_sender.flush()

    def begin_stopping(self) -> None:
        """Admit nothing more. Each job is handed back as soon as its step in flight is stored."""
        if self.runtime.stopping.is_set():
            return
        self.runtime.stopping.set()
        self.pool.wake_all()
        with suppress(Unavailable, Corrupt):
            self.runtime.store.write(processes.begin_stopping, self.runtime.process_id)

    def stop(self, grace_seconds: float | None = None) -> None:
        """Wait for the steps in flight, but no longer than the grace period.

        A step may still be running afterwards, so the caller decides when to release the lock. Each
        `act` holds an ActLock, from which the next engine learns whether it has ended.
        """
        if grace_seconds is None:
            grace_seconds = self.runtime.config.latest.engine.grace_seconds
        give_up_at = time.monotonic() + grace_seconds
        self.begin_stopping()
        while not self.database.look() and self.busy and time.monotonic() < give_up_at:
            time.sleep(0.02)
        self.batches.finish_creating(give_up_at)
        if self.database.error:  # no step can be stored, so only the acts are worth waiting for
            self.database.finish(give_up_at - time.monotonic())
        elif not self.runtime.store.trouble:  # A thread that spins may be why it is stopping.
            self.pool.isolation.tick()
        self._heartbeat.leave()
        # Stopping it waits for its thread, which may be waiting for the database.
        if self.scheduler and not (self.database.error or self.runtime.store.trouble):
            self.scheduler.stop()

    def is_quiet(self) -> bool:
        """After `stop`: whether no thread is left that could still use the store."""
        give_up_at = time.monotonic() + 0.5
        while self.pool.runs and not self.busy and time.monotonic() < give_up_at:
            time.sleep(0.005)
        ended = all(service.join(give_up_at) for service in self.services)
        ended = ended and self.batches.join(give_up_at)
        return ended and not self.pool.runs and not self.runtime.watchdog.stuck()

    def _keep_house(self) -> None:
        self.pool.isolation.tick()
        self._housekeeping.tick()
        self._retractor.tick()

    def _heartbeats(self) -> dict[str, Any]:
        workers = [
            {"worker": number, **(run.job.heartbeat(run.step, run.progress_at) if run else {})}
            for number, run in self.pool.runs.items()
        ]
        return {"workers": workers, "stuck": self.runtime.watchdog.stuck()}

    def _write_lock_heartbeat(self) -> None:
        is_ours = self._lock.beat(self.runtime.store.trouble)
        if not self.database.look() and not is_ours:
            self.lock_lost = True
            self.runtime.stopping.set()

    def _follow_config(self) -> None:
        live = self.runtime.config
        (old, jumps), config = self._followed, live.current()
        live.keep_copy()
        if config is not old or jumps != self._dispatcher.clock_jumps:
            self._followed = (config, self._dispatcher.clock_jumps)
            self.runtime.client.breaker.follow(old, config)
            self.pool.follow_config()
            if self.scheduler:
                self.scheduler.follow(config)
            if config is not old:
                self.runtime.persist(events.add, "config", "The edited config is in force.")
        if (state := (live.error, live.needs_restart)) != self._reported_config:
            self.runtime.persist(_report_config, *state)
            self._reported_config = state


def _report_config(sql: Sql, now: float, error: str | None, needs_restart: list[str]) -> None:
    if error:
        conditions.report(sql, now, "config", f"{STAYS_IN_FORCE} {error}", alarm=True)
    else:
        conditions.clear(sql, now, "config", "The config is valid again.")
    if needs_restart:
        message = f"The change to {', '.join(needs_restart)} needs a restart of the engine."
        if needs_restart == ["engine.modules"]:
            message += " `csconsole reload` is enough."
        conditions.report(sql, now, "restart", message, alarm=False)
    else:
        conditions.clear(sql, now, "restart", "The config needs no restart now.")
