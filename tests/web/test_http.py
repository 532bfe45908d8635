"""`[http]` over real sockets. The last test serves from a daemon, and the rest from here."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tomllib
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx2
import pytest
from prometheus_client.parser import text_string_to_metric_families

from csconsole.config import load_config
from csconsole.errors import BadInput
from csconsole.values.money import to_usd
from csconsole.web import routes, web_server
from csconsole.web.listener import Listener
from tests.support.checkout import ROOT
from tests.support.waiting import needs, wait_for

PAGE = (ROOT / "docs/how-to/use-http.md").read_text()
TOKEN = "7f3a9c1e5b8d2f604a7c"
AUTH = {"Authorization": f"Bearer {TOKEN}"}
CODE = """
@pipeline
def digest(job, path: str):
    return job.ask("write", role="writer", prompt=path)

@pipeline
def echo(job, /, **payload):
    return payload
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def port(sandbox):
    number = free_port()
    sandbox.write(CODE, http={"listen": f"127.0.0.1:{number}", "token": TOKEN})
    return number


@pytest.fixture
def listener(sandbox, port):
    made = Listener(sandbox.workspace)
    made.follow_config()
    yield made
    made.stop()


@pytest.fixture
def client(port):
    with httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=AUTH, verify=False) as made:
        yield made


def test_a_posted_job_runs_and_can_be_read_back(sandbox, listener, client):
    key = {"Idempotency-Key": "narudžbina-1".encode()}
    posted = client.post("/jobs/echo?site=shop", json={"name": "Đorđe", "t": TOKEN}, headers=key)
    assert (posted.status_code, posted.json()) == (202, {"id": 1})
    sandbox.drain()
    job = client.get(posted.headers["Location"]).json()
    assert (job["site"], job["key"], job["status"]) == ("shop", "narudžbina-1", "done")
    assert job["result"] == {"name": "Đorđe", "t": "[secret]"}
    assert client.post("/jobs/echo").json() == {"id": 2}
    for missing in ("3", "echo", "9" * 5000, "-1"):
        assert client.get(f"/jobs/{missing}").status_code == 404


def test_large_results_take_turns_and_a_client_that_never_reads_is_dropped(
    sandbox, listener, client, port, monkeypatch
):
    monkeypatch.setattr(routes, "UNREAD_SECONDS", 3600)
    made, make = [], routes._Routes._job
    monkeypatch.setattr(
        routes._Routes, "_job", lambda *given: made.append(given[1]) or make(*given)
    )
    large = sandbox.finish("echo", {"text": "x" * 7_000_000}).job.id
    small = sandbox.finish("echo").job.id
    request = f"GET /jobs/{large} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
    with ExitStack() as stack:
        deaf = [stack.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in "abcde"]
        for each in deaf:
            each.sendall(request.encode())
            wait_for(lambda: len(made) >= min(deaf.index(each) + 1, 2))  # noqa: B023
        assert client.get(f"/jobs/{small}").json()["status"] == "done"
        assert made == [large, large, small]
        monkeypatch.setattr(routes, "UNREAD_SECONDS", 0.05)
        deaf[0].close()
        wait_for(lambda: len(made) == 6)
    monkeypatch.setattr(routes, "UNREAD_SECONDS", 3600)
    assert len(client.get(f"/jobs/{large}", timeout=60).json()["result"]["text"]) == 7_000_000


def test_a_payload_may_have_a_field_that_is_called_job(sandbox, listener, client):
    assert client.post("/jobs/echo", json={"job": "build"}).status_code == 202
    sandbox.drain()
    assert sandbox.job(1).result == {"job": "build"}


def test_a_key_sent_many_times_at_once_makes_one_job(sandbox, listener, client):
    def post(_):
        return client.post("/jobs/echo", headers={"Idempotency-Key": "same"}).json()["id"]

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(post, range(24))) == {1}
    assert len(sandbox.jobs()) == 1


