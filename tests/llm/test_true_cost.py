"""What is booked and reserved when a provider charges other than its standard list price."""

import json
import re
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import genai_prices
import pytest

from csconsole.config import Config, load_config
from csconsole.demo.simulator import Answer, Fault, chat
from csconsole.demo.simulator.chat import as_messages_request
from csconsole.errors import BadInput
from csconsole.llm.bounds import WorstCase, worst_case
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.margins import CALM_CALLS, NONE
from csconsole.llm.messages import Usage
from csconsole.llm.prices import UnknownPrice, price_for, price_of
from csconsole.llm.providers.anthropic_replies import reply_of
from tests.support.billing import bill, is_probe, rows
from tests.support.providers import ask
from tests.support.servers.providers import imitate
from tests.support.waiting import wait_for
from tests.support.workspaces import PRICE

PIPELINES = """
    @pipeline
    def one(job, n: int = 0, max_tokens: int = 1000, role: str = "writer"):
        return job.ask("write", role=role, prompt=f"Write {n}.", max_tokens=max_tokens)

    def look() -> str:
        return "found"

    @pipeline
    def agent(job):
        return job.agent("write", role="writer", prompt="Look.", tools=[look], max_turns=3)
"""
USED = {"input_tokens": 1000, "output_tokens": 1000}


def serve(sandbox, simulator, api, habits={}, **tables):  # noqa: B006
    imitate(simulator, api, **habits)
    sandbox.write(
        PIPELINES,
        providers={"p": {"api": api, "base_url": f"{simulator.url}/v1"}},
        models={"writer": "p:m"},
        prices={"p:m": PRICE},
        kill_switch={"rejections": False, "cost_spike": False, "drift": False},
        **tables,
    )


def config_for(api):
    return Config(providers={"p": {"api": api, "api_key": "k"}})


@pytest.mark.parametrize(
    ("api", "habits", "times"), [("openrouter", {"times": 3}, 3), ("xai", {"reasoning": 3000}, 1)]
)
def test_no_cap_is_passed_by_a_provider_that_always_charges_more(
    sandbox, simulator, api, habits, times
):
    serve(sandbox, simulator, api, habits, engine={"workers": 16}, budget={"day_usd": 0.1})
    simulator.respond = lambda asked: Answer("Rye", use_all_tokens=True, seconds=0.1)
    for n in range(30):
        sandbox.enqueue("one", {"n": n})
    sandbox.drain()
    assert 0.07e9 < times * bill(simulator.ledger) == sandbox.status().spent_today <= 0.1e9
    assert len(sandbox.events("overrun")) == 1


def test_a_short_first_answer_at_a_dear_rate_protects_the_cap_across_a_restart(sandbox, simulator):
    tables = {"engine": {"workers": 16}, "budget": {"day_usd": 0.1}}
    serve(sandbox, simulator, "openrouter", {"times": 3}, **tables)
    simulator.script("Rye")
    assert sandbox.cli("run", "one").returncode == 0
    simulator.respond = lambda asked: Answer("Rye", use_all_tokens=True, seconds=0.1)
    for n in range(30):
        sandbox.enqueue("one", {"n": n})
    sandbox.drain()
    assert 0.07e9 < 3 * bill(simulator.ledger) <= 0.1e9
    assert not sandbox.events("overrun")


def test_a_first_call_leaves_room_for_a_surprise_beside_another_models_calls(sandbox, simulator):
    tables = {"engine": {"workers": 32}, "budget": {"day_usd": 0.1}}
    serve(sandbox, simulator, "openrouter", {"times": 3}, **tables)
    sandbox.configure(models={"other": "small"})
    answered = threading.Event()

    def respond(asked):
        if asked.model == "m":
            answered.wait(30)
        return Answer("Rye", use_all_tokens=True)

    simulator.respond = respond
    sandbox.enqueue("one")
    engine = sandbox.start()
    wait_for(lambda: rows(sandbox, "SELECT 1 FROM calls"))
    for n in range(25):
        sandbox.enqueue("one", {"n": n, "role": "other"})
    wait_for(lambda: sandbox.jobs(reason="cap") and len(sandbox.jobs(status="running")) == 1)
    answered.set()
    wait_for(engine.is_drained)
    assert 0.08e9 < sandbox.status().spent_today <= 0.1e9


@pytest.mark.parametrize(("times", "status"), [(1, "done"), (3, "failed")])
def test_a_probe_shows_whether_a_first_call_fits_a_tight_job_cap(sandbox, simulator, times, status):
    serve(sandbox, simulator, "openrouter", {"times": times}, budget={"job_usd": 0.01})
    simulator.respond = lambda asked: Answer("Rye", use_all_tokens=True)
    job = sandbox.finish("one").job
    assert (job.status, is_probe(simulator.ledger[0])) == (status, True)
    assert job.cost <= 0.01e9


