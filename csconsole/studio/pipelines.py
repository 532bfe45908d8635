"""The studio's pipelines. They use nothing of the engine but `Job`, so copy them freely."""

from dataclasses import replace
from functools import partial
from typing import Any

from csconsole import Job, PermanentError, pipeline
from csconsole.studio import (
    finishing,
    linking,
    overlap,
    planning,
    recording,
    refreshing,
    reviewed_article,
)
from csconsole.studio.brief import Brief, Items, Moment, Notes
from csconsole.studio.publish_times import in_words, require_its_time, wait_for_its_time
from csconsole.studio.publishing import Article, publish, republish
from csconsole.studio.research import research
from csconsole.studio.site import Site, check_config, check_site
from csconsole.studio.site_settings import Subject
from csconsole.studio.writing import optimise, write

__all__ = ["article", "check_config", "check_site", "cycle", "improve", "retitle"]


@pipeline(name="studio.cycle")
def cycle(job: Job) -> list[dict[str, Any]]:
    """Measure, learn, pick what to write or refresh next, and start a job for each."""
    site = Site.of(job)
    pulls = site.settings.search_console and not job.dry_run
    measured = pulls and job.step("measure", planning.measure, site, optional=True)

    titles = job.step("titles", planning.titles, site)
    job.remember("remember", {planning.TITLES_KEY: titles})
    picked = job.step("pick", planning.pick, job, site, titles)

    # A key is unique for ever, so even two cycles at once start one job for a subject.
    jobs = {
        subject: job.enqueue(f"article {number}", article, {"subject": subject}, key=subject)
        for number, subject in enumerate((target["subject"] for target in picked), 1)
    }
    if jobs and not job.dry_run:
        job.step("assign", planning.assign, site, jobs)

    refreshes = []
    if site.settings.refreshes_per_cycle:
        refreshes = job.step("pick refreshes", refreshing.pick, job, site, titles)
    for number, target in enumerate(refreshes, 1):
        refresh = retitle if target["action"] == "retitle" else improve
        input = {"subject": target["subject"], "query": target["query"]}
        if started := job.enqueue(f"refresh {number}", refresh, input, key=target.pop("key")):
            target["job"] = started
    if refreshes and not job.dry_run:
        job.step("assign refreshes", refreshing.assign, site, refreshes)

    # The articles are under way. Failing now is what tells the operator.
    if pulls and not measured:
        raise PermanentError(
            "Search Console could not be read, so this cycle went by older data. "
            f'`csconsole show {job.id}` has the cause under "measure". The next cycle tries again.'
        )
    if job.dry_run:  # it started no job
        return [*picked, *refreshes]
    return [*(target | {"job": jobs[target["subject"]]} for target in picked), *refreshes]


@pipeline(name="studio.article")
def article(
    job: Job,
    subject: Subject,
    notes: Notes | None = None,
    keywords: Items | None = None,
    sources: Items | None = None,
    publish_at: Moment | None = None,
) -> dict[str, Any]:
    """Research, write, optimise and publish one subject."""
    site, brief = Site.of(job), Brief.given(subject, notes, keywords, sources)
    site.require_roles()
    if (found := job.step("claim", planning.claim, job, site, brief)) is None:
        return {"url": None, "not_published": "The site has this subject, live or in the works."}
    ground = planning.Groundwork(**found)
    nearest = overlap.nearest_pages(job, site, subject) if ground.has_rivals else []
    if why_not := overlap.same_subject(job, site, brief, nearest):
        return {"url": None, "not_published": why_not}

    date = publish_at.date().isoformat() if publish_at else ground.today
    brief, choices = replace(brief, queries=tuple(ground.queries), date=date), ground.choices
    facts = research(job, site, brief)
    body = write(job, site, brief, facts)
    draft, images = optimise(job, site, brief, facts, body, ground.related, choices=choices)

    def finish() -> dict[str, Any]:
        live = refreshing.live_article(site, subject)
        return finishing.finish(job, site, subject, draft, choices, images, live)

    def file_the_draft() -> bool:
        overlap.require_new_text(job, site, subject, body)
        recording.record_draft(job, site, subject, draft.title)
        return not site.settings.auto_publish

    if choices:
        draft = Article(**draft.model_dump() | job.step("finish", finish))
    # Decided in a step, so that a later change of auto_publish cannot skip a reviewer's edits.
    if needs_review := job.step("draft", file_the_draft):
        piece = recording.published_piece(site, subject)
        live_at = piece.url if piece else None
        when = in_words(site, publish_at)
        context = reviewed_article.evidence(site, brief, draft, facts, nearest, live_at, when)
        draft = reviewed_article.reviewed(job, draft, context, choices)
        if choices.images:
            recording.record_image(job, site, subject, choices.file_of(draft.image))

    wait_for_its_time(job, site, subject, publish_at)
    published = publish(
        job,
        site.destination(),
        _as_it_goes_out(site, draft),
        others=partial(refreshing.records, site, subject, besides=job.id),
        on_undone=lambda url: linking.list_dead_links(site, retracting=(job.id, url)),
        before_sending=partial(require_its_time, job, site, subject, publish_at),
    )
    if published.veto:
        return {"title": draft.title, "url": None, "not_published": published.veto}
    live = job.step(
        "record", recording.record_live, job, site, subject, draft.title, published, choices
    )
    return {"title": live, "url": published.url, "reviewed": needs_review}


