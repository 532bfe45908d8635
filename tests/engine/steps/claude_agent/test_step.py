"""`job.claude_agent`: the real SDK and its program, against the simulated provider."""

import os
import sys
import textwrap

import psutil
import pytest

from csconsole import Job, pipeline
from csconsole.demo.simulator import Answer, Fault
from csconsole.testing import crash_test, rehearse, tool_call
from tests.support.billing import bill, is_probe, rows
from tests.support.processes import has_ended
from tests.support.runners import both_runners
from tests.support.waiting import wait_for
from tests.support.workspaces import KEY
from tests.test_manual import examples

AGENT = """
from claude_agent_sdk import *

@tool("weigh", "Weighs a loaf.", {"loaf": str})
async def weigh(arguments):
    note("weighed")
    return {"content": [{"type": "text", "text": "900 g"}]}

SCALES = {"mcp_servers": {"shop": create_sdk_mcp_server("shop", tools=[weigh])}}
SCALES["allowed_tools"] = ["mcp__shop__weigh"]

@pipeline
def work(job: Job, max_turns: int = 5):
    more = {"max_turns": max_turns, "options": OPTIONS, "checks": CHECKS}
    return job.claude_agent("bake", role="writer", prompt="Bake rye.", **more)

OPTIONS, CHECKS = None, []
"""


def call(name, **arguments):
    return Answer(tool_calls=[(name, arguments)])


WEIGH = call("mcp__shop__weigh", loaf="rye")


@pytest.fixture(autouse=True)
def empty_home(own_environment, tmp_path_factory):
    os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture
def agent(sandbox, simulator):
    """Writes the pipeline "work", and scripts the model. Returns what the model is asked."""

    def write(code, *replies, **config):
        asked, left = [], list(replies)

        def respond(request):
            if is_probe(request):
                return "Here."
            asked.append(request)
            return left.pop(0) if len(left) > 1 else left[0]

        simulator.respond = respond
        sandbox.write(AGENT + textwrap.dedent(code), **config)
        return asked

    return write


def processes_in(folder):
    found = psutil.process_iter(["cwd", "status"])
    return [
        each
        for each in found
        if f"{folder}/db/agents" in (each.info["cwd"] or "") and each.info["status"] != "zombie"
    ]


@both_runners
def test_tools_hooks_and_subagents_are_metered_and_shown(sandbox, simulator, agent):
    code = """
        async def before(event, *_):
            note(event["tool_name"])
            return {}

        taster = AgentDefinition("Tastes.", "You taste bread.", model="opus")
        hooks = {"PreToolUse": [HookMatcher(hooks=[before])]}
        OPTIONS = ClaudeAgentOptions(**SCALES, hooks=hooks, agents={"taster": taster})
    """
    task = {"subagent_type": "taster", "description": "Taste", "prompt": "Taste the rye."}
    asked = agent(code, WEIGH, call("Agent", **task, run_in_background=False), "Sour.", "Baked.")
    detail = sandbox.finish("work")
    assert detail.job.result == "Baked.", detail.job.detail
    assert sandbox.notes == ["mcp__shop__weigh", "weighed", "Agent"]
    assert "You taste bread." in asked[2].system
    assert {entry.model for entry in simulator.ledger} == {"small"}
    assert (len(detail.calls), detail.job.cost) == (4, bill(simulator.ledger))
    history = [event.message for event in detail.history]
    assert 'Turn 1 calls mcp__shop__weigh {"loaf": "rye"}' in history
    assert "Turn 3: Baked." in history
    assert "900 g" in str(detail.attempts[0].transcript)
    assert not list(sandbox.folder.glob("db/agents/*"))


def test_by_default_it_only_reads_its_own_folder_and_knows_no_settings(sandbox, agent):
    private = sandbox.folder / "diary.txt"
    private.write_text("Dear diary")
    (sandbox.folder / "CLAUDE.md").write_text("Dear instructions")
    asked = agent("", call("Read", file_path=str(private)), "Baked.")
    detail = sandbox.finish("work")
    assert detail.job.result == "Baked.", detail.job.detail
    offered = {tool["name"] for tool in asked[0].tools if not tool.get("defer_loading")}
    assert offered == {"Read", "Glob", "Grep"}
    assert "Dear" not in str(asked)
    assert any(event.message.startswith("Read failed") for event in detail.history)


def test_an_allowed_command_sees_none_of_the_engines_variables(sandbox, agent):
    os.environ["SHOP_COLOUR"] = "crimson"
    code = 'OPTIONS = ClaudeAgentOptions(allowed_tools=["Bash"], env={"OVEN": "hot"})'
    asked = agent(code, call("Bash", command="env"), "Baked.")
    assert sandbox.finish("work").job.result == "Baked."
    (variables,) = asked[1].tool_results
    assert "OVEN=hot" in variables
    assert f"HOME={sandbox.folder}/db/agents/" in variables
    assert KEY not in variables
    assert "crimson" not in variables


