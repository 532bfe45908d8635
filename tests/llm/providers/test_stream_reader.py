import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx2
import pytest

from csconsole.llm.providers import stream_reader
from csconsole.llm.providers.stream_reader import read_in_batches
from tests.support.waiting import needs

HEAD = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
PIECES = [b"5\r\n%05d\r\n" % n for n in range(50)]


@pytest.fixture(params=["http", pytest.param("https", marks=needs("openssl"))])
def stream(request, tmp_path, monkeypatch):
    """Opens a streamed reply whose server sends each piece when the one before has been read."""
    serving = trusting = None
    if request.param == "https":
        key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
        options = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
        subprocess.run(
            [
                *("openssl", "req", "-x509", *options.split()),
                *("-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
            ],
            check=True,
            capture_output=True,
        )
        serving = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        serving.load_cert_chain(certificate, key)
        trusting = ssl.create_default_context(cafile=certificate)
    may_send, read = threading.Semaphore(0), stream_reader._Batch.read

    def read_and_ask_for_more(batch):
        before, is_ready = len(batch.data), read(batch)
        if len(batch.data) > before:
            may_send.release()
        return is_ready

    monkeypatch.setattr(stream_reader._Batch, "read", read_and_ask_for_more)

    def serve(listener, pieces, hang_up):
        connection = listener.accept()[0]
        connection = serving.wrap_socket(connection, server_side=True) if serving else connection
        with connection, suppress(OSError):
            connection.recv(4096)
            connection.sendall(HEAD)
            for piece in pieces:
                may_send.acquire()
                connection.sendall(piece)
            if not hang_up:
                connection.recv(1)

    @contextmanager
    def open_stream(pieces, hang_up=False, timeout=60):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            server = threading.Thread(target=serve, args=[listener, pieces, hang_up], daemon=True)
            server.start()
            url = f"{request.param}://127.0.0.1:{listener.getsockname()[1]}"
            limits = httpx2.Timeout(60, read=timeout)
            with (
                httpx2.Client(verify=trusting or False, timeout=limits) as client,
                client.stream("GET", url) as response,
                read_in_batches(response),
            ):
                may_send.release()
                yield response
            server.join()

    return open_stream


@pytest.mark.parametrize("end", [[b"0\r\n\r\n"], [b"0\r\n", b"\r\n"]])
def test_the_caller_wakes_for_the_end_and_not_for_each_piece(stream, monkeypatch, end):
    wakes, collect = [], stream_reader._Collector.collect
    monkeypatch.setattr(stream_reader, "LONGEST_SLEEP_SECONDS", 600)
    monkeypatch.setattr(
        stream_reader._Collector, "collect", lambda *a: wakes.append(1) or collect(*a)
    )
    with stream(PIECES + end) as response:
        assert response.read() == b"".join(b"%05d" % n for n in range(50))
    assert len(wakes) == len(end)


def test_a_stream_that_breaks_off_is_the_clients_own_error(stream):
    with stream(PIECES[:3], hang_up=True) as response, pytest.raises(httpx2.TransportError):
        response.read()


def test_a_silent_stream_times_out(stream):
    with stream([], timeout=1) as response, pytest.raises(httpx2.ReadTimeout):
        response.read()
