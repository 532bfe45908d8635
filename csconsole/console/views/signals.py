"""Each step's outputs, drawn against their usual bands."""

from collections.abc import Iterator
from functools import partial

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import TableView
from csconsole.console.widgets.cells import block
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import ACTIVE, BAD, BOLD, DIM, GOOD, Block, Cell, Column, Line, Para
from csconsole.watch.charts import CARRIED_OVER, Chart, show_band, show_value
from csconsole.workspace import Workspace

COLUMNS = (
    Column("site", 14),
    Column("pipeline", 20, from_width=60),
    Column("step", 20),
    Column("state"),
)
EMPTY = "No signals yet. The length, shape and relevance of each model output show up here."
LABEL_WIDTH = 10
POINTS = 60
RECENT = 5


class Signals(TableView):
    LABEL = "Signals"
    RELOAD_SECONDS = 2

    def __init__(self, workspace: Workspace) -> None:
        self.chart = PagePane("Signals")
        super().__init__(workspace, TablePane("Watched steps", COLUMNS, EMPTY), self.chart)

    def load(self, state: State) -> list[Row]:
        charts = self.workspace.watch.signals(points=POINTS)
        return [*map(_row, sorted(charts, key=lambda c: (not _outliers(c), not c.bands, _key(c))))]

    def follow_cursor(self) -> bool:
        legend = "accepted outputs, newest last; ▲▼ is outside the band"
        self.chart.note = legend if self.table.selected else ""
        return super().follow_cursor()


def _key(chart: Chart) -> tuple[str, str, str]:
    return chart.site, chart.pipeline, chart.step


def _outliers(chart: Chart) -> int:
    return sum(point.held for point in chart.points[-RECENT:])


def _row(chart: Chart) -> Row:
    state: Cell = ("as usual", GOOD) if chart.bands else (chart.state, DIM)
    if outliers := _outliers(chart):
        state = (f"{outliers} of the last {RECENT} far outside", BAD)
    newest = chart.points[-1].job_id if chart.points else None
    selection = Selection(job_id=newest, step=chart.step, series=_key(chart))
    return Row(_key(chart), (*_key(chart), state), selection, lambda: partial(_lines, chart))


def _lines(chart: Chart, width: int) -> list[Block]:
    if not (accepted := chart.accepted()):
        return [Para("No output of this step has been accepted yet.", DIM)]
    blocks: list[Block] = [Para(f"{CARRIED_OVER} N declares one.")] if chart.carried_over else []
    for signal, readings in accepted.items():
        blocks += _signal(chart, signal, readings, width)
    return blocks


def _signal(
    chart: Chart, signal: str, readings: list[tuple[float, int]], width: int
) -> Iterator[Line]:
    """The outputs over time, then the newest as a dot on the line of its band."""
    room = max(8, min(POINTS, width - LABEL_WIDTH - 34))
    readings, band, (newest, is_out) = readings[-room:], chart.bands.get(signal), readings[-1]
    top = max(value for value, _ in readings)
    marks: list[Cell] = [
        ("▲" if side > 0 else "▼", BAD) if side else (block(value, top), ACTIVE)
        for value, side in readings
    ]
    now = f"  now {show_value(signal, newest)}"
    label, padding = (f"{signal:<{LABEL_WIDTH}}", BOLD), " " * (room - len(readings))
    remark = (f" ({chart.remarks[signal]})" if signal in chart.remarks else "", DIM)
    yield (label, padding, *marks, (f"{now}, outside", BAD) if is_out else now, remark)
    if band:
        end = max(top, band.high or 0, band.usual) * 1.1 or 1
        low, high, dot = (
            min(room - 1, int(value / end * room))
            for value in (band.low or 0, end if band.high is None else band.high, newest)
        )
        line: list[Cell] = [("━", GOOD) if low <= at <= high else ("·", DIM) for at in range(room)]
        line[dot] = ("●", BAD if is_out else BOLD)
        legend = f"  usual {show_value(signal, band.usual)}, band {show_band(signal, band)}"
        yield (" " * LABEL_WIDTH, *line, (legend, DIM))