def test_a_rejected_answer_is_mended_in_the_same_conversation(sandbox, agent):
    code = "OPTIONS, CHECKS = ClaudeAgentOptions(**SCALES), [checks.words(3, 9)]"
    asked = agent(code, WEIGH, "Baked.", "It is baked.")
    detail = sandbox.finish("work")
    assert detail.job.result == "It is baked.", detail.job.detail
    assert [attempt.outcome for attempt in detail.attempts] == ["rejected", "passed"]
    assert detail.attempts[0].reasons[0] in asked[2].prompt
    assert ("900 g" in asked[2].tool_results[0], sandbox.notes) == (True, ["weighed"])


def test_an_agent_that_never_answers_is_rejected_at_its_limit(sandbox, agent):
    asked = agent("OPTIONS = ClaudeAgentOptions(**SCALES)", WEIGH)
    job = sandbox.finish("work", {"max_turns": 2}).job
    assert (job.reason, len(asked)) == ("rejected", 2)
    assert "limit of 2 turns" in job.detail


def test_a_failed_step_leaves_its_files_and_a_retry_begins_without_them(sandbox, agent):
    code = 'OPTIONS = ClaudeAgentOptions(allowed_tools=["Bash"])'
    asked = agent(code, call("Bash", command="ls; touch crumbs"))
    job = sandbox.finish("work", {"max_turns": 2}).job
    assert len(list(sandbox.folder.glob("db/agents/*/work/crumbs"))) == 1
    sandbox.workspace.actions.retry([job])
    sandbox.drain()
    assert len(asked) == 4
    assert "crumbs" not in asked[3].tool_results[0]


def test_a_schema_gives_data(sandbox, agent):
    code = """
        schema = {"type": "object", "properties": {"grams": {"type": "integer"}}}
        OPTIONS = ClaudeAgentOptions(output_format={"type": "json_schema", "schema": schema})
    """
    agent(code, call("StructuredOutput", grams=900), "Done.")
    assert sandbox.finish("work").job.result == {"grams": 900}


def test_a_spent_cap_is_hard_and_the_conversation_goes_on_when_it_is_raised(
    sandbox, simulator, agent
):
    dear = Answer(tool_calls=WEIGH.tool_calls, use_all_tokens=True)
    code = "OPTIONS = ClaudeAgentOptions(**SCALES)"
    asked = agent(code, dear, dear, "Baked.", budget={"day_usd": 0.1})
    job_id = sandbox.enqueue("work")
    sandbox.start()
    assert sandbox.wait_until(job_id, "queued", "cap").attempts == 0
    assert 80_000_000 < bill(simulator.ledger) <= 100_000_000
    sandbox.configure(budget={"day_usd": 1})
    assert sandbox.wait_until(job_id, "done").result == "Baked."
    assert (len(asked), len(asked[2].tool_results)) == (3, 2)


def test_a_subagent_that_starts_again_pays_for_no_reply_twice(sandbox, simulator, agent):
    code = """
        taster = AgentDefinition("Tastes.", "You taste bread.")
        OPTIONS = ClaudeAgentOptions(**SCALES, agents={"taster": taster})
    """
    agent(code, "", budget={"day_usd": 0.1})
    task = {"description": "Taste", "prompt": "Weigh it.", "subagent_type": "taster"}
    bought = []

    def respond(request):
        if "You taste bread." not in request.system:
            is_over = "Tasted." in str(request.messages)
            return "Baked." if is_over else call("Agent", **task, run_in_background=False)
        bought.append(len(request.tool_results))
        if bought[-1] == 2:
            return "Tasted."
        return Answer(tool_calls=WEIGH.tool_calls, use_all_tokens=True)

    simulator.respond = respond
    job_id = sandbox.enqueue("work")
    sandbox.start()
    sandbox.wait_until(job_id, "queued", "cap")
    sandbox.configure(budget={"day_usd": 1})
    assert sandbox.wait_until(job_id, "done").result == "Baked."
    assert bought == [0, 1, 2]


def test_a_broken_stream_is_tried_again(sandbox, simulator, agent):
    agent("", Fault.mid_stream_overload(), "Baked.")
    job = sandbox.finish("work").job
    assert job.result == "Baked.", job.detail
    assert job.cost >= bill(simulator.ledger)


