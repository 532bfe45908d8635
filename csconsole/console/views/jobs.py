"""Lists of jobs, and the filters that are typed after `/`."""

import re
import time
from collections.abc import Collection
from dataclasses import replace
from datetime import tzinfo
from typing import Any

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import View
from csconsole.console.widgets.table import Row, TablePane
from csconsole.errors import BadInput, nearest
from csconsole.pages.jobs import COLUMNS, row
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.list_queries import SEARCHED, Search
from csconsole.text.times import parse_since
from csconsole.values.states import JOB_STATUSES
from csconsole.workspace import Workspace

FIELDS = ("status", "reason", "site", "pipeline", "label", "code", "since", "until", "contains")
# A word, or a filter and its value. The value may be in quotes, which need not be closed yet.
_TERM = re.compile(r'([A-Za-z]+):(?!//)("[^"]*"?|\S*)|\S+')

Listed = tuple[list[Row], str]  # the rows, and what to say if the filter leaves none


class JobTable(TablePane):
    """Its filter is a query, which narrows `scope`."""

    def __init__(self, title: str, empty: str, scope: Search, id: str | None = None) -> None:
        super().__init__(title, COLUMNS, empty, id, filtered_by_query=True)
        self.scope = scope

    def search(self, zone: tzinfo) -> Search:
        return search_for(self.filter, zone, self.scope)

    def load(self, workspace: Workspace, state: State, kept: Collection[int] = ()) -> Listed:
        """Runs on a thread."""
        typed = self.filter
        try:
            search = search_for(typed, workspace.config.zone, self.scope)
        except BadInput as error:
            return [], str(error)
        jobs = workspace.lists.queue(search, self.limit, kept)
        names = workspace.lists.names(jobs)
        steps = {beat.job_id: beat.step for beat in state.status.heartbeats}
        why_none = unknown_filter(typed)
        if (search.words or search.contains) and sum(state.status.counts.values()) > SEARCHED:
            why_none = why_none or f"Nothing matches in the newest {SEARCHED:,} jobs."
        rows = [
            Row(job.id, row(job, names[job.id], steps.get(job.id, "")), Selection(jobs=[job]))
            for job in jobs
        ]
        return rows, why_none

    def show_loaded(self, listed: Listed) -> None:
        rows, self.filter_error = listed
        self.show(rows)


class JobList(View[Listed]):
    """The jobs behind one row of another screen."""

    def __init__(self, workspace: Workspace, title: str, scope: Search):
        self.table = JobTable(title, "There are no such jobs.", scope)
        super().__init__(workspace, self.table)

    def load(self, state: State) -> Listed:
        return self.table.load(self.workspace, state)

    def show(self, data: Listed) -> None:
        self.table.show_loaded(data)


def search_for(typed: str, zone: tzinfo, scope: Search | None = None) -> Search:
    """For jobs: `site:blog failed timeout` is a site, a status, and a word to look for."""
    fields, words = _read(typed, zone)
    if statuses := [word.lower() for word in words if word.lower() in JOB_STATUSES]:
        fields["status"] = statuses[-1]
    words = [word for word in words if word.lower() not in JOB_STATUSES]
    return replace(scope or Search(), **fields, words=tuple(words))


def read_filter(typed: str, zone: tzinfo) -> JobFilter:
    """For what was published: `site:blog as an AI` is a site, and one text to look for."""
    if unknown := unknown_filter(typed):
        raise BadInput(unknown)
    fields, words = _read(typed, zone)
    return replace(JobFilter(contains=" ".join(words) or None), **fields)


def unknown_filter(typed: str) -> str:
    """So that a mistyped `word:` does not read as "no such jobs"."""
    for term in _TERM.finditer(typed):
        if term[1] and term[1].lower() not in FIELDS:
            return f'There is no filter "{term[1]}:". {nearest(term[1], FIELDS)}'
    return ""


def _read(typed: str, zone: tzinfo) -> tuple[dict[str, Any], list[str]]:
    fields, words = {}, []
    for term in _TERM.finditer(typed):
        if (name := (term[1] or "").lower()) not in FIELDS:
            words.append(term[0])
        elif value := term[2].strip('"'):
            fields[name] = _value_of(name, value, zone)
    return fields, words


def _value_of(name: str, value: str, zone: tzinfo) -> str | float:
    if name in ("since", "until"):
        return parse_since(value, time.time(), zone, f"{name}:")
    if name != "status":
        return value.lower() if name in ("reason", "code") else value
    begun = [status for status in JOB_STATUSES if status.startswith(value.lower())]
    if len(begun) != 1:
        raise BadInput(f'There is no status "{value}". {nearest(value, JOB_STATUSES)}')
    return begun[0]
