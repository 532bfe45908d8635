"""Each step's recent signals beside their usual bands."""

from dataclasses import dataclass

from csconsole.store.sql import Row, Sql
from csconsole.store.watch import signals
from csconsole.store.watch.signals import SIGNALS
from csconsole.watch import drift
from csconsole.watch.baselines import baseline_of
from csconsole.watch.drift import Band

SHARES = ("repeated", "likeness")  # from 0 to 1; the other signals are counts
LISTED_STEPS = 200


@dataclass(frozen=True)
class Point:
    job_id: int
    at: float
    passed: bool  # a rejected output is measured, but never compared
    held: bool
    values: dict[str, float]  # by signal


@dataclass(frozen=True)
class Chart:
    site: str
    pipeline: str
    step: str
    baseline: int  # how many outputs it has
    bands: dict[str, Band]  # by signal; empty unless the step is watched
    points: list[Point]  # oldest first

    @property
    def state(self) -> str:
        if self.bands:
            return "watched"
        if self.baseline < drift.SMALLEST_BASELINE:
            return f"learning, {self.baseline} of {drift.SMALLEST_BASELINE} outputs"
        return "too short to watch"

    def is_out(self, signal: str, value: float) -> bool:
        if not (band := self.bands.get(signal)):
            return False
        below = band.low is not None and value < band.low
        return below or (band.high is not None and value > band.high)


def charts(sql: Sql, site: str | None, points: int) -> list[Chart]:
    return [_chart(sql, series, points) for series in signals.busiest(sql, site, LISTED_STEPS)]


def show_value(signal: str, value: float) -> str:
    return f"{value:.0%}" if signal in SHARES else f"{value:,.0f}"


def show_band(signal: str, band: Band) -> str:
    if band.low is not None and band.high is not None:
        return f"{show_value(signal, band.low)} to {show_value(signal, band.high)}"
    if band.high is not None:
        return f"up to {show_value(signal, min(band.high, 1))}"
    return f"{int(band.low) + 1:,} or more" if band.low else "any"


def _chart(sql: Sql, series: Row, points: int) -> Chart:
    baseline = baseline_of(series)
    return Chart(
        *(series["site"], series["pipeline"], series["step"], len(baseline)),
        bands=drift.bands(baseline),
        points=[
            Point(
                *(row["job_id"], row["at"], bool(row["passed"]), bool(row["held"])),
                values={name: row[name] for name in SIGNALS},
            )
            for row in signals.latest(sql, series, points)
        ],
    )
