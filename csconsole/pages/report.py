"""The morning report."""

from datetime import tzinfo

from csconsole.pages import needs
from csconsole.pages.blocks import DIM, GOOD, Column, Fields, Page, Para, Table, numbers, section
from csconsole.pages.wording import clock
from csconsole.text import one_line
from csconsole.values.money import dollars
from csconsole.watch.report import LISTED_EVENTS, Figures, NotableEvent, Report

BRIEF_EVENTS, BRIEF_ACTIONS = 10, 5
_SITES = [
    Column("site"),
    *numbers("done", "failed", "held"),
    Column("to do", right=True, from_width=70),
    *(Column(title, right=True, from_width=60) for title in ("rejected", "per cycle")),
    *numbers("spent"),
]


def page(report: Report, zone: tzinfo, brief: bool = False) -> Page:
    """A `brief` one has only the last few events and actions."""
    events = report.happened[-(BRIEF_EVENTS if brief else LISTED_EVENTS) :]
    actions = report.published[-(BRIEF_ACTIONS if brief else LISTED_EVENTS) :]
    happened: Page = [
        Para(_told(each), label=(f"{clock(each.at, zone)}  ", DIM)) for each in events
    ]
    if earlier := len(report.happened) - len(events):
        happened.insert(0, Para(f"(--json has {earlier} earlier events.)", DIM))
    published: Page = [
        Para(one_line(each.sentence, 500), label=(f"{clock(each.at, zone)}  ", DIM))
        for each in actions
    ]
    if earlier := report.actions - len(actions):
        published.insert(0, Para(f"(`csconsole published` has {earlier:,} earlier ones.)", DIM))
    listed = (block for need in report.needs for block in needs.listed(need))
    samples = (Para(sample.sentence) for sample in report.spot_checks)
    sites = [(name, *_cells(figures)) for name, figures in report.sites.items()]
    return [
        Fields({label: f"{value} ({basis})" for label, value, basis in report.headlines}),
        Para(report.summary),
        *(section("Needs you", *listed) or section("", Para("Nothing needs you.", GOOD))),
        *section(report.spot_checks_title, *samples),
        *(section("By site", Table(_SITES, sites)) if sites else []),
        *section("What happened", *happened),
        *section("Published", *published),
    ]


def _told(event: NotableEvent) -> str:
    if event.kind == "tripped":
        return f"Paused {event.site or 'everything'}. {event.message}"
    return f"{event.site}: {event.message}" if event.site else event.message


def _cells(figures: Figures) -> list[str]:
    rate, per_cycle = figures.rejection_rate, figures.cost_per_cycle
    counts = (figures.done, figures.failed, figures.quarantined, figures.unfinished)
    return [
        *(f"{jobs:,}" for jobs in counts),
        "-" if rate is None else f"{rate:.1%}",
        "-" if per_cycle is None else dollars(per_cycle),
        dollars(figures.cost),
    ]
