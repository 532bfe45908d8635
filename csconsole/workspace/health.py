"""Whether all is well: the engine, its pauses and its alarms."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from csconsole.config.live import STAYS_IN_FORCE
from csconsole.engine.pipelines.code_files import changed_files
from csconsole.store import cluster, events, ledger, pauses, processes
from csconsole.store.batches import batches
from csconsole.store.jobs import listing
from csconsole.store.moving import move_marks
from csconsole.store.operator.details import EventRow, build
from csconsole.store.sql import Row, Sql
from csconsole.store.sqlite.engine_lock import LockHolder
from csconsole.store.steps.map_items import ItemNames
from csconsole.text import duration
from csconsole.values.money import to_nanos
from csconsole.values.states import BatchState, EngineState, ProcessState
from csconsole.watch.alarm_kinds import STALLED, Condition, changed_code, lost
from csconsole.watch.causes import Causes
from csconsole.watch.needs import LiveState, Need, conditions_of, what_needs_you
from csconsole.workspace.resources import Resources

if TYPE_CHECKING:
    from csconsole.cluster.machines import MachineRow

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


@dataclass(frozen=True)
class WorkerBeat:
    worker: int | None = None  # None for a thread that timed out and is still stuck
    job_id: int | None = None  # None while the worker is idle
    pipeline: str = ""
    site: str = ""
    step: str = ""
    progress_at: float | None = None
    isolated: bool = False  # The job runs in a process of its own.
    machine: int | None = None  # in a cluster: the id of its MachineRow


@dataclass(frozen=True)
class OpenBatch:
    id: str | None  # the provider's, once it is known
    state: str  # open, unconfirmed or missing
    requests: int
    reserved: int
    sent_at: float


@dataclass(frozen=True)
class Status:
    engine: EngineState
    pid: int | None  # on `host`, if that is set
    host: str | None  # set if the engine runs on another machine
    simulated: bool
    counts: dict[str, int]
    parked: int  # of the queued jobs, those that sleep or wait for an event or a job
    spent_today: int
    spent_this_month: int
    day_cap: int
    pauses: list[Pause]
    conditions: list[Condition]
    heartbeats: list[WorkerBeat]
    services: dict[str, float]  # when each of the engine's own threads last did its task
    needs: list[Need]  # worst first
    batches: list[OpenBatch]
    machines: list["MachineRow"]  # empty without a cluster

    @property
    def where(self) -> str:
        return f"pid {self.pid}" + (f" on {self.host}" if self.host else "")

    @property
    def healthy(self) -> bool:
        return not any(need.is_fault for need in self.needs)

    @property
    def busy(self) -> list[WorkerBeat]:
        """The longest silent first."""
        beats = (beat for beat in self.heartbeats if beat.job_id is not None)
        return sorted(beats, key=lambda beat: beat.progress_at or 0)

    def need_of(self, condition: str) -> Need | None:
        """The alarm or notice of this name."""
        return self._raised.get(condition)

    @cached_property
    def _raised(self) -> dict[str, Need]:
        """Cached, since every key of the console asks, and thousands of reviews may be listed."""
        return {need.name: need for need in self.needs if need.kind in ("alarm", "notice")}

    @property
    def behind_a_cap(self) -> int:
        """How many jobs wait because a day's or a month's cap is spent."""
        return sum(need.jobs for need in self.needs if need.kind == "queued")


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
        self._causes = Causes()

    def status(self, by_cause: bool = False) -> Status:
        """Failed and held jobs make one need for each site and reason, or one `by_cause`."""
        config, holder = self._resources.config, self._resources.lock.holder()
        unstored = self._unstored()

        def read(sql: Sql) -> Status:
            process, now = _process_of(sql, holder), time.time()
            beats = json.loads(process["heartbeats"]) if holder and process else {}
            heartbeats, machines = _heartbeats(beats), []
            if process and process["member"]:
                from csconsole.cluster.machines import machine_rows

                machines = machine_rows(cluster.listed(sql, now), now, config)
                heartbeats = [
                    beat
                    for each in processes.living(sql, processes.ENGINE)
                    for beat in _heartbeats(json.loads(each["heartbeats"]), each["id"])
                ]
            live_state = _live_state(holder, process, unstored)
            found = what_needs_you(sql, now, live_state)
            uses = ledger.uses(sql, config.day_of(now), "")
            return Status(
                engine=live_state.engine,
                pid=holder.shown_pid if holder else None,
                host=holder.host if holder else None,
                simulated=config.provider.simulated,
                counts=listing.counts(sql),
                parked=sum(listing.parked(sql).values()),
                spent_today=uses.day.spent,
                spent_this_month=uses.month.spent,
                day_cap=to_nanos(config.budget.day_usd),
                pauses=[
                    Pause(**{**row, "evidence": json.loads(row["evidence"])})
                    for row in pauses.current(sql)
                ],
                conditions=conditions_of(sql, live_state),
                heartbeats=heartbeats if holder else [],
                services=beats.get("services", {}),
                needs=self._causes.split(sql, found) if by_cause else found,
                batches=_open_batches(sql),
                machines=machines,
            )

        return self._resources.store.read(read)

    def live_state(self) -> LiveState:
        holder = self._resources.lock.holder()
        return _live_state(
            holder, self._resources.store.peek(_process_of, holder), self._unstored()
        )

    def _unstored(self) -> list[Condition]:
        """What this process has found, and the engine may not have noticed yet."""
        store = self._resources.store
        found = [lost(store.name)] if store.is_gone() else []
        if (mark := store.peek(move_marks.get)) and (refusal := mark.refusal(store.name)):
            found.append(Condition("move", str(refusal), alarm=True))
        if error := self._resources.borrowed_for:
            found.append(Condition("config", f"{STAYS_IN_FORCE} {error}", alarm=True))
        return found

    def version(self) -> int:
        """Changes whenever the database does, and costs microseconds."""
        return self._resources.store.version()

    def held(self) -> list[Held]:
        return [build(Held, row) for row in self._resources.store.peek(listing.held)]

    def last_event_id(self) -> int:
        return self._resources.store.peek(events.last_id)

    def events_after(self, event_id: int) -> list[LogLine]:
        """The next thousand at most, oldest first."""
        return self._resources.store.read(lambda sql: log_lines(sql, events.after(sql, event_id)))


def log_lines(sql: Sql, rows: list[Row]) -> list[LogLine]:
    return [build(LogLine, row) for row in ItemNames(sql).added_to(rows, "job_id", "message")]


def _open_batches(sql: Sql) -> list[OpenBatch]:
    """Oldest first."""
    return [
        OpenBatch(row["remote_id"], row["state"], row["requests"], row["reserved"], row["sent_at"])
        for row in batches.unended(sql)
        if row["state"] in (BatchState.OPEN, BatchState.UNCONFIRMED, BatchState.MISSING)
    ]


def _process_of(sql: Sql, holder: LockHolder | None) -> Row | None:
    if holder and holder.member:
        return processes.by_id(sql, holder.member)
    return processes.last_engine(sql)


def _heartbeats(beats: dict[str, Any], machine: int | None = None) -> list[WorkerBeat]:
    listed = (*beats.get("workers", ()), *beats.get("stuck", ()))
    return [WorkerBeat(**beat, machine=machine) for beat in listed]


def _live_state(
    holder: LockHolder | None, process: Row | None, unstored: list[Condition]
) -> LiveState:
    found = [*unstored, *_seen_from_outside(holder, process)]
    pid = holder.shown_pid if holder and not holder.host else None  # It ends up in `kill` advice.
    return LiveState(_engine_state(holder, process), pid, found)


def _engine_state(holder: LockHolder | None, process: Row | None) -> EngineState:
    state, pid = (process["state"], process["pid"]) if process else (None, None)
    if holder is None:
        return EngineState.DEAD if state == ProcessState.RUNNING else EngineState.STOPPED
    if holder.frozen:
        return EngineState.FROZEN
    is_stopping = state == ProcessState.STOPPING and pid == holder.pid
    return EngineState.STOPPING if is_stopping else EngineState.RUNNING


def _is_unwatched(holder: LockHolder, process: Row) -> bool:
    """Whether the thread that raises the alarms, or the one that writes its beat, has stalled."""
    beat_at = json.loads(process["heartbeats"]).get("services", {}).get("alarms")
    is_alive = process["pid"] == holder.pid and process["state"] == ProcessState.RUNNING
    return bool(is_alive and beat_at and time.time() - beat_at > UNWATCHED_SECONDS)


def _seen_from_outside(holder: LockHolder | None, process: Row | None) -> list[Condition]:
    """The conditions that an engine cannot be relied on to report about itself."""
    found: list[Condition] = []
    if holder is None:
        return found
    if holder.frozen:
        message = (
            f"The engine ({holder.where}) is frozen, "
            f"silent for {duration(holder.silent_seconds)}. {holder.how_to_wake}"
        )
        if holder.supervisor and not holder.member:
            message += " Left alone, it is replaced after engine.freeze_seconds."
        found.append(Condition("frozen", message, alarm=True))
    if holder.trouble:
        found.append(Condition("storage", f"No new work starts. {holder.trouble}", alarm=True))
    elif not holder.frozen and process and _is_unwatched(holder, process):
        message = "The engine has stopped watching its own heartbeats. Restart it."
        found.append(Condition(STALLED, message, alarm=True))
    if process and not holder.host:  # Its files are on its own machine.
        found += changed_code(changed_files(json.loads(process["code"])))
    return found
