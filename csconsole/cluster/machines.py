"""A cluster's machines, as the operator sees them, and the reload of them all."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from csconsole.config import Config
from csconsole.errors import BadInput, Refused
from csconsole.store import cluster, reloads
from csconsole.store.database import Store
from csconsole.values.states import ProcessState
from csconsole.watch.alarm_kinds import TEMPORAL

POLL_SECONDS = 0.1


@dataclass(frozen=True)
class MachineRow:
    id: int
    host: str
    pid: int
    state: str  # running, starting, no Temporal, stopping, silent or dead
    queues: list[str]
    workers: int
    busy: int
    code: str | None
    has_services: bool
    seen_at: float


def machine_rows(machines: list[cluster.Machine], now: float, config: Config) -> list[MachineRow]:
    return [
        MachineRow(
            *(each.id, each.host, each.pid, _state(each, now, config), each.queues),
            *(each.workers, len(each.job_ids), each.code, each.has_services, each.renewed_at),
        )
        for each in machines
    ]


def _state(machine: cluster.Machine, now: float, config: Config) -> str:
    if machine.state == ProcessState.DIED:
        return "dead"
    if machine.is_silent(now, config.engine.lease_seconds):
        return "silent"
    if machine.state == ProcessState.RUNNING and not machine.is_serving:
        return "no Temporal" if TEMPORAL in machine.troubles else "starting"
    return machine.state


def reload_all(store: Store, lease_seconds: float, on_waiting: Callable[[int], None]) -> str:
    """Each machine tests the code on its own disk. Returns the versions that they then run."""

    def awake() -> list[cluster.Machine]:
        living = store.peek(cluster.living)
        return [each for each in living if not each.is_silent(time.time(), lease_seconds)]

    asked = awake()
    last_id = max((machine.id for machine in asked), default=0)
    request = store.write(reloads.ask, time.time(), last_id)
    old_seen_at, said = time.monotonic(), False
    while True:
        if error := store.peek(reloads.refusal_of, request):
            raise BadInput(f"{error}\nThat machine keeps the code that it has.")
        machines = awake()
        old = [machine for machine in machines if machine.id <= last_id]
        new = [machine for machine in machines if machine.id > last_id and machine.code]
        if not old and len(new) >= len(asked):
            return ", ".join(sorted({str(machine.code) for machine in new}))
        if old:
            old_seen_at = time.monotonic()
        elif time.monotonic() - old_seen_at > reloads.LOADING_SECONDS:
            raise Refused(f"{len(new)} of {len(asked)} machines came back. See `csconsole status`.")
        jobs = sum(
            len(machine.job_ids) for machine in old if machine.state == ProcessState.STOPPING
        )
        if jobs and not said:
            on_waiting(jobs)
            said = True
        time.sleep(POLL_SECONDS)
