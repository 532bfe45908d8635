"""How things stand: a headline that sums up the needs, the engine, and its workers."""

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from csconsole.pages import needs
from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    BLANK,
    DIM,
    GOOD,
    PLAIN,
    Cell,
    Column,
    Fields,
    Page,
    Para,
    Table,
    Tone,
    numbers,
    section,
)
from csconsole.pages.progress import of_batches
from csconsole.pages.wording import ago
from csconsole.store.conditions import OUTAGE
from csconsole.text import count, one_line
from csconsole.values.money import dollars
from csconsole.values.states import EngineState, JobStatus, ProcessState
from csconsole.watch.alarm_kinds import LOST, OLDER_CODE, RESTART, TEMPORAL
from csconsole.watch.needs import PAUSED_FOR
from csconsole.workspace.health import Status, WorkerBeat

if TYPE_CHECKING:
    from csconsole.cluster.machines import MachineRow

SHOWN_WORKERS = 8
SHOWN_NEEDS = 8
WORKERS = (
    Column("worker", 6, right=True),
    Column("job", 9, right=True),
    Column("quiet", 10, right=True),
    Column("site", 12, from_width=50),
    Column("pipeline", 14, from_width=70),
    Column("step"),
)


class Headline(NamedTuple):
    word: str
    tone: Tone
    why: str
    is_explained: bool = True  # If not, the list of needs has the rest.


def headline(status: Status) -> Headline:
    """The most serious of the needs, in a word and a line."""
    if status.need_of(LOST):
        return Headline("DATABASE GONE", BAD, "This is its last state.", False)
    if status.engine == EngineState.FROZEN:
        return Headline("ENGINE FROZEN", BAD, f"{status.where} is silent, so nothing runs.")
    if status.engine in (EngineState.DEAD, EngineState.STOPPED):
        return Headline(f"ENGINE {status.engine.upper()}", BAD, "Nothing runs.")
    if status.machines and (temporal := status.need_of(TEMPORAL)):
        return Headline("TEMPORAL DOWN", BAD, temporal.detail)
    if status.engine == EngineState.STOPPING:
        return Headline("STOPPING", ATTENTION, "Steps in flight are finishing.")
    pauses = [need for need in status.needs if need.is_pause]
    if pause := next((need for need in pauses if need.site is None), None):
        if pause.is_fault:
            return Headline("PAUSED", BAD, pause.detail)
        return Headline("PAUSED", ATTENTION, "by hand. Nothing starts until you resume.")
    raised = [need for need in status.needs if need.kind in ("alarm", "notice")]
    if outage := next((need for need in raised if need.name.startswith(OUTAGE)), None):
        return Headline("PROVIDER DOWN", BAD, outage.detail)
    sites = ", ".join(f"{need.site} ({PAUSED_FOR.get(need.name, need.name)})" for need in pauses)
    if any(need.is_fault for need in pauses):
        return Headline(f"{count(len(pauses), 'site').upper()} PAUSED", BAD, f"{sites}.", False)
    if alarm := next((need for need in raised if need.is_fault), None):
        return Headline("ALARM", BAD, alarm.detail)
    if waiting := status.behind_a_cap:
        return Headline("CAP REACHED", ATTENTION, f"{count(waiting, 'job')} waiting.", False)
    if status.need_of(OLDER_CODE) or status.need_of(RESTART):
        return Headline("RUNNING", GOOD, "An edit is not in force yet.", False)
    if pauses:
        return Headline("RUNNING", GOOD, f"Paused: {sites}")
    if status.needs:
        return Headline("RUNNING", GOOD, "Something waits for you.", False)
    return Headline("RUNNING", GOOD, "All is well.")


