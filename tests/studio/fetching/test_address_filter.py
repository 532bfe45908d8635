import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from csconsole.errors import TransientError
from csconsole.studio.fetching import Fetcher, NotASource, address_filter
from csconsole.studio.fetching.address_filter import is_public
from tests.support.servers.website import PROSE, article, website
from tests.support.waiting import needs

# These are only ever given to the pure function.
NOT_PUBLIC = (
    "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 169.254.1.1 192.0.0.99 224.0.0.1 "
    "::1 :: fe80::1 fc00::1 fec0::1 ff0e::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 "
    "2002:7f00:1::"
)
PUBLIC = "11.1.1.1 172.32.0.1 2a00::1 ::ffff:11.1.1.1 64:ff9b::11.1.1.1"


def test_which_addresses_are_public():
    assert list(filter(is_public, NOT_PUBLIC.split() + PUBLIC.split())) == PUBLIC.split()


@pytest.fixture
def guarded(tmp_path):
    return Fetcher(["Allowed.test"], tmp_path)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]", "2130706433", "inner.test"])
def test_a_private_address_gets_no_request(site, tmp_path, host):
    site.serve("/", article())
    fetcher = Fetcher(False, tmp_path)
    for read in (fetcher.read, fetcher.read_feed):
        with pytest.raises(NotASource, match="private address"):
            read(f"http://{host}:{site.port}/")
    assert site.paths == []


@pytest.mark.parametrize("redirecting", ["/", "/robots.txt"])
def test_a_redirect_to_a_private_address_gets_no_request(site, guarded, redirecting):
    with website() as inner:
        site.serve(redirecting, status=302, location=f"http://inner.test:{inner.port}/")
        with pytest.raises(NotASource, match=r"inner\.test is a private address"):
            guarded.read(f"http://allowed.test:{site.port}/")
    assert inner.paths == []


def test_one_private_address_among_a_hosts_is_enough(monkeypatch):
    found = [(0, 0, 0, "", (address, 0)) for address in ("127.0.0.2", "127.0.0.1")]
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)
    monkeypatch.setattr(address_filter, "is_public", lambda address: address == "127.0.0.2")
    with pytest.raises(NotASource, match="private address"):
        address_filter.checked_addresses("http://mixed.test/", "mixed.test", False)


def test_the_connection_goes_to_the_address_that_was_checked(site, guarded, lookups):
    site.serve("/", article())
    page = guarded.read(f"http://allowed.test:{site.port}/")
    assert page.url == f"http://allowed.test:{site.port}/"
    assert site.paths == ["/robots.txt", "/"]
    assert lookups["allowed.test"] == 2
    assert site.requests[-1].headers["Host"] == f"allowed.test:{site.port}"


def test_a_proxy_in_the_environment_is_not_used(site, fetcher, monkeypatch):
    with website() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        assert PROSE in fetcher.read(site.serve("/", article())).text
    assert proxy.paths == []


@needs("openssl")
def test_the_certificate_must_have_the_name_and_be_trusted_now(fetcher, tmp_path, monkeypatch):
    command = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=a.test"
    )
    command += " -addext subjectAltName=DNS:a.test -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    with website(tls) as site:
        site.serve("/", article())
        assert PROSE in fetcher.read(f"https://a.test:{site.port}/").text
        with pytest.raises(NotASource, match="certificate"):
            fetcher.read(f"https://b.test:{site.port}/")
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
        with pytest.raises(NotASource, match="certificate"):
            fetcher.read(f"https://a.test:{site.port}/")


def test_threads_share_one_load_of_the_certificates(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    loads, load = [], ssl.SSLContext.load_verify_locations

    def slow_load(*arguments):
        loads.append(arguments)
        time.sleep(0.05)  # The other threads arrive meanwhile.
        load(*arguments)

    def read(url):
        with pytest.raises(TransientError, match="Cannot fetch"):
            Fetcher(True, tmp_path).read(url)

    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", slow_load)
    with socket.socket() as closed, ThreadPoolExecutor(8) as threads:
        closed.bind(("127.0.0.1", 0))
        list(threads.map(read, [f"https://127.0.0.1:{closed.getsockname()[1]}/"] * 8))
    assert len(loads) == 1


def test_an_unknown_host_is_final_and_a_failing_resolver_is_not(fetcher):
    with pytest.raises(NotASource, match="no such host"):
        fetcher.read("http://missing.test/")
    with pytest.raises(TransientError, match="Cannot look up"):
        fetcher.read("http://flaky.test/")


def test_a_url_never_names_a_file(site, fetcher, tmp_path):
    file = tmp_path / "notes.txt"
    file.write_text(PROSE)
    redirect = site.serve("/", status=302, location=file.as_uri())
    for source in ("notes.txt", "file:notes.txt", str(file), file.as_uri(), redirect):
        for read in (fetcher.read, fetcher.read_feed):
            with pytest.raises(NotASource, match="not an http or https URL"):
                read(source)


@pytest.mark.parametrize(
    "url",
    [
        "",
        "http://",
        "http://a.test:port/",
        "http://a.test:99999/",
        "http://me:hunter2@a.test/",
    ],
)
def test_a_broken_url_or_one_with_a_login_is_refused(fetcher, lookups, url):
    with pytest.raises(NotASource) as refusal:
        fetcher.read(url)
    assert "hunter2" not in str(refusal.value)
    assert not lookups
