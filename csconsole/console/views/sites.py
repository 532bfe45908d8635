"""Each site's jobs and spend, and for a studio site its targets, pieces and results."""

import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from csconsole.console.headline import State
from csconsole.console.selection import Selection
from csconsole.console.views.view import View
from csconsole.console.widgets.table import Row, TablePane
from csconsole.errors import BadInput
from csconsole.pages.blocks import ATTENTION, BAD, GOOD, PLAIN, Cell, Column
from csconsole.pages.wording import number
from csconsole.text import excerpt
from csconsole.values.money import dollars
from csconsole.watch.needs import PAUSED_FOR
from csconsole.workspace import Workspace
from csconsole.workspace.overview import Site

if TYPE_CHECKING:
    from csconsole.studio.search import Piece, Refresh, Target

# Ranking a large export takes seconds, and changes only with an import or a cycle.
RANK_AGAIN_SECONDS = 60
SITES = (
    Column("site", 16),
    Column("queued", 7, right=True, from_width=50),
    Column("held", 5, right=True, from_width=60),
    Column("failed", 6, right=True, from_width=60),
    Column("done", 9, right=True, from_width=70),
    Column("today", 18),
    Column("state"),
)
TARGETS = (Column("action", 7), Column("query", 32), Column("why"))
PIECES = (
    Column("job", 9, right=True, from_width=60),
    Column("state", 18),
    Column("clicks", 14, from_width=50),
    Column("title"),
)


@dataclass(frozen=True)
class Studio:
    targets: list[Row] = field(default_factory=list)
    pieces: list[Row] = field(default_factory=list)
    no_targets: str = "This site has no [sites.NAME.studio] table, so the studio leaves it alone."


class Sites(View[tuple[list[Site], Studio]]):
    LABEL = "Sites"
    RELOAD_SECONDS = 1

    def __init__(self, workspace: Workspace) -> None:
        empty = "No sites yet. A job with no site belongs to `default`; --site names another."
        self.table = TablePane("Sites", SITES, empty)
        self.targets = TablePane("Targets", TARGETS)
        self.pieces = TablePane("Pieces", PIECES, "Nothing has been written for this site yet.")
        self._ranked: dict[str, tuple[float, list[Row]]] = {}
        self._shown: object = None
        super().__init__(workspace, self.table, self.targets, self.pieces)

    def load(self, state: State) -> tuple[list[Site], Studio]:
        sites = self.workspace.overview.sites()
        wanted = self._shown or (sites and sites[0].name)
        site = next((site for site in sites if site.name == wanted and site.has_studio), None)
        try:
            return sites, self._studio(site.name) if site else Studio()
        except BadInput as error:
            return sites, Studio(no_targets=str(error))

    def show(self, data: tuple[list[Site], Studio]) -> None:
        sites, studio = data
        self.table.show([*map(_site_row, sites)])
        self.follow_cursor()
        self.targets.empty = studio.no_targets
        self.targets.show(studio.targets)
        self.pieces.show(studio.pieces)

    def follow_cursor(self) -> bool:
        row = self.table.selected
        if moved := bool(row and row.key != self._shown):
            self._shown = row and row.key
            self.targets.note = f"of {self._shown}, the best first"
            self.pieces.note = f"of {self._shown}, with clicks in 28 days before and after"
            self.targets.empty = "Ranking…"
            for table in (self.targets, self.pieces):
                table.reset()
                table.paint()
        return moved

    def _studio(self, site: str) -> Studio:
        from csconsole.studio.overview import StudioOverview

        studio = StudioOverview(self.workspace)
        if time.monotonic() > self._ranked.get(site, (0.0,))[0]:
            rows = [*map(_target_row, studio.targets(site))]
            why = "One of the site's topics."
            rows += (Row(("topic", t), ("write", t, why)) for t in studio.topics_left(site))
            self._ranked[site] = (time.monotonic() + RANK_AGAIN_SECONDS, rows)
        none = f"No target or topic is left. Add topics, or `csconsole search import {site} FILE`."
        pieces = [row for piece in studio.pieces(site) for row in _piece_rows(piece)]
        return Studio(self._ranked[site][1], pieces, none)


def _site_row(site: Site) -> Row:
    state: Cell = ("active", GOOD)
    if cause := site.paused:
        state = (
            f"paused: {PAUSED_FOR.get(cause, cause)}",
            ATTENTION if cause == "operator" else BAD,
        )
    jobs = (site.counts[name] for name in ("queued", "quarantined", "failed", "done"))
    cap = "" if site.day_cap is None else f" of {dollars(site.day_cap)}"
    cells = (site.name, *map(number, jobs), dollars(site.spent_today) + cap, state)
    return Row(site.name, cells, Selection(site=site.name))


def _target_row(target: "Target") -> Row:
    cells = (target.action, excerpt(target.query), target.why)
    text = f"{target.action}: {target.query}\n{target.why}"
    return Row(target.query, cells, Selection(full_text=text))


def _piece_rows(piece: "Piece") -> list[Row]:
    refreshes = (_piece_row(each, f"└ {each.action}: {each.query}") for each in piece.refreshes)
    return [_piece_row(piece, piece.title or piece.subject), *refreshes]


def _piece_row(piece: "Piece | Refresh", name: str) -> Row:
    clicks = "" if piece.published_at is None else "not yet"
    if piece.clicks_after is not None:
        clicks = f"{piece.clicks_before or 0:,.0f} → {piece.clicks_after:,.0f}"
    state = (piece.state, GOOD if piece.state == "published" else PLAIN)
    cells = (str(piece.job_id or ""), state, clicks, name)
    return Row((piece.subject, piece.claimed_at), cells, Selection(job_id=piece.job_id))
