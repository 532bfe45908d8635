"""Internal links, held to what Hugo really builds."""

from urllib.parse import unquote, urlsplit

import pytest

from tests.studio.publishing.helpers import hugo, write
from tests.support.studio import step
from tests.support.waiting import needs

pytestmark = needs("hugo")


def page(title, more=""):
    return f"---\ntitle: {title}\n{more}\n---\nMine"


PLAIN = {
    "wheat.md": page("Wheat flour"),
    "Old Tins.md": page("Tins"),
    "oats.md": '{"title": "Oats"}\nMine',
}
ODD = {
    "Who's There?!.md": page("Marks"),
    "v2.md": page("Short"),
    "v2.js.md": page("Dots"),
    "čaj & keks.md": page("Accents"),
}
NOT_BUILT = {
    "json.md": '{"title": "JSON draft", "draft": true}\nMine',
    "later/_index.md": page("Section", "cascade:\n  draft: true"),
    "later/child.md": page("Cascaded draft"),
    "parts/index.md": page("Headless", "headless: true"),
    "never.md": page("Never", "_build:\n  render: never"),
    "link.md": page("Only a link", "_build:\n  render: link"),
}
ALL = {"Wheat flour", "Tins", "Oats", "Marks", "Short", "Dots", "Accents"}
SAFE = {"Wheat flour", "Tins", "Oats", "Short"}
LANGUAGES = 'languages = { en.contentDir = "content/en", de.contentDir = "content/de" }'


def build(studio, web, folder="content/posts", config="", without=None):
    """Builds and serves the site. Returns its files by their addresses' paths."""
    site = studio.sandbox.folder / "site"
    write(site / folder, PLAIN | ODD | NOT_BUILT)
    write(site, {"content/de/posts/brot.md": page("Brot")})
    built = {
        f"/{path}".removesuffix("index.html"): text
        for path, text in hugo(site, web.url, config).items()
        if path != without
    }

    def serve(request):
        path = unquote(request.path)
        request.reply(built.get(path, ""), 200 if path in built else 404)

    web.otherwise = serve
    publish = {"to": "folder", "folder": f"site/{folder}"}
    studio.configure(url=web.url, publish=publish, auto_publish=True)
    return built


def offered(studio, built):
    """The titles that an article may link to. Each address must be that very page's."""
    detail = studio.article()
    assert detail.job.status == "done"
    pages = step(detail, "claim").result["related"]
    for each in pages:
        assert built[unquote(urlsplit(each["url"]).path)].startswith(f"<h1>{each['title']}</h1>")
    return {each["title"] for each in pages}


@pytest.mark.parametrize(
    ("folder", "config"),
    [
        ("content/posts", ""),
        ("content/posts", "uglyURLs = true"),
        ("content/en/posts", LANGUAGES),
        ("content/en/posts", f"{LANGUAGES}\ndefaultContentLanguageInSubdir = true"),
    ],
    ids=["plain", "ugly", "languages", "languages in the address"],
)
def test_the_sitemap_gives_each_built_page_and_no_other(studio, web, folder, config):
    built = build(studio, web, folder, config)
    assert offered(studio, built) == ALL
    assert (
        f"[wheat flour]({web.url}/" in next(studio.sandbox.folder.rglob("baking-*.md")).read_text()
    )


@pytest.mark.parametrize("without", [None, "sitemap.xml"])
def test_a_post_that_is_not_deployed_yet_is_not_linked_to(studio, web, without):
    built = build(studio, web, without=without)
    write(studio.sandbox.folder / "site", {"content/posts/new.md": page("New")})
    assert offered(studio, built) == (SAFE if without else ALL)


def test_a_placeholder_address_is_never_contacted_and_gets_only_safe_guesses(studio, web):
    built = build(studio, web)
    studio.configure(url="https://crumb.example")
    assert offered(studio, built) == SAFE


def test_other_permalinks_give_no_link_and_a_hint(studio, web):
    built = build(studio, web, config='permalinks.posts = "/read/:filename/"')
    assert offered(studio, built) == set()
    assert "set publish.permalink" in studio.sandbox.events("log")[0].message


def test_with_the_site_down_the_article_goes_out_without_links(studio, web):
    built = build(studio, web)
    web.serve("/sitemap.xml", "", 503)
    assert offered(studio, built) == set()
    assert "503" in studio.sandbox.events("log")[0].message
