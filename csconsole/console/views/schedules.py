"""Each schedule's next and last run."""

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import TableView
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages import lists
from csconsole.workspace import Workspace
from csconsole.workspace.overview import Schedule


class Schedules(TableView):
    LABEL = "Schedules"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, TablePane("Schedules", lists.SCHEDULES, lists.NO_SCHEDULES))

    def load(self, state: State) -> list[Row]:
        return [*map(self._row, self.workspace.overview.schedules())]

    def show(self, data: list[Row]) -> None:
        self.table.note = f"times in {self.workspace.config.zone}"
        super().show(data)

    def _row(self, schedule: Schedule) -> Row:
        selection = Selection(
            job_id=schedule.last.id if schedule.last else None, schedule=schedule.name
        )
        return Row(
            schedule.name, lists.schedule_row(schedule, self.workspace.config.zone), selection
        )
