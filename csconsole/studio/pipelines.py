"""The studio's two pipelines. They use nothing of the engine but `Job`, so copy them freely."""

from typing import Any

from csconsole import Job, PermanentError, pipeline
from csconsole.studio import planning, recording, review
from csconsole.studio.publishing import Post, publish
from csconsole.studio.research import research
from csconsole.studio.settings import Subject
from csconsole.studio.site import Site, check_config, check_site
from csconsole.studio.writing import optimise, write

__all__ = ["article", "check_config", "check_site", "cycle"]


@pipeline(name="studio.cycle")
def cycle(job: Job) -> list[dict[str, Any]]:
    """Measure, learn, pick what to write next, and start a job for each article."""
    site = Site.of(job)
    pulls = site.settings.search_console and not job.dry_run
    measured = pulls and job.step("measure", planning.measure, site, optional=True)

    titles = job.step("titles", planning.titles, site)
    job.remember("remember", {planning.TITLES_KEY: titles})
    picked = job.step("pick", planning.pick, site, titles)
    if not picked:
        job.log("Nothing new to write. Add topics, or import newer search data.")

    # A key is unique for ever, so even two cycles at once start one job for a subject.
    jobs = {
        subject: job.enqueue(f"article {number}", article, {"subject": subject}, key=subject)
        for number, subject in enumerate((target["subject"] for target in picked), 1)
    }
    if jobs and not job.dry_run:
        job.step("assign", planning.assign, site, jobs)

    # The articles are under way. Failing now is what tells the operator.
    if pulls and not measured:
        raise PermanentError(
            "Search Console could not be read, so this cycle went by older data. "
            f'`csconsole show {job.id}` has the cause under "measure". The next cycle tries again.'
        )
    if job.dry_run:  # it started no job
        return list(picked)
    return [target | {"job": jobs[target["subject"]]} for target in picked]


@pipeline(name="studio.article")
def article(job: Job, subject: Subject) -> dict[str, Any]:
    """Research, write, optimise and publish one subject."""
    site = Site.of(job)
    site.require_roles()
    related = job.step("claim", planning.claim, job, site, subject)
    if related is None:
        return {"url": None, "not_published": "The site has this subject, live or in the works."}

    facts = research(job, site, subject)
    body = write(job, site, subject, facts)
    draft = optimise(job, site, subject, facts, body, [Post(**page) for page in related])

    def file_the_draft() -> bool:
        recording.record_draft(job, site, subject, draft.title)
        return not site.settings.auto_publish

    # Decided in a step, so that a later change of auto_publish cannot skip a reviewer's edits.
    if needs_review := job.step("draft", file_the_draft):
        context = review.evidence(site, draft, facts)
        draft = review.edited(
            draft, job.review("review", review.as_markdown(draft), context=context, markdown=True)
        )

    published = publish(job, site.destination(), draft)
    if published.veto:
        return {"title": draft.title, "url": None, "not_published": published.veto}
    live = job.step("record", recording.record_live, job, site, subject, draft.title, published.url)
    # An earlier release stored no title in that step.
    return {"title": live or draft.title, "url": published.url, "reviewed": needs_review}
