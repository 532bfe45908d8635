"""Actions on the selected jobs. Each is refused if a job has changed since it was drawn."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from csconsole.console import words
from csconsole.console.loading import off_thread
from csconsole.console.subject import ShownJob, Subject, seen
from csconsole.console.views.review import Review
from csconsole.console.widgets.page import Para
from csconsole.errors import Refused
from csconsole.store.jobs.actions import Seen
from csconsole.text import count, title_of
from csconsole.workspace import editor

if TYPE_CHECKING:
    from csconsole.console.app import Console


async def retry(console: "Console", subject: Subject) -> None:
    jobs = subject.allowing("retry")
    said = "Stored steps are kept. Attempts and the job's budget start afresh."
    if await _confirmed(console, subject, jobs, "Retry", said):
        await _change(console, console.workspace.actions.retry, jobs, "Retried", queued=True)


async def retry_from(console: "Console", subject: Subject) -> None:
    (job,), step = subject.jobs, subject.step
    if step is None:
        steps = (await off_thread(console.workspace.jobs.detail, job.id)).steps
        if not steps:
            raise Refused(f"Job {job.id} has no stored step.")
        choices = [(each.path, words.styled(each.state)) for each in steps]
        step = await console.dialogs.pick(f"Redo job {job.id} from", choices)
    if not step:
        return
    actions = console.workspace.actions
    warning = await off_thread(actions.not_done_again, job.id, step)
    said = f'{warning} "{step}" and the steps after it run again.'.strip()
    if await _confirmed(console, subject, [job], "Redo", said):
        await _change(console, lambda ids: actions.retry(ids, step), [job], "Retried", queued=True)


async def cancel(console: "Console", subject: Subject) -> None:
    jobs = subject.allowing("cancel")
    said = "A step in flight finishes. A cancelled job can be retried."
    if await _confirmed(console, subject, jobs, "Cancel", said):
        await _change(console, console.workspace.actions.cancel, jobs, "Cancelled")


async def quarantine(console: "Console", subject: Subject) -> None:
    """It loses and costs nothing, so for one job it asks nothing."""
    jobs, said = subject.allowing("quarantine"), "They wait until you release them."
    if subject.only_job or await _confirmed(console, subject, jobs, "Quarantine", said):
        await _change(console, console.workspace.actions.quarantine, jobs, "Quarantined")


async def release(console: "Console", subject: Subject) -> None:
    jobs, actions = subject.allowing("release"), console.workspace.actions
    drafts = [console.drafts[seen(job)] for job in jobs if seen(job) in console.drafts]
    if drafts and len(jobs) > 1:
        raise Refused("You have edited one of these. Release that one by itself first.")
    draft = drafts[0] if drafts else None
    verb, said = "Release", "It goes on, and publishes if that is its next step."
    warning = await off_thread(_first_warning, console, jobs)
    if len(jobs) > 1:
        said = f"{warning} They go on, and publish if that is their next step.".strip()
    elif warning:
        said = warning
    elif jobs[0].reason == "review":
        title = title_of(draft or await _review_text(console, jobs[0]))
        verb, said = "Publish", f'"{title}" goes out{" with your edits" if draft else " as it is"}.'
    if await _confirmed(console, subject, jobs, verb, said):
        await _change(console, lambda ids: actions.release(ids, draft), jobs, "Released", True)
        console.drafts.pop(seen(jobs[0]), None)
        if isinstance(console.view, Review):
            await console.close_view()


async def edit(console: "Console", subject: Subject) -> None:
    (job,) = subject.jobs
    text = console.drafts.get(seen(job)) or await _review_text(console, job)
    with console.terminal_given_away(), editor.edited(text) as changed:
        if changed:
            console.drafts[seen(job)] = changed
    if not isinstance(console.view, Review):
        await console.open_view(Review(console.workspace, job.id, console.drafts))
    console.say("Edited. Press a to publish it." if changed else "The text is unchanged.")


async def resolve(console: "Console", subject: Subject) -> None:
    (job,) = subject.jobs
    answers = {
        "it happened": "The job goes on, and the step's result is null.",
        "it did not happen": "The action is done again.",
    }
    answer = await console.dialogs.pick(f'"{job.step}" of job {job.id}', [*answers.items()])
    said = f"You have checked that {answer}. {answers.get(answer or '')}"
    if answer and await _confirmed(console, subject, [job], "Resolve", said):
        happened, actions = answer == "it happened", console.workspace.actions
        await _change(console, lambda ids: actions.resolve(ids, happened), [job], "Resolved", True)


def _first_warning(console: "Console", jobs: Sequence[ShownJob]) -> str:
    warnings = (console.workspace.actions.not_done_again(job.id) for job in jobs)
    return next(filter(None, warnings), "")


async def _review_text(console: "Console", job: ShownJob) -> str:
    detail = await off_thread(console.workspace.jobs.detail, job.id)
    if seen(detail.job) != seen(job) or not detail.review:
        raise Refused(f"Job {job.id} has changed since you looked.")
    return str(detail.review["text"])


async def _confirmed(
    console: "Console", subject: Subject, jobs: Sequence[ShownJob], verb: str, said: str
) -> bool:
    blocks = [Para(words.listing(jobs))] * (len(jobs) > 1) + [Para(said)]
    if others := len(subject.jobs) - len(jobs):
        blocks.append(Para(f"It does not apply to {count(others, 'other selected job')}."))
    question = f"{verb} {words.naming(jobs)}?"
    return await console.dialogs.confirm(question, *blocks, verb=verb.lower())


async def _change(
    console: "Console",
    action: Callable[[list[Seen]], None],
    jobs: Sequence[ShownJob],
    done: str,
    queued: bool = False,
) -> None:
    await console.change(action, [*map(seen, jobs)])
    console.say(f"{done} {words.naming(jobs)}. {_what_holds(console, jobs) * queued}")


def _what_holds(console: "Console", jobs: Sequence[ShownJob]) -> str:
    status, sites = console.state.status, {None, *(job.site for job in jobs)}
    said = [
        f"{pause.site or 'Everything'} is still paused."
        for pause in status.pauses
        if pause.site in sites
    ]
    said += [condition.message for condition in status.conditions if condition.name == "code"]
    return " ".join(said + ["No engine is running."] * (status.pid is None))
