import json
import signal
import sys
import threading
import tomllib
from collections import Counter

import pytest

from csconsole.cli.app import execute
from csconsole.demo.simulator import Answer
from tests.support.golden import RUBRIC, finding, knowing, lettered, write_cases
from tests.support.waiting import wait_for

PIPELINES = """
class Product(BaseModel):
    title: str
    price: int

def is_cheap(product):
    return None if product.price < 10 else "Too dear."

@pipeline
def shop(job):
    class Inner(BaseModel):
        title: str

    job.step("plain", lambda: 1)
    job.ask(
        "describe", role="writer", system="Be brief.", prompt='Say "hi":\\n\\\\ č', schema=Product,
        max_tokens=300, escalate_to="judge",
        checks=[is_cheap, lambda product: None, checks.rubric("Is kind", field="title")],
    )
    job.ask("inner", role="writer", prompt="inner", schema=Inner)
    job.route("pick", "A poem", {"writer": "prose", "judge": "verdicts"})
"""


@pytest.fixture
def cli(sandbox, capsys):
    def run(*arguments):
        code = execute(["-c", str(sandbox.config_path), *map(str, arguments)])
        return code, *capsys.readouterr()

    sandbox.write(PIPELINES)
    return run


@pytest.fixture
def shop(sandbox, cli, simulator):
    """A finished job whose first answer was rejected, and escalated."""
    answers = [{"title": "Tea", "price": 99}, {"title": "Tea", "price": 3}, finding("pass")]
    simulator.script(*answers, {"title": "x"}, "judge.")
    job = sandbox.finish("shop").job
    assert job.status == "done"
    return job.id


def cases(sandbox, role):
    return tomllib.loads((sandbox.folder / "golden" / f"{role}.toml").read_text())["case"]


def test_a_real_call_becomes_a_case_that_asks_and_checks_the_same(sandbox, cli, shop, simulator):
    code, _, said = cli("golden", "add", shop, "describe")
    assert code == 0
    assert "pipelines:shop.<locals>.<lambda> was not carried over" in said
    assert cases(sandbox, "writer") == [
        {
            "name": f"shop describe, job {shop}",
            "system": "Be brief.",
            "prompt": 'Say "hi":\n\\ č',
            "max_tokens": 300,
            "schema": "pipelines:Product",
            "checks": [{"check": "pipelines:is_cheap"}, RUBRIC | {"field": "title"}],
            "lost_checks": ["pipelines:shop.<locals>.<lambda>"],
        }
    ]
    assert "cannot be imported, so the case has its JSON" in cli("golden", "add", shop, "inner")[2]
    assert "no case that has kept its checks" in cli("golden", "run", "writer", "large")[2]
    whole = [
        {k: v for k, v in each.items() if k != "lost_checks"} for each in cases(sandbox, "writer")
    ]
    write_cases(sandbox, [*whole, whole[0] | {"name": "lost", "lost_checks": ["x"]}])
    assert "no comparison uses 1 case" in " ".join("".join(cli("check")[1:]).split())
    asked = {}

    def respond(request):
        asked[request.model, request.prompt] = request
        if "Is kind" in request.prompt:
            return finding("pass")
        return {"title": "Tea", "price": 3} if request.model == "small" else {"price": 50}

    simulator.respond = respond
    code, shown, _ = cli("golden", "run", "writer", "large")
    assert code == 0
    assert "large passes 0 of 2 cases, and small passes 2." in shown
    sent = asked["large", 'Say "hi":\n\\ č']
    assert (sent.system, sent.max_tokens) == ("Be brief.", 300)
    assert set(sent.schema["properties"]) == {"title", "price"}


def test_a_route_expects_its_choice_and_a_verdict_makes_a_case_for_the_judge(
    sandbox, cli, shop, simulator
):
    assert cli("golden", "add", shop, "pick")[0] == 0
    simulator.respond = lambda asked: "*judge*" if asked.model == "small" else {"role": "writer"}
    assert "large passes 0 of 1 case, and small passes 1." in cli("swap", "router", "large")[2]

    assert cli("golden", "add", shop, "describe", "--verdict", "FAIL")[0] == 0
    (case,) = cases(sandbox, "judge")
    assert (case["output"], case["verdict"], case["checks"]) == ("Tea", "fail", [RUBRIC])
    simulator.respond = lambda asked: finding("fail" if asked.model == "large" else "pass")
    assert cli("swap", "judge", "large")[0] == 0


