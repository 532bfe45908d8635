"""The state of the whole workspace, and how the header sums it up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from csconsole.console.widgets.bars import Headline
from csconsole.console.widgets.cells import Styled
from csconsole.pages.blocks import (
    ATTENTION,
    BAD,
    DIM,
    GOOD,
)
from csconsole.store.conditions import OUTAGE
from csconsole.store.jobs.actions import Seen
from csconsole.text import count, one_line
from csconsole.values.money import dollars
from csconsole.watch.needs import LOST, TEMPORAL, TRIPPED_BY
from csconsole.workspace import Workspace
from csconsole.workspace.health import Pause, Status
from csconsole.workspace.inbox import InboxItem
from csconsole.workspace.quality.spot_checks import Mark

PAUSED_FOR = {
    **TRIPPED_BY,
    "operator": "by hand",
    "restored": "a restored backup",
    "account": "the provider account",  # shorter, for the header
}


@dataclass(frozen=True)
class State:
    status: Status
    inbox: Sequence[InboxItem]
    days_unattended: float | None
    hosting: bool
    read_only: bool
    drafts: Mapping[Seen, str] = field(default_factory=dict)
    last_mark: Mark | None = None  # of a spot check, or a review that was turned down

    def pause_of(self, site: str | None) -> Pause | None:
        return next((pause for pause in self.status.pauses if pause.site == site), None)


def read_state(workspace: Workspace) -> State:
    status = workspace.health.status()
    return State(
        status,
        workspace.overview.inbox.items(status),
        workspace.watch.days_unattended(),
        hosting=workspace.hosting.is_host,
        read_only=workspace.resources.read_only,
        last_mark=next(iter(workspace.spot_checks.marked(1)), None),
    )


def headline(state: State) -> Headline:
    status, days = state.status, state.days_unattended
    word, style, why = _situation(state)
    needs: Styled = ("nothing needs you ", DIM)
    if items := len(state.inbox):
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
        (f"today {spent} of {cap}", f"{spent}/{cap}"),
        *([] if days is None else [(f"{days:.1f} days unattended", f"{days:.1f}d unattended")]),
    ]
    return Headline((f" {word} ", f"{style} reverse"), one_line(why), needs, facts)


def _situation(state: State) -> tuple[str, str, str]:
    """The most serious thing that is true now: a word, its style, and why."""
    status = state.status
    conditions = {condition.name: condition for condition in status.conditions}
    if LOST in conditions:
        return "DATABASE GONE", BAD, "This is its last state. Press 2."
    if status.engine == "frozen":
        return "ENGINE FROZEN", BAD, f"{status.where} is silent, so nothing runs."
    if status.engine in ("dead", "stopped") and state.hosting:
        return "RESTARTING", ATTENTION, "A new engine is starting. No job is lost."
    if status.engine in ("dead", "stopped"):
        offer = "" if state.read_only or status.machines else " Press h to host it here."
        return f"ENGINE {status.engine.upper()}", BAD, f"Nothing runs.{offer}"
    if status.machines and TEMPORAL in conditions:
        return "TEMPORAL DOWN", BAD, conditions[TEMPORAL].message
    if status.engine == "stopping":
        return "STOPPING", ATTENTION, "Steps in flight are finishing."
    if pause := state.pause_of(None):
        if pause.cause == "operator":
            return "PAUSED", ATTENTION, "by hand. Nothing starts until you resume."
        return "PAUSED", BAD, pause.detail
    if outage := next((each for each in status.conditions if each.name.startswith(OUTAGE)), None):
        return "PROVIDER DOWN", BAD, outage.message
    pauses = sorted(status.pauses, key=lambda pause: not pause.is_trip)
    sites = ", ".join(f"{each.site} ({PAUSED_FOR.get(each.cause, each.cause)})" for each in pauses)
    if pauses and pauses[0].is_trip:
        return f"{count(len(pauses), 'site').upper()} PAUSED", BAD, f"{sites}. Press 2 to see why."
    if alarm := next((each for each in status.conditions if each.alarm), None):
        return "ALARM", BAD, alarm.message
    if waiting := status.behind_a_cap:
        return "CAP REACHED", ATTENTION, f"{count(waiting, 'job')} waiting. Press 2."
    if "code" in conditions and not state.read_only:
        return "RUNNING", GOOD, "The code has changed. Press L to reload it."
    if "code" in conditions or "restart" in conditions:
        return "RUNNING", GOOD, "An edit is not in force yet. Press 2."
    if pauses:
        return "RUNNING", GOOD, f"Paused: {sites}"
    why = "Press 2 to see what waits for you." if status.needs else "All is well."
    return "RUNNING", GOOD, why
