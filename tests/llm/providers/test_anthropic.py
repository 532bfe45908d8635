import threading
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from csconsole.demo.simulator import Answer, Fault, wire
from csconsole.llm.bounds import worst_case
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Request, Usage, opening
from csconsole.llm.prices import price_of
from csconsole.llm.providers.anthropic import AnthropicProvider
from csconsole.llm.providers.anthropic_replies import StreamedMessage
from csconsole.llm.tools import Toolbox, WebSearch

KEY = "sk-test-provider-key"


@pytest.fixture
def server(simulator):
    return simulator


@pytest.fixture
def provider(server):
    with closing(AnthropicProvider(server.url, KEY, 60)) as provider:
        yield provider


def ask(prompt="Hello", max_tokens=8192, feedback=None, **more):
    system, messages = opening(prompt, None, feedback)
    return Request("m", messages, max_tokens, system, **more)


def failure_of(call, *args):
    with pytest.raises(CallFailed) as caught:
        call(*args)
    return caught.value


@pytest.fixture(params=["streamed", "plain"])
def either_way(request, monkeypatch):
    """A server may ignore `stream`, and send the reply whole."""
    if request.param == "plain":
        monkeypatch.setattr(wire._Handler, "_stream", wire._Handler._send)


def test_a_reply_has_the_text_and_the_usage_of_the_ledger(server, provider, either_way):
    server.script("Ђорђе\u2028日本語")
    reply = provider.send(ask())
    (entry,) = server.ledger
    assert (reply.text, reply.stop_reason) == ("Ђорђе\u2028日本語", "end_turn")
    assert reply.usage == Usage(entry.input_tokens, entry.output_tokens)


@pytest.mark.parametrize(
    ("fault", "cause", "words"),
    [
        (Fault(408), Cause.TRANSIENT, "408"),
        (Fault(500), Cause.TRANSIENT, "500"),
        (Fault.overloaded(), Cause.TRANSIENT, "overloaded"),
        (Fault.rate_limited(), Cause.RATE_LIMITED, "rate limit"),
        (Fault.spend_limit("enforced"), Cause.ACCOUNT, "spend limit"),
        (Fault.spend_limit("contract"), Cause.ACCOUNT, "spend limit"),
        (Fault.usage_limit(), Cause.ACCOUNT, "Raise it"),
        (Fault.empty_credit(), Cause.ACCOUNT, "Add credit"),
        (Fault(402), Cause.ACCOUNT, "Add credit"),
        (Fault(401, f"{KEY} is wrong"), Cause.ACCOUNT, "[secret] is wrong"),
        (Fault(403), Cause.ACCOUNT, "permissions"),
        (Fault(404), Cause.ACCOUNT, "base_url"),
        (Fault.model_gone("m"), Cause.MODEL_GONE, "Swap"),
        (Fault(400), Cause.BAD_REQUEST, "refused"),
        (Fault(400, should_retry=True), Cause.TRANSIENT, "400"),
        (Fault(500, should_retry=False), Cause.BAD_REQUEST, "500"),
    ],
)
def test_an_error_status_is_classified_free_and_not_retried(server, provider, fault, cause, words):
    server.outage = fault
    failure = failure_of(provider.send, ask())
    assert (failure.cause, failure.maybe_billed) == (cause, False)
    assert words in str(failure)
    assert [entry.billed for entry in server.ledger] == [False]


@pytest.mark.parametrize(
    ("header", "seconds"), [(7, 7), ("nan", None), ("Wed, 21 Oct 2015 07:28:00 GMT", 0)]
)
def test_retry_after_is_passed_on(server, provider, header, seconds):
    server.script(Fault.rate_limited(header))
    assert failure_of(provider.send, ask()).retry_after == seconds


@pytest.mark.parametrize(
    "fault",
    [
        Fault.mid_stream_overload(),
        Fault.early_end(),
        Fault.broken(),
        Fault.stall(),
        Fault.stall(pings=False),
        Fault.hang(),
        Fault.drop(),
    ],
    ids=lambda fault: fault.name,
)
def test_a_bad_stream_is_never_an_answer_and_may_be_billed(server, fault):
    server.script(fault)
    with closing(AnthropicProvider(server.url, KEY, 0.2)) as provider:
        failure = failure_of(provider.send, ask())
    assert (failure.cause, failure.maybe_billed) == (Cause.TRANSIENT, True)


def test_effort_is_sent_beside_a_schema(server, provider):
    server.respond = lambda asked: f"{asked.effort} {bool(asked.schema)}"
    assert provider.send(ask()).text == "None False"
    assert provider.send(ask(effort="low", schema={"type": "object"})).text == "low True"


def test_a_connection_never_made_is_free(server, provider):
    server.stop()
    failure = failure_of(provider.send, ask())
    assert (failure.cause, failure.maybe_billed) == (Cause.TRANSIENT, False)


