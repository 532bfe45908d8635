"""Each role's model, its last comparison and its swaps."""

from functools import partial

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.costs import decided
from csconsole.pages.experiments import ROLE_COLUMNS, role_cells, role_page
from csconsole.workspace import Workspace

EMPTY = 'No roles yet. Name one in config.toml: under [models], writer = "its model".'


class Models(TableView):
    LABEL = "Models"
    RELOAD_SECONDS = 2

    def __init__(self, workspace: Workspace) -> None:
        table = TablePane("Roles", ROLE_COLUMNS, EMPTY)
        super().__init__(workspace, table, PagePane("Comparison and swaps"))

    def load(self, state: State) -> list[Row]:
        workspace, rows = self.workspace, []
        swaps, decisions = workspace.swaps.history(), workspace.spending.decisions()
        for role in workspace.models.roles():
            name = role.role
            canary, compared = workspace.canaries.last(name), workspace.swaps.comparisons(name, 1)
            selection = Selection(role=name, canary=name if canary and canary.has_fallen else None)
            its = decided([each for each in decisions if each.role == name])
            page = partial(role_page, role, its, canary, compared, swaps, workspace.config.zone)
            rows.append(Row(name, role_cells(role), selection, page))
        return rows
