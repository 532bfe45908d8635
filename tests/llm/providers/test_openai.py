"""What only OpenAI's APIs have, and the ways in which their servers differ."""

import json
from contextlib import closing
from dataclasses import replace

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from pydantic_ai.providers import infer_provider_class

from csconsole.config import Config
from csconsole.config.apis import USUAL_URLS
from csconsole.demo.simulator import Answer, Fault, chat
from csconsole.llm.endpoints import Endpoint, endpoint_of
from csconsole.llm.failures import Cause, refusal
from csconsole.llm.messages import CHAT_THINKING, Usage
from csconsole.llm.providers import features, openai_streams
from csconsole.llm.providers.connections import connect
from csconsole.llm.providers.openai_streams import Chat, usage_of
from csconsole.llm.providers.pydantic_sdks import SdkProvider
from csconsole.llm.tools import Toolbox, WebSearch
from csconsole.store.conversions import split_thinking
from csconsole.store.database import Store
from tests.support.providers import KEY, ask, failure_of, provider_at
from tests.support.servers.providers import imitate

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


def test_the_sdk_reads_the_simulators_responses(simulator, sdk):
    answer = Answer("One moment. " * 9, [("add", {"a": 1})], thinking="Hm")
    simulator.script(answer, answer)
    with sdk.responses.stream(model="m", input="Hello") as stream:
        streamed = stream.get_final_response()
    for response in (streamed, sdk.responses.create(model="m", input="Hello")):
        assert [item.type for item in response.output] == ["reasoning", "message", "function_call"]
        assert response.output_text == answer.text


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        (None, "openai-responses"),
        ("https://eu.api.openai.com/v1", "openai-responses"),
        ("https://openrouter.ai/api/v1", "openrouter"),
        ("https://api.deepseek.com/v1", "deepseek"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "google"),
        ("http://gpu.example:11434/v1", "ollama"),
        ("http://127.0.0.1:8000/v1", ""),
        ("https://openrouter.ai.example/v1", ""),
    ],
)
def test_a_known_address_gets_the_habits_of_its_provider(url, kind):
    config = Config(providers={"p": {"api": "openai", "base_url": url, "api_key": "k"}})
    assert endpoint_of(config, "p:m").kind == kind


@pytest.mark.parametrize("api", [*USUAL_URLS][12:])
def test_the_librarys_other_providers_can_be_named(simulator, api):
    simulator.script("Rye")
    model = "openai.gpt-oss-120b" if api == "bedrock-mantle" else "m"
    assert provider_at(simulator, api).send(ask(model=model)).text == "Rye"
    if USUAL_URLS[api]:
        assert infer_provider_class(api)(api_key="k").base_url.rstrip("/") == USUAL_URLS[api]


def test_a_provider_with_an_sdk_of_its_own_is_not_retried_and_may_stall(simulator):
    """Anthropic's SDK stands in for Bedrock's and the rest, which are not installed."""
    provider = SdkProvider(Endpoint("openai", simulator.url, KEY, "p", 1, kind="anthropic"))
    simulator.script(Answer(tool_calls=[("add", {"a": 1})]), Fault(500), Fault.stall(pings=False))
    request = ask(model="p:m", max_tokens=99, tools=Toolbox([add]).definitions)
    reply = provider.send(request)
    assert (reply.stop_reason, reply.tool_calls[0].input) == ("tool_use", {"a": 1})
    assert reply.usage.output_tokens == simulator.ledger[0].output_tokens
    refused, stalled = (failure_of(provider.send, request) for _ in range(2))
    assert (refused.status, refused.maybe_billed, stalled.maybe_billed) == (500, False, True)
    assert len(simulator.ledger) == 3


def test_a_provider_whose_sdk_is_missing_names_the_install_command():
    failure = failure_of(
        connect(Endpoint("openai", "", KEY, "p", kind="cohere")).require_api, "p:m"
    )
    assert failure.cause is Cause.ACCOUNT
    assert 'pip install "pydantic-ai-slim[cohere]"' in str(failure)


@pytest.mark.parametrize("api", ["openai", "openai-responses"])
def test_a_current_openai_model_calls_tools_on_the_responses_api(simulator, provider, sent):
    imitate(simulator, "openai-chat")
    simulator.script(Answer(thinking="Hm", tool_calls=[("add", {"a": 1})]), "Two")
    request = ask(model="gpt-5.6-sol", max_tokens=5000, tools=Toolbox([add]).definitions)
    assert provider.send(with_results(request, provider.send(request).content)).text == "Two"
    body = sent[-1][1]
    assert (body["store"], body["input"][1]["encrypted_content"]) == (False, b"Hm".hex())
    assert provider.send(replace(request, max_tokens=1)).usage.output_tokens <= 16