def test_a_killed_engine_leaves_no_process_and_the_next_resumes(sandbox, agent):
    asked = agent("OPTIONS = ClaudeAgentOptions(**SCALES)", WEIGH, Fault.hang(), "Baked.")
    job_id = sandbox.enqueue("work")
    engine = sandbox.daemon()
    stored = "SELECT 1 FROM turns WHERE body LIKE '%900 g%'"
    wait_for(lambda: len(asked) == 2 and rows(sandbox, stored), "the second call")
    assert processes_in(sandbox.folder)
    engine.kill()
    wait_for(lambda: not processes_in(sandbox.folder), "the end of the SDK's processes")
    sandbox.daemon()
    assert sandbox.wait_until(job_id, "done").result == "Baked."
    assert ("900 g" in asked[2].tool_results[0], sandbox.notes) == (True, ["weighed"])


@both_runners
def test_a_time_out_ends_its_commands(sandbox, agent):
    code = 'OPTIONS = ClaudeAgentOptions(allowed_tools=["Bash"])'
    command = f"setsid sleep 300 & echo $! $$ >> {sandbox.folder}/notes.txt; sleep 300"
    # On a busy machine the first attempts may be over before the command has begun.
    limits = {"engine": {"step_timeout_seconds": 6}, "retry": {"max_attempts": 9}}
    agent(code, call("Bash", command=command), **limits)
    job_id = sandbox.enqueue("work")
    sandbox.start()
    pids = wait_for(lambda: sandbox.notes, "the command")[0].split()
    sandbox.workspace.actions.cancel([sandbox.job(job_id)])
    wait_for(lambda: all(map(has_ended, pids)), "the end of the command")
    wait_for(lambda: not processes_in(sandbox.folder), "the end of the SDK's processes")
    attempts = wait_for(lambda: sandbox.detail(job_id).attempts, "the attempt")
    assert "timed out" in attempts[-1].reasons[0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("{}", "should be a ClaudeAgentOptions"),
        ("ClaudeAgentOptions(model='large')", "leave out options.model"),
        ("ClaudeAgentOptions(env={'ANTHROPIC_API_KEY': 'mine'})", "leave ANTHROPIC_API_KEY out"),
        ("ClaudeAgentOptions(cwd='no/such/folder')", "no/such/folder"),
        ("ClaudeAgentOptions(cwd='.')", "read the keys"),
        ("ClaudeAgentOptions(cwd='..')", "read the keys"),
    ],
)
def test_wrong_options_fail_the_job_unpaid(sandbox, agent, options, said):
    (sandbox.folder / ".env").touch()
    asked = agent(f"OPTIONS = {options}", "Baked.")
    job = sandbox.finish("work").job
    assert (job.reason, asked) == ("error", [])
    assert said in job.detail


def test_a_missing_extra_names_its_install_command(sandbox, monkeypatch):
    monkeypatch.setitem(sys.modules, "claude_agent_sdk", None)
    sandbox.write("""
        @pipeline
        def work(job: Job):
            job.claude_agent("bake", role="writer", prompt="Bake rye.", max_turns=1)
    """)
    assert "[agent-sdk]" in sandbox.finish("work").job.detail


def test_the_manuals_recipe_in_a_rehearsal(tmp_path):
    (recipe,) = examples("docs/how-to/use-the-claude-agent-sdk.md")
    code = {"__name__": "recipe"}
    exec(recipe, code)
    (tmp_path / "rye.md").write_text("Rye needs 50 minutes.")
    answer = "Bake it for 50 minutes, says rye.md."
    replies = {"answer": [tool_call("Grep", pattern="Rye", output_mode="content"), answer]}
    input = {"folder": str(tmp_path), "question": "How long does rye bake?"}
    job = rehearse(code["look_up"], input, replies=replies)
    assert job.result == answer, job
    assert "Rye needs 50 minutes." in job.requests[1].tool_results[0]


def test_no_crash_buys_a_stored_answer_again():
    @pipeline
    def work(job: Job):
        baked.append(job.claude_agent("bake", role="writer", prompt="Bake rye.", max_turns=1))

    baked = []
    trials = crash_test(work, replies=["Baked."], observe=lambda: set(baked), reset=baked.clear)
    assert [len(trial.requests) for trial in trials.values()] == [1, 1, 1]


@pytest.mark.parametrize("caller", ["agent", "subagent"])
def test_a_dry_run_ends_before_a_tool_that_may_write(sandbox, simulator, agent, caller):
    code = """
        taster = AgentDefinition("Tastes.", "You taste bread.")
        OPTIONS = ClaudeAgentOptions(**SCALES, agents={"taster": taster})
    """
    delegate = call("Agent", description="Taste", prompt="Weigh it.", subagent_type="taster")
    first = call("Glob", pattern="*") if caller == "agent" else delegate
    agent(code, first, WEIGH)
    done = sandbox.cli("run", "work", "--dry-run")
    assert (done.returncode, sandbox.notes) == (0, []), done.stderr
    assert 'stopped before the tool mcp__shop__weigh of "bake"' in done.stderr
    assert not rows(sandbox, "SELECT 1 FROM calls WHERE state = 'reserved'")
