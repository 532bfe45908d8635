"""Reads which pages a site says that it serves."""

from urllib.parse import urljoin, urlsplit

from lxml import etree

from csconsole.studio.fetching.values import NotASource
from csconsole.studio.fetching.web import Web

MOST_SITEMAPS = 20


def listed_paths(web: Web, site_url: str) -> list[str] | None:
    """The path of each page in the site's sitemap, or None if it has none that can be read whole.

    Only paths are taken from it, so it can send no request or link to another host.
    """
    waiting, paths = [f"{site_url.rstrip('/')}/sitemap.xml"], []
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
            waiting += [urljoin(site_url, path) for path in found]
        else:
            return None
    return paths
