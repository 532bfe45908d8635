"""The commands that change a job or a pause, and `backup`."""

import re
import sys
import textwrap
import time
from contextlib import nullcontext
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from csconsole.cli.advice import (
    NO_ENGINE,
    offer_to_reload,
    resume_command,
    say_what_holds_work,
    site_or_everything,
    warn_of_older_code,
)
from csconsole.cli.arguments import JobId, JobIds, OnlySite, not_both, parse_json
from csconsole.cli.filters import (
    Filters,
    IdsOrFilters,
    Yes,
    confirm,
    counted_jobs,
    require_ids_or_filters,
    with_filters,
)
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import local_time, say, screen_width
from csconsole.errors import BadInput, Refused, closest
from csconsole.text import count, one_line
from csconsole.text.times import parse_at
from csconsole.values.states import JobStatus, Reason

if TYPE_CHECKING:
    from csconsole.store.operator.details import JobRow
    from csconsole.workspace import Workspace

TYPO_LIKENESS = 0.75  # two letters of four, swapped
NAMED_JOBS = 5  # of those that a filter has found, in a warning


def pause(context: typer.Context, site: OnlySite = None) -> None:
    """Start no more steps, of any site or of one.

    Steps in flight finish and are stored. A pause survives restarts.
    """
    from csconsole.config import DEFAULT_SITE

    workspace = open_workspace(context)
    known = [each.name for each in workspace.lists.sites()]
    if site is not None:
        _refuse_a_typo(site, [*known, DEFAULT_SITE])
    what = site_or_everything(site)
    if workspace.actions.pause(site):
        say(f"{what} is paused until `{resume_command(site)}`. Steps in flight finish.")
    else:
        say(f"{what} was paused already.")
    if site is not None and site not in known:
        others = one_line(", ".join(known)) or "none"
        say(f"No job or config key names that site yet. The known sites: {others}.")


def resume(context: typer.Context, site: OnlySite = None) -> None:
    """Lift the pause on everything, or that of one site.

    With no --site, a site that is paused by itself stays paused.
    """
    workspace = open_workspace(context)
    if workspace.actions.resume(site):
        say(f"Resumed {'everything' if site is None else f'site {one_line(site, 60)}'}.")
    else:
        say(f"There was no pause on {'everything' if site is None else one_line(site, 60)}.")
    status = workspace.health.status()
    for left in status.pauses:
        say(f"{site_or_everything(left.site)} is still paused: {one_line(left.detail)}")
        say(f"    {resume_command(left.site)}")
    if status.pid is None:
        say(NO_ENGINE)


@with_filters
def retry(
    context: typer.Context,
    ids: IdsOrFilters = None,
    *,
    from_step: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="STEP",
            help="Redo this step and later ones. A `once` is not repeated, but its `update` runs. "
            "It also takes done and quarantined jobs.",
        ),
    ] = None,
    filters: Filters,
    yes: Yes = False,
) -> None:
    """Queue failed or cancelled jobs again.

    Each keeps its stored steps, and gets fresh attempts and a fresh job budget.
    """
    require_ids_or_filters(ids, filters)
    workspace = open_workspace(context)
    offer_to_reload(workspace, or_refuse=True)
    if ids:
        jobs = workspace.jobs.rows(ids)
        _say_what_is_ahead(workspace, jobs, from_step)
        workspace.actions.retry([job.seen for job in jobs], from_step)
    else:
        jobs = _act_on_matching(workspace, "retry", filters, yes, from_step)
    if jobs:
        _say_queued(workspace, "Retrying", jobs)


@with_filters
def cancel(
    context: typer.Context, ids: IdsOrFilters = None, *, filters: Filters, yes: Yes = False
) -> None:
    """Cancel jobs. `retry` brings one back."""
    require_ids_or_filters(ids, filters)
    workspace = open_workspace(context)
    if ids:
        jobs = workspace.jobs.rows(ids)
        workspace.actions.cancel([job.seen for job in jobs])
    else:
        jobs = _act_on_matching(workspace, "cancel", filters, yes)
    if jobs:
        _say_stopped("Cancelled", jobs)


