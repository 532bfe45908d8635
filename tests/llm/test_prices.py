from datetime import UTC, datetime
from typing import get_args

import pytest
from anthropic.types import Model
from genai_prices import extract_usage
from hypothesis import given
from hypothesis import strategies as st

from csconsole.config import PriceTable
from csconsole.llm.messages import Usage
from csconsole.llm.prices import UnknownPrice, price_of

tokens = st.integers(0, 90_000)


@pytest.mark.parametrize("model", ["claude-haiku-5-5", "claude-sonnet-4-5-20250929"])
@given(usage=st.builds(Usage, tokens, tokens, tokens, tokens, tokens, st.integers(0, 9)))
def test_cost_equals_the_price_librarys(model, usage):
    reported = {
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "cache_read_input_tokens": usage.cache_read_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens + usage.cache_write_1h_tokens,
        "cache_creation": {
            "ephemeral_5m_input_tokens": usage.cache_write_tokens,
            "ephemeral_1h_input_tokens": usage.cache_write_1h_tokens,
        },
        "server_tool_use": {"web_search_requests": usage.web_searches},
    }
    theirs = extract_usage({"model": model, "usage": reported}, provider_id="anthropic")
    assert price_of(model, {}).cost(usage) == theirs.calc_price().total_price * 10**9


def test_the_long_context_tier_starts_above_its_threshold():
    price = price_of("claude-haiku-5-5", {})
    assert [price.cost(Usage(n)) // n for n in (100_000, 100_001)] == [100, 500]


def test_a_price_follows_the_date():
    days = datetime(2026, 3, 12, tzinfo=UTC), datetime(2026, 3, 13, tzinfo=UTC)
    assert [len(price_of("claude-opus-4-6", {}, day).tiers) for day in days] == [2, 1]


@pytest.mark.parametrize("model", ["mine", "claude-opus-4-10", "claude-haiku-4-5-turbo"])
def test_a_new_model_never_gets_an_old_ones_price(model):
    with pytest.raises(UnknownPrice, match=rf'\[prices."{model}"\]'):
        price_of(model, {})


def test_the_config_wins_and_cache_prices_follow_the_usual_multiples():
    price = price_of("claude-haiku-5-5", {"claude-haiku-5-5": PriceTable(input=2, output=10)})
    assert price.source == "config.toml"
    assert price.cost(Usage(1, 1, 1, 1, 1)) == 2000 + 10_000 + 200 + 2500 + 4000
    assert price.cache_saving(Usage(cache_read_tokens=1)) == 1800


@pytest.mark.parametrize(
    ("typed", "meant"), [("claude-sonet-5-5", "claude-sonnet-5-5"), ("my-modle", "my-model")]
)
def test_a_misspelt_model_is_led_to_the_nearest_that_has_a_price(typed, meant):
    with pytest.raises(UnknownPrice, match=f'Did you mean "{meant}"'):
        price_of(typed, {"my-model": PriceTable(input=2, output=10)})


def test_a_model_that_the_sdk_knows_is_never_taken_for_a_misspelling():
    for model in [*get_args(get_args(Model)[0]), "claude-sonnet-9-9"]:
        try:
            price_of(model, {})
        except UnknownPrice as unknown:
            advice = str(unknown)
            assert "Did you mean" not in advice
            assert f'[prices."{model}"]' in advice
