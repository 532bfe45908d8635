"""The engine's occasional tasks: what dead processes have left, and pruning old data."""

import time

from csconsole.engine.runtime import Runtime
from csconsole.engine.services.pruning import Pruning
from csconsole.store import processes
from csconsole.store.operator import uploads
from csconsole.system.process_tree import is_alive

PARTS_A_TICK = 5


class Housekeeping:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # By process: its last renewal, and when we first saw it by our own clock, which cannot
        # jump.
        self._renewals: dict[int, tuple[float, float]] = {}
        self._pruning = Pruning(runtime, is_alive)

    def tick(self) -> None:
        self.expire_leases()
        self._finish_uploads()
        self._pruning.tick()

    def _finish_uploads(self) -> None:
        runtime = self._runtime
        for _ in range(PARTS_A_TICK):
            if not (upload_id := runtime.store.peek(uploads.abandoned, time.time())):
                return
            runtime.persist(uploads.queue_part, upload_id, by_command=False)

    def expire_leases(self) -> None:
        runtime, now = self._runtime, self._runtime.clock.now()
        config, known = runtime.config.latest, self._renewals
        self._renewals = {}
        # It waits for the server, because it also runs while the engine starts.
        for process in runtime.store.retrying_reads.peek(processes.others, runtime.process_id):
            if runtime.machine and process["member"]:  # Temporal watches those.
                continue
            renewed_at, seen_at = known.get(process["id"], (None, now))
            if renewed_at != process["renewed_at"]:
                seen_at = now
            self._renewals[process["id"]] = process["renewed_at"], seen_at
            is_local = processes.is_local(runtime.store.database.machine, process)
            gone = is_local and not is_alive(process["pid"])
            if gone or now - seen_at > config.engine.lease_seconds:
                runtime.persist(processes.expire, process, config.retry.max_attempts, gone)
