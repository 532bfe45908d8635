from typing import Literal

import anthropic
import pytest
from pydantic import BaseModel, Field

from csconsole.demo.simulator import Answer, Asked, Fault, Simulator, default_answer

CALL = {"model": "m", "max_tokens": 500, "messages": [{"role": "user", "content": "Hello"}]}


class Review(BaseModel):
    verdict: Literal["pass", "fail"]
    score: int = Field(ge=3, lt=6)
    tags: list[str] = Field(min_length=3)
    title: str = Field(max_length=12)
    parent: "Review | None"


@pytest.fixture
def server():
    with Simulator(ledger_limit=2) as simulator:
        yield simulator


@pytest.fixture
def messages(server):
    with anthropic.Anthropic(base_url=server.url, api_key="simulated", max_retries=0) as client:
        yield client.messages


def test_the_sdk_reads_the_same_reply_streamed_or_plain(messages):
    with messages.stream(**CALL) as stream:
        assert stream.get_final_text() == messages.create(**CALL).content[0].text


def test_a_schema_gets_a_valid_instance(messages):
    assert messages.parse(**CALL, output_format=Review).parsed_output.verdict == "pass"


def test_stop_reasons_max_tokens_and_the_ledgers_limit(server, messages):
    server.script("Hi", Answer("No", stop_reason="refusal"), "word " * 900)
    reasons = [messages.create(**CALL).stop_reason for _ in range(3)]
    assert reasons == ["end_turn", "refusal", "max_tokens"]
    assert [entry.output_tokens for entry in server.ledger] == [1, 500]


def test_a_spend_limit_is_the_sdks_own_kind_of_429(server, messages):
    server.script(Fault.spend_limit())
    with pytest.raises(anthropic.RateLimitError) as caught:
        messages.create(**CALL)
    assert type(caught.value).__name__ == "EnforcedSpendLimitReachedError"


def test_the_sdk_takes_an_early_end_for_an_answer_and_it_is_billed(server, messages):
    server.script(Fault.early_end())
    with messages.stream(**CALL) as stream:
        assert stream.get_final_message().stop_reason is None
    assert server.ledger[0].billed


def test_the_rate_limit_says_when_to_retry(server, messages):
    server.requests_per_second = 0.001
    messages.create(**CALL)
    with pytest.raises(anthropic.RateLimitError) as caught:
        messages.create(**CALL)
    assert float(caught.value.response.headers["retry-after"]) > 0


@pytest.mark.parametrize(
    ("prompt", "low", "high"),
    [("Use 80 to 200 words.", 80, 200), ("In 9 words. Write at least 1,000 words.", 1000, 1250)],
)
def test_the_default_answer_follows_the_last_length_named(prompt, low, high):
    assert low <= len(default_answer(Asked("m", prompt)).text.split()) <= high
