"""A trial: the totals, and each job's old outputs beside its new ones."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.experiments import TRIED_COLUMNS, trial_findings, tried_cells, tried_page
from csconsole.workspace import Workspace

if TYPE_CHECKING:
    from csconsole.experiments.comparison import Comparison, Pair


class TrialView(TableView):
    def __init__(self, workspace: Workspace, pipeline: str, trial: "Comparison") -> None:
        table = TablePane(f"Trial of {pipeline}", TRIED_COLUMNS)
        super().__init__(workspace, table, PagePane("Then and now"))
        self.table.can_mark = False
        summary = replace(trial_findings(trial), details=[]).conclusion_first
        totals = Row("all", ("all", "", "", "the totals"), detail=lambda: summary)
        self._rows = [totals, *map(_row, trial.pairs)]

    def load(self, state: State) -> list[Row]:
        return self._rows


def _row(pair: "Pair") -> Row:
    selection = Selection(job_id=pair.candidate.job_id)
    return Row(pair.current.job_id, tried_cells(pair), selection, partial(tried_page, pair))
