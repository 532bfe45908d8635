"""Trying today's code on a pipeline's last jobs."""

import threading

from csconsole.console.app import Console
from csconsole.console.loading import in_thread
from csconsole.console.selection import Selection
from csconsole.pages.blocks import Block, Para
from csconsole.store.jobs.listing import JobFilter
from csconsole.text import bar, count, state_of

# A job that has stopped for one of these has outputs to compare with.
REASONS = ("rejected", "review", "drift")


async def try_pipeline(console: Console, selection: Selection) -> None:
    """It takes the last jobs that are like the selected one: of its site, and stopped as it is."""
    from csconsole.console.actions.trial_process import run_apart
    from csconsole.console.views.quality.trial import TrialView

    job, workspace = selection.jobs[0], console.workspace
    like = JobFilter(site=job.site, reason=job.reason if job.reason in REASONS else None)
    plan = await in_thread(workspace.trials.plan, job.pipeline, like)
    state = state_of(job.status, job.reason) if like.reason else "done"
    text = Para(
        f"They are the last of {job.site} that are {state}. Nothing is published or remembered."
    )
    if not await console.dialogs.confirm(f"Try {plan.about}?", text, Para(plan.price), verb="try"):
        return
    tried: list[tuple[int, int]] = []
    stop, jobs = threading.Event(), len(plan.job_ids)

    def progress() -> list[Block]:
        stopping = ". Waiting for the calls in flight" if stop.is_set() else ""
        return [(bar(len(tried) / jobs, 20), f" {len(tried)} of {count(jobs, 'job')}{stopping}")]

    work = in_thread(run_apart, workspace.config.path, plan, lambda *ids: tried.append(ids), stop)
    await console.dialogs.wait(f"Trying {job.pipeline}", work, progress, stop.set)
    trial = await in_thread(workspace.trials.compare, tried)
    await console.open_view(TrialView(workspace, job.pipeline, trial))
