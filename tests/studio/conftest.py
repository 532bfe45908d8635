import pytest

from csconsole.studio.search import api
from tests.studio.search.google import Google
from tests.support.servers.website import website
from tests.support.studio import Studio


@pytest.fixture
def studio(sandbox, simulator):
    return Studio(sandbox, simulator)


@pytest.fixture
def web():
    with website() as running:
        yield running


@pytest.fixture
def google(web, tmp_path, monkeypatch):
    """It gives two rows to a page."""
    monkeypatch.setattr(api, "ENDPOINT", web.url)
    monkeypatch.setattr(api, "PAGE_ROWS", 2)
    return Google(web, tmp_path / "key.json")
