"""What is reserved for a call covers whatever the provider bills for it."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csconsole.config import PriceTable
from csconsole.demo.simulator import Answer, Simulator
from csconsole.llm.bounds import worst_case
from csconsole.llm.endpoints import Endpoint
from csconsole.llm.messages import CACHE_MARK, Request, opening
from csconsole.llm.prices import price_of
from csconsole.llm.providers.anthropic import AnthropicProvider
from tests.support.billing import nanos, tokens
from tests.support.workspaces import PRICE


@pytest.fixture(scope="module")
def greedy():
    """A provider with the worst tokenizer there can be, a token for each byte."""
    with Simulator(lambda asked: Answer("An answer.", use_all_tokens=True)) as server:
        server.bytes_per_token = 1
        yield server, AnthropicProvider(Endpoint("anthropic", server.url, "key"))


# Not st.text, whose first use spends seconds on a table of Unicode.
any_text = st.lists(st.integers(0, sys.maxunicode).map(chr), min_size=1).map("".join)
texts = st.builds(
    lambda text, times: text * times,
    any_text | st.sampled_from(["Ђ", "語", "😀", "ﷺ", "\x00", '"', "\ud800", "क्षि"]),
    st.sampled_from([1, 1500]),
)


@given(texts, st.none() | texts, st.none() | texts, st.none() | texts, st.booleans())
def test_the_worst_case_holds_for_any_language_tools_schemas_and_cache_writes(
    greedy, prompt, system, described, result, counted
):
    server, provider = greedy
    system, messages = opening(prompt, system)
    schema = described and {"type": "object", "properties": {described: {"type": "string"}}}
    tools = []
    if result:
        tools = [{"name": "t", "description": result, "input_schema": {"type": "object"}}]
        use = {"type": "tool_use", "id": "1", "name": "t", "input": {"a": result}}
        said = {"type": "tool_result", "tool_use_id": "1", "content": result}
        history = [{"role": "assistant", "content": [use]}, {"role": "user", "content": [said]}]
        messages += history
    request = Request("m", messages, 50, system, schema, tools)
    price = price_of("m", {"m": PriceTable(**PRICE)})
    worst = worst_case(request, price, provider.count_tokens(request) if counted else None)
    if request.may_be_marked:
        messages[-1]["content"][-1] |= CACHE_MARK
    provider.send(request)
    assert tokens(server.ledger[-1]) <= worst.tokens
    assert nanos(server.ledger[-1]) <= worst.nanos
