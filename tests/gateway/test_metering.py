"""`job.gateway`, through the real SDKs."""

import json
import threading
from base64 import b64encode

import anthropic
import pytest

from csconsole import Job, pipeline
from csconsole.demo.simulator import Answer, Fault, wire
from csconsole.gateway.bounding import read_request
from csconsole.llm.messages import Route
from csconsole.testing import crash_test, rehearse, tool_call
from csconsole.values.records import PDF
from tests.support.billing import bill, rows
from tests.support.files import pdf, png
from tests.support.waiting import wait_for
from tests.support.workspaces import KEY

both_apis = pytest.mark.parametrize("api", ["anthropic", "openai"])
TWO_CALLS = "work = as_step(lambda gateway: [say(gateway), say(gateway)])"


@both_apis
def test_calls_are_answered_and_booked_as_the_provider_bills_them(sandbox, simulator, write, api):
    write("work = as_step(lambda gateway: [say(gateway), say(gateway, stream=False)])", api)
    simulator.script("Rye is dense. " * 9, "Spelt is sweet.")
    detail = sandbox.finish("work")
    assert detail.job.result == ["Rye is dense. " * 9, "Spelt is sweet."]
    assert [(call.path, call.purpose, call.state) for call in detail.calls] == [
        ("write", "gateway", "settled")
    ] * 2
    assert detail.job.cost == bill(simulator.ledger) > 0


@both_apis
def test_a_stream_is_passed_on_before_it_has_ended(sandbox, simulator, write, api):
    write('work = as_step(lambda gateway: [note("piece") for _ in pieces(gateway)])', api)
    simulator.script(Answer("Rye is dense. " * 25, seconds=3))
    job_id = sandbox.enqueue("work")
    sandbox.start()
    wait_for(lambda: "piece" in sandbox.notes, "a piece")
    assert sandbox.notes.count("piece") < 4
    assert [call.state for call in sandbox.detail(job_id).calls] == ["reserved"]
    simulator.stop()


def test_the_key_is_not_the_real_one_and_ends_with_its_attempt(sandbox, simulator, write):
    write("work = as_step(lambda gateway: [vars(gateway), say(gateway)])")
    simulator.api_key = KEY
    simulator.script(f"The key is {KEY}")
    gateway, echo = sandbox.finish("work").job.result
    assert KEY not in json.dumps([gateway, echo])
    assert gateway["base_url"].startswith("http://127.0.0.1:")
    with (
        anthropic.Anthropic(base_url=gateway["base_url"], api_key=gateway["api_key"]) as client,
        pytest.raises(anthropic.AuthenticationError, match="one attempt"),
    ):
        client.messages.create(model="small", max_tokens=9, messages=[])
    assert len(simulator.ledger) == 1


def test_what_cannot_be_metered_is_refused_unsent(sandbox, simulator, write):
    write("""
        def tries(gateway):
            def refusal(call):
                try:
                    call()
                except anthropic.APIStatusError as error:
                    return error.status_code, error.body["error"]["message"]
            fetch = {"type": "tool_definition", "definition": {"type": "web_fetch_20250910"}}
            with client_of(gateway) as client:
                return [
                    refusal(lambda: client.messages.batches.create(requests=[])),
                    refusal(lambda: say(gateway, model="large")),
                    refusal(lambda: say(gateway, tools=[{"type": "web_fetch_20250910"}])),
                    refusal(lambda: say(gateway, [{"type": "tool_addition", "tool": fetch}])),
                    refusal(lambda: say(gateway, extra_body={"speed": "fast"})),
                    refusal(lambda: say(gateway, extra_body={"n": 2})),
                    refusal(lambda: say(gateway, max_tokens=-1)),
                    refusal(lambda: say(gateway, messages=[{"content": [{"cache_control": 1}]}])),
                ]
        work = as_step(tries)
    """)
    detail = sandbox.finish("work")
    named = ["/batches", '"large"', *["web_fetch"] * 2, "speed", "n=2", "max_tokens", "API"]
    assert [status for status, _ in detail.job.result] == [404, *[400] * 7]
    for name, (_, said) in zip(named, detail.job.result, strict=True):
        assert name in said
        assert said in [event.message for event in detail.history]
    assert simulator.ledger == detail.calls == []


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ('job.gateway("writer")', "inside the function of a job.step"),
        ('job.step("a", lambda: 1), job.gateway("writer")', "inside the function of a job.step"),
        ('job.step("a", lambda: job.gateway("poet").model)', "poet"),
    ],
)
def test_a_gateway_needs_a_step_and_a_role(sandbox, body, said):
    sandbox.write(f"@pipeline\ndef work(job): {body}")
    job = sandbox.finish("work").job
    assert (job.status, job.reason) == ("failed", "error")
    assert said in job.detail


