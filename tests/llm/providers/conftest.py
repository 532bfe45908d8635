import pytest

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.providers.connections import connect
from tests.support.providers import KEY, url_for


@pytest.fixture
def provider_with(api, simulator):
    """Makes a provider of the module's `api` that calls the simulator."""
    return lambda **settings: connect(Endpoint(api, url_for(api, simulator.url), KEY, **settings))


@pytest.fixture
def provider(provider_with):
    return provider_with()
