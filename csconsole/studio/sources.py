"""Finds and reads a subject's sources. Only the config can open a local file to it."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from glob import escape, glob
from itertools import chain
from pathlib import Path
from textwrap import wrap
from typing import Any

from csconsole import Job, PermanentError, WebSearch
from csconsole.errors import nearest
from csconsole.judge.markdown import links
from csconsole.studio.fetching import NotASource, Page
from csconsole.studio.prompts import material
from csconsole.studio.search.subjects import nearest_to, plain
from csconsole.studio.site import Site
from csconsole.text import one_line, redact, without_secrets
from csconsole.text.redaction import HIDDEN

TEXT_FILES = (".md", ".markdown", ".txt", ".html", ".htm", ".pdf")
MOST_FILES = 2000
MOST_URLS = 24
MOST_SOURCES = 8
SOURCE_CHARACTERS = 8000
PASSAGE_CHARACTERS = 1000
SEARCH_ANSWER = "The full addresses alone, one on each line."
GAP = "\n\n[passage left out]\n\n"


def gather(
    job: Job, site: Site, subject: str, asked: Sequence[str] = ()
) -> tuple[list[Page], list[str]]:
    """The brief's sources and the nearest others, no two alike, and why any were left out."""
    named = job.step("sources", _named, site, subject, asked)
    asked_urls = {without_secrets(url): url for url in asked if is_url(url)}
    feeds = _side_by_side(job, "feeds", partial(_entries, site, subject), named["feeds"])
    entries = {url: about for feed in feeds for url, about in feed.get("entries", [])}
    urls = [*asked_urls, *named["urls"], *nearest_to(subject, entries, MOST_SOURCES)]
    if site.settings.web_search:
        urls += _search_the_web(job, site, subject)

    def read(url: str) -> dict[str, Any]:
        return _page(site, subject, asked_urls.get(url, url)) | (
            {"asked": True} if url in asked_urls else {}
        )

    fetched = _side_by_side(job, "pages", read, urls)

    results = [*named["files"], *feeds, *fetched]
    pages = {each["page"]["url"]: Page(**each["page"]) for each in results if "page" in each}
    unlike = {" ".join(plain(page.text)): url for url, page in reversed(pages.items())}
    texts = {url: page.text for url, page in pages.items() if url in unlike.values()}
    left_out = [each["left_out"] for each in results if "left_out" in each]
    left_out += [f"{url} repeats another source." for url in pages if url not in texts]
    first = {each["page"]["url"] for each in results if each.get("asked")}
    best = sorted(nearest_to(subject, texts), key=lambda url: url not in first)
    return [pages[url] for url in best[:MOST_SOURCES]], left_out


def asked_files(site: Site, asked: Sequence[str]) -> list[str]:
    """A brief may come from a webhook, so it can name only files that the config names already."""
    if len(asked) > MOST_SOURCES:
        raise PermanentError(
            f"The brief has {len(asked)} sources, and an article reads {MOST_SOURCES}. Name fewer."
        )
    if not (names := [source for source in asked if not is_url(source)]):
        return []
    own = [source for source in site.settings.sources if not is_url(source)]
    known = {site.path(file).resolve(): file for source in own for file in files_of(site, source)}
    folders = [site.config.folder, *filter(Path.is_dir, map(site.path, own))]
    files = []
    for name in names:
        places = (Path(os.path.realpath(folder / name.replace("\0", ""))) for folder in folders)
        if not (file := next(filter(None, map(known.get, places)), None)):
            raise PermanentError(
                f'The brief\'s source "{one_line(name, 80)}" is neither a URL nor a file within '
                f"the site's `sources`. {nearest(name, known.values())}"
            )
        files.append(file)
    return files


