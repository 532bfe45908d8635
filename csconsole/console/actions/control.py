"""Actions on sites, schedules and the engine itself."""

from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.errors import BadInput, Refused
from csconsole.pages.blocks import BAD, Para
from csconsole.store.pauses import BY_HAND
from csconsole.text import count, redact
from csconsole.watch.needs import PAUSED_FOR
from csconsole.workspace.engines import reloading


async def pause(console: Console, selection: Selection) -> None:
    await console.perform(console.workspace.actions.pause, selection.site)
    console.show_notice(f"Paused {selection.site or 'everything'}. Steps in flight finish.")


async def resume(console: Console, selection: Selection) -> None:
    """A pause that the operator made is lifted with no confirmation."""
    if not (shown := console.state.pause_of(selection.site)):
        return
    what = selection.site or "everything"
    question = f"Resume {what}, which is paused for {PAUSED_FOR.get(shown.cause, shown.cause)}?"
    if shown.cause == BY_HAND or await console.dialogs.confirm(
        question, Para(shown.detail), Para("Its queued jobs start at once."), verb="resume"
    ):
        await console.perform(console.workspace.actions.resume, selection.site, shown.since)
        left = ", ".join(each.site or "everything" for each in console.state.status.pauses)
        console.show_notice(f"Resumed {what}." + (f" Still paused: {left}." if left else ""))


def tripped_site(console: Console, selection: Selection) -> str | None:
    """The selected job's site, if that has tripped."""
    pause = console.state.pause_of(selection.only_job.site) if selection.only_job else None
    return pause.site if pause and pause.is_trip else None


async def resume_site_of_job(console: Console, selection: Selection) -> None:
    await resume(console, Selection(site=tripped_site(console, selection)))


async def run_schedule(console: Console, selection: Selection) -> None:
    name = selection.schedule or ""
    if schedule := console.workspace.config.schedules.get(name):
        text = Para(f"It queues {schedule.pipeline} for {schedule.site}, besides its usual runs.")
        if await console.dialogs.confirm(f"Run {name} now?", text, verb="run"):
            job_id = await console.perform(console.workspace.actions.run_schedule, name)
            console.show_notice(f"Queued job {job_id} for {name}.")


async def new_normal(console: Console, selection: Selection) -> None:
    if not selection.series:
        return
    question = f"Take the next outputs of {' '.join(filter(None, selection.series))} as normal?"
    text = Para("The old baseline is forgotten. This lifts no pause and releases no job.")
    if await console.dialogs.confirm(question, text, verb="new normal"):
        console.show_notice(
            await console.perform(console.workspace.watch.new_normal, *selection.series)
        )


async def host(console: Console, selection: Selection) -> None:
    if console.workspace.config.cluster:
        raise Refused("A console runs no jobs of a cluster. Start `csconsole --daemon` somewhere.")
    queued = count(console.state.status.counts["queued"], "queued job")
    text = Para(f"It runs {queued} and the schedules, for as long as this console is open.")
    if await console.dialogs.confirm("Host the engine here?", text, verb="host"):
        if not await console.perform(console.workspace.hosting.supervise):
            raise Refused("Another engine has just started, so this console is attached to it.")
        console.show_notice("This console hosts the engine now.")


async def reload(console: Console, selection: Selection) -> None:
    text = Para(
        "The code on disk is tested first, and broken code changes nothing. Steps in flight "
        "finish, and no attempt is used."
    )
    if await console.dialogs.confirm("Move the engine to the code on disk?", text, verb="reload"):
        console.show_notice("Testing the code.")
        console.run_worker(_reload(console))  # Steps may take minutes, and the keys go on working.


async def _reload(console: Console) -> None:
    try:
        version = await in_thread(reloading.reload, console.workspace.resources)
    except (BadInput, Refused) as error:
        console.show_notice(redact(str(error)), BAD)
    else:
        console.show_notice(f"Reloaded. The engine runs code version {version}.")


async def quit_console(console: Console, selection: Selection) -> None:
    warnings, hosting = [], console.workspace.hosting
    config = console.workspace.resources.live_config.latest
    if busy := await in_thread(hosting.busy):
        grace = config.engine.grace_seconds
        warnings.append(
            f"This console hosts the engine, with {count(busy, 'job')} running. Steps in flight "
            f"get {grace:g} s to finish. Then the jobs go back to the queue with no attempt used, "
            "and nothing runs until an engine starts. To keep it going, detach from tmux instead."
        )
    elif hosting.is_host and (config.schedules or console.state.status.counts["queued"]):
        warnings.append(
            "This console hosts the engine. No schedule fires and no queued job runs until an "
            "engine starts. To keep it going, detach from tmux instead."
        )
    if console.drafts:
        edited = ", ".join(str(job.id) for job in console.drafts)
        warnings.append(f"Your edits to the review of job {edited} are not released, and are lost.")
    if not warnings or await console.dialogs.confirm("Quit?", *map(Para, warnings), verb="quit"):
        console.exit()
