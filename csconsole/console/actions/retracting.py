"""Taking back what jobs have published. The console stores the intent, and the engine does it."""

import asyncio
import threading

from csconsole.console.actions.jobs import confirmed
from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.views.published import PublishedView
from csconsole.pages.blocks import BOLD, Para
from csconsole.pages.jobs import named
from csconsole.text import count

LOOK_SECONDS = 0.25


def applies(console: Console, selection: Selection) -> bool:
    return isinstance(console.view, PublishedView) and bool(selection.jobs)


async def retract(console: Console, selection: Selection) -> None:
    retracting = console.workspace.retracting
    out = (await in_thread(retracting.standing, [job.id for job in selection.jobs])).out
    if not (jobs := [job for job in selection.jobs if job.id in out]):
        return console.show_notice("That has been retracted already.", BOLD)
    actions = count(sum(out.values()), "action")
    note = f"This undoes {actions}. What is retracted cannot be published or updated again."
    if not await confirmed(console, selection, jobs, "Retract", note):
        return
    ids, stopped = [job.id for job in jobs], threading.Event()
    before = standing = await in_thread(retracting.standing, ids)
    refused = await console.perform(retracting.ask, ids, len(ids) == 1)
    if not console.state.status.pid:
        return console.show_notice("No engine is running, so that waits. h hosts one.", BOLD)

    def follow() -> None:
        nonlocal standing
        while (standing := retracting.standing(ids)).pending and not stopped.wait(LOOK_SECONDS):
            pass

    def progress() -> list[Para]:
        done = standing.retracted - before.retracted
        return [
            Para(f"Retracted {done:,} of {actions}. Esc stops watching, and the engine goes on.")
        ]

    work = asyncio.ensure_future(in_thread(follow))
    await console.dialogs.wait(f"Retracting {named(jobs)}", work, progress, stopped.set)
    await console.reload(timeout=None)
    standing.left += refused
    if standing.left:
        await console.dialogs.tell(standing.summary(before), [*map(Para, standing.left)])
    console.show_notice(standing.summary(before))
