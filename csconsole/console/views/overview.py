"""The first screen: the queue, the heartbeats, the budget and the judge's verdicts."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from textual.strip import Strip

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.jobs import JobTable, Listed
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import fit, strip_of, width_of
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.pane import LineWidget
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages import budget, lists, progress
from csconsole.pages.blocks import BOLD
from csconsole.pages.status import WORKERS, around_workers, job_counts, worker_row
from csconsole.store.list_queries import Search
from csconsole.workspace import Workspace
from csconsole.workspace.bulk.progress import Progress, of_open_labels
from csconsole.workspace.health import OpenBatch, Status
from csconsole.workspace.lists import Budget, Verdict

NO_JOBS = (
    "No jobs yet. Queue one with `csconsole enqueue PIPELINE`, or add a schedule to config.toml."
)
# From this size on, the budget has a column of its own, in which all of it fits.
ROOMY_WIDTH, ROOMY_HEIGHT = 110, 30
SHOWN_LABELS, WIDEST_LABEL = 3, 16
# A label may have 50,000 jobs, so it is counted less often than the screen is loaded.
RECOUNT_SECONDS, COST_FACTOR = 1.0, 100


@dataclass(frozen=True)
class Data:
    status: Status
    jobs: Listed
    verdicts: list[Verdict]
    budget: Budget
    labels: dict[str, Progress]


class Overview(View[Data]):
    LABEL = "Overview"

    def __init__(self, workspace: Workspace) -> None:
        self.queue = JobTable("Queue", NO_JOBS, Search(), "queue")
        self.heartbeats = TablePane("Heartbeats", WORKERS, "No engine is running.", "heartbeats")
        self.budget = PagePane("Budget", "budget")
        self.verdicts = TablePane("Judge verdicts", lists.VERDICTS, lists.NO_VERDICTS, "verdicts")
        self.heartbeats.is_compact = self.verdicts.is_compact = True
        self.progress = ProgressLines(workspace)
        panes = (self.queue, self.heartbeats, self.budget, self.verdicts)
        super().__init__(workspace, self.progress, *panes)

    def load(self, state: State) -> Data:
        listed, queue = self.workspace.lists, self.queue
        rows, cursor = queue.rows, queue.cursor or 0
        kept = [*queue.marks.copy(), *(row.key for row in rows[cursor : cursor + 1])]
        jobs = queue.load(self.workspace, state, [int(str(key)) for key in kept])
        verdicts = listed.verdicts(self.verdicts.limit)
        return Data(state.status, jobs, verdicts, listed.budget(), self.progress.load())

    def show(self, data: Data) -> None:
        status, config = data.status, self.workspace.resources.live_config.latest
        self.queue.note = " · ".join(job_counts(status))
        self.progress.show(data.labels, status.batches)
        self.queue.show_loaded(data.jobs)
        workers = [beat for beat in status.heartbeats if beat.worker is not None]
        busy = sum(beat.job_id is not None for beat in workers)
        self.heartbeats.note = f"{busy} of {len(workers)} busy" if workers else ""
        self.heartbeats.show([*_heartbeat_rows(status, config.engine.silence_seconds)])
        self.budget.show(budget.page(data.budget, config))
        self.verdicts.show([*map(_verdict_row, data.verdicts)])

    def lay_out(self) -> None:
        width, height = self.app.size
        is_roomy = width >= ROOMY_WIDTH and height >= ROOMY_HEIGHT
        if is_roomy != self.has_class("roomy") and self.budget.parent:
            self.set_class(is_roomy, "roomy")
            self.move_child(self.budget, after=self.queue if is_roomy else self.heartbeats)
        super().lay_out()

    def selection(self) -> Selection:
        return Selection() if self.current is self.budget else super().selection()


def _heartbeat_rows(status: Status, silence_seconds: float) -> Iterator[Row]:
    stuck_first = sorted(status.busy, key=lambda beat: (beat.worker is not None, beat.worker or 0))
    for at, beat in enumerate(stuck_first):
        key = ("stuck", at) if beat.worker is None else (beat.machine, beat.worker)
        yield Row(key, worker_row(beat, status, silence_seconds), Selection(job_id=beat.job_id))
    yield from (Row(at, cells) for at, cells in enumerate(around_workers(status)))


def _verdict_row(verdict: Verdict) -> Row:
    selection = Selection(job_id=verdict.job_id, step=verdict.path)
    return Row(verdict.id, lists.verdict_row(verdict), selection)


class ProgressLines(LineWidget):
    """A line above the queue for each label that has jobs to do, and one for open batches."""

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
        self._shown, self._batches = labels, progress.of_batches(batches) if batches else ""
        self.paint()

    def draw(self, width: int, height: int) -> list[Strip]:
        label_width = min(WIDEST_LABEL, max(map(width_of, self._shown), default=0))
        lines = []
        for label, counted in self._shown.items():
            name = (f" {fit(label, label_width)} ", BOLD)
            lines.append(strip_of([name, *progress.line(counted, width - width_of(name))], width))
        if self._batches:
            lines.append(strip_of([(" Batches ", BOLD), self._batches], width))
        return lines
