"""The steps that note what became of an article. A redone job may hold a text that is not live."""

from contextlib import suppress

from csconsole import Job
from csconsole.store import site_searches as queries
from csconsole.store.sql import Sql
from csconsole.studio import planning
from csconsole.studio.finishing import Choices
from csconsole.studio.linking import list_dead_links
from csconsole.studio.publishing import Record
from csconsole.studio.search import Piece
from csconsole.studio.site import Site


def published_piece(site: Site, subject: str) -> Piece | None:
    with site.search() as search:
        pieces = search.pieces()
    return next((each for each in pieces if each.subject == subject and each.published_at), None)


def record_draft(job: Job, site: Site, subject: str, title: str) -> None:
    if not published_piece(site, subject):
        planning.record(job, site, subject, title=title)


def record_image(job: Job, site: Site, subject: str, file: str | None) -> None:
    """A reviewer's choice counts as used while it waits. Safe to repeat, so it needs no step."""

    def note(sql: Sql, pieces: list[Piece]) -> None:
        if any(each.job_id == job.id and not each.published_at for each in pieces):
            queries.change_piece(sql, site.name, subject, {"image": file})

    with site.search() as search:
        search.with_pieces(note)


def record_live(
    job: Job, site: Site, subject: str, title: str, published: Record, choices: Choices
) -> str:
    """Record the article as published, and return its live title, which a redo may not have."""
    url = published.url
    if published.article:
        title = published.article.title
    elif earlier := published_piece(site, subject):
        title = earlier.title or title
    # The article is out, so a destination that cannot list its posts just now fails no job.
    with suppress(Exception):
        title = next((post.title for post in site.destination().posts() if post.url == url), title)
    planning.record(job, site, subject, title=title, url=url, published=True)
    if choices.images and published.article and not job.dry_run:  # A reviewer may have changed it.
        image = {"image": choices.file_of(published.article.image)}
        with site.search() as search:
            search.with_pieces(lambda sql, _: queries.change_piece(sql, site.name, subject, image))
    list_dead_links(site)
    return title
