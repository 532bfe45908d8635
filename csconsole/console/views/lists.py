"""The screens that are one list each: the schedules, and the log."""

from datetime import tzinfo

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages import lists
from csconsole.pages.blocks import Para
from csconsole.workspace import Workspace
from csconsole.workspace.health import LogLine
from csconsole.workspace.lists import Schedule


class Schedules(TableView):
    LABEL = "Schedules"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, TablePane("Schedules", lists.SCHEDULES, lists.NO_SCHEDULES))

    def load(self, state: State) -> list[Row]:
        return [*map(self._row, self.workspace.lists.schedules())]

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


class Log(TableView):
    LABEL = "Log"
    operator_only = False

    def __init__(self, workspace: Workspace) -> None:
        table = TablePane("Log", lists.LOG, lists.NO_LOG, filtered_by_query=True)
        super().__init__(workspace, table, PagePane("Message"))

    def load(self, state: State) -> list[Row]:
        words, zone = self.table.filter.split(), self.workspace.config.zone
        lines = self.workspace.lists.log(self.table.limit, None, self.operator_only, words)
        return [_row(line, zone) for line in lines]


def _row(line: LogLine, zone: tzinfo) -> Row:
    selection, text = Selection(job_id=line.job_id, step=line.step), lists.log_message(line)
    return Row(line.id, lists.log_row(line, zone), selection, lambda: [Para(text)])
