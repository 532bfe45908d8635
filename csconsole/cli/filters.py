"""The filters that every command on jobs shares, and the question asked before acting on them."""

import inspect
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.arguments import OnlyPipeline, OnlySite, one_of
from csconsole.cli.printing import local_time, say
from csconsole.errors import BadInput, Refused
from csconsole.text import count
from csconsole.text.times import parse_since
from csconsole.values.states import JOB_REASONS, JOB_STATUSES, Reason

if TYPE_CHECKING:
    from csconsole.store.jobs.listing import JobFilter
    from csconsole.store.operator.details import JobRow
    from csconsole.workspace import Workspace

# These are released by someone who means to, and never along with other jobs.
ONLY_BY_NAME = {Reason.REVIEW: "waiting for a review", Reason.EDITED: "about to overwrite an edit"}
IdsOrFilters = Annotated[
    list[int] | None,
    typer.Argument(metavar="[ID]...", help="All of them change, or none. Or give filters."),
]
Yes = Annotated[bool, typer.Option("--yes", help="With filters: act without asking.")]


@dataclass(frozen=True)
class Filters:
    """The options, as they were typed."""

    status: Annotated[
        str | None,
        typer.Option(
            "--status",
            metavar="STATUS",
            help="queued, running, done, failed, quarantined or cancelled.",
        ),
    ] = None
    reason: Annotated[
        str | None,
        typer.Option("--reason", metavar="REASON", help="Such as rejected, error or review."),
    ] = None
    site: OnlySite = None
    pipeline: OnlyPipeline = None
    label: Annotated[
        str | None, typer.Option("--label", metavar="LABEL", help="As given to `enqueue`.")
    ] = None
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN", help='Last changed since 12h, 07:00, 2027-01-31 or "2027-01-31 07:00".'
        ),
    ] = None
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Last changed before.")] = None
    code: Annotated[
        str | None, typer.Option(metavar="VERSION", help="With a step of this code version.")
    ] = None
    contains: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In its key, input, outputs or result.")
    ] = None

    def read(self, workspace: "Workspace") -> "JobFilter":
        from csconsole.store.jobs.listing import JobFilter

        for name, value in vars(self).items():
            # An unset variable in a script must not stand for every job.
            if value is not None and not value.strip():
                raise BadInput(f"--{name} is empty. Give it a value, or leave it out.")
        now, zone = time.time(), workspace.config.zone
        since = None if self.since is None else parse_since(self.since, now, zone)
        until = None if self.until is None else parse_since(self.until, now, zone, "--until")
        if since is not None and until is not None and until <= since:
            raise BadInput("--until is not later than --since, so no job could match.")
        return JobFilter(
            status=one_of(JOB_STATUSES, self.status, "status"),
            reason=one_of(JOB_REASONS, self.reason, "reason"),
            site=self.site,
            pipeline=self.pipeline,
            since=since,
            until=until,
            label=self.label,
            code=self.code and self.code.strip().lower(),
            contains=self.contains,
        )


def with_filters(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `Filters`, in place of its keyword parameter `filters`."""
    parameters = []
    for each in inspect.signature(command).parameters.values():
        if each.name == "filters":
            parameters += [
                each.replace(name=field.name, annotation=field.type, default=None)
                for field in fields(Filters)
            ]
        else:
            parameters.append(each)

    @wraps(command)
    def with_options(**given: Any) -> None:
        filters = Filters(**{field.name: given.pop(field.name) for field in fields(Filters)})
        command(filters=filters, **given)

    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def matching_ids(
    workspace: "Workspace", wanted: "JobFilter", limit: int | None = None
) -> list[int]:
    """Newest first. It says so if --contains has not searched everything."""
    from csconsole.workspace.jobs import SEARCHED_JOBS

    found = workspace.jobs.matching(wanted, limit)
    if found.searched_back_to is not None:
        oldest = local_time(found.searched_back_to, workspace.config.zone)
        say(
            f"--contains searched only the newest {SEARCHED_JOBS:,} jobs, back to {oldest}. "
            "With --since or --label it searches all that they match."
        )
    if found.some_pruned:
        say("Some jobs are so old that --contains found only their key, input and result.")
    return found.ids


def require_ids_or_filters(ids: list[int] | None, filters: Filters) -> None:
    if ids and filters != Filters():
        raise BadInput("Give ids or filters, not both.")
    if not ids and filters == Filters():
        raise BadInput("Say which jobs: their ids, or filters such as --status failed.")


def confirm(question: str, yes: bool) -> None:
    """Returns only if the operator agrees."""
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise BadInput("There is no terminal to ask on, so nothing was changed. Add --yes.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise Refused("Nothing was changed.")


def counted_jobs(
    workspace: "Workspace", filters: Filters, action: str, from_step: str | None = None
) -> "list[JobRow]":
    """The jobs that match and that this action applies to, oldest first. It says how many."""
    wanted = filters.read(workspace)
    workspace.resources.require_writable()
    ids = matching_ids(workspace, wanted)[::-1]
    jobs, left_out = workspace.jobs.allowing(action, ids, wanted, from_step)
    for reason, state in ONLY_BY_NAME.items():
        if action == "release" and wanted.reason != reason:
            if held := sum(job.reason == reason for job in jobs):
                left_out[f"{state}, which takes --reason {reason}"] = held
            jobs = [job for job in jobs if job.reason != reason]
    matched = len(jobs) + sum(left_out.values())
    if not matched:
        say("No job matches.")
        return []
    said = f"{count(matched, 'job')} {'matches' if matched == 1 else 'match'}."
    if left_out:
        kinds = "; ".join(f"{number:,} {kind}" for kind, number in left_out.items())
        said += f" Left out, since {action} does not apply: {kinds}."
    say(said)
    return jobs
