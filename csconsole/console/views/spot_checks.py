"""Spot checks: outputs that passed, one at a time, and the latest marks."""

from functools import partial

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    DIM,
    GOOD,
    Block,
    Cell,
    Column,
    Exact,
    Para,
    section,
)
from csconsole.pages.wording import ago
from csconsole.workspace import Workspace
from csconsole.workspace.spot_checks import Mark, Shown

COLUMNS = (
    Column("mark", 9),
    Column("job", 9, right=True),
    Column("site", 12, from_width=50),
    Column("pipeline", 16),
    Column("ago", 4, right=True, from_width=60),
    Column("step"),
)
EMPTY = "No output waits for a spot check. spot_check under [pipelines.NAME] sets the share."
LISTED_MARKS = 20


class SpotChecks(TableView):
    """The first row is the one that waits. The keyboard starts on its text, to scroll that."""

    def __init__(self, workspace: Workspace) -> None:
        table, page = TablePane("Spot checks", COLUMNS, EMPTY), PagePane("Is this output good?")
        super().__init__(workspace, table, page)
        table.is_compact, table.can_mark = True, False
        self._waiting = 0
        self.current, table.is_current, page.is_current = page, False, True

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
    states: dict[str | None, Cell] = {
        None: ("waiting", ATTENTION),
        "pass": ("good", GOOD),
        "fail": ("bad" if mark.lot is not None else "rejected", BAD),
    }
    cells = (
        *(states[mark.verdict], str(mark.job_id), mark.site, mark.pipeline),
        *((ago(mark.at), DIM), mark.path),
    )
    selection = Selection(job_id=mark.job_id, step=mark.path, mark=mark)
    return Row(mark.id, cells, selection, partial(_page, shown))


def _page(shown: Shown | None) -> list[Block]:
    if shown is None:
        return [Para("Its text is no longer kept.", DIM)]
    return [
        Exact(shown.output),
        *section("What the model was asked", Para(shown.prompt, DIM)),
        *(section("Its system prompt", Para(shown.system, DIM)) if shown.system else []),
    ]