@pytest.mark.parametrize(
    ("times", "cap", "usd"), [(9, "job_usd", 0.03), (9, "day_usd", 0.04), (3, "day_usd", 0.01)]
)
def test_a_first_call_at_a_dear_rate_passes_no_cap(sandbox, simulator, times, cap, usd):
    serve(sandbox, simulator, "openrouter", {"times": times}, budget={cap: usd})
    simulator.respond = lambda asked: Answer("Rye", use_all_tokens=True)
    assert sandbox.finish("one").job.reason == "budget"
    assert times * bill(simulator.ledger) <= usd * 1e9


def test_a_margin_ends_when_the_surprises_stop():
    worst = WorstCase(1000, 1000)
    margin = NONE.after(worst, 100, WorstCase(100, 300), 1).after(
        worst, 2000, WorstCase(2000, 6000), 1
    )
    assert margin.on(worst).nanos >= 6000
    assert margin.on(worst).tokens >= 2000
    for _ in range(CALM_CALLS):
        assert margin != NONE
        margin = margin.after(worst, 100, WorstCase(100, 100), 2)
    assert margin == NONE


def test_the_flex_tier_is_sent_and_booked_at_half(sandbox, simulator):
    serve(
        sandbox,
        simulator,
        "openai-responses",
        roles={"writer": {"params": {"service_tier": "flex"}}},
    )
    assert sandbox.finish("one").job.cost == bill(simulator.ledger) // 2


@pytest.mark.parametrize("tier", ["default", "flex", "priority"])
def test_a_tier_that_a_reply_reports_is_booked_as_the_library_has_it(tier):
    theirs = genai_prices.calc_price(
        genai_prices.Usage(**USED),
        "gpt-5.5",
        provider_id="openai",
        price_context={"service_tier": tier},
    )
    for params in ({}, {"service_tier": "flex"}, {"service_tier": "priority"}):
        price = price_for(config_for("openai"), "p:gpt-5.5", params)
        assert price.cost(Usage(**USED, tier=tier)) == theirs.total_price * 10**9


def test_a_dear_tier_or_region_is_reserved_and_a_cheap_one_is_not_counted_on():
    def reserved(model, **params):
        return worst_case(ask(), price_for(config_for("openai"), model, params)).nanos

    usual = reserved("p:gpt-5.5")
    assert reserved("p:gpt-5.5", service_tier="flex") == usual
    assert reserved("p:gpt-5.5", service_tier="priority") == 2.5 * usual
    claude = "claude-sonnet-5-5"
    assert reserved(claude, inference_geo="us") == pytest.approx(1.1 * reserved(claude))
    for params in ({"service_tier": "scale"}, {"inference_geo": "us"}, {"speed": "slow"}):
        with pytest.raises(UnknownPrice, match="Take it out of the role's params"):
            reserved("p:gpt-5.5", **params)


def test_anthropics_region_is_booked_from_the_reply():
    def cost(**more):
        reply = reply_of({"content": [], "stop_reason": "end_turn", "usage": USED | more})
        return price_of("claude-sonnet-5-5", {}).cost(reply.usage)

    assert cost(inference_geo="us") == cost(inference_geo="global") * 11 // 10 > cost()


@pytest.mark.parametrize(
    ("url", "model", "hour"),
    [
        ("https://api.deepseek.com", "deepseek-v4-pro", 2),
        ("https://api.deepseek.com", "deepseek-v4-pro", 12),
        ("https://api.perplexity.ai", "sonar", 12),
    ],
)
def test_dear_hours_and_fees_are_what_the_library_computes(url, model, hour):
    moment = datetime(2027, 1, 5, hour, tzinfo=UTC)
    config = Config(providers={"p": {"api": "openai", "base_url": url}})
    price = price_of(f"p:{model}", {}, moment, endpoint_of(config, f"p:{model}"))
    theirs = genai_prices.calc_price(
        genai_prices.Usage(**USED), model, provider_api_url=url, genai_request_timestamp=moment
    )
    assert price.cost(Usage(**USED)) == theirs.total_price * 10**9
    assert worst_case(ask("word " * 200, 1000), price).nanos >= price.cost(Usage(**USED))


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        ({"roles": {"writer": {"params": {"n": 2}}}}, 'what "n" costs is not known'),
        ({"roles": {"writer": {"params": {"temprature": 1}}}}, 'Did you mean "temperature"'),
        ({"roles": {"writer": {"params": {"reasoning": {"mode": "pro"}}}}}, '"reasoning.mode"'),
        ({"providers": {"p": {"api": "deepsek"}}}, 'Did you mean "deepseek"'),
        ({"providers": {"p": {"api": "azure", "api_key": "k"}}}, "needs a base_url"),
        ({"provider": {"headers": {"X-Title": "a\nb"}}}, "one line of ASCII"),
    ],
)
def test_a_bad_setting_is_refused_with_the_next_step(sandbox, tables, words):
    sandbox.write(PIPELINES, **tables)
    with pytest.raises(BadInput, match=words):
        load_config(sandbox.config_path)


def test_the_simulator_takes_the_params_of_chat_completions():
    params = {"frequency_penalty": 0.5, "presence_penalty": 0.5, "prompt_cache_key": "desk"}
    messages = [{"role": "user", "content": "Rye?"}]
    assert as_messages_request({"model": "small", "messages": messages, **params})["messages"]


