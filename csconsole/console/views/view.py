"""What every screen has: panes, one of which has the keyboard, and data that a thread loads."""

from typing import ClassVar, Generic, TypeVar

from textual.containers import Container

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.pane import LineWidget, Pane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.workspace import Workspace

T = TypeVar("T")

# In less room than this, a screen shows one pane at a time.
MIN_SPLIT_WIDTH, MIN_SPLIT_HEIGHT = 60, 18


class View(Container, Generic[T]):
    BLANK = True  # so Textual renders nothing beneath the panes
    LABEL: ClassVar[str] = ""
    RELOAD_SECONDS: ClassVar[float] = 0  # the shortest time between polls, for a slow `load`

    def __init__(self, workspace: Workspace, *widgets: LineWidget) -> None:
        super().__init__(*widgets)
        self.workspace = workspace
        self.panes = [widget for widget in widgets if isinstance(widget, Pane)]
        self.zoomed = self.has_data = False
        self.current = self.panes[0]
        self.current.is_current = True

    @property
    def current_table(self) -> TablePane | None:
        return self.current if isinstance(self.current, TablePane) else None

    def load(self, state: State) -> T:
        """Runs on a thread, and changes nothing."""
        raise NotImplementedError

    def show(self, data: T) -> None:
        raise NotImplementedError

    def follow_cursor(self) -> bool:
        """Update the other panes after the cursor moved. Returns whether to load again."""
        return False

    def point_at_urgent(self) -> bool:
        """Called when its number key is pressed. Returns whether the cursor has moved."""
        return False

    def selection(self) -> Selection:
        """The marked rows, or else the cursor's. On a page, those of the first table."""
        table = self.current_table or self.panes[0]
        if not isinstance(table, TablePane):
            return Selection()
        if marked := table.marked:
            jobs = {job.id: job for row in marked for job in row.selection.jobs}
            return Selection(jobs=list(jobs.values()))
        return table.selected.selection if table.selected else Selection()

    def on_resize(self) -> None:
        self.lay_out()

    def activate(self, pane: Pane) -> None:
        """Only the first pane keeps its cursor when it is left."""
        left, self.current = self.current, pane
        if isinstance(left, TablePane) and left not in (pane, self.panes[0]):
            left.deselect()
        if isinstance(pane, TablePane):
            pane.move(0)
        self.lay_out()

    def next_pane(self, step: int) -> None:
        self.activate(self.panes[(self.panes.index(self.current) + step) % len(self.panes)])

    def toggle_zoom(self) -> None:
        self.zoomed = not self.zoomed
        self.lay_out()

    def lay_out(self) -> None:
        width, height = self.app.size
        alone = self.zoomed or width < MIN_SPLIT_WIDTH or height < MIN_SPLIT_HEIGHT
        self.set_class(alone, "alone")
        for pane in self.panes:
            pane.display = pane is self.current or not alone
            if pane.is_current != (pane is self.current):
                pane.is_current = pane is self.current
                pane.paint()


class TableView(View[list[Row]]):
    """A table of the rows that `load` returns, and maybe a page with the selected row's detail."""

    def __init__(
        self, workspace: Workspace, table: TablePane, page: PagePane | None = None
    ) -> None:
        super().__init__(workspace, *filter(None, (table, page)))
        self.table, self.page = table, page

    def show(self, data: list[Row]) -> None:
        self.table.show(data)
        self.follow_cursor()

    def follow_cursor(self) -> bool:
        if self.page:
            row = self.table.selected
            self.page.show(row.detail() if row else [], row and row.key)
        return False
