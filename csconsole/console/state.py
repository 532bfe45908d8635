"""The state of the whole workspace, and how the header sums it up."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from csconsole.console.widgets.bars import Headline
from csconsole.console.widgets.cells import Styled
from csconsole.pages import status as pages
from csconsole.pages.blocks import ATTENTION, BAD, DIM, GOOD
from csconsole.text import count, one_line
from csconsole.values.money import dollars
from csconsole.values.records import Seen
from csconsole.values.states import EngineState
from csconsole.watch.alarm_kinds import OLDER_CODE
from csconsole.workspace import Workspace
from csconsole.workspace.health import Pause, Status
from csconsole.workspace.spot_checks import Mark


@dataclass(frozen=True)
class State:
    status: Status
    days_unattended: float | None
    hosting: bool
    read_only: bool
    drafts: Mapping[Seen, str] = field(default_factory=dict)
    last_mark: Mark | None = None  # of a spot check, or a review that was turned down

    def pause_of(self, site: str | None) -> Pause | None:
        return next((pause for pause in self.status.pauses if pause.site == site), None)


def read_state(workspace: Workspace) -> State:
    return State(
        workspace.health.status(by_cause=True),
        workspace.watch.days_unattended(),
        hosting=workspace.hosting.is_host,
        read_only=workspace.resources.read_only,
        last_mark=next(iter(workspace.spot_checks.marked(1)), None),
    )


def headline(state: State) -> Headline:
    status, days = state.status, state.days_unattended
    word, style, why = _situation(state)
    needs: Styled = ("nothing needs you ", DIM)
    if items := len(status.needs):
        needs = (f" {items:,} {'needs' if items == 1 else 'need'} you ", f"{ATTENTION} reverse")
    if state.hosting:
        role = ("hosting the engine", "hosting")
    elif status.pid and status.machines:
        living = count(sum(each.state != "dead" for each in status.machines), "machine")
        role = (f"attached to {living}", living)
    else:
        role = (f"attached to {status.where}", "attached") if status.pid else ("no engine", "")
    spent, cap = dollars(status.spent_today), dollars(status.day_cap)
    facts = [
        ("simulated", "simulated") if status.simulated else ("", ""),
        ("read-only", "read-only") if state.read_only else ("", ""),
        role,
        (f"today {spent} of {cap}", f"today {spent}/{cap}"),
        (f"month {dollars(status.spent_this_month)}",) * 2,
        *([] if days is None else [(f"{days:.1f} days unattended", f"{days:.1f}d unattended")]),
    ]
    return Headline((f" {word} ", f"{style} reverse"), one_line(why), needs, facts)


def _situation(state: State) -> tuple[str, str, str]:
    """The page's headline, with what this console can do about it."""
    status, (word, tone, why, is_explained) = state.status, pages.headline(state.status)
    if status.engine in (EngineState.DEAD, EngineState.STOPPED) and is_explained:
        if state.hosting:
            return "RESTARTING", ATTENTION, "A new engine is starting. No job is lost."
        if not (state.read_only or status.machines):
            why += " Press h to host it here."
    elif tone == GOOD and status.need_of(OLDER_CODE) and not state.read_only:
        why = "The code has changed. Press L to reload it."
    elif not is_explained:
        why += " Press 2 to see why." if tone == BAD else " Press 2."
    return word, tone, why
