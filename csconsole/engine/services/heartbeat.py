"""A process's row in the database: it renews the leases, and carries the heartbeats."""

import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from csconsole.config.live import LiveConfig
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.runtime import NewGatewaySession, Runtime
from csconsole.engine.services.service import Monitored, Service
from csconsole.llm.providers.connections import Providers
from csconsole.store import notes, processes
from csconsole.store.cluster import Joining, where
from csconsole.store.database import Store
from csconsole.store.sql import Corrupt, Sql, Unavailable
from csconsole.store.watch import history
from csconsole.store.witness import Witness
from csconsole.watch.report import note_downtime

HEARTBEAT_SECONDS = 0.5
LONGEST_RENEWAL_SECONDS = 5.0
WATCHDOG_SECONDS = 0.2
# The row lists every worker, so one with thousands is written less often. A cluster delivers a
# run again if the row has not listed it in three seconds, so 2,048 must take less than that.
WORKERS_A_SECOND = 1000


class Heartbeat:
    """Makes this process an owner of jobs and calls. `runtime` is theirs to use until `leave`."""

    def __init__(
        self,
        kind: str,
        store: Store,
        config: LiveConfig,
        pipelines: Pipelines,
        providers: Providers,
        gateway: NewGatewaySession,
        joining: Joining | None = None,
    ) -> None:
        def register(sql: Sql) -> int:
            notes.require_config(sql, config.latest)
            _note_any_gap(sql, time.time(), kind)
            member = json.dumps(vars(joining)) if joining else None
            return processes.register(sql, time.time(), kind, os.getpid(), pipelines.code, member)

        direct = kind == processes.DIRECT
        store.database.checks_clock = True  # Waits, schedules and the day of a cap depend on it.
        store.database.is_only_engine = not (direct or joining)
        process_id = store.write(register)
        machine = where(str(store.database.machine), joining.pid) if joining else None
        self.runtime = Runtime(
            store, config, pipelines, providers.get, gateway, process_id, direct, machine
        )
        self.heartbeats: Callable[[], dict[str, Any]] = dict
        every = min(HEARTBEAT_SECONDS, config.latest.engine.lease_seconds / 4)
        self.services = [
            Service("watchdog", WATCHDOG_SECONDS, self.runtime.watchdog.tick),
            Service("heartbeats", every, self._renew),
        ]
        self.monitored: Callable[[], Sequence[Monitored]] = lambda: self.services
        self._kind = kind
        self._witness = Witness(config.latest)
        self._written: dict[str, Any] | None = None
        self._renewed_at = 0.0

    def start(self) -> None:
        for service in self.services:
            service.start()

    def leave(self) -> None:
        """Stop the services, and hand back whatever is still held. No crash is counted."""
        runtime = self.runtime
        runtime.stopping.set()
        runtime.kill_isolated_runs()
        for service in self.services:
            service.stop()
        give_up_at = time.monotonic() + 1
        for service in self.services:
            service.join(give_up_at)

        def retire(sql: Sql) -> None:
            processes.begin_stopping(sql, runtime.process_id)
            max_attempts = runtime.config.latest.retry.max_attempts
            processes.retire(sql, time.time(), runtime.process_id, max_attempts)

        with suppress(Unavailable, Corrupt):  # the next engine will do it
            runtime.store.write(retire)

    def _renew(self) -> None:
        """An idle process writes rarely, since each write is a sync to disk."""
        runtime, since = self.runtime, time.monotonic() - self._renewed_at
        every = min(LONGEST_RENEWAL_SECONDS, runtime.config.latest.engine.lease_seconds / 4)
        if since < min(every, runtime.workers / WORKERS_A_SECOND):
            return
        if (beats := self.heartbeats()) != self._written or since >= every:
            self._written, self._renewed_at = beats, time.monotonic()
            services = {service.name: service.beat_at for service in self.monitored()}
            at = runtime.persist(self._store_renewal, {**beats, "services": services})
            self._witness.note(at)

    def _store_renewal(self, sql: Sql, now: float, beats: dict[str, Any]) -> float:
        _note_any_gap(sql, now, self._kind)
        processes.renew(sql, now, self.runtime.process_id, beats)
        return now


def _note_any_gap(sql: Sql, now: float, kind: str) -> None:
    """Log a downtime if the engine was frozen, asleep or unable to write, as if it had stopped."""
    if kind == processes.ENGINE:
        note_downtime(sql, now, history.engine_life(sql)[1])