def test_a_model_with_no_price_gets_no_key(sandbox, simulator, write):
    write('work = as_step(lambda gateway: note("opened"))', models={"writer": "unheard-of"})
    done = sandbox.cli("run", "work")
    assert "No price is known" in done.stdout + done.stderr
    assert "opened" not in sandbox.notes


def test_a_request_with_no_limit_gets_one(sandbox, simulator, write):
    write("work = as_step(lambda gateway: say(gateway, max_tokens=None))", "openai")
    simulator.respond = lambda asked: str(asked.max_tokens)
    assert sandbox.finish("work").job.result == "8192"


def test_the_providers_own_refusal_reaches_the_caller(sandbox, simulator, write):
    write(TWO_CALLS)
    simulator.script(Fault(400, "prompt is too long"))
    job = sandbox.finish("work").job
    assert (job.status, job.reason) == ("failed", "error")
    assert "BadRequestError" in job.detail
    assert "400 prompt is too long (request_id: req_" in job.detail


@pytest.mark.parametrize(("api", "reserved"), [("anthropic", "counted"), ("openai", "refused")])
def test_a_linked_document_is_counted_or_else_needs_the_input_limit(
    sandbox, simulator, write, api, reserved
):
    source = {"type": "url", "url": "https://example.com/a.pdf"}
    document = {"type": "document", "source": source}
    write(f"work = as_step(lambda gateway: say(gateway, [{document}]))", api)
    simulator.has_models_api = False
    job = sandbox.finish("work").job
    if reserved == "counted":
        assert (job.status, simulator.count_requests) == ("done", 1)
    else:
        assert "no cap could hold" in job.detail
        assert simulator.ledger == []


def data_url(media_type, data):
    return f"data:{media_type};base64,{b64encode(data).decode()}"


@pytest.mark.parametrize(
    ("part", "allowance"),
    [
        ({"image_url": {"url": data_url("image/png", png(160) + bytes(300_000))}}, 4096 + 100),
        ({"file": {"filename": "a.pdf", "file_data": data_url(PDF, pdf("Rye", "Oat"))}}, 10_000),
    ],
    ids=["image", "pdf"],
)
def test_what_cannot_be_counted_gets_an_allowance(sandbox, simulator, write, part, allowance):
    part = {"type": next(iter(part))} | part
    write(f"work = as_step(lambda gateway: say(gateway, [{part}]))", "openai")
    simulator.has_models_api = False
    simulator.script(Answer("Rye is dense. " * 25, seconds=30))
    sandbox.enqueue("work")
    sandbox.start()
    query = "SELECT tokens FROM calls WHERE state = 'reserved' AND purpose = 'gateway'"
    (call,) = wait_for(lambda: rows(sandbox, query), sandbox.jobs)
    assert allowance < call["tokens"] < allowance + 9000
    simulator.stop()


def test_the_responses_apis_attachments_are_found_inline_or_not():
    content = [
        {"type": "input_image", "image_url": data_url("image/png", b"rye")},
        {"type": "input_image", "image_url": "https://bread.example/a;base64,b.png"},
        {"type": "input_file", "file_data": data_url(PDF, b"oat")},
        {"type": "input_file", "file_id": "file-1"},
    ]
    raw = json.dumps({"model": "m", "input": [{"role": "user", "content": content}]}).encode()
    relay = read_request(Route.RESPONSES, raw, {}, ["m"], None, {}).relay
    found = [(each.is_image, each.base64) for each in relay.attachments]
    assert found == [(True, "cnll"), (True, ""), (False, "b2F0"), (False, "")]


SWALLOWING = """
    def until_refused(gateway):
        try:
            while True:
                say(gateway)
        except Exception:
            return "all is well"
    work = as_step(until_refused)
"""


def test_a_job_cap_fails_the_job_whatever_the_step_made_of_it(sandbox, simulator, write):
    write(SWALLOWING, budget={"job_usd": 0.002})
    simulator.respond = lambda asked: Answer("Rye.", use_all_tokens=True)
    job = sandbox.finish("work").job
    assert (job.status, job.reason, job.result) == ("failed", "budget", None)
    assert "budget.job_usd" in job.detail
    assert 1_000_000 < bill(simulator.ledger) <= 2_000_000


