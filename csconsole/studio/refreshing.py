"""The steps of a refresh: choosing a live piece, reading it, and noting what became of it."""

import json
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from csconsole import Job
from csconsole.studio import planning
from csconsole.studio.linking import list_dead_links, related_pages
from csconsole.studio.publishing import Article, Place, Post, Record, revising
from csconsole.studio.publishing.destinations import CREATE_DRAFT, PUBLISH, can_update
from csconsole.studio.search.subjects import subject as words_of
from csconsole.studio.site import Site
from csconsole.values.step_paths import action_key


class LivePiece(BaseModel):
    """A piece as its refresh found it."""

    place: Place
    article: Article
    is_on_record: bool  # Otherwise the article's body is all that the destination showed.
    queries: list[str]  # the target's, and then those whose words the page lacks
    related: list[Post]
    today: str = ""


def pick(job: Job, site: Site, titles: list[str]) -> list[dict[str, str]]:
    """The best targets to improve or retitle, among the pieces that the studio wrote."""
    if not can_update(site.destination()):
        job.log("Nothing is refreshed, since the destination has no update_post.")
        return []
    with site.search(titles) as search:
        return [
            {"subject": piece.subject, "action": target.action, "query": target.query.strip()}
            | {"why": target.why, "key": f"{piece.subject} #{len(piece.refreshes) + 1}"}
            for piece, target in search.to_refresh(site.settings.refreshes_per_cycle)
        ]


def assign(site: Site, started: list[dict[str, Any]]) -> None:
    with site.search() as search:
        for each in started:
            search.claim_refresh(each["subject"], each["action"], each["query"], each["job"])


def open_piece(job: Job, site: Site, subject: str, action: str, query: str) -> LivePiece | str:
    """The piece, or why it cannot be refreshed."""
    destination = site.destination()
    with site.search() as search:
        piece = next((each for each in search.pieces() if each.subject == subject), None)
        actions = search.actions_on(subject)
        near = search.queries_near([subject, query])
    first = next((row for row in actions if piece and row["job_id"] == piece.job_id), None)
    if not (piece and piece.published_at and first):
        return f'The studio has no live piece on "{subject}". `csconsole search pieces` lists them.'
    if not can_update(destination):
        return "The destination has no update_post."
    drafts = (json.loads(row["result"]) for row in actions if row["path"] == CREATE_DRAFT)
    place = Place(
        key=action_key(first["pipeline"], site.name, first["key"], PUBLISH),
        url=piece.url,
        post_id=next((draft["id"] for draft in drafts), None),
    )
    live = destination.read(place)
    if live is None or live.where.veto:
        return (live and live.where.veto) or revising.GONE
    known = [each for each in records(site, subject, besides=job.id) if each.article]
    record = revising.written_as(live, known) or next(iter(known), None)
    article = (record and record.article) or Article(
        title=piece.title or subject,
        description="",
        slug=subject,
        body=live.text or "",
        language=site.settings.language,
    )
    has = words_of(f"{article.title} {article.body}")
    missed = [each for each in near if each != query and not words_of(each) <= has]
    others = [post for post in destination.posts() if post.url != live.where.url]
    if not job.dry_run:
        assign(site, [{"subject": subject, "action": action, "query": query, "job": job.id}])
    return LivePiece(
        place=place,
        article=article,
        is_on_record=record is not None,
        queries=[query, *missed][: planning.MOST_QUERIES],
        related=related_pages(site, subject, others, job.log),
        today=datetime.now(site.config.zone).date().isoformat(),
    )


def records(site: Site, subject: str, besides: int | None = None) -> list[Record]:
    """What the piece's article and refreshes have published, the newest first."""
    with site.search() as search:
        rows = search.actions_on(subject)
    return [
        Record.model_validate(json.loads(row["result"]) or {})
        for row in rows
        if row["path"] == PUBLISH and row["job_id"] != besides and row["corrected"] != "retracted"
    ]


def live_article(site: Site, subject: str) -> Article | None:
    return next((each.article for each in records(site, subject) if each.article), None)


def record_live(job: Job, site: Site, subject: str, title: str) -> None:
    planning.record(job, site, subject, title=title)
    with site.search() as search:
        search.record_refresh(job.id)
    list_dead_links(site)
