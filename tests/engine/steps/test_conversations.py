"""What the real API asks of a conversation: signed history, room to think, and closed schemas."""

import json
from typing import get_args, get_type_hints

import pytest

from csconsole.config import load_config
from csconsole.config.settings import RoleTable
from csconsole.demo.simulator import Answer, Fault
from csconsole.errors import BadInput
from csconsole.judge.verdicts import feedback
from csconsole.llm.endpoints import Endpoint
from csconsole.llm.messages import Request, opening
from csconsole.llm.providers.anthropic import AnthropicProvider
from csconsole.llm.tools import Toolbox
from csconsole.store.steps.steps import add_turn
from tests.engine.steps.test_ask import asking, provider, verdict  # noqa: F401
from tests.support.measuring import query
from tests.support.runners import both_runners

AGENT = """
    from csconsole import WebSearch

    class Fact(BaseModel):
        text: str

    def look_up(word: str) -> str:
        return "a pet"

    @pipeline
    def p(job):
        return job.agent("find", role="writer", max_turns=3, {arguments})
"""
LOOKING_UP = 'prompt="Explain.", tools=[look_up], checks=[checks.words(2)]'
CALL = Answer(tool_calls=[("look_up", {"word": "cat"})], thinking="A tool may know.")
SHORT = Answer("Pet.", thinking="That is easy.")


@pytest.fixture
def script(provider):  # noqa: F811
    return provider


def agent(sandbox, arguments=LOOKING_UP, **config):
    sandbox.write(AGENT.format(arguments=arguments), **config)


def test_an_agents_history_is_only_ever_appended_to(sandbox, script):
    agent(sandbox, retry={"max_attempts": 5})
    script.writer = [SHORT, CALL, Fault(500), SHORT, CALL, "A cat is a pet."]
    assert sandbox.finish("p").job.result == "A cat is a pet."
    last = script.asked[-1].messages
    assert all(asked.messages == last[: len(asked.messages)] for asked in script.asked)
    assert "rejected" in script.asked[1].prompt


@both_runners
def test_a_resumed_agent_keeps_its_opening_and_stores_no_secret_with_it(sandbox, script):
    changing = """prompt=f"Run {note('run')}.", system=job.settings["token"], tools=[look_up]"""
    agent(sandbox, changing, sites={"default": {"settings": {"token": "tk-0123456789"}}})
    script.writer = [CALL, Fault(500), Fault(400), "A pet."]
    failed = sandbox.finish("p").job
    assert "tk-0123456789" not in str(query(sandbox, "SELECT * FROM turns"))
    sandbox.workspace.actions.retry([failed.seen])
    assert sandbox.wait_until(failed.id, "done").result == "A pet."
    sent = {(asked.system, asked.messages[0]["content"][0]["text"]) for asked in script.asked}
    assert (sent, len(sandbox.notes)) == ({("tk-0123456789", "Run 1.")}, 3)