def test_a_fallback_on_another_provider_gets_no_params():
    role = {"params": {"service_tier": "flex"}, "fallback": "claude"}
    providers = config_for("openai").providers
    config = Config(models={"writer": "p:m"}, roles={"writer": role}, providers=providers)
    assert [config.params_for("writer", model) for model in ("p:m", "claude")] == [
        role["params"],
        {},
    ]


def test_too_little_credit_is_one_alarm_until_a_real_call_is_answered(sandbox, simulator):
    def respond(asked):
        return Fault(402, "You can only afford 50 tokens") if asked.max_tokens > 50 else "Rye"

    serve(sandbox, simulator, "openrouter")
    simulator.respond = respond
    job_id = sandbox.enqueue("one")
    sandbox.start()
    wait_for(lambda: sum(map(is_probe, simulator.ledger)) >= 3)
    wait_for(lambda: sandbox.cli("cancel", str(job_id)).returncode == 0)  # It keeps changing.
    sandbox.configure(retry={"backoff_seconds": 0.02})  # An edit brings the next probe forward.
    small = sandbox.enqueue("one", {"max_tokens": 20})
    wait_for(lambda: sandbox.job(small).status == "done")
    assert (len(sandbox.events("alarm")), sandbox.events("cleared")) == (1, [])
    simulator.respond = None
    sandbox.wait_until(sandbox.enqueue("one"), "done")
    assert not sandbox.status().conditions


def test_a_server_short_of_capacity_is_waited_for_and_a_bad_tool_call_is_tried_again(
    sandbox, simulator
):
    class Short(chat.Dialect):
        def reply(self, completion, request):
            if len(simulator.ledger) == 1:
                completion["choices"][0]["finish_reason"] = "insufficient_system_resource"
            return completion

    serve(sandbox, simulator, "openai", retry={"max_attempts": 2})
    simulator.dialects[chat.PATH] = Short()
    simulator.script("Half", Fault(400, "Failed to call a function", "tool_use_failed"))
    simulator.respond = lambda asked: "Rye"
    assert sandbox.finish("one").job.result == "Rye"


@pytest.mark.parametrize("api", ["openai-responses", "openrouter", "google", "deepseek"])
def test_an_agent_sends_back_what_was_signed_from_its_stored_turns(sandbox, simulator, api):
    serve(sandbox, simulator, api)
    simulator.script(Answer(thinking="Private", tool_calls=[("look", {})]), "Rye")
    assert sandbox.finish("agent").job.result == "Rye"
    assert "Private" not in sandbox.cli("show", "1").stdout


def test_a_comparison_states_what_a_dear_provider_may_charge(sandbox, simulator):
    serve(sandbox, simulator, "openrouter", {"times": 3})
    simulator.respond = lambda asked: Answer("Rye", use_all_tokens=True)
    sandbox.finish("one")
    sandbox.configure(models={"writer": "small"})
    (sandbox.folder / "golden").mkdir()
    case = 'name = "a"\nprompt = "Write."\nchecks = [{check = "contains", text = "Rye"}]'
    (sandbox.folder / "golden/writer.toml").write_text(f"[[case]]\n{case}")
    ran = sandbox.cli("golden", "run", "writer", "p:m")
    assert (ran.returncode, len(simulator.ledger)) == (0, 3), ran.stdout + ran.stderr


def test_check_says_what_a_model_lacks_and_which_param_has_no_price(sandbox, simulator):
    serve(sandbox, simulator, "deepseek", roles={"writer": {"params": {"service_tier": "scale"}}})
    checked = sandbox.cli("check")
    said = " ".join((checked.stdout + checked.stderr).split())
    assert "p:m takes no schemas" in said
    assert "does not say whether p:m takes tools" in said
    assert 'No price is known for p:m with service_tier = "scale"' in said
    assert not simulator.ledger


class OllamasFacts(BaseHTTPRequestHandler):
    """Its list of models says nothing of what they take. Its own API does."""

    def do_GET(self):
        self.answer(200, {"data": [{"id": name, "owned_by": "library"} for name in CAPABILITIES]})

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if self.path == "/api/show":
            self.answer(200, {"capabilities": CAPABILITIES[asked["model"]]})
        else:
            self.answer(400, {"error": {"message": "[] is too short - 'messages'"}})

    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


CAPABILITIES = {"sees": ["completion", "vision"], "calls": ["completion", "tools"]}


@pytest.mark.parametrize("api", ["ollama", "openai"])
def test_check_asks_ollama_what_each_model_lacks(sandbox, api):
    with ThreadingHTTPServer(("127.0.0.1", 0), OllamasFacts) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            sandbox.write(
                PIPELINES,
                providers={"p": {"api": api, "base_url": url}},
                models={"writer": "p:sees", "judge": "p:calls"},
                prices={"p:sees": PRICE, "p:calls": PRICE},
            )
            checked = sandbox.cli("check")
        finally:
            server.shutdown()
    said = " ".join((checked.stdout + checked.stderr).split())
    assert sorted(re.findall(r"p:(\w+) takes no (\w+)", said)) == [
        *(("calls", "PDFs"), ("calls", "images")),
        *(("sees", "PDFs"), ("sees", "tools")),
    ]
