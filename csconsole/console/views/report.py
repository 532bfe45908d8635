"""The morning report."""

import time
from collections.abc import Iterator
from datetime import tzinfo
from functools import partial

from csconsole.console.headline import State
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import fit
from csconsole.console.widgets.page import PagePane
from csconsole.pages.blocks import BOLD, DIM, PLAIN, Block, Line, Para, section
from csconsole.pages.wording import clock
from csconsole.values.money import dollars
from csconsole.watch.report import Figures, Report
from csconsole.workspace import Workspace

PERIOD_HOURS = {"12 hours": 12, "24 hours": 24, "7 days": 7 * 24, "30 days": 30 * 24}
TITLES = ("done", "failed", "held", "spent", "rejected", "per cycle")


class ReportView(View[Report]):
    LABEL = "Report"
    RELOAD_SECONDS = 10

    def __init__(self, workspace: Workspace) -> None:
        self.page = PagePane("Report")
        self.period = "24 hours"
        self.site: str | None = None
        super().__init__(workspace, self.page)

    def load(self, state: State) -> Report:
        since = time.time() - PERIOD_HOURS[self.period] * 3600
        return self.workspace.watch.report(since, self.site)

    def show(self, data: Report) -> None:
        self.page.note = f"{self.site or 'all sites'}, the last {self.period}"
        self.page.show(partial(_lines, data, self.workspace.config.zone), self.page.note)


def _lines(report: Report, zone: tzinfo, width: int) -> list[Block]:
    blocks: list[Block] = [
        (f"{label:<17}", (f"{value:<9} ", BOLD), (basis, DIM))
        for label, value, basis in report.headlines
    ]
    blocks.append(Para(report.summary))
    needs = [Para(need.sentence, label="- ") for need in report.needs]
    blocks += section("Needs you", *needs or [Para("Nothing.")])
    samples = (Para(sample.sentence, label="- ") for sample in report.spot_checks)
    blocks += section(report.spot_checks_title, *samples)
    if report.sites:
        name_width = min(20, max(map(len, report.sites)) + 1)
        columns = max(1, (width - name_width - 1) // 10)
        rows = [("", TITLES), *((name, _cells(each)) for name, each in report.sites.items())]
        lines: Iterator[Line] = (
            (fit(name, name_width), *((f"{c:>10}", PLAIN if name else DIM) for c in row[:columns]))
            for name, row in rows
        )
        blocks += section("By site", *lines)
    happened = (
        Para(
            f"{event.site}: {event.message}" if event.site else event.message,
            label=(f"{clock(event.at, zone)} ", DIM),
        )
        for event in report.happened
    )
    published = (
        Para(action.sentence, label=(f"{clock(action.at, zone)} ", DIM))
        for action in report.published
    )
    title = "Published"
    if report.actions > len(report.published):
        title += f", the last {len(report.published)} of {report.actions:,}"
    return [*blocks, *section("What happened", *happened), *section(title, *published)]


def _cells(figures: Figures) -> tuple[str, ...]:
    rate, per_cycle = figures.rejection_rate, figures.cost_per_cycle
    return (
        *(f"{figures.done:,}", f"{figures.failed:,}", f"{figures.quarantined:,}"),
        dollars(figures.cost),
        "-" if rate is None else f"{rate:.1%}",
        "-" if per_cycle is None else dollars(per_cycle),
    )
