"""Keeps an article from competing with the site's own pages, by its subject or by its text."""

import html
import json
import re
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any
from zlib import crc32

from pydantic import BaseModel

from csconsole import Job, PermanentError
from csconsole.judge.words import wording
from csconsole.store import site_searches as queries
from csconsole.store.sql import Sql
from csconsole.studio.brief import Brief
from csconsole.studio.linking import standing_posts
from csconsole.studio.prompts import material
from csconsole.studio.publishing import Post
from csconsole.studio.search import Piece, SiteSearch
from csconsole.studio.search.nearest import nearest
from csconsole.studio.site import Site
from csconsole.text import excerpt

# A title costs few tokens, so the model is shown a good many.
NEAREST_PAGES, RANKING_PAGES, MOST_WORDINGS = 20, 2, 8
PHRASE_WORDS = 5
# A body repeats a page if that has this share of its phrases.
REPEAT = 0.5
# Of each piece's phrases, those with the lowest hashes are stored, which is a fair sample.
SAMPLE = 128
_NOT_READ = re.compile(r"\]\([^()\s]*\)|https?://\S+|</?(?:a|b|i|em|strong|span|code)\b[^<>]*>")
_SENTENCE_END = re.compile(r"[.!?]\s|\n\s*\n|\n\s*(?:[-*#]|\d+\.)|<[^<>]*>")


class Wordings(BaseModel):
    wordings: list[str]


class Overlap(BaseModel):
    reason: str
    same_as: int | None


def nearest_pages(job: Job, site: Site, subject: str) -> list[Post]:
    """Those that rank for the subject, and then the nearest by their titles."""
    answer = job.ask(
        "reword",
        role=_role(site),
        system=site.prompts["reword"],
        prompt=material("reword", subject=subject),
        schema=Wordings,
    )
    wordings = [excerpt(each, 200) for each in answer.wordings[:MOST_WORDINGS]]

    def find() -> list[dict[str, Any]]:
        posts = standing_posts(site)
        with site.search() as search:
            ranking, pages = rivals(site, search, subject, posts)
        titles = {page: page.title for page in pages}
        near = nearest(subject, titles, site.settings.language, NEAREST_PAGES, wordings)
        return [page.model_dump() for page in dict.fromkeys([*ranking[:RANKING_PAGES], *near])]

    return [Post(**page) for page in job.step("nearest", find)]


def rivals(
    site: Site, search: SiteSearch, subject: str, posts: Sequence[Post]
) -> tuple[list[Post], list[Post]]:
    """The pages that rank for the subject, and all that its article could compete with.

    Of two articles in the works, only the later is compared with the other.
    """
    pieces = search.pieces()
    own = next((piece for piece in pieces if piece.subject == subject and piece.counts), None)
    if own and own.published_at:
        return [], []
    pages = {post.title: Post(title=post.title, url=post.url, live=post.live) for post in posts}
    for piece in pieces:
        is_earlier = not own or (piece.claimed_at, piece.subject) < (own.claimed_at, own.subject)
        if piece.counts and (is_earlier or piece.published_at):
            title = piece.title or piece.subject
            pages.setdefault(title, Post(title=title, url=piece.url or "", live=False))
    if own and own.title:  # Its draft may be at the destination already.
        pages.pop(own.title, None)
    at = {page.url.rstrip("/"): page for page in pages.values()}
    ranking = [
        at.get(url.rstrip("/")) or Post(title=url, url=url)
        for url in search.pages_ranking_for(subject)
        if url.rstrip("/") != site.settings.url.rstrip("/")
    ]
    return ranking, list(pages.values())


def same_subject(job: Job, site: Site, brief: Brief, pages: Sequence[Post]) -> str | None:
    """Why the article is not to be written, if a model takes one of these pages for its subject."""
    if not pages:
        return None
    listed = [
        {"number": number, "title": page.title, "url": page.url}
        for number, page in enumerate(pages, 1)
    ]
    answer = job.ask(
        "overlap",
        role=_role(site),
        system=site.prompts["overlap"],
        prompt=material("overlap", subject=brief.subject, pages=listed, **brief.asked),
        schema=Overlap,
        checks=[partial(names_a_page, pages=len(pages))],
    )
    if not answer.same_as:
        return None
    page = pages[answer.same_as - 1]
    return (
        f'The site has this subject: "{page.title}" ({page.url or "in the works"}). '
        f"{excerpt(answer.reason, 300)} If it differs, enqueue it with notes that say how."
    )


def _role(site: Site) -> str:
    return "router" if "router" in site.config.models else "judge"


def names_a_page(answer: Overlap, pages: int) -> str | None:
    return None if 0 <= (answer.same_as or 0) <= pages else f"same_as is 1 to {pages}, or null."


def require_new_text(job: Job, site: Site, subject: str, body: str) -> None:
    """Fail if the body repeats a live page, or an article that is on its way to the site."""
    own = _phrases(body)
    shares = {url: _share(own, _phrases(text)) for url, text in site.destination().bodies()}

    def compare(sql: Sql, pieces: list[Piece]) -> tuple[float, str]:
        found = dict(shares)
        samples = queries.phrases(sql, site.name)
        for piece in pieces:
            if piece.subject == subject:
                # A person may have moved its live post, which is then the one most like it.
                if piece.published_at and found:
                    found.pop(
                        piece.url if piece.url in found else max(shares, key=shares.__getitem__),
                        None,
                    )
            elif piece.counts and (sample := json.loads(samples.get(piece.subject, "[]"))):
                comparable = {each for each in own if len(sample) < SAMPLE or each <= sample[-1]}
                found[f'the article on "{piece.subject}"'] = _share(comparable, sample)
        share, page = max(((share, page) for page, share in found.items()), default=(0.0, ""))
        if share < REPEAT and not job.dry_run:
            queries.change_piece(
                sql, site.name, subject, {"phrases": json.dumps(sorted(own)[:SAMPLE])}
            )
        return share, page

    with site.search() as search:
        share, page = search.with_pieces(compare)
    if share >= REPEAT:
        raise PermanentError(
            f"The body repeats {page}: {share:.0%} of its phrases are there. Add sources on this "
            f"subject and run `csconsole retry {job.id} --from sources`, or cancel the job."
        )


def _phrases(text: str) -> set[int]:
    """Runs of words within a sentence, so that the order of the sentences counts for nothing."""
    sentences = _SENTENCE_END.split(_NOT_READ.sub("", text))
    return {
        crc32(" ".join(words[start : start + PHRASE_WORDS]).encode())
        for words in (wording(html.unescape(each)).split() for each in sentences)
        for start in range(len(words) - PHRASE_WORDS + 1)
    }


def _share(own: set[int], other: Collection[int]) -> float:
    return len(own.intersection(other)) / len(own) if own else 0.0
