"""One job: its steps on a timeline, and everything stored about the selected one."""

import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from functools import partial

from textual.strip import Strip

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane, wrap
from csconsole.console.widgets.pane import LineWidget
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import ACTIVE, DIM, Block, Cell, Column, Para
from csconsole.pages.job import STEP_COLUMNS, StepRows, beside_steps, heading, waits_for
from csconsole.pages.job_step import attempt_page, step_page
from csconsole.pages.jobs import state
from csconsole.pages.wording import clock, toned
from csconsole.store.operator.details import JobDetail, JobRow
from csconsole.values.states import JobStatus
from csconsole.workspace import Workspace
from csconsole.workspace.health import Status

TIMELINE_WIDTH = 16
WHOLE_JOB = ("job",)
COLUMNS = (*STEP_COLUMNS, Column("timeline", from_width=70))


class Summary(LineWidget):
    """What the job is, and why it has its status."""

    _blocks: tuple[Block, ...] = ()

    def show(self, job: JobRow, status: Status, zone: tzinfo) -> None:
        waits = (f"Waits for {each}." for each in waits_for(job, status, zone))
        text = " ".join([*waits, job.detail or ""]).strip()
        text = text or f"Last changed at {clock(job.updated_at, zone, True)}."
        self._blocks = ((" ", *heading(job)), Para(text, label=" "))
        self.paint()

    def clear(self) -> None:
        self._blocks = ()
        self.paint()

    def draw(self, width: int, height: int) -> list[Strip]:
        return list(wrap(self._blocks, width))[:height]


class JobView(View[tuple[JobDetail, Status]]):
    """One instance is reused for every job, since mounting a view is slow."""

    def __init__(self, workspace: Workspace) -> None:
        self.job_id = 0
        self.summary = Summary()
        self.timeline = TablePane("Steps", COLUMNS)
        self.timeline.can_mark = False
        self.page = PagePane("Job")
        self._first_step: str | None = None
        self._detail: JobDetail | None = None
        super().__init__(workspace, self.summary, self.timeline, self.page)

    def set_job(self, job_id: int, step: str | None) -> None:
        self.job_id, self._first_step, self._detail = job_id, step, None
        self.current, self.zoomed, self.has_data = self.timeline, False, False
        self.timeline.is_current, self.timeline.filter = True, ""
        self.timeline.reset()
        self.timeline.show([])
        self.summary.clear()
        self.page.show(())

    def load(self, state: State) -> tuple[JobDetail, Status]:
        return self.workspace.jobs.detail(self.job_id), state.status

    def show(self, data: tuple[JobDetail, Status]) -> None:
        is_first, (detail, status) = self._detail is None, data
        self._detail = detail
        self.summary.show(detail.job, status, self.workspace.config.zone)
        self.timeline.show([*self._rows(detail, status)])
        if is_first:
            asked = next((each.path for each in detail.attempts if each.role), None)
            self.timeline.select((self._first_step or detail.job.step or asked, None))
        self.follow_cursor()

    def selection(self) -> Selection:
        row = self.timeline.selected
        return row.selection if row else Selection([self._detail.job] if self._detail else ())

    def follow_cursor(self) -> bool:
        row = self.timeline.selected
        self.page.title = (row and row.selection.step) or "Job"
        if row:
            self.page.show(row.detail(), row.key)
        return False

    def _rows(self, detail: JobDetail, status: Status) -> Iterator[Row]:
        job, rows = detail.job, StepRows(detail)
        running = next((beat.step for beat in status.heartbeats if beat.job_id == job.id), "")
        start = min([job.updated_at, *(step.started_at for step in detail.steps)])
        end = time.time() if job.status == JobStatus.RUNNING else job.updated_at
        attempts_of = defaultdict(list)
        for attempt in detail.attempts:
            attempts_of[attempt.path].append(attempt)
        whole = partial(beside_steps, detail, status, self.workspace.config.zone)
        yield Row(WHOLE_JOB, (*rows.of_job(start, end), ""), Selection([job]), whole)
        for step in detail.steps:
            attempts = attempts_of[step.path]
            role = attempts[-1].role if attempts else None
            selection = Selection([job], step=step.path, role=role)
            span = _span(step.started_at, step.finished_at or end, start, end)
            if item := detail.items.get(step.path):  # A map's item takes the place of the bar.
                span = (item, DIM)
            cells = (*rows.of_steps([step], step.path == running), span)
            yield Row(
                (step.path, None), cells, selection, partial(step_page, detail, step, attempts)
            )
            for so_far, attempt in enumerate(attempts if len(attempts) > 1 else (), 1):
                span = _span(attempt.started_at, attempt.finished_at, start, end)
                page = partial(attempt_page, detail, attempts[:so_far])
                yield Row(
                    (step.path, attempt.id), (*rows.of_attempt(attempt), span), selection, page
                )
        if running and all(step.path != running for step in detail.steps):
            cells = (running, "", toned("running"), *[""] * 5)
            yield Row((running, None), cells, Selection([job]), whole)
        for how, other in detail.linked:
            cells = (f"job {other.id} {other.pipeline}", how, state(other), *[""] * 5)
            yield Row(other.id, cells, Selection(job_id=other.id), partial(_about, other))


def _about(job: JobRow) -> list[Block]:
    return [heading(job), Para(job.detail or "")]


def _span(began: float, ended: float, start: float, end: float) -> Cell:
    scale = TIMELINE_WIDTH / max(end - start, 1e-6)
    first = max(0, min(TIMELINE_WIDTH - 1, int((began - start) * scale)))
    last = max(first + 1, min(TIMELINE_WIDTH, round((ended - start) * scale)))
    return " " * first + "■" * (last - first), ACTIVE
