"""The jobs behind one line of another screen."""

from collections.abc import Callable

from csconsole.console.headline import State
from csconsole.console.views import job_rows
from csconsole.console.views.view import View
from csconsole.console.widgets.table import Table
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobRow


class JobList(View[list[JobRow]]):
    def __init__(
        self, workspace: Workspace, title: str, find: Callable[[int], list[JobRow]]
    ) -> None:
        """`find` is given how many jobs are wanted."""
        self.table = Table(title, job_rows.COLUMNS, "There are no such jobs.")
        self._find = find
        super().__init__(workspace, self.table)

    def load(self, state: State) -> list[JobRow]:
        return self._find(self.table.limit)

    def show(self, data: list[JobRow]) -> None:
        self.table.show([job_rows.job_row(job, {}) for job in data])
