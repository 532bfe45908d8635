"""What only the Chat Completions API has, and the ways in which its servers differ."""

import json
from dataclasses import replace

import openai
import pytest
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from pydantic import BaseModel, TypeAdapter

from csconsole.demo.simulator import Answer, Fault, chat, wire
from csconsole.llm.endpoints import USUAL_URLS, Endpoint
from csconsole.llm.failures import Cause, refusal
from csconsole.llm.messages import Usage
from csconsole.llm.providers.openai import OpenAIProvider
from csconsole.llm.providers.openai_replies import Completion, usage_of
from csconsole.llm.providers.openai_requests import chat_request, strict_schema
from csconsole.llm.tools import Toolbox, WebSearch
from tests.support.providers import KEY, ask, failure_of

ENDPOINT = Endpoint("openai", USUAL_URLS["openai"], KEY)
HELLO = {"model": "m", "messages": [{"role": "user", "content": "Hello " * 1000}]}


@pytest.fixture
def api():
    return "openai"


@pytest.fixture
def sdk(simulator):
    """It validates every reply against the SDK's own types."""
    options = {"api_key": KEY, "max_retries": 0, "_strict_response_validation": True}
    with openai.OpenAI(base_url=f"{simulator.url}/v1", **options) as client:
        yield client


class Crumb(BaseModel):
    open: bool


class Loaf(BaseModel):
    name: str
    crumbs: list[Crumb]
    note: str | None


def test_the_sdk_reads_the_simulator_as_we_do(simulator, sdk, provider):
    answer = Answer("One moment. " * 9, [("add", {"a": "x" * 99}), ("add", {})], thinking="Hm")
    simulator.script(answer, answer, answer)
    with sdk.chat.completions.stream(**HELLO, stream_options={"include_usage": True}) as stream:
        streamed = stream.get_final_completion()
    whole, ours = sdk.chat.completions.create(**HELLO), provider.send(ask("Hello " * 1000))
    for theirs in (streamed, whole):
        (choice,) = theirs.choices
        assert (choice.message.content, choice.finish_reason) == (ours.text, "tool_calls")
        arguments = [json.loads(call.function.arguments) for call in choice.message.tool_calls]
        assert arguments == [call.input for call in ours.tool_calls]
        counts = theirs.usage.prompt_tokens, theirs.usage.completion_tokens
        assert counts == (ours.usage.all_input_tokens, ours.usage.output_tokens)
    assert whole.usage.prompt_tokens_details.cached_tokens == ours.usage.cache_read_tokens > 0


def test_the_simulator_has_the_rest_of_the_sdks_api(simulator, sdk):
    parsed = sdk.chat.completions.parse(**HELLO, response_format=Loaf)
    assert isinstance(parsed.choices[0].message.parsed, Loaf)
    assert not any(chunk.usage for chunk in sdk.chat.completions.create(**HELLO, stream=True))
    simulator.listed_models = ["m"]
    assert [*sdk.models.list()] == [sdk.models.retrieve("m")]
    simulator.script(Fault.empty_credit(), Fault.stream_error())
    with pytest.raises(openai.RateLimitError) as caught:
        sdk.chat.completions.create(**HELLO)
    assert caught.value.code == "insufficient_quota"
    assert caught.value.request_id == simulator.ledger[-1].request_id
    with pytest.raises(openai.APIError, match="Overloaded"):
        list(sdk.chat.completions.create(**HELLO, stream=True))


def add(a: int) -> int:
    """Adds."""