def quarantine(context: typer.Context, ids: JobIds) -> None:
    """Hold queued or running jobs until `release`."""
    workspace = open_workspace(context)
    jobs = workspace.jobs.rows(ids)
    workspace.actions.quarantine([job.seen for job in jobs])
    _say_stopped("Quarantined", jobs)


def wake(context: typer.Context, ids: JobIds) -> None:
    """End a sleep now, or a wait as if it had timed out."""
    workspace = open_workspace(context)
    jobs = workspace.jobs.rows(ids)
    workspace.actions.wake([job.seen for job in jobs])
    _say_queued(workspace, "Woke", jobs)


@with_filters
def release(
    context: typer.Context,
    ids: IdsOrFilters = None,
    *,
    edit: Annotated[
        bool, typer.Option("--edit", help="First open a review's text in $EDITOR.")
    ] = False,
    file: Annotated[
        Path | None,
        typer.Option("--file", metavar="FILE", help="Release a review with this text instead."),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help='Go on no sooner: 2h, 07:00 or "2027-01-31 07:00".'),
    ] = None,
    filters: Filters,
    yes: Yes = False,
) -> None:
    """Let quarantined jobs go on. `show` has what a review holds.

    Filters take reviews only with --reason review.
    """
    require_ids_or_filters(ids, filters)
    not_both(edit=edit, file=file)
    if (edit or file) and len(set(ids or ())) != 1:
        raise BadInput(f"--{'edit' if edit else 'file'} takes one job at a time, by its id.")
    workspace = open_workspace(context)
    start = None if at is None else parse_at(at, time.time(), workspace.config.zone)
    offer_to_reload(workspace)
    if ids:
        jobs = workspace.jobs.rows(ids)
        _say_what_is_ahead(workspace, jobs)
        if edit or file:
            _edit_and_release(workspace, jobs[0].id, file, start)
        else:
            workspace.actions.release([job.seen for job in jobs], at=start)
    else:
        jobs = _act_on_matching(workspace, "release", filters, yes, at=start)
    if jobs:
        _say_queued(workspace, "Released", jobs)
        if start is not None:
            say(f"Nothing goes on before {local_time(start, workspace.config.zone)}.")


def reject(
    context: typer.Context,
    job_id: JobId,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What the model should change.")],
    from_step: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="STEP", help="The model step to ask again, if not the last one."
        ),
    ] = None,
) -> None:
    """Turn a review down, and have it drafted again.

    The model gets its draft and your note. The new draft comes back for review.
    """
    workspace = open_workspace(context)
    offer_to_reload(workspace)
    jobs = workspace.jobs.rows([job_id])
    step = workspace.reviews.reject(jobs[0].seen, note, from_step)
    say(f'Rejected job {job_id}. "{one_line(step)}" is asked again, with your note.')
    _say_what_is_ahead(workspace, jobs)
    _say_whose_turn_it_is(workspace, jobs)
    say_what_holds_work(workspace, {jobs[0].site})


def resolve(
    context: typer.Context,
    ids: JobIds,
    happened: Annotated[
        bool, typer.Option("--happened", help="The action took place. The job goes on.")
    ] = False,
    result: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="With --happened: what `once` returns, if not null."),
    ] = None,
    did_not_happen: Annotated[
        bool, typer.Option("--did-not-happen", help="It did not. The job will do it.")
    ] = False,
) -> None:
    """Settle actions whose outcome is unknown. Look first."""
    not_both(happened=happened, did_not_happen=did_not_happen)
    not_both(result=result, did_not_happen=did_not_happen)
    if not (happened or did_not_happen):
        raise BadInput("Say what you found: --happened or --did-not-happen.")
    if result is not None and len(set(ids)) > 1:
        raise BadInput("--result takes one job at a time.")
    value = None if result is None else parse_json(result, "--result")
    workspace = open_workspace(context)
    jobs = workspace.jobs.rows(ids)
    warn_of_older_code(workspace)
    batched = workspace.actions.resolve([job.seen for job in jobs], happened, value)
    for news in dict.fromkeys(batched.values()):
        say(news)
    for job in (job for job in jobs if job.id not in batched):
        does = "goes on after" if happened else "will do"
        say(f'Job {job.id} {does} "{one_line(job.step or "")}".')
    _say_whose_turn_it_is(workspace, jobs)
    say_what_holds_work(workspace, {job.site for job in jobs})


