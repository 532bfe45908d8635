"""Follows a URL to its content, minding robots.txt at every hop, and reads a site's sitemap."""

import time
import zlib
from collections.abc import Collection
from dataclasses import replace
from gzip import GzipFile
from io import BytesIO
from urllib.parse import urljoin, urlsplit

import httpx2
from lxml import etree
from protego import Protego

from csconsole.errors import TransientError
from csconsole.llm.failures import retry_after_in
from csconsole.studio.fetching.download import AGENT, Reply, download, web_url
from csconsole.studio.fetching.readings import CHALLENGE, NotASource, too_big
from csconsole.text import one_line

MOST_REDIRECTS = 5
ROBOTS_BYTES = 512 * 1024
MOST_SITEMAPS = 20
SITEMAPS = ("sitemap.xml", "sitemap.xml.gz")


class Web:
    def __init__(
        self, allow_private: bool | Collection[str], seconds: float, most_bytes: int
    ) -> None:
        self._allow_private = allow_private
        self._seconds = seconds
        self._most_bytes = most_bytes
        self._robots: dict[httpx2.URL, Protego] = {}

    def get(self, address: str) -> Reply:
        deadline = time.monotonic() + self._seconds
        reply = self._follow(web_url(address), deadline, for_robots=False)
        response, url = reply.response, str(reply.url)
        _raise_if_unavailable(reply)
        if response.status_code not in (200, 203):
            raise NotASource(url, f"it answered {response.status_code} {response.reason_phrase}")
        if reply.body.startswith(b"\x1f\x8b") and not reply.cut_short:  # a file such as feed.xml.gz
            try:
                body = GzipFile(fileobj=BytesIO(reply.body)).read(self._most_bytes + 1)
            except (OSError, EOFError, zlib.error):
                raise NotASource(url, "its compression is broken") from None
            reply = replace(reply, body=body, cut_short=len(body) > self._most_bytes)
        if reply.cut_short:
            raise too_big(url, self._most_bytes)
        return reply

    def _follow(self, start: httpx2.URL, deadline: float, *, for_robots: bool) -> Reply:
        url, most_bytes = start, ROBOTS_BYTES if for_robots else self._most_bytes
        for _ in range(MOST_REDIRECTS + 1):
            if not for_robots and not self._rules(url, deadline).can_fetch(str(url), AGENT):
                raise NotASource(str(url), "robots.txt does not allow it")
            reply = download(url, self._allow_private, deadline, most_bytes)
            if not reply.response.has_redirect_location:
                return reply
            url = web_url(reply.response.headers["location"], url)
        raise NotASource(str(start), f"it redirects more than {MOST_REDIRECTS} times")

    def _rules(self, url: httpx2.URL, deadline: float) -> Protego:
        """As RFC 9309 has it: no robots.txt allows everything, and one that fails, nothing."""
        place = url.join("/robots.txt")
        if place not in self._robots:
            try:
                reply = self._follow(place, deadline, for_robots=True)
                _raise_if_unavailable(reply)
            except NotASource as refusal:
                raise NotASource(str(url), refusal.reason) from None
            text = reply.body.decode("utf-8-sig", errors="replace")
            self._robots[place] = Protego.parse(text if reply.response.is_success else "")
        return self._robots[place]


def _raise_if_unavailable(reply: Reply) -> None:
    """A 429 or 503 may be gone later, unless it is a challenge."""
    response = reply.response
    if response.headers.get("cf-mitigated") == "challenge":
        raise NotASource(str(reply.url), CHALLENGE)
    if response.status_code in (408, 429) or response.is_server_error:
        raise TransientError(
            one_line(f"{reply.url} answered {response.status_code} {response.reason_phrase}."),
            retry_after=retry_after_in(response.headers),
        )


def listed_paths(web: Web, site_url: str) -> list[str] | None:
    """The path of each page in the site's sitemap, or None if it has none that can be read whole.

    Only paths are taken from it, so it can send no request or link to another host.
    """
    found = (_paths_from(web, f"{site_url.rstrip('/')}/{name}") for name in SITEMAPS)
    return next((paths for paths in found if paths is not None), None)


def _paths_from(web: Web, first: str) -> list[str] | None:
    waiting, paths = [first], []
    parser = etree.XMLParser(resolve_entities=False)
    for url in waiting:
        try:
            root = etree.fromstring(web.get(url).body.lstrip(), parser)
            found = [
                urlsplit((place.text or "").strip()).path for place in root.iterfind("*/{*}loc")
            ]
        except (NotASource, etree.XMLSyntaxError, ValueError):
            return None
        found = [f"/{path.lstrip('/')}" for path in found]
        kind = etree.QName(root).localname
        if kind == "urlset":
            paths += found
        elif kind == "sitemapindex" and len(waiting) + len(found) <= MOST_SITEMAPS:
            waiting += [urljoin(first, path) for path in found]
        else:
            return None
    return paths
