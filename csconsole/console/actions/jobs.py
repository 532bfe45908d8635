"""Actions on the selected jobs. Each is refused if a job has changed since it was drawn."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.widgets.bars import Hint
from csconsole.console.widgets.table import TablePane
from csconsole.errors import Refused
from csconsole.pages.blocks import Para
from csconsole.pages.jobs import named
from csconsole.store.batches import missing
from csconsole.store.operator.job_changes import why_in_vain
from csconsole.text import count
from csconsole.values.records import Seen
from csconsole.values.states import Reason
from csconsole.watch.alarm_kinds import OLDER_CODE
from csconsole.watch.kill_switch import name_jobs
from csconsole.watch.remedies import ShownJob
from csconsole.workspace.engines import reloading
from csconsole.workspace.publishing.redo_preview import first_steps, preview


async def retry(console: Console, selection: Selection) -> None:
    jobs = selection.allowing("retry")
    note = "Stored steps are kept. Attempts and the job's budget start afresh."
    if await confirmed(console, selection, jobs, "Retry", note):
        await apply(console, console.workspace.actions.retry, jobs, "Retried")


async def retry_from(console: Console, selection: Selection) -> None:
    jobs, workspace = selection.allowing("retry_from"), console.workspace
    ids, step = [job.id for job in jobs], selection.step
    if step is None:
        choices, asked = await in_thread(first_steps, workspace.resources, ids)
        if not choices:
            raise Refused(f"There is no stored step in {named(jobs)}.")
        step = await console.dialogs.pick(
            f"Redo {named(jobs)} from", [*choices.items()], first=asked
        )
    if not step:
        return
    in_vain = await in_thread(workspace.jobs.redone_in_vain, ids, step)
    if not (jobs := [job for job in jobs if job.id not in in_vain]):
        raise Refused(why_in_vain(ids[0]))
    ids = [job.id for job in jobs]
    ahead = await in_thread(preview, workspace.resources, ids, step)
    if in_vain:
        ahead.append(
            f"Left out: {count(len(in_vain), 'retracted job')}, which would publish nothing."
        )
    note = "\n".join([f'"{step}" and the steps after it run again.', *ahead])
    if not await confirmed(console, selection, jobs, "Redo", note):
        return
    with _to_the_next_row(console):
        refused = await console.perform(
            workspace.actions.where_possible, "retry", [job.seen for job in jobs], step
        )
    if not (jobs := [job for job in jobs if job.id not in refused]):
        raise Refused(refused[ids[0]])
    left = f"Left {len(refused):,}: {next(iter(refused.values()))}" if refused else ""
    console.show_notice(f"Retried {named(jobs)}. {left} {_blockers(console, jobs)}")


async def cancel(console: Console, selection: Selection) -> None:
    await cancelled(console, selection)


async def cancelled(console: Console, selection: Selection) -> str | None:
    """What the notice says, or None if the operator said no."""
    jobs = selection.allowing("cancel")
    note = "A step in flight finishes. A cancelled job can be retried."
    if await confirmed(console, selection, jobs, "Cancel", note):
        return await apply(console, console.workspace.actions.cancel, jobs, "Cancelled")
    return None


async def quarantine(console: Console, selection: Selection) -> None:
    """It costs nothing and can be undone, so one job needs no confirmation."""
    jobs, note = selection.allowing("quarantine"), "They wait until you release them."
    if selection.only_job or await confirmed(console, selection, jobs, "Quarantine", note):
        await apply(console, console.workspace.actions.quarantine, jobs, "Quarantined")


async def wake(console: Console, selection: Selection) -> None:
    jobs = selection.allowing("wake")
    note = "A sleep ends now. A wait ends as if it had timed out, and the job goes on from there."
    if await confirmed(console, selection, jobs, "Wake", note):
        await apply(console, console.workspace.actions.wake, jobs, "Woke")


async def release(console: Console, selection: Selection) -> None:
    jobs = selection.allowing("release")
    if any(job.seen in console.drafts for job in jobs):
        raise Refused("You have edited one of these. Release that one by itself first.")
    warning = await in_thread(what_is_ahead, console, jobs)
    note = warning or "It goes on, and publishes if that is its next step."
    if len(jobs) > 1:
        note = f"{warning} They go on, and publish if that is their next step.".strip()
    if await confirmed(console, selection, jobs, "Release", note):
        await apply(console, console.workspace.actions.release, jobs, "Released")


async def resolve(console: Console, selection: Selection) -> None:
    (job,) = selection.jobs
    answers = {
        "it happened": "The job goes on, and the step's result is null.",
        "it did not happen": "The action is done again.",
    }
    if await in_thread(console.workspace.resources.store.peek, missing.batch_of, job.id, job.step):
        answers = {
            "it happened": "The batch stays booked, and all its jobs fail.",
            "it did not happen": "The calls of all its jobs go in another batch.",
        }
    answer = await console.dialogs.pick(f'"{job.step}" of job {job.id}', [*answers.items()])
    note = f"You have checked that {answer}. {answers.get(answer or '')}"
    if answer and await confirmed(console, selection, [job], "Resolve", note):
        happened, actions = answer == "it happened", console.workspace.actions
        await apply(console, lambda ids: actions.resolve(ids, happened), [job], "Resolved")


def what_is_ahead(console: Console, jobs: Sequence[ShownJob]) -> str:
    said = preview(console.workspace.resources, [job.id for job in jobs], None)
    if edited := sum(job.reason == Reason.EDITED for job in jobs):
        said.insert(0, f"This overwrites {count(edited, 'post')} that someone may have edited.")
    return " ".join(said)


async def confirmed(
    console: Console, selection: Selection, jobs: Sequence[ShownJob], verb: str, note: str
) -> bool:
    ids = f"{name_jobs(sorted(job.id for job in jobs)).capitalize()}."
    blocks = [Para(ids), Para(note)] if len(jobs) > 1 else [Para(note)]
    if others := len(selection.jobs) - len(jobs):
        blocks.append(Para(f"It does not apply to {count(others, 'other selected job')}."))
    question, older = f"{verb} {named(jobs)}?", console.state.status.need_of(OLDER_CODE)
    if older and verb in ("Retry", "Redo"):
        answers = Hint("y", f"reload, then {verb.lower()}"), Hint("o", "use the older code")
        key = await console.dialogs.choose(question, [*blocks, Para(older.detail)], *answers)
        return key == "o" or (key == "y" and await _reloaded(console))
    if older and verb not in ("Cancel", "Quarantine"):
        blocks.append(Para(f"{older.detail} To do that first, press n and then L."))
    return await console.dialogs.confirm(question, *blocks, verb=verb.lower())


async def _reloaded(console: Console) -> bool:
    """False if the operator stops waiting, which leaves the jobs as they are."""
    work = asyncio.ensure_future(in_thread(reloading.reload, console.workspace.resources))
    ended = asyncio.Event()
    work.add_done_callback(lambda _: ended.set())
    said = [Para("The code is tested, and steps in flight finish. Esc stops waiting.")]
    waiting = asyncio.ensure_future(ended.wait())
    await console.dialogs.wait("Reloading", waiting, lambda: said, ended.set)
    if work.cancel():
        return False
    work.result()  # Broken code raises here.
    await console.reload(timeout=None)
    return True


async def apply(
    console: Console, action: Callable[[list[Seen]], object], jobs: Sequence[ShownJob], done: str
) -> str:
    """Returns what the notice says."""
    with _to_the_next_row(console):
        await console.perform(action, [job.seen for job in jobs])
    blockers = "" if done in ("Cancelled", "Quarantined") else _blockers(console, jobs)
    said = f"{done} {named(jobs)}. {blockers}".strip()
    console.show_notice(said)
    return said


@contextmanager
def _to_the_next_row(console: Console) -> Iterator[None]:
    """The cursor stays on a row that also has a pause to lift."""
    table, following = console.view.panes[0], None
    if isinstance(table, TablePane) and table.can_mark and not console.view.selection().site:
        following = table.key_after_selection()
    yield
    if isinstance(table, TablePane) and following is not None:
        table.select(following)
        console.follow_cursor()


def _blockers(console: Console, jobs: Sequence[ShownJob]) -> str:
    """What keeps these queued jobs from running now."""
    status, sites = console.state.status, {None, *(job.site for job in jobs)}
    notes = [f"{p.site or 'Everything'} is still paused." for p in status.pauses if p.site in sites]
    if older := status.need_of(OLDER_CODE):
        notes.append(older.detail)
    return " ".join(notes if status.pid else [*notes, "No engine is running."])
