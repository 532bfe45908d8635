"""What only Anthropic's API has. The rest is in test_conformance.py."""

import json
from dataclasses import replace

import anthropic
import pytest

from csconsole.config import load_config
from csconsole.demo.simulator import Answer
from csconsole.llm.bounds import worst_case
from csconsole.llm.failures import CallFailed
from csconsole.llm.messages import CHAT_THINKING, Usage
from csconsole.llm.prices import price_of
from csconsole.llm.providers.anthropic import API_VERSION
from csconsole.llm.providers.anthropic_replies import StreamedMessage
from csconsole.llm.providers.connections import Providers
from csconsole.llm.tools import Toolbox, WebSearch
from tests.support.providers import KEY, ask


@pytest.fixture
def api():
    return "anthropic"


def test_the_environment_gives_the_address_but_no_other_credential(
    simulator, monkeypatch, tmp_path
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", simulator.url)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "other-token")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-api-key: other\nauthorization: other")
    simulator.api_key = KEY
    (tmp_path / "config.toml").touch()
    provider = Providers().get(load_config(tmp_path / "config.toml"), "m")
    assert provider.send(ask()).stop_reason == "end_turn"


def test_the_version_of_the_api_is_the_sdks():
    with anthropic.Anthropic(api_key=KEY) as sdk:
        assert sdk.default_headers["anthropic-version"] == API_VERSION


def test_a_refusal_has_its_details(simulator, provider):
    simulator.script(
        Answer(stop_reason="refusal", refusal_category="bio", refusal_explanation="No")
    )
    details = provider.send(ask()).stop_details
    assert details == {"type": "refusal", "category": "bio", "explanation": "No"}


def test_an_error_after_hidden_thinking_has_no_bound_but_the_worst_case(provider):
    def usage_at_an_error():
        with pytest.raises(CallFailed) as broken:
            message.feed('{"type": "error", "error": {"type": "overloaded_error"}}')
        return broken.value.usage

    message = StreamedMessage(ask(), provider.endpoint)
    message.feed('{"type": "message_start", "message": {"usage": {"input_tokens": 9}}}')
    assert usage_at_an_error() == Usage(9, 0)
    block = {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}}
    message.feed(json.dumps(block))
    assert usage_at_an_error() is None


def test_a_second_attempt_reads_from_cache(provider):
    first = provider.send(ask("source " * 1000)).usage
    second = provider.send(ask("source " * 1000, feedback="Shorter.")).usage
    assert second.cache_read_tokens == first.cache_write_tokens > 0
    assert second.cache_write_tokens == 0


def test_a_turn_with_searches_can_be_sent_back(simulator, provider):
    simulator.script(Answer("Found", thinking="Hm", web_searches=5))
    request = ask(tools=Toolbox([WebSearch(2)]).definitions)
    reply = provider.send(request)
    assert reply.usage.web_searches == 2
    turns = [{"role": "assistant", "content": reply.content}, {"role": "user", "content": "More"}]
    simulator.respond = lambda asked: asked.messages[1]["content"][0]["signature"]
    answer = provider.send(replace(request, messages=request.messages + turns))
    assert answer.text == reply.content[0]["signature"]


def test_a_turn_of_another_provider_is_sent_in_a_form_that_is_taken(simulator, provider):
    call = {"type": "tool_use", "id": "functions.add:0", "name": "add", "input": {}}
    thoughts = [{"type": CHAT_THINKING}, {"type": "thinking", "thinking": "Hm", "signature": ""}]
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "3"}
    turns = [{"role": "assistant", "content": [*thoughts, call]}]
    turns += [{"role": "user", "content": [result]}]
    simulator.respond = lambda asked: " ".join(b["id"] for b in asked.messages[1]["content"])
    assert provider.send(replace(ask(), messages=ask().messages + turns)).text == "functions_add_0"


def test_a_count_is_none_when_the_server_cannot_say(simulator, provider):
    assert provider.count_tokens(ask()) == provider.send(ask()).usage.input_tokens
    simulator.has_count_tokens = False
    assert provider.count_tokens(ask()) is None


def test_the_worst_case_holds_for_a_cache_write_in_the_long_context_tier(simulator, provider):
    simulator.bytes_per_token = 1
    simulator.script(Answer("Hi", use_all_tokens=True))
    request, price = ask("x" * 120_000), price_of("claude-haiku-5-5", {})
    cost = price.cost(provider.send(request).usage)
    for count in (None, provider.count_tokens(request)):
        assert cost <= worst_case(request, price, count).nanos <= 1.1 * cost
