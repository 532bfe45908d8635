"""What has gone out."""

import json
import re
from collections.abc import Sequence
from datetime import tzinfo

from csconsole.pages import jobs
from csconsole.pages.blocks import (
    ACTIVE,
    ATTENTION,
    BAD,
    BOLD,
    DIM,
    GOOD,
    PLAIN,
    Cell,
    Column,
    Page,
    Para,
    Table,
)
from csconsole.pages.wording import clock, money
from csconsole.store.operator.details import JobRow
from csconsole.text import one_line
from csconsole.values.states import JobStatus
from csconsole.workspace.publishing.published import Publication

COLUMNS = (
    Column("job", 9, right=True),
    Column("at", 12, right=True),
    Column("site", 10, from_width=76),
    Column("step", 14, from_width=110),
    Column("state", 10),
    Column("code", 8, from_width=60),
    Column("cost", 8, right=True, from_width=70),
    Column("result", whole=True),
)
_TONES = {"updated": GOOD, "retracted": DIM, "held": ATTENTION}
EMPTY = "Nothing has been published yet. Each `once` that happens is listed here."


def row(action: Publication, zone: tzinfo, with_host: bool = True) -> tuple[Cell, ...]:
    """The site's name can stand for the host, where the action's own page is in sight."""
    state, address = action.under_way or action.state, action.address
    return (
        *(str(action.job_id), (clock(action.at, zone), DIM), action.site, action.step),
        (state, _TONES.get(state, ACTIVE if action.under_way else PLAIN)),
        *(action.code or "", money(action.cost)),
        address if with_host else re.sub(r"^https?://[^/\s]+(?=/.)", "", address),
    )


def listed(actions: Sequence[Publication], zone: tzinfo) -> Page:
    """A site or a step that all of them share is named once, to leave room for the address."""
    values = {"site": {each.site for each in actions}, "step": {each.step for each in actions}}
    shared = {title: one_line(min(found), 60) for title, found in values.items() if len(found) == 1}
    table = Table(COLUMNS, [row(action, zone) for action in actions])
    own = table.only(*(column.title for column in COLUMNS if column.title not in shared))
    said = "  ".join(f"{title.title()}: {value}" for title, value in shared.items())
    return [Para(said), own] if shared else [own]


def page(action: Publication, job: JobRow, advice: str = "") -> Page:
    blocks: Page = [
        Para(action.address, BOLD),
        Para(f'"{action.step}" of {jobs.named([job])}', DIM),
    ]
    if action.why_left:
        blocks.append(Para(f"It was not retracted. {action.why_left}", BAD))
    if job.status in (JobStatus.FAILED, JobStatus.QUARANTINED):
        blocks.append(Para(f"The job is {job.status}. {job.detail}", ATTENTION))
    if advice:
        blocks.append(Para(advice, ACTIVE))
    match action.result:
        case {"article": {"title": str(title), "body": str(body)}}:
            blocks += [Para(title, BOLD), Para(body)]
        case dict() | list():
            blocks.append(Para(json.dumps(action.result, indent=2, ensure_ascii=False)))
    return blocks
