"""Each schedule's next and last run."""

from csconsole.console import words
from csconsole.console.headline import State
from csconsole.console.subject import Subject
from csconsole.console.views.view import View
from csconsole.console.widgets.table import Column, Row, Table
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


class Schedules(View[list[Schedule]]):
    LABEL = "Schedules"

    def __init__(self, workspace: Workspace) -> None:
        self.table = Table("Schedules", COLUMNS, EMPTY)
        super().__init__(workspace, self.table)

    def load(self, state: State) -> list[Schedule]:
        return self.workspace.overview.schedules()

    def show(self, data: list[Schedule]) -> None:
        self.table.note = f"times in {self.workspace.config.zone}"
        self.table.show([*map(self._row, data)])

    def _row(self, schedule: Schedule) -> Row:
        zone, job, due = self.workspace.config.zone, schedule.last, schedule.next_at
        next_run = f"{words.clock(due, zone)}, in {duration(due - words.now())}"
        last = ("never", "")
        if job:
            state, when = state_of(job.status, job.reason), words.clock(job.created_at, zone)
            said = f"{state}, {when}, job {job.id}"
            last = (said, words.STYLES.get(job.status, ""))
        cells = (schedule.name, schedule.cron, schedule.pipeline, schedule.site, next_run, last)
        return Row(
            schedule.name, cells, Subject(job_id=job.id if job else None, schedule=schedule.name)
        )
