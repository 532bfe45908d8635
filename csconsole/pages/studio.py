"""A studio site's targets, and the pieces that were written for it."""

import math
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from csconsole.pages.blocks import ACTIVE, GOOD, PLAIN, Cell, Column, Page, Para
from csconsole.text import excerpt

if TYPE_CHECKING:  # The studio is heavy, and most workspaces have none.
    from csconsole.studio.search import Piece, Refresh, Target

TARGETS = (Column("action", 7), Column("query", 32), Column("why"))
PIECES = (
    Column("job", 9, right=True, from_width=60),
    Column("state", 18),
    Column("before", 7, right=True, from_width=50),
    Column("after", 7, right=True, from_width=50),
    Column("piece"),
)
NO_PIECES = "The studio has written nothing for this site yet."


def target_row(target: "Target") -> tuple[Cell, ...]:
    return (target.action, excerpt(target.query), target.why)


def target_in_full(target: "Target") -> Page:
    return [Para(f"{excerpt(target.query)}\n{target.why}", label=f"{target.action:<9}")]


def due_first(pieces: "list[Piece]") -> "list[Piece]":
    """The calendar, the soonest first, and then the rest in their order."""
    return sorted(pieces, key=lambda piece: piece.goes_out_at or math.inf)


def piece_rows(piece: "Piece", zone: tzinfo) -> list[tuple[Cell, ...]]:
    """Its own, and then one for each refresh."""

    def row(work: "Piece | Refresh", name: str, mark: str = "") -> tuple[Cell, ...]:
        state = (work.state + mark, GOOD if work.state == "published" else PLAIN)
        clicks = (
            "-" if n is None else f"{n:,.0f}" for n in (work.clicks_before, work.clicks_after)
        )
        return (str(work.job_id or ""), state, *clicks, name)

    own = row(piece, piece.title or piece.subject, "*" if piece.tripped else "")
    if piece.goes_out_at:
        own = (
            own[0],
            (f"due {datetime.fromtimestamp(piece.goes_out_at, zone):%b %d %H:%M}", ACTIVE),
            *own[2:],
        )
    return [own, *(row(each, f"└ {each.action}: {each.query}") for each in piece.refreshes)]
