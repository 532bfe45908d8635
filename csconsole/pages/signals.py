"""Each step's outputs, against their usual bands."""

from collections.abc import Sequence

from csconsole.pages.blocks import (
    BAD,
    DIM,
    GOOD,
    Cell,
    Column,
    Page,
    Para,
    Plots,
    Series,
    Tone,
    section,
)
from csconsole.text import one_line
from csconsole.watch.charts import Chart, show_band, show_value

COLUMNS = (
    Column("site", 14),
    Column("pipeline", 20, from_width=60),
    Column("step", 20),
    Column("state"),
)
EMPTY = "No signals yet. The length, shape and relevance of each model output show up here."
RECENT = 5


def page(charts: Sequence[Chart]) -> Page:
    """It opens with a line for each step."""
    lines = [
        Para(one_line(f"{_name(chart)}: {state(chart)[0]}"), state(chart)[1]) for chart in charts
    ]
    details = (block for chart in charts for block in section(_name(chart), *plots(chart)))
    return [*lines, *details, *section("", Para("! is outside the usual band.", DIM))]


def row(chart: Chart) -> tuple[Cell, ...]:
    return (chart.site, chart.pipeline, chart.step, state(chart))


def state(chart: Chart) -> tuple[str, Tone]:
    if held := [point for point in chart.points[-RECENT:] if point.held]:
        sides = held[-1].outside.items()
        odd = ", ".join(f"{name} too {'high' if side > 0 else 'low'}" for name, side in sides)
        return f"{len(held)} of the last {RECENT} far outside{odd and f': {odd}'}", BAD
    if words := chart.bands.get("words"):
        return f"as usual, at about {show_value('words', words.usual)} words", GOOD
    return ("as usual", GOOD) if chart.bands else (chart.state, DIM)


def plots(chart: Chart) -> Page:
    if not (accepted := chart.accepted()):
        return [Para("No output of this step has been accepted yet.", DIM)]
    return [Plots([_series(chart, signal, readings) for signal, readings in accepted.items()])]


def _name(chart: Chart) -> str:
    return f"{chart.site} {chart.pipeline} {chart.step}"


def _series(chart: Chart, signal: str, readings: list[tuple[float, int]]) -> Series:
    latest = [show_value(signal, value) for value, _ in readings[-RECENT:]]
    series = Series(signal, readings, latest, None, "", "", chart.remarks.get(signal, ""))
    if band := chart.bands.get(signal):
        return series._replace(
            band=(band.low or 0, band.usual, band.high),
            usual=show_value(signal, band.usual),
            limits=show_band(signal, band),
        )
    return series