def test_a_refusal_names_its_cause_and_stores_nothing(sandbox, listener, client):
    def in_pieces():
        yield from [b" " * 2**16] * 17

    for address, body, headers, status, cause in [
        ("digest", b"{}", {}, 400, 'lacks "path"'),
        ("digest", b'{"path": 3}', {}, 400, "valid string"),
        ("digest", b"path=notes.txt", {}, 400, "not JSON"),
        ("echo", b'{"a": "\xff"}', {}, 400, "not JSON"),
        ("echo", b'{"a": "\\ud800"}', {}, 400, "not JSON"),
        ("echo", b'{"a": NaN}', {}, 400, "not JSON"),
        ("echo", b"null", {}, 400, "JSON object"),
        ("echo", b"[" * 500_000, {}, 400, "nested"),
        ("echo?sight=shop", b"{}", {}, 400, "?site="),
        ("echo?site=", b"{}", {}, 400, "A site is"),
        ("echo", b"{}", {"Idempotency-Key": ""}, 400, "A key is"),
        ("digets", b"{}", {}, 404, '"digest"'),
        ("echo", b" " * (2**20 + 1), {}, 413, "1 MB"),
        ("echo", in_pieces(), {}, 413, "1 MB"),
        ("echo", b"{}", {"Authorization": f"Bearer {TOKEN}x"}, 401, "Bearer"),
        ("echo", b"{}", {"Authorization": f"Basic {TOKEN}"}, 401, "Bearer"),
        ("echo", b"{}", {"Authorization": "Bearer é".encode()}, 401, "Bearer"),
    ]:
        answer = client.post(f"/jobs/{address}", content=body, headers=headers)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    assert sandbox.jobs() == []


def test_all_but_the_health_check_need_the_token_that_is_in_force(sandbox, listener, client):
    sandbox.enqueue("echo")
    sandbox.configure(http={"token": "another-0123456789"})
    sandbox.workspace.config  # noqa: B018
    answers = [client.get(path).status_code for path in ("/metrics", "/jobs/1", "/healthz")]
    assert answers == [401, 401, 503]


def test_a_client_that_sends_all_before_it_reads_still_gets_its_refusal(listener, port):
    request = urllib.request.Request(f"http://127.0.0.1:{port}/jobs/echo", b" " * 20_000_000, AUTH)
    with pytest.raises(urllib.error.HTTPError) as refused:
        urllib.request.urlopen(request)
    with refused.value as answer:
        assert answer.code == 413


@pytest.mark.parametrize(
    ("token", "length", "status"), [("no", 10, b"401"), (TOKEN, 10**9, b"413"), (TOKEN, 10, b"408")]
)
def test_a_refusal_does_not_wait_for_the_body(listener, port, monkeypatch, token, length, status):
    monkeypatch.setattr(routes, "BODY_SECONDS", 0.05)
    head = f"Host: x\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}"
    with socket.create_connection(("127.0.0.1", port), 30) as connection:
        connection.sendall(f"POST /jobs/echo HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert connection.recv(100).split()[1] == status


def test_silent_connections_make_way_for_new_ones(listener, client, port, monkeypatch):
    monkeypatch.setattr(web_server, "MOST_CONNECTIONS", 3)
    with ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", port), 30)) for _ in range(5)
        ]
        assert client.post("/jobs/echo").status_code == 202
        assert [each.recv(1) for each in silent[:3]] == [b""] * 3


@pytest.mark.sqlite_only
def test_a_locked_database_asks_the_sender_to_come_back(sandbox, port, client, monkeypatch):
    monkeypatch.setattr("csconsole.store.sqlite.file.LOCK_TIMEOUT_SECONDS", 0.05)
    listener = Listener(sandbox.workspace)
    listener.follow_config()
    with closing(sqlite3.connect(sandbox.database_path)) as other:
        other.execute("BEGIN IMMEDIATE")
        answer = client.post("/jobs/echo")
    listener.stop()
    assert (answer.status_code, answer.headers["Retry-After"], sandbox.jobs()) == (503, "10", [])


