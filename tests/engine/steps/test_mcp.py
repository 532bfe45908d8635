"""An agent with a real MCP server process, over stdio and HTTP."""

import os
import signal
import socket
import subprocess
import sys

import pytest

from csconsole import McpServer, pipeline
from csconsole.demo.simulator import Answer
from csconsole.engine.execution.watchdog import Watchdog
from csconsole.errors import BadInput
from csconsole.testing import crash_test, tool_call
from tests.engine.steps.test_ask import provider  # noqa: F401
from tests.support.checkout import ROOT
from tests.support.waiting import wait_for
from tests.test_manual import examples

SHOP = str(ROOT / "tests/support/servers/mcp_shop.py")
TOKEN = "shop-0123456789"
AGENT = """
    from csconsole import McpServer

    def wait() -> None:
        gate("tool")

    @pipeline
    def p(job):
        shop = McpServer({where}, tools={tools!r}, read_only={read_only!r})
        return job.agent("buy", role="writer", prompt="Buy.", tools=[shop, wait], max_turns=6)
"""


def call(name, **arguments):
    return Answer(tool_calls=[(name, arguments)])


STOCK, ORDER = call("stock", sku="A1"), call("order", sku="A1")


class Shop:
    def __init__(self, sandbox, script, transport):
        self.sandbox, self.script, self.process = sandbox, script, None
        self.command = [sys.executable, SHOP, str(sandbox.folder)]
        self.where = f"command={self.command!r}, env={{'SHOP_TOKEN': {TOKEN!r}}}"
        self.listener = socket.create_server(("127.0.0.1", 0))
        if transport == "http":
            self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/mcp"
            self.where = f"url={self.url!r}, headers={{'Authorization': 'Bearer {TOKEN}'}}"
            descriptor = self.listener.fileno()
            self.process = subprocess.Popen(
                [*self.command, str(descriptor)], pass_fds=[descriptor], start_new_session=True
            )
        self.listener.close()

    def write(self, *replies, tools=("stock", "order", "shop.environment"), safe=True, **config):
        read_only = [name for name in tools if safe and name in ("stock", "shop.environment")]
        code = AGENT.format(where=self.where, tools=tools, read_only=read_only)
        self.sandbox.write(code, **config)
        self.script.writer = list(replies)

    def will(self, how, where):
        (self.sandbox.folder / how).write_text(where)

    def noted(self, word):
        return [line.split(" ", 1)[1] for line in self.sandbox.notes if line.startswith(word)]

    def running(self):
        listed = ["ps", "-o", "stat=", "-p", ",".join(self.noted("pid"))]
        states = subprocess.run(listed, capture_output=True, text=True).stdout.split()
        return [state for state in states if not state.startswith("Z")]

    def results(self):
        blocks = [b for m in self.script.asked[-1].messages[1:] for b in m["content"]]
        return [(b["content"], b["is_error"]) for b in blocks if b["type"] == "tool_result"]


@pytest.fixture
def shop(request, sandbox, provider):  # noqa: F811
    made = Shop(sandbox, provider, getattr(request, "param", "stdio"))
    yield made
    if made.process:
        made.process.kill()
        made.process.wait()


both = pytest.mark.parametrize("shop", ["stdio", "http"], indirect=True)


@both
def test_the_named_tools_are_offered_and_one_that_may_write_is_not_repeated(sandbox, shop):
    calls = [
        *[("stock", {"sku": "A1"}), ("stock", {"sku": "B2"}), ("close_shop", {})],
        *[("order", {"sku": 1}), ("order", {"sku": "A1"}), ("order", {"count": 1, "sku": "A1"})],
        ("shop_environment", {}),
    ]
    shop.write(Answer(tool_calls=calls), "Bought.")
    detail = sandbox.finish("p")
    assert (detail.job.detail, detail.job.result) == (None, "Bought.")
    offered = {tool["name"]: tool for tool in shop.script.asked[0].tools}
    assert list(offered) == ["wait", "stock", "order", "shop_environment"]
    assert "once_key" not in str(offered)
    texts, errors = zip(*shop.results(), strict=True)
    assert errors == (False, True, True, True, False, False, False)
    assert (texts[0], texts[4], texts[5]) == ("4 left", "ordered", "ordered")
    assert "There is no B2" in texts[1]
    assert shop.noted("order") == ["A1 32"]
    assert [step.kind for step in detail.steps] == ["agent", "once"]
    if not shop.process:
        environment = (sandbox.folder / "environment.txt").read_text()
        assert TOKEN in environment
        assert "ANTHROPIC" not in environment
        assert TOKEN not in texts[6]
        assert not shop.running()


