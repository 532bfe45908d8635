"""What every Provider must do. Each provider's calls go over HTTP to its mock.

The script of `rehearse` has no wire, so it takes only the tests of `anyone`.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from csconsole.config import Config, PriceTable
from csconsole.demo.simulator import Answer, Fault, wire
from csconsole.judge import verdicts
from csconsole.llm.bounds import worst_case
from csconsole.llm.counting import TokenCounter
from csconsole.llm.failures import Cause
from csconsole.llm.files import read_files
from csconsole.llm.messages import CHAT_THINKING, KEPT, Usage
from csconsole.llm.prices import price_of
from csconsole.llm.tools import Toolbox
from csconsole.testing.script import Script, tool_call
from tests.support.billing import bill
from tests.support.files import pdf, png
from tests.support.providers import KEY, ask, failure_of, provider_at
from tests.support.servers.providers import MOCKS

APIS = ["anthropic", "openai-responses", *MOCKS]
# These take their time, and the providers on one API share all that they test.
each_wire = pytest.mark.parametrize("api", ["anthropic", "openai-responses", "openai"])


@pytest.fixture(params=APIS)
def api(request):
    return request.param


@pytest.fixture(params=["streamed", "plain"])
def either_way(request, monkeypatch):
    """A server may ignore `stream`, and send the reply whole."""
    if request.param == "plain":
        monkeypatch.setattr(wire._Handler, "_stream", wire._Handler._send)


@pytest.fixture(params=[*APIS, "script"])
def anyone(request, simulator):
    """A provider whose model obeys the prompt, and otherwise repeats what it was sent."""
    if request.param == "script":
        acts = {"call": tool_call("add", a="1"), "fail": TimeoutError, "refuse": ValueError}
        yield Script({"": lambda asked: obey(acts, asked, [f.data for f in asked.files])}, {})
        return
    acts = {"call": Answer(tool_calls=[("add", {"a": "1"})]), "fail": Fault(500)}
    acts["refuse"] = Fault(400)
    simulator.respond = lambda asked: obey(acts, asked, [data for _, data in asked.files])
    yield provider_at(simulator, request.param)


def obey(acts, asked, files):
    if asked.prompt in acts and not asked.tool_results:
        return acts[asked.prompt]
    return " ".join([*asked.tool_results, *map(bytes.hex, files)]) or asked.prompt


def test_each_thread_gets_its_own_reply_with_credible_usage(anyone):
    prompts = [f"Ђорђе {number}" for number in range(16)]
    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(anyone.send, map(ask, prompts)))
    assert [reply.text for reply in replies] == prompts
    assert {(reply.stop_reason, reply.usage.is_credible) for reply in replies} == {
        ("end_turn", True)
    }


def test_a_failure_says_whether_another_attempt_could_help(anyone):
    causes = [failure_of(anyone.send, ask(prompt)).cause for prompt in ("fail", "refuse")]
    assert causes == [Cause.TRANSIENT, Cause.BAD_REQUEST]


def test_a_tool_is_called_and_its_result_is_read(anyone):
    request = ask("call", tools=Toolbox([add]).definitions)
    reply = anyone.send(request)
    (call,) = reply.tool_calls
    assert (reply.stop_reason, call.name, call.input) == ("tool_use", "add", {"a": "1"})
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "two"}
    turns = [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]
    assert anyone.send(replace(request, messages=request.messages + turns)).text == "two"


def test_files_arrive_whole_and_the_worst_case_holds_for_them(anyone, tmp_path):
    sent = [pdf("Rye", "Wheat"), png(600, 600)]
    if hasattr(anyone, "features") and anyone.features("m").get("PDFs") is False:
        del sent[0]
    request = ask(files=read_files(sent, tmp_path), max_tokens=4000)
    reply = anyone.send(request)
    assert reply.text.split() == [*map(bytes.hex, sent)]
    price = price_of("m", {"m": PriceTable(input=1, output=5)})
    worst = worst_case(TokenCounter().measure_files(anyone, Config(), request), price)
    assert reply.usage.all_input_tokens <= worst.tokens - request.max_tokens


def usage_in(entry):
    return Usage(*(getattr(entry, name) for name in Usage().counts))


def test_a_reply_has_the_text_the_usage_and_the_id_of_the_ledger(simulator, provider, either_way):
    simulator.respond = lambda asked: f"{asked.system}\u2028{asked.prompt}"
    reply = provider.send(ask("日本語", system="Ђорђе"))
    (entry,) = simulator.ledger
    assert (reply.text, reply.stop_reason) == ("Ђорђе\u2028日本語", "end_turn")
    assert (reply.usage, reply.request_id) == (usage_in(entry), entry.request_id)


def test_an_error_status_is_classified_free_and_not_retried(simulator, provider):
    for fault, cause, words in [
        (Fault(408), Cause.TRANSIENT, "408"),
        (Fault(500), Cause.TRANSIENT, "500"),
        (Fault.overloaded(), Cause.TRANSIENT, "Overloaded"),
        (Fault.rate_limited(), Cause.RATE_LIMITED, "rate limit"),
        (Fault.spend_limit("enforced"), Cause.ACCOUNT, "spend limit"),
        (Fault.spend_limit("contract"), Cause.ACCOUNT, "spend limit"),
        (Fault.usage_limit(), Cause.ACCOUNT, "provider's console"),
        (Fault.empty_credit(), Cause.ACCOUNT, "Add credit"),
        (Fault(402), Cause.ACCOUNT, "Add credit"),
        (Fault(401, f"{KEY} is wrong"), Cause.ACCOUNT, "[secret] is wrong"),
        (Fault(403), Cause.ACCOUNT, "permissions"),
        (Fault(404), Cause.ACCOUNT, "base_url"),
        (Fault.model_gone("m"), Cause.MODEL_GONE, "Swap"),
        (Fault(400), Cause.BAD_REQUEST, "refused"),
        (Fault(400, should_retry=True), Cause.TRANSIENT, "400"),
        (Fault(500, should_retry=False), Cause.BAD_REQUEST, "500"),
    ]:
        simulator.outage = fault
        failure = failure_of(provider.send, ask())
        assert (failure.cause, failure.maybe_billed) == (cause, False), fault
        assert words in str(failure)
        entry = simulator.ledger.pop()
        assert (entry.billed, entry.request_id, simulator.ledger) == (False, failure.request_id, [])


def test_retry_after_is_passed_on(simulator, provider):
    for header, seconds in [(7, 7), ("nan", None), ("Wed, 21 Oct 2015 07:28:00 GMT", 0)]:
        simulator.script(Fault.rate_limited(header))
        assert failure_of(provider.send, ask()).retry_after == seconds


@each_wire
def test_a_bad_stream_is_never_an_answer_and_may_be_billed(simulator, provider_with):
    provider = provider_with(stall_seconds=0.2, thinking_seconds=0.2)
    for fault in [
        *(Fault.mid_stream_overload(), Fault.early_end(), Fault.broken()),
        *(Fault.stall(), Fault.stall(pings=False), Fault.hang(), Fault.drop()),
    ]:
        simulator.script(fault)
        failure = failure_of(provider.send, ask())
        assert (failure.cause, failure.maybe_billed) == (Cause.TRANSIENT, True), fault


def test_an_overload_before_any_content_is_booked_without_the_output(simulator, provider):
    simulator.script(Fault.stream_error())
    failure = failure_of(provider.send, ask())
    assert failure.cause is Cause.TRANSIENT
    assert simulator.ledger[0].input_tokens <= failure.usage.job_tokens < 200


def test_a_connection_never_made_is_free(simulator, provider):
    simulator.stop()
    failure = failure_of(provider.send, ask())
    assert (failure.cause, failure.maybe_billed) == (Cause.TRANSIENT, False)


@each_wire
def test_pings_keep_a_call_alive_for_a_time_and_silence_does_not(simulator, provider_with):
    provider = provider_with(stall_seconds=0.5, thinking_seconds=1)
    simulator.script(Fault.stall(), Fault.stall(pings=False))
    assert "only pings for 1s" in str(failure_of(provider.send, ask()))
    assert "timed out" in str(failure_of(provider.send, ask()))


def test_what_on_progress_raises_passes(provider):
    def give_up():
        raise ValueError("mine")

    with pytest.raises(ValueError, match="mine"):
        provider.send(ask(), give_up)


class Slice(BaseModel):
    grams: int = Field(ge=5, le=40)


class Loaf(BaseModel):
    flour: Literal["rye", "wheat"]
    first: Slice = Field(description="The heel")
    slices: list[Slice] = Field(min_length=3)
    note: str | None = None
    prices: dict[str, float]


def test_a_schema_and_effort_are_sent(simulator, provider, api):
    schema = verdicts.schema_to_send(Loaf)
    if api != "deepseek":  # which takes none, so that its model is shown it
        answer = verdicts.answer_of(provider.send(ask(schema=schema, model="openai/m")), True)
        loaf = Loaf.model_validate_json(answer)
        assert (loaf.first.grams, len(loaf.slices), bool(loaf.prices)) == (40, 3, True)
    simulator.respond = lambda asked: (
        f"{asked.effort} {'heel' in str([asked.schema, asked.system])}"
    )
    assert provider.send(ask()).text == "None False"
    assert provider.send(ask(effort="low", schema=schema)).text == "low True"
    tools = Toolbox([add]).definitions
    assert provider.send(ask(schema=schema, tools=tools)).text == "None True"


def test_thinking_is_no_part_of_the_answer(simulator, provider, either_way):
    simulator.script(Answer("Rye", thinking="Is it wheat?"))
    assert provider.send(ask()).text == "Rye"


def test_params_and_headers_are_sent(provider_with, sent):
    provider_with(headers=(("X-Title", "desk"),)).send(ask(params={"temperature": 0.2}))
    headers, body = sent[-1]
    assert (headers["x-title"], body["temperature"]) == ("desk", 0.2)


def test_a_turn_of_another_provider_is_taken(simulator, provider):
    call = {"type": "tool_use", "id": "toolu_01:x", "name": "add", "input": {"a": "1"}}
    thought = {"type": CHAT_THINKING, "model": "other", "thinking": "Private", "signature": "s"}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": "2"}
    turns = [
        {"role": "assistant", "content": [thought, call | {KEPT: {"model": "other", "id": "x"}}]},
        {"role": "user", "content": [result]},
    ]
    simulator.respond = lambda asked: f"{asked.tool_results} {'Private' in str(asked.messages)}"
    request = ask(tools=Toolbox([add]).definitions)
    assert provider.send(replace(request, messages=request.messages + turns)).text == "['2'] False"


def test_a_reply_that_is_no_answer_says_why(simulator, provider, either_way):
    simulator.script(
        Answer("word " * 99),
        Answer("Hi", thinking_tokens=99),
        Answer(stop_reason="refusal", refusal_explanation=KEY),
        Answer("Hi", reports_usage=False),
    )
    too_long, thinking, refusal, uncounted = (provider.send(ask(max_tokens=20)) for _ in range(4))
    assert (too_long.stop_reason, too_long.usage.output_tokens) == ("max_tokens", 20)
    assert [verdicts.thinking_ran_out(each, 20) for each in (too_long, thinking)] == [False, True]
    assert (refusal.stop_reason, refusal.stop_details["explanation"]) == ("refusal", "[secret]")
    assert uncounted.usage is None


def test_a_second_call_reads_from_cache(simulator, provider):
    first, second = (provider.send(ask(prompt, system="rule " * 1000)).usage for prompt in "AB")
    assert first.cache_write_tokens > 0
    assert second.cache_read_tokens > 1000
    assert [first, second] == [*map(usage_in, simulator.ledger)]
    table = PriceTable(input=1, output=5, cache_read=0.1, cache_write=1.25)
    price = price_of("m", {"m": table}, endpoint=provider.endpoint)
    assert price.cost(first) + price.cost(second) == bill(simulator.ledger)


def add(a: str) -> int:
    """Adds."""


def test_a_turn_with_thinking_and_tool_calls_can_be_sent_back(simulator, provider, either_way):
    simulator.script(Answer(thinking="Hm", tool_calls=[("add", {"a": "x" * 99}), ("add", {})]))
    request = ask(tools=Toolbox([add]).definitions)
    reply = provider.send(request)
    assert (reply.stop_reason, reply.text) == ("tool_use", "")
    assert [call.input for call in reply.tool_calls] == [{"a": "x" * 99}, {}]
    results = [
        {"type": "tool_result", "tool_use_id": call.id, "content": said}
        for call, said in zip(reply.tool_calls, "34", strict=True)
    ]
    turns = [
        {"role": "assistant", "content": json.loads(json.dumps(reply.content))},
        {"role": "user", "content": [*results, {"type": "text", "text": "Now answer."}]},
    ]
    simulator.respond = lambda asked: f"{asked.tools[0]['name']} {asked.tool_results}"
    answer = provider.send(replace(request, messages=request.messages + turns))
    assert answer.text == "add ['3', '4']"


def test_a_named_provider_takes_and_gives_names_with_its_prefix(simulator, provider_with):
    provider = provider_with(name="local", is_only=False)
    simulator.listed_models = ["qwen:8b", "n"]
    simulator.retires_at["qwen:8b"] = datetime(2027, 3, 1, tzinfo=UTC)
    simulator.gone_models.add("old")
    provider.require_api("local:qwen:8b")
    assert not simulator.ledger
    provider.send(ask(model="local:qwen:8b"))
    assert simulator.ledger[0].model == "qwen:8b"
    assert provider.model_names() == ["local:qwen:8b", "local:n"]
    assert provider.model_info("local:qwen:8b").retires_at == simulator.retires_at["qwen:8b"]
    assert failure_of(provider.model_info, "local:old").cause is Cause.MODEL_GONE
    simulator.has_models_api = False
    assert (provider.model_names(), provider.model_info("local:n")) == ([], None)
    simulator.api_key = "another"
    assert str(failure_of(provider.require_api, "local:n")).endswith(
        "Correct providers.local.api_key, or its variable in .env."
    )


def test_the_worst_case_holds_at_a_token_a_byte(simulator, provider):
    simulator.bytes_per_token = 1
    simulator.respond = lambda asked: Answer("Hi", use_all_tokens=True)
    price = price_of("m", {"m": PriceTable(input=1, output=5)}, endpoint=provider.endpoint)
    for prompt in ("a", "日本語😀" * 500, "x" * 120_000):
        messages = [{"role": "user", "content": prompt}]
        request = replace(ask(schema={"type": "object"}), messages=messages)
        usage = provider.send(request).usage
        for count in (None, provider.count_tokens(request)):
            worst = worst_case(request, price, count)
            assert usage.job_tokens <= worst.tokens
            # A long prompt is reserved as a write to the cache, which costs a quarter more.
            assert price.cost(usage) <= worst.nanos <= 1.25 * price.cost(usage)
