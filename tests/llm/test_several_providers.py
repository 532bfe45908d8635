"""A workspace with two providers, and a role's fallback."""

import json
import os
import re
import subprocess
import sys
import tomllib

import pytest

from csconsole.config import load_config
from csconsole.demo.simulator import Answer, Fault, Simulator
from csconsole.errors import BadInput
from csconsole.llm.endpoints import endpoint_of
from csconsole.llm.prices import UnknownPrice, price_for
from tests.support.billing import bill, is_probe
from tests.support.checkout import ROOT
from tests.support.golden import Swapping
from tests.support.waiting import wait_for
from tests.support.workspaces import KEY, PRICE

OTHER_KEY = "sk-other-0123456789abcdef"
PIPELINES = """
    from csconsole import WebSearch

    @pipeline
    def one(job, role: str = "writer"):
        return job.ask("write", role=role, prompt="Write.", checks=[checks.contains("good")])

    def look(word: str) -> str:
        note(word)
        return "found"

    @pipeline
    def agent(job, search: bool = False):
        tools = [WebSearch(1)] if search else [look]
        return job.agent("write", role="writer", prompt="Look.", tools=tools, max_turns=5)
"""
GOLDEN = '[[case]]\nname = "a"\nprompt = "Write."\nchecks = [{check = "contains", text = "good"}]'


@pytest.fixture
def other(sandbox, simulator):
    """The second provider, on OpenAI's API. The `local` role is its own."""
    with Simulator(lambda asked: "good, by the other") as server:
        simulator.respond = lambda asked: "good"
        simulator.api_key, server.api_key = KEY, OTHER_KEY
        (sandbox.folder / ".env").write_text(f"OTHER_KEY={OTHER_KEY}\n")
        table = {"api": "openai", "base_url": f"{server.url}/v1", "api_key": "${OTHER_KEY}"}
        sandbox.write(
            PIPELINES,
            providers={"other": table},
            models={"local": "other:tiny:1b"},
            prices={"other:tiny:1b": PRICE},
        )
        yield server


@pytest.fixture
def fallback(sandbox, other):
    sandbox.configure(roles={"writer": {"fallback": "other:tiny:1b"}})
    return other


def conditions(sandbox):
    return {each.name: each.message for each in sandbox.status().conditions}


def test_each_role_is_served_and_billed_by_its_own_provider(sandbox, simulator, other):
    jobs = [sandbox.finish("one", {"role": role}).job for role in ("writer", "local")]
    assert [job.result for job in jobs] == ["good", "good, by the other"]
    assert [job.cost for job in jobs] == [bill(simulator.ledger), bill(other.ledger)]
    assert [entry.model for entry in other.ledger] == ["tiny:1b"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [(Fault(503), "outage"), (Fault.bad_key(), "account"), (Fault.empty_credit(), "account")],
    ids=["outage", "key", "credit"],
)
def test_trouble_stops_only_that_providers_jobs(sandbox, other, fault, reason):
    other.outage = fault
    sandbox.start()
    stopped = sandbox.enqueue("one", {"role": "local"})
    assert sandbox.wait_until(stopped, "queued", reason).attempts == 0
    sandbox.wait_until(sandbox.enqueue("one"), "done")
    status = sandbox.status()
    assert (status.pauses, status.healthy) == ([], reason == "outage")
    other.outage = None
    sandbox.wait_until(stopped, "done")
    wait_for(lambda: not conditions(sandbox), "the all-clear")


def test_a_new_key_frees_the_default_providers_jobs_with_no_resume(sandbox, simulator, other):
    del os.environ["ANTHROPIC_API_KEY"]
    dotenv = sandbox.folder / ".env"
    dotenv.write_text(f"OTHER_KEY={OTHER_KEY}\nANTHROPIC_API_KEY=wrong-key-0123\n")
    sandbox.configure(retry={"backoff_seconds": 300})
    stopped = sandbox.finish("one").job  # A drain does not wait for a person.
    assert (stopped.status, stopped.reason) == ("queued", "account")
    assert conditions(sandbox)["account:provider"].endswith("or restart with one.")
    assert sandbox.finish("one", {"role": "local"}).job.status == "done"
    dotenv.write_text(f"OTHER_KEY={OTHER_KEY}\nANTHROPIC_API_KEY={KEY}\n")
    sandbox.wait_until(stopped.id, "done")


