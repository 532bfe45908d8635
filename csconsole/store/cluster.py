"""The machines of a cluster. Each is an engine's row in `processes`, with what it can run."""

import json
import secrets
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.config import Config
from csconsole.errors import Refused
from csconsole.store import notes
from csconsole.store.machine_names import host_of
from csconsole.store.sql import Row, Sql
from csconsole.values.records import Lease
from csconsole.values.states import ProcessState

# A machine that has not renewed for this share of a lease has missed two renewals.
SILENT_SHARE = 0.6
_IDENTITY, _SERVICES = "cluster", "services"
_LIVING = "member IS NOT NULL AND state IN ('running', 'stopping')"


@dataclass(frozen=True)
class Joining:
    """What a machine says of itself when it joins."""

    pid: int  # of the process that the user started
    queues: list[str]
    pipelines: list[str]  # A name that ends in a dot stands for all that begin with it.


@dataclass(frozen=True)
class Machine(Joining):
    id: int
    name: str  # of its host and its workspace's folder
    state: str
    renewed_at: float
    # The rest is from its last heartbeat.
    workers: int = 0
    job_ids: Sequence[int] = ()
    code: str | None = None
    is_serving: bool = False
    has_services: bool = False
    troubles: Sequence[str] = ()  # the kinds of shared condition that it still meets
    waits: Sequence[str] = ()  # the conditions that its circuit breaker keeps jobs waiting for
    holds: Sequence[tuple[str, float]] = ()  # models, and until when a 429 holds each

    @property
    def host(self) -> str:
        return host_of(self.name)

    @property
    def where(self) -> str:
        return where(self.name, self.pid)

    def is_silent(self, now: float, lease_seconds: float) -> bool:
        return now - self.renewed_at > lease_seconds * SILENT_SHARE

    def takes_jobs(self, now: float, lease_seconds: float) -> bool:
        is_running = self.state == ProcessState.RUNNING and self.is_serving
        return is_running and not self.is_silent(now, lease_seconds)

    def can_run(self, config: Config) -> Callable[[str], bool]:
        def can_run(pipeline: str) -> bool:
            has_it = not {pipeline, f"{pipeline.partition('.')[0]}."}.isdisjoint(self.pipelines)
            return has_it and config.queue_of(pipeline) in self.queues

        return can_run


def where(machine: str, pid: int) -> str:
    return f"pid {pid} on {host_of(machine)}"


def identity(sql: Sql) -> str:
    if not (found := notes.get(sql, _IDENTITY)):
        notes.put(sql, _IDENTITY, found := secrets.token_hex(4))
    return found


def forget_identity(sql: Sql) -> None:
    """Two databases with one name in Temporal would take each other's services and runs."""
    notes.remove(sql, _IDENTITY)


def take_services(sql: Sql, token: str) -> None:
    notes.put(sql, _SERVICES, token)


def services_token(sql: Sql) -> str | None:
    """Services that find another token here have been replaced."""
    return notes.get(sql, _SERVICES)


def require_services(token: str, sql: Sql) -> None:
    if services_token(sql) != token:
        raise Refused("The services have moved to another machine.")


def living(sql: Sql) -> list[Machine]:
    return [_machine(row) for row in sql.rows(f"SELECT * FROM processes WHERE {_LIVING}")]


def one(sql: Sql, machine_id: int) -> Machine | None:
    row = sql.row(f"SELECT * FROM processes WHERE {_LIVING} AND id = ?", (machine_id,))
    return _machine(row) if row else None


def listed(sql: Sql, now: float) -> list[Machine]:
    """For the operator. One that has died is listed for a day, unless it comes back."""
    return [*living(sql), *_missing(sql, now - 86_400)]


def _missing(sql: Sql, since: float) -> list[Machine]:
    """Those that have died since then, and have not come back."""
    rows = sql.rows(
        """SELECT * FROM processes AS dead
        WHERE state = 'died' AND member IS NOT NULL AND renewed_at > ? AND NOT EXISTS (
            SELECT 1 FROM processes
            WHERE id > dead.id AND machine = dead.machine AND member IS NOT NULL)""",
        (since,),
    )
    return [_machine(row) for row in rows]


def busy_workers(sql: Sql) -> dict[int, int]:
    rows = sql.rows("SELECT owner, count(*) FROM jobs WHERE owner IS NOT NULL GROUP BY owner")
    return {row[0]: row[1] for row in rows}


def leased_to(sql: Sql, machine_id: int) -> list[Row]:
    return sql.rows("SELECT id, fence, pipeline FROM jobs WHERE owner = ?", (machine_id,))


def machine_in_doubt(sql: Sql, job_id: int) -> str | None:
    """Where an action of this job began, whose outcome is not known."""
    query = "SELECT machine FROM steps WHERE job_id = ? AND state = 'acting' LIMIT 1"
    name: str | None = sql.value(query, (job_id,))
    return name


def hand_to(sql: Sql, lease: Lease, machine_id: int) -> None:
    """Only for a lease that nobody has been told of yet."""
    sql.run("UPDATE jobs SET owner = ? WHERE id = ?", (machine_id, lease.job_id))


def _machine(row: Row) -> Machine:
    beats: dict[str, Any] = json.loads(row["heartbeats"])
    workers = beats.get("workers", ())
    return Machine(
        id=row["id"],
        name=row["machine"],
        state=row["state"],
        renewed_at=row["renewed_at"],
        job_ids=[worker["job_id"] for worker in workers if "job_id" in worker],
        **json.loads(row["member"]),
        **beats.get("cluster", {}),
    )
