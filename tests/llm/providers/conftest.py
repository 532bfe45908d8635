import json

import pytest

from csconsole.demo.simulator import wire
from tests.support.providers import provider_at


@pytest.fixture
def provider_with(api, simulator):
    """Makes a provider of the module's `api` that calls the simulator."""
    return lambda **settings: provider_at(simulator, api, **settings)


@pytest.fixture
def provider(provider_with):
    return provider_with()


@pytest.fixture
def sent(simulator, monkeypatch):
    """The headers and the body of each request that has one."""
    bodies, headers, route, handle = [], [], simulator._listener.route, wire._Handler.do_POST

    def routed(method, path, envelope, raw):
        if raw:
            bodies.append((headers[-1], json.loads(raw)))
        return route(method, path, envelope, raw)

    monkeypatch.setattr(wire._Handler, "do_POST", lambda h: headers.append(h.headers) or handle(h))
    monkeypatch.setattr(simulator._listener, "route", routed)
    return bodies
