import pytest

from tests.support.tmux import Tmux


@pytest.fixture
def tmux(desk):
    """It ends before the desk does."""
    started = Tmux()
    yield started
    started.close()
