"""Every key of the console. The footer, the help and the command palette are made from this list.

To give a command a key:

1. Write `async def name(console, selection)` in this folder. `control.run_schedule` is a short
   example: it confirms, calls the Workspace through `console.perform`, and shows a notice.
2. Add it to `ACTIONS`, with when it applies and the command that does the same.
3. Add its row to the table of keys in docs/reference/console.md. A test compares the two.

To add a screen, subclass `TableView` as `Schedules` in `views/lists.py` does. The nine number
keys are taken, so give it an action that opens it, as `navigation.open_costs` does.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from csconsole.console.actions import (
    control,
    experiments,
    exporting,
    help,
    jobs,
    navigation,
    retracting,
    reviews,
    spot_checks,
)
from csconsole.console.app import Action, Console
from csconsole.console.selection import Selection
from csconsole.console.views.costs import CostsView
from csconsole.console.views.lists import Log, Schedules
from csconsole.console.views.models import Models
from csconsole.console.views.needs import Needs
from csconsole.console.views.overview import Overview
from csconsole.console.views.published import PublishedView
from csconsole.console.views.report import ReportView
from csconsole.console.views.review import Review
from csconsole.console.views.signals import Signals
from csconsole.console.views.sites import Sites
from csconsole.console.views.view import View
from csconsole.values.states import Reason
from csconsole.watch.alarm_kinds import OLDER_CODE

Applies = Callable[[Console, Selection], object]

# The screens on the number keys, each with the command that shows the same.
TABS: dict[type[View[Any]], str] = {
    Overview: "status",
    Needs: "report",
    Schedules: "schedules",
    Sites: "sites",
    Models: "models",
    Signals: "signals",
    ReportView: "report",
    Log: "log",
    PublishedView: "published",
}


def _allows(action: str) -> Applies:
    return lambda _, selection: action in selection.allowed


def _only_job_allows(action: str) -> Applies:
    return lambda _, selection: selection.only_job and action in selection.allowed


def _on(screen: type) -> Applies:
    return lambda console, selection: isinstance(console.view, screen)


def _is_review(console: Console, selection: Selection) -> bool:
    return bool(selection.only_job and selection.only_job.reason == Reason.REVIEW)


def _is_paused(console: Console, selection: Selection) -> object:
    return console.state.pause_of(selection.site)


def _has_older_code(console: Console, selection: Selection) -> bool:
    return bool(console.state.status.need_of(OLDER_CODE))


def _has_panes(console: Console, selection: Selection) -> bool:
    return len(console.view.panes) > 1


def _tab(number: int, tab: type[View[Any]]) -> Action:
    return _hidden(
        str(number),
        tab.LABEL,
        f"Go to {tab.LABEL}.",
        lambda console, _: console.switch_tab(tab),
        command=TABS[tab],
    )


_writes = partial(Action, writes=True)
_hidden = partial(Action, in_footer=False)

# Each has its keys, label, help, function, when it applies, and its command line. Of the actions
# that share a key, the first that applies gets it.
# The footer keeps this order, and drops from the end what does not fit.
# fmt: off
ACTIONS = (
    _writes("h", "host", "Run the engine in this console.", control.host,
            lambda console, _: not (console.state.status.pid or console.state.hosting), "--daemon"),
    _writes("L", "reload", "Test the code on disk, then move the engine to it.", control.reload,
            _has_older_code, "reload"),
    _writes("y", "good", "Mark this output as good.", partial(spot_checks.mark, "pass"),
            spot_checks.can_mark, "spot-check NUMBER --good"),
    _writes("n", "bad", "Mark this output as bad.", partial(spot_checks.mark, "fail"),
            spot_checks.can_mark, "spot-check NUMBER --bad"),
    _writes("plus", "judge's case", "Make a golden case for the judge of the marked output.",
            spot_checks.add_case, spot_checks.mark_to_add, "spot-check NUMBER --golden"),
    Action("enter right l", "open", "Show the outputs that wait.", spot_checks.open_all,
           lambda _, selection: selection.has_spot_checks, "spot-check"),
    _writes("r", "run now", "Queue a run of this schedule now.", control.run_schedule,
            lambda _, selection: selection.schedule, "schedules --run NAME"),
    _writes("p", "resume site", "Lift this site's pause.", control.resume,
            lambda c, selection: selection.site and _is_paused(c, selection), "resume --site SITE"),
    _writes("p", "resume site", "Lift the pause on this job's site.", control.resume_site_of_job,
            control.tripped_site, "resume --site SITE"),
    _writes("p", "pause site", "Let no more work of this site start.", control.pause,
            lambda _, selection: selection.site, "pause --site SITE"),
    _writes("p", "resume", "Lift the pause on everything.", control.resume, _is_paused, "resume"),
    _writes("m", "swap", "Compare another model for this role, then swap to it.", experiments.swap,
            lambda _, selection: selection.role, "swap ROLE MODEL"),
    _writes("r", "retry", "Retry, keeping the stored steps.", jobs.retry,
            _allows("retry"), "retry ID"),
    _writes("y", "approve", "Release the text, with your edits. Its own screen asks nothing.",
            reviews.approve, _is_review, "release ID"),
    _writes("n", "reject", "Have the model draft it again, with your note.", reviews.reject,
            _is_review, "reject ID --note TEXT"),
    _writes("a", "publish", "Release the text, with your edits.", reviews.release,
            _is_review, "release ID", in_footer=False),
    _writes("a", "release", "Release from quarantine.", jobs.release,
            _allows("release"), "release ID"),
    _writes("w", "wake", "End a sleep now, or a wait as if it had timed out.", jobs.wake,
            _allows("wake"), "wake ID"),
    _writes("e", "edit", "Open the text in $EDITOR.", reviews.edit, _is_review,
            "release ID --edit"),
    _writes("o", "resolve", "Record whether the action happened.", jobs.resolve,
            _only_job_allows("resolve"), "resolve ID --happened"),
    _writes("N", "new normal", "Learn the usual outputs afresh.", control.new_normal,
            lambda _, selection: selection.series, "signals --site SITE --new-normal"),
    _writes("N", "new normal", "Forget the canary's baseline.", experiments.accept_fall,
            lambda _, selection: selection.canary, "golden canary ROLE --new-normal"),
    _writes("v", "compare", "Compare another model, and change nothing.", experiments.compare,
            _on(Models), "golden run ROLE MODEL"),
    _writes("u", "undo swap", "Take back the last swap.",
            experiments.undo, _on(Models), "swap --undo"),
    Action("enter right l", "open", "Open what is selected.", navigation.open_selection,
           navigation.can_open, "show ID"),
    Action("v", "exact text", "Show the Markdown or JSON as it is written, or rendered again.",
           navigation.toggle_exact, navigation.shows_rendered, "show ID"),
    Action("t", "steps", "Show this job's steps.", navigation.open_steps, _on(Review), "show ID"),
    Action("t", "period", "Choose the period.", navigation.choose_period,
           _on(ReportView), "report --since WHEN"),
    Action("s", "site", "Choose the site.", navigation.choose_site,
           _on(ReportView), "report --site SITE"),
    Action("b", "by", "Add the costs up by something else.", navigation.choose_grouping,
           _on(CostsView), "costs --by WHAT"),
    Action("t", "period", "Choose the period.", navigation.choose_days,
           _on(CostsView), "costs --since WHEN"),
    Action("dollar_sign", "costs", "Show where the money went.", navigation.open_costs,
           lambda console, _: isinstance(console.view, Models | ReportView), "costs"),
    Action("t", "only yours", "Show only operator actions, or everything again.",
           navigation.toggle_operator, _on(Log), "log --operator"),
    _writes("x", "quarantine", "Hold until you release it. A step in flight finishes.",
            jobs.quarantine, _allows("quarantine"), "quarantine ID"),
    _writes("p", "pause", "Let no more work start, on any site.", control.pause, command="pause"),
    _writes("c", "cancel", "Cancel the job of this review.", reviews.cancel,
            _is_review, "cancel ID"),
    _writes("c", "cancel", "Cancel. A step in flight finishes.", jobs.cancel,
            _allows("cancel"), "cancel ID"),
    _writes("R", "redo from", "Forget a step and those after it, and run them again.",
            jobs.retry_from, _allows("retry_from"), "retry ID --from STEP"),
    _writes("X", "retract", "Take back what these jobs have published.", retracting.retract,
            retracting.applies, "retract ID"),
    _writes("T", "try", "Try today's code on the last jobs like this one.",
            experiments.try_pipeline, lambda _, selection: selection.jobs, "try PIPELINE",
            in_footer=False),
    _writes("plus", "golden", "Make a golden case of this model call.", experiments.add_case,
            lambda _, selection: selection.step and selection.role, "golden add JOB STEP"),
    _writes("m", "swap", "Compare another model for a role, then swap to it.", experiments.swap,
            lambda console, _: console.workspace.resources.live_config.latest.models,
            "swap ROLE MODEL"),
    _writes("L", "reload", "Test the code on disk, then move the engine to it.", control.reload,
            lambda console, _: console.state.status.pid, "reload", in_footer=False),
    _writes("u", "undo swap", "Take back the last swap.", experiments.undo,
            command="swap --undo", in_footer=False),
    Action("slash", "filter", "Filter by words. Jobs also take status:, reason:, site:, "
           "pipeline:, label:, code:, since:, until: and contains:.", navigation.filter_rows,
           lambda console, _: console.view.current_table, "jobs --status STATUS"),
    Action("s", "sort", "Sort by a column.", navigation.sort_rows, navigation.can_sort),
    Action("E", "export", "Write the marked jobs, or all that match, to a file.",
           exporting.export_jobs, exporting.can_export, "export FILE"),
    Action("E", "export", "Write the marked actions, or all that match, to a file.",
           exporting.export_actions, exporting.can_export_actions, "published --json"),
    Action("space", "mark", "Mark this row, so that one key acts on several.", navigation.mark,
           navigation.can_mark),
    _hidden("A", "mark all", "Mark every row, or none.", navigation.mark_all, navigation.can_mark),
    Action("tab", "pane", "Go to the next pane.",
           lambda console, _: console.view.next_pane(1), _has_panes),
    _hidden("shift+tab", "last pane", "Go to the pane before.",
            lambda console, _: console.view.next_pane(-1), _has_panes),
    Action("z", "zoom", "Give this pane the whole screen, or take that back.",
           lambda console, _: console.view.toggle_zoom(), _has_panes),
    _hidden("S", "spot checks", "Show the outputs that wait for a mark, and your last marks.",
            spot_checks.open_all, spot_checks.are_used, "spot-check"),
    _hidden("dollar_sign", "costs", "Show where the money went.", navigation.open_costs,
            command="costs"),
    _hidden("C", "copy", "Copy the row or text, also through tmux and SSH.", navigation.copy),
    _hidden("escape backspace left", "back", "Clear marks, filter or zoom, or else go back.",
            navigation.back),
    *(_tab(number, tab) for number, tab in enumerate(TABS, 1)),
    _hidden("colon ctrl+p", "commands", "Find a command by name.", help.palette),
    _hidden("question_mark f1", "help", "List the keys.", help.list_keys),
    _hidden("q", "back", "Go back.", lambda console, _: console.close_view(),
            lambda console, _: len(console.views) > 1),
    _hidden("q", "quit", "Quit.", control.quit_console),
    _hidden("ctrl+c", "quit now", "Quit without a question.", lambda console, _: console.exit()),
)
# fmt: on
