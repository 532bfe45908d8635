"""Needs you: each thing that waits for a person, its evidence, and the keys that settle it."""

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages import needs
from csconsole.watch.needs import Need
from csconsole.workspace import Workspace


class Needs(TableView):
    LABEL = "Needs you"

    def __init__(self, workspace: Workspace) -> None:
        table = TablePane("Needs you", needs.COLUMNS, needs.EMPTY)
        super().__init__(workspace, table, PagePane("Evidence"))

    def load(self, state: State) -> list[Row]:
        """Evidence is read for the selected line, and for those that the cursor may move to."""
        at, found = self.table.cursor or 0, state.status.needs
        near = slice(max(0, at - 1), at + 2)
        shown = {row.key for row in self.table.rows[near]} | {need.key for need in found[near]}
        return [self._row(need, state, need.is_pause or need.key in shown) for need in found]

    def follow_cursor(self) -> bool:
        super().follow_cursor()
        return True  # The evidence of the next rows has to be loaded.

    def point_at_urgent(self) -> bool:
        """A trip goes before the row that the cursor was left on, unless that is a trip too."""
        trips = [
            row for row in self.table.rows if isinstance(row.key, tuple) and row.key[0] == "trip"
        ]
        if not trips or self.table.marks or self.table.selected in trips:
            return False
        self.activate(self.table)
        self.table.select(trips[0].key)
        return True

    def _row(self, need: Need, state: State, in_full: bool) -> Row:
        evidence = need.evidence
        found = needs.Findings(evidence.stopped, evidence.role, [])
        if in_full:
            edited = state.drafts.get(evidence.stopped[0].seen) if evidence.stopped else None
            found = needs.look_into(self.workspace, need, edited)
        selection = Selection(
            found.jobs,
            job_id=None if found.jobs else need.job_id,
            site=need.site if need.is_pause else None,
            role=found.role,
            canary=evidence.role if need.kind == "alarm" else None,
            series=evidence.series,
            has_spot_checks=need.kind == "spot_check",
        )
        can_act = not state.read_only
        return Row(need.key, needs.row(need), selection, lambda: needs.page(need, found, can_act))