def test_a_wrong_call_says_why_and_changes_nothing(sandbox, cli, shop):
    before = sandbox.config_path.read_text()
    for arguments, expected, message in (
        (("golden", "add", 99, "describe"), 2, "99"),
        (("golden", "add", shop, "descibe"), 2, 'Did you mean "describe"?'),
        (("golden", "add", shop, "plain"), 2, "no model call"),
        (("golden", "add", shop, "inner", "--verdict", "pass"), 2, "no rubric"),
        (("--read-only", "golden", "add", shop, "describe"), 1, "read-only"),
        (("golden", "run", "writer", "large"), 1, "golden add JOB STEP"),
        (("golden", "run", "poet", "large"), 2, 'no role "poet"'),
        (("swap", "router", "large"), 1, "--force"),
        (("swap", "writer"), 2, "swap ROLE MODEL"),
        (("swap", "writer", "--undo"), 2, "goes alone"),
        (("swap", "--undo"), 1, "no swap to undo"),
    ):
        code, shown, said = cli(*arguments)
        assert (code, shown) == (expected, ""), arguments
        assert message in said
        assert len(said.splitlines()) <= 2
    assert sandbox.config_path.read_text() == before
    assert not (sandbox.folder / "golden").exists()


def test_a_swap_states_its_price_shows_its_evidence_and_is_undone(sandbox, cli, simulator):
    write_cases(sandbox, lettered("abc"))
    respond = knowing(small="ab", large="abc")
    simulator.respond = lambda asked: respond(asked) + "\x1b[2J"
    code, shown, said = cli("golden", "run", "writer", "large")
    assert (code, sandbox.workspace.config.models["writer"]) == (0, "small")
    assert "at most." in said.splitlines()[1]
    assert "| small is wrong." in shown
    assert "| large is right." in shown
    assert "\x1b" not in shown
    assert ["candidate", "large", "3/3", "100%"] in [row.split()[:4] for row in shown.splitlines()]
    code, _, said = cli("swap", "writer", "large")
    assert (code, len(simulator.ledger)) == (0, 6)
    assert "costs nothing" in said
    writer = json.loads(cli("models", "--json")[1])[0]
    assert (writer["model"], writer["price"]["output"], writer["cases"]) == ("large", 10.0, 3)
    assert cli("swap", "--undo")[0] == 0
    simulator.has_models_api = False
    code, shown, said = cli("models")
    assert (code, said) == (0, "")
    assert shown.splitlines()[1].split() == [
        "writer",
        "small",
        "1/5",
        "config.toml",
        "3",
        "unknown",
    ]


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(sandbox, cli, simulator, monkeypatch):
    write_cases(sandbox, lettered("abc"))
    simulator.respond = knowing(small="ab", large="abc")
    assert "3/3" not in cli("golden", "run", "writer", "large")[2]
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "3/3" in cli("golden", "run", "writer", "large")[2]


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl+C", "kill -9"])
def test_an_interrupted_comparison_pays_for_no_reply_twice(sandbox, cli, simulator, how):
    sandbox.configure(engine={"workers": 1})
    write_cases(sandbox, lettered("abc"))
    respond, reached, go_on = knowing(small="ab", large="abc"), threading.Event(), threading.Event()

    def held_at_b(asked):
        if asked.prompt == "b":
            reached.set()
            go_on.wait(60)
        return Answer(respond(asked))

    simulator.respond = held_at_b
    process = sandbox.spawn("swap", "writer", "large")
    wait_for(reached.is_set, process.log)
    process.send_signal(how)
    wait_for(lambda: "Waiting" in process.log() or process.poll(), process.log)
    go_on.set()
    assert process.wait(60) == (130 if how == signal.SIGINT else -how)
    assert "Traceback" not in process.log()
    assert sandbox.workspace.config.models["writer"] == "small"
    assert cli("swap", "writer", "large")[0] == 0
    bought = Counter((entry.model, entry.prompt) for entry in simulator.ledger)
    # Only a reply that a killed process never received is asked for again.
    lost = [("large", "b")] * (how == signal.SIGKILL)
    assert (len(bought), [call for call, times in bought.items() if times > 1]) == (6, lost)
