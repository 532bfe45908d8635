"""The steps that keep the studio's record: what a site has, what is next, and who writes it."""

from datetime import datetime
from itertools import chain
from typing import Any

from pydantic import BaseModel

from csconsole import Job
from csconsole.studio.brief import Brief
from csconsole.studio.finishing import Choices, choices_of
from csconsole.studio.linking import related_pages, standing_posts
from csconsole.studio.overlap import rivals
from csconsole.studio.publish_times import TIMES_AHEAD, is_full
from csconsole.studio.publishing import Post
from csconsole.studio.site import Site
from csconsole.studio.sources import asked_files
from csconsole.watch.alarm_kinds import TOPICS

# In the site's memory: its titles when the last cycle looked, for screens that contact nothing.
TITLES_KEY = "studio.titles"
MOST_QUERIES = 8


class Groundwork(BaseModel):
    """The site as an article's job found it."""

    related: list[Post]  # the live pages that it may link to
    has_rivals: bool = False  # pages that could be on its subject
    queries: list[str] = []
    today: str = ""
    choices: Choices = Choices()


def measure(site: Site) -> str:
    """Pull from Search Console. An import also measures every piece that has settled."""
    account = site.settings.search_console
    assert account
    with site.search() as search:
        return str(search.pull(site.path(account.key_file), account.property))


def titles(site: Site) -> list[str]:
    return [post.title for post in site.destination().posts()]


def pick(job: Job, site: Site, titles: list[str]) -> list[dict[str, str]]:
    """The best targets to write, as learned from earlier pieces, and then the site's topics."""
    with site.search(titles) as search:
        if is_full(site, search.pieces()):
            job.log(f"The next {TIMES_AHEAD} times to publish are taken, so no article is started.")
            return []
        wanted = (target for target in search.targets() if target.action == "write")
        why = {target.query.strip(): target.why for target in wanted}
        subjects = search.unwritten(
            chain(why, site.settings.topics), site.settings.articles_per_cycle
        )
        has_run_out = bool(site.settings.articles_per_cycle and not subjects)
        said = (
            f"The cycle of {site.name} found nothing new to write. Add topics, or import newer "
            "search data. With articles_per_cycle = 0 it looks for none."
        )
        if has_run_out:
            job.log(said)
        if not job.dry_run:
            search.set_notice(TOPICS, said if has_run_out else None)
    return [
        {"subject": each, "why": why.get(each, "One of the site's topics.")} for each in subjects
    ]


def assign(site: Site, jobs: dict[str, int]) -> None:
    """Claim each subject for its job now, so that later cycles skip it even if that never runs."""
    with site.search() as search:
        for subject, job_id in jobs.items():
            search.claim(subject, job_id)


def claim(job: Job, site: Site, brief: Brief) -> Groundwork | None:
    """Take the subject, and see what the site has around it. None if a title covers it."""
    subject = brief.subject
    asked_files(site, brief.sources)  # A wrong one is refused before anything is taken or paid.
    posts = standing_posts(site)
    with site.search(post.title for post in posts) as search:
        if not (search.unwritten([subject]) if job.dry_run else search.claim(subject, job.id)):
            return None
        return Groundwork(
            related=related_pages(site, subject, posts, job.log),
            has_rivals=any(rivals(site, search, subject, posts)),
            queries=search.queries_near([subject])[:MOST_QUERIES],
            today=datetime.now(site.config.zone).date().isoformat(),
            choices=choices_of(site, search.pieces()),
        )


def record(job: Job, site: Site, subject: str, **facts: Any) -> None:
    if not job.dry_run:
        with site.search() as search:
            search.record(subject, **facts)
