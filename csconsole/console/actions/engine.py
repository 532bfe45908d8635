"""Actions on sites, schedules and the engine itself."""

from typing import TYPE_CHECKING

from csconsole.console.headline import PAUSED_FOR
from csconsole.console.subject import Subject
from csconsole.console.widgets.page import Para
from csconsole.errors import Refused
from csconsole.text import count

if TYPE_CHECKING:
    from csconsole.console.app import Console


async def pause(console: "Console", subject: Subject) -> None:
    await console.change(console.workspace.actions.pause, subject.site)
    console.say(f"Paused {subject.site or 'everything'}. Steps in flight finish.")


async def resume(console: "Console", subject: Subject) -> None:
    """Lifting one's own pause asks nothing."""
    if not (shown := console.state.pause_of(subject.site)):
        return
    what = subject.site or "everything"
    question = f"Resume {what}, which is paused for {PAUSED_FOR.get(shown.cause, shown.cause)}?"
    if shown.cause == "operator" or await console.dialogs.confirm(
        question, Para(shown.detail), Para("Its queued jobs start at once."), verb="resume"
    ):
        await console.change(console.workspace.actions.resume, subject.site, shown.since)
        left = ", ".join(each.site or "everything" for each in console.state.status.pauses)
        console.say(f"Resumed {what}." + f" Still paused: {left}." * bool(left))


def tripped_site(console: "Console", subject: Subject) -> str | None:
    """The selected job's site, if that has tripped."""
    pause = console.state.pause_of(subject.only_job.site) if subject.only_job else None
    return pause.site if pause and pause.is_trip else None


async def resume_site_of_job(console: "Console", subject: Subject) -> None:
    await resume(console, Subject(site=tripped_site(console, subject)))


async def run_schedule(console: "Console", subject: Subject) -> None:
    name = subject.schedule or ""
    if schedule := console.workspace.config.schedules.get(name):
        said = Para(f"It queues {schedule.pipeline} for {schedule.site}, besides its usual runs.")
        if await console.dialogs.confirm(f"Run {name} now?", said, verb="run"):
            job_id = await console.change(console.workspace.actions.run_schedule, name)
            console.say(f"Queued job {job_id} for {name}.")


async def new_normal(console: "Console", subject: Subject) -> None:
    if not subject.series:
        return
    question = f"Take the next outputs of {' '.join(filter(None, subject.series))} as normal?"
    said = Para("The old baseline is forgotten. This lifts no pause and releases no job.")
    if await console.dialogs.confirm(question, said, verb="new normal"):
        console.say(await console.change(console.workspace.watch.new_normal, *subject.series))


async def host(console: "Console", subject: Subject) -> None:
    queued = count(console.state.status.counts["queued"], "queued job")
    said = Para(f"It runs {queued} and the schedules, for as long as this console is open.")
    if await console.dialogs.confirm("Host the engine here?", said, verb="host"):
        if not await console.change(console.workspace.hosting.start):
            raise Refused("Another engine has just started, so this console is attached to it.")
        console.say("This console hosts the engine now.")


async def leave(console: "Console", subject: Subject) -> None:
    warnings, engine = [], console.workspace.hosting.engine
    config = console.workspace.resources.live_config.latest
    if engine and (busy := engine.busy):
        grace = config.engine.grace_seconds
        warnings.append(
            f"This console hosts the engine, with {count(busy, 'job')} running. Steps in flight "
            f"get {grace:g} s to finish. Then the jobs go back to the queue with no attempt used, "
            "and nothing runs until an engine starts. To keep it going, detach from tmux instead."
        )
    elif engine and (config.schedules or console.state.status.counts["queued"]):
        warnings.append(
            "This console hosts the engine. No schedule fires and no queued job runs until an "
            "engine starts. To keep it going, detach from tmux instead."
        )
    if console.drafts:
        edited = ", ".join(str(job.id) for job in console.drafts)
        warnings.append(f"Your edits to the review of job {edited} are not released, and are lost.")
    if not warnings or await console.dialogs.confirm("Quit?", *map(Para, warnings), verb="quit"):
        console.exit()


async def leave_now(console: "Console", subject: Subject) -> None:
    console.exit()
