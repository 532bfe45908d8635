"""Spot checks: outputs that passed, one at a time, and the latest marks."""

from functools import partial

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.spot_checks import COLUMNS, EMPTY, page, row
from csconsole.workspace import Workspace
from csconsole.workspace.spot_checks import Mark, Shown

LISTED_MARKS = 20


class SpotChecks(TableView):
    """The first row is the one that waits. The keyboard starts on its text, to scroll that."""

    def __init__(self, workspace: Workspace) -> None:
        table, text = TablePane("Spot checks", COLUMNS, EMPTY), PagePane("Is this output good?")
        super().__init__(workspace, table, text)
        table.is_compact, table.can_mark = True, False
        self._waiting = 0
        self.current, table.is_current, text.is_current = text, False, True

    def load(self, state: State) -> list[Row]:
        checks, selected = self.workspace.spot_checks, self.table.selected
        waiting = checks.waiting(1)
        # A newer one may have drawn an earlier lot, and must not take the place of what is read.
        if waiting and selected and (mark := selected.selection.mark) and not mark.verdict:
            still = checks.waiting(LISTED_MARKS)
            waiting = [mark] if mark in still else waiting
        self._waiting = checks.count_waiting()
        return [_row(mark, checks.shown(mark)) for mark in (*waiting, *checks.marked(LISTED_MARKS))]

    def show(self, data: list[Row]) -> None:
        self.table.note = f"{self._waiting:,} waiting"
        self.table.show(data)
        if not self.table.selected:
            self.table.move(0)
        self.follow_cursor()

    def go_to_the_next(self) -> None:
        self.table.move(-len(self.table.rows))
        self.follow_cursor()


def _row(mark: Mark, shown: Shown | None) -> Row:
    selection = Selection(job_id=mark.job_id, step=mark.path, mark=mark)
    return Row(mark.id, row(mark), selection, partial(page, shown))
