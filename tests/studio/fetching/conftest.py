import socket
from collections import Counter

import pytest

from csconsole.studio.fetching import Fetcher
from tests.support.servers.website import website


@pytest.fixture(autouse=True)
def lookups(monkeypatch):
    """Every name and number resolves to loopback, so even a broken guard could reach nothing else.

    Counts the look-ups of each name.
    """
    asked = Counter()

    def resolve(host, port, *_, **__):
        asked[host] += 1
        assert port not in (80, 443), "only a test's own server may be reached"
        if host in ("missing.test", "flaky.test"):
            raise socket.gaierror(
                socket.EAI_NONAME if "missing" in host else socket.EAI_AGAIN, "no"
            )
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", ("127.0.0.1", port or 0))]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    return asked


@pytest.fixture
def site():
    with website() as site:
        yield site


@pytest.fixture
def fetcher(tmp_path):
    return Fetcher(True, tmp_path)
