"""What a role's canary has found."""

from typing import TYPE_CHECKING

from csconsole.pages.blocks import DIM, Block, Para, section

if TYPE_CHECKING:  # It brings the judge, which the console's first paint does not need.
    from csconsole.experiments.canary import Canary


def canary_cases(canary: "Canary") -> list[Block]:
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
