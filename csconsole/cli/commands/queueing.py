"""`enqueue` and `run`: the two ways to start a job."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from csconsole.cli.advice import say_what_holds_work, warn_of_older_code
from csconsole.cli.arguments import not_both, parse_json
from csconsole.cli.commands.experiments import print_estimate
from csconsole.cli.opening import import_pipelines, open_workspace
from csconsole.cli.printing import local_time, say, write, write_json
from csconsole.errors import BadInput, Refused
from csconsole.text import count, data_without_secrets, one_line, state_of
from csconsole.text.times import parse_at
from csconsole.values.money import dollars
from csconsole.values.states import JobStatus, StepState

if TYPE_CHECKING:
    from csconsole.values.records import Step
    from csconsole.workspace import Workspace

ESTIMATED_ROWS = 10

PipelineName = Annotated[str, typer.Argument(metavar="PIPELINE", help="The pipeline's name.")]
Input = Annotated[
    str | None,
    typer.Option("--input", metavar="JSON", help="The function's arguments, as a JSON object."),
]
Site = Annotated[
    str | None, typer.Option("--site", metavar="SITE", help="The job's site, if not `default`.")
]


class EnqueueCommand(TyperCommand):
    """Lets --estimate go without its number, for which Typer has no setting."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            f"{word}={ESTIMATED_ROWS}" if word == "--estimate" and not after.isdecimal() else word
            for word, after in pairwise([*args, ""])
        ]
        return super().parse_args(ctx, filled)


def enqueue(
    context: typer.Context,
    pipeline: PipelineName,
    input: Input = None,
    file: Annotated[
        Path | None,
        typer.Option(
            "--from", metavar="FILE", help="CSV or JSON Lines, one input a row. - is stdin."
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="PARAM=HEADER", help="Take this input from that column."),
    ] = None,
    site: Site = None,
    key: Annotated[
        str | None,
        typer.Option(
            "--key",
            metavar="KEY",
            help="A key seen before returns the job that has it. It may name inputs: v1-{sku}.",
        ),
    ] = None,
    priority: Annotated[
        int, typer.Option(metavar="N", help="Within a site, higher goes first.")
    ] = 0,
    label: Annotated[
        str | None,
        typer.Option("--label", metavar="LABEL", help="A name to find these jobs by."),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="WHEN", help='Start no sooner: 2h, 07:00 or "2027-01-31 07:00".'),
    ] = None,
    batch: Annotated[
        bool, typer.Option("--batch", help="Pay half, and wait: send the model calls in batches.")
    ] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Give corrected rows to the jobs of the same key.")
    ] = False,
    estimate: Annotated[
        int | None,
        typer.Option(
            metavar="[N]", min=1, help="Queue nothing: try N rows (10), and project cost and time."
        ),
    ] = None,
) -> None:
    """Queue jobs, and print their ids."""
    from csconsole.config import DEFAULT_SITE
    from csconsole.workspace.inputs.row_files import fill_key, read_inputs

    not_both(**{"input": input, "from": file})
    if columns and file is None:
        raise BadInput("--column names the columns of a file. Add --from FILE.")
    if update and key is None:
        raise BadInput("--update finds each row's job by its key. Add the --key that queued them.")
    given, mapped = _parse_input(input), _parse_columns(columns or [])
    workspace = open_workspace(context, strict=estimate is not None)
    start = None if at is None else parse_at(at, time.time(), workspace.config.zone)
    signature = import_pipelines(workspace).get(pipeline).signature
    if file is None:
        checked = signature.check(given)
        rows = [(checked, key and fill_key(key, checked))]
    else:
        inputs = read_inputs(file, signature, key, mapped)
        rows = inputs.rows
        for notice in inputs.notices:
            say(notice)
    if estimate is not None:
        from csconsole.workspace.bulk.corrections import to_be_run

        site = DEFAULT_SITE if site is None else site
        to_run = to_be_run(workspace.resources, pipeline, site, rows, update)
        print_estimate(workspace, pipeline, site, to_run, estimate)
        return
    warn_of_older_code(workspace)
    queued = workspace.actions.enqueue(pipeline, rows, site, priority, label, start, batch)
    write(*(str(job_id) for job_id, _ in queued))
    new = sum(is_new for _, is_new in queued)
    if file:
        known = (
            f"; {count(len(queued) - new, 'row')} had a job already" if new < len(queued) else ""
        )
        say(f"Queued {count(new, 'job')}{known}.")
    elif not new:
        job = workspace.jobs.detail(queued[0][0]).job
        say(f"Job {job.id} has this key already. It is {state_of(job.status, job.reason)}.")
    had_jobs = [(job[0], row[0]) for job, row in zip(queued, rows, strict=True) if not job[1]]
    updated = _follow_up_known_rows(workspace, had_jobs, label, update, start) if had_jobs else 0
    if batch and had_jobs:
        say(f"--batch does not change the {count(len(had_jobs), 'job')} queued earlier.")
    if start is not None:
        if unmoved := len({job_id for job_id, _ in queued}) - new - updated:
            say(f"--at does not change {count(unmoved, 'job')} queued earlier.")
        if (new or updated) and start > time.time():
            which = "None of the others" if unmoved else "None"
            say(f"{which} starts before {local_time(start, workspace.config.zone)}.")
    if new or updated:
        say_what_holds_work(workspace, [site or DEFAULT_SITE])


