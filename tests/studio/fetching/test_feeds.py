import gzip
import json
from dataclasses import astuple

import pytest

HOME, OWN, OTHER = "https://mill.example", "https://mill.example/oats", "https://mill.example/me"
RSS = f'<rss version="2.0"><channel><link>{HOME}/</link><item>%s</item></channel></rss>'
ATOM = '<feed xmlns="http://www.w3.org/2005/Atom" xml:base="https://mill.example/"><entry>%s</entry></feed>'


@pytest.mark.parametrize(
    ("feed", "link"),
    [
        (RSS % f"<link>{OWN}</link><author><name>M</name><link>{OTHER}</link></author>", OWN),
        (RSS % f"<author><link>{OTHER}</link></author><link>{OWN}</link>", OWN),
        (RSS % f"<author><link>{OTHER}</link></author><guid>{OWN}</guid>", OWN),
        (RSS % f"<author><link>{OTHER}</link></author>", None),
        (
            RSS % f"<link>{OWN}?a=1&b=2</link><author><link>{OTHER}</link></author>",
            f"{OWN}?a=1&b=2",
        ),
        (RSS % f"<link>{OWN}</link><series><link>{OTHER}</link></series>", OWN),
        (RSS % f"<guid>{OTHER}</guid><link>{OWN}</link>", OWN),
        (RSS % f"<link>{HOME}</link><guid>{OWN}</guid>", OWN),
        (RSS % f'<link/><guid isPermaLink="true">{OWN}</guid>', OWN),
        (RSS % f'<guid isPermaLink="false">{OWN}</guid>', None),
        (RSS % "<guid>4711</guid>", None),
        (RSS % f'<enclosure url="{OTHER}.mp3" type="audio/mpeg"/><guid>{OWN}</guid>', OWN),
        (ATOM % f'<author><link href="{OTHER}"/></author><link href="oats"/>', OWN),
        (ATOM % f'<link href="oats"/><link rel="alternate" hreflang="de" href="{OTHER}"/>', OWN),
        (ATOM % f'<link rel="replies" href="{OTHER}"/><link href="/oats"/><id>urn:x:1</id>', OWN),
        (ATOM % f'<source><link href="{OTHER}"/></source><link href="oats"/>', OWN),
    ],
    ids=lambda value: "",
)
def test_an_entry_has_its_own_link_or_is_left_out(site, fetcher, feed, link):
    entries = fetcher.read_feed(site.serve("/feed", feed, content_type="application/xml"))
    assert [entry.url for entry in entries] == ([link] if link else [])


def test_a_feed_is_read_in_the_encoding_that_it_declares(site, fetcher):
    feed = '<?xml version="1.0" encoding="windows-1250"?>' + RSS % (
        f"<title>Šećer</title><link>{OWN}</link>"
    )
    url = site.serve("/feed", feed.encode("cp1250"), content_type="text/xml")
    assert fetcher.read_feed(url)[0].title == "Šećer"


def test_a_json_feed_is_read(site, fetcher):
    items = [
        {"id": "1", "url": "https://a.example/rye", "title": "Rye", "content_html": "<p>Dark</p>"},
        {"id": "https://a.example/oats", "summary": "Rolled"},
        {"id": "3", "url": "file:///notes.md"},
    ]
    feed = json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": items})
    assert [astuple(entry) for entry in fetcher.read_feed(site.serve("/feed", feed))] == [
        ("https://a.example/rye", "Rye", "Dark"),
        ("https://a.example/oats", "", "Rolled"),
    ]


def test_a_gzipped_sitemap_is_read_within_the_size_limit(site, fetcher):
    index = "<sitemapindex><sitemap><loc>/posts.xml.gz</loc></sitemap></sitemapindex>"
    site.serve("/sitemap.xml.gz", gzip.compress(index.encode()))
    posts = b"<urlset><url><loc>https://a.example/rye/</loc></url></urlset>"
    site.serve("/posts.xml.gz", gzip.compress(posts))
    assert fetcher.read_sitemap(site.url) == ["/rye/"]
    site.serve("/posts.xml.gz", gzip.compress(posts + b" " * 6 * 2**20))
    assert fetcher.read_sitemap(site.url) is None
