"""What every screen has: panes, one of which has the keyboard, and data that a thread loads."""

from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.containers import Container

from csconsole.console.headline import State
from csconsole.console.subject import Subject
from csconsole.console.widgets.pane import Pane
from csconsole.console.widgets.table import Table
from csconsole.workspace import Workspace

T = TypeVar("T")

# In less room than this, a screen shows one pane at a time.
CRAMPED_WIDTH, CRAMPED_HEIGHT = 60, 18


class View(Container, Generic[T]):
    BLANK = True  # so Textual renders nothing beneath the panes
    LABEL: ClassVar[str] = ""
    SLOWEST_SECONDS: ClassVar[float] = 0  # for a screen that is dear to load: no more often

    def __init__(self, workspace: Workspace, *panes: Pane) -> None:
        super().__init__()
        self.workspace = workspace
        self.panes: Sequence[Pane] = panes
        self.zoomed = self.has_data = False
        self.current = panes[0]
        self.current.is_current = True

    def load(self, state: State) -> T:
        """Runs on a thread, and changes nothing."""
        raise NotImplementedError

    def show(self, data: T) -> None:
        raise NotImplementedError

    def follow_cursor(self) -> bool:
        """Called when it has moved. Returns whether there is more to load because of that."""
        return False

    def subject(self) -> Subject:
        """That of the marked rows or the cursor's, also while a pane beside them is being read."""
        table = self.current if isinstance(self.current, Table) else self.panes[0]
        if not isinstance(table, Table):
            return Subject()
        if marked := table.marked:
            jobs = {job.id: job for row in marked for job in row.subject.jobs}
            return Subject(jobs=list(jobs.values()))
        return table.selected.subject if table.selected else Subject()

    def compose(self) -> ComposeResult:
        yield from self.panes

    def on_resize(self) -> None:
        self.lay_out()

    def go_to(self, pane: Pane) -> None:
        """Only the first pane keeps its cursor when it is left; the others just stay live."""
        left, self.current = self.current, pane
        if isinstance(left, Table) and left not in (pane, self.panes[0]):
            left.deselect()
        if isinstance(pane, Table):
            pane.move(0)
        self.lay_out()

    def next_pane(self, step: int) -> None:
        self.go_to(self.panes[(self.panes.index(self.current) + step) % len(self.panes)])

    def lay_out(self) -> None:
        width, height = self.app.size
        alone = self.zoomed or width < CRAMPED_WIDTH or height < CRAMPED_HEIGHT
        self.set_class(alone, "alone")
        for pane in self.panes:
            pane.display = pane is self.current or not alone
            if pane.is_current != (pane is self.current):
                pane.is_current = pane is self.current
                pane.paint()
