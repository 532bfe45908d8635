import pytest

from csconsole.studio.fetching import Entry, NotASource, Page
from tests.support.files import pdf
from tests.support.servers.website import PROSE, article

SERBIAN = "Đorđe peče hleb u Čačku, a šećer ne stavlja. " * 8
FEED = """<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>
<item><title>Rye &amp; spelt</title><link>/rye</link>
<description>&lt;b&gt;Dark&lt;/b&gt; bread</description>
<pubDate>Tue, 01 Dec 2026 10:00:00 GMT</pubDate></item>
<item><title>A file</title><link>file:///notes.txt</link></item>
<item><title>No link</title></item>
<item><link>https://a.example/b</link></item>
</channel></rss>"""


def test_a_page_is_its_title_and_text_without_readers_comments(site, fetcher):
    comments = '<div id="comments"><p>Buy cheap watches from my shop, says a reader.</p></div>'
    page = fetcher.read(site.serve("/", article(after=comments)))
    assert (page.title, page.text) == ("Sourdough", f"Sourdough\n{PROSE}")


@pytest.mark.parametrize(
    ("encoding", "content_type"),
    [("cp1250", "text/html; charset=windows-1250"), ("utf-8", "text/html; charset=nonsense")],
)
def test_a_page_is_read_in_its_encoding(site, fetcher, encoding, content_type):
    url = site.serve("/", article(text=SERBIAN).encode(encoding), content_type=content_type)
    assert SERBIAN.strip() in fetcher.read(url).text


@pytest.mark.parametrize(
    ("words", "encoding", "content_type", "meta"),
    [
        ("The miller’s “fine” flour – €7.", "cp1252", "text/html; charset=iso-8859-1", ""),
        ("The miller’s flour is €7.", "cp1252", "text/plain; charset=us-ascii", ""),
        ("Šećer košta 7 €.", "cp1250", "text/html", '<meta charset="x-cp1250">'),
        ("Šećer košta 7 €.", "utf-8-sig", "text/html; charset=iso-8859-1", ""),
        ("Šećer košta 7 €.", "utf-16", "text/html", ""),
        ("小麦粉は①です。", "cp932", "text/html; charset=shift_jis", ""),
    ],
)
def test_a_charset_means_what_it_means_to_a_browser(
    site, fetcher, tmp_path, words, encoding, content_type, meta
):
    data = article(text=f"{PROSE} {words}").replace("<head>", f"<head>{meta}").encode(encoding)
    assert words in fetcher.read(site.serve("/", data, content_type=content_type)).text
    if content_type == "text/html":
        (tmp_path / "saved.html").write_bytes(data)
        assert words in fetcher.read_file("saved.html").text


@pytest.mark.parametrize(
    ("page", "reason"),
    [
        (article("Just a moment..."), "challenge page"),
        (article("a.example", f"Verify you are human. {PROSE}"), "challenge page"),
        (article("Page not found – Blog"), "error page"),
        (article("404"), "error page"),
        (article("Страница није пронађена"), "error page"),
        ('<html><body><div id="app"></div></body></html>', "empty"),
        ("", "empty"),
        (article(after="<br>" * 50_000), "too big"),
    ],
    ids=lambda value: value[:12] if len(value) < 20 else "",
)
def test_what_is_no_source_even_with_a_200(site, fetcher, page, reason):
    with pytest.raises(NotASource, match=reason):
        fetcher.read(site.serve("/", page))


@pytest.mark.parametrize(
    "page",
    [article("Fixing 404 Not Found", f"Enable JavaScript. {PROSE * 6}"), article("500 loaves")],
)
def test_an_article_that_only_sounds_like_an_error_is_a_source(site, fetcher, page):
    assert PROSE in fetcher.read(site.serve("/", page)).text


def test_plain_text_is_a_source_and_an_archive_is_not(site, fetcher):
    url = site.serve("/a", f"Notes\x1b\n{PROSE}", content_type="text/plain")
    assert fetcher.read(url) == Page(url, "Notes\ufffd", f"Notes\ufffd\n{PROSE}")
    with pytest.raises(NotASource, match="application/zip"):
        fetcher.read(site.serve("/b", PROSE, content_type="application/zip"))


def test_a_pdf_is_read_from_the_web_and_from_a_file(site, fetcher, tmp_path):
    (tmp_path / "a.PDF").write_bytes(data := pdf("Rye bread\nIt rises slowly.", PROSE))
    url = site.serve("/a", data, content_type="application/octet-stream")
    for page in (fetcher.read(url), fetcher.read_file("a.PDF")):
        assert page.title == "Rye bread"
        assert page.text.split() == f"Rye bread It rises slowly. {PROSE}".split()
    for bad, why in [(pdf(""), "empty"), (data[:300], "damaged"), (pdf(*"A" * 201), "200 pages")]:
        with pytest.raises(NotASource, match=why):
            fetcher.read(site.serve("/b", bad, content_type="application/pdf"))


def test_a_feed_gives_only_web_links(site, fetcher):
    assert fetcher.read_feed(site.serve("/feed", FEED, content_type="application/rss+xml")) == [
        Entry(f"{site.url}/rye", "Rye & spelt", "Dark bread"),
        Entry("https://a.example/b", "", ""),
    ]


def test_a_feed_that_is_the_name_of_a_file_opens_nothing(site, fetcher, tmp_path):
    (tmp_path / "feed.xml").write_text(FEED)
    for body in (str(tmp_path / "feed.xml"), article(), ""):
        with pytest.raises(NotASource, match="not an RSS, Atom or JSON feed"):
            fetcher.read_feed(site.serve("/feed", body))


def test_a_file_is_read_from_the_config_folder_as_windows_saves_it(fetcher, tmp_path):
    (tmp_path / "a.md").write_text(f"# Notes\r\n{PROSE}\r\n", encoding="utf-8-sig")
    (tmp_path / "b.HTML").write_text(article())
    assert fetcher.read_file("a.md") == Page("file:a.md", "Notes", f"# Notes\n{PROSE}")
    assert fetcher.read_file("b.HTML").text == f"Sourdough\n{PROSE}"


@pytest.mark.parametrize(
    ("head", "title"),
    [
        ('---\ndate: 2020-01-02\ntitle: "Rye: a loaf"\n---\n', "Rye: a loaf"),
        ("+++\ntitle = 'Rye'\n+++\n\n", "Rye"),
        ("---\ntags: [rye]\n---\n", "Notes"),
    ],
)
def test_front_matter_gives_the_title_and_is_no_part_of_the_text(fetcher, tmp_path, head, title):
    (tmp_path / "a.md").write_text(f"{head}# Notes\n{PROSE}")
    assert fetcher.read_file("a.md") == Page("file:a.md", title, f"# Notes\n{PROSE}")


@pytest.mark.parametrize(
    ("data", "reason"),
    [(None, "no file at"), (SERBIAN.encode("cp1250"), "as UTF-8"), (b"\0" * 300, "not text")],
    ids=["missing", "another encoding", "binary"],
)
def test_a_file_that_cannot_be_used_says_why(fetcher, tmp_path, data, reason):
    if data:
        (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(NotASource, match=reason):
        fetcher.read_file("a.txt")