def page(status: Status) -> Page:
    beats = status.busy
    busy = count(sum(beat.worker is not None for beat in beats), "worker")
    process = "" if status.machines else f" ({status.where})"
    money = f"{dollars(status.spent_today)} of {dollars(status.day_cap)}"
    facts = {
        "Engine": f"{status.engine}{process}, {busy} busy" if status.pid else status.engine,
        "Jobs": ", ".join(job_counts(status)) or "none yet",
        "Today": f"{money} (simulated)" if status.simulated else money,
        "Batches": of_batches(status.batches) if status.batches else "",
    }
    blocks: Page = [
        Para(_verdict(status), GOOD if status.healthy else BAD),
        BLANK,
        Fields({**facts}),
    ]
    if status.machines:
        blocks += section("", Table(_MACHINES, [*map(_machine_row, status.machines)]))
    if beats:
        blocks += section(
            "", Table(WORKERS, [worker_row(beat, status) for beat in beats[:SHOWN_WORKERS]])
        )
    if len(beats) > SHOWN_WORKERS:
        blocks.append(Para(f"(--json has all {len(beats)}.)", DIM))
    for need in status.needs[:SHOWN_NEEDS]:
        blocks += section("", *needs.listed(need))
    if len(status.needs) > SHOWN_NEEDS:
        blocks += section("", Para(f"(`csconsole report` has all {len(status.needs):,}.)", DIM))
    return blocks


def worker_row(beat: WorkerBeat, status: Status, silence: float = math.inf) -> tuple[Cell, ...]:
    """Of a busy worker, which is marked once it has been quiet for `silence` seconds."""
    name = ("stuck", BAD) if beat.worker is None else (f"w{beat.worker}", DIM)
    quiet: Cell = ago(beat.progress_at)
    if beat.progress_at and time.time() - beat.progress_at > silence:
        quiet = (f"SILENT {quiet}", BAD)
    step = (beat.step or beat.pipeline) + (" (isolated)" if beat.isolated else "")
    step += "".join(f" on {each.host}" for each in status.machines if each.id == beat.machine)
    return (name, str(beat.job_id), quiet, beat.site, beat.pipeline, step)


def around_workers(status: Status) -> Iterator[tuple[Cell, ...]]:
    """More rows of WORKERS: one for all the idle ones, and each machine and service."""
    idle = sum(beat.job_id is None for beat in status.heartbeats)
    if idle and not status.machines:  # A machine's row counts its own.
        yield ("", "", "", "", "", (f"{idle:,} idle", DIM))
    for machine in status.machines:
        said = f"{machine.host}, pid {machine.pid}: {machine.state}"
        busy = f"{machine.busy}/{machine.workers}" if machine.workers else ""
        tone = PLAIN if machine.state == ProcessState.RUNNING else BAD
        yield ("", busy, ago(machine.seen_at), "", "", (said, tone))
    for service, beat_at in status.services.items():
        yield ("", "", (ago(beat_at), DIM), "", "", (service, DIM))


def job_counts(status: Status) -> list[str]:
    """Drafts are counted apart from the jobs that are held because something went wrong."""
    drafts = sum(need.jobs for need in status.needs if need.is_review)
    order = ("running", "queued", "waiting", "for review", "quarantined", "failed", "done")
    counts = (
        dict.fromkeys(order, 0) | status.counts | {"for review": drafts, "waiting": status.parked}
    )
    counts[JobStatus.QUEUED] -= status.parked
    counts[JobStatus.QUARANTINED] -= drafts
    return [f"{jobs:,} {name}" for name, jobs in counts.items() if jobs]


def _verdict(status: Status) -> str:
    """Whether `status` exits with 0, and why."""
    if not (faults := [need for need in status.needs if need.is_fault]):
        if waiting := status.behind_a_cap:
            return f"Healthy, but a cap is spent: {count(waiting, 'job')} waiting."
        return "Healthy, with something to look at." if status.needs else "All is well."
    if status.engine != EngineState.RUNNING:
        return f"NOT HEALTHY: the engine is {status.engine}."
    if any(need.kind == "pause" for need in faults):
        return "NOT HEALTHY: this is a restored backup, and everything is paused."
    if tripped := [need.site for need in faults if need.kind == "trip"]:
        sites = ", ".join(f"site {site}" if site else "everything" for site in tripped)
        return f"NOT HEALTHY: the kill switch has paused {one_line(sites, 200)}."
    return "NOT HEALTHY: there is an alarm."


_MACHINES = [
    *(Column("machine"), *numbers("pid"), Column("state"), *numbers("busy")),
    *(Column("queues"), Column("code"), *numbers("seen")),
]


def _machine_row(machine: "MachineRow") -> list[Cell]:
    state = f"{machine.state}, with the services" if machine.has_services else machine.state
    busy, queues = f"{machine.busy}/{machine.workers}", ", ".join(machine.queues)
    return [
        machine.host,
        str(machine.pid),
        state,
        busy,
        queues,
        machine.code or "",
        ago(machine.seen_at),
    ]
