"""`search`: imports Search Console data, and shows the targets and each piece's results."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from csconsole.cli.arguments import AsJson
from csconsole.cli.opening import open_workspace
from csconsole.cli.printing import draw, say, utc_time, write, write_json_array
from csconsole.pages import studio as pages
from csconsole.pages.blocks import Table
from csconsole.text import describe, excerpt, one_line

if TYPE_CHECKING:
    from csconsole.studio.search import Piece, Refresh
    from csconsole.studio.site_reports import SiteReports

SHOWN_TARGETS = 10
SHOWN_PIECES = 50

SiteName = Annotated[str, typer.Argument(metavar="SITE", help="The NAME of [sites.NAME.studio].")]


def import_export(
    context: typer.Context,
    site: SiteName,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The zip, or its Queries table.")],
) -> None:
    """Read a Search Console export."""
    studio = _open_studio(context)
    say(str(studio.import_export(site, file.expanduser())))
    if site not in studio.sites():
        say(f"No cycle uses them until the config has a [sites.{one_line(site)}.studio] table.")


def targets(context: typer.Context, site: SiteName, in_json: AsJson = False) -> None:
    """Rank what to write, improve or retitle, by the clicks to gain."""

    studio = _open_studio(context)
    if site in studio.sites():
        studio.pieces(site)  # This raises for a wrong table. A site that is down is no error.
        try:
            studio.look_at_destination(site)
        except Exception as error:
            say(f"{describe(error)}\nGoing by the titles that the last cycle saw.")
    found = studio.targets(site)
    if in_json:
        write_json_array(asdict(target) | {"gain": round(target.gain, 1)} for target in found)
        return
    for target in found[:SHOWN_TARGETS]:
        draw(*pages.target_in_full(target))
    if len(found) > SHOWN_TARGETS:
        say(f"These are the first {SHOWN_TARGETS} of {len(found):,}. --json has them all.")
    if not found:
        say(f"No targets. `csconsole search import {one_line(site)} FILE` brings in search data.")
        if topics := studio.topics_left(site):
            say("The next cycles write these topics:")
            write(*map(excerpt, topics[:SHOWN_TARGETS]))


def pieces(context: typer.Context, site: SiteName, in_json: AsJson = False) -> None:
    """List what the studio has written, and the clicks that each piece gained."""
    studio = _open_studio(context)
    found = studio.pieces(site)
    if in_json:
        write_json_array(map(_piece_record, found))
    elif not found:
        say(pages.NO_PIECES)
    else:
        found = pages.due_first(found)
        rows = [
            row for piece in found[:SHOWN_PIECES] for row in pages.piece_rows(piece, studio.zone)
        ]
        draw(Table(pages.PIECES, rows))
        say("Before and after are clicks in 28 days; a result takes that long after publishing.")
        if any(piece.tripped for piece in found[:SHOWN_PIECES]):
            say("* is from a stretch that ended in a trip, and teaches nothing.")
        if len(found) > SHOWN_PIECES:
            say(f"These are the newest {SHOWN_PIECES} of {len(found):,}. --json has them all.")


def _open_studio(context: typer.Context) -> "SiteReports":
    from csconsole.studio.site_reports import SiteReports

    return SiteReports(open_workspace(context))


def _piece_record(piece: "Piece") -> dict[str, Any]:
    return {
        "subject": piece.subject,
        "title": piece.title,
        "url": piece.url,
        **_outcome_record(piece),
        "due_at": utc_time(piece.goes_out_at),
        "tripped": bool(piece.tripped),
        "refreshes": [
            {"action": each.action, "query": each.query, **_outcome_record(each)}
            for each in piece.refreshes
        ],
    }


def _outcome_record(work: "Piece | Refresh") -> dict[str, Any]:
    return {
        "job": work.job_id,
        "state": work.state,
        "published_at": utc_time(work.published_at),
        "clicks_before": work.clicks_before,
        "clicks_after": work.clicks_after,
    }
