"""What `try` prints."""

import sys
from contextlib import redirect_stdout
from itertools import islice

from csconsole.cli.commands.models import progress_bar, stopped_by_signals
from csconsole.cli.printing import say, screen_width, write, write_table, write_wrapped
from csconsole.errors import Refused
from csconsole.experiments.trial import UNFINISHED, Pair, Trial
from csconsole.text import excerpt
from csconsole.text.columns import side_by_side
from csconsole.workspace import Workspace
from csconsole.workspace.quality.trials import TrialPlan

SHOWN_LINES = 12  # of an output on a screen; a pipe gets it all


def print_trial(workspace: Workspace, plan: TrialPlan) -> None:
    """After Ctrl+C it still shows what was paid for."""
    say(f"Trying {plan.about}.\n{plan.price}")
    tried: list[tuple[int, int]] = []
    with stopped_by_signals() as stop:
        # What the pipeline prints is no part of the result.
        with redirect_stdout(sys.stderr), progress_bar(len(plan.job_ids), "jobs") as on_progress:

            def on_tried(old_id: int, new_id: int) -> None:
                tried.append((old_id, new_id))
                on_progress(len(tried), len(plan.job_ids))

            workspace.trials.run(plan, on_tried, stop)
        trial = workspace.trials.compare(tried)
        _show(trial)
    if any(pair.new.state == UNFINISHED for pair in trial.pairs):
        raise Refused("Not every job ran to its end. `csconsole show ID` has the whole story.")


def _show(trial: Trial) -> None:
    """The outputs first, so that the totals are what stays on the screen."""
    for pair in trial.pairs:
        _show_pair(pair, screen_width())
    write("")
    if totals := trial.totals:
        write_table(("", "then", "now"), totals, right=("then", "now"))
        write("")
    for sentence in (trial.conclusion, *trial.notes):
        write_wrapped(sentence)


def _show_pair(pair: Pair, width: int) -> None:
    write("", excerpt(pair.about, width), *side_by_side(*pair.headings, width))
    for path, old, new in pair.texts():
        write(excerpt(f"── {path} ", width - 1) + " " + "─" * (width - len(path) - 4))
        if old == new:
            write("The same as before.")
            continue
        lines = side_by_side(old, new, width)
        write(*islice(lines, SHOWN_LINES if sys.stdout.isatty() else None))
        if next(lines, None) is not None:
            write("… (pipe this to less for all of it)")