@needs("promtool")
def test_the_metrics_are_true_documented_and_pass_promtool(sandbox, listener, client):
    site = 'a "b"\\\nc'
    job = sandbox.finish("digest", {"path": "notes"}, site=site).job
    sandbox.workspace.actions.pause("shop")
    sandbox.enqueue("echo", site="shop")
    text = client.get("/metrics").text
    linted = subprocess.run(
        ["promtool", "check", "metrics"], input=text, text=True, capture_output=True
    )
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")
    found = {
        (sample.name.removeprefix("csconsole_"), *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert {name for name, *_ in found} == set(re.findall(r"`csconsole_(\w+)`", PAGE))
    assert found.items() >= {
        (("healthy",), 1),
        (("workers",), 4),
        (("jobs", site, "done"), 1),
        (("jobs", "queued", "shop"), 1),
        (("paused", "shop"), 1),
        (("paused", site), 0),
        (("cap_usd", "budget.day_usd"), 20),
        (("cap_spent_usd", "budget.day_usd"), to_usd(job.cost)),
        (("model_calls_total", site, "small", "writer"), 1),
        (("model_tokens", site, "small", "writer"), job.tokens),
        (("model_cost_usd", site, "small", "writer"), to_usd(job.cost)),
    }


@needs("promtool")
def test_the_manuals_scrape_config_is_valid(tmp_path):
    (tmp_path / "csconsole-token").write_text(TOKEN)
    (file := tmp_path / "prometheus.yml").write_text(re.search("```yaml\n(.*?)```", PAGE, re.S)[1])
    subprocess.run(["promtool", "check", "config", file], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ({"listen": "127.0.0.1:8787"}, "http.token: this key is required"),
        ({"token": " "}, "http.token: it should"),
        ({"token": "“curly”"}, "http.token: it should"),
        *(
            ({"token": TOKEN, "listen": listen}, "http.listen: it should be a host and a port")
            for listen in ("8787", ":8787", "localhost", "http://a:1", "a:0", "a:70000", "a..b:1")
        ),
    ],
)
def test_a_wrong_table_is_refused(sandbox, table, problem):
    sandbox.write(http=table)
    with pytest.raises(BadInput, match=problem):
        load_config(sandbox.config_path)


def test_without_the_table_no_server_library_is_imported():
    program = "import sys, csconsole.cli.engine_process; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True, cwd=ROOT).split()
    assert "csconsole.web.listener" in loaded
    assert not {"uvicorn", "starlette", "prometheus_client"}.intersection(loaded)


@needs("curl")
def test_a_daemon_serves_as_the_manual_says_and_follows_its_config(sandbox, port, client):
    def health():
        try:
            return client.get("/healthz", headers={"Authorization": ""}).status_code
        except httpx2.TransportError:
            return None

    page = PAGE.replace("8787", str(port))
    os.environ["HTTP_TOKEN"] = TOKEN
    sandbox.configure(**tomllib.loads(re.search("```toml\n(.*?)```", page, re.S)[1]))
    with socket.create_server(("127.0.0.1", port)):
        daemon = sandbox.daemon()
        wait_for(lambda: f"{port}: Address already in use." in daemon.log(), daemon.log)
        assert not sandbox.status().healthy
        sandbox.wait_until(sandbox.enqueue("echo"), "done")
    wait_for(lambda: health() == 200)

    curl = ["sh", "-c", re.search("```sh\n(.*?)```", page, re.S)[1]]
    assert json.loads(subprocess.run(curl, capture_output=True).stdout) == {"id": 2}
    assert sandbox.wait_until(2, "done").key == "notes-v1"

    assert sandbox.cli("reload").returncode == 0
    wait_for(lambda: health() == 200)
    sandbox.config_path.write_text("broken")
    wait_for(lambda: health() == 503)
    del sandbox.config["http"]
    sandbox.configure()
    wait_for(lambda: health() is None)
    assert TOKEN not in daemon.log()
