"""What only a look at all the machines shows: odd code, jobs that none can run, stale alarms."""

import time
from collections import Counter

from csconsole.config import Config
from csconsole.engine.runtime import Runtime
from csconsole.store import cluster, conditions
from csconsole.store.cluster import Machine
from csconsole.store.conditions import ACCOUNT, GONE, OUTAGE
from csconsole.store.jobs import next_job
from csconsole.store.sql import Sql
from csconsole.watch.alarm_kinds import MIXED_CODE, TEMPORAL, UNSERVED

LOOK_SECONDS = 1.0
# A machine's heartbeat lists a trouble well within this time.
STALE_SECONDS = 3.0
_OVER = {
    MIXED_CODE: "All machines have the same code.",
    UNSERVED: "Every job that is ready has a machine that can run it.",
    TEMPORAL: "Every machine reaches Temporal again.",
}


def update(runtime: Runtime) -> None:
    runtime.store.write(_update, time.time(), runtime.config.latest)


def _update(sql: Sql, now: float, config: Config) -> None:
    machines = [each for each in cluster.living(sql) if each.code]
    stored = {row["name"]: row for row in conditions.current(sql)}
    found = {MIXED_CODE: _mixed_code(machines), UNSERVED: _unserved(sql, config, machines)}
    for name, message in found.items():
        if message:
            # A machine that is being restarted is no reason to wake anyone.
            age = now - stored[name]["since"] if name in stored else 0
            alarm = name == UNSERVED and age > config.engine.lease_seconds
            conditions.report(sql, now, name, message, alarm=alarm)
        elif name in stored:
            conditions.clear(sql, now, name, _OVER[name])
    # The machine that reported one of these may have gone, and then cannot clear it.
    held = {trouble for machine in machines for trouble in machine.troubles}
    over = tuple({OUTAGE, GONE, ACCOUNT, TEMPORAL} - held)
    for name, row in stored.items():
        if name.startswith(over) and now - row["since"] > STALE_SECONDS:
            conditions.clear(sql, now, name, _OVER.get(name, "Its calls will be tried again."))


def _mixed_code(machines: list[Machine]) -> str | None:
    versions = Counter(machine.code for machine in machines)
    if len(versions) < 2:
        return None
    ((usual, _),) = versions.most_common(1)
    odd = ", ".join(f"{each.where} has {each.code}" for each in machines if each.code != usual)
    return f"The rest have code {usual}, but {odd}. Deploy the same files everywhere, and reload."


def _unserved(sql: Sql, config: Config, machines: list[Machine]) -> str | None:
    said = []
    for pipeline in sorted({pipeline for _, pipeline in next_job.ready(sql)}):
        if not any(machine.can_run(config)(pipeline) for machine in machines):
            queue = config.queue_of(pipeline)
            is_served = any(queue in machine.queues for machine in machines)
            lack = "has that pipeline" if is_served else f'serves the queue "{queue}"'
            said.append(f"Jobs of {pipeline} wait, since no machine {lack}.")
    return " ".join(said[:3]) or None
