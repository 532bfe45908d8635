import html
import json
from uuid import uuid4

import httpx2
import pytest

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.publishing import wordpress_api
from csconsole.testing import crash_test
from tests.benchmarks.publishing_under_kills import SHORT, to_wordpress
from tests.studio.publishing.helpers import article, destination, publishing
from tests.support.servers.wordpress import WORDPRESS_MARKS, wordpress

pytestmark = WORDPRESS_MARKS


@pytest.fixture(scope="module")
def blog():
    with wordpress() as site:
        yield site


@pytest.fixture
def site(blog, tmp_path):
    return destination(tmp_path, **blog.settings())


@pytest.fixture
def key():
    return uuid4().hex


def test_a_draft_is_not_live_until_it_is_published_by_id(site, blog, key):
    assert site.find_draft(key) is None
    post_id = site.create_draft(article("Ђорђе и цена 🎉"), key)
    assert site.find_draft(key) == post_id
    assert site.find_outcome(post_id) is None
    receipt = site.go_live(post_id)
    assert (
        site.find_outcome(post_id) == receipt == {"url": f"{blog.url}/?p={post_id}", "veto": None}
    )
    assert blog.call("GET", f"posts/{post_id}")["slug"] == "djordje-i-cena"


@pytest.mark.parametrize("role", ["administrator", "author"])
def test_model_text_stays_text_and_the_key_survives(blog, tmp_path, key, role):
    site = destination(tmp_path, **blog.settings(role))
    lines = ["<script>alert(1)</script>", "[boom]", "https://clips.example/1", "C:\\new"]
    body = "\n\n".join([*lines, "`[boom]`", "[x](javascript:alert(1))"])
    title = "<script>1</script> & [boom]"
    post_id = site.create_draft(article(title, body=body, description=title), key)
    page = httpx2.get(site.go_live(post_id)["url"]).text
    everything = page + json.dumps(blog.call("GET", f"posts/{post_id}"))
    assert not [sign for sign in ("<script", "RAN", "<a ") if sign in everything]
    assert all(text in html.unescape(page) for text in [title, *lines, "<code>[boom]</code>"])
    assert site.find_draft(key) == post_id


def test_a_500_is_an_unknown_outcome_and_find_sees_that_it_worked(site, blog, key):
    blog.fail_after_the_next_save()
    with pytest.raises(ConnectionError, match="500"):
        site.create_draft(article(), key)
    post_id = site.find_draft(key)
    blog.fail_after_the_next_save()
    with pytest.raises(ConnectionError, match="500"):
        site.go_live(post_id)
    assert site.find_outcome(post_id)["url"]


def test_a_trashed_post_stays_trashed_and_a_deleted_one_is_a_veto(site, blog, key):
    post_id = site.create_draft(article(), key)
    blog.call("DELETE", f"posts/{post_id}")
    assert site.find_draft(key) == post_id
    assert "trash" in site.find_outcome(post_id)["veto"]
    assert "trash" in site.go_live(post_id)["veto"]
    assert blog.call("GET", f"posts/{post_id}")["status"] == "trash"
    blog.call("DELETE", f"posts/{post_id}", force="true")
    assert "deleted" in site.go_live(post_id)["veto"]


def test_a_post_that_a_person_made_private_stays_private(site, blog, key):
    post_id = site.create_draft(article(), key)
    blog.call("POST", f"posts/{post_id}", {"status": "private"})
    assert "private" in site.go_live(post_id)["veto"]


def test_of_two_drafts_from_a_late_request_the_published_one_is_found(site, key):
    _, second = site.create_draft(article(), key), site.create_draft(article(), key)
    site.go_live(second)
    assert site.find_draft(key) == second


@pytest.mark.parametrize("kind", ["posts", "pages"])
def test_a_persons_post_or_page_keeps_its_slug_and_is_never_taken_for_ours(site, blog, key, kind):
    slug = f"their-{kind}"
    blog.call("POST", kind, {"title": "Theirs", "slug": slug, "content": key, "status": "publish"})
    assert site.find_draft(key) is None
    post_id = site.create_draft(article(slug), key)
    site.go_live(post_id)
    assert blog.call("GET", f"posts/{post_id}")["slug"] == f"{slug}-2"


def test_posts_are_paged_and_include_drafts_and_the_trash(site, blog, monkeypatch):
    site.go_live(site.create_draft(article("Listed & live"), uuid4().hex))
    site.create_draft(article("Listed draft"), uuid4().hex)
    blog.call("DELETE", f"posts/{site.create_draft(article('Listed trash'), uuid4().hex)}")
    monkeypatch.setattr(wordpress_api, "PAGE_SIZE", 2)
    assert [(p.title, p.live) for p in site.posts() if p.title.startswith("Listed")] == [
        ("Listed & live", True),
        ("Listed draft", False),
        ("Listed trash", False),
    ]


def test_a_wrong_password_is_refused_and_never_reads_as_no_posts(blog, tmp_path, key):
    site = destination(tmp_path, **blog.settings() | {"password": "not the password"})
    for call in (site.check, site.posts, lambda: site.find_draft(key)):
        with pytest.raises(PermanentError, match="application password") as refusal:
            call()
        assert "not the password" not in str(refusal.value)


def test_check_tells_who_may_publish(site, blog, tmp_path):
    assert site.check().endswith('lets "administrator" publish.')
    assert "scheduled posts" in destination(tmp_path, **blog.settings("author")).check()
    with pytest.raises(PermanentError, match="Author role"):
        destination(tmp_path, **blog.settings("contributor")).check()


def test_a_write_that_wordpress_forbids_certainly_did_nothing(blog, tmp_path, key):
    site = destination(tmp_path, **blog.settings("contributor"))
    post_id = site.create_draft(article(), key)
    with pytest.raises(TransientError, match="403"):
        site.go_live(post_id)


def test_a_crash_at_any_moment_leaves_one_post_and_it_is_live(site, blog):
    def posts():
        return blog.call("GET", "posts", search="Crashed", status="publish,draft")

    trials = crash_test(
        publishing(site, article("Crashed")),
        observe=lambda: [post["status"] for post in posts()],
        reset=lambda: [blog.call("DELETE", f"posts/{post['id']}", force=1) for post in posts()],
    )
    assert {job.status for job in trials.values()} == {"done"}


def test_each_article_goes_live_once_though_the_daemon_is_killed(blog, studio):
    outcome = to_wordpress(studio, blog, **SHORT)
    assert outcome.found == outcome.wanted
    assert outcome.images == outcome.posts_with_own_image == outcome.times == SHORT["articles"]
    assert outcome.kills
