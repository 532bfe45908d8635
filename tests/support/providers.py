"""For tests of a provider by itself, and of a workspace that has two."""

import pytest

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import CACHE_MARK, SHORTEST_CACHED, Request, opening
from csconsole.llm.providers.connections import connect
from tests.support.servers.providers import imitate

KEY = "sk-test-provider-key"


def url_for(api, root):
    return root if api == "anthropic" else f"{root}/v1"


def provider_at(simulator, api, **settings):
    """A provider of this `api`, which calls its mock."""
    imitate(simulator, api)
    wire = "anthropic" if api == "anthropic" else "openai"
    kind = "" if api == wire else api
    return connect(Endpoint(wire, url_for(api, simulator.url), KEY, kind=kind, **settings))


def ask(prompt="Hello", max_tokens=8192, feedback=None, model="m", system=None, **more):
    """A long prompt is marked for the cache, as the client would mark one that recurs."""
    system, messages = opening(prompt, system, feedback)
    if len(prompt) >= SHORTEST_CACHED:
        messages[0]["content"][0] |= CACHE_MARK
    if system and len(system) >= SHORTEST_CACHED:
        system = [{"type": "text", "text": system, **CACHE_MARK}]
    return Request(model, messages, max_tokens, system, **more)


def failure_of(call, *args):
    with pytest.raises(CallFailed) as caught:
        call(*args)
    return caught.value
