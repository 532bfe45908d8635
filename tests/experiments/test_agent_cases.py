import json

import pytest

from csconsole.demo.simulator import Answer
from csconsole.errors import BadInput, Refused
from csconsole.experiments.agent_cases import NOT_RECORDED, Agent, ToolResult
from csconsole.llm.messages import Reply
from csconsole.llm.tools import LAST_TURN
from tests.support.golden import Swapping, billed, write_cases

CODE = """
    from csconsole import Irreversible

    def stock(sku: str) -> str:
        '''How many there are.'''
        note("stock")
        return f'12 of "{sku}"\\nč'

    def order(sku: str) -> str:
        note("order")
        return "ordered"

    @pipeline
    def shop(job):
        return job.agent(
            "buy", role="writer", prompt="Buy A1.", max_turns=4, max_tokens=100,
            tools=[stock, Irreversible(order)], checks=[checks.contains("12")],
        )
"""
TOOLS = json.dumps([{"name": "stock", "input_schema": {"type": "object"}}])


def shopper(asked):
    """The large model never stops looking."""
    seen = asked.tool_results
    if not seen or asked.model == "large":
        return Answer(tool_calls=[("stock", {"sku": "A1"})])
    if len(seen) == 1:
        return Answer(tool_calls=[("order", {"sku": "A1"})])
    return f"I saw {' and '.join(seen)}."


@pytest.fixture
def recorded(sandbox, simulator):
    simulator.respond = shopper
    sandbox.write(CODE)
    assert sandbox.finish("shop").job.status == "done"
    return sandbox


def test_an_agent_gets_its_recorded_results_and_no_tool_runs(recorded, simulator):
    models, before = Swapping(recorded.workspace), billed(simulator)
    assert models.add_case(1, "buy").notes == []
    most = models.plan("writer", "large").most
    comparison = models.compare("writer", "large")
    (old,), (new,) = comparison.current.outcomes, comparison.candidate.outcomes
    assert (old.state, old.output) == ("passed", recorded.job(1).result)
    assert new.reasons == ["The agent gave no answer within its limit of 4 turns."]
    assert recorded.notes == ["stock", "order"]
    assert old.cost + new.cost == comparison.spent == billed(simulator) - before <= most
    assert models.plan("writer", "large").is_paid_for
    assert models.compare("writer", "large").spent == 0


def test_a_job_from_before_tools_were_recorded_is_refused(recorded):
    forget = "UPDATE attempts SET request = json_remove(request, '$.tools')"
    recorded.workspace.resources.write(lambda sql: sql.run(forget))
    with pytest.raises(Refused, match="no record of its tools"):
        Swapping(recorded.workspace).add_case(1, "buy")


def test_each_call_gets_the_result_that_fits_it_best():
    def result(query, text, **more):
        return ToolResult(tool="find", arguments=json.dumps({"q": query}), result=text, **more)

    recording = [
        result("rye", "down", is_error=True),
        result("rye", "dark"),
        result("oats", "pale"),
    ]
    agent, history, answers = Agent([], 6, recording), [], []
    calls = [*[("find", "rye")] * 3, ("find", "Rolled oats"), ("other", "rye")]
    for turn, (name, query) in enumerate(calls, 1):
        call = {"type": "tool_use", "id": str(turn), "name": name, "input": {"q": query}}
        history = agent.after(history, Reply([call], "tool_use", None), turn)
        answers.append(history[-1]["content"][0])
    assert [(each["content"], each["is_error"]) for each in answers] == [
        ("down", True),
        *[("dark", False)] * 2,
        ('[This is the result for {"q": "oats"}.]\npale', False),
        (NOT_RECORDED, True),
    ]
    assert history[-1]["content"][-1]["text"] == LAST_TURN


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"tools": "stock"}, "tools should be JSON"),
        ({"tools": '[{"name": "stock"}]'}, "an input_schema in each"),
        ({"tools": '[{"name": "web_search", "type": "web_search_20250305"}]'}, "JSON list"),
        ({"max_turns": 3}, "need tools"),
        ({"tools": TOOLS, "max_turns": 10**6}, "max_turns should be"),
        ({"tools": TOOLS, "tool_results": [{"tool": "stok", "result": ""}]}, 'has "stok"'),
        ({"tools": TOOLS, "tool_results": [{"tool": "stock", "result": 12}]}, "all as text"),
    ],
)
def test_a_mistake_in_an_agents_case_is_named(sandbox, keys, said):
    sandbox.write()
    write_cases(sandbox, [{"name": "mine", "prompt": "Hi.", **keys}])
    with pytest.raises(BadInput, match=f'case 1 \\("mine"\\).*{said}'):
        Swapping(sandbox.workspace).cases("writer")
