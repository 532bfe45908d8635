"""The log of events and operator actions."""

from csconsole.console import words
from csconsole.console.headline import State
from csconsole.console.subject import Subject
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import ATTENTION, QUIET
from csconsole.console.widgets.page import Page, Para
from csconsole.console.widgets.table import Column, Row, Table
from csconsole.workspace import Workspace
from csconsole.workspace.health import LogLine

COLUMNS = (
    Column("time", 15, right=True),
    Column("event", 15),
    Column("job", 9, right=True),
    Column("site", 12, from_width=70),
    Column("message"),
)


class Log(View[list[LogLine]]):
    LABEL = "Log"

    def __init__(self, workspace: Workspace) -> None:
        empty = "Nothing has happened yet. Jobs, alarms and your own actions are logged here."
        self.table = Table("Log", COLUMNS, empty, filtered_by_owner=True)
        self.message = Page("Message")
        self.operator_only = False
        self._messages: dict[object, str] = {}
        super().__init__(workspace, self.table, self.message)

    def load(self, state: State) -> list[LogLine]:
        wanted = self.table.filter.split()
        return self.workspace.overview.log(self.table.limit, None, self.operator_only, wanted)

    def show(self, data: list[LogLine]) -> None:
        zone = self.workspace.config.zone
        self._messages = {line.id: _said(line) for line in data}
        self.table.note = "your actions only" * self.operator_only
        self.table.show(
            [
                Row(
                    line.id,
                    (
                        (words.clock(line.at, zone, True), QUIET),
                        (f"you: {line.kind}", ATTENTION)
                        if line.by_operator
                        else words.styled(line.kind),
                        *(str(line.job_id or ""), line.site or "", _said(line)),
                    ),
                    Subject(job_id=line.job_id, step=line.step),
                )
                for line in data
            ]
        )
        self.follow_cursor()

    def follow_cursor(self) -> bool:
        row = self.table.selected
        self.message.show([Para(self._messages[row.key])] if row else [], row and row.key)
        return False


def _said(line: LogLine) -> str:
    unnamed = line.step and f'"{line.step}"' not in line.message
    return f"{line.step}: {line.message}" if unnamed else line.message
