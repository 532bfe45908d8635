"""Real frameworks on their defaults, and the parts of OpenAI's API that they use."""

import pytest

from csconsole import Job, pipeline
from csconsole.demo.simulator import Answer, Fault, responses
from csconsole.testing import rehearse, tool_call
from tests.support.billing import bill
from tests.support.waiting import wait_for
from tests.support.workspaces import PRICE

STOCK = Answer(tool_calls=[("stock", {"sku": "A1"})], thinking="Let me look.")
TOOL = '''
def stock(sku: str) -> int:
    """How many of this product are in the warehouse."""
    return 4
'''
AGENTS = {
    "the OpenAI Agents SDK": """
async def answer(gateway):
    from agents import Agent, OpenAIProvider, RunConfig, Runner, function_tool
    async with openai.AsyncOpenAI(base_url=gateway.base_url, api_key=gateway.api_key) as client:
        provider = OpenAIProvider(openai_client=client)
        config = RunConfig(model_provider=provider, tracing_disabled=True)
        agent = Agent(name="clerk", model=gateway.model, tools=[function_tool(stock)])
        run = Runner.run_streamed(agent, "Any A1?", run_config=config)
        async for _ in run.stream_events():
            pass
        whole = await Runner.run(agent, "Any A1?", run_config=config)
        return whole.final_output, run.final_output
""",
    "LangChain": """
async def answer(gateway):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    def run(**more):
        model = ChatOpenAI(**vars(gateway), **more)
        return create_agent(model, [stock]).invoke({"messages": ["Any A1?"]})["messages"][-1].text
    return run(), run(use_responses_api=True, streaming=True)
""",
    "PydanticAI": """
async def answer(gateway):
    from pydantic_ai import Agent
    from pydantic_ai.models import infer_model
    from pydantic_ai.providers.openai import OpenAIProvider
    async with openai.AsyncOpenAI(base_url=gateway.base_url, api_key=gateway.api_key) as client:
        provider = OpenAIProvider(openai_client=client)
        agent = Agent(infer_model(f"openai:{gateway.model}", lambda _: provider), tools=[stock])
        async with agent.run_stream("Any A1?") as run:
            streamed = await run.get_output()
        return (await agent.run("Any A1?")).output, streamed
""",
}
FAILS_ONCE = """
async def attempt(gateway):
    said = await answer(gateway)
    if noted("began") == 1:
        raise TransientError("Not now.")
    return said
work = as_step(attempt)
"""
EMBEDDER = {"models": {"writer": "chat:embed"}, "prices": {"chat:embed": PRICE}}


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING_V2", "false")


def clerk(asked):
    return f"We have {asked.tool_results[0]}." if asked.tool_results else STOCK


@pytest.mark.parametrize("framework", AGENTS)
def test_an_agent_is_metered_and_its_replies_are_stored(sandbox, simulator, write, framework):
    write(TOOL + AGENTS[framework] + FAILS_ONCE, "openai")
    simulator.respond = clerk
    job_id = sandbox.enqueue("work")
    wait_for(sandbox.start().is_drained, "the framework to load and run", 120)
    detail = sandbox.detail(job_id)
    assert detail.job.result == ["We have 4."] * 2, detail.job.detail
    assert len(simulator.ledger) == 4 + 1  # The last reply before the exception is bought again.
    assert detail.job.cost == bill(simulator.ledger)
    first, second, *_ = (row.read() for row in detail.relayed)
    assert (first["messages"][-1]["text"], second["messages"][-1]["text"]) == ("Any A1?", "4")
    assert ("stock" in first["answer"], second["answer"]) == (True, "We have 4.")


def test_a_rehearsal_answers_responses_and_embeddings():
    code = {}
    exec(f"import openai{TOOL}{AGENTS['the OpenAI Agents SDK']}", code)

    def embed(gateway):
        with code["openai"].OpenAI(base_url=gateway.base_url, api_key=gateway.api_key) as client:
            data = client.embeddings.create(model=gateway.model, input=["a", "b", "a"]).data
        return [each.embedding == data[0].embedding for each in data]

    @pipeline
    def work(job: Job):
        said = job.step("answer", lambda: code["answer"](job.gateway("writer")))
        return [*said, job.step("embed", lambda: embed(job.gateway("embedder")))]

    job = rehearse(work, replies=[tool_call("stock", sku="A1"), "Four."] * 2)
    assert job.result == ["Four.", "Four.", [True, False, True]], job
    assert (job.requests[-1].prompt, job.requests[-1].tool_results) == ("Any A1?", ["4"])


