"""Actions on the selected jobs. Each is refused if a job has changed since it was drawn."""

from collections.abc import Callable, Sequence

from csconsole.console import formatting as fmt
from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection, ShownJob, seen
from csconsole.console.views.review import Review
from csconsole.console.widgets.page import Para
from csconsole.errors import Refused
from csconsole.records import EDITED
from csconsole.store.batches import missing
from csconsole.store.jobs.actions import Seen
from csconsole.text import count, title_of
from csconsole.workspace import editor
from csconsole.workspace.publishing.redo_preview import first_steps, preview


async def retry(console: Console, selection: Selection) -> None:
    jobs = selection.allowing("retry")
    note = "Stored steps are kept. Attempts and the job's budget start afresh."
    if await confirmed(console, selection, jobs, "Retry", note):
        await _apply(console, console.workspace.actions.retry, jobs, "Retried", queued=True)


async def retry_from(console: Console, selection: Selection) -> None:
    jobs, workspace = selection.allowing("retry_from"), console.workspace
    ids, step = [job.id for job in jobs], selection.step
    if step is None:
        if not (choices := await in_thread(first_steps, workspace.resources, ids)):
            raise Refused(f"There is no stored step in {fmt.describe_jobs(jobs)}.")
        step = await console.dialogs.pick(f"Redo {fmt.describe_jobs(jobs)} from", choices)
    if not step:
        return
    ahead = await in_thread(preview, workspace.resources, ids, step)
    note = "\n".join([f'"{step}" and the steps after it run again.', *ahead])
    if not await confirmed(console, selection, jobs, "Redo", note):
        return
    refused = await console.perform(
        workspace.actions.where_possible, "retry", [*map(seen, jobs)], step
    )
    if not (jobs := [job for job in jobs if job.id not in refused]):
        raise Refused(refused[ids[0]])
    left = f"Left {len(refused):,}: {next(iter(refused.values()))}" if refused else ""
    console.show_notice(f"Retried {fmt.describe_jobs(jobs)}. {left} {_blockers(console, jobs)}")


async def cancel(console: Console, selection: Selection) -> None:
    jobs = selection.allowing("cancel")
    note = "A step in flight finishes. A cancelled job can be retried."
    if await confirmed(console, selection, jobs, "Cancel", note):
        await _apply(console, console.workspace.actions.cancel, jobs, "Cancelled")


async def quarantine(console: Console, selection: Selection) -> None:
    """It costs nothing and can be undone, so one job needs no confirmation."""
    jobs, note = selection.allowing("quarantine"), "They wait until you release them."
    if selection.only_job or await confirmed(console, selection, jobs, "Quarantine", note):
        await _apply(console, console.workspace.actions.quarantine, jobs, "Quarantined")


async def release(console: Console, selection: Selection) -> None:
    jobs, actions = selection.allowing("release"), console.workspace.actions
    drafts = [console.drafts[seen(job)] for job in jobs if seen(job) in console.drafts]
    if drafts and len(jobs) > 1:
        raise Refused("You have edited one of these. Release that one by itself first.")
    draft = drafts[0] if drafts else None
    verb, note = "Release", "It goes on, and publishes if that is its next step."
    warning = await in_thread(_what_is_ahead, console, jobs)
    if len(jobs) > 1:
        note = f"{warning} They go on, and publish if that is their next step.".strip()
    elif warning:
        note = warning
    elif jobs[0].reason == "review":
        title = title_of(draft or await _review_text(console, jobs[0]))
        verb, note = "Publish", f'"{title}" goes out{" with your edits" if draft else " as it is"}.'
    if await confirmed(console, selection, jobs, verb, note):
        await _apply(console, lambda ids: actions.release(ids, draft), jobs, "Released", True)
        console.drafts.pop(seen(jobs[0]), None)
        if isinstance(console.view, Review):
            await console.close_view()


async def edit(console: Console, selection: Selection) -> None:
    (job,) = selection.jobs
    text = console.drafts.get(seen(job)) or await _review_text(console, job)
    with console.suspended(), editor.edited(text) as changed:
        if changed:
            console.drafts[seen(job)] = changed
    if not isinstance(console.view, Review):
        await console.open_view(Review(console.workspace, job.id))
    console.show_notice("Edited. Press a to publish it." if changed else "The text is unchanged.")


async def resolve(console: Console, selection: Selection) -> None:
    (job,) = selection.jobs
    answers = {
        "it happened": "The job goes on, and the step's result is null.",
        "it did not happen": "The action is done again.",
    }
    if (job.detail or "").endswith(missing.ADVICE):
        answers = {
            "it happened": "The batch stays booked, and all its jobs fail.",
            "it did not happen": "The calls of all its jobs go in another batch.",
        }
    answer = await console.dialogs.pick(f'"{job.step}" of job {job.id}', [*answers.items()])
    note = f"You have checked that {answer}. {answers.get(answer or '')}"
    if answer and await confirmed(console, selection, [job], "Resolve", note):
        happened, actions = answer == "it happened", console.workspace.actions
        await _apply(console, lambda ids: actions.resolve(ids, happened), [job], "Resolved", True)


def _what_is_ahead(console: Console, jobs: Sequence[ShownJob]) -> str:
    said = preview(console.workspace.resources, [job.id for job in jobs], None)
    if edited := sum(job.reason == EDITED for job in jobs):
        said.insert(0, f"This overwrites {count(edited, 'post')} that someone may have edited.")
    return " ".join(said)


async def _review_text(console: Console, job: ShownJob) -> str:
    detail = await in_thread(console.workspace.jobs.detail, job.id)
    if seen(detail.job) != seen(job) or not detail.review:
        raise Refused(f"Job {job.id} has changed since you looked.")
    return str(detail.review["text"])


async def confirmed(
    console: Console, selection: Selection, jobs: Sequence[ShownJob], verb: str, note: str
) -> bool:
    blocks = [Para(fmt.list_ids(jobs)), Para(note)] if len(jobs) > 1 else [Para(note)]
    if others := len(selection.jobs) - len(jobs):
        blocks.append(Para(f"It does not apply to {count(others, 'other selected job')}."))
    if verb not in ("Cancel", "Quarantine"):
        older = (each for each in console.state.status.conditions if each.name == "code")
        blocks += [Para(f"{each.message} To do that first, press n and then L.") for each in older]
    question = f"{verb} {fmt.describe_jobs(jobs)}?"
    return await console.dialogs.confirm(question, *blocks, verb=verb.lower())


async def _apply(
    console: Console,
    action: Callable[[list[Seen]], object],
    jobs: Sequence[ShownJob],
    done: str,
    queued: bool = False,
) -> None:
    await console.perform(action, [*map(seen, jobs)])
    console.show_notice(
        f"{done} {fmt.describe_jobs(jobs)}. {_blockers(console, jobs) if queued else ''}"
    )


def _blockers(console: Console, jobs: Sequence[ShownJob]) -> str:
    """What keeps these queued jobs from running now."""
    status, sites = console.state.status, {None, *(job.site for job in jobs)}
    notes = [f"{p.site or 'Everything'} is still paused." for p in status.pauses if p.site in sites]
    notes += [condition.message for condition in status.conditions if condition.name == "code"]
    return " ".join(notes if status.pid else [*notes, "No engine is running."])
