"""Each schedule's next and last run."""

import time

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import TableView
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import PLAIN, Column
from csconsole.pages.wording import clock, tone_of
from csconsole.text import duration, state_of
from csconsole.workspace import Workspace
from csconsole.workspace.overview import Schedule

COLUMNS = (
    Column("schedule", 16),
    Column("cron", 16, from_width=76),
    Column("pipeline", 20, from_width=110),
    Column("site", 12, from_width=100),
    Column("next run", 22),
    Column("last run"),
)
EMPTY = (
    "No schedules yet. Add one to config.toml; it needs no restart:\n\n"
    '[schedules.nightly]\ncron = "0 3 * * *"\npipeline = "studio.cycle"\nsite = "blog"'
)


class Schedules(TableView):
    LABEL = "Schedules"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, TablePane("Schedules", COLUMNS, EMPTY))

    def load(self, state: State) -> list[Row]:
        return [*map(self._row, self.workspace.overview.schedules())]

    def show(self, data: list[Row]) -> None:
        self.table.note = f"times in {self.workspace.config.zone}"
        super().show(data)

    def _row(self, schedule: Schedule) -> Row:
        zone, job, due = self.workspace.config.zone, schedule.last, schedule.next_at
        next_run = f"{clock(due, zone)}, in {duration(due - time.time())}"
        last = ("never", PLAIN)
        if job:
            state, when = state_of(job.status, job.reason), clock(job.created_at, zone)
            last = (f"{state}, {when}, job {job.id}", tone_of(job.status))
        cells = (schedule.name, schedule.cron, schedule.pipeline, schedule.site, next_run, last)
        selection = Selection(job_id=job.id if job else None, schedule=schedule.name)
        return Row(schedule.name, cells, selection)