def test_a_servers_own_word_does_not_let_a_tool_run_in_a_dry_run(sandbox, shop):
    shop.write(STOCK, "Four.", safe=False)
    assert 'stopped before "buy/stock[' in sandbox.cli("run", "p", "--dry-run").stderr


def test_a_server_that_dies_in_a_read_is_started_again(sandbox, shop):
    shop.write(STOCK, "Four.")
    shop.will("die", "stock")
    detail = sandbox.finish("p")
    assert [attempt.outcome for attempt in detail.attempts] == ["transient", "passed"]
    assert "Out of flour | It was killed by signal 9." in detail.attempts[0].reasons[0]
    assert shop.results() == [("4 left", False)]


@both
def test_a_server_that_died_before_an_irreversible_call_leaves_no_doubt(sandbox, shop):
    shop.write(call("wait"), ORDER, retry={"max_attempts": 1})
    job_id = sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_at("tool")
    os.kill(int(shop.noted("pid")[0]), signal.SIGKILL)
    sandbox.open("tool")
    assert "MCP server" in sandbox.wait_until(job_id, "failed", "max_attempts").detail
    assert [step.kind for step in sandbox.detail(job_id).steps] == ["agent"]


@both
def test_a_server_lost_in_an_irreversible_call_holds_the_job(sandbox, shop):
    shop.write(ORDER, "Bought.")
    shop.will("die", "order")
    job = sandbox.finish("p").job
    assert (job.status, job.reason) == ("quarantined", "unknown_outcome")
    assert '({"sku": "A1"}) may or may not have happened' in job.detail
    if not shop.process:
        sandbox.workspace.actions.resolve([job.seen], happened=True)
        sandbox.wait_until(job.id, "done")
        assert shop.results() == [("Done.", False)]
    assert len(shop.noted("order")) == 1


@pytest.mark.parametrize("shop", ["http"], indirect=True)
def test_an_error_from_an_irreversible_tool_a_wrong_name_and_a_wrong_token(sandbox, shop):
    shop.write(call("order", sku="B2"))
    job = sandbox.finish("p").job
    assert job.reason == "unknown_outcome"
    assert "The till has jammed." in job.detail

    shop.write(tools=["stok", "shop.environment"])
    assert 'no tool "stok". Did you mean "stock"?' in sandbox.finish("p").job.detail

    shop.where = shop.where.replace(TOKEN, "wrong-0123456789")
    shop.write()
    job = sandbox.finish("p").job
    assert job.reason == "error"
    assert "HTTP 401. Check its url and headers." in job.detail


@pytest.mark.parametrize(
    ("hangs", "reply", "reason"),
    [
        ("start", STOCK, "max_attempts"),
        ("stock", STOCK, "max_attempts"),
        ("order", ORDER, "unknown_outcome"),
        ("another tool", call("wait"), "max_attempts"),
    ],
)
def test_no_server_outlives_a_time_out(sandbox, shop, monkeypatch, hangs, reply, reason):
    shop.write(reply, retry={"max_attempts": 1})
    shop.will("hang", hangs)
    deadlines, arm = [], Watchdog.arm
    monkeypatch.setattr(Watchdog, "arm", lambda dog, new: (deadlines.append(new), arm(dog, new)))
    job_id = sandbox.enqueue("p")
    sandbox.start()
    sandbox.wait_at("tool" if hangs == "another tool" else "hang")
    assert shop.running()
    # A short limit would also catch a server's start on a busy machine.
    for deadline in deadlines:
        deadline.at = 0
    wait_for(lambda: sandbox.job(job_id).reason)
    assert sandbox.job(job_id).reason == reason
    assert "timed out" in sandbox.job(job_id).detail
    wait_for(lambda: not shop.running(), timeout=10)
    sandbox.open("tool")


