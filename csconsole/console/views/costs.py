"""Where the money went, with a chart for each row."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages import costs
from csconsole.watch.spending import USUAL_DAYS, WITH_REVIEWS
from csconsole.workspace import Workspace


class CostsView(TableView):
    LABEL = "Costs"
    RELOAD_SECONDS = 5

    def __init__(self, workspace: Workspace, by: str = "step", days: int = USUAL_DAYS) -> None:
        table = TablePane(f"Costs by {by}", costs.columns(by, by in WITH_REVIEWS), costs.EMPTY)
        super().__init__(workspace, table, PagePane("Each day, and what it is made of"))
        self.by, self.days = by, days
        table.can_mark, table.note = False, f"{days} days"

    def load(self, state: State) -> list[Row]:
        spending = self.workspace.spending
        period = spending.period()
        period = replace(period, first=period.last - timedelta(days=self.days - 1))
        found = replace(spending.costs(self.by, period), has_reviews=self.by in WITH_REVIEWS)
        decisions = spending.decisions()
        return [
            Row(
                row.name,
                costs.cells(found, row),
                detail=partial(costs.detail, found, row, decisions),
            )
            for row in found.rows
        ]
