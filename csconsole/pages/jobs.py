"""Jobs in a list, and in a sentence."""

import time
from collections.abc import Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

from csconsole.pages.blocks import DIM, Cell, Column, Page, Para, Table, Tone, section
from csconsole.pages.wording import ago, money, number, sites_of, stamp, tone_of
from csconsole.store.operator.details import EventRow, JobRow
from csconsole.text import count, duration, one_line, state_of
from csconsole.values.states import PARKED, JobStatus, Reason

if TYPE_CHECKING:
    from csconsole.watch.remedies import ShownJob

COLUMNS = (
    Column("id", 9, right=True),
    Column("site", 12, from_width=70),
    Column("pipeline", 14),
    Column("key or input", 20, from_width=56),
    Column("status", 21),
    Column("tries", 5, right=True, from_width=120),
    Column("tokens", 9, right=True, from_width=120),
    Column("cost", 8, right=True, from_width=90),
    Column("ago", 4, right=True, from_width=70),
    Column("note"),
)


def row(job: JobRow, name: str = "", running: str = "") -> tuple[Cell, ...]:
    """`name` tells it from the others, and `running` is the step that it is in."""
    note = job.detail or ""
    if job.status == JobStatus.RUNNING:
        note = running
    elif job.reason == Reason.PAUSE:
        note = ""
    elif job.wake_at:
        note = f"{duration(job.wake_at - time.time())} left: {note}"
    elif job.status == JobStatus.DONE and job.attempts > 1:
        note = f"after {job.attempts} attempts"
    if job.dry_run:
        note = f"dry run: {note}" if note else "dry run"
    return (
        *(str(job.id), job.site, job.pipeline, name, state(job)),
        *(number(job.attempts), number(job.tokens), money(job.cost)),
        *((ago(job.updated_at), DIM), note),
    )


def table(jobs: Sequence[JobRow]) -> Table:
    """What can be read whole in 80 columns."""
    full = Table(COLUMNS, [row(job) for job in jobs])
    return full.only("id", "pipeline", "site", "status", "tries", "cost", "ago")


def reasons(jobs: Sequence[JobRow], zone: tzinfo) -> Page:
    """Why each job has failed, or what it waits for and until when."""
    lines = (
        one_line(f"Job {job.id}: {job.detail}", 200)
        + (f" Until {stamp(job.wake_at, zone)}." if job.wake_at else "")
        for job in jobs
        if job.detail
        and (
            job.status == JobStatus.FAILED
            or job.reason in (*PARKED, Reason.LIMIT)
            or (job.reason == Reason.REVIEW and job.wake_at)
        )
    )
    return section("", *map(Para, lines))


def state(job: "ShownJob") -> tuple[str, Tone]:
    is_draft = job.reason == Reason.REVIEW
    return "waits for review" if is_draft else state_of(job.status, job.reason), tone_of(job.status)


def kind_of(event: EventRow) -> str:
    """To a person, a job that stops for review is not quarantined."""
    is_held = event.kind == JobStatus.QUARANTINED
    return "review" if is_held and (event.data or {}).get("reason") == Reason.REVIEW else event.kind


def named(jobs: "Sequence[ShownJob]") -> str:
    """As in "job 4 (digest, blog)" or "12 jobs of blog and shop"."""
    if len(jobs) == 1:
        return f"job {jobs[0].id} ({one_line(jobs[0].pipeline, 40)}, {one_line(jobs[0].site, 40)})"
    return f"{count(len(jobs), 'job')} of {sites_of(job.site for job in jobs)}"
