"""A trial: the totals, and each job's old outputs beside its new ones."""

from functools import partial

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import MAX_TEXT_LENGTH, PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.experiments.trial import PASSED, REJECTED, Pair, Result, Trial
from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    BLANK,
    BOLD,
    DIM,
    GOOD,
    Block,
    Cell,
    Column,
    Para,
    section,
)
from csconsole.text.columns import side_by_side
from csconsole.workspace import Workspace

COLUMNS = (Column("job", 9, right=True), Column("then", 17), Column("now", 17), Column("input"))


class TrialView(TableView):
    def __init__(self, workspace: Workspace, pipeline: str, trial: Trial) -> None:
        super().__init__(
            workspace, TablePane(f"Trial of {pipeline}", COLUMNS), PagePane("Then and now")
        )
        self.table.can_mark = False
        totals = Row("all", ("all", "", "", "the totals"), detail=partial(_totals, trial))
        self._rows = [totals, *map(_row, trial.pairs)]

    def load(self, state: State) -> list[Row]:
        return self._rows


def _totals(trial: Trial) -> list[Block]:
    blocks: list[Block] = [Para(trial.conclusion, BOLD)]
    if totals := trial.totals:
        blocks.append(((f"{'':<18}{'then':>16}{'now':>16}", DIM),))
        blocks += [(f"{name:<18}{old:>16}{new:>16}",) for name, old, new in totals]
    return [*blocks, BLANK, *map(Para, trial.notes)]


def _row(pair: Pair) -> Row:
    cells = (str(pair.old.job_id), _state(pair.old), _state(pair.new), pair.about)
    drawn: dict[int, list[Block]] = {}

    def page(width: int) -> list[Block]:
        """The page asks at every paint, and folding long texts is slow."""
        if width not in drawn:
            drawn[width] = _outputs(pair, width)
        return drawn[width]

    return Row(pair.old.job_id, cells, Selection(job_id=pair.new.job_id), lambda: page)


def _state(result: Result) -> Cell:
    return result.state, {PASSED: GOOD, REJECTED: BAD}.get(result.state, ATTENTION)


def _outputs(pair: Pair, width: int) -> list[Block]:
    blocks: list[Block] = [((line, BOLD),) for line in side_by_side(*pair.headings, width)]
    for path, old, new in pair.texts():
        lines = side_by_side(old[:MAX_TEXT_LENGTH], new[:MAX_TEXT_LENGTH], width)
        shown = [Para("The same as before.", DIM)] if old == new else [(each,) for each in lines]
        blocks += section(path, *shown)
    return blocks
