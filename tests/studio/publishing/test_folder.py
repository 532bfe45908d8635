import html
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import unquote

import pytest

from csconsole.errors import PermanentError, TransientError
from csconsole.testing import crash_test
from tests.studio.publishing.helpers import KEY, SITE, article, destination, hugo, publishing, write
from tests.support.waiting import needs

TITLES = {
    "a-b": "a: b",
    "top-1": "Top #1",
    "party": "Party 🎉",
    "quotes-and-slashes": "\"Quotes\" and 'slashes' \\",
    "1984": "1984",
    "null": "--- null",
    "djordje-i-cena-cevapa": "Đorđe i цена ћевапа",
    "script-x-script": "<script>x</script>",
    "パン": "パン",
    "index-2": "Index",
}
BODIES = {
    "known": "{{< boom >}} and {{% boom %}}",
    "unknown": "{{< nothing >}}",
    "unclosed": "Start {{< boom and {{% boom",
    "code": "`{{< boom >}}`\n\n```\n{{% boom %}}\n{{< boom\n<!--more-->\n```",
    "raw": "<script>alert(1)</script> <img src=x onerror=alert(1)> <!--more-->",
    "link": "[x](javascript:alert(1))",
    "attributes": '## Head {style="position:fixed"}',
    "placeholder": "HAHAHUGOSHORTCODE-s0",
}
OWN_PAGES = {
    "content/posts/by-file.md": "---\ntitle: One\n---\nMine",
    "content/posts/two.md": "---\ntitle: Two\nSlug: by-slug\n---\nMine",
    "content/posts/three.md": '+++\ntitle = "Three"\nurl = "/posts/by-url/"\n+++\nMine',
    "content/posts/by-bundle/index.md": "---\ntitle: Four\n---\nMine",
    "content/posts/By-Case.md": "---\ntitle: Five\n---\nMine",
}
CLASHES = ["by-file", "by-slug", "by-url", "by-bundle", "by-case"]


def posts_folder(site, **settings):
    return destination(site, to="folder", folder="content/posts", **settings)


@pytest.fixture
def folder(tmp_path):
    return posts_folder(tmp_path)


class Killed(BaseException):
    pass


def die(*_):
    raise Killed


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    write(site, OWN_PAGES)
    folder = posts_folder(site)
    articles = [article(title) for title in [*TITLES.values(), *CLASHES]]
    articles += [article(name, body=body) for name, body in BODIES.items()]
    articles.append(article("Odd\n---\x85\u2028\uffff\ud83c", slug="odd"))
    for number, each in enumerate(articles):
        folder.send(each, f"{number:032}")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(os, "link", die)
        folder.send(article("Cut short"), KEY)
    return folder, hugo(site)


@needs("hugo")
@pytest.mark.xdist_group("hugo")
class TestRealHugo:
    def test_every_post_is_built_at_the_url_that_we_give(self, built):
        folder, pages = built
        urls = [post.url for post in folder.posts() if post.live]
        assert len(urls) == len(TITLES) + len(BODIES) + 2 * len(CLASHES) + 1
        expected = {unquote(url).removeprefix(f"{SITE}/") + "index.html" for url in urls}
        assert set(pages) - {"index.html", "posts/index.html", "sitemap.xml"} == expected

    @pytest.mark.parametrize(("slug", "title"), TITLES.items())
    def test_an_awkward_title_arrives_whole(self, built, slug, title):
        page = built[1][f"posts/{slug}/index.html"]
        assert html.unescape(page).startswith(f"<h1>{title}</h1>")

    @pytest.mark.parametrize("slug", CLASHES)
    def test_a_repeated_slug_does_not_replace_a_persons_page(self, built, slug):
        assert "Mine" in built[1][f"posts/{slug}/index.html"]
        assert "Flour" in built[1][f"posts/{slug}-2/index.html"]

    def test_a_file_left_by_a_crash_is_not_published(self, built):
        assert not [path for path, page in built[1].items() if "Cut short" in page]

    @pytest.mark.parametrize("name", ["known", "unknown", "unclosed", "raw", "link", "placeholder"])
    def test_model_text_is_shown_as_it_was_written(self, built, name):
        shown = built[1][f"posts/{name}/index.html"].partition("<p>")[2].partition("</p>")[0]
        assert "<" not in shown
        plain = html.unescape(shown).replace("\u2060", "").replace("–", "--")
        assert plain == BODIES[name]

    def test_a_shortcode_in_code_is_shown_and_not_run(self, built):
        page = html.unescape(built[1]["posts/code/index.html"])
        assert "<code>{{< boom >}}</code>" in page
        assert "{{% boom %}}\n{{< boom\n<!--more-->" in page.replace("\u2060", "")

    def test_a_heading_takes_no_attributes(self, built):
        assert 'style="' not in built[1]["posts/attributes/index.html"]


