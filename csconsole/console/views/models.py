"""Each role's model, its last comparison and its swaps."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import tzinfo
from typing import TYPE_CHECKING

from csconsole.console import words
from csconsole.console.headline import State
from csconsole.console.subject import Subject
from csconsole.console.views.view import View
from csconsole.console.widgets.cells import BAD, GOOD, QUIET, STRONG, fit
from csconsole.console.widgets.page import Block, Line, Page, Para, section
from csconsole.console.widgets.table import Column, Row, Table
from csconsole.money import dollars
from csconsole.workspace import Workspace

if TYPE_CHECKING:  # these bring the judge and the engine, which the first paint does not need
    from csconsole.evals.comparison import CaseResult, Comparison, Side
    from csconsole.workspace.models import Swap
    from csconsole.workspace.roles import Role

COLUMNS = (
    Column("role", 12),
    Column("model", 26),
    Column("$ in/out", 11, right=True, from_width=60),
    Column("price from", 22, from_width=100),
    Column("cases", 5, right=True),
    Column("retires"),
)
EMPTY = 'No roles yet. Name one in config.toml: under [models], writer = "its model".'


@dataclass(frozen=True)
class Entry:
    role: Role
    comparisons: list[Comparison]
    swaps: list[Swap]


class Models(View[list[Entry]]):
    LABEL = "Models"
    SLOWEST_SECONDS = 2

    def __init__(self, workspace: Workspace) -> None:
        self.table = Table("Roles", COLUMNS, EMPTY)
        self.page = Page("Comparison and swaps")
        self._entries: dict[object, Entry] = {}
        super().__init__(workspace, self.table, self.page)

    def load(self, state: State) -> list[Entry]:
        models = self.workspace.models
        swaps = models.swaps()
        return [
            Entry(role, models.comparisons(role.role, 1), [s for s in swaps if s.role == role.role])
            for role in models.roles()
        ]

    def show(self, data: list[Entry]) -> None:
        self._entries = {entry.role.role: entry for entry in data}
        self.table.show([_row(entry.role) for entry in data])
        self.follow_cursor()

    def follow_cursor(self) -> bool:
        row, zone = self.table.selected, self.workspace.config.zone
        self.page.show(_page(self._entries[row.key], zone) if row else [], row and row.key)
        return False


def comparison_blocks(comparison: Comparison) -> list[Block]:
    sides = (comparison.current, comparison.candidate)
    name_width = min(28, max(len(side.model) for side in sides) + 1)
    titles = "".join(title.rjust(9) for title in ("passed", "rate", "cost", "latency"))
    blocks: list[Block] = [
        Para(comparison.conclusion, GOOD if comparison.allows_swap else BAD),
        ((" " * name_width + titles, QUIET),),
        *(_totals(side, name_width) for side in sides),
    ]
    for each in comparison.differences:
        outcomes = zip(sides, (each.current, each.candidate), strict=True)
        shown = (block for side, outcome in outcomes for block in _outcome(side, outcome))
        blocks += section(f"Case: {each.case}", *shown)
    return blocks


def _totals(side: Side, name_width: int) -> Line:
    cells = (
        f"{side.passed}/{len(side.outcomes)}",
        "-" if side.pass_rate is None else f"{side.pass_rate:.0%}",
        dollars(side.cost),
        "-" if side.seconds is None else f"{side.seconds:.2f}s",
    )
    return (fit(side.model, name_width), *(f" {cell}".rjust(9) for cell in cells))


def _outcome(side: Side, outcome: CaseResult) -> list[Block]:
    return [
        ((f"{side.model} ", STRONG), words.styled(outcome.state)),
        *(Para(reason, label="- ") for reason in outcome.reasons),
        *[Para(outcome.output or "", QUIET, "  ")] * bool(outcome.output),
    ]


def _row(role: Role) -> Row:
    price = role.price
    cells = (
        *(role.role, role.model),
        f"{price.input_usd:g}/{price.output_usd:g}" if price else ("no price", BAD),
        price.source if price else "",
        ("?", BAD) if role.golden_error else str(role.cases),
        (f"{role.retirement}: swap it", BAD) if role.warning else role.retirement,
    )
    return Row(role.role, cells, Subject(role=role.role))


def _page(entry: Entry, zone: tzinfo) -> list[Block]:
    role = entry.role
    blocks: list[Block] = [Para(said, BAD) for said in (role.warning, role.golden_error) if said]
    if role.price:
        blocks.append(Para(f"The price of {role.model} is from {role.price.source}.", QUIET))
    if not (role.cases or role.golden_error):
        advice = "It has no golden set to compare on. In a job, + makes a case of a model call."
        blocks.append(Para(advice))
    swaps = (
        Para(
            f"{swap.old} → {swap.new}{', forced' * swap.forced}{', undone' * bool(swap.undone_at)}",
            label=(f"{words.clock(swap.at, zone)} ", QUIET),
        )
        for swap in entry.swaps
    )
    blocks += section("Swaps", *swaps)
    for comparison in entry.comparisons:
        title = f"Compared at {words.clock(comparison.at, zone)}"
        blocks += section(title, *comparison_blocks(comparison))
    return blocks
