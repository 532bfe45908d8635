"""The first screen: the queue, the heartbeats, the budget and the judge's verdicts."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.budget import budget_lines
from csconsole.console.views.jobs import job_list
from csconsole.console.views.progress import ProgressLines
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import BAD, DIM, Cell, Column
from csconsole.pages.wording import ago, number, toned
from csconsole.store.watch.overview import Search
from csconsole.workspace import Workspace
from csconsole.workspace.bulk.progress import Progress
from csconsole.workspace.health import Heartbeat, Status
from csconsole.workspace.overview import Budget, Verdict

NO_JOBS = (
    "No jobs yet. Queue one with `csconsole enqueue PIPELINE`, or add a schedule to config.toml."
)
# From this size on, the budget has a column of its own, in which all of it fits.
ROOMY_WIDTH, ROOMY_HEIGHT = 110, 30
HEARTBEATS = (
    Column("", 5, right=True),
    Column("job", 9, right=True),
    Column("quiet", 10, right=True),
    Column("site", 12, from_width=50),
    Column("step"),
)
VERDICTS = (
    Column("job", 9, right=True),
    Column("site", 12, from_width=100),
    Column("step", 14),
    Column("try", 3, right=True, from_width=60),
    Column("verdict", 8),
    Column("model", 24, from_width=120),
    Column("tokens", 9, right=True, from_width=70),
    Column("ago", 4, right=True, from_width=100),
    Column("reasons"),
)


@dataclass(frozen=True)
class Data:
    status: Status
    jobs: job_list.Listed
    verdicts: list[Verdict]
    budget: Budget
    labels: dict[str, Progress]


class Overview(View[Data]):
    LABEL = "Overview"

    def __init__(self, workspace: Workspace) -> None:
        self.queue = job_list.JobTable("Queue", NO_JOBS, Search(), "queue")
        self.heartbeats = TablePane("Heartbeats", HEARTBEATS, "No engine is running.", "heartbeats")
        self.budget = PagePane("Budget", "budget")
        waiting = "No verdicts yet. Each model output and its checks show up here."
        self.verdicts = TablePane("Judge verdicts", VERDICTS, waiting, "verdicts")
        self.heartbeats.is_compact = self.verdicts.is_compact = True
        self.progress = ProgressLines(workspace)
        panes = (self.queue, self.heartbeats, self.budget, self.verdicts)
        super().__init__(workspace, self.progress, *panes)

    def load(self, state: State) -> Data:
        overview, queue = self.workspace.overview, self.queue
        rows, cursor = queue.rows, queue.cursor or 0
        kept = [*queue.marks.copy(), *(row.key for row in rows[cursor : cursor + 1])]
        jobs = queue.load(self.workspace, state, [int(str(key)) for key in kept])
        verdicts = overview.verdicts(self.verdicts.limit)
        return Data(state.status, jobs, verdicts, overview.budget(), self.progress.load())

    def show(self, data: Data) -> None:
        status, config = data.status, self.workspace.resources.live_config.latest
        order = ("running", "queued", "quarantined", "failed", "done")
        self.queue.note = " · ".join(
            f"{status.counts[name]:,} {name}" for name in order if status.counts[name]
        )
        self.progress.show(data.labels, status.batches)
        self.queue.show_loaded(data.jobs)
        workers = [beat for beat in status.heartbeats if beat.worker is not None]
        busy = sum(beat.job_id is not None for beat in workers)
        self.heartbeats.note = f"{busy} of {len(workers)} busy" if workers else ""
        self.heartbeats.show([*_heartbeat_rows(status, config.engine.silence_seconds)])
        self.budget.show(partial(budget_lines, data.budget, config))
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
    def order(beat: Heartbeat) -> tuple[bool, bool, int]:
        return (beat.worker is not None, beat.job_id is None, beat.worker or 0)

    for machine in status.machines:
        said = f"{machine.host}, pid {machine.pid}: {machine.state}"
        is_well = machine.state == "running"
        name: Cell = said if is_well else (said, BAD)
        busy = f"{machine.busy}/{machine.workers}" if machine.workers else ""
        yield Row(("machine", machine.id), ("", busy, ago(machine.seen_at), "", name))
    hosts = {machine.id: machine.host for machine in status.machines}
    for at, beat in enumerate(sorted(status.heartbeats, key=order)):
        if beat.machine and not beat.job_id:  # Its machine's row counts the idle ones.
            continue
        name = ("stuck", BAD) if beat.worker is None else (f"w{beat.worker}", DIM)
        quiet: Cell = ago(beat.progress_at)
        if beat.progress_at and time.time() - beat.progress_at > silence_seconds:
            quiet = (f"SILENT {quiet}", BAD)
        step: Cell = (beat.step or beat.pipeline) if beat.job_id else ("idle", DIM)
        if beat.isolated:
            step = f"{step} (isolated)"
        if beat.machine in hosts:
            step = f"{step} on {hosts[beat.machine]}"
        cells = (name, str(beat.job_id or ""), quiet, beat.site, step)
        key = ("stuck", at) if beat.worker is None else (beat.machine, beat.worker)
        yield Row(key, cells, Selection(job_id=beat.job_id))
    for service, beat_at in status.services.items():
        yield Row(service, ("", "", (ago(beat_at), DIM), "", (service, DIM)))


def _verdict_row(verdict: Verdict) -> Row:
    retried = f"on attempt {verdict.number}" if verdict.number > 1 else ""
    cells = (
        *(str(verdict.job_id), verdict.site, verdict.path, f"#{verdict.number}"),
        *(toned(verdict.outcome), verdict.model or "", number(verdict.tokens)),
        (ago(verdict.finished_at), DIM),
        " ".join(verdict.reasons) or retried,
    )
    return Row(verdict.id, cells, Selection(job_id=verdict.job_id, step=verdict.path))
