"""Settling a review. On its own screen, the next one then takes its place."""

from csconsole.console.actions import jobs
from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.console.views.review import Review
from csconsole.errors import Refused
from csconsole.pages.blocks import BOLD, Para
from csconsole.store.operator.details import JobDetail
from csconsole.text import count
from csconsole.watch.alarm_kinds import OLDER_CODE
from csconsole.watch.remedies import ShownJob
from csconsole.workspace import editor


async def approve(console: Console, selection: Selection) -> None:
    """With the text on the screen it asks nothing, unless there is something to warn of."""
    if isinstance(view := console.view, Review) and view.has_just_changed():
        console.show_notice("This text has only just appeared. Read it, then press y.", BOLD)
    else:
        await release(console, selection, asks=not isinstance(view, Review))


async def release(console: Console, selection: Selection, asks: bool = True) -> None:
    from csconsole.engine.steps.review import title_of_review

    (job,), reviews = selection.jobs, console.workspace.reviews
    shown, draft = (await _unchanged(console, job)).review or {}, console.drafts.get(job.seen)
    verb, note = "Release", await in_thread(jobs.what_is_ahead, console, [job])
    asks = asks or bool(note or console.state.status.need_of(OLDER_CODE))
    if not note:
        is_text = draft and not shown.get("structured")
        title = title_of_review({**shown, "text": draft} if is_text else shown)
        verb, note = "Publish", f'"{title}" goes out{" with your edits" if draft else " as it is"}.'
    if not asks or await jobs.confirmed(console, selection, [job], verb, note):
        said = await jobs.apply(
            console, lambda ids: reviews.release(ids[0], draft), [job], "Released"
        )
        await _show_next(console, job, said)


async def reject(console: Console, selection: Selection) -> None:
    (job,), reviews = selection.jobs, console.workspace.reviews
    step: str | None
    step, *earlier = await in_thread(reviews.steps_to_redraft, job.id)
    if earlier:
        choices = [(step, "the last model step"), *((name, "") for name in earlier)]
        step = await console.dialogs.pick("Which step should be asked again?", choices)
    if not step:
        return
    about = f'"{step}" is asked again with your note, and the new draft comes back for review.'
    lost = " Your edits are dropped." if job.seen in console.drafts else ""
    if note := await console.dialogs.type_in(f"Reject job {job.id}", Para(about + lost), "reject"):
        said = await jobs.apply(
            console, lambda ids: reviews.reject(ids[0], note, step), [job], "Rejected"
        )
        await _show_next(console, job, said)


async def cancel(console: Console, selection: Selection) -> None:
    if said := await jobs.cancelled(console, selection):
        await _show_next(console, selection.jobs[0], said)


async def edit(console: Console, selection: Selection) -> None:
    (job,) = selection.jobs
    shown = (await _unchanged(console, job)).review or {}
    text = console.drafts.get(job.seen) or shown["text"]
    with console.suspended(), editor.edited_draft(shown, text) as changed:
        if changed:
            console.drafts[job.seen] = changed
    if not isinstance(console.view, Review):
        await console.open_view(Review(console.workspace, job.id))
    await console.reload(timeout=None)
    if changed:  # One that does not fit stays, so that e can mend it.
        await in_thread(console.workspace.reviews.check_edit, job.id, changed)
    console.show_notice("Edited. Press y to approve it." if changed else "The text is unchanged.")


async def _unchanged(console: Console, job: ShownJob) -> JobDetail:
    detail = await in_thread(console.workspace.jobs.detail, job.id)
    if detail.job.seen != job.seen or not detail.review:
        raise Refused(f"Job {job.id} has changed since you looked.")
    return detail


async def _show_next(console: Console, settled: ShownJob, said: str) -> None:
    """In the order of Needs you, which is newest first, and then from its top."""
    console.drafts.pop(settled.seen, None)
    if not isinstance(view := console.view, Review):
        return
    waiting = [need.evidence.stopped[0].id for need in console.state.status.needs if need.is_review]
    if others := [job_id for job_id in waiting if job_id != settled.id]:
        view.job_id = next((job_id for job_id in others if job_id < settled.id), others[0])
        await console.reload(timeout=None)
        console.show_notice(f"{said} {count(len(others), 'review')} left.")
    else:
        await console.close_view()
        console.show_notice(f"{said} That was the last review.")
