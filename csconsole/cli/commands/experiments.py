"""`golden`, `swap` and `try`, and how the command line runs any experiment."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from csconsole.cli.arguments import one_of
from csconsole.cli.filters import Filters, with_filters
from csconsole.cli.opening import import_pipelines, open_workspace
from csconsole.cli.printing import draw, say, write_wrapped
from csconsole.errors import BadInput, NeedsForce, Refused
from csconsole.text import count, one_line

if TYPE_CHECKING:
    from csconsole.experiments.new_cases import Added
    from csconsole.experiments.running import Plan
    from csconsole.pages.experiments import Findings
    from csconsole.workspace import Workspace

R = TypeVar("R")

ROLE = typer.Argument(metavar="ROLE", help="A role under [models].", show_default=False)
MODEL = typer.Argument(metavar="MODEL", help="The candidate.", show_default=False)


def run_experiment(
    workspace: "Workspace",
    make_plan: Callable[[], "Plan[R]"],
    findings: Callable[[R], "Findings"] | None = None,
) -> R:
    """State the plan and its price, run it, and print what it found, even after a Ctrl+C."""
    from csconsole.pages.experiments import plan_heading, plan_terms

    # What the user's code prints is no part of the result.
    with redirect_stdout(sys.stderr):
        plan = make_plan()
    say("\n".join([f"{plan_heading(plan)}.", *plan_terms(plan)]))
    with _stopped_by_signals() as stop:
        with redirect_stdout(sys.stderr), _progress_bar(plan.size, plan.unit) as on_progress:
            result = workspace.hosting.experiment(plan, on_progress, stop)
        if findings:
            draw(*findings(result).conclusion_last)
            sys.stdout.flush()
    return result


def golden_add(
    context: typer.Context,
    job_id: Annotated[int, typer.Argument(metavar="JOB", help="A job's id.")],
    step: Annotated[str, typer.Argument(metavar="STEP", help="A model call, as `show` names it.")],
    verdict: Annotated[
        str | None,
        typer.Option(
            metavar="pass|fail",
            help="Make a case for the judge: the step's last output should get this verdict.",
        ),
    ] = None,
) -> None:
    """Turn a job's model call into a case of its role's golden set."""
    from csconsole.experiments.new_cases import add_case

    verdict = one_of(("pass", "fail"), verdict, "verdict")
    say_added(add_case(open_workspace(context).resources, job_id, step, verdict))


def say_added(added: "Added") -> None:
    say(f'Added "{added.name}" to {added.file}, which has {count(added.cases, "case")}.')
    for note in added.notes:
        say(note)


def golden_run(
    context: typer.Context, role: Annotated[str, ROLE], model: Annotated[str, MODEL]
) -> None:
    """Compare a role's model with a candidate on its golden set, and change nothing."""
    from csconsole.pages.experiments import comparison_findings

    workspace = open_workspace(context, strict=True)
    try:
        comparison = run_experiment(
            workspace, lambda: workspace.swaps.plan(role, model), comparison_findings
        )
    except NeedsForce as lack:
        raise Refused(f"{lack.why}\nAdd some with `csconsole golden add JOB STEP`.") from None
    if comparison.allows_swap:
        say(f"To swap, with nothing paid for twice: csconsole swap {role} {model}")
    elif comparison.verdict == "undecided":
        raise Refused("Run it again for the missing results. The others are kept.")


def swap(
    context: typer.Context,
    role: Annotated[str | None, ROLE] = None,
    model: Annotated[str | None, MODEL] = None,
    force: Annotated[bool, typer.Option("--force", help="Swap with no comparison.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last swap.")] = False,
) -> None:
    """Compare, then change a role's line in the config.

    It changes only if the candidate passes at least as many golden cases. With no golden set,
    recent jobs are run again in their place.
    """
    from csconsole.pages.experiments import comparison_findings

    if undo:
        if role or force:
            raise BadInput("--undo takes back the last swap, and goes alone: csconsole swap --undo")
        undone = open_workspace(context, strict=True).swaps.undo()
        say(f"The {undone.role}'s model is {undone.old} again, from its next call.")
        return
    if not (role and model):
        raise BadInput("Name the role and its new model: csconsole swap ROLE MODEL")
    workspace, comparison = open_workspace(context, strict=True), None
    if not force:
        comparison = run_experiment(
            workspace,
            lambda: workspace.swaps.plan(role, model, or_jobs=True),
            # The conclusion is said below, with the swap or with its refusal.
            lambda found: replace(comparison_findings(found), conclusion=[]),
        )
    say(workspace.swaps.swap(role, model, comparison, force).evidence)
    say(f"The {role}'s model is {model} from its next call.\nTo go back: csconsole swap --undo")


