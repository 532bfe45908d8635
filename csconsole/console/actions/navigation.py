"""Actions that change only what is shown."""

from csconsole.console import terminal
from csconsole.console.app import Console
from csconsole.console.keyboard import edited
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.views.costs import CostsView
from csconsole.console.views.job import JobView
from csconsole.console.views.jobs import JobList, JobTable, unknown_filter
from csconsole.console.views.lists import Log
from csconsole.console.views.report import PERIOD_HOURS, ReportView
from csconsole.console.views.review import Review
from csconsole.console.widgets.bars import Hint
from csconsole.console.widgets.table import MAX_ROWS, TablePane
from csconsole.pages.blocks import BOLD, Para
from csconsole.store.list_queries import Search
from csconsole.text import count, printable
from csconsole.values.states import Reason
from csconsole.watch.spending import GROUPINGS

ALL_SITES = "all sites"
UNSORTED = "the usual order"
# Terminals drop a longer OSC 52 sequence.
MAX_COPY_LENGTH = 70_000
PERIOD_DAYS = {f"{days} days": days for days in (7, 30, 90, 365)}


def can_mark(console: Console, selection: Selection) -> bool:
    table = console.view.current_table
    return bool(table and table.can_mark and table.selected and table.selected.selection.jobs)


def can_open(console: Console, selection: Selection) -> bool:
    if isinstance(console.view, JobView):  # Only the row of a linked job leads anywhere.
        return bool(selection.job_id)
    something = selection.jobs or selection.job_id or selection.site or selection.full_text
    return bool(something) and not isinstance(console.view, Review)


async def open_selection(console: Console, selection: Selection) -> None:
    workspace, job = console.workspace, selection.only_job
    ids = tuple(job.id for job in selection.jobs)
    if job and job.reason == Reason.REVIEW:
        await console.open_view(Review(workspace, job.id))
    elif job_id := (job.id if job else selection.job_id):
        await _open_job(console, job_id, selection.step)
    elif ids:
        title = count(len(ids), "job")
        await console.open_view(JobList(workspace, title, Search(among=ids)))
    elif selection.site:
        title, search = f"Jobs of {selection.site}", Search(site=selection.site)
        await console.open_view(JobList(workspace, title, search))
    else:
        await console.dialogs.tell(console.view.current.title, [Para(selection.full_text)])


async def open_steps(console: Console, selection: Selection) -> None:
    if selection.only_job:
        await _open_job(console, selection.only_job.id)


async def back(console: Console, selection: Selection) -> None:
    table = console.view.current_table
    if table and table.marks:
        table.marks.clear()
        table.paint()
    elif table and table.filter:
        _filter(console, table, "")
        await console.reload(timeout=None)
    elif console.view.zoomed:
        console.view.toggle_zoom()
    else:
        await console.close_view()


def mark(console: Console, selection: Selection) -> None:
    if (table := console.view.current_table) and table.selected:
        table.marks ^= {table.selected.key}
        table.move(1)
        console.follow_cursor()


async def mark_all(console: Console, selection: Selection) -> None:
    if table := console.view.current_table:
        if not table.marks:
            table.limit = MAX_ROWS
            await console.reload(timeout=None)
        table.marks = set() if table.marks else {row.key for row in table.rows}
        table.paint()


async def filter_rows(console: Console, selection: Selection) -> None:
    if not (table := console.view.current_table):
        return
    with console.footer.overridden(Hint("enter", "keep"), Hint("escape", "clear")):
        while True:
            console.footer.show_notice(f"{table.filter}▏", label=" /")
            press = await console.keyboard.next()
            if press.key in ("enter", "down", "up", "tab"):
                break
            cancelled = press.key in ("escape", "ctrl+c")
            _filter(console, table, "" if cancelled else edited(table.filter, press))
            if cancelled:
                break
    await console.reload(timeout=None)
    unknown = unknown_filter(table.filter) if isinstance(table, JobTable) and table.rows else ""
    console.show_notice(unknown and f"Looked for as text. {unknown}", BOLD)


def can_sort(console: Console, selection: Selection) -> bool:
    table = console.view.current_table
    return bool(table and table.rows and not isinstance(console.view, JobView))


async def sort_rows(console: Console, selection: Selection) -> None:
    """Numbers start with the largest. The same column again turns the order round."""
    if not (table := console.view.current_table):
        return
    places = {column.title: at for at, column in enumerate(table.columns) if column.title}
    choices = [
        (name, "the other way" if at == table.sorted_by else "") for name, at in places.items()
    ]
    if name := await console.dialogs.pick("Sort by", [*choices, (UNSORTED, "")]):
        by = places.get(name)
        largest_first = by is not None and table.columns[by].right
        table.sort(by, not table.is_descending if by == table.sorted_by else largest_first)
        await console.reload(timeout=None)


async def copy(console: Console, selection: Selection) -> None:
    text = printable(console.view.current.text())[:MAX_COPY_LENGTH]
    if not text:
        return console.show_notice("Nothing is selected to copy.", BOLD)
    console.copy_to_clipboard(text)
    await in_thread(terminal.copy_through_tmux, text)
    console.show_notice(f"Copied {count(len(text), 'character')}.")


async def choose_period(console: Console, selection: Selection) -> None:
    period = await console.dialogs.pick("The last", [(name, "") for name in PERIOD_HOURS])
    if period and isinstance(console.view, ReportView):
        console.view.period = period
        await console.reload()


async def choose_site(console: Console, selection: Selection) -> None:
    sites = await in_thread(console.workspace.lists.sites)
    names = [ALL_SITES, *(site.name for site in sites)]
    site = await console.dialogs.pick("Report of", [(name, "") for name in names])
    if site and isinstance(console.view, ReportView):
        console.view.site = None if site == ALL_SITES else site
        await console.reload()


def shows_rendered(console: Console, selection: Selection) -> bool:
    view = console.view
    return isinstance(view, Review) and (view.is_markdown or view.is_structured)


async def toggle_exact(console: Console, selection: Selection) -> None:
    if isinstance(view := console.view, Review):
        view.exact = not view.exact
        await console.reload()


async def toggle_operator(console: Console, selection: Selection) -> None:
    if isinstance(view := console.view, Log):
        view.operator_only = not view.operator_only
        view.table.note = "your actions only" if view.operator_only else ""
        view.table.reset()
        await console.reload()


async def _open_job(console: Console, job_id: int, step: str | None = None) -> None:
    view = console.cached_view(JobView)
    view.set_job(job_id, step)
    if console.view is view:
        await console.reload(timeout=None)
    else:
        await console.open_view(view)


def _filter(console: Console, table: TablePane, typed: str) -> None:
    """Nothing stays selected from the rows of another filter."""
    table.filter = typed
    table.reset()
    console.reload_soon()


async def open_costs(console: Console, selection: Selection) -> None:
    if not isinstance(console.view, CostsView):
        await console.open_view(CostsView(console.workspace))


async def choose_grouping(console: Console, selection: Selection) -> None:
    by = await console.dialogs.pick("Costs by", [(name, "") for name in GROUPINGS])
    if by and isinstance(view := console.view, CostsView):
        await console.close_view()
        await console.open_view(CostsView(console.workspace, by, view.days))


async def choose_days(console: Console, selection: Selection) -> None:
    period = await console.dialogs.pick("The last", [(name, "") for name in PERIOD_DAYS])
    if period and isinstance(view := console.view, CostsView):
        view.days, view.table.note = PERIOD_DAYS[period], period
        await console.reload()