def run(
    context: typer.Context,
    pipeline: PipelineName,
    input: Input = None,
    site: Site = None,
    dry_run: Annotated[
        bool,
        typer.Option("--dry-run", help="Stop before the first `once`. Model calls still cost."),
    ] = False,
) -> None:
    """Run one job here and now, and print its result.

    It uses today's code and the real caps, whether or not an engine is alive or paused.
    """

    given = _parse_input(input)
    workspace = open_workspace(context, strict=True)
    # What the pipeline prints is no part of its result.
    with _sigterm_interrupts(), redirect_stdout(sys.stderr):
        job_id = workspace.hosting.run(pipeline, given, site, dry_run, _say_step)
    job = workspace.jobs.detail(job_id).job
    used = f"{count(job.tokens, 'token')}, {dollars(job.cost)}"
    if job.status == JobStatus.DONE:
        say(f"Job {job.id} is done: {used}.")
        write_json(data_without_secrets(job.result))
    elif job.stopped_before_an_action:
        say(f"{job.detail} `csconsole show {job.id}` has its steps: {used}.")
    else:
        raise Refused(
            f"Job {job.id} ended {state_of(job.status, job.reason)}: {one_line(job.detail or '')}\n"
            f"`csconsole show {job.id}` has the whole story: {used}."
        )


@contextmanager
def _sigterm_interrupts() -> Iterator[None]:
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        say("Interrupted. The job is cancelled, and its stored steps are kept.")
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)


def _parse_columns(pairs: list[str]) -> dict[str, str]:
    mapped: dict[str, str] = {}
    for pair in pairs:
        parameter, _, header = (part.strip() for part in pair.partition("="))
        if not (parameter and header):
            raise BadInput(f"""Write --column "{one_line(pair, 40)}" as 'title=Product Name'.""")
        if mapped.setdefault(parameter, header) != header:
            raise BadInput(f'--column gives "{one_line(parameter, 40)}" twice.')
    return mapped


def _follow_up_known_rows(
    workspace: "Workspace",
    known: list[tuple[int, dict[str, Any]]],
    label: str | None,
    update: bool,
    start: float | None,
) -> int:
    """Say which rows differ from their jobs, or with `update` replace the inputs.

    Returns how many jobs that has queued afresh.
    """
    from csconsole.watch.kill_switch import name_jobs
    from csconsole.workspace.bulk import corrections

    compared = corrections.compare(workspace.resources, known, label)
    if compared.other_label:
        say(f"The label was not given to {count(compared.other_label, 'job')} queued earlier.")
    if not update:
        if ids := [job_id for job_id, _ in compared.differing]:
            differ = "differs from its job's" if len(ids) == 1 else "differ from their jobs'"
            say(
                f"{count(len(ids), 'row')} {differ} input ({name_jobs(ids)}). "
                "The old input stands, unless you add --update."
            )
        return 0
    left = corrections.update(workspace.resources, compared.differing, start)
    updated = len(compared.differing) - len(left)
    say(f"Updated {count(updated, 'job')}.")
    for why in dict.fromkeys(left.values()):
        say(f"Not updated, being {why}: {name_jobs([each for each in left if left[each] == why])}.")
    if left:
        say("To run such a row again, give it a new key.")
    return updated


def _parse_input(text: str | None) -> dict[str, Any]:
    given = {} if text is None else parse_json(text, "--input")
    if not isinstance(given, dict):
        raise BadInput("""--input is a JSON object of the arguments: '{"name": "value"}'""")
    return given


def _say_step(step: "Step") -> None:
    state = {"open": "not yet"}.get(step.state, step.state)
    tries = (
        f", attempt {step.attempts}" if step.attempts > 1 or step.state == StepState.OPEN else ""
    )
    why = f": {step.detail}" if step.detail else ""
    say(one_line(f"{time.time() - step.started_at:5.1f}s {step.path}: {state}{tries}{why}"))
