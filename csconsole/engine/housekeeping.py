"""The engine's slow chores: owners that have died, and outputs that have grown old."""

import os
import time

from csconsole.engine.runtime import Runtime
from csconsole.store import outbox, processes, retention, signals, tallies
from csconsole.store.sql import Sql
from csconsole.watch.drift import SMALLEST_BASELINE

PRUNE_EVERY_SECONDS = 3600


class Housekeeping:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # By process: its last renewal, and when we first saw that. Our own clock cannot jump.
        self._renewals: dict[int, tuple[float, float]] = {}
        self._prune_at = 0.0

    def tick(self) -> None:
        self.expire_leases()
        if self._runtime.clock.now() >= self._prune_at:
            self._prune()

    def expire_leases(self) -> None:
        runtime, now = self._runtime, self._runtime.clock.now()
        config, known = runtime.config.latest, self._renewals
        self._renewals = {}
        for process in runtime.store.peek(processes.living, processes.DIRECT):
            renewed_at, seen_at = known.get(process["id"], (None, now))
            if renewed_at != process["renewed_at"]:
                seen_at = now
            self._renewals[process["id"]] = process["renewed_at"], seen_at
            gone = not _exists(process["pid"])
            if gone or now - seen_at > config.engine.lease_seconds:
                runtime.persist(processes.expire, process, config.retry.max_attempts, gone)

    def _prune(self) -> None:
        """One batch a tick, so that jobs never queue behind a long transaction."""
        runtime = self._runtime
        before = time.time() - runtime.config.latest.engine.keep_outputs_days * 86_400
        if runtime.store.persist(retention.prune, before) < retention.BATCH:
            runtime.persist(_prune_watching, before)
            self._prune_at = runtime.clock.now() + PRUNE_EVERY_SECONDS


def _prune_watching(sql: Sql, now: float, before: float) -> None:
    outbox.prune(sql, now)
    tallies.prune(sql)
    signals.prune(sql, before, SMALLEST_BASELINE)


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