def test_a_workspace_needs_no_anthropic_key_and_loads_only_its_own_sdk(sandbox, other):
    del os.environ["ANTHROPIC_API_KEY"]
    assert '"small" needs it' in " ".join(sandbox.cli("check").stderr.split())
    sandbox.configure(models=dict.fromkeys(sandbox.config["models"], "other:tiny:1b"))
    assert sandbox.cli("check").returncode == 0
    code = (
        "import sys, csconsole; workspace = csconsole.Workspace(sys.argv[1]);"
        "workspace.hosting.prepare(); assert 'openai' not in sys.modules;"
        "workspace.hosting.run('one', {}); assert 'anthropic' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, sandbox.config_path], check=True)
    assert sandbox.job(1).result == "good, by the other"


def test_a_plain_workspace_loads_nothing_for_files_other_providers_or_mcp(sandbox):
    sandbox.write(PIPELINES)
    code = (
        "import sys, csconsole; workspace = csconsole.Workspace(sys.argv[1]);"
        "workspace.hosting.run('agent', {}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code, sandbox.config_path], text=True)
    assert sandbox.job(1).status == "done"
    assert not {"openai", "pydantic_ai", "pypdf", "imagesize", "mcp", "jsonschema"} & set(
        loaded.split()
    )


def test_check_tests_each_provider(sandbox, simulator, other):
    other.api_key = "changed"
    checked = sandbox.cli("check")
    assert checked.returncode == 1
    assert "[providers.other] The provider refused the key" in " ".join(checked.stderr.split())
    assert "small is available" in checked.stdout
    assert simulator.ledger + other.ledger == []


def test_a_simulated_workspace_calls_no_named_provider(sandbox, simulator, other):
    simulator.api_key = None
    sandbox.configure(provider={"simulated": True})
    assert sandbox.finish("one", {"role": "local"}).job.result == "good"
    assert other.ledger == []


def test_a_named_provider_has_its_own_key_and_prices(sandbox):
    sandbox.write(
        providers={
            "cloud": {"api": "openai", "api_key": "${ANTHROPIC_API_KEY}-2"},
            "local": {"api": "anthropic", "base_url": "http://127.0.0.1:1"},
        }
    )
    config = load_config(sandbox.config_path)
    assert endpoint_of(config, "local:m").api_key == "none"
    assert endpoint_of(config, "llama3:8b").api_key == KEY  # That prefix names no table.
    assert price_for(config, "cloud:gpt-4o-mini").input_usd == 0.15
    with pytest.raises(UnknownPrice, match=r'\[prices."local:claude-haiku-5-5"\]'):
        price_for(config, "local:claude-haiku-5-5")
    with pytest.raises(UnknownPrice, match='mean "cloud:gpt-4o-mini"'):
        price_for(config, "cloud:gpt-4o-mimi")


@pytest.mark.parametrize(
    ("name", "table", "words"),
    [
        ("a", {"base_url": "http://a"}, "providers.a.api: this key is required"),
        ("a", {"api": "openai"}, "OPENAI_API_KEY"),
        ("a", {"api": "openai", "api_key": "“k”"}, "curly quote"),
        ("a", {"api": "openai", "api_key": "k", "simulated": True}, "no such key"),
        ("a:b", {"api": "openai", "api_key": "k"}, "letters, digits and dashes"),
    ],
)
def test_a_wrong_table_is_named(sandbox, name, table, words):
    sandbox.write(providers={name: table})
    with pytest.raises(BadInput, match=words):
        load_config(sandbox.config_path)


@pytest.mark.parametrize(
    "fault",
    [Fault.overloaded(), Fault.model_gone("small"), Fault.empty_credit()],
    ids=["down", "gone", "credit"],
)
def test_a_fallback_takes_the_calls_and_gives_them_back(sandbox, simulator, fallback, fault):
    simulator.outage = fault
    fallback.script("bad")
    covered = sandbox.finish("one")
    assert covered.job.result == "good, by the other"
    assert [(each.outcome, each.model, covered.by_fallback(each)) for each in covered.attempts] == [
        (outcome, "other:tiny:1b", True) for outcome in ("rejected", "passed")
    ]
    assert "the writer's calls go to its fallback" in " ".join(conditions(sandbox).values())
    simulator.outage = None
    wait_for(lambda: not conditions(sandbox), "the model's return")
    own = sandbox.finish("one")
    assert (own.job.result, own.by_fallback(own.attempts[0])) == ("good", False)


def test_what_a_fallback_did_is_shown_and_reported(sandbox, simulator, fallback):
    simulator.outage = Fault(503)
    assert sandbox.cli("run", "one").returncode == 0
    assert "attempt 1 (other:tiny:1b, the fallback): passed" in sandbox.cli("show", 1).stdout
    assert json.loads(sandbox.cli("show", 1, "--json").stdout)["verdicts"][0]["fallback"] is True
    assert "1 call answered by a fallback" in sandbox.cli("report").stdout


def test_with_both_down_a_job_waits_for_whichever_is_back_first(sandbox, simulator, fallback):
    simulator.gone_models, fallback.outage = {"small"}, Fault(503)
    sandbox.start()
    job_id = sandbox.enqueue("one")
    sandbox.wait_until(job_id, "queued", "outage")
    fallback.outage = None
    assert sandbox.wait_until(job_id, "done").attempts == 1


def test_a_fallback_that_is_added_frees_the_jobs_that_wait(sandbox, simulator, other):
    simulator.outage = Fault(503)
    sandbox.configure(retry={"backoff_seconds": 300})
    sandbox.start()
    sandbox.wait_until(sandbox.enqueue("one"), "queued", "outage")
    sandbox.configure(roles={"writer": {"fallback": "other:tiny:1b"}})
    sandbox.wait_until(1, "done")


def test_a_call_that_the_fallback_cannot_take_waits_for_its_own_model(sandbox, simulator, fallback):
    simulator.outage = Fault(503)
    sandbox.start()
    waiting = sandbox.wait_until(sandbox.enqueue("agent", {"search": True}), "queued", "outage")
    assert "cannot take this call" in waiting.detail
    sandbox.wait_until(sandbox.enqueue("one"), "done")
    assert sum(event.kind == "started" for event in sandbox.detail(waiting.id).history) == 1
    simulator.outage = None
    assert sandbox.wait_until(waiting.id, "done").result == "good"


def test_an_agent_changes_provider_in_mid_conversation(sandbox, simulator, fallback):
    back = []

    def own(asked):
        if asked.tool_results or is_probe(asked):
            return "Done" if back else Fault(503)
        return Answer(thinking="Hm", tool_calls=[("look", {"word": "first"})])

    def covering(asked):
        back.append(True)
        wait_for(lambda: not conditions(sandbox), "the model's return")
        return Answer(thinking="Well", tool_calls=[("look", {"word": "second"})])

    simulator.respond, fallback.respond = own, covering
    detail = sandbox.finish("agent")
    assert (detail.job.result, sandbox.notes) == ("Done", ["first", "second"])
    answered = [call.model for call in detail.calls if call.state == "settled"]
    assert answered == ["small", "other:tiny:1b", "small"]
    assert detail.by_fallback(detail.attempts[0])


def test_check_warns_until_the_fallback_has_passed_and_swap_crosses_providers(sandbox, fallback):
    (sandbox.folder / "golden").mkdir()
    (sandbox.folder / "golden/writer.toml").write_text(GOLDEN)
    models = Swapping(sandbox.workspace)
    assert "has never passed its golden set" in " ".join(sandbox.cli("check").stderr.split())
    fallback.script("bad")
    assert models.compare("writer", "other:tiny:1b").verdict == "worse"
    assert not models.has_passed("writer", "other:tiny:1b")
    (sandbox.folder / "golden/writer.toml").write_text(GOLDEN.replace("Write.", "Write well."))
    models.compare("writer", "other:tiny:1b")
    assert "has passed its golden set" in " ".join(sandbox.cli("check").stdout.split())
    models.swap("writer", "other:tiny:1b")
    detail = sandbox.finish("one")
    assert (detail.job.result, detail.calls[0].fallback) == ("good, by the other", False)


def test_the_manuals_recipes_work(sandbox, simulator, other):
    page = (ROOT / "docs/how-to/use-several-providers.md").read_text()
    provider, flex, fallback = re.findall(r"```toml\n(.*?)```", page, re.S)
    sandbox.configure(**tomllib.loads(provider.replace("http://127.0.0.1:8080", other.url)))
    other.api_key = None
    assert sandbox.finish("one", {"role": "router"}).job.result == "good, by the other"
    sandbox.configure(**tomllib.loads(fallback))
    simulator.stop()
    assert sandbox.finish("one").job.result == "good, by the other"
    assert {entry.model for entry in other.ledger} == {"qwen3-8b"}
    flex = flex.replace('api_key = "${OPENAI_API_KEY}"', f'base_url = "{other.url}/v1"')
    sandbox.configure(**tomllib.loads(flex), prices={"oai:gpt-5.5": PRICE})
    assert sandbox.finish("one", {"role": "triage"}).job.cost == bill(other.ledger[-1:]) // 2