def with_results(request, content):
    results = [
        {"type": "tool_result", "tool_use_id": block["id"], "content": "2"}
        for block in content
        if block["type"] == "tool_use"
    ]
    turns = [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
    return replace(request, messages=request.messages + turns)


@pytest.mark.parametrize(
    ("api", "field", "value"),
    [
        ("deepseek", "reasoning_content", "Hm, so"),
        ("openai", "reasoning_content", "Hm, so"),
        ("openrouter", "reasoning_details", "signed Hm, so"),
        ("google", "tool_calls", "signed toolu"),
    ],
)
def test_what_a_model_thought_or_signed_goes_back(simulator, provider, sent, field, value):
    simulator.script(Answer(thinking="Hm, so", tool_calls=[("add", {"a": 1})]))
    request = ask(tools=Toolbox([add]).definitions)
    provider.send(with_results(request, provider.send(request).content))
    assert value in str(sent[-1][1]["messages"][1][field])


@pytest.mark.parametrize("api", ["deepseek", "openrouter"])
def test_thinking_that_format_2_stored_goes_back(provider, sent, api, tmp_path):
    about = {"type": "reasoning.text", "index": 0, "format": "unknown"}
    fragments = [about | {"text": "H"}, about | {"text": "m"}, about | {"signature": "signed Hm"}]
    field, stored = {
        "deepseek": ("reasoning_content", "Hm"),
        "openrouter": ("reasoning_details", fragments),
    }[api]
    thought = {"type": CHAT_THINKING, "model": "m", "fields": {field: stored}}
    call = {"type": "tool_use", "id": "1", "name": "add", "input": {}}
    reply = json.dumps({"content": [thought, call], "stop_reason": "tool_use"})
    with closing(Store(tmp_path / "old.sqlite3")) as store:
        add_turn = "INSERT INTO turns (job_id, path, slot, body) VALUES (1, 'a', 'turn 1', ?)"
        store.write(lambda sql: sql.run(add_turn, (reply,)))
        store.write(split_thinking)
        reply = store.read(lambda sql: sql.value("SELECT body FROM turns"))
    content = json.loads(reply)["content"]
    assert "fields" not in content[0]
    provider.send(with_results(ask(tools=Toolbox([add]).definitions), content))
    assert "'Hm'" in repr(sent[-1][1]["messages"][1][field])


@pytest.mark.parametrize("api", ["openrouter"])
def test_cache_marks_reach_claude_through_openrouter(provider, sent):
    mark = {"cache_control": {"type": "ephemeral"}}
    block = {"type": "text", "text": "Shared", **mark}
    request = replace(
        ask(model="anthropic/claude-sonnet-5.5"),
        system=[block],
        tools=[Toolbox([add]).definitions[0] | mark],
        messages=[{"role": "user", "content": [block, {"type": "text", "text": "Its own"}]}],
    )
    provider.send(request)
    (system, user), (tool,) = (sent[-1][1][name] for name in ("messages", "tools"))
    marked = [system["content"][0], tool, *user["content"]]
    assert ["cache_control" in each for each in marked] == [True, True, True, False]


def test_a_server_that_refuses_a_schema_is_asked_without_from_then_on(simulator, provider, sent):
    imitate(simulator, "deepseek")
    simulator.respond = lambda asked: str("crumbs" in asked.system)
    request = ask(schema=Loaf.model_json_schema())
    assert [provider.send(request).text for _ in range(2)] == ["True", "True"]
    assert ["response_format" in body for _, body in sent] == [True, False, False]


@pytest.mark.parametrize("api", ["anthropic", "openai"])
@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("<think>Wheat?</think>Rye", "Rye"),
        ("\n<think>\nWheat?\n</think>\n\nRye", "Rye"),
        ("Wheat?\n</think>\n\nRye", "Rye"),
        ("<think>Wheat? Or", ""),
        ("Models end with `</think>`.", "Models end with `</think>`."),
        ("Write <think>this</think> first.", "Write <think>this</think> first."),
        ('{"tag": "a</think>"}', '{"tag": "a</think>"}'),
    ],
)
def test_thinking_in_tags_is_not_published(simulator, provider, written, answer):
    simulator.script(written)
    assert provider.send(ask()).text == answer


