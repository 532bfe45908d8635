"""The manual's page on the gateway, with the libraries that it names."""

from csconsole.demo.simulator import Answer
from csconsole.testing import rehearse, tool_call
from tests.support.billing import bill
from tests.test_manual import examples

POEM, NAMING, ENQUIRY = examples("docs/how-to/use-any-sdk.md")
STOCK = Answer(tool_calls=[("stock", {"sku": "A1"})])


def test_the_two_sdks(sandbox, simulator):
    sandbox.write(
        POEM + NAMING,
        providers={"chat": {"api": "openai", "base_url": f"{simulator.url}/v1"}},
        models={"namer": "chat:small"},
        prices={"chat:small": {"input": 1.0, "output": 5.0}},
    )
    poem = sandbox.finish("poem", {"subject": "rye"}).job
    simulator.script("Crumb")
    naming = sandbox.finish("naming", {"product": "bread"}).job
    assert (len(poem.result.split()), naming.result) == (40, "Crumb")
    assert poem.cost + naming.cost == bill(simulator.ledger)


def test_pydantic_ai_is_metered_and_capped(sandbox, simulator):
    sandbox.write(ENQUIRY, budget={"job_usd": 0.2})
    simulator.respond = lambda asked: f"We have {asked.tool_results[0]}."
    simulator.script(STOCK)
    job = sandbox.finish("enquiry", {"question": "Any A1?"}).job
    assert (job.result, job.cost) == ("We have 4.", bill(simulator.ledger))

    simulator.respond = lambda asked: Answer(tool_calls=STOCK.tool_calls, use_all_tokens=True)
    endless = sandbox.finish("enquiry", {"question": "Really?"}).job
    assert (endless.status, endless.reason) == ("failed", "budget")
    assert 0 < bill(simulator.ledger[2:]) <= 200_000_000


def test_pydantic_ai_in_a_rehearsal():
    code = {"__name__": "recipe"}
    exec(ENQUIRY, code)
    replies = {"answer": [tool_call("stock", sku="A1"), "We have 4."]}
    job = rehearse(code["enquiry"], {"question": "Any A1?"}, replies=replies)
    assert job.result == "We have 4.", job
    assert job.requests[-1].tool_results == ["4"]
