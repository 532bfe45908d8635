"""`enqueue` and `run`: the two ways to start a job."""

import signal
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.advice import say_what_holds_work
from csconsole.cli.arguments import not_both, parse_at, parse_json
from csconsole.cli.opening import import_pipelines, open_workspace
from csconsole.cli.printing import say, write, write_json
from csconsole.errors import BadInput, Refused
from csconsole.money import dollars
from csconsole.text import count, data_without_secrets, one_line, state_of

if TYPE_CHECKING:
    from csconsole.records import Step

PipelineName = Annotated[str, typer.Argument(metavar="PIPELINE", help="The pipeline's name.")]
Input = Annotated[
    str | None,
    typer.Option("--input", metavar="JSON", help="The function's arguments, as a JSON object."),
]
Site = Annotated[
    str | None, typer.Option("--site", metavar="SITE", help="The job's site, if not `default`.")
]


def enqueue(
    context: typer.Context,
    pipeline: PipelineName,
    input: Input = None,
    file: Annotated[
        Path | None,
        typer.Option("--from", metavar="FILE", help="CSV or JSON Lines, one input a row."),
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
) -> None:
    """Queue jobs, and print their ids."""
    from csconsole.config import DEFAULT_SITE
    from csconsole.workspace.inputs.files import fill_key, read_inputs

    not_both(**{"input": input, "from": file})
    given = _parse_input(input)
    workspace = open_workspace(context)
    start = None if at is None else parse_at(at, time.time(), workspace.config.zone)
    signature = import_pipelines(workspace).get(pipeline).signature
    if file is None:
        checked = signature.check(given)
        rows = [(checked, key and fill_key(key, checked))]
    else:
        inputs = read_inputs(file, signature, key)
        rows = inputs.rows
        for notice in inputs.notices:
            say(notice)
    queued = workspace.actions.enqueue(pipeline, rows, site, priority, label, start)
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
    if new:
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
    from csconsole.engine.steps.once import DRY_RUN_ENDED

    given = _parse_input(input)
    workspace = open_workspace(context, strict=True)
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with redirect_stdout(sys.stderr):  # what the pipeline prints is no part of its result
            job_id = workspace.hosting.run(pipeline, given, site, dry_run, _say_step)
    except KeyboardInterrupt:
        say("Interrupted. The job is cancelled, and its stored steps are kept.")
        raise
    finally:
        signal.signal(signal.SIGTERM, usual)
    job = workspace.jobs.detail(job_id).job
    used = f"{count(job.tokens, 'token')}, {dollars(job.cost)}"
    if job.status == "done":
        say(f"Job {job.id} is done: {used}.")
        write_json(data_without_secrets(job.result))
    elif job.status == "cancelled" and dry_run and (job.detail or "").startswith(DRY_RUN_ENDED):
        say(f"{job.detail} `csconsole show {job.id}` has its steps: {used}.")
    else:
        raise Refused(
            f"Job {job.id} ended {state_of(job.status, job.reason)}: {one_line(job.detail or '')}\n"
            f"`csconsole show {job.id}` has the whole story: {used}."
        )


def _parse_input(text: str | None) -> dict[str, Any]:
    given = {} if text is None else parse_json(text, "--input")
    if not isinstance(given, dict):
        raise BadInput("""--input is a JSON object of the arguments: '{"name": "value"}'""")
    return given


def _say_step(step: "Step") -> None:
    state = {"open": "not yet"}.get(step.state, step.state)
    tries = f", attempt {step.attempts}" if step.attempts > 1 or step.state == "open" else ""
    why = f": {step.detail}" if step.detail else ""
    say(one_line(f"{time.time() - step.started_at:5.1f}s {step.path}: {state}{tries}{why}"))
