"""Chooses the pages of a site that an article may link to, and finds links that have died."""

import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from urllib.parse import unquote, urljoin, urlsplit

from csconsole import TransientError
from csconsole.store import site_searches as queries
from csconsole.studio.fetching import Fetcher
from csconsole.studio.publishing import Article, Post, Record
from csconsole.studio.publishing.content import FilePost
from csconsole.studio.search import SiteSearch
from csconsole.studio.search.subjects import nearest_to
from csconsole.studio.site import Site
from csconsole.text import count
from csconsole.watch.alarm_kinds import LINKS

MOST_RELATED_PAGES = 20
REQUEST_SECONDS = 10
ASKING_SECONDS = 60
_LINK = re.compile(r"(?<!!)\[([^\[\]]*)\]\(([^()\s]+)\)")
_PLACEHOLDER_HOST = re.compile(r"(^|\.)example(\.com|\.org|\.net)?$")


def related_pages(
    site: Site, subject: str, posts: Sequence[Post], log: Callable[[str], None]
) -> list[Post]:
    """The live pages nearest to the subject.

    An address that the destination reports is trusted. A file's address is a guess, which the site
    must confirm.
    """
    posts = nearest_to(subject, {post: post.title for post in posts})
    files = [post for post in posts if isinstance(post, FilePost) and not post.withheld]
    url = site.settings.url
    host = urlsplit(url).hostname or ""
    if not files or site.config.provider.simulated or _PLACEHOLDER_HOST.search(host):
        live = [Post(title=post.title, url=post.url) for post in posts if post.live]
        return live[:MOST_RELATED_PAGES]

    # The operator named this host, and it may well be the machine that we run on.
    fetcher = Fetcher([host], site.config.folder, seconds=REQUEST_SECONDS)
    try:
        paths = fetcher.read_sitemap(url)
        pages = _answering(fetcher, files) if paths is None else _listed(files, paths, url)
    except TransientError as trouble:
        log(f"The article gets no links to the site's own pages. {trouble}")
        return []
    if not pages:
        log(
            f"The article gets no links to the site's own pages, since {url} shows none of its "
            f"posts at an address like {files[0].url}. If theirs differ, set publish.permalink. "
            "Its robots.txt must also let csconsole in."
        )
    return pages[:MOST_RELATED_PAGES]


def without_dead_links(site: Site, article: Article) -> Article:
    """Its links to posts that have been retracted become plain words."""
    if "](" not in article.body:
        return article
    with site.search() as search:
        dead = _dead_urls(search)
    body = _LINK.sub(lambda link: link[1] if unquote(link[2]) in dead else link[0], article.body)
    return article.model_copy(update={"body": body})


def list_dead_links(site: Site, retracting: tuple[int, str | None] | None = None) -> None:
    """Under Needs you. `retracting` is a job and its post, not yet stored as retracted."""
    with site.search() as search:
        if not (retracting or search.has_notice(LINKS)):
            return
        going, url = retracting or (None, None)
        dead = _dead_urls(search) | {unquote(url or "")}
        live = {row["subject"]: row for row in search.read(queries.live_posts)}
        counted = {
            piece.subject for piece in search.pieces() if piece.counts and piece.job_id != going
        }
        linking = {}
        for subject in filter(counted.__contains__, live):
            record = Record.model_validate(json.loads(live[subject]["result"]) or {})
            body = record.article.body if record.article and not record.veto else ""
            if any(unquote(link[2]) in dead for link in _LINK.finditer(body)):
                linking[live[subject]["job_id"]] = record.url or subject
        ids = " ".join(map(str, linking))
        said = (
            f"`csconsole retry {ids} --from publish` takes the links to retracted posts out of "
            f"{count(len(linking), 'post')}: {', '.join(linking.values())}"
        )
        search.set_notice(LINKS, said if linking else None)


def standing_posts(site: Site) -> list[Post]:
    """The site's posts without the retracted ones, which WordPress keeps as drafts."""
    posts = site.destination().posts()
    with site.search() as search:
        gone = {post.article.title for post in _retracted_posts(search) if post.article}
        gone.update(piece.title for piece in search.pieces() if piece.retracted and piece.title)
    return [post for post in posts if post.live or post.title not in gone]


def _retracted_posts(search: SiteSearch) -> list[Record]:
    rows = search.read(queries.retracted_posts)
    return [Record.model_validate(json.loads(row["result"]) or {}) for row in rows]


def _dead_urls(search: SiteSearch) -> set[str]:
    """A subject that was written anew may have its old address again."""
    live = {piece.url for piece in search.pieces() if piece.published_at}
    return {
        unquote(post.url) for post in _retracted_posts(search) if post.url and post.url not in live
    }


def _listed(files: Sequence[FilePost], paths: Sequence[str], site_url: str) -> list[Post]:
    """Each file that the sitemap has, under the sitemap's spelling of its address."""
    spellings = defaultdict(set)
    for path in paths:
        spellings[_letters(path)].add(path)
    pages = []
    for file in files:
        for guess in (urlsplit(url).path for url in (*file.other_urls, file.url)):
            alike = spellings[_letters(guess)]
            matches = {path for path in alike if unquote(path) == unquote(guess)} or alike
            if len(matches) == 1:
                pages.append(Post(title=file.title, url=urljoin(site_url, min(matches))))
                break
    return pages


def _answering(fetcher: Fetcher, files: Sequence[FilePost]) -> list[Post]:
    """With no sitemap, the site is asked for each of the nearest pages."""
    deadline = time.monotonic() + ASKING_SECONDS
    return [
        Post(title=file.title, url=file.url)
        for file in files[:MOST_RELATED_PAGES]
        if file.live and time.monotonic() < deadline and fetcher.is_served(file.url)
    ]


def _letters(path: str) -> str:
    """A path without what site generators spell in their own ways: case, punctuation, .html."""
    bare = re.sub(r"(/index)?\.html$", "", unquote(path).lower())
    return re.sub(r"[^\w/]|_", "", bare).strip("/")
