"""Every action that has gone out."""

import json
import re
from dataclasses import dataclass
from datetime import tzinfo

from csconsole.console import formatting as fmt
from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.jobs.typed_filter import read_filter
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.errors import BadInput
from csconsole.pages.blocks import (
    ACTIVE,
    ATTENTION,
    BAD,
    BOLD,
    DIM,
    GOOD,
    PLAIN,
    Block,
    Column,
    Para,
)
from csconsole.pages.wording import clock, money
from csconsole.store.jobs.listing import JobFilter
from csconsole.text import count
from csconsole.values.money import dollars
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import SEARCHED_JOBS, JobRow
from csconsole.workspace.publishing.published import Publication

COLUMNS = (
    Column("job", 9, right=True),
    Column("at", 12, right=True),
    Column("site", 10, from_width=76),
    Column("step", 14, from_width=110),
    Column("state", 10),
    Column("code", 8, from_width=60),
    Column("cost", 8, right=True, from_width=70),
    Column("result"),
)
STYLES = {"updated": GOOD, "retracted": DIM, "held": ATTENTION}
EMPTY = "Nothing has been published yet. Each `once` that happens is listed here."
ADVICE = "/ narrows, as in since:12h · A marks all · R corrects · X retracts"


@dataclass(frozen=True)
class Listing:
    rows: list[Row]
    total: str = ""
    error: str = ""


class PublishedView(View[Listing]):
    LABEL = "Published"
    RELOAD_SECONDS = 1

    def __init__(self, workspace: Workspace) -> None:
        self.table = TablePane("Published", COLUMNS, EMPTY, filtered_by_query=True)
        self.page = PagePane("Result")
        super().__init__(workspace, self.table, self.page)

    def load(self, state: State) -> Listing:
        workspace, zone = self.workspace, self.workspace.config.zone
        try:
            wanted = read_filter(self.table.filter, zone)
        except BadInput as error:
            return Listing([], error=str(error))
        matches = workspace.published.matching(wanted, SEARCHED_JOBS)
        actions = list(workspace.published.listed(matches.found[: self.table.limit]))
        ids = list({action.job_id for action in actions})
        jobs = {job.id: job for job in workspace.jobs.listed(ids, JobFilter())}
        total = f"{count(len(matches.found), 'action')}, {dollars(matches.cost)}"
        return Listing(
            [_row(each, jobs[each.job_id], zone, state.read_only) for each in actions],
            f"{total}, of the newest {SEARCHED_JOBS:,}" if matches.is_partial else total,
        )

    def show(self, data: Listing) -> None:
        self.table.note, self.table.filter_error = data.total if data.rows else "", data.error
        self.table.show(data.rows)
        self.follow_cursor()

    def follow_cursor(self) -> bool:
        row = self.table.selected
        self.page.show(row.detail() if row else [], row and row.key)
        return False


def _row(action: Publication, job: JobRow, zone: tzinfo, read_only: bool) -> Row:
    state = action.under_way or action.state
    cells = (
        *(str(job.id), (clock(action.at, zone), DIM), action.site, action.step),
        (state, STYLES.get(state, ACTIVE if action.under_way else PLAIN)),
        *(action.code or "", money(action.cost), _short(action.address)),
    )
    return Row(
        (job.id, action.step), cells, Selection(jobs=[job]), lambda: _page(action, job, read_only)
    )


def _short(address: str) -> str:
    """Without the host, which the site's name stands for. The page below has it in full."""
    return re.sub(r"^https?://[^/\s]+(?=/.)", "", address)


def _page(action: Publication, job: JobRow, read_only: bool) -> list[Block]:
    blocks: list[Block] = [
        Para(action.address, BOLD),
        Para(f'"{action.step}" of {fmt.describe_jobs([job])}', DIM),
    ]
    if action.why_left:
        blocks.append(Para(f"It was not retracted. {action.why_left}", BAD))
    if job.status in ("failed", "quarantined"):
        blocks.append(Para(f"The job is {job.status}. {job.detail}", ATTENTION))
    if not read_only:
        blocks.append(Para(ADVICE, ACTIVE))
    match action.result:
        case {"article": {"title": str(title), "body": str(body)}}:
            blocks += [Para(title, BOLD), Para(body)]
        case dict() | list():
            blocks.append(Para(json.dumps(action.result, indent=2, ensure_ascii=False)))
    return blocks
