"""One job: its steps on a timeline, and everything stored about the selected one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import tzinfo

from textual.app import ComposeResult
from textual.strip import Strip

from csconsole.console import words
from csconsole.console.headline import State
from csconsole.console.subject import Subject
from csconsole.console.views import job_pages
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import ACTIVE, QUIET, STRONG, Cell
from csconsole.console.widgets.page import Block, Page, Para, wrap
from csconsole.console.widgets.pane import Drawn
from csconsole.console.widgets.table import Column, Row, Table
from csconsole.money import dollars
from csconsole.text import count, state_of
from csconsole.workspace import Workspace
from csconsole.workspace.jobs import AttemptRow, JobDetail, JobRow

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


class Summary(Drawn):
    """What the job is, and why it stands where it does."""

    _blocks: tuple[Block, ...] = ()

    def show(self, job: JobRow, zone: tzinfo) -> None:
        state = (state_of(job.status, job.reason), words.STYLES.get(job.status, ""))
        said = job.detail or f"Last changed at {words.clock(job.updated_at, zone, True)}."
        if job.status == "queued":
            said = f"{words.waiting(job, zone)} {job.detail or ''}"
        spent = f" · {count(job.tokens, 'token')} · {dollars(job.cost)}"
        names = f" · {job.pipeline} · {job.site}"
        self._blocks = (((f" Job {job.id} ", STRONG), state, names, spent), Para(said, label=" "))
        self.paint()

    def clear(self) -> None:
        self._blocks = ()
        self.paint()

    def draw(self, width: int, height: int) -> list[Strip]:
        return list(wrap(self._blocks, width))[:height]


class JobView(View[tuple[JobDetail, str]]):
    """One serves for every job, since mounting a view takes longer than a key press should."""

    def __init__(self, workspace: Workspace) -> None:
        self.job_id = 0
        self.summary = Summary()
        self.timeline = Table("Steps", COLUMNS)
        self.timeline.can_mark = False
        self.page = Page("Job")
        self._first_step: str | None = None
        self._detail: JobDetail | None = None
        self._attempts: dict[str, list[AttemptRow]] = {}
        super().__init__(workspace, self.timeline, self.page)

    def turn_to(self, job_id: int, step: str | None) -> None:
        self.job_id, self._first_step, self._detail = job_id, step, None
        self.current, self.zoomed, self.has_data = self.timeline, False, False
        self.timeline.is_current, self.timeline.filter = True, ""
        self.timeline.start_afresh()
        self.timeline.show([])
        self.summary.clear()
        self.page.show(())

    def compose(self) -> ComposeResult:
        yield self.summary
        yield from self.panes

    def load(self, state: State) -> tuple[JobDetail, str]:
        beats = (beat.step for beat in state.status.heartbeats if beat.job_id == self.job_id)
        return self.workspace.jobs.detail(self.job_id), next(beats, "")

    def show(self, data: tuple[JobDetail, str]) -> None:
        is_first, (detail, running) = self._detail is None, data
        self._detail, self._attempts = detail, defaultdict(list)
        for attempt in detail.attempts:
            self._attempts[attempt.path].append(attempt)
        self.summary.show(detail.job, self.workspace.config.zone)
        self.timeline.show([*self._rows(detail, running)])
        if is_first:
            self.timeline.select((self._first_step or detail.job.step, None))
        self.follow_cursor()

    def subject(self) -> Subject:
        row = self.timeline.selected
        return row.subject if row else Subject([self._detail.job] if self._detail else ())

    def follow_cursor(self) -> bool:
        detail, row = self._detail, self.timeline.selected
        if detail is None:
            return False
        key = row.key if row and isinstance(row.key, tuple) else WHOLE_JOB
        step = next((step for step in detail.steps if (step.path,) == key[:-1]), None)
        self.page.title = step.path if step else "Job"
        if step is None:
            blocks = job_pages.job_page(detail, self.workspace.config.zone)
        elif key[1] is None:
            blocks = job_pages.step_page(detail, step, self._attempts[step.path])
        else:
            so_far = [each for each in self._attempts[step.path] if each.id <= key[1]]
            blocks = job_pages.attempt_page(detail, so_far)
        self.page.show(blocks, key)
        return False

    def _rows(self, detail: JobDetail, running: str) -> Iterator[Row]:
        job = detail.job
        start = min([job.updated_at, *(step.started_at for step in detail.steps)])
        end = words.now() if job.status == "running" else job.updated_at
        tokens, cost = Counter[object](), Counter[object]()
        for call in detail.calls:
            for owner in (call.path, call.attempt_id) * (call.state != "reserved"):
                tokens[owner] += call.tokens
                cost[owner] += call.cost

        def numbers(owner: object, began: float, ended: float) -> tuple[Cell, ...]:
            spent = (words.number(tokens[owner]), words.money(cost[owner]))
            return (words.took(ended - began), *spent, (_span(began, ended, start, end), ACTIVE))

        spent = (words.number(job.tokens), words.money(job.cost))
        whole = (("whole job", STRONG), words.styled(job.status), "", words.took(end - start))
        yield Row(WHOLE_JOB, (*whole, *spent, ""), Subject([job]))
        for step in detail.steps:
            attempts = self._attempts[step.path]
            subject = Subject([job], step=step.path, role=attempts[-1].role if attempts else None)
            state = words.styled("running" if step.path == running else step.state)
            timing = numbers(step.path, step.started_at, step.finished_at or end)
            if item := detail.items.get(step.path):  # it says more than the bar, and has its room
                timing = (*timing[:-1], (item, QUIET))
            cells = (step.path, state, words.number(step.attempts), *timing)
            yield Row((step.path, None), cells, subject)
            for attempt in attempts * (len(attempts) > 1):
                name = (f"  attempt {attempt.number}", QUIET)
                timing = numbers(attempt.id, attempt.started_at, attempt.finished_at)
                cells = (name, words.styled(attempt.outcome), "", *timing)
                yield Row((step.path, attempt.id), cells, subject)
        if running and all(step.path != running for step in detail.steps):
            yield Row(
                (running, None), (running, words.styled("running"), *[""] * 5), Subject([job])
            )


def _span(began: float, ended: float, start: float, end: float) -> str:
    scale = TIMELINE_WIDTH / max(end - start, 1e-6)
    first = max(0, min(TIMELINE_WIDTH - 1, int((began - start) * scale)))
    last = max(first + 1, min(TIMELINE_WIDTH, round((ended - start) * scale)))
    return " " * first + "■" * (last - first)
