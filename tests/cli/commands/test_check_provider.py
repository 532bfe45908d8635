"""`check` is ready only if a call could work, and finds that out for nothing."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from csconsole.demo.simulator import Fault


@contextmanager
def other_server(status, body):
    """It gives every request the same answer."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (404, b'{"detail": "Not Found"}'),
        (405, b""),
        (501, b"<h1>Unsupported method</h1>"),
        (400, b"<h1>Plain HTTP was sent to an HTTPS port</h1>"),
        (200, b"<h1>Welcome</h1>"),
        (200, b'{"ok": true}'),
    ],
)
def test_a_server_with_no_messages_api_fails(cli, sandbox, status, body):
    with other_server(status, body) as url:
        sandbox.configure(provider={"base_url": url})
        assert "FAIL models There is no Messages API" in cli("check", code=1).prose


@pytest.mark.parametrize("can_count", [True, False])
def test_a_server_with_only_the_messages_api_passes(cli, simulator, can_count):
    simulator.has_models_api, simulator.has_count_tokens = False, can_count
    assert "has the Messages API" in cli("check").prose
    assert not simulator.ledger


@pytest.mark.parametrize("has_models_api", [True, False])
def test_a_key_that_needs_its_workspace_fails_until_it_is_named(
    cli, sandbox, simulator, has_models_api
):
    simulator.workspace_id, simulator.has_models_api = "wrkspc_1", has_models_api
    assert "Set provider.workspace_id" in cli("check", code=1).prose
    sandbox.configure(provider={"workspace_id": "wrkspc_2"})
    assert "Set provider.workspace_id" in cli("check", code=1).prose
    sandbox.configure(provider={"workspace_id": "wrkspc 1\n"})
    assert "provider.workspace_id" in cli("check", code=2).prose
    sandbox.configure(provider={"workspace_id": "wrkspc_1"})
    cli("check")


def test_a_fault_of_the_account_fails(cli, simulator):
    simulator.outage = Fault.account("inference_geo_required")
    assert "default inference geo in the provider's console" in cli("check", code=1).prose