def test_a_request_fits_the_sdks_types():
    call = {"type": "tool_use", "id": "1", "name": "add", "input": {"a": 1}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "No", "is_error": True}
    request = ask(system="Be brief", effort="low", schema=Loaf.model_json_schema())
    turns = [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    request = replace(request, tools=Toolbox([add]).definitions, messages=request.messages + turns)
    body = chat_request(request, ENDPOINT) | {"stream": True}
    types = TypeAdapter(CompletionCreateParamsStreaming)
    assert types.dump_python(types.validate_python(body), mode="json", warnings=False) == body
    assert body["messages"][-1]["content"] == "Error: No"
    theirs = openai.pydantic_function_tool(Loaf)["function"]["parameters"]
    assert strict_schema(request.schema) == theirs


def test_web_search_is_refused_before_anything_is_sent(simulator, provider):
    failure = failure_of(provider.send, ask(tools=Toolbox([WebSearch(1)]).definitions))
    assert (failure.cause, simulator.ledger) == (Cause.BAD_REQUEST, [])
    assert "WebSearch is a tool of Anthropic's API" in str(failure)


def test_the_output_limit_gets_the_name_that_the_server_takes(simulator, provider):
    assert OpenAIProvider(ENDPOINT).limit_field("m") == "max_completion_tokens"
    assert provider.limit_field("m") == "max_tokens"
    simulator.refuses_max_tokens = True
    simulator.script("word " * 99)
    assert provider.send(ask(max_tokens=7)).usage.output_tokens == 7
    assert provider.limit_field("m") == "max_completion_tokens"


def test_a_server_that_ignores_the_limit_is_cut_off(simulator, provider, monkeypatch):
    convert = chat.as_messages_request
    monkeypatch.setattr(chat, "as_messages_request", lambda b: convert(b) | {"max_tokens": 10**6})
    simulator.script("word " * 20_000)
    reply = provider.send(ask(max_tokens=10))
    assert (reply.stop_reason, reply.usage) == ("max_tokens", None)
    assert len(reply.text) < 60_000


def test_no_setting_of_the_environment_reaches_another_server(provider_with, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: private\nX-Proxy-Key: private")
    seen, handle = [], wire._Handler.do_POST
    monkeypatch.setattr(
        wire._Handler, "do_POST", lambda h: seen.append(str(h.headers)) or handle(h)
    )
    provider_with().send(ask())
    assert "private" not in seen[0]
    assert KEY in seen[0]


def reply_to(*deltas, finish_reason="stop"):
    stream = Completion(ask(), ENDPOINT)
    for choice in [*({"delta": delta} for delta in deltas), {"finish_reason": finish_reason}]:
        stream.feed(json.dumps({"choices": [choice]}))
    return stream.reply()


def test_tool_calls_are_read_with_no_index_no_id_or_the_wrong_finish_reason():
    def call(arguments, **more):
        return {"tool_calls": [{"function": {"name": "add", "arguments": arguments}, **more}]}

    reply = reply_to(call('{"a": 1}', id="x"), call('{"a": 2}', id="y"), call("", index=3))
    assert reply.stop_reason == "tool_use"
    assert [each.input for each in reply.tool_calls] == [{"a": 1}, {"a": 2}, {}]
    assert len({each.id for each in reply.tool_calls}) == 3


def test_thinking_goes_back_to_its_own_model_alone():
    reply = reply_to({"reasoning_content": "H"}, {"reasoning_content": "m"}, {"content": "Yes"})
    messages = [{"role": "assistant", "content": reply.content}]
    own, other = (
        chat_request(replace(ask(model=model), messages=messages), ENDPOINT)["messages"][0]
        for model in ("m", "n")
    )
    assert other == {"role": "assistant", "content": "Yes"}
    assert own == other | {"reasoning_content": "Hm"}


def test_usage_is_never_less_than_the_server_counted():
    reported = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 150}
    assert usage_of(reported | {"prompt_tokens_details": {"cached_tokens": 60}}) == Usage(
        40, 50, 60
    )
    assert usage_of(reported | {"prompt_tokens_details": {"cached_tokens": 101}}) is None
    assert usage_of({"prompt_tokens": 0, "completion_tokens": 0}) is None


@pytest.mark.parametrize(
    ("status", "error", "cause"),
    [
        (400, {"message": "x/y is not a valid model ID", "code": 400}, Cause.MODEL_GONE),
        (403, {"message": "No access", "code": "model_not_found"}, Cause.MODEL_GONE),
        (404, 'model "m" not found, try pulling it first', Cause.MODEL_GONE),
        (400, {"message": "Hard limit", "code": "billing_hard_limit_reached"}, Cause.ACCOUNT),
        (400, {"message": "Bad 'api key' field", "param": "response_format"}, Cause.BAD_REQUEST),
    ],
)
def test_the_errors_of_other_servers_are_understood(status, error, cause):
    assert refusal(status, {"error": error}, {}, "m", ENDPOINT).cause is cause
