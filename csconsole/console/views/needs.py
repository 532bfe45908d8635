"""Needs you: each thing that waits for a person, its evidence, and the keys that settle it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from csconsole.console import formatting as fmt
from csconsole.console.headline import PAUSED_FOR, State
from csconsole.console.selection import Selection, ShownJob, seen
from csconsole.console.views.jobs.job_pages import difference_blocks
from csconsole.console.views.models import canary_cases
from csconsole.console.views.review import review_blocks
from csconsole.console.views.view import TableView
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import (
    ACTIVE,
    ATTENTION,
    BAD,
    BLANK,
    BOLD,
    DIM,
    Block,
    Column,
    Para,
    section,
)
from csconsole.pages.wording import ago
from csconsole.store.watch.canaries import FALLEN
from csconsole.text import count, state_of
from csconsole.watch.needs import RESTART_NOTICES
from csconsole.workspace import Workspace
from csconsole.workspace.inbox import SHOWN_JOBS, InboxItem, Sample

COLUMNS = (
    Column("what", 28),
    Column("site", 14, from_width=50),
    Column("ago", 4, right=True, from_width=60),
    Column("why"),
)
WHAT = {
    "engine": "no engine",
    "queued": "cap reached",
    "schedule": "runs skipped",
    "skipped": "keeps being skipped",
    "spot_check": "spot checks",
}
_SWAP_AND_RESUME = "m swaps the model and resumes · p only resumes"
ADVICE = {
    "engine": "h hosts the engine in this console. `csconsole --daemon` runs it with no screen.",
    "rejections": f"{_SWAP_AND_RESUME} · r retries the jobs · Enter opens them",
    "crashes": "Fix what kills the process and reload · p resumes the site · a releases the jobs",
    "cost_spike": f"{_SWAP_AND_RESUME} · N takes this cost as the new normal",
    "drift trip": f"{_SWAP_AND_RESUME} · N takes these outputs as the new normal",
    "account": "Put the key or the account right, then p resumes everything.",
    "restored": "Jobs may have run since this copy was taken. Check that, then p resumes.",
    "by hand": "p resumes.",
    "schedule": "Enter opens that run. The schedule goes on when it has ended or is cancelled.",
    "skipped": "The jobs went on without it. Mend or remove its source · Enter opens the last",
    "spot_check": "Enter shows them one by one · y marks one as good · n as bad",
    "queued": "They go on by themselves. To go on now, raise the cap in config.toml.",
    "alarm": "It clears by itself when its cause has gone.",
    "canary": "m swaps the model · N takes this as the new normal",
    "notice": "It clears by itself when its cause has gone.",
    "edit": "L tests the code and reloads it. Jobs go on from their last stored step.",
    "failed": "r retries from the step that failed · c cancels · Enter opens",
    "review": "Enter shows it beside its sources · a publishes · n rejects · e edits · c cancels",
    "unknown_outcome": "Look whether it happened, then o records the answer · Enter opens",
    "drift": "a releases · R redoes it from a step · c cancels · N takes it as the new normal",
    "no_verdict": "a asks the judge again · m swaps the judge's model · c cancels",
    "crashed": "Fix what kills the process · L reloads · a releases · c cancels",
    "code_changed": "a lets it go on with the new code · R redoes it from a step · c cancels",
    "edited": "a overwrites the post · c cancels, and leaves it as it is",
    "operator": "a releases · c cancels",
}


@dataclass(frozen=True)
class Entry:
    item: InboxItem
    jobs: Sequence[ShownJob]
    sample: Sample | None = None
    review: Mapping[str, Any] | None = None
    difference: str | None = None
    cases: Sequence[Block] = ()  # those that a canary finds worse


class Needs(TableView):
    LABEL = "Needs you"

    def __init__(self, workspace: Workspace) -> None:
        nothing = "Nothing needs you. Trips, reviews and failed jobs would be listed here."
        super().__init__(workspace, TablePane("Needs you", COLUMNS, nothing), PagePane("Evidence"))

    def load(self, state: State) -> list[Row]:
        """Evidence is loaded in full for the selected line, and for those that it may move to."""
        at = self.table.cursor or 0
        near = slice(max(0, at - 1), at + 2)
        shown = {each.key for each in self.table.rows[near]} | {m.key for m in state.inbox[near]}
        shown.update(item.key for item in state.inbox if item.pause)
        return [_row(self._entry(item, item.key in shown), state) for item in state.inbox]

    def follow_cursor(self) -> bool:
        super().follow_cursor()
        return True  # The evidence of the next rows has to be loaded.

    def point_at_urgent(self) -> bool:
        """A trip goes before the row that the cursor was left on, unless that is a trip too."""
        trips = [
            row for row in self.table.rows if isinstance(row.key, tuple) and row.key[0] == "trip"
        ]
        if not trips or self.table.marks or self.table.selected in trips:
            return False
        self.activate(self.table)
        self.table.select(trips[0].key)
        return True

    def _entry(self, item: InboxItem, in_full: bool) -> Entry:
        overview = self.workspace.overview
        entry = Entry(item, item.jobs)
        if item.pause:
            entry = Entry(item, overview.jobs(item.pause.evidence.get("jobs", ())))
        if in_full and (role := _fallen_role(item)):
            last = self.workspace.canaries.last(role)
            return replace(entry, cases=canary_cases(last) if last else ())
        if not (in_full and entry.jobs):
            return entry
        if item.kind == "review":
            return replace(entry, review=self.workspace.jobs.detail(entry.jobs[0].id).review)
        if item.kind == "edited":
            detail = self.workspace.jobs.detail(entry.jobs[0].id)
            return replace(entry, difference=detail.difference)
        if item.pause or entry.jobs[0].reason in ("rejected", "drift", "no_verdict"):
            return replace(entry, sample=overview.inbox.sample([job.id for job in entry.jobs[:9]]))
        return entry


def _row(entry: Entry, state: State) -> Row:
    item, jobs, pause = entry.item, entry.jobs, entry.item.pause
    site, why = fmt.sites_of(jobs), item.detail
    selection = Selection(jobs, role=entry.sample.role if entry.sample else None)
    if pause:
        what, site = f"paused: {PAUSED_FOR.get(pause.cause, pause.cause)}", pause.site or "all"
        selection = replace(selection, site=pause.site)
        if pause.site and pause.cause in ("drift", "cost_spike"):
            about = pause.evidence
            selection = replace(
                selection, series=(pause.site, about.get("pipeline"), about.get("step"))
            )
    elif need := item.need:
        what, site, why = WHAT.get(need.kind, need.kind), need.site or "", need.sentence
        selection = replace(selection, job_id=need.job_id)
        selection = replace(selection, has_spot_checks=need.kind == "spot_check")
        if role := _fallen_role(item):
            selection = replace(selection, role=role, canary=role)
    elif item.kind == "review":
        what = f"review job {jobs[0].id}"
    elif item.kind == "unknown_outcome":
        what = f"outcome unknown, job {jobs[0].id}"
    else:
        what = f"{len(jobs):,} {'failed' if item.kind == 'failed' else 'held'}: {jobs[0].reason}"
        if item.kind == "drift":
            selection = replace(selection, series=(jobs[0].site, jobs[0].pipeline, None))
        elif item.kind == "no_verdict":
            selection = replace(selection, role="judge")
    style = BAD if item.kind in ("engine", "trip", "alarm", "failed") else ATTENTION
    cells = ((what, style), site, (ago(item.since), DIM), why)
    return Row(item.key, cells, selection, lambda: _evidence(entry, state))


def _fallen_role(item: InboxItem) -> str | None:
    name = item.need.name if item.need and item.kind == "alarm" else ""
    return name.removeprefix(FALLEN) if name.startswith(FALLEN) else None


def _advice(item: InboxItem) -> str:
    if pause := item.pause:
        # Two causes of a pause share their names with reasons for quarantine.
        kind = {"drift": "drift trip", "operator": "by hand"}.get(pause.cause, pause.cause)
    elif _fallen_role(item):
        kind = "canary"
    elif item.need and item.need.name in RESTART_NOTICES and item.kind == "notice":
        kind = "edit"
    elif item.jobs and not any(job.allows - {"cancel"} for job in item.jobs):
        return "Their steps were pruned, so they cannot be retried · c cancels"
    else:
        kind = item.kind
    return ADVICE.get(kind, "")


def _evidence(entry: Entry, state: State) -> list[Block]:
    item, jobs = entry.item, entry.jobs
    blocks: list[Block] = [Para(item.need.sentence if item.need else item.detail, BOLD)]
    if not state.read_only:  # A read-only console lacks the keys that the advice names.
        blocks.append(Para(_advice(item), ACTIVE))
    blocks += entry.cases
    if entry.review:
        return [*blocks, BLANK, *review_blocks(entry.review, state.drafts.get(seen(jobs[0])))]
    if entry.difference:
        return [*blocks, *difference_blocks(entry.difference)]
    if sample := entry.sample:
        title = (
            f'What {sample.model} ({sample.role}) wrote for "{sample.path}" of job {sample.job_id}'
        )
        blocks += section(title, Para(sample.output or "Its text is no longer kept."))
    lines = (
        Para(
            f"{state_of(job.status, job.reason)} {job.detail or ''}",
            label=(f"{job.id} {job.site}  ", DIM),
        )
        for job in jobs[:SHOWN_JOBS]
    )
    return blocks + section(count(len(jobs), "job"), *lines)