def is_url(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def files_of(site: Site, source: str) -> list[str]:
    """The text files that a folder or a pattern stands for. Anything else stands for itself."""
    path = site.path(source)
    if path.is_file():
        return [source]
    pattern = f"{escape(source.rstrip('/'))}/**/*" if path.is_dir() else source
    if pattern.startswith("~"):
        pattern = str(site.path(pattern))
    found = glob(pattern, root_dir=site.config.folder, recursive=True)  # noqa: PTH207
    return sorted(file for file in found if file.lower().endswith(TEXT_FILES)) or [source]


def passages(text: str, subject: str) -> str:
    """A text that is too long, cut down to its parts that are nearest to the subject."""
    if len(text) <= SOURCE_CHARACTERS:
        return text
    parts = [""]
    for line in text.splitlines():
        for piece in wrap(line, PASSAGE_CHARACTERS) if len(line) > PASSAGE_CHARACTERS else [line]:
            if len(parts[-1]) + len(piece) > PASSAGE_CHARACTERS:
                parts.append("")
            parts[-1] += f"{piece}\n"
    kept = nearest_to(subject, dict(enumerate(parts)), SOURCE_CHARACTERS // PASSAGE_CHARACTERS)
    return "".join(
        (GAP if place > 0 and place - 1 not in kept else "") + parts[place]
        for place in sorted(kept)
    ).strip()


def _named(site: Site, subject: str, asked: Sequence[str]) -> dict[str, Any]:
    """What the config names. Files are read here, since only their text tells which are near."""
    sources = site.settings.sources
    paths = (file for source in sources if not is_url(source) for file in files_of(site, source))
    pages, left_out, first = {}, [], asked_files(site, asked)
    for path in list(dict.fromkeys([*first, *paths]))[:MOST_FILES]:
        try:
            pages[path] = _cut(site.fetcher.read_file(path), subject)
        except NotASource as refusal:
            left_out.append({"left_out": str(refusal)})
    # Of files with as many of its words, those that have them in the name or title come first.
    texts = {path: each["page"]["text"] for path, each in pages.items()}
    by_title = nearest_to(subject, {path: f"{path} {text[:200]}" for path, text in texts.items()})
    near = nearest_to(subject, {path: texts[path] for path in by_title}, MOST_SOURCES)
    return {
        "files": [
            *(pages[path] | {"asked": True} for path in first if path in pages),
            *(pages[path] for path in near if path not in first),
            *left_out[:MOST_SOURCES],
        ],
        "urls": nearest_to(
            subject, {without_secrets(url): url for url in sources if is_url(url)}, MOST_URLS
        ),
        "feeds": [without_secrets(url) for url in site.settings.feeds],
    }


def _search_the_web(job: Job, site: Site, subject: str) -> list[str]:
    """Search in a separate conversation, so that no private source can leak into a query."""
    # No schema: search results come with citations, which the API refuses beside a schema.
    answer: str | None = job.agent(
        "search",
        role=site.researcher,
        system=site.prompts["search"],
        prompt=material("search", subject=subject, answer=SEARCH_ANSWER),
        tools=[WebSearch(max_uses=3)],
        max_turns=3,
        optional=True,
    )
    return addresses_in(answer or "")[:MOST_SOURCES]


def addresses_in(answer: str) -> list[str]:
    """The addresses that a search gave, in order, whatever it wrote around them."""
    found = links(re.sub('[`"]', " ", answer))
    return sorted(filter(is_url, found), key=answer.find)


def _side_by_side(
    job: Job, name: str, read: Callable[[str], dict[str, Any]], urls: list[str]
) -> list[dict[str, Any]]:
    """A source that refuses, or stays down through its attempts, is left out with the reason."""

    def read_or_explain(url: str) -> dict[str, Any]:
        try:
            return read(url)
        except NotASource as refusal:
            return {"left_out": str(refusal)}

    def fetch(child: Job, url: str) -> dict[str, Any]:
        unreachable = {"left_out": str(NotASource(url, "it could not be reached"))}
        return child.step("fetch", read_or_explain, url, optional=True) or unreachable

    return job.map(name, fetch, dict.fromkeys(urls)) if urls else []


def _page(site: Site, subject: str, url: str) -> dict[str, Any]:
    return _cut(site.fetcher.read(_with_secrets(site, url)), subject)


def _entries(site: Site, subject: str, url: str) -> dict[str, Any]:
    entries = site.fetcher.read_feed(_with_secrets(site, url))
    about = {without_secrets(entry.url): f"{entry.title} {entry.summary}" for entry in entries}
    return {"entries": [(url, about[url]) for url in nearest_to(subject, about, MOST_SOURCES)]}


def _with_secrets(site: Site, stored: str) -> str:
    """The configured address behind a stored one, whose token was hidden when it was stored."""
    named = (*site.settings.sources, *site.settings.feeds)
    if HIDDEN not in stored:
        return stored
    # What counts as a secret may have changed since the step was stored.
    shape = re.compile(".+".join(map(re.escape, stored.split(HIDDEN))))
    same = (url for hide in (without_secrets, redact) for url in named if hide(url) == stored)
    alike = (url for url in named if redact(url) != url and shape.fullmatch(url))
    return next(chain(same, alike), stored)


def _cut(page: Page, subject: str) -> dict[str, Any]:
    return {
        "page": asdict(Page(without_secrets(page.url), page.title, passages(page.text, subject)))
    }
