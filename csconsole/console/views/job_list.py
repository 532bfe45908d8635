"""Lists of jobs, and the filter that is typed after `/`."""

import time
from collections.abc import Callable, Mapping

from csconsole.console import formatting as fmt
from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import TableView
from csconsole.console.widgets.cells import DIM
from csconsole.console.widgets.table import Column, Row, Table
from csconsole.errors import nearest
from csconsole.store.schema import STATUSES
from csconsole.store.watch.overview import Search
from csconsole.text import duration
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobRow

COLUMNS = (
    Column("id", 9, right=True),
    Column("site", 12, from_width=50),
    Column("pipeline", 16),
    Column("status", 11),
    Column("tries", 5, right=True, from_width=90),
    Column("tokens", 9, right=True, from_width=90),
    Column("cost", 8, right=True, from_width=70),
    Column("ago", 4, right=True, from_width=60),
    Column("note"),
)
FIELDS = ("status", "reason", "site", "pipeline")


class JobList(TableView):
    """The jobs behind one row of another screen. `find` is given how many are wanted."""

    def __init__(self, workspace: Workspace, title: str, find: Callable[[int], list[JobRow]]):
        super().__init__(workspace, Table(title, COLUMNS, "There are no such jobs."))
        self._find = find

    def load(self, state: State) -> list[Row]:
        return [job_row(job, {}) for job in self._find(self.table.limit)]


def job_row(job: JobRow, steps: Mapping[int | None, str]) -> Row:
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
        *(str(job.id), job.site, job.pipeline, fmt.styled(job.status)),
        *(fmt.number(job.attempts), fmt.number(job.tokens), fmt.money(job.cost)),
        *((fmt.ago(job.updated_at), DIM), note or ""),
    )
    return Row(job.id, cells, Selection(jobs=[job]))


def search_for(typed: str) -> Search:
    """`site:blog failed timeout` is a site, a status, and a word to look for."""
    fields, rest = {}, []
    for word in typed.split():
        name, colon, value = word.partition(":")
        if colon and name.lower() in FIELDS:
            name = name.lower()
            fields[name] = value.lower() if name in ("status", "reason") else value
        elif word.lower() in STATUSES:
            fields["status"] = word.lower()
        else:
            rest.append(word)
    if (status := fields.get("status")) is not None:
        begun = [name for name in STATUSES if name.startswith(status)]
        fields["status"] = begun[0] if len(begun) == 1 else status
    return Search(**fields, words=tuple(rest))


def filter_error(typed: str) -> str:
    """So that a mistyped status does not read as "no such jobs"."""
    status = search_for(typed).status
    if status and status not in STATUSES:
        return f'There is no status "{status}". {nearest(status, STATUSES)}'
    return ""