@pytest.mark.parametrize(
    "line", ["The rye is proved overnight. ", "if (x[i] > 0) y += f(x);\n", "黒パン"]
)
def test_a_prompt_that_the_server_has_cut_fails_and_is_booked(simulator, provider, line):
    imitate(simulator, "ollama", context=4096)
    assert provider.send(ask(line * (5000 // len(line)))).text
    failure = failure_of(provider.send, ask(line * (69_000 // len(line))))
    assert (failure.cause, failure.maybe_billed) == (Cause.BAD_REQUEST, False)
    assert f"context size: it read {failure.usage.all_input_tokens:,} tokens" in str(failure)


def test_web_search_is_refused_before_anything_is_sent(simulator, provider):
    failure = failure_of(provider.send, ask(tools=Toolbox([WebSearch(1)]).definitions))
    assert (failure.cause, simulator.ledger) == (Cause.BAD_REQUEST, [])
    assert "WebSearch is a tool of Anthropic's API" in str(failure)


def test_the_output_limit_gets_the_name_that_the_server_takes(simulator, provider, sent):
    simulator.refuses_max_tokens = True
    simulator.script("word " * 99)
    assert provider.send(ask(max_tokens=7)).usage.output_tokens == 7
    provider.send(ask())
    assert ["max_tokens" in body for _, body in sent] == [True, False, False]


def test_a_server_that_ignores_the_limit_is_cut_off(simulator, provider, monkeypatch):
    convert = chat.as_messages_request
    monkeypatch.setattr(chat, "as_messages_request", lambda b: convert(b) | {"max_tokens": 10**6})
    simulator.script("word " * 20_000)
    reply = provider.send(ask(max_tokens=10))
    assert (reply.stop_reason, reply.usage) == ("max_tokens", None)
    assert len(reply.text) < 60_000


def test_no_setting_of_the_environment_reaches_another_server(provider_with, monkeypatch, sent):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: private\nX-Proxy-Key: private")
    provider_with().send(ask())
    assert "private" not in str(sent[0][0])
    assert KEY in str(sent[0][0])


def streaming(simulator, *deltas, finish_reason="stop"):
    choices = [*({"delta": delta} for delta in deltas), {"finish_reason": finish_reason}]
    events = [chat.event({"choices": [choice]}) for choice in choices]
    simulator.dialects[chat.PATH].events = lambda reply: (events, [])


def test_tool_calls_are_read_with_no_index_no_id_or_the_wrong_finish_reason(simulator, provider):
    def call(arguments, **more):
        return {"tool_calls": [{"function": {"name": "add", "arguments": arguments}, **more}]}

    streaming(
        simulator,
        *(call('{"a": 1}', id="x"), call('{"a": 2}', id="y"), call("", index=3)),
        *(call('{"a":', index=4, id="z"), call(" 3}", index=4, id="z")),
    )
    reply = provider.send(ask())
    assert reply.stop_reason == "tool_use"
    assert [each.input for each in reply.tool_calls] == [{"a": 1}, {"a": 2}, {}, {"a": 3}]
    assert [each.name for each in reply.tool_calls] == ["add"] * 4
    assert len({each.id for each in reply.tool_calls}) == 4


@pytest.mark.parametrize(
    ("reason", "cause"),
    [("insufficient_system_resource", Cause.RATE_LIMITED), ("abort", Cause.TRANSIENT)],
)
def test_a_reply_that_the_server_gave_up_on_is_no_answer(simulator, provider, reason, cause):
    streaming(simulator, {"content": "Half"}, finish_reason=reason)
    failure = failure_of(provider.send, ask())
    assert (failure.cause, failure.maybe_billed) == (cause, True)


def test_the_library_gets_a_long_reply_in_a_few_pieces():
    stream = Chat(ask(), ENDPOINT)
    for field in ("reasoning", "content"):
        for number in range(400):
            stream.feed(json.dumps({"choices": [{"delta": {field: f"{number} "}}]}))
    assert stream.condensed().count(b"data:") == 2
    assert stream.condensed().count(" ".join(map(str, range(400))).encode()) == 2


texts = st.sampled_from(["", "Rye", '"content": "', "\\", "\n語", "\ud83d", None])
deltas = st.one_of(
    st.fixed_dictionaries({"content": texts}),
    st.fixed_dictionaries({"content": texts, "reasoning": texts}),
    texts.map(lambda text: {"content": [{"type": "text", "text": text}]}),
    texts.map(
        lambda text: {"tool_calls": [{"index": 0, "id": "a", "function": {"arguments": text}}]}
    ),
)


@given(st.lists(st.tuples(deltas, st.integers(1, 4)), max_size=8))
def test_parsing_only_the_text_of_a_chunk_changes_nothing(runs):
    alike, unlike = Chat(ask(), ENDPOINT), Chat(ask(), ENDPOINT)
    for number, delta in enumerate(delta for delta, times in runs for _ in range(times)):
        chunk = {"choices": [{"delta": delta}], "obfuscation": "x" * number}
        assert alike.feed(json.dumps(chunk)) == unlike.feed(json.dumps({"id": number} | chunk))
    assert alike.condensed() == unlike.condensed()


def test_few_chunks_of_a_long_reply_are_parsed_whole(monkeypatch):
    stream, parsed, loads = Chat(ask(), ENDPOINT), [], json.loads
    monkeypatch.setattr(openai_streams.json, "loads", lambda text: parsed.append(1) or loads(text))
    for number in range(400):
        choice = {"delta": {"content": f"{number} "}, "finish_reason": None}
        stream.feed(json.dumps({"choices": [choice], "obfuscation": "x" * (number % 7)}))
    stream.feed(json.dumps({"choices": [choice | {"finish_reason": "length"}]}))
    assert (len(parsed), stream.reply().stop_reason) == (3, "max_tokens")


def test_a_reported_charge_is_read_in_each_providers_form():
    counts = {"prompt_tokens": 100, "completion_tokens": 5}
    for reported, nanos in [
        ({"cost": 0.002}, 2_000_000),
        (
            {"cost": 0.0001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.002}},
            2_100_000,
        ),
        ({"cost": {"total_cost": 0.002}}, 2_000_000),
        ({"cost_in_usd_ticks": 37_756_000}, 3_775_600),
        *(({"cost": wrong}, None) for wrong in (-1, "free", None, float("nan"), 1e30)),
    ]:
        assert usage_of(counts | reported).charged == nanos


def test_what_a_model_lacks_is_read_from_its_servers_list():
    listed = {"supported_parameters": ["tools"], "architecture": {"input_modalities": ["text"]}}
    assert features.features_in(listed, ENDPOINT, "m") == {
        "schemas": False,
        "tools": True,
        "images": False,
        "PDFs": True,
    }
    listed = {"capabilities": {"function_calling": False, "vision": True}}
    assert features.features_in(listed, ENDPOINT, "m") == {"tools": False, "images": True}
    assert features.features_in({"capabilities": 7}, ENDPOINT, "m") == {}


@pytest.mark.parametrize(
    "body",
    [
        [{"error": {"code": 400, "message": "Too long", "status": "INVALID_ARGUMENT"}}],
        {"detail": "Too long"},
        {"detail": [{"loc": ["body"], "msg": "Too long"}]},
        {"object": "error", "message": {"detail": [{"msg": "Too long"}]}},
        {"code": "invalid", "error": "Too long"},
        {"errors": [{"message": "Too long"}]},
        {
            "error": {
                "message": "Provider returned error",
                "metadata": {"raw": '{"message": "Too long"}'},
            }
        },
    ],
)
def test_a_servers_own_words_are_kept_whatever_their_wrapping(body):
    failure = refusal(400, body, {}, "m", ENDPOINT)
    assert failure.cause is Cause.BAD_REQUEST
    assert "Too long" in str(failure)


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
        (400, {"message": "Gone", "code": "model_decommissioned"}, Cause.MODEL_GONE),
        (400, {"message": "Model Not Exist"}, Cause.MODEL_GONE),
        (400, {"message": "Invalid model: m"}, Cause.MODEL_GONE),
        (400, {"message": "Failed to call a function", "code": "tool_use_failed"}, Cause.TRANSIENT),
        (498, {"message": "Flex tier capacity exceeded"}, Cause.RATE_LIMITED),
        (404, {"message": "No endpoints found that support tool use"}, Cause.BAD_REQUEST),
        (400, {"message": "Hard limit", "code": "billing_hard_limit_reached"}, Cause.ACCOUNT),
        (400, {"message": "Bad 'api key' field", "param": "response_format"}, Cause.BAD_REQUEST),
    ],
)
def test_the_errors_of_other_servers_are_understood(status, error, cause):
    assert refusal(status, {"error": error}, {}, "m", ENDPOINT).cause is cause
