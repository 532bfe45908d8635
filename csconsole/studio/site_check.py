"""What `csconsole check` finds out about a site. It changes nothing."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from csconsole.errors import BadInput
from csconsole.studio.fetching import NotASource
from csconsole.studio.finishing import IMAGE_SUFFIXES, pictures_of
from csconsole.studio.site import Site
from csconsole.studio.sources import MOST_FILES, files_of, is_url
from csconsole.text import count, describe, one_line


@dataclass(frozen=True)
class SiteCheck:
    site: str
    what: str
    ok: bool
    detail: str


def check_site(site: Site) -> list[SiteCheck]:
    def outcome(test: tuple[str, Callable[[], str]]) -> SiteCheck:
        what, run = test
        try:
            return SiteCheck(site.name, what, True, one_line(run()))
        except NotASource as refusal:
            return SiteCheck(site.name, what, False, str(refusal))
        except Exception as error:  # a user's own destination may raise anything
            return SiteCheck(site.name, what, False, describe(error))

    settings = site.settings
    tests: list[tuple[str, Callable[[], str]]] = [
        ("studio", partial(_can_write, site)),
        *(("source", partial(_source, site, source)) for source in settings.sources),
        *(("feed", partial(_feed, site, url)) for url in settings.feeds),
        ("publish", partial(_publish, site)),
    ]
    if settings.images:
        tests.append(("images", partial(_images, site)))
    if settings.search_console:
        tests.append(("search", partial(_search_console, site)))
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(outcome, tests))


def _can_write(site: Site) -> str:
    settings = site.settings
    site.require_roles()
    named = {
        each
        for source in settings.sources
        for each in ([source] if is_url(source) else files_of(site, source))
    }
    if len(named) < settings.min_sources and not (settings.feeds or settings.web_search):
        raise BadInput(
            f"It names {count(len(named), 'source')}, and min_sources is {settings.min_sources}. "
            "Add sources or feeds, or set web_search = true."
        )
    fate = "are published unattended" if settings.auto_publish else "wait for review"
    return f"{count(len(settings.topics), 'topic')}; articles {fate}."


def _source(site: Site, source: str) -> str:
    if is_url(source):
        return f"{source} has {count(len(site.fetcher.read(source).text.split()), 'word')}."
    files, refusals = files_of(site, source), []
    if len(files) > MOST_FILES:
        raise BadInput(f"{source} is over {MOST_FILES:,} files, which is all that research reads.")
    for file in files:
        try:
            site.fetcher.read_file(file)
        except NotASource as refusal:
            refusals.append(refusal)
    if len(refusals) == len(files):
        raise refusals[0]
    usable = f"{source}: {count(len(files) - len(refusals), 'file')} to read."
    return f"{usable} {len(refusals)} left out, as in: {refusals[0]}" if refusals else usable


def _feed(site: Site, url: str) -> str:
    if not (entries := site.fetcher.read_feed(url)):
        raise NotASource(url, "the feed has no entries")
    return f"{url} lists {count(len(entries), 'page')}."


def _publish(site: Site) -> str:
    diverted = site.settings.publish not in (None, site.publish)
    checked = site.destination().check()
    return f"Simulated, so articles go to a folder. {checked}" if diverted else checked


def _images(site: Site) -> str:
    if not (pictures := pictures_of(site)):
        raise BadInput(f"{site.settings.images} has no {', '.join(IMAGE_SUFFIXES)} file. Add some.")
    captioned = sum(bool(each.caption) for each in pictures.values())
    return (
        f"{count(len(pictures), 'image')}, {captioned:,} with a caption. "
        "One with no caption is chosen by its file's name alone."
    )


def _search_console(site: Site) -> str:
    from csconsole.studio.search import api

    account = site.settings.search_console
    assert account
    export = api.pull(site.path(account.key_file), account.property, time.time())
    return f"Search Console has {len(export.rows):,} queries for {account.property}."
