from typing import Literal

import anthropic
import pytest
from pydantic import BaseModel, Field

from csconsole.demo.simulator import Answer, Asked, Fault, Simulator, default_answer
from csconsole.demo.simulator.faults import ACCOUNT_ERRORS

CALL = {"model": "m", "max_tokens": 500, "messages": [{"role": "user", "content": "Hello"}]}
SEARCH = {"type": "web_search_20250305", "name": "web_search", "max_uses": 2}
SEARCHED = ["server_tool_use", "web_search_tool_result"]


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


def streamed(messages, /, **call):
    with messages.stream(**{**CALL, **call}) as stream:
        return stream.get_final_message()


def without_ids(value):
    if isinstance(value, list):
        return [without_ids(each) for each in value]
    if not isinstance(value, dict):
        return value
    random = ("id", "tool_use_id", "encrypted_content", "encrypted_index")
    return {key: without_ids(each) for key, each in value.items() if key not in random}


@pytest.mark.parametrize(
    ("answer", "blocks", "stop_reason"),
    [
        (Answer("Ђорђе\u2028" * 30), ["text"], "end_turn"),
        (Answer("Hi", thinking="Hm. " * 30), ["thinking", "text"], "end_turn"),
        (Answer("Hi", thinking_seconds=0.1), ["thinking", "text"], "end_turn"),
        (Answer("Hi", thinking_tokens=500), ["thinking"], "max_tokens"),
        (Answer("word " * 900), ["text"], "max_tokens"),
        (Answer("So", tool_calls=[("add", {"a": "x" * 99})]), ["text", "tool_use"], "tool_use"),
        (
            Answer("Rye is dense.", web_searches=2, narration="I'll search."),
            ["text", *SEARCHED, "text", *SEARCHED, "text", "text"],
            "end_turn",
        ),
        (Answer(web_searches=1, stop_reason="pause_turn"), SEARCHED, "pause_turn"),
        (Answer(stop_reason="refusal", refusal_category="bio"), [], "refusal"),
    ],
)
def test_the_sdks_stream_parser_reads_every_kind_of_reply(
    server, messages, answer, blocks, stop_reason
):
    server.script(answer, answer)
    message, plain = streamed(messages, tools=[SEARCH]), messages.create(**CALL, tools=[SEARCH])
    assert ([block.type for block in message.content], message.stop_reason) == (blocks, stop_reason)
    whole = message.to_dict(exclude_none=True, warnings=False)
    assert without_ids(whole) == without_ids(plain.to_dict(exclude_none=True))
    anthropic.types.Message.model_validate(plain.to_dict())
    assert message.usage.output_tokens == server.ledger[0].output_tokens
    if stop_reason == "refusal":
        assert message.stop_details.category == "bio"


@pytest.mark.parametrize(
    ("fault", "has_text"), [(Fault.stream_error(), False), (Fault.mid_stream_overload(), True)]
)
def test_an_error_in_a_stream_bills_what_came_before_it(server, messages, fault, has_text):
    server.stream_outage = fault
    with messages.stream(**CALL) as stream, pytest.raises(anthropic.APIStatusError) as caught:
        stream.until_done()
    so_far, (entry,) = stream.current_message_snapshot, server.ledger
    assert (caught.value.status_code, caught.value.request_id) == (200, entry.request_id)
    assert caught.value.body["error"]["type"] == "overloaded_error"
    assert (bool(so_far.content), so_far.usage.input_tokens) == (has_text, entry.input_tokens)
    assert entry.output_tokens == (len(so_far.content[0].text) / 4 if has_text else 1)
    assert messages.create(**CALL).stop_reason == "end_turn"


def test_a_signature_is_bound_to_the_history_but_not_to_cache_marks(server, messages):
    server.script(Answer("Hi", thinking="Hm"))
    said = streamed(messages).to_dict(exclude_none=True, warnings=False)["content"]

    def go_on(first, **more):
        turns = [("user", first), ("assistant", said), ("user", "More")]
        return streamed(messages, messages=[{"role": r, "content": c} for r, c in turns], **more)

    go_on([{"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}])
    for first, more in [("Hello!", {}), ("Hello", {"system": "S"}), ("Hello", {"tools": [SEARCH]})]:
        with pytest.raises(anthropic.BadRequestError, match="signature"):
            go_on(first, **more)


def test_less_effort_leaves_room_for_the_answer(server, messages):
    server.respond = lambda asked: Answer(str(asked.effort), thinking_tokens=800)
    assert streamed(messages).stop_reason == "max_tokens"
    assert streamed(messages, output_config={"effort": "low"}).content[-1].text == "low"
    assert [entry.output_tokens for entry in server.ledger] == [500, 101]


def test_citations_do_not_go_with_a_schema(server, messages):
    source = {"type": "text", "media_type": "text/plain", "data": "Rye"}
    document = {"type": "document", "source": source, "citations": {"enabled": True}}
    server.refuses_search_with_schema = True
    for more in ({"messages": [{"role": "user", "content": [document]}]}, {"tools": [SEARCH]}):
        with pytest.raises(anthropic.BadRequestError, match="Citations"):
            streamed(messages, output_format=Review, **more)


@pytest.mark.parametrize("code", ACCOUNT_ERRORS)
def test_an_accounts_400_is_one_that_the_sdk_knows(server, messages, code):
    server.outage = Fault.account(code)
    with pytest.raises(anthropic.BadRequestError) as caught:
        messages.create(**CALL)
    assert type(caught.value) is not anthropic.BadRequestError
    assert caught.value.error_code == code


def test_a_workspace_and_the_outage_of_one_model(server, messages):
    server.workspace_id, server.model_outages["down"] = "wrkspc_1", Fault.overloaded()
    with pytest.raises(anthropic.BadRequestError, match="anthropic-workspace-id"):
        messages.create(**CALL)
    assert messages.create(**CALL, workspace_id="wrkspc_1").content
    with pytest.raises(anthropic.OverloadedError):
        messages.create(**{**CALL, "model": "down"}, workspace_id="wrkspc_1")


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
