"""The steps that note what became of an article. A redone job may hold a text that is not live."""

from contextlib import suppress

from csconsole import Job
from csconsole.studio import planning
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


def record_live(job: Job, site: Site, subject: str, title: str, published: Record) -> str:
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
    return title
