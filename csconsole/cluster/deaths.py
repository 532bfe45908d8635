"""Frees the jobs of a machine that has died.

Temporal notices that its heartbeats have stopped, and the database has to agree. Otherwise a
restart of either server would take every lease from machines that are well.
"""

import asyncio
import time
from contextlib import suppress

from csconsole.cluster.temporal import Temporal
from csconsole.engine.runtime import Runtime
from csconsole.engine.takeover import retire_engine
from csconsole.store import cluster, processes
from csconsole.store.cluster import Machine
from csconsole.store.sql import Sql, Unavailable

LOOK_SECONDS = 0.5
# After an outage of the database, this is the time that a machine has to renew its lease.
GRACE_SECONDS = 1.5


async def watch_machines(runtime: Runtime, temporal: Temporal) -> None:
    watching: dict[int, asyncio.Task[None]] = {}
    try:
        while True:
            watching = {number: task for number, task in watching.items() if not task.done()}
            with suppress(Unavailable):
                for machine in await asyncio.to_thread(runtime.store.peek, cluster.living):
                    if machine.id not in watching and machine.id != runtime.process_id:
                        watch = _watch(runtime, temporal, machine.id)
                        watching[machine.id] = asyncio.create_task(watch)
            await asyncio.sleep(LOOK_SECONDS)
    finally:
        for task in watching.values():
            task.cancel()


async def _watch(runtime: Runtime, temporal: Temporal, machine_id: int) -> None:
    with suppress(Exception):  # However it ends, the machine is in doubt.
        await temporal.watch(machine_id)
    with suppress(Unavailable):
        seen = last = await asyncio.to_thread(runtime.store.peek, cluster.one, machine_id)
        if seen is None:
            return
        left = seen.renewed_at + runtime.config.latest.engine.lease_seconds - time.time()
        give_up_at = time.monotonic() + max(left, GRACE_SECONDS)
        while last and last.renewed_at == seen.renewed_at:
            if time.monotonic() >= give_up_at:
                await asyncio.to_thread(runtime.store.write, _expire, runtime, seen)
                return
            await asyncio.sleep(LOOK_SECONDS)
            last = await asyncio.to_thread(runtime.store.peek, cluster.one, machine_id)


def _expire(sql: Sql, runtime: Runtime, seen: Machine) -> None:
    last = cluster.one(sql, seen.id)
    if last and last.renewed_at == seen.renewed_at:
        process = processes.by_id(sql, seen.id)
        retire_engine(sql, time.time(), runtime.config.latest, process, "fell silent")
