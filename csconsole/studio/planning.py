"""The steps that keep the studio's record: what a site has, what is next, and who writes it."""

from itertools import chain
from typing import Any

from csconsole import Job
from csconsole.studio.linking import related_pages
from csconsole.studio.site import Site

# In the site's memory: its titles when the last cycle looked, for screens that contact nothing.
TITLES_KEY = "studio.titles"


def measure(site: Site) -> str:
    """Pull from Search Console. An import also measures every piece that has settled."""
    account = site.settings.search_console
    assert account
    with site.search() as search:
        return str(search.pull(site.path(account.key_file), account.property))


def titles(site: Site) -> list[str]:
    return [post.title for post in site.destination().posts()]


def pick(site: Site, titles: list[str]) -> list[dict[str, str]]:
    """The best targets to write, as learned from earlier pieces, and then the site's topics."""
    with site.search(titles) as search:
        wanted = (target for target in search.targets() if target.action == "write")
        why = {target.query.strip(): target.why for target in wanted}
        subjects = search.unwritten(
            chain(why, site.settings.topics), site.settings.articles_per_cycle
        )
    return [
        {"subject": each, "why": why.get(each, "One of the site's topics.")} for each in subjects
    ]


def assign(site: Site, jobs: dict[str, int]) -> None:
    """Claim each subject for its job now, so that later cycles skip it even if that never runs."""
    with site.search() as search:
        for subject, job_id in jobs.items():
            search.claim(subject, job_id)


def claim(job: Job, site: Site, subject: str) -> list[dict[str, Any]] | None:
    """Take the subject, and return the live pages nearest to it. None if the site has it."""
    posts = site.destination().posts()
    with site.search(post.title for post in posts) as search:
        if not (search.unwritten([subject]) if job.dry_run else search.claim(subject, job.id)):
            return None
    return [page.model_dump() for page in related_pages(site, subject, posts, job.log)]


def record(job: Job, site: Site, subject: str, **facts: Any) -> None:
    if not job.dry_run:
        with site.search() as search:
            search.record(subject, **facts)
