"""Opening the costs, and choosing how they are added up."""

from csconsole.console.app import Console
from csconsole.console.selection import Selection
from csconsole.console.views.costs import CostsView
from csconsole.watch.costs import GROUPINGS

PERIOD_DAYS = {f"{days} days": days for days in (7, 30, 90, 365)}


async def open_costs(console: Console, selection: Selection) -> None:
    if not isinstance(console.view, CostsView):
        await console.open_view(CostsView(console.workspace))


async def choose_grouping(console: Console, selection: Selection) -> None:
    by = await console.dialogs.pick("Costs by", [(name, "") for name in GROUPINGS])
    if by and isinstance(view := console.view, CostsView):
        await console.close_view()
        await console.open_view(CostsView(console.workspace, by, view.days))


async def choose_period(console: Console, selection: Selection) -> None:
    period = await console.dialogs.pick("The last", [(name, "") for name in PERIOD_DAYS])
    if period and isinstance(view := console.view, CostsView):
        view.days, view.table.note = PERIOD_DAYS[period], period
        await console.reload()
