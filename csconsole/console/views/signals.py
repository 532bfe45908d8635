"""Each step's outputs, drawn against their usual bands."""

from functools import partial

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import WIDEST_PLOT, PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages import signals
from csconsole.pages.blocks import BAD
from csconsole.watch.charts import Chart
from csconsole.workspace import Workspace


class Signals(TableView):
    LABEL = "Signals"
    RELOAD_SECONDS = 2

    def __init__(self, workspace: Workspace) -> None:
        self.chart = PagePane("Signals")
        super().__init__(
            workspace, TablePane("Watched steps", signals.COLUMNS, signals.EMPTY), self.chart
        )

    def load(self, state: State) -> list[Row]:
        charts = self.workspace.watch.signals(points=WIDEST_PLOT)
        return [*map(_row, sorted(charts, key=_urgency))]

    def follow_cursor(self) -> bool:
        legend = "accepted outputs, newest last; ▲▼ is outside the band"
        self.chart.note = legend if self.table.selected else ""
        return super().follow_cursor()


def _key(chart: Chart) -> tuple[str, str, str]:
    return chart.site, chart.pipeline, chart.step


def _urgency(chart: Chart) -> tuple[object, ...]:
    return signals.state(chart)[1] != BAD, not chart.bands, _key(chart)


def _row(chart: Chart) -> Row:
    newest = chart.points[-1].job_id if chart.points else None
    selection = Selection(job_id=newest, step=chart.step, series=_key(chart))
    return Row(_key(chart), signals.row(chart), selection, partial(signals.plots, chart))