@pytest.mark.parametrize("signed_turn", [1, 2])
def test_an_agent_goes_on_from_turns_that_have_no_opening_stored(sandbox, simulator, signed_turn):
    """Format 1 put feedback in the prompt of the turn after a rejection, and of no later one."""

    def look_up(word: str) -> str: ...

    agent(sandbox)
    simulator.respond = lambda asked: Fault(400)
    failed = sandbox.finish("p").job

    reasons, history, tools = [["Too short."]], [], Toolbox([look_up]).definitions
    turns = {"rejections": {"reasons": reasons, "history": []}}
    api = AnthropicProvider(Endpoint("anthropic", simulator.url, "key"))
    for number in range(1, signed_turn + 1):
        answer = CALL if number == signed_turn else Answer(tool_calls=CALL.tool_calls)
        simulator.respond = lambda asked, answer=answer: answer
        _, messages = opening("Explain.", None, None if history else feedback(reasons))
        reply = api.send(Request("small", messages + history, 8192, tools=tools))
        stored = {"model": "small", "content": reply.content, "stop_reason": "tool_use"}
        turns |= {f"turn {number}": stored, f"turn {number}/tool 1": ["a pet", False]}
        result = {"tool_use_id": reply.tool_calls[0].id, "content": "a pet", "is_error": False}
        history += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": [{"type": "tool_result", **result}]},
        ]
    for slot, body in turns.items():
        sandbox.store.write(add_turn, failed.id, "find", slot, body)

    answers = [SHORT, Fault(500), "A cat is a pet."]
    simulator.respond = lambda asked: answers.pop(0) if asked.max_tokens > 1 else "."
    sandbox.workspace.actions.retry([failed.seen])
    sandbox.drain()
    assert sandbox.job(failed.id).result == "A cat is a pet."


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize(
    ("schema", "text", "result"),
    [
        (None, "Rye bread is dense.", "Rye bread is dense."),
        ("Fact", '{"text": "Dense."}', {"text": "Dense."}),
    ],
)
def test_the_answer_after_a_search_comes_alone(sandbox, script, paused, schema, text, result):
    agent(sandbox, f'prompt="Rye?", tools=[WebSearch(2)], schema={schema}')
    if paused:
        script.writer = [Answer("Still looking.", stop_reason="pause_turn", web_searches=1)]
    script.writer.append(Answer(text, web_searches=1, narration="I'll search for that."))
    job = sandbox.finish("p").job
    assert (job.result, job.attempts) == (result, 1)


@pytest.mark.parametrize("paused", [False, True])
def test_what_is_said_between_searches_is_part_of_the_answer(sandbox, script, paused):
    agent(sandbox, 'prompt="VAT?", tools=[WebSearch(2)]')
    narration = "France: 20%. Now let me look up Spain."
    script.writer = [Answer("Spain: 21%.", web_searches=2 - paused, narration=narration)]
    if paused:
        script.writer.insert(0, Answer(stop_reason="pause_turn", web_searches=1))
    assert sandbox.finish("p").job.result == "France: 20%. Spain: 21%."


def test_an_answer_whose_searches_all_failed_gets_another_attempt(sandbox, script):
    agent(sandbox, 'prompt="VAT?", tools=[WebSearch(2)]')
    guess = Answer("About 15%.", web_searches=2, search_error="unavailable")
    script.writer = [guess, Answer("21%.", web_searches=1), guess, guess, guess]
    job = sandbox.finish("p").job
    assert (job.result, job.attempts) == ("21%.", 2)
    job = sandbox.finish("p").job
    assert (job.status, "Every web search failed (unavailable)" in job.detail) == ("failed", True)


def test_a_refusal_is_rejected_with_its_reason(sandbox, script):
    asking(sandbox, retry={"max_attempts": 1})
    details = {"refusal_category": "cyber", "refusal_explanation": "It asks for malware."}
    script.writer = [Answer("", stop_reason="refusal", **details)]
    assert "cyber: It asks for malware." in sandbox.finish("p").job.detail


def limits(calls):
    return [(asked.max_tokens, asked.effort) for asked in calls]


def test_thinking_that_runs_out_gets_more_room_and_then_less_effort(sandbox, script):
    asking(sandbox)
    script.writer = [Answer("A small database.", thinking_tokens=40_000)] * 3
    detail = sandbox.finish("p")
    assert detail.job.result[1] == "A small database."
    assert limits(script.asked) == [(8192, None), (32_000, None), (32_000, "low")]
    assert len({asked.prompt for asked in script.asked}) == 1
    assert "Thinking used up max_tokens" in detail.attempts[0].reasons[0]


def test_an_answer_that_thinking_left_no_room_to_finish_gets_more_room_too(sandbox, script):
    asking(sandbox, "max_tokens=1000")
    script.writer = [Answer("word " * 200, thinking_tokens=950)] * 2
    assert sandbox.finish("p").job.status == "done"
    assert limits(script.asked) == [(1000, None), (8000, None)]


