"""What stands in front of a WordPress, or in its place."""

import json

import pytest

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.publishing.posts import Live, Place, Published
from csconsole.studio.publishing.wordpress import WordPress
from csconsole.studio.publishing.wordpress_api import RestApi
from tests.studio.publishing.helpers import article
from tests.support.servers.website import website


@pytest.fixture
def api(web):
    return RestApi(web.url, "me", "an application password")


def test_a_connection_never_made_did_nothing():
    with website() as gone:
        api = RestApi(gone.url, "me", "an application password")
    with pytest.raises(TransientError, match="No answer"):
        api.write("posts", {})


def test_a_429_did_nothing_and_says_when_to_return(web, api):
    web.serve("/", status=429, retry_after="7")
    with pytest.raises(TransientError) as refusal:
        api.write("posts", {})
    assert refusal.value.retry_after == 7


@pytest.mark.parametrize("status", [200, 302, 408, 500, 502, 503, 504])
def test_any_other_reply_to_a_write_is_an_unknown_outcome(web, api, status):
    web.serve("/", "<html>Home</html>", status, location="/elsewhere")
    with pytest.raises(ConnectionError):
        api.write("posts", {})
    assert len(web.requests) == 1


def test_a_hang_up_after_the_request_is_an_unknown_outcome(web, api):
    web.otherwise = lambda request: None
    with pytest.raises(ConnectionError):
        api.write("posts", {})


def test_a_redirect_is_refused_with_the_address_to_use(web, api):
    web.serve("/", status=301, location=f"{web.url}/blog/?rest_route=x")
    with pytest.raises(PermanentError, match=f"redirects to {web.url}/blog/\\. Set"):
        WordPress(api).check()


def test_a_home_page_is_not_taken_for_the_api(web, api):
    web.serve("/", "<html>Home</html>")
    with pytest.raises(PermanentError, match="not as WordPress's REST API does"):
        WordPress(api).check()


def test_a_404_from_something_else_is_no_veto(api):
    with pytest.raises(TransientError, match="404"):
        WordPress(api).go_live(1)


@pytest.mark.parametrize("reply", [{"message": "Blocked"}, {"id": 1, "status": "publish"}])
def test_a_retraction_counts_only_if_the_reply_shows_it(web, api, reply):
    web.serve("/", json.dumps(reply))
    with pytest.raises(ConnectionError, match=r"Blocked|did not make post 1 a draft"):
        WordPress(api).remove(Place(key="k", post_id=1), Live("", Published()))


def test_a_correction_counts_only_if_the_reply_shows_it(web, api):
    web.serve("/", json.dumps({"id": 1, "title": {"raw": "Old"}}))
    with pytest.raises(ConnectionError, match="kept the old text"):
        WordPress(api).replace(Place(key="k", post_id=1), Live("Old", Published()), article(), None)


def test_text_before_the_answer_is_quoted(web, api):
    web.serve("/", '<br /><b>Notice</b>: Undefined index in seo.php<br />\n{"id":1}')
    with pytest.raises(PermanentError, match=r"Undefined index in seo\.php") as refusal:
        WordPress(api).check()
    assert "publish.url" not in str(refusal.value)


@pytest.mark.parametrize(("status", "body"), [(403, "<h1>No</h1>"), (200, '{"message": "No"}')])
def test_a_blocked_read_is_tried_again(web, api, status, body):
    web.serve("/", body, status)
    for read in (lambda: api.read("posts/1"), lambda: list(api.read_all("posts"))):
        with pytest.raises(TransientError):
            read()


def test_a_server_that_ignores_the_query_is_given_up_on_soon(web, api):
    web.serve("/", '[{"id": 1, "slug": "another"}]', x_wp_totalpages="9999")
    with pytest.raises(TransientError, match="listed other posts"):
        WordPress(api).create_draft(article(), "key")
    with pytest.raises(PermanentError, match="same posts for every page"):
        list(api.read_all("posts"))
    assert len(web.requests) == 4
