"""Whether all is well: the engine, its pauses and its alarms."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from csconsole.config.live import STAYS_IN_FORCE
from csconsole.engine.code_files import changed_files
from csconsole.money import to_nanos
from csconsole.store import conditions, events, job_queries, ledger, pauses, processes
from csconsole.store.lock import Pulse
from csconsole.store.sql import Row, Sql
from csconsole.text import duration
from csconsole.watch.needs import STALLED
from csconsole.workspace.jobs import EventRow, build
from csconsole.workspace.resources import Resources

UNWATCHED_SECONDS = 60


@dataclass(frozen=True)
class Pause:
    site: str | None  # None for everything
    cause: str
    detail: str
    evidence: dict[str, Any]
    since: float

    @property
    def is_trip(self) -> bool:
        """Whether the engine stopped by itself."""
        return pauses.is_trip(self.cause)

    @property
    def is_restore(self) -> bool:
        return self.cause == pauses.RESTORED


@dataclass(frozen=True)
class Condition:
    name: str
    message: str
    alarm: bool
    since: float | None = None


@dataclass(frozen=True)
class Heartbeat:
    worker: int | None = None  # None for a thread that timed out and is still stuck
    job_id: int | None = None  # None while the worker is idle
    pipeline: str = ""
    site: str = ""
    step: str = ""
    progress_at: float | None = None


@dataclass(frozen=True)
class Status:
    engine: str  # running, stopping, frozen; or with no process: stopped, dead
    pid: int | None
    simulated: bool
    counts: dict[str, int]
    spent_today: int
    day_cap: int
    pauses: list[Pause]
    conditions: list[Condition]
    heartbeats: list[Heartbeat]
    services: dict[str, float]  # when each of the engine's own threads last did its chore

    @property
    def healthy(self) -> bool:
        alarmed = any(condition.alarm for condition in self.conditions)
        by_hand = all(pause.cause == pauses.BY_HAND for pause in self.pauses)
        return self.engine == "running" and not alarmed and by_hand


@dataclass(frozen=True)
class Held:
    """Jobs of one site that wait for the same reason. `detail` is that of the first."""

    status: str
    why: str | None
    site: str
    jobs: int
    first_id: int
    detail: str | None


@dataclass(frozen=True)
class LogLine(EventRow):
    pipeline: str | None


class Health:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources

    def status(self) -> Status:
        config, pulse = self._resources.config, self._resources.lock.pulse()
        error = self._resources.borrowed_for

        def read(sql: Sql) -> Status:
            process = processes.last_engine(sql)
            beats = json.loads(process["heartbeats"]) if pulse and process else {}
            stored = [build(Condition, row) for row in conditions.current(sql)]
            # The engine may not have noticed the edit yet.
            if error and all(each.name != "config" for each in stored):
                stored.append(Condition("config", f"{STAYS_IN_FORCE} {error}", alarm=True))
            return Status(
                engine=_engine_state(pulse, process),
                pid=pulse.pid if pulse else None,
                simulated=config.provider.simulated,
                counts=job_queries.counts(sql),
                spent_today=ledger.uses(sql, config.day_of(time.time()), "").day.spent,
                day_cap=to_nanos(config.budget.day_usd),
                pauses=[
                    Pause(**{**row, "evidence": json.loads(row["evidence"])})
                    for row in pauses.current(sql)
                ],
                conditions=[*_seen_from_outside(pulse, process), *stored],
                heartbeats=[
                    Heartbeat(**beat)
                    for beat in (*beats.get("workers", ()), *beats.get("stuck", ()))
                ],
                services=beats.get("services", {}),
            )

        return self._resources.store.read(read)

    def version(self) -> int:
        """Changes whenever the database does, and costs microseconds."""
        return self._resources.store.version()

    def held(self) -> list[Held]:
        return [build(Held, row) for row in self._resources.store.peek(job_queries.held)]

    def in_doubt(self) -> int | None:
        """The newest job whose action has an unknown outcome."""
        wanted = job_queries.JobFilter(status="quarantined", reason="unknown_outcome")
        rows = self._resources.store.peek(job_queries.newest, wanted, 1, None)
        return rows[0]["id"] if rows else None

    def last_event_id(self) -> int:
        return self._resources.store.peek(events.last_id)

    def events_after(self, event_id: int) -> list[LogLine]:
        """The next thousand at most, oldest first."""
        return [build(LogLine, row) for row in self._resources.store.peek(events.after, event_id)]


def _engine_state(pulse: Pulse | None, process: Row | None) -> str:
    state = process["state"] if process else "stopped"
    if pulse is None:
        return "dead" if state == "running" else "stopped"
    if pulse.frozen:
        return "frozen"
    return (
        "stopping" if state == "stopping" and process and process["pid"] == pulse.pid else "running"
    )


def _is_unwatched(pulse: Pulse, process: Row) -> bool:
    """Whether the thread that raises the alarms, or the one that writes its beat, has stalled."""
    beat_at = json.loads(process["heartbeats"]).get("services", {}).get("alarms")
    is_alive = process["pid"] == pulse.pid and process["state"] == "running"
    return bool(is_alive and beat_at and time.time() - beat_at > UNWATCHED_SECONDS)


def _seen_from_outside(pulse: Pulse | None, process: Row | None) -> list[Condition]:
    """What an engine cannot be relied on to write about itself."""
    found: list[Condition] = []
    if pulse is None:
        return found
    if pulse.frozen:
        message = (
            f"The engine (pid {pulse.pid}) is frozen, silent for {duration(pulse.silent_seconds)}. "
            f"Wake it with `kill -CONT {pulse.pid}`, or kill it."
        )
        found.append(Condition("frozen", message, alarm=True))
    if pulse.trouble:
        found.append(Condition("storage", f"No new work starts. {pulse.trouble}", alarm=True))
    elif not pulse.frozen and process and _is_unwatched(pulse, process):
        message = "The engine has stopped watching its own heartbeats. Restart it."
        found.append(Condition(STALLED, message, alarm=True))
    if process and (changed := changed_files(json.loads(process["code"]))):
        names = ", ".join(Path(file).name for file in changed)
        message = (
            f"{names} changed after the engine started. It needs a restart to run the new code."
        )
        found.append(Condition("code", message, alarm=False))
    return found