@pytest.mark.parametrize(("name", "connections"), [("other", 1), ("llama.cpp", 2)])
def test_a_streams_connection_is_reused_except_with_llama_cpp(
    provider, monkeypatch, name, connections
):
    head, threads = wire._head, set()

    def named_head(status, content_type, headers):
        threads.add(threading.current_thread())  # The server has one for each connection.
        return head(status, content_type, {"server": name})

    monkeypatch.setattr(wire, "_head", named_head)
    provider.send(ask())
    provider.send(ask())
    assert len(threads) == connections


def test_what_on_progress_raises_passes(provider):
    def give_up():
        raise ValueError("mine")

    with pytest.raises(ValueError, match="mine"):
        provider.send(ask(), give_up)


def test_the_environment_gives_the_address_but_no_credential(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "other")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "x-api-key: other\nauthorization: other")
    server.api_key = KEY
    with closing(AnthropicProvider(None, KEY, 60)) as provider:
        assert provider.send(ask()).stop_reason == "end_turn"


def test_a_refusal_has_its_details(server, provider, either_way):
    server.script(Answer(stop_reason="refusal", refusal_category="bio", refusal_explanation=KEY))
    reply = provider.send(ask())
    assert reply.stop_details == {"type": "refusal", "category": "bio", "explanation": "[secret]"}
    assert reply.request_id == server.ledger[0].request_id


def test_an_error_after_hidden_thinking_has_no_bound_but_the_worst_case():
    message = StreamedMessage()
    message.add({"type": "message_start", "message": {"usage": {"input_tokens": 9}}})
    assert message.usage_so_far(500) == Usage(9, 0)
    message.add({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking"}})
    assert message.usage_so_far(500) is None


def test_pings_keep_a_call_alive_for_a_time_and_silence_does_not(server):
    server.script(Fault.stall(), Fault.stall(pings=False))
    with closing(AnthropicProvider(server.url, KEY, 0.5, thinking_seconds=1)) as provider:
        assert "only pings for 1s" in str(failure_of(provider.send, ask()))
        assert "timed out" in str(failure_of(provider.send, ask()))


def test_missing_usage_is_none_not_zero(server, provider, either_way):
    server.script(Answer("Hi", reports_usage=False))
    assert provider.send(ask()).usage is None


def test_a_second_attempt_reads_from_cache(provider):
    first = provider.send(ask("source " * 1000)).usage
    second = provider.send(ask("source " * 1000, feedback="Shorter.")).usage
    assert second.cache_read_tokens == first.cache_write_tokens > 0
    assert second.cache_write_tokens == 0


def test_a_turn_with_thinking_searches_and_tools_can_be_sent_back(server, provider):
    server.script(Answer(thinking="Hm", tool_calls=[("add", {"a": "x" * 99})], web_searches=5))
    request = ask(tools=Toolbox([WebSearch(2)]).definitions)
    reply = provider.send(request)
    (call,) = reply.tool_calls
    assert (call.input, reply.usage.web_searches) == ({"a": "x" * 99}, 2)
    assert reply.content[0]["signature"]
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "3"}
    turns = [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
    server.respond = lambda asked: asked.tool_results[0]
    assert provider.send(replace(request, messages=request.messages + turns)).text == "3"


def test_counts_and_model_info_are_none_when_the_server_cannot_say(server, provider):
    server.retires_at["m"] = datetime(2027, 3, 1, tzinfo=UTC)
    assert provider.model_info("m").retires_at == server.retires_at["m"]
    assert provider.count_tokens(ask()) == provider.send(ask()).usage.input_tokens
    server.gone_models.add("old")
    assert failure_of(provider.model_info, "old").cause is Cause.MODEL_GONE
    server.listed_models = ["m", "n"]
    assert provider.model_names() == ["m", "n"]
    server.has_models_api = server.has_count_tokens = False
    assert provider.model_names() == []
    assert (provider.model_info("m"), provider.count_tokens(ask())) == (None, None)


@pytest.mark.parametrize("prompt", ["a", "日本語😀" * 500, "x" * 120_000], ids=len)
@pytest.mark.parametrize("counted", [False, True])
def test_the_worst_case_holds_at_a_token_a_byte(server, provider, prompt, counted):
    server.bytes_per_token = 1
    server.script(Answer("Hi", use_all_tokens=True))
    request, price = ask(prompt, schema={"type": "object"}), price_of("claude-haiku-5-5", {})
    worst = worst_case(request, price, provider.count_tokens(request) if counted else None)
    usage = provider.send(request).usage
    assert usage.job_tokens <= worst.tokens
    assert price.cost(usage) <= worst.nanos <= 1.1 * price.cost(usage)
