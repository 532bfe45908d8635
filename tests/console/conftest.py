import pytest

from tests.support.tmux import Tmux


@pytest.fixture
def tmux(sandbox):
    """It ends before the sandbox does."""
    started = Tmux()
    yield started
    started.close()
