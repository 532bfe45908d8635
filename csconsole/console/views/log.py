"""The log of events and operator actions."""

from datetime import tzinfo

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import ATTENTION, DIM, Column, Para
from csconsole.pages.wording import clock, toned
from csconsole.workspace import Workspace
from csconsole.workspace.health import LogLine

COLUMNS = (
    Column("time", 15, right=True),
    Column("event", 15),
    Column("job", 9, right=True),
    Column("site", 12, from_width=70),
    Column("message"),
)
EMPTY = "Nothing has happened yet. Jobs, alarms and your own actions are logged here."


class Log(TableView):
    LABEL = "Log"
    operator_only = False

    def __init__(self, workspace: Workspace) -> None:
        table = TablePane("Log", COLUMNS, EMPTY, filtered_by_query=True)
        super().__init__(workspace, table, PagePane("Message"))

    def load(self, state: State) -> list[Row]:
        words, zone = self.table.filter.split(), self.workspace.config.zone
        lines = self.workspace.overview.log(self.table.limit, None, self.operator_only, words)
        return [_row(line, zone) for line in lines]


def _row(line: LogLine, zone: tzinfo) -> Row:
    lacks_step = line.step and f'"{line.step}"' not in line.message
    text = f"{line.step}: {line.message}" if lacks_step else line.message
    kind = (f"you: {line.kind}", ATTENTION) if line.by_operator else toned(line.kind)
    time = (clock(line.at, zone, True), DIM)
    cells = (time, kind, str(line.job_id or ""), line.site or "", text)
    return Row(line.id, cells, Selection(job_id=line.job_id, step=line.step), lambda: [Para(text)])
