"""Each step's recent signals beside their usual bands."""

from dataclasses import dataclass

from csconsole.store.sql import Row, Sql
from csconsole.store.watch import output_series
from csconsole.watch.drift.baseline import read_baseline, signals_of
from csconsole.watch.drift.norms import (
    SMALLEST_BASELINE,
    Band,
    Norms,
    norms_of,
)

# These go from 0 to 1. The other signals are counts.
SHARES = ("relevance", "reworded", "likeness", "repeated")
SIGNALS = ("words", *SHARES, "headings", "sources")
LISTED_STEPS = 200


@dataclass(frozen=True)
class Point:
    job_id: int
    at: float
    passed: bool  # a rejected output is measured, but never compared
    held: bool
    values: dict[str, float | None]  # by signal; None if it could not be measured
    input_words: int | None
    outside: dict[str, int]  # by signal: 1 if above the band for this output's input, -1 if below


@dataclass(frozen=True)
class Chart:
    site: str
    pipeline: str
    step: str
    baseline: int  # how many outputs it has
    bands: dict[str, Band]  # by signal, for the newest accepted output; empty unless watched
    points: list[Point]  # oldest first
    remarks: dict[str, str]  # by signal: why it has no band, or what is special about its band

    @property
    def state(self) -> str:
        if self.bands:
            return "watched"
        if self.baseline < SMALLEST_BASELINE:
            return f"learning, {self.baseline} of {SMALLEST_BASELINE} outputs"
        return "too short to watch"

    def accepted(self) -> dict[str, list[tuple[float, int]]]:
        """By signal, each accepted output's value and its side of the band: 1, -1 or 0."""
        found = {
            signal: [
                (value, point.outside.get(signal, 0))
                for point in self.points
                if point.passed and (value := point.values[signal]) is not None
            ]
            for signal in SIGNALS
        }
        return {signal: values for signal, values in found.items() if values}


def charts(sql: Sql, site: str | None, points: int) -> list[Chart]:
    return [
        _chart(sql, series, points) for series in output_series.busiest(sql, site, LISTED_STEPS)
    ]


def show_value(signal: str, value: float) -> str:
    return f"{value:.0%}" if signal in SHARES else f"{value:,.0f}"


def show_band(signal: str, band: Band) -> str:
    if band.low is not None and band.high is not None:
        return f"{show_value(signal, band.low)} to {show_value(signal, band.high)}"
    if band.high is not None:
        return f"up to {show_value(signal, min(band.high, 1))}"
    if band.low and signal in SHARES:
        return f"{show_value(signal, band.low)} or more"
    return f"{int(band.low) + 1:,} or more" if band.low else "any"


def _chart(sql: Sql, series: Row, points: int) -> Chart:
    baseline, rows = read_baseline(series["baseline"]), output_series.latest(sql, series, points)
    norms = norms_of(baseline.signals)
    newest = next((signals_of(row) for row in reversed(rows) if row["passed"]), None)
    return Chart(
        *(series["site"], series["pipeline"], series["step"], len(baseline.members)),
        bands={signal: norm.band(newest) for signal, norm in norms.by_signal.items()},
        points=[_point(row, norms) for row in rows],
        remarks=_remarks(norms) if norms.by_signal else {},
    )


def _point(row: Row, norms: Norms) -> Point:
    output = signals_of(row)
    sides = {signal: norm.side_out(output) for signal, norm in norms.by_signal.items()}
    return Point(
        *(row["job_id"], row["at"], bool(row["passed"]), bool(row["held"])),
        values={signal: row[signal] for signal in SIGNALS},
        input_words=output.input_words,
        outside={signal: side for signal, side in sides.items() if side},
    )


def _remarks(norms: Norms) -> dict[str, str]:
    remarks = {name: "follows the input" for name, norm in norms.by_signal.items() if norm.curve}
    for signal in ("relevance", "reworded"):
        if signal in norms.meaningless:
            remarks[signal] = "means nothing here"
        elif signal not in norms.by_signal:
            remarks[signal] = "learning"
    return remarks