@pytest.mark.parametrize("isolate", [False, True])
def test_a_killed_engine_takes_its_server_along_and_repeats_nothing(sandbox, shop, isolate):
    shop.write(ORDER, pipelines={"p": {"isolate": isolate}})
    shop.will("hang", "order")
    job_id = sandbox.enqueue("p")
    daemon = sandbox.daemon()
    sandbox.wait_at("hang")
    assert len(shop.running()) == 2
    daemon.kill()
    daemon.wait()
    wait_for(lambda: not shop.running(), timeout=20)
    sandbox.drain()
    assert sandbox.job(job_id).reason == "unknown_outcome"
    assert (len(shop.noted("order")), len(shop.noted("pid"))) == (1, 2)


@pytest.mark.parametrize("shop", ["http"], indirect=True)
def test_no_crash_in_a_rehearsal_repeats_an_order(sandbox, shop):
    server = McpServer(url=shop.url, headers={"Authorization": f"Bearer {TOKEN}"}, tools=["order"])
    most = []

    @pipeline
    def buy(job):
        return job.agent("buy", role="writer", prompt="Buy.", tools=[server], max_turns=3)

    def observe():
        most.append(len(shop.noted("order")))
        return shop.noted("order")

    trials = crash_test(
        buy,
        replies={"buy": [tool_call("order", sku="A1"), "Bought."]},
        observe=observe,
        reset=lambda: (sandbox.folder / "notes.txt").write_text(""),
    )
    endings = {trial.reason or trial.status for trial in trials.values()}
    assert (endings, max(most)) == ({"done", "unknown_outcome"}, 1)


def test_a_missing_program_fails_the_job_at_once(sandbox, shop):
    shop.where = "command=['./no-such-server']"
    shop.write()
    job = sandbox.finish("p").job
    assert job.reason == "error"
    assert 'there is no program "./no-such-server"' in job.detail


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({}, "either a command or a url"),
        ({"command": "python server.py"}, "as a list"),
        ({"url": "localhost:80"}, "a url like"),
        ({"url": "http://127.0.0.1:port"}, "a url like"),
        ({"command": ["x"], "tools": "stock"}, "the names of the tools"),
        ({"command": ["x"], "read_only": ["other"]}, "not in tools"),
        ({"command": ["x"], "env": {"TOKEN": None}}, "values are text"),
        ({"command": ["x"], "headers": {"a": "b"}}, "only with a url"),
    ],
)
def test_a_wrong_server_is_refused(given, said):
    with pytest.raises(BadInput, match=said):
        McpServer(**{"tools": ["stock"], **given})


def test_a_missing_extra_is_installed_by_path(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(BadInput, match=r"-m pip install '/.*\[mcp\]'$"):
        McpServer(command=["x"], tools=["stock"])


def test_the_package_is_imported_only_by_a_step_that_uses_it():
    code = "import sys, csconsole as c; c.Job, c.McpServer(command=['x'], tools=['y']); "
    subprocess.run([sys.executable, "-c", code + "assert 'mcp' not in sys.modules"], check=True)


def test_the_manuals_recipes(sandbox, provider):  # noqa: F811
    server, restock, support = examples("docs/how-to/use-mcp-and-irreversible-tools.md")
    (sandbox.folder / "shop.py").write_text(server)
    sandbox.write(restock + support)
    provider.writer = [STOCK, call("order", sku="A1", count=6), "I ordered 6."]
    assert sandbox.finish("restock", {"sku": "A1"}).job.result == "I ordered 6."
    assert (sandbox.folder / "orders.txt").read_text() == "A1 6\n"
    provider.writer = [call("refund", order="17", euros=5), "Sorry."]
    assert sandbox.finish("support", {"complaint": "Stale."}).job.result == "Sorry."
    assert [file.read_text() for file in sandbox.folder.glob("refund-*")] == ["17: 5"]


def test_a_tool_with_a_choice_of_arguments_works_and_the_model_sees_its_data(sandbox, shop):
    shop.write(
        call("refund"),
        call("refund", email="a@b.example"),
        "Done.",
        tools=["refund", "shop.environment"],
    )
    assert sandbox.finish("p").job.result == "Done."
    schema = shop.script.asked[0].tools[1]["input_schema"]
    assert ("anyOf" in schema, list(schema["properties"])) == (False, ["order", "email"])
    assert schema["required"] == []
    refused, refunded = shop.results()
    assert (refused[1], refunded) == (True, ('Refunded 1 order.\n{"euros": 17}', False))
    assert shop.noted("refund") == ["a@b.example"]