# These are two pipelines because the kill switch expects one pipeline's jobs to cost alike.
@pipeline(name="studio.improve")
def improve(job: Job, subject: Subject, query: Subject | None = None) -> dict[str, Any]:
    """Research and write a live piece afresh, so that it does better for a query."""
    return _refresh(job, subject, "improve", query or subject)


@pipeline(name="studio.retitle")
def retitle(job: Job, subject: Subject, query: Subject | None = None) -> dict[str, Any]:
    """Give a live piece a title and description that more searchers will click."""
    return _refresh(job, subject, "retitle", query or subject)


def _refresh(job: Job, subject: str, action: str, query: str) -> dict[str, Any]:
    site = Site.of(job)
    site.require_roles()
    found = job.step("page", refreshing.open_piece, job, site, subject, action, query)
    if isinstance(found, str):
        return {"url": None, "not_published": found}
    piece = refreshing.LivePiece(**found)
    old, url = piece.article, piece.place.url
    now = {"title": old.title, "description": old.description, "queries": piece.queries}
    brief = Brief(subject, date=piece.today, target=query)

    # Only a body that is on record has passed the checks, and can stay as it is.
    if action == "retitle" and piece.is_on_record:
        facts, (draft, _) = [], optimise(job, site, brief, [], old.body, [], now)
        draft = draft.model_copy(update={"with_images": old.with_images})
    else:
        facts = research(job, site, brief, piece.queries)
        body = write(job, site, brief, facts, now | {"text": old.body})
        draft, _ = optimise(job, site, brief, facts, body, piece.related, now)

    def file_the_draft() -> bool:
        if facts:
            overlap.require_new_text(job, site, subject, draft.body)
        return not site.settings.auto_publish

    if needs_review := job.step("draft", file_the_draft):
        context = reviewed_article.change(old, draft, piece.queries)
        context += (
            f"\n\n{reviewed_article.evidence(site, brief, draft, facts, live_at=url)}"
            if facts
            else ""
        )
        draft = reviewed_article.reviewed(job, draft, context)

    published = republish(
        job,
        site.destination(),
        piece.place,
        _as_it_goes_out(site, draft.filed_as(old)),
        others=partial(refreshing.records, site, subject, besides=job.id),
        before=old if piece.is_on_record else None,
        on_undone=partial(planning.record, job, site, subject, title=old.title),
    )
    if published.veto or not published.article:
        return {"title": draft.title, "url": None, "not_published": published.veto}
    job.step("record", refreshing.record_live, job, site, subject, published.article.title)
    return {"title": published.article.title, "url": published.url, "reviewed": needs_review}


def _as_it_goes_out(site: Site, draft: Article) -> Article:
    draft = draft.model_copy(update={"front_matter": site.settings.front_matter})
    return linking.without_dead_links(site, draft)
