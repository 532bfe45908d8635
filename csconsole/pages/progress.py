"""How far many jobs have come, and the batches that they wait for."""

import time
from typing import TYPE_CHECKING

from csconsole.pages.blocks import ACTIVE, BAD, Line, text_of
from csconsole.text import bar, count, duration
from csconsole.values.money import dollars
from csconsole.workspace.health import OpenBatch

if TYPE_CHECKING:  # It brings the caps and the prices, which `status` does not need.
    from csconsole.workspace.bulk.progress import Progress

WIDEST_BAR, NARROWEST_BAR = 30, 6


def line(progress: "Progress", width: int = 0) -> Line:
    """It starts with a bar, if that fits in `width`."""
    words: Line = (
        "  ".join([f"{progress.through:,}/{progress.total:,}", *progress.figures]),
        *((f"  {trouble}", BAD) for trouble in progress.troubles),
    )
    if (room := min(WIDEST_BAR, width - len(text_of(words)) - 1)) < NARROWEST_BAR:
        return words
    return ((f"{bar(progress.through / progress.total, room)} ", ACTIVE), *words)


def of_batches(found: list[OpenBatch]) -> str:
    """As in "2 open: 15,000 calls for at most $12.40, the oldest sent 12m ago"."""
    states = [batch.state for batch in found]
    tally = ", ".join(f"{states.count(state)} {state}" for state in dict.fromkeys(states))
    calls = count(sum(batch.requests for batch in found), "call")
    most, age = dollars(sum(batch.reserved for batch in found)), time.time() - found[0].sent_at
    which = "the oldest " if len(found) > 1 else ""
    return f"{tally}: {calls} for at most {most}, {which}sent {duration(max(0, age))} ago"
