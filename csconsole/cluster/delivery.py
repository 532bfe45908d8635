"""Leases the next jobs to the machines that have free workers, and has Temporal take them there."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from csconsole.engine.isolation import Isolation
from csconsole.engine.runtime import Runtime
from csconsole.store import cluster
from csconsole.store.cluster import Machine
from csconsole.store.sql import Sql
from csconsole.values.records import Lease
from csconsole.values.states import ProcessState

LOOK_SECONDS = 1.0
# A machine's heartbeat lists a run well within this time.
REDELIVER_SECONDS = 3.0


@dataclass(frozen=True)
class Assignment:
    machine_id: int
    lease: Lease
    pipeline: str
    is_isolated: bool


class Delivery:
    def __init__(
        self, runtime: Runtime, send: Callable[[Assignment], None], can_send: Callable[[], bool]
    ) -> None:
        """`send` may fail silently, since whatever has not arrived is sent again."""
        self._runtime = runtime
        self._send, self._can_send = send, can_send
        self._isolation = Isolation(runtime)
        self._woken = threading.Event()
        self._looked_at = 0.0
        self._machine_ids: set[int] = set()
        self._unseen_since: dict[Lease, float] = {}

    def wait(self) -> None:
        self._woken.wait(LOOK_SECONDS)

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        pass

    def tick(self) -> None:
        self._woken.clear()
        if not self._can_send():
            return
        for assignment in self._runtime.persist(self._lease):
            self._send(assignment)
        if time.monotonic() - self._looked_at >= LOOK_SECONDS:
            self._looked_at = time.monotonic()
            for assignment in self._runtime.store.read(self._overdue):
                self._send(assignment)

    def _lease(self, sql: Sql, now: float) -> list[Assignment]:
        """The least loaded machine is served first. Which job it gets is decided as ever."""
        config, machines = self._runtime.config.latest, cluster.living(sql)
        ids = {machine.id for machine in machines}
        self._isolation.refresh(sql, after_a_death=not self._machine_ids <= ids)
        self._machine_ids = ids
        busy = Counter(cluster.busy_workers(sql))
        ready = [each for each in machines if each.takes_jobs(now, config.engine.lease_seconds)]
        assignments: list[Assignment] = []
        while free := [each for each in ready if busy[each.id] < each.workers]:
            machine = min(free, key=lambda each: busy[each.id] / each.workers)
            job = self._isolation.lease_next(sql, now, machine.id, machine.can_run(config))
            if job is None:
                ready.remove(machine)
                continue
            owner = self._where_its_act_ran(sql, job.lease, machine, machines)
            busy[owner] += 1
            assignments.append(Assignment(owner, job.lease, job.pipeline, job.isolated))
        return assignments

    def _where_its_act_ran(
        self, sql: Sql, lease: Lease, chosen: Machine, machines: list[Machine]
    ) -> int:
        """Only that machine can see whether an action in doubt has ended. Any other holds it."""
        name = lease.fence > 1 and cluster.machine_in_doubt(sql, lease.job_id)
        if name and name != chosen.name:
            for machine in machines:
                if machine.name == name and machine.state == ProcessState.RUNNING:
                    cluster.hand_to(sql, lease, machine.id)
                    return machine.id
        return chosen.id

    def _overdue(self, sql: Sql) -> list[Assignment]:
        """Temporal may have been away, or lost its state, or the last services may have died."""
        now, before, assignments = time.monotonic(), self._unseen_since, []
        self._unseen_since = {}
        for machine in cluster.living(sql):
            for job in cluster.leased_to(sql, machine.id):
                if job["id"] in machine.job_ids:
                    continue
                lease = Lease(job["id"], job["fence"])
                self._unseen_since[lease] = before.get(lease, now)
                if now - self._unseen_since[lease] >= REDELIVER_SECONDS:
                    self._unseen_since[lease] = now
                    is_isolated = self._isolation.isolates(lease, job["pipeline"])
                    assignments.append(Assignment(machine.id, lease, job["pipeline"], is_isolated))
        return assignments