def test_embeddings_by_langchain_and_pydantic_ai(sandbox, simulator, write, monkeypatch):
    import tiktoken

    # LangChain sends tokens, and would download a vocabulary to make them.
    ranks = {bytes([byte]): byte for byte in range(256)}
    vocabulary = tiktoken.Encoding("bytes", pat_str=".", mergeable_ranks=ranks, special_tokens={})
    monkeypatch.setattr(tiktoken, "encoding_for_model", lambda model: vocabulary)
    write("", "openai")
    code = """
        async def embed(gateway):
            from langchain_openai import OpenAIEmbeddings
            from pydantic_ai import Embedder
            from pydantic_ai.embeddings.openai import OpenAIEmbeddingModel
            from pydantic_ai.providers.openai import OpenAIProvider
            vectors = OpenAIEmbeddings(**vars(gateway)).embed_documents(["Rye", "Oats"])
            async with openai.AsyncOpenAI(base_url=gateway.base_url, api_key=gateway.api_key) as c:
                provider = OpenAIProvider(openai_client=c)
                model = OpenAIEmbeddingModel(gateway.model, provider=provider)
                vectors += (await Embedder(model).embed_query("Spelt")).embeddings
            return [len(vector) for vector in vectors]
        work = as_step(embed)
    """
    write(code, **EMBEDDER)
    job_id = sandbox.enqueue("work")
    wait_for(sandbox.start().is_drained, "the frameworks to load and run", 120)
    job = sandbox.job(job_id)
    assert (job.result, job.tokens) == ([8] * 3, 7 + 2), job.detail
    assert job.cost == bill(simulator.ledger)


def test_embeddings_wait_out_an_outage_and_never_come_from_a_fallback(sandbox, simulator, write):
    write("", "openai")
    code = """
        def embed(gateway):
            with client_of(gateway) as client:
                return client.embeddings.create(model=gateway.model, input="Rye").model
        work = as_step(embed)
    """
    write(code, roles={"writer": {"fallback": "chat:small"}}, **EMBEDDER)
    simulator.model_outages["embed"] = Fault.overloaded()
    job_id = sandbox.enqueue("work")
    sandbox.start()
    wait_for(lambda: sandbox.events("gateway"), "the call to wait")
    simulator.model_outages.clear()
    assert sandbox.wait_until(job_id, "done").result == "embed"


RESPONDING = """
    def respond(gateway, **more):
        with client_of(gateway) as client:
            try:
                return client.responses.create(model=gateway.model, input="Rye?", **more).id
            except openai.BadRequestError as error:
                return error.body["message"]
"""


def test_a_response_that_could_cost_more_than_it_reserves_is_refused(sandbox, simulator, write):
    dear = {
        "web_search_2025": {"tools": [{"type": "web_search_2025_08_26"}]},
        "mcp": {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]},
        "shell": {"tools": [{"type": "shell", "environment": {"type": "container_auto"}}]},
        "background": {"background": True},
        "conversation": {"conversation": "conv_1"},
        "resp_1": {"previous_response_id": "resp_1"},
        "msg_1": {"extra_body": {"input": [{"id": "msg_1"}]}},
        "reasoning.mode": {"reasoning": {"mode": "pro"}},
        "priority": {"service_tier": "priority"},
    }
    step = f"work = as_step(lambda to: [respond(to, **more) for more in {[*dear.values()]}])"
    write(f"{RESPONDING}\n    {step}", "openai")
    for name, said in zip(dear, sandbox.finish("work").job.result, strict=True):
        assert name in said
    assert not simulator.ledger


def test_an_earlier_response_of_the_step_is_reserved_as_input(sandbox, simulator, write):
    step = """
    def both(gateway):
        first = respond(gateway, max_output_tokens=3000)
        note("bought")
        respond(gateway, max_output_tokens=16, previous_response_id=first)
    work = as_step(both)
    """
    write(RESPONDING + step, "openai", budget={"job_tokens": 5000})
    simulator.script(Answer("Rye.", use_all_tokens=True))
    job = sandbox.finish("work").job
    assert (job.reason, len(simulator.ledger), "bought" in sandbox.notes) == ("budget", 1, True)


def test_a_server_without_the_responses_api_stops_nothing_else(sandbox, simulator, write):
    write(f"{RESPONDING}\n    work = as_step(lambda to: [respond(to), say(to)])", "openai")
    del simulator.dialects[responses.PATH]
    simulator.script("Rye.")
    refusal, said = sandbox.finish("work").job.result
    assert ("Use Chat Completions" in refusal, said) == (True, "Rye.")
