"""The morning report."""

import time

from csconsole.console.state import State
from csconsole.console.views.view import View
from csconsole.console.widgets.page import PagePane
from csconsole.pages.report import page
from csconsole.watch.report import Report
from csconsole.workspace import Workspace

PERIOD_HOURS = {"12 hours": 12, "24 hours": 24, "7 days": 7 * 24, "30 days": 30 * 24}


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
        self.page.show(page(data, self.workspace.config.zone), self.page.note)
