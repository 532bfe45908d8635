"""One job: its steps on a timeline, and everything stored about the selected one."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import tzinfo
from functools import partial

from textual.strip import Strip

from csconsole.console import formatting as fmt
from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.jobs import job_pages
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane, wrap
from csconsole.console.widgets.pane import LineWidget
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import ACTIVE, BOLD, DIM, Block, Cell, Column, Para
from csconsole.pages.wording import clock, elapsed, money, number, tone_of, toned
from csconsole.text import count, state_of
from csconsole.values.money import dollars
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import JobDetail, JobRow

TIMELINE_WIDTH = 16
WHOLE_JOB = ("job",)
COLUMNS = (
    Column("step", 24),
    Column("state", 11),
    Column("tries", 5, right=True, from_width=50),
    Column("time", 5, right=True),
    Column("tokens", 8, right=True, from_width=50),
    Column("cost", 8, right=True, from_width=50),
    Column("timeline", from_width=70),
)


class Summary(LineWidget):
    """What the job is, and why it has its status."""

    _blocks: tuple[Block, ...] = ()

    def show(self, job: JobRow, zone: tzinfo) -> None:
        state = (state_of(job.status, job.reason), tone_of(job.status))
        text = job.detail or f"Last changed at {clock(job.updated_at, zone, True)}."
        if job.status == "queued":
            text = f"{fmt.wait_reason(job, zone)} {job.detail or ''}"
        spent = f" · {count(job.tokens, 'token')} · {dollars(job.cost)}"
        names = f" · {job.pipeline} · {job.site}"
        self._blocks = (((f" Job {job.id} ", BOLD), state, names, spent), Para(text, label=" "))
        self.paint()

    def clear(self) -> None:
        self._blocks = ()
        self.paint()

    def draw(self, width: int, height: int) -> list[Strip]:
        return list(wrap(self._blocks, width))[:height]


class JobView(View[tuple[JobDetail, str]]):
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

    def load(self, state: State) -> tuple[JobDetail, str]:
        beats = (beat.step for beat in state.status.heartbeats if beat.job_id == self.job_id)
        return self.workspace.jobs.detail(self.job_id), next(beats, "")

    def show(self, data: tuple[JobDetail, str]) -> None:
        is_first, (detail, running) = self._detail is None, data
        self._detail = detail
        self.summary.show(detail.job, self.workspace.config.zone)
        self.timeline.show([*self._rows(detail, running)])
        if is_first:
            self.timeline.select((self._first_step or detail.job.step, None))
        self.follow_cursor()

    def selection(self) -> Selection:
        row = self.timeline.selected
        return row.selection if row else Selection([self._detail.job] if self._detail else ())

    def follow_cursor(self) -> bool:
        row = self.timeline.selected
        self.page.title = (row and row.selection.step) or "Job"
        if row and row.selection.step:
            self.page.show(row.detail(), row.key)
        elif self._detail:
            self.page.show(job_pages.job_page(self._detail, self.workspace.config.zone), WHOLE_JOB)
        return False

    def _rows(self, detail: JobDetail, running: str) -> Iterator[Row]:
        job = detail.job
        start = min([job.updated_at, *(step.started_at for step in detail.steps)])
        end = time.time() if job.status == "running" else job.updated_at
        attempts_of = defaultdict(list)
        for attempt in detail.attempts:
            attempts_of[attempt.path].append(attempt)
        tokens, cost = Counter[object](), Counter[object]()
        for call in detail.calls:
            for owner in () if call.state == "reserved" else (call.path, call.attempt_id):
                tokens[owner] += call.tokens
                cost[owner] += call.cost

        def numbers(owner: object, began: float, ended: float) -> tuple[Cell, ...]:
            spent = (number(tokens[owner]), money(cost[owner]))
            return (elapsed(ended - began), *spent, (_span(began, ended, start, end), ACTIVE))

        spent = (number(job.tokens), money(job.cost))
        whole = (("whole job", BOLD), toned(job.status), "", elapsed(end - start))
        yield Row(WHOLE_JOB, (*whole, *spent, ""), Selection([job]))
        for step in detail.steps:
            attempts = attempts_of[step.path]
            selection = Selection(
                [job], step=step.path, role=attempts[-1].role if attempts else None
            )
            state = toned("running" if step.path == running else step.state)
            timing = numbers(step.path, step.started_at, step.finished_at or end)
            if item := detail.items.get(step.path):  # A map's item takes the place of the bar.
                timing = (*timing[:-1], (item, DIM))
            cells = (step.path, state, number(step.attempts), *timing)
            page = partial(job_pages.step_page, detail, step, attempts)
            yield Row((step.path, None), cells, selection, page)
            for so_far, attempt in enumerate(attempts if len(attempts) > 1 else (), 1):
                name = (f"  attempt {attempt.number}", DIM)
                timing = numbers(attempt.id, attempt.started_at, attempt.finished_at)
                cells = (name, toned(attempt.outcome), "", *timing)
                page = partial(job_pages.attempt_page, detail, attempts[:so_far])
                yield Row((step.path, attempt.id), cells, selection, page)
        if running and all(step.path != running for step in detail.steps):
            cells = (running, toned("running"), *[""] * 5)
            yield Row((running, None), cells, Selection([job]))


def _span(began: float, ended: float, start: float, end: float) -> str:
    scale = TIMELINE_WIDTH / max(end - start, 1e-6)
    first = max(0, min(TIMELINE_WIDTH - 1, int((began - start) * scale)))
    last = max(first + 1, min(TIMELINE_WIDTH, round((ended - start) * scale)))
    return " " * first + "■" * (last - first)
