"""`report`, `signals` and `link`: what happened, how usual it is, and a way in from a phone."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.arguments import AsJson, OnlyPipeline, OnlySite, not_both
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, local_time, say, utc_time, write, write_json
from csconsole.errors import BadInput
from csconsole.text import one_line
from csconsole.text.times import parse_month, parse_since
from csconsole.values.money import to_usd

if TYPE_CHECKING:
    from csconsole.watch.charts import Chart
    from csconsole.watch.report import Figures, Report
    from csconsole.workspace import Workspace


def report(
    context: typer.Context,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help="A span (12h, 7d), a date or a time.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="The period's end.")] = None,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="One calendar month.")
    ] = None,
    site: OnlySite = None,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write one page for the site's client.")
    ] = None,
    in_json: AsJson = False,
) -> None:
    """Say what happened, and what needs you. The period is a day unless you give another."""
    from csconsole.pages.report import page

    not_both(month=month, since=since)
    not_both(month=month, until=until)
    not_both(html=html, json=in_json)
    if html and not site:
        raise BadInput("A page for a client is of one site. Add --site NAME.")
    workspace = open_workspace(context)
    config, now = workspace.config, time.time()
    end = None if until is None else parse_since(until, now, config.zone, "--until")
    start = (end or now) - 86_400 if since is None else parse_since(since, now, config.zone)
    if month is not None:
        start, end = parse_month(month, config.zone)
    if end is not None and start >= min(end, now):
        raise BadInput("That period has no past in it. Give one that begins earlier.")
    found = workspace.watch.report(max(0, start), site, end)
    if html:
        _write_for_client(workspace, found, html.expanduser())
        return
    if in_json:
        write_json(_report_record(found) | {"simulated": config.provider.simulated})
    else:
        whose = f" of {one_line(site, 40)}" if site else ""
        title = f"Report{whose} since {local_time(found.since, config.zone)}"
        title += f" until {local_time(found.until, config.zone)}" if end else ""
        write(f"{title} (simulated)" if config.provider.simulated else title, "")
        draw(*page(found, config.zone, brief=True))


def link(
    context: typer.Context,
    site: Annotated[str | None, typer.Option(metavar="NAME", help="For this site alone.")] = None,
    reviewer: Annotated[
        bool, typer.Option("--reviewer", help="For its drafts, and nothing else.")
    ] = False,
    days: Annotated[
        float | None, typer.Option(metavar="N", help="How long it works. The default is 7.")
    ] = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="End all links.")] = False,
) -> None:
    """Print a link to the pages for a phone."""
    from csconsole.watch.links import DAYS, MOST_DAYS, Scope

    if revoke and (site is not None or reviewer or days is not None):
        raise BadInput("--revoke ends all links, and takes no other option.")
    if reviewer and not site:
        raise BadInput("A reviewer's link is for one site. Add --site NAME.")
    if not (days is None or 0 < days <= MOST_DAYS):
        raise BadInput(f"--days should be above 0, and at most {MOST_DAYS}.")
    watch = open_workspace(context).watch
    if revoke:
        watch.revoke_links()
        say("No earlier link works now. New alerts carry new ones.")
    else:
        write(watch.link(Scope(site, reviewer), days or DAYS))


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
    from csconsole.pages.signals import page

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
        draw(*page(charts))


def _write_for_client(workspace: "Workspace", report: "Report", file: Path) -> None:
    from csconsole.pages import client_report
    from csconsole.workspace.bulk.export import replacing

    if file.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f'--html takes a name that ends in .html, not "{one_line(file.name, 60)}".')
    text = client_report.as_html(client_report.gather(workspace, report))
    try:
        with replacing(file, "w", encoding="utf-8") as page:
            page.write(text)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None
    say(f"Wrote {file}.")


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


def _chart_record(chart: "Chart") -> dict[str, Any]:
    record = asdict(chart)
    outputs = [point | {"at": utc_time(point["at"])} for point in record.pop("points")]
    return record | {"outputs": outputs}
