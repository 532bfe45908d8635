"""Comparing and swapping models."""

import threading
from typing import TYPE_CHECKING

from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection, seen
from csconsole.console.views.models import comparison_blocks
from csconsole.console.widgets.bars import Hint
from csconsole.errors import NeedsForce, Refused
from csconsole.pages.blocks import BOLD, Block, Para
from csconsole.text import bar, count
from csconsole.values.money import dollars

if TYPE_CHECKING:
    from csconsole.experiments.comparison import Comparison


async def swap(console: Console, selection: Selection) -> None:
    if not (chosen := await _choose(console, selection)):
        return
    role, model = chosen
    comparison, shown = None, list[Block]()
    try:
        if not (comparison := await _run_comparison(console, role, model)):
            return
        shown = comparison_blocks(comparison)
    except NeedsForce as error:
        shown = [Para(error.why), Para("Nothing shows that the new model is as good.")]
    force = not (comparison and comparison.allows_swap)
    question = f"Swap the {role} to {model}{' anyway' if force else ''}?"
    answers = [Hint("y", "force the swap" if force else "swap")]
    pause = console.state.pause_of(selection.site) if selection.site else None
    failed = [job for job in selection.allowing("retry") if job.status == "failed"]
    if trip := pause if pause and pause.is_trip else None:
        retries = f" and retries {count(len(failed), 'job')}" if failed else ""
        shown.insert(0, Para(f"y also resumes {trip.site}{retries}. s only swaps.", BOLD))
        answers = [Hint("y", "swap and resume"), Hint("s", "swap only")]
    if not (answer := await console.dialogs.choose(question, shown, *answers)):
        return
    await console.perform(console.workspace.models.swap, role, model, comparison, force)
    said = f"The {role}'s model is {model}"
    if trip and answer == "y":
        actions = console.workspace.actions
        try:
            await console.perform(actions.retry, [*map(seen, failed)])
            await console.perform(actions.resume, trip.site, trip.since)
        except Refused as error:
            raise Refused(f"{said}, but {trip.site} is still paused. {error}") from None
        console.show_notice(f"{said}. Resumed {trip.site} and retried {count(len(failed), 'job')}.")
    else:
        console.show_notice(f"{said} from its next call. u undoes that.")


async def compare(console: Console, selection: Selection) -> None:
    try:
        if (chosen := await _choose(console, selection)) and await _run_comparison(
            console, *chosen
        ):
            await console.reload()
    except NeedsForce as error:
        raise Refused(error.why) from None


async def undo(console: Console, selection: Selection) -> None:
    models = console.workspace.models
    if not (last := await in_thread(models.last_swap)):
        raise Refused("There is no swap to undo.")
    question = f"Give the {last.role} {last.old} again, in place of {last.new}?"
    if await console.dialogs.confirm(question, verb="undo"):
        await console.perform(models.undo, last)
        console.show_notice(f"The {last.role}'s model is {last.old} again, from its next call.")


async def accept_fall(console: Console, selection: Selection) -> None:
    question = f"Take what the {selection.canary}'s model does now as normal?"
    text = Para("The alarm ends, and the next canary sets its baseline afresh.")
    if await console.dialogs.confirm(question, text, verb="new normal"):
        canaries = console.workspace.canaries
        console.show_notice(await console.perform(canaries.new_normal, selection.canary))


async def add_case(console: Console, selection: Selection) -> None:
    (job,), step = selection.jobs, selection.step or ""
    question = f'Add "{step}" of job {job.id} to the golden set of the {selection.role}?'
    if await console.dialogs.confirm(question, verb="add"):
        added = await console.perform(console.workspace.models.add_case, job.id, step)
        has = f"{added.file.name} has {count(added.cases, 'case')} now."
        console.show_notice(" ".join([has, *added.notes]))


async def _choose(console: Console, selection: Selection) -> tuple[str, str] | None:
    roles, role = console.workspace.config.models, selection.role
    if role not in roles:
        role = await console.dialogs.pick("Which role?", [*roles.items()])
    if role is None:
        return None
    offered = await in_thread(console.workspace.models.candidates)
    used_by = {model: f"the {name}'s model" for name, model in roles.items()}
    choices = [(model, used_by.get(model, "")) for model in offered if model != roles[role]]
    title = f"A model for the {role}, in place of {roles[role]}"
    model = await console.dialogs.pick(title, choices, or_typed="as typed")
    return (role, model) if model else None


async def _run_comparison(console: Console, role: str, model: str) -> "Comparison | None":
    models = console.workspace.models
    plan = await in_thread(models.plan, role, model)
    question = f"Compare {plan.current} with {model} on {count(plan.cases, 'case')}?"
    price = Para(f"It can cost {dollars(plan.most)} at most.")
    notes = map(Para, plan.notes)
    if plan.calls and not await console.dialogs.confirm(question, price, *notes, verb="compare"):
        return None
    done, stop = 0, threading.Event()

    def on_progress(cases_done: int, cases: int) -> None:
        nonlocal done
        done = cases_done

    def progress() -> list[Block]:
        stopping = ". Waiting for the calls in flight" if stop.is_set() else ""
        return [(bar(done / plan.cases, 20), f" {done} of {count(plan.cases, 'case')}{stopping}")]

    work = in_thread(models.compare, role, model, on_progress, stop)
    return await console.dialogs.wait(f"Comparing with {model}", work, progress, stop.set)