@with_filters
def try_pipeline(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="PIPELINE", show_default=False)],
    last: Annotated[int, typer.Option(metavar="N", min=1, help="How many jobs.")] = 10,
    models: Annotated[
        list[str] | None,
        typer.Option(
            "--model", metavar="ROLE=MODEL", help="Give a role another model. Repeatable."
        ),
    ] = None,
    *,
    filters: Filters,
) -> None:
    """Run today's code on the inputs of the last done jobs, and compare.

    Model calls are paid for. Plain steps keep their results, and nothing is published.
    """
    from csconsole.experiments.trials import plan_trial
    from csconsole.pages.experiments import trial_findings

    if filters.pipeline not in (None, name):
        raise BadInput("--pipeline names another pipeline. Leave it out.")
    chosen = _parse_models(models or [])
    workspace = open_workspace(context, strict=True)
    wanted = filters.read(workspace)
    import_pipelines(workspace).get(name)
    trial = run_experiment(
        workspace,
        lambda: plan_trial(workspace.resources, name, wanted, last, chosen),
        trial_findings,
    )
    if trial.candidate.undecided:
        raise Refused("Not every job could be compared. `csconsole show ID` has the whole story.")


def _parse_models(given: list[str]) -> dict[str, str]:
    models: dict[str, str] = {}
    for each in given:
        role, _, model = (part.strip() for part in each.partition("="))
        if not (role and model):
            raise BadInput(
                f'--model takes ROLE=MODEL, as in writer=NAME, not "{one_line(each, 60)}".'
            )
        if models.setdefault(role, model) != model:
            raise BadInput(f"--model gives the {one_line(role, 60)} two models. Try one at a time.")
    return models


def canary(
    context: typer.Context,
    role: Annotated[
        str | None, typer.Argument(metavar="[ROLE]", help="With none, each that has a canary.")
    ] = None,
    run: Annotated[bool, typer.Option("--run", help="Ask the golden set now.")] = False,
    new_normal: Annotated[
        bool, typer.Option("--new-normal", help="Forget the baseline, and end its alarm.")
    ] = False,
) -> None:
    """Show whether a role's model does worse than it used to."""
    from csconsole.pages.experiments import canary_findings

    if (run or new_normal) and role is None:
        raise BadInput("Name the role: csconsole golden canary ROLE --run, or --new-normal")
    workspace = open_workspace(context, strict=run)
    canaries, fallen = workspace.canaries, []
    if not (roles := canaries.roles() if role is None else [role]):
        say("No role has a canary. Add canary_cron under [roles.NAME].")
    for name in roles:
        canaries.require(name)
        if new_normal:
            say(canaries.new_normal(name))
        if run:
            run_experiment(workspace, partial(canaries.plan, name))
        if last := canaries.last(name):
            draw(*canary_findings(last, workspace.config.zone).conclusion_last)
            fallen += [name] if last.has_fallen else []
        else:
            write_wrapped(f"The {name}'s canary has no baseline yet. Its next run sets one.")
    if fallen:
        sys.stdout.flush()
        raise Refused(
            f"To change the model: csconsole swap {fallen[0]} MODEL\n"
            f"If this is fine: csconsole golden canary {fallen[0]} --new-normal"
        )


def print_estimate(
    workspace: "Workspace", pipeline: str, site: str, inputs: list[dict[str, Any]], rows_to_try: int
) -> None:
    from csconsole.batches.batch_check import surely_has_batches
    from csconsole.experiments.estimates import plan_estimate
    from csconsole.pages.experiments import estimate_findings

    if not inputs:
        say("Every row has a job already, so there is nothing to estimate.")
        return
    host = workspace.resources
    rows = (inputs, rows_to_try, partial(surely_has_batches, host.config, host.providers))
    run_experiment(workspace, lambda: plan_estimate(host, pipeline, site, *rows), estimate_findings)


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """The first signal lets the calls in flight be stored, and the second does not wait."""
    stop = threading.Event()

    def handle(number: int, frame: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        say("Waiting for the calls in flight, so that they are kept. Ctrl+C again drops them.")

    usual = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    except Refused as refusal:
        if not stop.is_set():
            raise
        say(str(refusal))
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
    if stop.is_set():
        raise KeyboardInterrupt


@contextmanager
def _progress_bar(total: int, unit: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (BarColumn(), MofNCompleteColumn(), f"{unit}s", TimeElapsedColumn())
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, total: bar.update(task, completed=done, total=total)
