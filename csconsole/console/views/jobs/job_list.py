"""Lists of jobs."""

import time
from collections.abc import Collection, Mapping
from datetime import tzinfo

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.jobs.typed_filter import search_for, unknown_filter
from csconsole.console.views.view import View
from csconsole.console.widgets.table import Row, TablePane
from csconsole.errors import BadInput
from csconsole.pages.blocks import DIM, Column
from csconsole.pages.wording import ago, money, number, toned
from csconsole.store.watch.overview import SEARCHED, Search
from csconsole.text import duration
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobRow

COLUMNS = (
    Column("id", 9, right=True),
    Column("site", 12, from_width=70),
    Column("pipeline", 14),
    Column("key or input", 20, from_width=56),
    Column("status", 11),
    Column("tries", 5, right=True, from_width=120),
    Column("tokens", 9, right=True, from_width=120),
    Column("cost", 8, right=True, from_width=90),
    Column("ago", 4, right=True, from_width=70),
    Column("note"),
)

Listed = tuple[list[Row], str]  # the rows, and what to say if the filter leaves none


class JobTable(TablePane):
    """Its filter is a query, which narrows `scope`."""

    def __init__(self, title: str, empty: str, scope: Search, id: str | None = None) -> None:
        super().__init__(title, COLUMNS, empty, id, filtered_by_query=True)
        self.scope = scope

    def search(self, zone: tzinfo) -> Search:
        return search_for(self.filter, zone, self.scope)

    def load(self, workspace: Workspace, state: State, kept: Collection[int] = ()) -> Listed:
        """Runs on a thread."""
        typed = self.filter
        try:
            search = search_for(typed, workspace.config.zone, self.scope)
        except BadInput as error:
            return [], str(error)
        jobs = workspace.overview.queue(search, self.limit, kept)
        names = workspace.overview.names(jobs)
        steps = {beat.job_id: beat.step for beat in state.status.heartbeats}
        why_none = unknown_filter(typed)
        if (search.words or search.contains) and sum(state.status.counts.values()) > SEARCHED:
            why_none = why_none or f"Nothing matches in the newest {SEARCHED:,} jobs."
        return [job_row(job, names[job.id], steps) for job in jobs], why_none

    def show_loaded(self, listed: Listed) -> None:
        rows, self.filter_error = listed
        self.show(rows)


class JobList(View[Listed]):
    """The jobs behind one row of another screen."""

    def __init__(self, workspace: Workspace, title: str, scope: Search):
        self.table = JobTable(title, "There are no such jobs.", scope)
        super().__init__(workspace, self.table)

    def load(self, state: State) -> Listed:
        return self.table.load(self.workspace, state)

    def show(self, data: Listed) -> None:
        self.table.show_loaded(data)


def job_row(job: JobRow, name: str, steps: Mapping[int | None, str]) -> Row:
    """`steps` are those that running jobs are in."""
    note = f"{job.reason}: {job.detail}" if job.reason and job.detail else job.reason or job.detail
    if job.status == "running":
        note = steps.get(job.id)
    elif job.reason == "pause":
        note = "pause"
    elif job.wake_at:
        note = f"{job.reason}, {duration(job.wake_at - time.time())} left: {job.detail}"
    elif job.status == "done" and job.attempts > 1:
        note = f"after {job.attempts} attempts"
    cells = (
        *(str(job.id), job.site, job.pipeline, name, toned(job.status)),
        *(number(job.attempts), number(job.tokens), money(job.cost)),
        *((ago(job.updated_at), DIM), note or ""),
    )
    return Row(job.id, cells, Selection(jobs=[job]))
