"""One page for a site's client: what was published, what it brought, and what it cost."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

from csconsole.store.jobs.listing import JobFilter
from csconsole.studio.site import Site
from csconsole.studio.site_reports import SiteReports
from csconsole.text import one_line
from csconsole.text.phrases import Phrases
from csconsole.values.addresses import address_in
from csconsole.values.money import dollars, to_usd
from csconsole.watch.report import Report
from csconsole.workspace import Workspace

MOST_CHARTED = 30


@dataclass(frozen=True)
class Item:
    title: str
    url: str
    at: float
    is_refresh: bool = False
    before: float | None = None
    after: float | None = None

    @property
    def link(self) -> str:
        return self.url if self.url.startswith(("http://", "https://")) else ""


@dataclass(frozen=True)
class ClientReport:
    name: str
    language: str
    days: tuple[date, date]
    published: list[tuple[date, Item]]  # oldest first
    measured: list[Item] | None  # newest first, and None on a site that is not the studio's
    cost: int
    simulated: bool


def gather(workspace: Workspace, report: Report) -> ClientReport:
    config, site = workspace.config, report.site
    assert site
    name, language, measured = site, "en", None
    if config.site(site).studio is None:
        items = _actions(workspace, report)
    else:
        settings = Site(config, site).settings
        name, language = urlsplit(settings.url).hostname or site, settings.language
        items = [item for item in _pieces(workspace, site) if item.at < report.until]
        # A refresh's clicks are a part of its article's.
        measured = [item for item in items if item.after is not None and not item.is_refresh]
        measured.sort(key=lambda item: -item.at)

    def day(at: float) -> date:
        return datetime.fromtimestamp(at, config.zone).date()

    in_period = sorted(
        (item for item in items if item.at >= report.since), key=lambda item: item.at
    )
    return ClientReport(
        name=name,
        language=language,
        days=(day(report.since), day(report.until - 1)),
        published=[(day(item.at), item) for item in in_period],
        measured=measured,
        cost=report.total.cost,
        simulated=config.provider.simulated,
    )


def as_html(report: ClientReport) -> str:
    """It needs no other file, and runs no script."""
    from jinja2 import Environment, StrictUndefined

    say, measured = Phrases.of(report.language), report.measured or []
    is_english, charted = say.language == "en", measured[:MOST_CHARTED]

    def written(number: str) -> str:
        return number if is_english else number.translate(str.maketrans(",.", ".,"))

    templates = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters |= {
        "day": lambda day: (
            f"{day.day} {day:%B %Y}" if is_english else f"{day.day}. {day.month}. {day.year}."
        ),
        "number": lambda number: written(f"{number or 0:,.0f}"),
        "readable": lambda url: one_line(unquote(url), 300),
    }
    usd = to_usd(report.cost)
    template = templates.from_string(
        Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    )
    return template.render(
        report=report,
        say=say,
        cost=written(dollars(report.cost) if 0 < usd < 0.01 else f"${usd:,.2f}"),
        charted=charted,
        top=max([1.0, *(clicks or 0 for item in charted for clicks in (item.before, item.after))]),
        before=sum(item.before or 0 for item in measured),
        after=sum(item.after or 0 for item in measured),
    )


def _pieces(workspace: Workspace, site: str) -> list[Item]:
    items = []
    for piece in SiteReports(workspace).pieces(site):
        if piece.published_at:
            page = piece.title or piece.subject, piece.url or ""
            items.append(
                Item(*page, piece.published_at, False, piece.clicks_before, piece.clicks_after)
            )
            items += (
                Item(*page, each.published_at, True)
                for each in piece.refreshes
                if each.published_at
            )
    return items


def _actions(workspace: Workspace, report: Report) -> list[Item]:
    """What a pipeline of the operator's own has published at an address."""
    wanted = JobFilter(site=report.site, since=report.since, until=report.until)
    items = []
    for action in workspace.published.listed(workspace.published.matching(wanted).found):
        result = action.as_record()["result"]  # That has no secrets.
        title = result.get("title") if isinstance(result, dict) else None
        item = Item(one_line(str(title or "")), address_in(result), action.at)
        if item.link and action.state != "retracted":
            items.append(item)
    return items
