"""Actions that change only what is shown."""

from typing import TYPE_CHECKING, Any

from csconsole.console import terminal
from csconsole.console.keyboard import edited
from csconsole.console.loading import off_thread
from csconsole.console.subject import Subject
from csconsole.console.views.job import JobView
from csconsole.console.views.job_list import JobList
from csconsole.console.views.log import Log
from csconsole.console.views.report import PERIOD_HOURS, ReportView
from csconsole.console.views.review import Review
from csconsole.console.views.view import View
from csconsole.console.widgets.bars import Hint
from csconsole.console.widgets.page import Para
from csconsole.console.widgets.table import MOST_ROWS, Table
from csconsole.store.watch.overview import Search
from csconsole.text import count, printable

if TYPE_CHECKING:
    from csconsole.console.app import Console

ALL_SITES = "all sites"
# Terminals drop a longer OSC 52 sequence.
LONGEST_COPY = 70_000


def table_of(console: "Console") -> Table | None:
    return pane if isinstance(pane := console.view.current, Table) else None


def can_open(console: "Console", subject: Subject) -> bool:
    something = subject.jobs or subject.job_id or subject.site or subject.more
    return bool(something) and not isinstance(console.view, JobView | Review)


async def open_subject(console: "Console", subject: Subject) -> None:
    workspace, job = console.workspace, subject.only_job
    overview, ids = workspace.overview, [job.id for job in subject.jobs]
    if job and job.reason == "review":
        await console.open_view(Review(workspace, job.id, console.drafts))
    elif job_id := (job.id if job else subject.job_id):
        await _open_job(console, job_id, subject.step)
    elif ids:
        title = count(len(ids), "job")
        await console.open_view(JobList(workspace, title, lambda most: overview.jobs(ids[:most])))
    elif subject.site:
        title, search = f"Jobs of {subject.site}", Search(site=subject.site)
        await console.open_view(JobList(workspace, title, lambda n: overview.queue(search, n)))
    else:
        await console.dialogs.tell(console.view.current.title, [Para(subject.more)])


async def open_steps(console: "Console", subject: Subject) -> None:
    if subject.only_job:
        await _open_job(console, subject.only_job.id)


async def go_to(screen: type[View[Any]], console: "Console", subject: Subject) -> None:
    await console.switch_view(screen)


async def close(console: "Console", subject: Subject) -> None:
    await console.close_view()


async def back(console: "Console", subject: Subject) -> None:
    table = table_of(console)
    if table and table.marks:
        table.marks.clear()
        table.paint()
    elif table and table.filter:
        _filter(console, table, "")
        await console.reload(patient=True)
    elif console.view.zoomed:
        await zoom(console, subject)
    else:
        await console.close_view()


async def next_pane(step: int, console: "Console", subject: Subject) -> None:
    console.view.next_pane(step)


async def zoom(console: "Console", subject: Subject) -> None:
    console.view.zoomed = not console.view.zoomed
    console.view.lay_out()


async def mark(console: "Console", subject: Subject) -> None:
    if (table := table_of(console)) and table.selected:
        table.marks ^= {table.selected.key}
        console.move(1)


async def mark_all(console: "Console", subject: Subject) -> None:
    if table := table_of(console):
        if not table.marks:
            table.limit = MOST_ROWS
            await console.reload(patient=True)
        table.marks = set() if table.marks else {row.key for row in table.rows}
        table.paint()


async def filter_rows(console: "Console", subject: Subject) -> None:
    if not (table := table_of(console)):
        return
    hints = [Hint("enter", "Enter", "keep"), Hint("escape", "Esc", "clear")]
    with console.footer.typing(hints):
        while True:
            console.footer.announce(Para(f"{table.filter}▏", label=" /"))
            press = await console.keyboard.next()
            if press.key in ("enter", "down", "up", "tab"):
                break
            given_up = press.key in ("escape", "ctrl+c")
            _filter(console, table, "" if given_up else edited(table.filter, press))
            if given_up:
                break
    console.footer.announce(None)
    await console.reload(patient=True)


async def copy(console: "Console", subject: Subject) -> None:
    text = printable(console.view.current.text())[:LONGEST_COPY]
    if not text:
        return console.say("Nothing is selected to copy.", "bold")
    console.copy_to_clipboard(text)
    await off_thread(terminal.copy_through_tmux, text)
    console.say(f"Copied {count(len(text), 'character')}.")


async def choose_period(console: "Console", subject: Subject) -> None:
    period = await console.dialogs.pick("The last", [(name, "") for name in PERIOD_HOURS])
    if period and isinstance(console.view, ReportView):
        console.view.period = period
        await console.reload()


async def choose_site(console: "Console", subject: Subject) -> None:
    sites = await off_thread(console.workspace.overview.sites)
    names = [ALL_SITES, *(site.name for site in sites)]
    site = await console.dialogs.pick("Report of", [(name, "") for name in names])
    if site and isinstance(console.view, ReportView):
        console.view.site = None if site == ALL_SITES else site
        await console.reload()


def shows_markdown(console: "Console", subject: Subject) -> bool:
    return isinstance(console.view, Review) and console.view.is_markdown


async def toggle_exact(console: "Console", subject: Subject) -> None:
    if isinstance(view := console.view, Review):
        view.exact = not view.exact
        await console.reload()


async def toggle_operator(console: "Console", subject: Subject) -> None:
    if isinstance(view := console.view, Log):
        view.operator_only = not view.operator_only
        view.table.start_afresh()
        await console.reload()


async def _open_job(console: "Console", job_id: int, step: str | None = None) -> None:
    view = console.kept_view(JobView)
    view.turn_to(job_id, step)
    await console.open_view(view)


def _filter(console: "Console", table: Table, typed: str) -> None:
    """Nothing stays selected from the rows of another filter."""
    table.filter = typed
    table.start_afresh()
    console.forget_loads()
