"""Every action that has gone out."""

from dataclasses import dataclass
from datetime import tzinfo
from functools import partial

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.jobs import read_filter
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.errors import BadInput
from csconsole.pages import published
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.operator.details import JobRow
from csconsole.text import count
from csconsole.values.money import dollars
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import SEARCHED_JOBS
from csconsole.workspace.publishing.published import Publication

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
        self.table = TablePane(
            "Published", published.COLUMNS, published.EMPTY, filtered_by_query=True
        )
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
    page = partial(published.page, action, job, "" if read_only else ADVICE)
    cells = published.row(action, zone, with_host=False)
    return Row((job.id, action.step), cells, Selection(jobs=[job]), page)
