"""`models`, `golden` and `swap`: which model each role has, and changing one safely."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.arguments import AsJson, one_of
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import say, utc_time, write, write_json, write_table, write_wrapped
from csconsole.errors import BadInput, NeedsForce, Refused
from csconsole.text import count, one_line
from csconsole.values.money import dollars

if TYPE_CHECKING:
    from csconsole.experiments.comparison import CaseResult, Comparison, Side
    from csconsole.workspace.models import Models
    from csconsole.workspace.roles import Role

SHOWN_CHARACTERS = 1500  # of an output on a screen; a pipe gets it all

ROLE = typer.Argument(metavar="ROLE", help="A role under [models].", show_default=False)
MODEL = typer.Argument(metavar="MODEL", help="The candidate.", show_default=False)


def models(context: typer.Context, in_json: AsJson = False) -> None:
    """List each role's model, its price and its retirement date."""
    workspace = open_workspace(context)
    if problem := workspace.models.refresh_retirements():
        say(f"Retirement dates are as last stored. {one_line(problem)}")
    roles = workspace.models.roles()
    if in_json:
        write_json([_record(role) for role in roles])
    elif roles:
        headers = ("role", "model", "$ in/out", "price from", "retirement", "cases")
        write_table(headers, map(_row, roles), right=("$ in/out", "cases"))
    else:
        say('The config names no model. Add one under [models], as writer = "its name".')
    for role in roles:
        if role.fallback and not in_json:
            write_wrapped(f"The {role.role}'s fallback is {role.fallback}.")
        if role.price is None:
            say(f"{role.model} has no price, so the {role.role} cannot call it. Add [prices].")
        for message in filter(None, (role.warning, role.golden_error)):
            say(message)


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
    verdict = one_of(("pass", "fail"), verdict, "verdict")
    added = open_workspace(context).models.add_case(job_id, step, verdict)
    say(f'Added "{added.name}" to {added.file}, which has {count(added.cases, "case")}.')
    for note in added.notes:
        say(note)


def golden_run(
    context: typer.Context, role: Annotated[str, ROLE], model: Annotated[str, MODEL]
) -> None:
    """Compare a role's model with a candidate on its golden set, and change nothing."""
    try:
        comparison = _compare(open_workspace(context, strict=True).models, role, model)
    except NeedsForce as lack:
        raise Refused(f"{lack.why}\nAdd some with `csconsole golden add JOB STEP`.") from None
    write("")
    write_wrapped(comparison.conclusion)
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

    It changes only if the candidate passes at least as many golden cases.
    """
    if undo:
        if role or force:
            raise BadInput("--undo takes back the last swap, and goes alone: csconsole swap --undo")
        undone = open_workspace(context, strict=True).models.undo()
        say(f"The {undone.role}'s model is {undone.old} again, from its next call.")
        return
    if not (role and model):
        raise BadInput("Name the role and its new model: csconsole swap ROLE MODEL")
    workspace_models = open_workspace(context, strict=True).models
    comparison = None if force else _compare(workspace_models, role, model)
    if comparison:
        write("")
        sys.stdout.flush()
    done = workspace_models.swap(role, model, comparison, force)
    say(done.evidence)
    say(f"The {role}'s model is {model} from its next call.\nTo go back: csconsole swap --undo")


def _record(role: "Role") -> dict[str, Any]:
    return {
        "role": role.role,
        "model": role.model,
        "price": role.price and role.price.as_json(),
        "retirement": role.retirement,
        "retires_at": utc_time(role.retires_at),
        "warning": role.warning,
        "fallback": role.fallback,
        "cases": None if role.golden_error else role.cases,
    }


def _row(role: "Role") -> tuple[object, ...]:
    price = role.price
    rates = f"{price.input_usd:g}/{price.output_usd:g}" if price else "none"
    cases = "?" if role.golden_error else role.cases
    return role.role, role.model, rates, price and price.source, role.retirement, cases


def _compare(workspace_models: "Models", role: str, model: str) -> "Comparison":
    with redirect_stdout(sys.stderr):  # what the user's checks print is no part of the result
        plan = workspace_models.plan(role, model)
        price = f"It can cost {dollars(plan.most)} at most."
        say(f"Comparing {plan.current} with {model} on {count(plan.cases, 'case')}.")
        say(price if plan.calls else "Every reply is stored already, so it costs nothing.")
        for note in plan.notes:
            say(note)
        with stopped_by_signals() as stop, progress_bar(plan.cases, "cases") as on_progress:
            comparison = workspace_models.compare(role, model, on_progress, stop)
    _show(comparison)
    return comparison


@contextmanager
def stopped_by_signals() -> Iterator[threading.Event]:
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
def progress_bar(total: int, unit: str) -> Iterator[Callable[[int, int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (BarColumn(), MofNCompleteColumn(), unit, TimeElapsedColumn())
    hidden = not sys.stderr.isatty()
    with Progress(*columns, console=Console(stderr=True), transient=True, disable=hidden) as bar:
        task = bar.add_task("", total=total)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _show(comparison: "Comparison") -> None:
    """The differing cases first, so that the totals are what stays on the screen."""
    current, candidate = comparison.current, comparison.candidate
    for difference in comparison.differences:
        write("", f"Case: {one_line(difference.case, 74)}")
        _show_outcome(current.model, difference.current)
        _show_outcome(candidate.model, difference.candidate)
    write("")
    headers = ("", "model", "passed", "rate", "undecided", "cost", "latency")
    rows = [("current", *_totals(current)), ("candidate", *_totals(candidate))]
    write_table(headers, rows, right=headers[2:])
    write(f"This run spent {dollars(comparison.spent)}, with the judge's calls.")


def _show_outcome(model: str, outcome: "CaseResult") -> None:
    write_wrapped(f"{model}: {outcome.state}. {' '.join(outcome.reasons)}".strip(), "  ", "    ")
    if output := (outcome.output or "").strip():
        if sys.stdout.isatty() and len(output) > SHOWN_CHARACTERS:
            output = f"{output[:SHOWN_CHARACTERS]}… (pipe this to less for all of it)"
        write_wrapped(output, "    | ", "    | ")


def _totals(side: "Side") -> tuple[object, ...]:
    return (
        f"{side.model} (gone)" if side.gone else side.model,
        f"{side.passed}/{len(side.outcomes)}",
        "-" if side.pass_rate is None else f"{side.pass_rate:.0%}",
        side.undecided,
        dollars(side.cost),
        "-" if side.seconds is None else f"{side.seconds:.2f}s",
    )