def test_a_spent_cap_uses_an_attempt_only_if_the_step_pays_again(sandbox, simulator, write):
    never_the_same = SWALLOWING.replace("say(gateway)", "say(gateway, str(time.time()))")
    write(never_the_same, budget={"day_usd": 0.002}, retry={"max_attempts": 1})
    simulator.respond = lambda asked: Answer("Rye.", use_all_tokens=True)
    sandbox.start()
    job_id = sandbox.enqueue("work")
    assert sandbox.wait_until(job_id, "queued", "cap").attempts == 0
    sandbox.configure(budget={"day_usd": 0.004})
    assert "day_usd" in sandbox.wait_until(job_id, "failed", "budget").detail
    assert bill(simulator.ledger) <= 4_000_000


def test_a_bad_key_pauses_the_work_whatever_the_step_made_of_it(sandbox, simulator, write):
    write(SWALLOWING)
    simulator.api_key = "another"
    job_id = sandbox.enqueue("work")
    sandbox.start()
    wait_for(lambda: sandbox.status().pauses, "a pause")
    assert sandbox.wait_until(job_id, "queued").attempts == 0


def test_a_cancel_ends_a_call_that_waits(sandbox, simulator, write):
    write("work = as_step(say)")
    simulator.outage = Fault(529)
    job_id = sandbox.enqueue("work")
    sandbox.start()
    wait_for(lambda: sandbox.events("gateway"), "a wait")
    sandbox.workspace.actions.cancel([sandbox.job(job_id)])
    wait_for(lambda: rows(sandbox, "SELECT 1 FROM jobs WHERE owner IS NULL"), "the run's end")


def test_a_call_that_waits_is_dropped_when_its_caller_hangs_up(sandbox, simulator, write):
    write("""
        import http.client, json

        def leaves(gateway):
            body = {"model": gateway.model, "messages": [{"role": "user", "content": "Hello"}]}
            caller = http.client.HTTPConnection(gateway.base_url.removeprefix("http://"))
            key = {"x-api-key": gateway.api_key}
            caller.request("POST", "/v1/messages", iter([b" " * 2**20] * 33), key)
            too_large = caller.getresponse()
            note(f"{too_large.status} {json.load(too_large)['error']['type']}")
            caller.request("POST", "/v1/messages", json.dumps(body), key)
            gate("waiting")
            caller.close()
            gate("left")
        work = as_step(leaves)
    """)

    def calls():
        return [thread for thread in threading.enumerate() if thread.name == "gateway call"]

    simulator.outage = Fault(529)
    sandbox.enqueue("work")
    sandbox.start()
    wait_for(lambda: sandbox.events("gateway"), "a wait")
    assert calls()
    assert "413 request_too_large" in sandbox.notes
    sandbox.open("waiting")
    wait_for(lambda: not calls(), "the call's end")
    sandbox.open("left")


def test_a_pause_refuses_no_call_of_a_step_that_has_begun(sandbox, simulator, write):
    write('work = as_step(lambda gateway: [say(gateway), gate("half"), say(gateway)])')
    job_id = sandbox.enqueue("work")
    sandbox.start()
    sandbox.wait_at("half")
    sandbox.workspace.actions.pause()
    sandbox.open("half")
    sandbox.wait_until(job_id, "done")
    assert (sandbox.notes.count("began"), len(simulator.ledger)) == (1, 2)


@both_apis
def test_a_rate_limit_and_an_overload_are_waited_out_unseen(sandbox, simulator, write, api):
    write(TWO_CALLS, api)
    simulator.script("One.", Fault.rate_limited(0.1), Fault.stream_error(), "Probe.", "Two.")
    job = sandbox.finish("work").job
    assert (job.result, job.attempts, sandbox.notes) == (["One.", "Two."], 1, ["began"])


def test_an_outage_holds_a_step_that_has_begun_and_no_other(sandbox, simulator, write):
    write(TWO_CALLS)
    simulator.outage = Fault(529)
    first = sandbox.enqueue("work")
    sandbox.start()
    wait_for(lambda: sandbox.events("gateway"), "a wait")
    second = sandbox.enqueue("work", key="second")
    assert sandbox.wait_until(second, "queued", "outage").attempts == 0
    assert sandbox.job(first).status == "running"
    simulator.outage = None
    sandbox.drain()
    assert [job.status for job in sandbox.jobs()] == ["done", "done"]
    assert sandbox.notes.count("began") == 3


def test_an_outage_that_outlasts_the_step_makes_the_job_wait(sandbox, simulator, write):
    write("work = as_step(say, timeout_seconds=2)")
    simulator.outage = Fault(529)
    sandbox.start()
    assert sandbox.wait_until(sandbox.enqueue("work"), "queued", "outage").attempts == 0


