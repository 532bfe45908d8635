"""What `golden canary` prints."""

import sys
from contextlib import redirect_stdout

from csconsole.cli.commands.models import progress_bar, stopped_by_signals
from csconsole.cli.printing import local_time, write, write_wrapped
from csconsole.experiments.canary import ANSWERS, Canary
from csconsole.text import count, excerpt
from csconsole.values.money import dollars
from csconsole.workspace import Workspace

SHOWN_CHARACTERS = 600  # of an output on a screen; a pipe gets all that was kept


def run_canary(workspace: Workspace, role: str) -> None:
    with redirect_stdout(sys.stderr):  # What the user's checks print is no part of the result.
        plan = workspace.canaries.plan(role)
    cases = len(plan.spec.cases)
    write_wrapped(
        f"Asking {plan.spec.current} {count(cases, 'case')}, each up to {ANSWERS} times. "
        f"It can cost {dollars(plan.most)} at most."
    )
    sys.stdout.flush()
    with (
        redirect_stdout(sys.stderr),
        stopped_by_signals() as stop,
        progress_bar(cases, "answers") as on_progress,
    ):
        workspace.canaries.run(plan, on_progress, stop)


def print_canary(workspace: Workspace, role: str, last: Canary | None) -> None:
    """The cases first, so that the conclusion is what stays on the screen."""
    if last is None:
        write_wrapped(f"The {role}'s canary has no baseline yet. Its next run sets one.")
        return
    for change in last.differences:
        write("", f"Case: {excerpt(change.case, 74)}", f"  It used to pass {change.usual}.")
        _write_output(change.usual.good)
        write_wrapped(f"Now it passes {change.now}. {change.now.why}", "  ", "    ")
        _write_output(change.now.bad)
    write("", f"Asked at {local_time(last.at, workspace.config.zone)}, for {dollars(last.spent)}.")
    write_wrapped(f"{last.conclusion} {last.undecided or ''}")


def _write_output(output: str | None) -> None:
    if output := (output or "").strip():
        if sys.stdout.isatty() and len(output) > SHOWN_CHARACTERS:
            output = f"{output[:SHOWN_CHARACTERS]}… (pipe this to less for more)"
        write_wrapped(output, "    | ", "    | ")
