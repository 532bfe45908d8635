"""`report` and `signals`: what happened while you slept, and how usual the outputs are."""

import time
from dataclasses import asdict
from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.arguments import AsJson, OnlyPipeline, OnlySite, not_both
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import (
    draw,
    local_time,
    say,
    utc_time,
    write,
    write_json,
    write_table,
    write_wrapped,
)
from csconsole.errors import BadInput
from csconsole.text import one_line
from csconsole.text.times import parse_since
from csconsole.values.money import dollars, to_usd

if TYPE_CHECKING:
    from csconsole.watch.charts import Chart
    from csconsole.watch.report import Figures, Report

SHOWN_ACTIONS = 5
SHOWN_EVENTS = 10
SHOWN_VALUES = 5


def report(
    context: typer.Context,
    since: Annotated[
        str, typer.Option(metavar="WHEN", help="A span (12h, 7d), a date or a time.")
    ] = "24h",
    site: OnlySite = None,
    in_json: AsJson = False,
) -> None:
    """Say what happened, and what needs you."""
    workspace = open_workspace(context)
    config = workspace.config
    found = workspace.watch.report(max(0, parse_since(since, time.time(), config.zone)), site)
    if in_json:
        write_json(_report_record(found) | {"simulated": config.provider.simulated})
    else:
        _describe_report(found, config.zone, config.provider.simulated)


def signals(
    context: typer.Context,
    site: OnlySite = None,
    pipeline: OnlyPipeline = None,
    step: Annotated[str | None, typer.Option(metavar="NAME", help="Only this step.")] = None,
    new_normal: Annotated[
        bool, typer.Option("--new-normal", help="Learn their usual outputs and cost afresh.")
    ] = False,
    in_json: AsJson = False,
) -> None:
    """Show each step's outputs against their usual bands."""
    not_both(new_normal=new_normal, json=in_json)
    watch = open_workspace(context).watch
    if new_normal:
        if site is None:
            raise BadInput("--new-normal needs --site. Jobs with no site belong to `default`.")
        say(watch.new_normal(site, pipeline, step))
        say("This lifts no pause and releases no job.")
        return
    charts = [
        chart
        for chart in watch.signals(site)
        if pipeline in (None, chart.pipeline) and step in (None, chart.step)
    ]
    if in_json:
        write_json([_chart_record(chart) for chart in charts])
    elif not charts:
        say("No such output has been measured yet. The engine measures each one that it judges.")
    else:
        for chart in charts:
            _describe_chart(chart)
        write("! is outside the usual band.")


def _report_record(report: "Report") -> dict[str, Any]:
    return {
        "days_unattended": report.unattended.days if report.unattended else None,
        **_figures_record(report.total),
        "since": utc_time(report.since),
        "until": utc_time(report.until),
        "sites": {name: _figures_record(figures) for name, figures in report.sites.items()},
        "needs": [need.as_record() for need in report.needs],
        "spot_checks": [
            asdict(sample) | {"bad_rate": sample.bad_rate, "interval": sample.interval}
            for sample in report.spot_checks
        ],
        "happened": [asdict(event) | {"at": utc_time(event.at)} for event in report.happened],
        "actions": report.actions,
        "published": [asdict(each) | {"at": utc_time(each.at)} for each in report.published],
    }


def _figures_record(figures: "Figures") -> dict[str, Any]:
    per_cycle = figures.cost_per_cycle
    return {
        "cost_per_cycle_usd": None if per_cycle is None else to_usd(per_cycle),
        "rejection_rate": figures.rejection_rate,
        "cost_usd": to_usd(figures.cost),
        "estimated_usd": to_usd(figures.estimated),
        "batch_saving_usd": to_usd(figures.batch_saving),
        **{
            name: number
            for name, number in asdict(figures).items()
            if name not in ("cost", "estimated", "cycles_cost", "batch_saving")
        },
    }


def _describe_report(report: "Report", zone: tzinfo, simulated: bool) -> None:
    from csconsole.pages.needs import listed

    whose = f" of {one_line(report.site, 40)}" if report.site else ""
    title = f"Report{whose} since {local_time(report.since, zone)}"
    write(f"{title} (simulated)" if simulated else title, "")
    for label, value, basis in report.headlines:
        write_wrapped(basis, f"{label:<17}{value:<9} ")
    write("", "Needs you" if report.needs else "Nothing needs you.")
    for need in report.needs:
        draw(*listed(need))
    if report.spot_checks:
        write("", report.spot_checks_title)
    for sample in report.spot_checks:
        write_wrapped(sample.sentence, "", "  ")
    write("", "What happened")
    write_wrapped(report.summary)
    if earlier := len(report.happened[:-SHOWN_EVENTS]):
        write(f"(--json has {earlier} earlier events.)")
    for event in report.happened[-SHOWN_EVENTS:]:
        said = event.message
        if event.kind == "tripped":
            said = f"Paused {event.site or 'everything'}. {said}"
        write_wrapped(one_line(said, 200), f"{local_time(event.at, zone, '%b %d %H:%M')}  ")
    if shown := report.published[-SHOWN_ACTIONS:]:
        write("", "Published")
        if earlier := report.actions - len(shown):
            write(f"(`csconsole published` has {earlier:,} earlier ones.)")
    for action in shown:
        when = local_time(action.at, zone, "%b %d %H:%M")
        write_wrapped(one_line(action.sentence, 500), f"{when}  ", "  ")
    if report.sites:
        write("")
        numbers = ("done", "failed", "held", "to do", "rejected", "spent", "per cycle")
        rows = ([name, *_site_cells(figures)] for name, figures in report.sites.items())
        write_table(("site", *numbers), rows, right=numbers)


def _site_cells(figures: "Figures") -> list[str]:
    rate, per_cycle = figures.rejection_rate, figures.cost_per_cycle
    counts = (figures.done, figures.failed, figures.quarantined, figures.unfinished)
    return [
        *(f"{jobs:,}" for jobs in counts),
        "-" if rate is None else f"{rate:.1%}",
        dollars(figures.cost),
        "-" if per_cycle is None else dollars(per_cycle),
    ]


def _chart_record(chart: "Chart") -> dict[str, Any]:
    record = asdict(chart)
    outputs = [point | {"at": utc_time(point["at"])} for point in record.pop("points")]
    return record | {"outputs": outputs}


def _describe_chart(chart: "Chart") -> None:
    from csconsole.watch.charts import CARRIED_OVER, show_band, show_value
    from csconsole.watch.needs import for_site

    write(one_line(f"{chart.site} {chart.pipeline} {chart.step}: {chart.state}"))
    rows = []
    for signal, values in chart.accepted().items():
        band = chart.bands.get(signal)
        latest = (
            show_value(signal, value) + ("!" if side else "")
            for value, side in values[-SHOWN_VALUES:]
        )
        usual = (show_value(signal, band.usual), show_band(signal, band)) if band else ("-", "-")
        rows.append((signal, *usual, ", ".join(latest)))
    if rows:
        write_table(("signal", "usual", "band", "last accepted, newest last"), rows, ["usual"])
    for signal, remark in chart.remarks.items():
        write(f"{signal}: {remark}.")
    if chart.carried_over:
        write_wrapped(CARRIED_OVER)
        write(f"  {for_site('signals --new-normal', chart.site)}")
    write("")