def test_a_stream_that_breaks_off_is_a_transient_failure(sandbox, simulator, write):
    write("work = as_step(say)")
    simulator.script(Fault.broken(), "Probe.", "Whole.")
    detail = sandbox.finish("work")
    assert (detail.job.result, detail.job.attempts) == ("Whole.", 2)
    assert "broke off" in detail.attempts[0].reasons[0]


@pytest.mark.parametrize("fallback", ["large", "chat:small"])
def test_a_fallback_is_used_only_within_one_api(sandbox, simulator, write, fallback):
    write("", "openai")
    write(
        "work = as_step(say)", models={"writer": "small"}, roles={"writer": {"fallback": fallback}}
    )
    simulator.gone_models = {"small"}
    job_id = sandbox.enqueue("work")
    sandbox.start()
    if fallback == "large":
        sandbox.wait_until(job_id, "done")
        assert sandbox.detail(job_id).calls[-1].model == "large"
    else:
        assert "cannot take this call" in sandbox.wait_until(job_id, "queued", "model").detail


def test_an_isolated_run_is_metered_and_stopped_alike(sandbox, simulator, write):
    write(SWALLOWING, budget={"job_usd": 0.002}, pipelines={"work": {"isolate": True}})
    simulator.respond = lambda asked: Answer("Rye.", use_all_tokens=True)
    done = sandbox.cli("run", "work")
    assert done.returncode == 1, done.stderr
    (job,) = sandbox.jobs()
    assert (job.reason, job.cost) == ("budget", bill(simulator.ledger))
    assert job.cost > 0


@pytest.mark.parametrize("stream", [False, True])
def test_a_rehearsal_answers_both_sdks(stream):
    import openai

    question = {"messages": [{"role": "user", "content": "Rye?"}], "max_tokens": 50}

    def both(gateway):
        access = {"base_url": gateway.base_url, "api_key": gateway.api_key}
        asked = {"model": gateway.model, **question}
        with anthropic.Anthropic(**access) as one, openai.OpenAI(**access) as other:
            if stream:
                with one.messages.stream(**asked) as a, other.chat.completions.stream(**asked) as b:
                    message, completion = a.get_final_message(), b.get_final_completion()
            else:
                message = one.messages.create(**asked)
                completion = other.chat.completions.create(**asked)
        return [message.content[0].text, completion.choices[0].message.tool_calls[0].function.name]

    @pipeline
    def work(job: Job):
        return job.step("write", lambda: both(job.gateway("writer")))

    job = rehearse(work, replies={"write": ["Dense.", tool_call("weigh", grams=5)]})
    assert job.result == ["Dense.", "weigh"], job
    assert [(each.role, each.prompt) for each in job.requests] == [("writer", "Rye?")] * 2


def test_a_crash_test_gives_a_repeated_step_the_same_replies():
    sent = []

    def write(gateway):
        with anthropic.Anthropic(base_url=gateway.base_url, api_key=gateway.api_key) as client:
            messages = [{"role": "user", "content": "Rye?"}]
            reply = client.messages.create(model=gateway.model, max_tokens=9, messages=messages)
        return reply.content[0].text

    @pipeline
    def work(job: Job):
        text = job.step("write", lambda: write(job.gateway("writer")))
        job.once("send", lambda key: sent.append(text), find=lambda key: sent or None)

    trials = crash_test(work, replies=["Dense."], observe=lambda: sent, reset=sent.clear)
    assert len(trials['after "write" has run, before it is stored'].requests) == 1


@both_apis
def test_a_relay_has_the_headers_of_an_ask(sandbox, simulator, write, api, monkeypatch):
    seen, answer = [], wire._Handler.do_POST

    def watching(handler):
        sent = {name.lower(): value for name, value in handler.headers.items()}
        seen.append((handler.path, sent))
        answer(handler)

    monkeypatch.setattr(wire._Handler, "do_POST", watching)
    code = """
        @pipeline
        def work(job: Job):
            job.ask("ask", role="writer", prompt="Hello")
            beta = {"anthropic-beta": "rye-2026", "anthropic-version": "2023-06-01"}
            job.step("say", lambda: say(job.gateway("writer"), extra_headers=beta))
    """
    write(code, api, provider={"workspace_id": "wrkspc_1"})
    assert sandbox.finish("work").job.status == "done"
    (path, asked), (relayed_path, relayed) = seen
    assert (relayed_path, relayed.pop("anthropic-beta")) == (path, "rye-2026")
    assert relayed.pop("anthropic-version") == "2023-06-01" != asked.pop("anthropic-version", None)
    unsaid = ("x-stainless", "accept-encoding", "connection", "content-length")
    assert {name: value for name, value in relayed.items() if not name.startswith(unsaid)} == {
        name: value for name, value in asked.items() if not name.startswith(unsaid)
    }
