"""The wire under every provider: framing, connections, TLS and proxies, against plain sockets."""

import asyncio
import json
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import Cause
from csconsole.llm.providers import network, transport
from csconsole.llm.providers.connections import connect
from csconsole.system.event_loop import Submitted
from tests.support.providers import KEY, ask, failure_of
from tests.support.waiting import needs, wait_for

HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n"
END = b"0\r\n\r\n"


def chunk(**event):
    data = f"data: {json.dumps(event)}\n\n".encode()
    return b"%x\r\n%b\r\n" % (len(data), data)


START = chunk(type="message_start", message={"usage": {"input_tokens": 9}})
REST = (
    chunk(type="content_block_start", index=0, content_block={"type": "text", "text": "Rye"})
    + chunk(type="message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": 1})
    + chunk(type="message_stop")
)
WHOLE = HEAD + START + REST + END


class Server(socketserver.ThreadingTCPServer):
    """Gives each request to `answer`, with its socket. As a proxy, it is the tunnel's end too."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self, answer, tls=None, tunnel_tls=None):
        super().__init__(("127.0.0.1", 0), None)
        self.answer, self.tls, self.tunnel_tls = answer, tls, tunnel_tls
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.heads, self.opened, self.closed = [], [], []

    def finish_request(self, connection, address):
        self.opened.append(address)
        with suppress(OSError):
            self.serve(connection, self.tls)
        self.closed.append(address)

    def serve(self, connection, tls):
        connection = tls.wrap_socket(connection, server_side=True) if tls else connection
        with connection, connection.makefile("rb") as lines:
            while head := b"".join(iter(lambda: lines.readline().lstrip(b"\r\n"), b"")):
                self.heads.append(head.decode())
                if head.startswith(b"CONNECT") and self.tunnel_tls:
                    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    return self.serve(connection.dup(), self.tunnel_tls)
                lines.read(int((head.lower().partition(b"content-length:")[2] or b"0").split()[0]))
                self.answer(connection)


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(answer=WHOLE, **options):
            respond = answer if callable(answer) else lambda wire: wire.sendall(answer)
            server = stack.enter_context(Server(respond, **options))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's side of TLS, with a certificate that SSL_CERT_FILE makes trusted."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    options = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    names = "subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", "-x509", *options.split(), "-addext", names]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    serving.load_cert_chain(certificate, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    return serving


def provider_at(server, scheme="http", **settings):
    return connect(Endpoint("anthropic", f"{scheme}://{server.address}", KEY, **settings))


@pytest.mark.parametrize("ending", [b"", b"0\r\nx-trailer: 1\r\n\r\n"])
def test_a_reply_is_whole_at_its_last_event_whatever_follows(serve, monkeypatch, ending):
    monkeypatch.setattr(transport, "LONGEST_SLEEP_SECONDS", 3600)
    provider = provider_at(serve(HEAD + START + REST + ending), stall_seconds=3600)
    assert provider.send(ask()).text == "Rye"


@pytest.mark.parametrize("last", [REST, chunk(type="error", error={"type": "overloaded_error"})])
def test_what_came_just_before_a_hang_up_is_read(serve, last):
    def answer(wire):
        wire.sendall(HEAD + START + last)
        wire.shutdown(socket.SHUT_RDWR)

    send = provider_at(serve(answer)).send
    assert (send(ask()) if last == REST else failure_of(send, ask())).usage.input_tokens == 9


@pytest.mark.parametrize(("name", "connections"), [("other", 1), ("llama.cpp", 2)])
def test_a_streams_connection_is_reused_except_with_llama_cpp(
    serve, monkeypatch, name, connections
):
    has_begun, fed = threading.Semaphore(0), transport.Exchange._feed
    monkeypatch.setattr(
        transport.Exchange, "_feed", lambda *given: (fed(*given), has_begun.release())
    )

    def answer(wire):
        wire.sendall(HEAD.replace(b"OK", f"OK\r\nserver: {name}".encode()) + START)
        has_begun.acquire()
        wire.sendall(REST + END)
        has_begun.acquire()

    server = serve(answer)
    provider = provider_at(server)
    assert [provider.send(ask()).text for _ in range(2)] == ["Rye", "Rye"]
    assert len(server.opened) == connections


def test_two_events_on_one_line_fail_the_call_and_neither_is_dropped_silently(serve):
    line = b'data: {"type": "ping"}{"type": "content_block_stop"}\r\n'
    answer = HEAD + START + b"%x\r\n%b\r\n" % (len(line), line) + REST + END
    assert "more than its JSON" in str(failure_of(provider_at(serve(answer)).send, ask()))


def test_the_sockets_of_a_burst_close_with_no_further_call(serve):
    together = threading.Barrier(40)
    server = serve(lambda wire: (together.wait(), wire.sendall(WHOLE)))
    with ThreadPoolExecutor(40) as threads:
        list(threads.map(provider_at(server).send, [ask()] * 40))
    wait_for(lambda: len(server.closed) == 40)


def test_a_caller_that_gives_up_hangs_up(serve):
    def give_up():
        if server.heads:
            raise KeyError("mine")

    server = serve(HEAD + START)
    with pytest.raises(KeyError, match="mine"):
        provider_at(server, stall_seconds=2).send(ask(), give_up)
    wait_for(lambda: server.closed)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("ending", ["stays open", "hangs up", "resets"])
def test_the_end_of_a_dense_stream_is_read(serve, tls, monkeypatch, scheme, ending):
    def answer(wire):
        wire.sendall(HEAD + START * (transport.DENSE_PIECES + 1))
        assert gathering.wait(30)
        wire.sendall(REST)
        if ending != "stays open":
            linger = struct.pack("ii", ending == "resets", 0)
            wire.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            raise OSError

    def gather(*arguments):
        gathering.set()
        return read_after(*arguments)

    gathering, read_after = threading.Event(), network.Route.read_after
    monkeypatch.setattr(network.Route, "read_after", gather)
    monkeypatch.setattr(transport, "GATHER_SECONDS", 0.2)
    server = serve(answer, tls=tls if scheme == "https" else None)
    assert provider_at(server, scheme).send(ask()).text == "Rye"


def test_each_caller_in_a_crowd_is_woken_though_one_of_them_is_held_up(serve, monkeypatch):
    def answer(wire):
        wire.sendall(HEAD + START)
        all_there.wait()
        wire.sendall(REST + END)

    def on_progress():
        if server.heads:
            held_up.set()
            assert others_done.wait(30)

    calls = 2 * network.CROWD
    held_up, others_done = threading.Event(), threading.Event()
    all_there = threading.Barrier(calls + 1, timeout=30)
    monkeypatch.setattr(transport, "LONGEST_SLEEP_SECONDS", 0.2)
    provider = provider_at(server := serve(answer))
    with ThreadPoolExecutor(calls + 1) as threads:
        slow = threads.submit(provider.send, ask(), on_progress)
        assert held_up.wait(30)
        replies = list(threads.map(provider.send, [ask()] * calls, timeout=30))
        others_done.set()
        assert {reply.text for reply in (*replies, slow.result())} == {"Rye"}


def test_a_server_that_reads_nothing_times_out():
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        provider = connect(Endpoint("anthropic", url, KEY, stall_seconds=0.3))
        assert "timed out" in str(failure_of(provider.send, ask("x" * 20_000_000)))


def test_a_redirect_is_not_followed(serve):
    other = serve()
    moved = f"HTTP/1.1 307 Moved\r\nlocation: http://{other.address}/\r\ncontent-length: 0\r\n\r\n"
    assert failure_of(provider_at(serve(moved.encode())).send, ask()).cause is Cause.ACCOUNT
    assert not other.opened


def test_a_users_coroutine_that_blocks_its_loop_holds_up_no_call(serve):
    provider = provider_at(serve())

    async def blocking():
        await asyncio.sleep(0)
        return provider.send(ask()).text

    assert Submitted(blocking(), cancellable=True).result() == "Rye"


def test_a_call_loads_no_sdk_and_the_process_ends_quietly(serve):
    program = f"""if True:
        import sys
        from csconsole.llm.endpoints import Endpoint
        from csconsole.llm.messages import Request
        from csconsole.llm.providers.connections import connect
        provider = connect(Endpoint("anthropic", "http://{serve().address}", "key"))
        messages = [{{"role": "user", "content": "Hi"}}]
        reply = provider.send(Request("m", messages, 9, schema={{"type": "string"}}))
        print(reply.text, "anthropic" in sys.modules)
    """
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("Rye False\n", "")


@needs("openssl")
def test_a_certificate_is_checked(serve, tls, monkeypatch):
    server = serve(tls=tls)
    assert provider_at(server, "https").send(ask()).text == "Rye"
    monkeypatch.delenv("SSL_CERT_FILE")
    failure = failure_of(provider_at(server, "https").send, ask())
    assert "CERTIFICATE_VERIFY_FAILED" in str(failure)
    assert (failure.maybe_billed, len(server.heads)) == (False, 1)


@needs("openssl")
@pytest.mark.parametrize("variable", ["HTTPS_PROXY", "ALL_PROXY"])
def test_the_environments_proxy_gets_its_password_and_not_the_key(
    serve, tls, monkeypatch, variable
):
    proxy, server = serve(tunnel_tls=tls), serve(tls=tls)
    monkeypatch.setenv(variable, f"http://me:open%20sesame@{proxy.address}")
    assert provider_at(server, "https").send(ask()).text == "Rye"
    opening, inside = proxy.heads
    password = b64encode(b"me:open sesame").decode()
    assert opening.startswith(f"CONNECT {server.address} ")
    assert [password in opening, KEY in opening] == [True, False]
    assert [password in inside, KEY in inside, server.heads] == [False, True, []]
    for exempt in ("127.0.0.1", f"localhost, {server.address}", "127.0.0.0/8", "*"):
        monkeypatch.setenv("NO_PROXY", exempt)
        provider_at(server, "https").send(ask())
    provider_at(serve()).send(ask())
    assert len(proxy.heads) == 2


def test_plain_http_to_another_machine_goes_through_the_proxy(serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("HTTP_PROXY", f"me:sesame@{proxy.address}")
    assert connect(Endpoint("anthropic", "http://model.invalid/a", KEY)).send(ask()).text == "Rye"
    assert proxy.heads[0].startswith("POST http://model.invalid/a/v1/messages ")
    assert b64encode(b"me:sesame").decode() in proxy.heads[0]


@pytest.mark.parametrize(("scheme", "cause"), [("http", "transient"), ("socks5", "account")])
def test_a_proxy_that_cannot_be_used_costs_nothing_and_keeps_its_password(
    serve, monkeypatch, scheme, cause
):
    proxy = serve(b"HTTP/1.1 407 No\r\ncontent-length: 0\r\n\r\n")
    monkeypatch.setenv("HTTPS_PROXY", f"{scheme}://me:sesame@{proxy.address}")
    failure = failure_of(provider_at(serve(), "https").send, ask())
    assert (failure.cause, failure.maybe_billed) == (cause, False)
    assert "sesame" not in str(failure)
