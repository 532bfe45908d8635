"""Needs you: as a list of sentences, as a table, and one need with the evidence behind it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from csconsole.pages import review
from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    BLANK,
    BOLD,
    DIM,
    Cell,
    Column,
    Commands,
    Page,
    Para,
    Remedies,
    section,
)
from csconsole.pages.jobs import state
from csconsole.pages.wording import ago, sites_of
from csconsole.text import count, one_line
from csconsole.values.states import JobStatus, Reason
from csconsole.watch.causes import SHOWN_JOBS
from csconsole.watch.needs import Need
from csconsole.watch.remedies import ShownJob

if TYPE_CHECKING:
    from csconsole.workspace import Workspace
    from csconsole.workspace.lists import Output

COLUMNS = (
    Column("what", 28),
    Column("site", 14, from_width=50),
    Column("ago", 4, right=True, from_width=60),
    Column("why"),
)
EMPTY = "Nothing needs you. Trips, reviews and failed jobs would be listed here."
SAMPLED_JOBS = 9


class Findings(NamedTuple):
    """What was read behind a need's evidence."""

    jobs: Sequence[ShownJob]
    role: str | None  # whose model a swap would replace
    blocks: Page


def listed(need: Need) -> Page:
    age = f" That was {ago(need.since)} ago." if need.since and need.is_pause else ""
    said = Para(one_line(need.sentence, 1000) + age, label="* ")
    # That command would only say this again.
    return [said] if need.command == "csconsole status" else [said, Commands(need.command)]


def row(need: Need) -> tuple[Cell, ...]:
    site, why = need.site or "", need.sentence
    if stopped := need.evidence.stopped:
        site, why = need.site or sites_of(job.site for job in stopped), need.detail
    elif need.is_pause:
        site, why = need.site or "all", need.detail or need.sentence
    tone = BAD if need.is_fault or need.kind == JobStatus.FAILED else ATTENTION
    return ((need.label or need.kind, tone), site, (ago(need.since), DIM), why)


def look_into(workspace: "Workspace", need: Need, edited: str | None = None) -> Findings:
    """`edited` is the operator's own text for a review, which is not released yet."""
    evidence = need.evidence
    jobs = evidence.stopped or workspace.lists.jobs(evidence.job_ids)
    reason = evidence.stopped[0].reason if evidence.stopped else None
    role, blocks = evidence.role, Page()
    if need.kind == "alarm" and role and (canary := workspace.canaries.last(role)):
        from csconsole.pages.experiments import canary_cases

        blocks = canary_cases(canary)
    elif reason in (Reason.REVIEW, Reason.EDITED):
        detail = workspace.jobs.detail(jobs[0].id)
        blocks = review.difference(detail.difference)
        if detail.review:
            blocks = [BLANK, *review.draft(detail.review, edited)]
        if blocks:
            return Findings(jobs, role, blocks)
    elif need.is_pause or reason in (Reason.REJECTED, Reason.DRIFT, Reason.NO_VERDICT):
        wrote = workspace.lists.last_output([job.id for job in jobs[:SAMPLED_JOBS]])
        role = role or (wrote.role if wrote else None)
        blocks = _output(wrote) if wrote else []
    lines = (
        Para(
            f"{state(job)[0]} {job.detail or ''}",
            label=(f"{job.id} {job.site}  ", DIM),
        )
        for job in jobs[:SHOWN_JOBS]
    )
    return Findings(jobs, role, [*blocks, *section(count(len(jobs), "job"), *lines)])


def page(need: Need, findings: Findings, can_act: bool) -> Page:
    blocks: Page = [Para(need.detail if need.evidence.stopped else need.sentence, BOLD)]
    if need.hint:
        blocks.append(Para(need.hint))
    if can_act and need.remedies:
        blocks.append(Remedies(need.remedies))
    return [*blocks, *findings.blocks]


def _output(wrote: "Output") -> Page:
    title = f'What {wrote.model} ({wrote.role}) wrote for "{wrote.path}" of job {wrote.job_id}'
    return section(title, Para(wrote.text or "Its text is no longer kept."))
