import pytest

from csconsole.engine.services import alarms, alerts
from csconsole.watch import incidents
from tests.support.servers.webhook import webhook


@pytest.fixture
def hook(sandbox, monkeypatch):
    """The sandbox's alerts go here, and an engine in this process watches at a test's pace."""
    monkeypatch.setattr(alarms, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(incidents, "GATHER_SECONDS", 0)
    monkeypatch.setattr(alerts, "SHORTEST_RETRY_SECONDS", 0.02)
    with webhook() as made:
        sandbox.configure(alerts={"urls": [made.url]})
        yield made
        sandbox.close()
