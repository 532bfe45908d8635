"""Comparing and swapping models, trying code, and how the console runs any experiment."""

import threading
from asyncio import Future
from typing import TYPE_CHECKING, TypeVar

from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.views.trial import TrialView
from csconsole.console.widgets.bars import Hint
from csconsole.errors import NeedsForce, Refused
from csconsole.pages.blocks import BOLD, Block, Para
from csconsole.pages.experiments import comparison_findings, plan_heading, plan_question, plan_terms
from csconsole.store.jobs.listing import JobFilter
from csconsole.text import bar, count, state_of
from csconsole.values.states import JobStatus, Reason

if TYPE_CHECKING:
    from csconsole.experiments.running import Plan

R = TypeVar("R")

# A job that has stopped for one of these has outputs to compare with.
JUDGED = (Reason.REJECTED, Reason.REVIEW, Reason.DRIFT)


async def run_experiment(console: Console, plan: "Plan[R]", *about: Block) -> R | None:
    """State the plan and its price, and run it. None if the operator says no."""
    question, terms = plan_question(plan), [*about, *map(Para, plan_terms(plan))]
    verb = plan.verb.lower()
    if not (plan.is_paid_for or await console.dialogs.confirm(question, *terms, verb=verb)):
        return None
    done, total, stop = 0, plan.size, threading.Event()

    def on_progress(now_done: int, of: int) -> None:
        nonlocal done, total
        done, total = now_done, of

    def progress() -> list[Block]:
        stopping = ". Waiting for the calls in flight" if stop.is_set() else ""
        return [(bar(done / total, 20), f" {done} of {count(total, plan.unit)}{stopping}")]

    hosting = console.workspace.hosting
    run = hosting.experiment_in_child if plan.runs_jobs else hosting.experiment
    work: Future[R] = in_thread(run, plan, on_progress, stop)
    return await console.dialogs.wait(plan_heading(plan), work, progress, stop.set)


async def try_pipeline(console: Console, selection: Selection) -> None:
    """It takes the last jobs that are like the selected one: of its site, and stopped as it is."""
    from csconsole.experiments.trials import plan_trial

    job, workspace = selection.jobs[0], console.workspace
    like = JobFilter(site=job.site, reason=job.reason if job.reason in JUDGED else None)
    plan = await in_thread(plan_trial, workspace.resources, job.pipeline, like)
    state = state_of(job.status, job.reason) if like.reason else "done"
    which = f"They are the last of {job.site} that are {state}. Nothing is published or remembered."
    if trial := await run_experiment(console, plan, Para(which)):
        await console.open_view(TrialView(workspace, job.pipeline, trial))


async def swap(console: Console, selection: Selection) -> None:
    if not (chosen := await _choose(console, selection)):
        return
    role, model = chosen
    comparison = None
    shown: list[Block] = [Para("Nothing shows that the new model is as good.")]
    try:
        plan = await in_thread(lambda: console.workspace.swaps.plan(role, model, or_jobs=True))
        if comparison := await run_experiment(console, plan):
            shown = comparison_findings(comparison).conclusion_first
        elif not plan.runs_jobs:  # A role with no golden set may be swapped without paying.
            return
    except NeedsForce as error:
        shown.insert(0, Para(error.why))
    force = not (comparison and comparison.allows_swap)
    question = f"Swap the {role} to {model}{' anyway' if force else ''}?"
    answers = [Hint("y", "force the swap" if force else "swap")]
    pause = console.state.pause_of(selection.site) if selection.site else None
    failed = [job for job in selection.allowing("retry") if job.status == JobStatus.FAILED]
    if trip := pause if pause and pause.is_trip else None:
        retries = f" and retries {count(len(failed), 'job')}" if failed else ""
        shown.insert(0, Para(f"y also resumes {trip.site}{retries}. s only swaps.", BOLD))
        answers = [Hint("y", "swap and resume"), Hint("s", "swap only")]
    if not (answer := await console.dialogs.choose(question, shown, *answers)):
        return
    await console.perform(console.workspace.swaps.swap, role, model, comparison, force)
    said = f"The {role}'s model is {model}"
    if trip and answer == "y":
        actions = console.workspace.actions
        try:
            await console.perform(actions.retry, [job.seen for job in failed])
            await console.perform(actions.resume, trip.site, trip.since)
        except Refused as error:
            raise Refused(f"{said}, but {trip.site} is still paused. {error}") from None
        console.show_notice(f"{said}. Resumed {trip.site} and retried {count(len(failed), 'job')}.")
    else:
        console.show_notice(f"{said} from its next call. u undoes that.")


async def compare(console: Console, selection: Selection) -> None:
    if not (chosen := await _choose(console, selection)):
        return
    try:
        plan = await in_thread(lambda: console.workspace.swaps.plan(*chosen))
    except NeedsForce as error:
        raise Refused(error.why) from None
    if await run_experiment(console, plan):
        await console.reload()


async def undo(console: Console, selection: Selection) -> None:
    swaps = console.workspace.swaps
    if not (last := await in_thread(swaps.last)):
        raise Refused("There is no swap to undo.")
    question = f"Give the {last.role} {last.old} again, in place of {last.new}?"
    if await console.dialogs.confirm(question, verb="undo"):
        await console.perform(swaps.undo, last)
        console.show_notice(f"The {last.role}'s model is {last.old} again, from its next call.")


async def accept_fall(console: Console, selection: Selection) -> None:
    question = f"Take what the {selection.canary}'s model does now as normal?"
    text = Para("The alarm ends, and the next canary sets its baseline afresh.")
    if await console.dialogs.confirm(question, text, verb="new normal"):
        canaries = console.workspace.canaries
        console.show_notice(await console.perform(canaries.new_normal, selection.canary))


async def add_case(console: Console, selection: Selection) -> None:
    from csconsole.experiments import new_cases

    (job,), step = selection.jobs, selection.step or ""
    question = f'Add "{step}" of job {job.id} to the golden set of the {selection.role}?'
    if await console.dialogs.confirm(question, verb="add"):
        added = await console.perform(new_cases.add_case, console.workspace.resources, job.id, step)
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
