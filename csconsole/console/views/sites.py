"""Each site's jobs and spend, and for a studio site its targets, pieces and results."""

import time
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import TYPE_CHECKING

from csconsole.console.selection import Selection
from csconsole.console.state import State
from csconsole.console.views.view import View
from csconsole.console.widgets.table import Row, TablePane
from csconsole.errors import BadInput
from csconsole.pages import lists
from csconsole.pages import studio as pages
from csconsole.workspace import Workspace
from csconsole.workspace.lists import Site

if TYPE_CHECKING:
    from csconsole.studio.search import Piece, Refresh, Target

# Ranking a large export takes seconds, and changes only with an import or a cycle.
RANK_AGAIN_SECONDS = 60


@dataclass(frozen=True)
class Studio:
    targets: list[Row] = field(default_factory=list)
    pieces: list[Row] = field(default_factory=list)
    no_targets: str = "This site has no [sites.NAME.studio] table, so the studio leaves it alone."


class Sites(View[tuple[list[Site], Studio]]):
    LABEL = "Sites"
    RELOAD_SECONDS = 1

    def __init__(self, workspace: Workspace) -> None:
        self.table = TablePane("Sites", lists.SITES, lists.NO_SITES)
        self.targets = TablePane("Targets", pages.TARGETS)
        self.pieces = TablePane("Pieces", pages.PIECES, pages.NO_PIECES)
        self._ranked: dict[str, tuple[float, list[Row]]] = {}
        self._shown: object = None
        super().__init__(workspace, self.table, self.targets, self.pieces)

    def load(self, state: State) -> tuple[list[Site], Studio]:
        sites = self.workspace.lists.sites()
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
        from csconsole.studio.site_reports import SiteReports

        studio = SiteReports(self.workspace)
        if time.monotonic() > self._ranked.get(site, (0.0,))[0]:
            rows = [*map(_target_row, studio.targets(site))]
            why = "One of the site's topics."
            rows += (Row(("topic", t), ("write", t, why)) for t in studio.topics_left(site))
            self._ranked[site] = (time.monotonic() + RANK_AGAIN_SECONDS, rows)
        none = f"No target or topic is left. Add topics, or `csconsole search import {site} FILE`."
        zone, found = self.workspace.config.zone, pages.due_first(studio.pieces(site))
        pieces = [row for piece in found for row in _piece_rows(piece, zone)]
        return Studio(self._ranked[site][1], pieces, none)


def _site_row(site: Site) -> Row:
    return Row(site.name, lists.site_row(site), Selection(site=site.name))


def _target_row(target: "Target") -> Row:
    text = f"{target.action}: {target.query}\n{target.why}"
    return Row(target.query, pages.target_row(target), Selection(full_text=text))


def _piece_rows(piece: "Piece", zone: tzinfo) -> list[Row]:
    works: list[Piece | Refresh] = [piece, *piece.refreshes]
    return [
        Row((work.subject, work.claimed_at), cells, Selection(job_id=work.job_id))
        for work, cells in zip(works, pages.piece_rows(piece, zone), strict=True)
    ]
