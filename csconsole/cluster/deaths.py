"""Frees the jobs of a machine that has died.

The database shows that it is silent, and it must also fail to answer through Temporal. Otherwise a
restart of the database would take every lease from machines that are well. Temporal is asked only
then, since each question is billed.
"""

import asyncio
import time
from contextlib import suppress

from csconsole.cluster.temporal import Temporal
from csconsole.engine.runtime import Runtime
from csconsole.engine.services.heartbeat import LONGEST_RENEWAL_SECONDS
from csconsole.engine.takeover import retire_engine
from csconsole.store import cluster, processes
from csconsole.store.cluster import Machine
from csconsole.store.sql import Sql, Unavailable

LOOK_SECONDS = 0.5
# After an outage of the database, this is the time that a machine has to renew its lease.
GRACE_SECONDS = 1.5


def is_overdue(machine: Machine, lease_seconds: float) -> bool:
    """Whether it has missed a whole renewal, which is reason enough to ask after it."""
    now = time.time()
    is_late = now - machine.renewed_at > 2 * LONGEST_RENEWAL_SECONDS
    return is_late or machine.is_silent(now, lease_seconds)


async def watch_machines(runtime: Runtime, temporal: Temporal) -> None:
    watching: dict[int, asyncio.Task[None]] = {}
    try:
        while True:
            watching = {number: task for number, task in watching.items() if not task.done()}
            with suppress(Unavailable):
                for machine in await asyncio.to_thread(runtime.store.peek, cluster.living):
                    is_new = machine.id not in watching and machine.id != runtime.process_id
                    if is_new and is_overdue(machine, runtime.config.latest.engine.lease_seconds):
                        watch = _watch(runtime, temporal, machine)
                        watching[machine.id] = asyncio.create_task(watch)
            await asyncio.sleep(LOOK_SECONDS)
    finally:
        for task in watching.values():
            task.cancel()


async def _watch(runtime: Runtime, temporal: Temporal, seen: Machine) -> None:
    left = seen.renewed_at + runtime.config.latest.engine.lease_seconds - time.time()
    give_up_at = time.monotonic() + max(left, GRACE_SECONDS)
    with suppress(Exception):  # If Temporal is away too, the machine stays in doubt.
        if await temporal.machine_answers(seen.id):
            await asyncio.sleep(temporal.heartbeat_seconds)
            return
    with suppress(Unavailable):
        while True:
            last = await asyncio.to_thread(runtime.store.peek, cluster.one, seen.id)
            if not (last and last.renewed_at == seen.renewed_at):
                return
            if time.monotonic() >= give_up_at:
                await asyncio.to_thread(runtime.store.write, _expire, runtime, seen)
                return
            await asyncio.sleep(LOOK_SECONDS)


def _expire(sql: Sql, runtime: Runtime, seen: Machine) -> None:
    last = cluster.one(sql, seen.id)
    if last and last.renewed_at == seen.renewed_at:
        process = processes.by_id(sql, seen.id)
        retire_engine(sql, time.time(), runtime.config.latest, process, "fell silent")
