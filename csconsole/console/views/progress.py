"""A line above the queue for each label that has jobs to do, and one for open batches."""

import time

from textual.strip import Strip

from csconsole.console.widgets.cells import fit, strip_of, width_of
from csconsole.console.widgets.pane import LineWidget
from csconsole.pages.blocks import ACTIVE, BAD, BOLD, Cell
from csconsole.text import bar
from csconsole.workspace import Workspace
from csconsole.workspace.bulk.batches import OpenBatch, summary
from csconsole.workspace.bulk.progress import Progress, of_open_labels

SHOWN_LABELS = 3
WIDEST_LABEL, WIDEST_BAR, NARROWEST_BAR = 16, 30, 6
# A label may have 50,000 jobs, so it is counted less often than the screen is loaded.
RECOUNT_SECONDS, COST_FACTOR = 1.0, 100


class ProgressLines(LineWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.display = False
        self._workspace = workspace
        self._counted: dict[str, Progress] = {}
        self._shown: dict[str, Progress] = {}
        self._batches = ""
        self._count_at = 0.0

    def load(self) -> dict[str, Progress]:
        if time.monotonic() >= self._count_at:
            started = time.thread_time()
            self._counted = of_open_labels(self._workspace.resources, SHOWN_LABELS)
            cost = time.thread_time() - started
            self._count_at = time.monotonic() + max(RECOUNT_SECONDS, COST_FACTOR * cost)
        return self._counted

    def show(self, labels: dict[str, Progress], batches: list[OpenBatch]) -> None:
        if (height := len(labels) + bool(batches)) != len(self._shown) + bool(self._batches):
            self.display, self.styles.height = bool(height), height
        self._shown, self._batches = labels, summary(batches) if batches else ""
        self.paint()

    def draw(self, width: int, height: int) -> list[Strip]:
        label_width = min(WIDEST_LABEL, max(map(width_of, self._shown), default=0))
        lines = []
        for label, progress in self._shown.items():
            name: Cell = (f" {fit(label, label_width)} ", BOLD)
            words: list[Cell] = [
                "  ".join([f"{progress.through:,}/{progress.total:,}", *progress.figures]),
                *((f"  {trouble}", BAD) for trouble in progress.troubles),
            ]
            room = min(WIDEST_BAR, width - width_of(name, *words) - 1)
            if room >= NARROWEST_BAR:
                words.insert(0, (f"{bar(progress.through / progress.total, room)} ", ACTIVE))
            lines.append(strip_of([name, *words], width))
        if self._batches:
            lines.append(strip_of([(" Batches ", BOLD), self._batches], width))
        return lines
