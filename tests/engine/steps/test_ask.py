"""`ask`, `route` and `agent`, through the real SDK. Promise 7: the judge fails closed."""

import json
import os
from unittest import mock

import pytest

from csconsole.demo.simulator import Answer, Fault, default_answer
from csconsole.errors import BadInput
from csconsole.store.sql import Sql
from csconsole.store.steps import steps
from tests.support.runners import both_runners


def verdict(word, reason="Because."):
    return {"criterion_1": {"reason": reason, "verdict": word}}


@pytest.fixture
def provider(simulator):
    """Scripted replies for the writer and for the judge, and what each was asked."""

    class Script:
        def __init__(self):
            self.writer, self.judge, self.asked, self.judged = [], [], [], []

        def respond(self, asked):
            if asked.max_tokens == 1:  # the engine's probe
                return default_answer(asked)
            is_judge = "criterion_1" in asked.prompt
            (self.judged if is_judge else self.asked).append(asked)
            return (self.judge if is_judge else self.writer).pop(0)

    script = Script()
    simulator.respond = script.respond
    return script


def asking(sandbox, arguments="", **config):
    sandbox.write(
        f"""
        class Card(BaseModel):
            title: str
            stars: int

        @pipeline
        def p(job):
            answer = job.ask("write", role="writer", prompt="Write about SQLite.", {arguments})
            if note("asked") == 1:
                raise TransientError("resume once")
            return [type(answer).__name__, answer]
        """,
        **config,
    )


def test_a_call_is_stored_with_its_model_tokens_cost_and_verdict(sandbox, provider, simulator):
    asking(sandbox)
    provider.writer = ["A small database."]
    detail = sandbox.finish("p")
    (call,), (entry,) = detail.calls, simulator.ledger
    assert detail.job.result == ["str", "A small database."]
    assert (call.model, call.role, call.state) == ("small", "writer", "settled")
    assert (call.input_tokens, call.output_tokens) == (entry.input_tokens, entry.output_tokens)
    assert detail.job.cost == call.cost == entry.input_tokens * 1000 + entry.output_tokens * 5000
    assert (detail.attempts[0].outcome, call.attempt_id) == ("passed", detail.attempts[0].id)


@both_runners
def test_a_reply_with_nothing_to_check_is_booked_and_stored_as_the_answer_together(
    sandbox, provider
):
    asking(sandbox)
    provider.writer = ["", "A small database."]
    detail = sandbox.finish("p")
    assert detail.job.result == ["str", "A small database."]
    assert [(each.outcome, each.model) for each in detail.attempts[:2]] == [
        ("rejected", "small"),
        ("passed", "small"),
    ]
    assert sandbox.store.read(Sql.value, "SELECT count(*) FROM turns") == 0

    provider.writer = ["Another."]
    job_id = sandbox.enqueue("p")
    with mock.patch.object(steps, "add_turn", side_effect=AssertionError("a commit of its own")):
        sandbox.drain()
    detail = sandbox.detail(job_id)
    (call,), (attempt,) = detail.calls, detail.attempts
    assert (detail.job.result, attempt.output) == (["str", "Another."], "Another.")
    assert (call.state, call.attempt_id) == ("settled", attempt.id)


def test_a_missing_key_is_reported_before_any_job_uses_an_attempt(sandbox):
    asking(sandbox)
    job_id = sandbox.enqueue("p")
    del os.environ["ANTHROPIC_API_KEY"]
    with pytest.raises(BadInput, match="ANTHROPIC_API_KEY is not set"):
        sandbox.start()
    assert (sandbox.job(job_id).status, sandbox.job(job_id).attempts) == ("queued", 0)


def test_a_stop_sequence_ends_a_whole_answer(sandbox, provider):
    asking(sandbox)
    provider.writer = [Answer("Whole.", stop_reason="stop_sequence")]
    assert sandbox.finish("p").job.result == ["str", "Whole."]


