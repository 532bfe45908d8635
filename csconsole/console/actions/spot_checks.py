"""Marking outputs as good or bad, and making the judge's golden cases of the marks."""

import time

from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.views.spot_checks import SpotChecks
from csconsole.text import count
from csconsole.workspace.spot_checks import IN_WORDS, Mark

# For so long after a mark or a rejection, `+` is about that one.
OFFER_SECONDS = 60


def are_used(console: Console, selection: Selection) -> bool:
    pipelines = console.workspace.resources.live_config.latest.pipelines
    is_used = console.state.last_mark or any(each.spot_check for each in pipelines.values())
    return bool(is_used) and not isinstance(console.view, SpotChecks)


async def open_all(console: Console, selection: Selection) -> None:
    await console.open_view(SpotChecks(console.workspace))


def can_mark(console: Console, selection: Selection) -> bool:
    return bool(selection.mark and selection.mark.lot is not None)


async def mark(verdict: str, console: Console, selection: Selection) -> None:
    """It costs nothing and can be changed, so it needs no confirmation."""
    if not (selection.mark and isinstance(view := console.view, SpotChecks)):
        return
    marked = await console.perform(console.workspace.spot_checks.mark, selection.mark.id, verdict)
    view.go_to_the_next()
    said = f"Job {marked.job_id} is marked {IN_WORDS[verdict]}."
    console.show_notice(f"{said} + makes it a golden case for the judge.")


def mark_to_add(console: Console, selection: Selection) -> Mark | None:
    """The selected mark, or else the one that was just made. A job's own steps keep their key."""
    last = console.state.last_mark
    if selection.mark and selection.mark.verdict:
        last = selection.mark
    elif (selection.step and selection.role) or not (last and _is_fresh(last)):
        return None
    return None if last in console.added_marks else last


def _is_fresh(mark: Mark) -> bool:
    return time.time() - (mark.marked_at or 0) < OFFER_SECONDS


async def add_case(console: Console, selection: Selection) -> None:
    if chosen := mark_to_add(console, selection):
        added = await in_thread(console.workspace.spot_checks.make_golden, chosen)
        console.added_marks.add(chosen)
        has = f"{added.file.name} has {count(added.cases, 'case')} now, with {chosen.about}."
        console.show_notice(" ".join([has, *added.notes]))
