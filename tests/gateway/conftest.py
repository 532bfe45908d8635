import textwrap

import pytest

CLIENTS = '''
import anthropic, openai

def client_of(gateway):
    sdk = openai.OpenAI if gateway.base_url.endswith("/v1") else anthropic.Anthropic
    return sdk(base_url=gateway.base_url, api_key=gateway.api_key)

def pieces(gateway, prompt="Hello", stream=True, **more):
    """The text of one reply as it arrives, through the SDK of the gateway's API."""
    request = {"model": gateway.model, "messages": [{"role": "user", "content": prompt}]}
    request |= {"max_tokens": 100, "stream": stream, **more}
    with client_of(gateway) as client:
        if isinstance(client, openai.OpenAI):
            reply = client.chat.completions.create(**request)
            for each in reply if stream else [reply]:
                if text := (each.choices[0].delta if stream else each.choices[0].message).content:
                    yield text
        elif stream:
            for event in client.messages.create(**request):
                if event.type == "content_block_delta":
                    yield event.delta.text
        else:
            yield client.messages.create(**request).content[0].text

def say(gateway, *args, **more):
    return "".join(pieces(gateway, *args, **more))

def as_step(fn, **options):
    def work(job: Job):
        def attempt():
            note("began")
            return fn(job.gateway("writer"))
        return job.step("write", attempt, **options)
    return pipeline(work)
'''


@pytest.fixture
def write(sandbox, simulator):
    """Writes a workspace whose `as_step(fn)` is the pipeline "work"."""

    def write(code, api="anthropic", **config):
        if api == "openai":
            sandbox.configure(
                providers={"chat": {"api": "openai", "base_url": f"{simulator.url}/v1"}},
                models={"writer": "chat:small"},
                prices={"chat:small": {"input": 1.0, "output": 5.0}},
            )
        sandbox.write(CLIENTS + textwrap.dedent(code), **config)

    return write
