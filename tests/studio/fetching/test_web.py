import gzip
import time

import pytest

from csconsole.errors import TransientError
from csconsole.studio.fetching import Fetcher, NotASource
from tests.support.servers.website import PROSE, article, website


def test_redirects_are_followed_and_the_page_has_its_last_url(site, fetcher):
    url = site.serve("/new", gzip.compress(article().encode()), content_encoding="gzip")
    assert fetcher.read(site.serve("/old", status=301, location="new#top")).url == url


def test_a_redirect_loop_ends(site, fetcher):
    with pytest.raises(NotASource, match="redirects more than 5 times"):
        fetcher.read(site.serve("/", status=302, location="/"))


def test_robots_txt_is_read_once_and_obeyed_with_its_wildcards(site, fetcher):
    rules = "\ufeffUser-agent: *\nDisallow: /a/\nAllow: /a/open\nDisallow: /*?print"
    site.serve("/robots.txt", rules)
    assert PROSE in fetcher.read(site.serve("/a/open", article())).text
    for path in ("/a/closed", "/b?print=1"):
        with pytest.raises(NotASource, match=r"robots\.txt does not allow it"):
            fetcher.read(site.serve(path, article()))
    assert site.paths == ["/robots.txt", "/a/open"]


def test_robots_txt_is_obeyed_after_a_redirect_to_another_site(site, fetcher):
    with website() as other:
        other.serve("/robots.txt", "User-agent: csconsole\nDisallow: /")
        with pytest.raises(NotASource, match=r"robots\.txt"):
            fetcher.read(site.serve("/", status=302, location=other.serve("/page", article())))
    assert other.paths == ["/robots.txt"]


def test_nothing_is_fetched_while_robots_txt_fails(site, fetcher):
    site.serve("/robots.txt", status=503)
    with pytest.raises(TransientError):
        fetcher.read(site.serve("/", article()))
    assert site.paths == ["/robots.txt"]


@pytest.mark.parametrize("status", [204, 401, 403, 404, 410])
def test_an_error_status_is_no_source_whatever_its_text(site, fetcher, status):
    with pytest.raises(NotASource, match=f"answered {status}"):
        fetcher.read(site.serve("/", article(), status))


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_a_busy_server_may_answer_later(site, fetcher, status):
    with pytest.raises(TransientError) as busy:
        fetcher.read(site.serve("/", article(), status, retry_after="7"))
    assert busy.value.retry_after == 7


def test_a_challenge_sent_as_a_503_is_not_waited_for(site, fetcher):
    with pytest.raises(NotASource, match="challenge"):
        fetcher.read(site.serve("/", status=503, cf_mitigated="challenge"))


def test_a_cut_reply_or_a_closed_port_may_work_later(fetcher):
    with website() as site, pytest.raises(TransientError):
        fetcher.read(site.serve("/", article(), content_length=10_000))
    with pytest.raises(TransientError):
        fetcher.read(site.url)


def endless(start, piece, pause=0):
    def reply(request):
        request.wfile.write(start)
        while True:
            request.wfile.write(piece)
            time.sleep(pause)

    return reply


@pytest.mark.parametrize(
    "reply",
    [
        endless(b"HTTP/1.0 200 OK\r\n\r\n", b"a" * 65_536),
        lambda request: request.reply(gzip.compress(b"a" * 6 * 2**20), content_encoding="gzip"),
    ],
    ids=["endless", "once decompressed"],
)
def test_a_page_that_is_too_big(site, fetcher, reply):
    site.routes["/"] = reply
    with pytest.raises(NotASource, match="too big, over 5 MB"):
        fetcher.read(site.url)


@pytest.mark.parametrize(
    "start", [b"HTTP/1.0 200 OK\r\nX-Drip: ", b"HTTP/1.0 200 OK\r\n\r\n"], ids=["headers", "body"]
)
def test_a_slow_drip_meets_the_total_time_limit(site, tmp_path, start):
    site.routes["/"] = endless(start, b"a", pause=0.01)
    with pytest.raises(NotASource, match="too slow"):
        Fetcher(True, tmp_path, seconds=0.15).read(site.url)