@both_runners
def test_room_to_think_stays_within_the_caps_and_no_request_is_bought_twice(sandbox, script):
    asking(sandbox, budget={"job_tokens": 30_000}, retry={"max_attempts": 9})
    script.writer = [Answer("Never.", thinking_tokens=10**6)] * 9
    job = sandbox.finish("p").job
    assert (job.reason, "Thinking used up max_tokens" in job.detail) == ("rejected", True)
    assert limits(script.asked) == [(8192, None), (8192, "low")]


def test_the_judge_and_the_router_get_room_to_think(sandbox, script):
    sandbox.write("""
        @pipeline
        def p(job):
            role = job.route("pick", "Write.", {"writer": "always"})
            return job.ask("write", role=role, prompt="Write.", checks=[checks.rubric("Is true")])
    """)
    script.writer = [*[Answer('{"role": "writer"}', thinking_tokens=2000)] * 2, "True."]
    script.judge = [Answer(json.dumps(verdict("pass")), thinking_tokens=5000)] * 2
    assert sandbox.finish("p").job.result == "True."
    assert [asked.max_tokens for asked in script.asked] == [1024, 8000, 8192]
    assert [asked.max_tokens for asked in script.judged] == [4096, 16_384]


def test_a_judge_that_only_ever_thinks_holds_the_job_and_says_why(sandbox, script):
    asking(sandbox, 'checks=[checks.rubric("Is true")]', retry={"max_attempts": 9})
    script.writer, script.judge = ["True."], [Answer("{}", thinking_tokens=10**6)] * 9
    job = sandbox.finish("p").job
    assert (job.reason, "Thinking used up max_tokens" in job.detail) == ("no_verdict", True)
    assert limits(script.judged)[1:] == [(16_384, None), (32_000, None), (32_000, "low")]


def test_each_role_is_sent_its_own_effort(sandbox, script):
    efforts = {"router": "low", "judge": "medium", "senior": "max"}
    sandbox.write(
        """
        @pipeline
        def p(job):
            job.route("pick", "Write.", {"writer": "always"})
            job.ask("a", role="writer", prompt="Write.", escalate_to="senior",
                    checks=checks.words(2))
            job.agent("b", role="senior", prompt="Go.", tools=[], max_turns=1,
                      checks=checks.rubric("Is true"))
        """,
        models={"senior": "large"},
        roles={role: {"effort": effort} for role, effort in efforts.items()},
    )
    script.writer, script.judge = ["writer", "One.", "Two words.", "True."], [verdict("pass")]
    assert sandbox.finish("p").job.status == "done"
    sent = [asked.effort for asked in script.asked + script.judged]
    assert sent == ["low", None, "max", "max", "medium"]


def test_the_levels_of_effort_are_the_sdks():
    from anthropic.types import OutputConfigParam

    theirs = get_type_hints(OutputConfigParam)["effort"]
    assert get_args(RoleTable.model_fields["effort"].annotation) == get_args(theirs)


@pytest.mark.parametrize(
    ("roles", "said"),
    [
        ({"writer": {"effort": "hard"}}, r"line \d+: roles.writer.effort: .*'xhigh'"),
        ({"writter": {"effort": "low"}}, r'line \d+: roles.writter: .*Did you mean "writer"'),
    ],
)
def test_a_wrong_role_or_effort_is_a_config_error(sandbox, roles, said):
    sandbox.write(roles=roles)
    with pytest.raises(BadInput, match=said):
        load_config(sandbox.config_path)


def test_dicts_are_filled_and_stored_in_the_users_schema(sandbox):
    sandbox.write("""
        from typing import Any

        class Shelf(BaseModel):
            price: float

        class Shop(BaseModel):
            shelves: dict[str, Shelf] | None
            extra: dict[str, Any]

        @pipeline
        def p(job):
            shop = job.ask("shop", role="writer", prompt="Invent a shop.", schema=Shop)
            if note("asked") == 1:
                raise TransientError("resume once")
            return shop
    """)
    detail = sandbox.finish("p")
    shop = detail.job.result
    assert (list(shop["shelves"].values()), len(shop["extra"])) == ([{"price": 1.0}] * 2, 2)
    assert json.loads(detail.attempts[0].output) == shop
