"""`enqueue` and `run`, which start a job, and `send`, which lets one go on."""

import json
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, redirect_stdout
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from csconsole.cli.advice import say_what_holds_work, warn_of_older_code
from csconsole.cli.arguments import not_both, parse_columns, parse_json
from csconsole.cli.commands.experiments import print_estimate
from csconsole.cli.opening import import_pipelines, open_workspace
from csconsole.cli.printing import local_time, say, write, write_json
from csconsole.errors import BadInput, Refused
from csconsole.text import count, data_without_secrets, one_line, state_of
from csconsole.text.times import parse_at
from csconsole.values.money import dollars
from csconsole.values.states import JobStatus, StepState

if TYPE_CHECKING:
    from csconsole.store.operator.uploads import Queued
    from csconsole.values.records import Step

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
            "--from", metavar="FILE", help="CSV, .xlsx or JSON Lines, one input a row. - is stdin."
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", metavar="PARAM=HEADER", help="Take this input from that column."),
    ] = None,
    sheet: Annotated[
        str | None, typer.Option("--sheet", metavar="NAME", help="The workbook's sheet to read.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option("--encoding", metavar="NAME", help="If the file is not UTF-8: cp1252, say."),
    ] = None,
    skip_empty: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Pass over rows with nothing there.")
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
    from csconsole.store.operator.uploads import InputRow
    from csconsole.workspace.inputs.headers import fill_key
    from csconsole.workspace.inputs.row_files import read_inputs
    from csconsole.workspace.queueing import Inputs, to_be_run

    not_both(**{"input": input, "from": file})
    of_a_file = {"column": columns, "sheet": sheet, "encoding": encoding, "skip-empty": skip_empty}
    for flag, value in of_a_file.items():
        if value and file is None:
            raise BadInput(f"--{flag} says how to read a file. Add --from FILE.")
    if update and key is None:
        raise BadInput("--update finds each row's job by its key. Add the --key that queued them.")
    given, mapped = _parse_input(input), parse_columns(columns or [])
    workspace = open_workspace(context, strict=estimate is not None)
    start = None if at is None else parse_at(at, time.time(), workspace.config.zone)
    signature = import_pipelines(workspace).get(pipeline).signature
    site = DEFAULT_SITE if site is None else site
    reading: AbstractContextManager[Inputs]
    if file is None:
        checked = signature.check(given)
        row = InputRow(json.dumps(checked, ensure_ascii=False), key and fill_key(key, checked))
        reading = nullcontext(Inputs([row]))
    else:
        reading = read_inputs(file, signature, key, mapped, sheet, encoding, skip_empty)
    with reading as inputs:
        for notice in inputs.notices:
            say(notice)
        if estimate is not None:
            to_run = to_be_run(workspace.resources, pipeline, site, inputs.rows, update)
            print_estimate(workspace, pipeline, site, to_run, estimate)
            return
        warn_of_older_code(workspace)
        queued = workspace.actions.enqueue(
            *(pipeline, inputs, site, priority, label, start, batch, update),
            on_queued=lambda ids: write(*map(str, ids)),
        )
    new, known = len(queued.new), len(queued.ids) - len(queued.new)
    if file:
        had = f"; {count(known, 'row')} had a job already" if known else ""
        say(f"Queued {count(new, 'job')}{had}.")
    elif known:
        job = workspace.jobs.detail(queued.ids[0]).job
        say(f"Job {job.id} has this key already. It is {state_of(job.status, job.reason)}.")
    updated = _say_what_differed(queued, update) if known else 0
    if batch and known:
        say(f"--batch does not change the {count(known, 'job')} queued earlier.")
    if start is not None:
        if unmoved := len(set(queued.ids)) - new - updated:
            say(f"--at does not change {count(unmoved, 'job')} queued earlier.")
        if (new or updated) and start > time.time():
            which = "None of the others" if unmoved else "None"
            say(f"{which} starts before {local_time(start, workspace.config.zone)}.")
    if new or updated:
        say_what_holds_work(workspace, [site])


def send(
    context: typer.Context,
    event: Annotated[str, typer.Argument(metavar="EVENT", help="The name that jobs wait for.")],
    data: Annotated[
        str | None, typer.Option(metavar="JSON", help="What `wait_for` returns: a JSON object.")
    ] = None,
    site: Annotated[
        str | None, typer.Option("--site", metavar="SITE", help="Its site, if not `default`.")
    ] = None,
    key: Annotated[
        str | None, typer.Option("--key", metavar="KEY", help="A repeat of this key is dropped.")
    ] = None,
) -> None:
    """Send an event to the jobs that wait for it."""
    from csconsole.config import DEFAULT_SITE
    from csconsole.store.waits.sent_events import who_takes_it

    given = None if data is None else parse_json(data, "--data")
    workspace = open_workspace(context)
    if (waiting := workspace.actions.send(event, given, site, key)) is None:
        say("This event was sent with that key before, so it was dropped.")
        return
    say(f"Sent. {who_takes_it(waiting)}")
    if waiting:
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


def _say_what_differed(queued: "Queued", update: bool) -> int:
    """Of the rows that had a job already. Returns how many jobs an update has queued afresh."""
    from csconsole.watch.kill_switch import name_jobs

    if others := len(set(queued.other_label)):
        say(f"The label was not given to {count(others, 'job')} queued earlier.")
    ids, left = [*dict.fromkeys(queued.differing)], queued.left
    if not update:
        if ids:
            differ = "differs from its job's" if len(ids) == 1 else "differ from their jobs'"
            say(
                f"{count(len(ids), 'row')} {differ} input ({name_jobs(ids)}). "
                "The old input stands, unless you add --update."
            )
        return 0
    say(f"Updated {count(len(ids) - len(left), 'job')}.")
    for why in dict.fromkeys(left.values()):
        say(f"Not updated, being {why}: {name_jobs([each for each in left if left[each] == why])}.")
    if left:
        say("To run such a row again, give it a new key.")
    return len(ids) - len(left)


def _parse_input(text: str | None) -> dict[str, Any]:
    given = {} if text is None else parse_json(text, "--input")
    if not isinstance(given, dict):
        raise BadInput("""--input is a JSON object of the arguments: '{"name": "value"}'""")
    return given


def _say_step(step: "Step") -> None:
    state = "not yet" if step.state == StepState.OPEN else step.state
    tries = f", attempt {step.attempts}" if step.attempts > (step.state != StepState.OPEN) else ""
    why = f": {step.detail}" if step.detail else ""
    say(one_line(f"{time.time() - step.started_at:5.1f}s {step.path}: {state}{tries}{why}"))