def backup(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An earlier backup there is replaced.")
    ],
) -> None:
    """Copy the database, even while it is in use.

    A restored copy opens paused.
    """
    open_workspace(context).actions.backup(file)
    say(f"Wrote {file} ({file.stat().st_size / 10**6:,.1f} MB).")


def _act_on_matching(
    workspace: "Workspace",
    action: str,
    filters: Filters,
    yes: bool,
    from_step: str | None = None,
    at: float | None = None,
) -> "list[JobRow]":
    """Count, ask and act. Returns the jobs that were changed."""
    jobs = counted_jobs(workspace, filters, action, from_step)
    if action != "cancel":
        _say_what_is_ahead(workspace, jobs, from_step)
    if not jobs:
        if from_step:
            say("`csconsole show ID` lists a job's steps.")
        return []
    confirm(f"{action.capitalize()} {_which(jobs)}?", yes)
    refused = workspace.actions.where_possible(action, [job.seen for job in jobs], from_step, at)
    for why in islice(refused.values(), NAMED_JOBS):
        say(why)
    if len(refused) == len(jobs):
        raise Refused("Nothing was changed.")
    if refused:
        say(f"Left {count(len(refused), 'job')} unchanged.")
    return [job for job in jobs if job.id not in refused]


def _refuse_a_typo(site: str, known: list[str]) -> None:
    # shop2 beside shop1 is another site.
    others = (name for name in known if re.sub(r"\d", "", name) != re.sub(r"\d", "", site))
    if site not in known and (meant := closest(site, others, TYPO_LIKENESS)):
        raise BadInput(
            f'There is no site "{one_line(site, 60)}", and nothing was paused. '
            f'Did you mean "{one_line(meant, 60)}"?\n'
            "If it is a new site, give it an empty [sites.NAME] table in the config first."
        )


def _edit_and_release(
    workspace: "Workspace", job_id: int, file: Path | None, at: float | None
) -> None:
    from csconsole.workspace.editor import edited_draft, from_file

    detail = workspace.jobs.detail(job_id)
    workspace.resources.require_writable()
    if not detail.review:
        raise Refused(f"Job {job_id} waits for no review, so it has no text to edit.")
    shown = detail.review["text"]
    with (
        nullcontext(from_file(file, shown)) if file else edited_draft(detail.review, shown) as text
    ):
        workspace.reviews.release(detail.job.seen, text, at)


def _which(jobs: "list[JobRow]") -> str:
    return f"job {jobs[0].id}" if len(jobs) == 1 else count(len(jobs), "job")


def _say_what_is_ahead(
    workspace: "Workspace", jobs: "list[JobRow]", from_step: str | None = None
) -> None:
    from csconsole.workspace.publishing.redo_preview import preview

    for sentence in preview(workspace.resources, [job.id for job in jobs], from_step):
        say(textwrap.fill(sentence, screen_width()) if sys.stderr.isatty() else sentence)


def _say_whose_turn_it_is(workspace: "Workspace", jobs: "list[JobRow]") -> None:
    for job in workspace.jobs.rows(job.id for job in jobs if job.schedule):
        if job.reason == Reason.SCHEDULE:
            say(one_line(f"Job {job.id}: {job.detail}"))


def _say_queued(workspace: "Workspace", verb: str, jobs: "list[JobRow]") -> None:
    say(f"{verb} {_which(jobs)}.")
    _say_whose_turn_it_is(workspace, jobs)
    say_what_holds_work(workspace, {job.site for job in jobs})


def _say_stopped(verb: str, jobs: "list[JobRow]") -> None:
    running = any(job.status == JobStatus.RUNNING for job in jobs)
    note = " A step in flight finishes and is stored." if running else ""
    say(f"{verb} {_which(jobs)}.{note}")
