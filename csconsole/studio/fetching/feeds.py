"""Reads an RSS, Atom or JSON feed's entries, each with its own link."""

import html
import json
import re
from io import BytesIO
from typing import Any
from urllib.parse import urlsplit

import feedparser

from csconsole.studio.fetching.readings import Entry, NotASource
from csconsole.text import excerpt

MOST_ENTRIES = 100
NO_FEED = "it is not an RSS, Atom or JSON feed"

# What feedparser would take for an item's link: a link inside a person or a category, an empty
# link, and an id that is no address. No XML parser removes them, as many feeds are not well formed.
_NOT_ITS_LINK = re.compile(
    r"<((?:\w+:)?(?:author|contributor|creator|publisher|owner|category))(?:\s[^<>]*+)?(?<!/)>"
    r"(?:[^<]++|<(?!/?(?:\1|item|entry)\b)){0,100}+</\1\s*>"
    r"|<link\s*+/>|<link>\s*+(?:<!\[CDATA\[\s*+\]\]>\s*+)?</link>"
    r"|<(guid|id)(?:\s[^<>]*+)?>\s*+(?:<!\[CDATA\[)?[^</]*+</\2>"
)


def feed_entries(url: str, text: str) -> list[Entry]:
    if text.lstrip().startswith("{"):
        return _json_entries(url, text)
    headers = {"content-location": url, "content-type": "application/xml; charset=utf-8"}
    # Given bytes or a string, feedparser would try them as the name of a file.
    body = BytesIO(_NOT_ITS_LINK.sub("", text).encode())
    feed = feedparser.parse(body, response_headers=headers)
    if not feed.get("version"):
        raise NotASource(url, NO_FEED)
    entries = []
    for item in feed.entries:
        if link := _own_link(item, feed.feed.get("link", "")):
            title, summary = _plain(item.get("title", "")), _plain(item.get("summary", ""))
            entries.append(Entry(link, title, summary))
    return entries[:MOST_ENTRIES]


def _json_entries(url: str, text: str) -> list[Entry]:
    """As jsonfeed.org defines it. An item's id is often its address."""

    def first(item: dict[str, Any], *names: str) -> str:
        return next((str(item[name]) for name in names if item.get(name)), "")

    try:
        feed = json.loads(text)
        items = [dict(item) for item in feed["items"]] if "jsonfeed" in feed["version"] else None
    except (ValueError, LookupError, TypeError, RecursionError):
        items = None
    if items is None:
        raise NotASource(url, NO_FEED)
    return [
        Entry(
            link,
            _plain(first(item, "title")),
            _plain(first(item, "summary", "content_text", "content_html")),
        )
        for item in items
        if _is_web_link(link := first(item, "url", "external_url", "id"))
    ][:MOST_ENTRIES]


def _own_link(item: Any, home: str) -> str | None:
    """Its first link to a page, or else its permalink. The site's home page is the last resort."""
    pages = [
        link.get("href", "")
        for link in item.get("links", [])
        if link.get("rel") == "alternate" and "html" in link.get("type", "")
    ]
    # Without a link, feedparser gives the guid as the link if it is a permalink.
    named = [*pages, item.get("id", "")] if pages else [item.get("link", "")]
    links = list(filter(_is_web_link, named))
    others = [link for link in links if link.rstrip("/") != home.rstrip("/")]
    return next(iter(others or links), None)


def _is_web_link(link: str) -> bool:
    try:
        return urlsplit(link).scheme in ("http", "https") and link.isprintable()
    except ValueError:
        return False


def _plain(markup: str) -> str:
    return excerpt(html.unescape(re.sub("<[^<>]*>", " ", markup)), 500)
