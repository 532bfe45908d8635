"""`try`, `golden canary` and `spot-check`: how good a prompt, a model and the judge are."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from csconsole.cli.arguments import not_both
from csconsole.cli.filters import Filters, with_filters
from csconsole.cli.opening import import_pipelines, open_workspace
from csconsole.cli.printing import say, write, write_wrapped
from csconsole.errors import BadInput, Refused
from csconsole.text import count, one_line, visible

if TYPE_CHECKING:
    from csconsole.workspace.quality.spot_checks import Mark, SpotChecks


@with_filters
def try_pipeline(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="PIPELINE", show_default=False)],
    last: Annotated[int, typer.Option(metavar="N", min=1, help="How many jobs.")] = 10,
    *,
    filters: Filters,
) -> None:
    """Run today's code on the inputs of the last done jobs, and compare.

    Model calls are paid for. Plain steps keep their results, and nothing is published.
    """
    from csconsole.cli.quality.trying import print_trial

    if filters.pipeline not in (None, name):
        raise BadInput("--pipeline names another pipeline. Leave it out.")
    workspace = open_workspace(context, strict=True)
    wanted = filters.read(workspace)
    import_pipelines(workspace).get(name)
    print_trial(workspace, workspace.trials.plan(name, wanted, last))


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
    from csconsole.cli.quality.canaries import print_canary, run_canary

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
            run_canary(workspace, name)
        print_canary(workspace, name, last := canaries.last(name))
        fallen += [name] if last and last.has_fallen else []
    if fallen:
        sys.stdout.flush()
        raise Refused(
            f"To change the model: csconsole swap {fallen[0]} MODEL\n"
            f"If this is fine: csconsole golden canary {fallen[0]} --new-normal"
        )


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
            added = workspace.models.add_marked_case(checks.get(mark_id))
            say(f'Added "{added.name}" to {added.file}, which has {count(added.cases, "case")}.')
            for note in added.notes:
                say(note)
    waiting = checks.count_waiting()
    say(f"Waiting for a spot check: {count(waiting, 'output') if waiting else 'nothing'}.")


def _show(checks: "SpotChecks", mark: "Mark") -> None:
    """The output goes last, so that it is what stays on the screen."""
    write(one_line(f"Spot check {mark.id}: {mark.about} ({mark.site}, {mark.pipeline})"), "")
    if shown := checks.shown(mark):
        write("What the model was asked")
        write_wrapped("\n\n".join(filter(None, (shown.system, shown.prompt))), "  | ", "  | ")
        write("", "Its output")
        write_wrapped(visible(shown.output), "  | ", "  | ")
    else:
        write("Its text is no longer kept.")
    write("")
    say(f"To mark it: csconsole spot-check {mark.id} --good, or --bad")