@both_runners
def test_the_reasons_reach_the_next_attempt_which_may_escalate(sandbox, provider):
    checks = 'checks=[checks.words(3, 9), checks.contains("SQLite")], escalate_to="senior"'
    asking(sandbox, checks, models={"senior": "large"})
    provider.writer = ["Short.", "SQLite is a small database."]
    detail = sandbox.finish("p")
    first, second = provider.asked
    rejected = detail.attempts[0]
    assert (first.model, second.model, detail.job.attempts) == ("small", "large", 2)
    assert (rejected.outcome, rejected.output, len(rejected.reasons)) == ("rejected", "Short.", 2)
    assert all(reason in rejected.feedback for reason in rejected.reasons)
    assert second.prompt.startswith(first.prompt)
    assert rejected.feedback in second.prompt


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        (Answer("Cut o", stop_reason="max_tokens"), "cut off"),
        (Answer("Cut o", stop_reason="model_context_window_exceeded"), "cut off"),
        (Answer("No.", stop_reason="refusal"), "refused"),
        (Answer("{}", stop_reason="schema_enforcement_failed"), "schema"),
        (Answer("Wait", stop_reason="pause_turn"), "unexpected"),
        (Answer("Hm", stop_reason="something_new"), "unexpected"),
        (Answer(" "), "empty"),
    ],
)
def test_bad_output_gets_a_changed_input_each_time_and_ends_rejected(sandbox, provider, bad, said):
    asking(sandbox)
    provider.writer = [bad] * 3
    job = sandbox.finish("p").job
    assert (job.status, job.reason, job.attempts) == ("failed", "rejected", 3)
    assert said in job.detail
    assert len({asked.prompt for asked in provider.asked}) == 3


def test_a_retry_after_rejection_asks_afresh(sandbox, provider):
    asking(sandbox, "checks=[checks.words(2)]", retry={"max_attempts": 2})
    provider.writer = ["One.", "Two.", "Three words now."]
    job = sandbox.finish("p").job
    sandbox.workspace.actions.retry([job.seen])
    sandbox.drain()
    assert sandbox.job(job.id).result[1] == "Three words now."
    assert provider.asked[2].prompt == provider.asked[0].prompt


def test_a_schema_gives_an_instance_on_the_first_run_and_on_resume(sandbox, provider):
    asking(
        sandbox,
        'schema=Card, checks=[checks.words(2, 5, field="title")]',
        retry={"max_attempts": 4},
    )
    good = {"title": "Two words", "stars": 5}
    provider.writer = [
        "Prose, as a server that ignores schemas gives.",
        {"title": "Two words", "stars": "many"},
        {"title": "One", "stars": 5},
        f"```json\n{json.dumps(good)}\n```",
    ]
    assert sandbox.finish("p").job.result == ["Card", good]
    assert provider.asked[0].schema["required"] == ["title", "stars"]
    assert '"properties"' in provider.asked[1].prompt
    assert 'JSON field "stars"' in provider.asked[2].prompt


def test_an_optional_ask_gives_none(sandbox, provider):
    asking(sandbox, "schema=Card, optional=True")
    provider.writer = [Fault(400)]
    assert sandbox.finish("p").job.result == ["NoneType", None]


def test_a_reply_is_not_bought_again_when_its_check_had_a_bug(sandbox, provider):
    asking(sandbox, 'checks=[lambda text: None if note("check") > 1 else 1 / 0]')
    provider.writer = ["Paid for."]
    job = sandbox.finish("p").job
    assert job.reason == "error"
    sandbox.workspace.actions.retry([job.seen])
    sandbox.drain()
    assert (sandbox.job(job.id).result[1], len(provider.asked)) == ("Paid for.", 1)


def test_a_rubric_is_paid_for_only_when_the_code_checks_pass(sandbox, provider):
    asking(sandbox, 'checks=[checks.rubric("Is true"), checks.words(2)]')
    provider.writer = ["Short.", "Quite false.", "Quite true."]
    provider.judge = [verdict("fail", "It is false."), verdict("pass")]
    detail = sandbox.finish("p")
    assert (detail.job.result[1], len(provider.judged)) == ("Quite true.", 2)
    assert "It is false." in provider.asked[2].prompt
    assert detail.attempts[1].findings == [
        {"criterion": "Is true", "passed": False, "reason": "It is false."}
    ]


def test_two_rubrics_that_differ_only_in_context_are_both_judged_and_not_cached(sandbox, provider):
    rubrics = 'checks=[checks.rubric("Is true", context=letter * 5000) for letter in "ab"]'
    asking(sandbox, rubrics, retry={"max_attempts": 1})
    provider.writer, provider.judge = ["A claim."], [verdict("pass"), verdict("fail")]
    detail = sandbox.finish("p")
    assert (detail.job.reason, len(provider.judged)) == ("rejected", 2)
    assert [call.saving for call in detail.calls] == [0, 0, 0]


