import pytest

from tests.support.studio import Studio
from tests.support.website import website


@pytest.fixture
def studio(desk, simulator):
    return Studio(desk, simulator)


@pytest.fixture
def web():
    with website() as running:
        yield running
