import socket
import urllib.request
from urllib.error import URLError

import httpx2
import pytest
import requests
from hypothesis import given
from hypothesis import strategies as st

from csconsole import PermanentError, TransientError
from csconsole.demo.simulator import Fault
from csconsole.engine.execution.retry import (
    is_transient,
    retry_after,
)
from csconsole.values.backoff import LONGEST_WAIT_SECONDS, backoff

BODY = b'{"model": "m", "max_tokens": 1, "messages": [{"role": "user", "content": "Hi"}]}'
HEADERS = {"x-api-key": "key"}
CLIENTS = {
    "urllib": lambda url, wait: urllib.request.urlopen(
        urllib.request.Request(url, BODY, HEADERS), timeout=wait
    ),
    "requests": lambda url, wait: requests.post(
        url, BODY, headers=HEADERS, timeout=wait
    ).raise_for_status(),
    "httpx2": lambda url, wait: httpx2.post(
        url, content=BODY, headers=HEADERS, timeout=wait, verify=False
    ).raise_for_status(),
}


def error_from(client, url, wait=30):
    with pytest.raises(Exception) as raised:  # noqa: PT011
        CLIENTS[client](f"{url}/v1/messages", wait)
    getattr(raised.value, "close", lambda: None)()
    return raised.value


@pytest.mark.parametrize("client", CLIENTS)
def test_real_errors_of_the_usual_http_clients_are_told_apart(client, simulator):
    for status, transient in {400: False, 404: False, 408: True, 429: True, 503: True}.items():
        simulator.script(Fault(status, retry_after=7))
        error = error_from(client, simulator.url)
        assert (is_transient(error), retry_after(error)) == (transient, 7)
    simulator.script(Fault.drop(), Fault.hang())
    assert is_transient(error_from(client, simulator.url))
    assert is_transient(error_from(client, simulator.url, wait=0.05))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert is_transient(error_from(client, f"http://127.0.0.1:{closed.getsockname()[1]}"))


def test_anything_else_is_a_bug():
    assert is_transient(TransientError())
    for error in (
        PermanentError(),
        KeyError("x"),
        FileNotFoundError(2, "x"),
        URLError("bad scheme"),
    ):
        assert not is_transient(error)


def test_backoff_doubles_with_jitter():
    assert [backoff(attempts, 30, None, 0) for attempts in (1, 2, 3)] == [30, 60, 120]
    assert backoff(1, 30, None, 1) == 37.5
    assert backoff(1, 30, 100, 0) == 100


@given(st.integers(1, 1000), st.floats(0, 3600), st.none() | st.floats(), st.floats(0, 1))
def test_no_wait_is_endless(attempts, first, asked, chance):
    asked = retry_after(TransientError(retry_after=asked))
    assert first <= backoff(attempts, first, asked, chance) <= 11 * 365 * 86_400


def test_a_servers_retry_after_is_honoured_for_an_hour(simulator):
    simulator.script(Fault(503, retry_after=3 * 86_400))
    assert retry_after(error_from("requests", simulator.url)) == LONGEST_WAIT_SECONDS


def test_a_pipelines_own_retry_after_is_honoured_in_full(sandbox):
    sandbox.write("""
        def busy():
            raise TransientError("Closed until Monday", retry_after=3 * 86_400)

        @pipeline
        def p(job):
            job.step("call", busy)
    """)
    sandbox.start()
    job = sandbox.wait_until(sandbox.enqueue("p"), "queued", "backoff")
    assert job.wake_at - job.updated_at == pytest.approx(3 * 86_400, abs=600)
