"""What a new engine does about the one before it, and about the code that has changed since."""

import json
import time
from collections.abc import Mapping
from pathlib import Path

from csconsole.config import Config
from csconsole.engine.pipelines.registry import Pipelines
from csconsole.engine.runners.thread import why_not_taken
from csconsole.engine.supervision.link import Death
from csconsole.store import events, processes
from csconsole.store.database import Store
from csconsole.store.jobs import missing_pipelines, queue
from csconsole.store.sql import Row, Sql
from csconsole.store.waits import limits, step_waits
from csconsole.system.process_tree import is_alive
from csconsole.values.states import ProcessState
from csconsole.watch import incidents, kill_switch

HELD_JOBS_A_PAGE = 200


def take_over(
    sql: Sql, now: float, config: Config, code: Mapping[str, str], death: Death | None
) -> None:
    """The lock was free, so any engine that has not signed off is dead."""
    last = processes.last_engine(sql)
    changes = _changes(json.loads(last["code"]), code) if last else None
    if death:
        events.add(sql, now, "restart", f"{death} A new one takes its place.")
    for process in processes.living(sql, processes.ENGINE):
        retire_engine(sql, now, config, process, _how(process, death), changes)
    if changes:
        events.add(sql, now, "code", changes)
    queue.restart_waits_from_the_future(sql, now)
    step_waits.follow_clock(sql, now)
    limits.restart_turns_from_the_future(sql, now)


def join_cluster(sql: Sql, now: float, config: Config, own_id: int, death: Death | None) -> None:
    """It follows the engines that ran alone, and those of this machine that have ended."""
    if death:
        events.add(sql, now, "restart", f"{death} A new one takes its place.")
    for process in processes.living(sql, processes.ENGINE):
        has_ended = processes.is_local(sql.machine, process) and not is_alive(process["pid"])
        if process["id"] != own_id and (has_ended or not process["member"]):
            retire_engine(sql, now, config, process, _how(process, death))


def retire_engine(
    sql: Sql, now: float, config: Config, process: Row, how: str | None, changes: str | None = None
) -> None:
    if process["state"] == ProcessState.RUNNING:
        incidents.post_death(sql, now, config, process, how, changes)
    processes.retire(sql, now, process["id"], config.retry.max_attempts)
    kill_switch.after_engine_death(sql, now, config)


def _how(process: Row, death: Death | None) -> str | None:
    return death.how if death and death.pid == process["pid"] else None


def release_what_fits_now(store: Store, pipelines: Pipelines) -> None:
    """The jobs for which an earlier engine had no pipeline, or none that took their input."""
    last_id = 0
    while jobs := store.peek(missing_pipelines.held, last_id, HELD_JOBS_A_PAGE):
        fitting, unfit, last_id = [], {}, jobs[-1]["id"]
        for job in jobs:
            try:
                pipelines.get(job["pipeline"]).signature.arguments(json.loads(job["input"]))
                fitting.append(job["id"])
            except Exception as error:  # An input's validators are the user's code.
                unfit[job["id"]] = why_not_taken(error)
        store.write(missing_pipelines.release, time.time(), fitting)
        store.write(missing_pipelines.explain, unfit)


def _changes(before: Mapping[str, str], after: Mapping[str, str]) -> str | None:
    old, new = (
        {(Path(file).name, digest) for file, digest in code.items()} for code in (before, after)
    )
    names = ", ".join(sorted({name for name, _ in old ^ new}))
    return f"The code has changed since the last engine started: {names}." if names else None
