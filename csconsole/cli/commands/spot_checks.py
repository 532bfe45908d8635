"""`spot-check`: a person marks a random output, which shows how good the judge is."""

from typing import TYPE_CHECKING, Annotated

import typer

from csconsole.cli.arguments import not_both
from csconsole.cli.commands.experiments import say_added
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, say, write
from csconsole.errors import BadInput
from csconsole.text import count, one_line

if TYPE_CHECKING:
    from csconsole.workspace.spot_checks import Mark, SpotChecks


def spot_check(
    context: typer.Context,
    mark_id: Annotated[
        int | None, typer.Argument(metavar="[NUMBER]", help="With none, the next that waits.")
    ] = None,
    good: Annotated[bool, typer.Option("--good", help="Mark it as good.")] = False,
    bad: Annotated[bool, typer.Option("--bad", help="Mark it as bad.")] = False,
    golden: Annotated[
        bool, typer.Option("--golden", help="Make the mark a golden case for the judge.")
    ] = False,
) -> None:
    """Show an output from the random sample, or mark it."""
    not_both(good=good, bad=bad)
    workspace = open_workspace(context)
    checks = workspace.spot_checks
    if not (good or bad or golden):
        for mark in checks.waiting(1) if mark_id is None else [checks.get(mark_id)]:
            _show(checks, mark)
    elif mark_id is None:
        raise BadInput("Say which one, by its number: csconsole spot-check NUMBER --good")
    else:
        if good or bad:
            mark = checks.mark(mark_id, "pass" if good else "fail")
            say(f"{mark.about} is marked {'good' if good else 'bad'}.")
        if golden:
            say_added(checks.make_golden(checks.get(mark_id)))
    waiting = checks.count_waiting()
    say(f"Waiting for a spot check: {count(waiting, 'output') if waiting else 'nothing'}.")


def _show(checks: "SpotChecks", mark: "Mark") -> None:
    from csconsole.pages.spot_checks import page

    write(one_line(f"Spot check {mark.id}: {mark.about} ({mark.site}, {mark.pipeline})"))
    draw(*page(checks.shown(mark), output_last=True))
    write("")
    say(f"To mark it: csconsole spot-check {mark.id} --good, or --bad")
