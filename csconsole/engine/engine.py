"""The engine: the scheduler, the workers and the watchdog, started and stopped as one."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from csconsole.config.live import STAYS_IN_FORCE, LiveConfig
from csconsole.config.settings import DEFAULT_QUEUE
from csconsole.engine.pipelines.registry import BUILT_IN_PREFIX, Pipelines
from csconsole.engine.plugins import Membership, Plugins
from csconsole.engine.pool import Pool, Workers
from csconsole.engine.retraction import Retractor
from csconsole.engine.services import alarms
from csconsole.engine.services.database_watch import DatabaseWatch
from csconsole.engine.services.dispatcher import lasting_conditions
from csconsole.engine.services.heartbeat import Heartbeat
from csconsole.engine.services.service import Monitored, Service
from csconsole.engine.shared_services import SharedServices
from csconsole.engine.supervision.link import Death
from csconsole.engine.takeover import release_what_fits_now, take_over
from csconsole.llm.providers.connections import Providers
from csconsole.store import cluster, draining, events, processes
from csconsole.store import conditions as stored
from csconsole.store.database import Store
from csconsole.store.sql import Corrupt, Sql, Unavailable
from csconsole.store.sqlite.engine_lock import EngineLock
from csconsole.text import count
from csconsole.values.records import BATCH
from csconsole.watch.alarm_kinds import LINKS, TOPICS

LOCK_HEARTBEAT_SECONDS = 0.5
# Jobs depend on these threads, so the engine needs a restart when one of them stalls.
VITAL = {"watchdog", "heartbeats", "dispatcher", "delivery", "scheduler"}


class Engine:
    """Make one only while holding `lock`. It takes over its predecessor's jobs at once."""

    def __init__(
        self,
        lock: EngineLock,
        store: Store,
        config: LiveConfig,
        pipelines: Pipelines,
        providers: Providers,
        plugins: Plugins,
        *,
        fire_schedules: bool = True,
        death: Death | None = None,
        queues: Sequence[str] = (),
    ) -> None:
        self.lock_lost = False
        self._lock, self._providers, self._fire_schedules = lock, providers, fire_schedules
        self._shown_pid = lock.supervisor or os.getpid()
        self._plugins = plugins
        joining = None
        join_cluster = plugins.cluster(config.latest) if config.latest.cluster else None
        if join_cluster:
            names = [*pipelines.names, BUILT_IN_PREFIX]
            joining = cluster.Joining(self._shown_pid, list(queues or [DEFAULT_QUEUE]), names)
        else:
            store.write(take_over, time.time(), config.latest, pipelines.code, death)
        release_what_fits_now(store, pipelines)
        self._heartbeat = Heartbeat(
            processes.ENGINE, store, config, pipelines, providers, plugins.gateway, joining
        )
        self.runtime = runtime = self._heartbeat.runtime
        self.batches = runtime.batches = plugins.batches(runtime)
        runtime.cheaper = cache(plugins.cheaper)
        self.database = DatabaseWatch(runtime)
        self._member: Membership | None = None
        self._shared: SharedServices | None = None
        self.pool: Workers
        if join_cluster:
            self._member = join_cluster(runtime, self._new_shared_services, death)
            self.pool = self._member.workers
        else:
            self.pool = pool = Pool(runtime)
            self._shared = self._new_shared_services(pool.nudge)
        self._retractor = Retractor(runtime)
        self._followed = config.latest
        self._reported_config: tuple[str | None, list[str]] | None = None
        self._alarms = alarms.Alarms(runtime, self.pool, self._monitored)
        self._heartbeat.heartbeats, self._heartbeat.monitored = self._heartbeats, self._monitored
        self._heartbeat.services += [
            Service("pulse", LOCK_HEARTBEAT_SECONDS, self._write_lock_heartbeat),
            Service("config", 0.5, self._follow_config),
            Service("upkeep", 1.0, self._keep_up),
            Service("alarms", alarms.LOOK_SECONDS, self._alarms.tick),
        ]

    def start(self) -> None:
        runtime, config = self.runtime, self.runtime.config.latest
        os.chdir(config.folder)
        runtime.config.keep_copy()
        simulated = " The provider is simulated." if config.provider.simulated else ""
        process = runtime.machine or f"pid {os.getpid()}"
        facts = f"{process}, {count(runtime.workers, 'worker')}"
        message = f"The engine started ({facts}, code {runtime.pipelines.version(config)})."
        runtime.persist(events.add, "engine", message + simulated)
        if self._shared:
            runtime.client.breaker.restore()
            self.pool.isolation.start()
            self._shared.start()
            self.batches.start()
        if self._member:
            self._member.start()
        self._heartbeat.start()
        self.pool.follow_config()

    @property
    def shared(self) -> SharedServices | None:
        """None while another machine of the cluster has them."""
        return self._member.shared if self._member else self._shared

    @property
    def services(self) -> list[Service]:
        return [*self._heartbeat.services, *(shared.services if (shared := self.shared) else ())]

    @property
    def busy(self) -> int:
        """How many jobs are being run."""
        return sum(run is not None for run in self.pool.runs.values())

    def is_drained(self) -> bool:
        """Whether every job has ended, or is held by a pause, a cap, a model or quarantine."""
        runtime = self.runtime
        held_by = lasting_conditions(runtime) | {BATCH}

        def has_work(sql: Sql) -> bool:
            if self._member:
                return self._member.has_work(sql, held_by)
            return self.batches.has_work(sql) or draining.has_work(sql, runtime.process_id, held_by)

        return not runtime.store.read(has_work)

    def is_responsive(self) -> bool:
        """Whether the threads that jobs depend on all do their work."""
        return VITAL.isdisjoint(self._alarms.stalled)

    def flush_alerts(self) -> None:
        """Try every pending alert once. It waits for the services, up to their time limit."""
        if shared := self.shared:
            shared.alerts.flush()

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
        if self._member:
            self._member.leave()
        if self._shared:
            self._shared.stop()
        self._heartbeat.leave()

    def is_quiet(self) -> bool:
        """After `stop`: whether no thread is left that could still use the store."""
        give_up_at = time.monotonic() + 0.5
        while self.pool.runs and not self.busy and time.monotonic() < give_up_at:
            time.sleep(0.005)
        ended = all(service.join(give_up_at) for service in self.services)
        ended = ended and self.batches.join(give_up_at)
        return ended and not self.pool.runs and not self.runtime.watchdog.stuck()

    def _new_shared_services(
        self, on_work: Callable[[], None], are_ours: Callable[[], bool] = lambda: True
    ) -> SharedServices:
        shared = SharedServices(
            self.runtime,
            self._providers,
            fire_schedules=self._fire_schedules,
            shown_pid=self._shown_pid,
            is_responsive=self.is_responsive,
            on_work=on_work,
            are_ours=are_ours,
        )
        for add_to in self._plugins.scheduled_services if self._fire_schedules else ():
            add_to(self.runtime, shared)
        return shared

    def _monitored(self) -> list[Monitored]:
        return [*self._heartbeat.services, *(shared.monitored if (shared := self.shared) else ())]

    def _keep_up(self) -> None:
        if self._member:
            self._member.tick()
        self.pool.isolation.tick()
        self._retractor.tick()

    def _heartbeats(self) -> dict[str, Any]:
        workers = [
            {
                "worker": number,
                **(run.job.heartbeat(run.worker.step, run.worker.progress_at) if run else {}),
            }
            for number, run in self.pool.runs.items()
        ]
        beats = {"workers": workers, "stuck": self.runtime.watchdog.stuck()}
        return {**beats, "cluster": self._member.heartbeat()} if self._member else beats

    def _write_lock_heartbeat(self) -> None:
        is_ours = self._lock.beat(self.runtime.store.trouble)
        if not self.database.look() and not is_ours:
            self.lock_lost = True
            self.runtime.stopping.set()

    def _follow_config(self) -> None:
        live = self.runtime.config
        old, config = self._followed, live.current()
        live.keep_copy()
        if shared := self.shared:
            shared.follow_config(config)
        if config is not old:
            self._followed = config
            self.runtime.client.breaker.follow(old, config)
            self.pool.follow_config()
            self.runtime.persist(events.add, "config", "The edited config is in force.")
            self._reported_config = None
        if (state := (live.error, live.needs_restart)) != self._reported_config:
            self.runtime.persist(self._report_config, *state)
            self._reported_config = state

    def _report_config(
        self, sql: Sql, now: float, error: str | None, needs_restart: list[str]
    ) -> None:
        conditions, config = self.runtime.conditions, self.runtime.config.latest
        for name in (row["name"] for row in stored.current(sql)):
            family, _, site = name.partition(":")
            if family in (TOPICS, LINKS) and config.site(site).studio is None:
                stored.clear(sql, now, name, f"The studio no longer writes for {site}.")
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
