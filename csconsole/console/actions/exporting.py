"""Writes a list of jobs to a file, as `export` does."""

import time
from dataclasses import replace

from csconsole.config.settings import expand_home
from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.views.jobs.job_list import JobTable
from csconsole.console.widgets.page import Para
from csconsole.errors import Refused
from csconsole.text import count


def can_export(console: Console, selection: Selection) -> bool:
    table = console.view.current_table
    return isinstance(table, JobTable) and bool(table.rows)


async def export_jobs(console: Console, selection: Selection) -> None:
    """The marked jobs, or else all that the filter matches, however few of them are loaded."""
    from csconsole.workspace.bulk import export

    table, workspace = console.view.current_table, console.workspace
    if not isinstance(table, JobTable):
        return
    config = workspace.config
    search = replace(table.search(config.zone), dry_run=False)
    if table.marks:
        search = replace(search, among=tuple(job.id for job in selection.jobs))
    if not (ids := sorted(await in_thread(workspace.overview.matching, search))):
        raise Refused("These are dry runs, which are not exported.")
    title = f"Export {count(len(ids), 'job')}"
    about = Para(f"A .csv or .jsonl file, in {config.folder}. Ctrl+U clears the name.")
    usual = time.strftime("jobs-%Y-%m-%d.csv")
    if not (name := await console.dialogs.type_in(title, about, "export", usual)):
        return
    export.require_target(file := config.folder / expand_home(name))
    if file.exists() and not await console.dialogs.confirm(f"Replace {file}?", verb="replace"):
        return
    console.show_notice(f"Writing {name}.")
    jobs = workspace.jobs.listed_with_data(ids, search.filter)
    exported = await in_thread(export.export, jobs, file)
    console.show_notice(f"Wrote {count(exported.jobs, 'job')} to {name}.")
