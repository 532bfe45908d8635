"""For tests of a provider by itself, and of a workspace that has two."""

import pytest

from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import Request, opening

KEY = "sk-test-provider-key"


def url_for(api, root):
    return f"{root}/v1" if api == "openai" else root


def ask(prompt="Hello", max_tokens=8192, feedback=None, model="m", system=None, **more):
    system, messages = opening(prompt, system, feedback)
    return Request(model, messages, max_tokens, system, **more)


def failure_of(call, *args):
    with pytest.raises(CallFailed) as caught:
        call(*args)
    return caught.value