@both_runners
def test_no_verdict_retries_the_judge_not_the_writer_and_then_holds_the_job(sandbox, provider):
    asking(sandbox, 'checks=[checks.rubric("Is true")]')
    provider.writer = ["The judge must pass this."]
    cut_off = Answer(json.dumps(verdict("pass")), stop_reason="max_tokens")
    provider.judge = ["PASS", Fault(500), cut_off, verdict("pass")]
    job = sandbox.finish("p").job
    assert (job.status, job.reason, len(provider.judged)) == ("quarantined", "no_verdict", 3)
    sandbox.workspace.actions.release([job.seen])
    sandbox.drain()
    assert (sandbox.job(job.id).status, len(provider.asked)) == ("done", 1)


@pytest.mark.parametrize("misses", [[], ["PASS"]], ids=["at once", "at the second try"])
def test_a_verdict_that_was_read_outlasts_a_release(sandbox, provider, misses):
    rubrics = 'checks=[checks.rubric("Is true"), checks.rubric("Is kind")]'
    asking(sandbox, rubrics, retry={"max_attempts": 2})
    provider.writer = ["A lie.", "The truth."]
    provider.judge = [*misses, verdict("fail", "It is false."), "PASS", "PASS"]
    job = sandbox.finish("p").job
    assert job.reason == "no_verdict"
    provider.judge, provider.judged = [verdict("pass")] * 3, []
    sandbox.workspace.actions.release([job.seen])
    sandbox.drain()
    assert (sandbox.job(job.id).result[1], len(provider.judged)) == ("The truth.", 3)


def test_a_rubric_on_a_plain_step_does_not_run_the_step_again(sandbox, provider):
    sandbox.write("""
        @pipeline
        def p(job):
            return job.step("s", lambda: f"Run {note('s')}", checks=[checks.rubric("Is true")])
    """)
    provider.judge = [Fault(500), verdict("pass")]
    assert (sandbox.finish("p").job.result, sandbox.notes) == ("Run 1", ["s"])


@both_runners
def test_the_router_can_pick_only_a_role_that_was_offered(sandbox, provider):
    sandbox.write("""
        @pipeline
        def p(job):
            roles = {"writer": "easy tasks", "senior": "hard tasks"}
            return [job.route(name, "Prove it", roles) for name in "ab"]
    """)
    provider.writer = [{"role": "judge"}, {"role": "senior"}, "writer"]
    detail = sandbox.finish("p")
    assert detail.job.result == ["senior", "writer"]
    assert {call.role for call in detail.calls} == {"router"}


AGENT = '''
    def look_up(word: str) -> str:
        """Find a word."""
        note(f"look up {word}")
        return {"cat": "a pet"}[word]

    @pipeline
    def p(job):
        return job.agent(
            "find", role="writer", prompt="Explain.", tools=[look_up], max_turns=3,
            checks=[checks.words(2)],
        )
'''


def calling(*words):
    return Answer(tool_calls=[("look_up", {"word": word}) for word in words])


@both_runners
def test_an_agent_repeats_no_turn_or_tool_call_after_a_failure_or_a_rejection(sandbox, provider):
    sandbox.write(AGENT)
    provider.writer = [calling("cat", "dog"), Fault(500), "Pet.", "A cat is a pet."]
    assert sandbox.finish("p").job.result == "A cat is a pet."
    assert sandbox.notes == ["look up cat", "look up dog"]
    _, _, results, answer, feedback = provider.asked[-1].messages
    assert [(r["content"], r["is_error"]) for r in results["content"]] == [
        ("a pet", False),
        ("KeyError: 'dog'", True),
    ]
    assert (answer["content"][0]["text"], "rejected" in feedback["content"]) == ("Pet.", True)


def test_an_agent_stops_at_its_turn_limit(sandbox, provider):
    sandbox.write(AGENT)
    provider.writer = [calling("cat")] * 9
    job = sandbox.finish("p").job
    assert (job.reason, len(provider.asked), len(sandbox.notes)) == ("rejected", 3, 2)
    assert "last turn" in provider.asked[-1].prompt


def test_a_paused_turn_goes_back_unchanged(sandbox, provider):
    searching = AGENT.replace("[look_up]", "[WebSearch(max_uses=1)]")
    sandbox.write(f"\n    from csconsole import WebSearch{searching}")
    provider.writer = [Answer("Searching", stop_reason="pause_turn", web_searches=1), "Found it."]
    assert sandbox.finish("p").job.result == "Found it."
    last = provider.asked[1].messages[-1]
    assert last["role"] == "assistant"
    assert "server_tool_use" in [block["type"] for block in last["content"]]