def test_find_knows_a_post_by_its_key_even_after_a_person_renames_it(folder, tmp_path):
    assert folder.find(KEY) is None
    receipt = folder.send(article(), KEY)
    (tmp_path / "content/posts/bread.md").rename(tmp_path / "content/posts/loaf.md")
    assert folder.find(KEY) == receipt == {"url": f"{SITE}/posts/bread/", "veto": None}


def date_of(file):
    return datetime.fromisoformat(re.search("^date: (.*)", file.read_text(), re.M)[1])


def test_the_date_has_an_offset_and_is_not_in_the_future(folder, tmp_path):
    before = datetime.now(UTC).replace(microsecond=0)
    folder.send(article(), KEY)
    assert before <= date_of(tmp_path / "content/posts/bread.md") <= datetime.now(UTC)


def test_a_file_that_appears_at_the_last_moment_is_not_overwritten(folder, tmp_path, monkeypatch):
    link = os.link

    def after_a_person(source, target):
        write(tmp_path, {"content/posts/bread.md": "Mine"})
        link(source, target)

    monkeypatch.setattr(os, "link", after_a_person)
    assert folder.send(article(), KEY)["url"] == f"{SITE}/posts/bread-2/"
    assert (tmp_path / "content/posts/bread.md").read_text() == "Mine"


def test_jobs_with_one_slug_each_get_a_file(folder):
    with ThreadPoolExecutor(6) as pool:
        sent = list(pool.map(lambda number: folder.send(article(), f"{number:032}"), range(6)))
    assert len({receipt["url"] for receipt in sent}) == len(folder.posts()) == 6


def test_the_retry_after_a_crash_leaves_only_the_post(folder, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os, "link", die)
        with pytest.raises(Killed):
            folder.send(article(), KEY)
    assert folder.find(KEY) is None
    folder.send(article(), KEY)
    assert [file.name for file in (tmp_path / "content/posts").iterdir()] == ["bread.md"]


def test_a_crash_at_any_moment_leaves_one_post(folder, tmp_path):
    trials = crash_test(
        publishing(folder, article()),
        observe=lambda: tmp_path.glob("content/posts/*"),
        reset=lambda: shutil.rmtree(tmp_path / "content", ignore_errors=True),
    )
    assert {job.status for job in trials.values()} == {"done"}


def test_a_page_at_the_top_of_the_site_keeps_its_address(tmp_path):
    write(tmp_path, {"content/about.md": "Mine"})
    folder = posts_folder(tmp_path, permalink="/{slug}/")
    assert folder.send(article("About"), KEY)["url"] == f"{SITE}/about-2/"


def test_posts_reads_front_matter_as_people_write_it(folder, tmp_path):
    files = {
        "_index.md": "---\ntitle: All posts\n---",
        "a.md": "\ufeff---\r\nTitle: 1984\r\ndate: 2020-01-02\r\n---\r\ntitle: no",
        "b.md": '+++\ntitle = "Hleb"\ndraft = true\n+++',
        "c.md": "---\ntitle: Later\ndate: 2999-01-01T00:00:00Z\n---",
        "d.md": "---\ntitle: a: b\n---",
        "e/index.md": "---\ntitle: Bundle\n---",
        "e/part.md": "A resource, not a page.",
        "old/My Notes.md": "No front matter.",
        "photo.jpg": "",
    }
    write(tmp_path / "content/posts", files)
    assert [(post.title, post.url.removeprefix(SITE), post.live) for post in folder.posts()] == [
        ("1984", "/posts/a/", True),
        ("Hleb", "/posts/b/", False),
        ("Later", "/posts/c/", False),
        ("d", "/posts/d/", False),
        ("Bundle", "/posts/e/", True),
        ("My Notes", "/posts/old/my-notes/", True),
    ]


def test_a_permalink_may_hold_the_date(tmp_path):
    folder = posts_folder(tmp_path, permalink="/{year}/{month}/{slug}/")
    receipt = folder.send(article(), KEY)
    date = date_of(tmp_path / "content/posts/bread.md")
    assert receipt["url"] == folder.posts()[0].url == f"{SITE}/{date:%Y/%m}/bread/"


def test_check_creates_nothing(folder, tmp_path):
    assert "does not exist yet" in folder.check()
    assert not list(tmp_path.iterdir())


def test_an_index_md_that_would_hide_the_posts_is_refused(folder, tmp_path):
    write(tmp_path, {"content/posts/index.md": ""})
    with pytest.raises(PermanentError, match=r"Rename it to _index\.md"):
        folder.check()


def test_a_folder_that_cannot_be_written_is_refused_before_the_act(folder, tmp_path):
    write(tmp_path, {"content": "a file"})
    with pytest.raises(PermanentError, match="not a folder that you may write to"):
        folder.find(KEY)
    with pytest.raises(TransientError):
        folder.send(article(), KEY)
