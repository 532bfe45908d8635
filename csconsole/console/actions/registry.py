"""The one list behind the keys, the footer, the help and the command palette."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from csconsole.console.actions import engine, jobs, looking, models
from csconsole.console.subject import Subject
from csconsole.console.views.log import Log
from csconsole.console.views.models import Models
from csconsole.console.views.needs import Needs
from csconsole.console.views.overview import Overview
from csconsole.console.views.report import ReportView
from csconsole.console.views.review import Review
from csconsole.console.views.schedules import Schedules
from csconsole.console.views.signals import Signals
from csconsole.console.views.sites import Sites
from csconsole.console.views.view import View
from csconsole.console.widgets.bars import Hint
from csconsole.console.widgets.cells import QUIET
from csconsole.console.widgets.page import Block, Para, section

if TYPE_CHECKING:
    from csconsole.console.app import Console

Applies = Callable[["Console", Subject], object]

# Each screen, and the command that shows the same.
_TWINS: dict[type[View[Any]], str] = {
    Overview: "status",
    Needs: "report",
    Schedules: "schedules",
    Sites: "sites",
    Models: "models",
    Signals: "signals",
    ReportView: "report",
    Log: "log",
}
SCREENS = list(_TWINS)
_SHOWN = {
    "enter": "Enter",
    "escape": "Esc",
    "space": "Space",
    "tab": "Tab",
    "shift+tab": "S-Tab",
    "slash": "/",
    "question_mark": "?",
    "colon": ":",
    "plus": "+",
}


@dataclass(frozen=True)
class Action:
    keys: str  # Textual's names, with spaces between; the first is the one shown
    label: str
    help: str
    run: Callable[["Console", Subject], Awaitable[None]]
    applies: Applies = lambda console, subject: True
    twin: str | None = None  # the command that does the same
    changes: bool = False  # so a read-only console does not have it
    in_footer: bool = True

    @property
    def hint(self) -> Hint:
        key = self.keys.split()[0]
        return Hint(key, _SHOWN.get(key, key), self.label)


def available(console: "Console", subject: Subject) -> list[Action]:
    """At most one for each key: the first that applies."""
    found: dict[str, Action] = {}
    for action in ACTIONS:
        forbidden = action.changes and console.workspace.resources.read_only
        if not forbidden and action.applies(console, subject):
            found.setdefault(action.hint.key, action)
    return list(found.values())


async def _help(console: "Console", subject: Subject) -> None:
    def lines(actions: list[Action]) -> list[Block]:
        return [Para(each.help, label=(f"{each.hint.shown:<7}", "bold cyan")) for each in actions]

    here = [action for action in available(console, subject) if not action.keys[0].isdigit()]
    moving = [
        Para("Move. PgUp, PgDn, g and G go further.", label=("j k ↑↓ ", "bold cyan")),
        Para(", ".join(screen.LABEL for screen in SCREENS), label=("1-8    ", "bold cyan")),
        Para("A click selects, a double click opens. Only keys that apply here are listed.", QUIET),
    ]
    doing = lines([action for action in here if action.changes])
    blocks = section("Do", *doing) + section("Look", *lines([a for a in here if not a.changes]))
    await console.dialogs.tell("Keys", [*moving, *blocks])


async def _palette(console: "Console", subject: Subject) -> None:
    """What applies to the selection, and the pauses whatever is selected."""
    offered = (each for each in available(console, subject) if each.run is not _palette)
    named = {f"{each.label} ({each.hint.shown})": (each, subject) for each in offered}
    for site in dict.fromkeys([None, *(pause.site for pause in console.state.status.pauses)]):
        about = Subject(site=site)
        for each in available(console, about):
            if each.run in (engine.pause, engine.resume):
                named[f"{each.label.split()[0]} {site or 'everything'}"] = (each, about)
    choices = [(name, action.help) for name, (action, _) in named.items()]
    if chosen := await console.dialogs.pick("Command", choices):
        action, about = named[chosen]
        await action.run(console, about)


def _allows(action: str) -> Applies:
    return lambda console, subject: subject.allows(action)


def _one(action: str) -> Applies:
    return lambda console, subject: subject.only_job and subject.allows(action)


def _on(screen: type) -> Applies:
    return lambda console, subject: isinstance(console.view, screen)


def _is_review(console: "Console", subject: Subject) -> bool:
    return bool(subject.only_job and subject.only_job.reason == "review")


def _is_paused(console: "Console", subject: Subject) -> object:
    return console.state.pause_of(subject.site)


def _has_table(console: "Console", subject: Subject) -> object:
    return looking.table_of(console)


def _can_mark(console: "Console", subject: Subject) -> object:
    table = looking.table_of(console)
    return table and table.selected and table.selected.subject.jobs and table.can_mark


_change = partial(Action, changes=True)
_quiet = partial(Action, in_footer=False)

# In the order of the footer, which drops from the end what does not fit.
# fmt: off
ACTIONS = (
    _change("h", "host", "Run the engine in this console.", engine.host,
            lambda console, subject: not console.state.status.pid, "--daemon"),
    _change("r", "run now", "Queue a run of this schedule now.", engine.run_schedule,
            lambda console, subject: subject.schedule, "schedules --run NAME"),
    _change("p", "resume site", "Lift this site's pause.", engine.resume,
            lambda c, subject: subject.site and _is_paused(c, subject), "resume --site SITE"),
    _change("p", "resume site", "Lift the pause on this job's site.", engine.resume_site_of_job,
            engine.tripped_site, "resume --site SITE"),
    _change("p", "pause site", "Let no more work of this site start.", engine.pause,
            lambda console, subject: subject.site, "pause --site SITE"),
    _change("p", "resume", "Lift the pause on everything.", engine.resume, _is_paused, "resume"),
    _change("m", "swap", "Compare another model for this role, then swap to it.", models.swap,
            lambda console, subject: subject.role, "swap ROLE MODEL"),
    _change("r", "retry", "Retry, keeping the stored steps.", jobs.retry,
            _allows("retry"), "retry ID"),
    _change("a", "publish", "Release the text, with your edits.", jobs.release,
            _is_review, "release ID"),
    _change("a", "release", "Release from quarantine.", jobs.release,
            _allows("release"), "release ID"),
    _change("e", "edit", "Open the text in $EDITOR.", jobs.edit, _is_review, "release ID --edit"),
    _change("o", "resolve", "Record whether the action happened.", jobs.resolve,
            _one("resolve"), "resolve ID --happened"),
    _change("N", "new normal", "Learn the usual outputs afresh.", engine.new_normal,
            lambda console, subject: subject.series, "signals --site SITE --new-normal"),
    _change("v", "compare", "Compare another model, and change nothing.", models.compare,
            _on(Models), "golden run ROLE MODEL"),
    _change("u", "undo swap", "Take back the last swap.", models.undo, _on(Models), "swap --undo"),
    Action("enter right l", "open", "Open what is selected.", looking.open_subject,
           looking.can_open, "show ID"),
    Action("v", "exact text", "Show the Markdown as it is written, or rendered again.",
           looking.toggle_exact, looking.shows_markdown, "show ID"),
    Action("t", "steps", "Show this job's steps.", looking.open_steps, _on(Review), "show ID"),
    Action("t", "period", "Choose the period.", looking.choose_period,
           _on(ReportView), "report --since WHEN"),
    Action("s", "site", "Choose the site.", looking.choose_site,
           _on(ReportView), "report --site SITE"),
    Action("t", "only yours", "Show only operator actions, or everything again.",
           looking.toggle_operator, _on(Log), "log --operator"),
    _change("x", "quarantine", "Hold until you release it. A step in flight finishes.",
            jobs.quarantine, _allows("quarantine"), "quarantine ID"),
    _change("p", "pause", "Let no more work start, on any site.", engine.pause, twin="pause"),
    _change("c", "cancel", "Cancel. A step in flight finishes.", jobs.cancel,
            _allows("cancel"), "cancel ID"),
    _change("R", "redo from", "Forget a step and those after it, and run them again.",
            jobs.retry_from, _one("retry_from"), "retry ID --from STEP"),
    _change("plus", "golden", "Make a golden case of this model call.", models.add_case,
            lambda console, subject: subject.step and subject.role, "golden add JOB STEP"),
    _change("m", "swap", "Compare another model for a role, then swap to it.", models.swap,
            lambda console, subject: console.workspace.resources.live_config.latest.models,
            "swap ROLE MODEL"),
    _change("u", "undo swap", "Take back the last swap.", models.undo,
            twin="swap --undo", in_footer=False),
    Action("slash", "filter", "Filter by words. The queue also takes status:, reason:, site: and "
           "pipeline:.", looking.filter_rows, _has_table, "jobs --status STATUS"),
    Action("space", "mark", "Mark this row, so that one key acts on several.", looking.mark,
           _can_mark),
    _quiet("A", "mark all", "Mark every row, or none.", looking.mark_all, _can_mark),
    Action("tab", "pane", "Go to the next pane.", partial(looking.next_pane, 1),
           lambda console, subject: len(console.view.panes) > 1),
    _quiet("shift+tab", "last pane", "Go to the pane before.", partial(looking.next_pane, -1),
           lambda console, subject: len(console.view.panes) > 1),
    Action("z", "zoom", "Give this pane the whole screen, or take that back.", looking.zoom,
           lambda console, subject: len(console.view.panes) > 1),
    _quiet("C", "copy", "Copy the row or text, also through tmux and SSH.", looking.copy),
    _quiet("escape backspace left", "back", "Clear marks, filter or zoom, or else go back.",
           looking.back),
    *(
        _quiet(str(number), screen.LABEL, f"Go to {screen.LABEL}.",
               partial(looking.go_to, screen), twin=twin)
        for number, (screen, twin) in enumerate(_TWINS.items(), 1)
    ),
    _quiet("colon ctrl+p", "commands", "Find a command by name.", _palette),
    _quiet("question_mark f1", "help", "List the keys.", _help),
    _quiet("q", "back", "Go back.", looking.close, lambda console, subject: console.can_go_back),
    _quiet("q", "quit", "Quit.", engine.leave),
    _quiet("ctrl+c", "quit now", "Quit without a question.", engine.leave_now),
)
# fmt: on
