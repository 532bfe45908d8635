"""Writes a list of jobs to a file, as `export` does, or a list of what they have published."""

import time
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from csconsole.config.settings import expand_home
from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.views.jobs import JobTable, read_filter
from csconsole.console.views.published import PublishedView
from csconsole.errors import Refused
from csconsole.pages.blocks import Para
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.operator.details import JobWithData
from csconsole.store.publishing.publications import Found
from csconsole.text import count
from csconsole.workspace import Workspace
from csconsole.workspace.bulk import export
from csconsole.workspace.jobs import chunks


def can_export(console: Console, selection: Selection) -> bool:
    table = console.view.current_table
    return isinstance(table, JobTable) and bool(table.rows)


def can_export_actions(console: Console, selection: Selection) -> bool:
    return isinstance(console.view, PublishedView) and bool(console.view.table.rows)


async def export_jobs(console: Console, selection: Selection) -> None:
    """The marked jobs, or else all that the filter matches, however few of them are loaded."""
    table, workspace = console.view.current_table, console.workspace
    if not isinstance(table, JobTable):
        return
    search = replace(table.search(workspace.config.zone), dry_run=False)
    if table.marks:
        search = replace(search, among=tuple(job.id for job in selection.jobs))
    if not (ids := sorted(await in_thread(workspace.lists.matching, search))):
        raise Refused("These are dry runs, which are not exported.")
    jobs = workspace.jobs.listed_with_data(ids, search.filter)
    await _ask_and_write(console, jobs, len(ids), "job", "jobs")


async def export_actions(console: Console, selection: Selection) -> None:
    """The marked actions, or else all that the filter matches, oldest first."""
    if not isinstance(view := console.view, PublishedView):
        return
    workspace, marks = console.workspace, set(view.table.marks)
    wanted = read_filter(view.table.filter, workspace.config.zone)
    rows = _actions_as_jobs(workspace, wanted, marks, {job.id for job in selection.jobs})
    number = len(marks) or len(await in_thread(_every_match, workspace, wanted))
    await _ask_and_write(console, rows, number, "action", "published")


def _every_match(workspace: Workspace, wanted: JobFilter) -> list[Found]:
    # With a start, a search for text does not stop at the newest actions.
    return workspace.published.matching(replace(wanted, since=wanted.since or 0)).found


def _actions_as_jobs(
    workspace: Workspace, wanted: JobFilter, marks: set[Hashable], marked_jobs: set[int]
) -> Iterator[JobWithData]:
    """Each action stands as its job's result, so that its fields become the columns."""
    # They are found only now, since a redo gives an action a new id while the name is typed.
    found = _every_match(workspace, wanted)[::-1]
    for part in chunks([each for each in found if not marks or each.job_id in marked_jobs]):
        jobs = {job.id: job for job in workspace.jobs.rows(each.job_id for each in part)}
        for action in workspace.published.listed(part):
            if not marks or (action.job_id, action.step) in marks:
                fields = {"address": action.address, **action.as_record()}
                yield JobWithData(**vars(jobs[action.job_id]), input={}, result=fields)


async def _ask_and_write(
    console: Console, rows: Iterable[JobWithData], number: int, noun: str, stem: str
) -> None:

    folder, title = console.workspace.config.folder, f"Export {count(number, noun)}"
    about = Para(f"A .csv, .xlsx or .jsonl file, in {folder}. Ctrl+U clears the name.")
    usual = time.strftime(f"{stem}-%Y-%m-%d.csv")
    if not (name := await console.dialogs.type_in(title, about, "export", usual)):
        return
    export.require_target(file := folder / expand_home(name))
    if file.exists() and not await console.dialogs.confirm(f"Replace {file}?", verb="replace"):
        return
    console.show_notice(f"Writing {name}.")
    exported = await in_thread(export.export, rows, file)
    console.show_notice(f"Wrote {count(exported.jobs, noun)} to {name}.")
