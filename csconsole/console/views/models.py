"""Each role's model, its last comparison and its swaps."""

from __future__ import annotations

from collections.abc import Callable
from datetime import tzinfo
from functools import partial
from typing import TYPE_CHECKING

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import TableView
from csconsole.console.widgets.cells import fit
from csconsole.console.widgets.page import PagePane
from csconsole.console.widgets.table import Row, TablePane
from csconsole.pages.blocks import (
    BAD,
    BOLD,
    DIM,
    GOOD,
    PLAIN,
    Block,
    Column,
    Line,
    Para,
    section,
)
from csconsole.pages.wording import clock, toned
from csconsole.values.money import dollars
from csconsole.workspace import Workspace

if TYPE_CHECKING:  # these bring the judge and the engine, which the first paint does not need
    from csconsole.experiments.canary import Canary
    from csconsole.experiments.comparison import CaseResult, Comparison, Side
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


class Models(TableView):
    LABEL = "Models"
    RELOAD_SECONDS = 2

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace, TablePane("Roles", COLUMNS, EMPTY), PagePane("Comparison and swaps")
        )

    def load(self, state: State) -> list[Row]:
        models, zone = self.workspace.models, self.workspace.config.zone
        swaps = models.swaps()
        rows = []
        for role in models.roles():
            canary, compared = (
                self.workspace.canaries.last(role.role),
                models.comparisons(role.role, 1),
            )
            rows.append(_row(role, canary, partial(_page, role, canary, compared, swaps, zone)))
        return rows


def canary_cases(canary: Canary) -> list[Block]:
    blocks: list[Block] = []
    for change in canary.differences:
        blocks += section(
            f"Case: {change.case}",
            Para(f"It used to pass {change.usual}."),
            Para(change.usual.good or "", DIM, "  "),
            Para(f"Now it passes {change.now}. {change.now.why}"),
            Para(change.now.bad or "", DIM, "  "),
        )
    return blocks


def comparison_blocks(comparison: Comparison) -> list[Block]:
    sides = (comparison.current, comparison.candidate)
    name_width = min(28, max(len(side.model) for side in sides) + 1)
    titles = "".join(title.rjust(9) for title in ("passed", "rate", "cost", "latency"))
    blocks: list[Block] = [
        Para(comparison.conclusion, GOOD if comparison.allows_swap else BAD),
        ((" " * name_width + titles, DIM),),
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
        ((f"{side.model} ", BOLD), toned(outcome.state)),
        *(Para(reason, label="- ") for reason in outcome.reasons),
        *([Para(outcome.output, DIM, "  ")] if outcome.output else []),
    ]


def _row(role: Role, canary: Canary | None, detail: Callable[[], list[Block]]) -> Row:
    price = role.price
    cells = (
        *(role.role, role.model),
        f"{price.input_usd:g}/{price.output_usd:g}" if price else ("no price", BAD),
        price.source if price else "",
        ("?", BAD) if role.golden_error else str(role.cases),
        (f"{role.retirement}: swap it", BAD) if role.warning else role.retirement,
    )
    fallen = role.role if canary and canary.has_fallen else None
    return Row(role.role, cells, Selection(role=role.role, canary=fallen), detail)


def _page(
    role: Role, canary: Canary | None, compared: list[Comparison], swaps: list[Swap], zone: tzinfo
) -> list[Block]:
    blocks: list[Block] = [Para(text, BAD) for text in (role.warning, role.golden_error) if text]
    if role.price:
        blocks.append(Para(f"The price of {role.model} is from {role.price.source}.", DIM))
    if role.fallback:
        blocks.append(Para(f"Its fallback is {role.fallback}."))
    if not (role.cases or role.golden_error):
        advice = "It has no golden set to compare on. In a job, + makes a case of a model call."
        blocks.append(Para(advice))
    if canary:
        said = Para(
            f"{canary.conclusion} {canary.undecided or ''}", BAD if canary.has_fallen else PLAIN
        )
        blocks += section(f"Canary at {clock(canary.at, zone)}", said, *canary_cases(canary))
    blocks += section("Swaps", *(_swap(swap, zone) for swap in swaps if swap.role == role.role))
    for comparison in compared:
        title = f"Compared at {clock(comparison.at, zone)}"
        blocks += section(title, *comparison_blocks(comparison))
    return blocks


def _swap(swap: Swap, zone: tzinfo) -> Para:
    flags = (", forced" if swap.forced else "") + (", undone" if swap.undone_at else "")
    return Para(f"{swap.old} → {swap.new}{flags}", label=(f"{clock(swap.at, zone)} ", DIM))
