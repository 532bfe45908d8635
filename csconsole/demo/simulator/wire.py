"""The simulated provider's HTTP: connections, framing, and replies that go wrong in transit."""

import json
import math
import select
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from secrets import token_hex
from typing import Any

from csconsole.demo.simulator import chat
from csconsole.demo.simulator.composing import events_of
from csconsole.demo.simulator.exchange import Envelope, Json
from csconsole.demo.simulator.faults import Fault

HOST = "127.0.0.1"
LARGEST_REQUEST_BYTES = 32 * 2**20  # As the real API.
LARGEST_BATCH_BYTES = 256 * 2**20
BATCHES_PATH = "/v1/messages/batches"
LINES_A_WRITE = 100
PING_SECONDS = 0.05
WRITE_SECONDS = 0.05


@dataclass(frozen=True)
class Delivery:
    """A good reply, and how it travels."""

    body: Json
    stream: bool = False
    seconds: float = 0
    fault: Fault | None = None
    thinking_seconds: float = 0
    lines: list[bytes] | None = None  # JSON Lines, in place of the body.


# Takes the method, the path, the headers that matter and the body.
Route = Callable[[str, str, Envelope, bytes], Delivery | Fault]


class Listener(socketserver.ThreadingTCPServer):
    """Serves on a thread of its own from the moment it is made."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port: int, route: Route, dialects: dict[str, chat.Dialect]) -> None:
        super().__init__((HOST, port), _Handler)
        self.route = route
        self.dialects = dialects
        self.port: int = self.server_address[1]
        self._stopping = False
        self._connections: set[socket.socket] = set()
        self._thread = threading.Thread(target=self._accept, name="simulator", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Cuts the open connections too, as a provider that goes down does."""
        self._stopping = True
        # Waking the thread with a connection spares it serve_forever's polling.
        with suppress(OSError):
            socket.create_connection((HOST, self.port)).close()
        self._thread.join()
        self.server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A client may leave at any moment.
            super().handle_error(request, client_address)

    def _accept(self) -> None:
        while not self._stopping:
            self.handle_request()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def log_message(self, format: str, *args: Any) -> None:
        """Stays quiet: the terminal belongs to the console."""

    def do_POST(self) -> None:
        self._arrived_at = time.monotonic()
        self._request_id = f"req_{token_hex(12)}"
        self._dialect = self.server.dialects.get(self.path.partition("?")[0])
        self._is_chat = self._dialect is not None
        declared = self.headers.get("content-length", "0")
        largest = LARGEST_BATCH_BYTES if self.path == BATCHES_PATH else LARGEST_REQUEST_BYTES
        if not declared.isdecimal() or int(declared) > largest:
            self.close_connection = True
            self._refuse(Fault(413))
            return
        body = self.rfile.read(int(declared))
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        path, _, query = self.path.partition("?")
        key = self.headers.get("x-api-key", bearer)
        workspace_id, host = self.headers.get("anthropic-workspace-id"), self.headers["host"]
        envelope = Envelope(key, workspace_id, self._request_id, host, query)
        result = self.server.route(self.command, path, envelope, body)
        if isinstance(result, Fault):
            self._refuse(result)
        elif result.fault and result.fault.mishap in ("hang", "drop"):
            self._fail(result.fault)
        elif result.lines is not None:
            self._send_lines(result.lines, result.fault)
        elif result.stream:
            self._stream(result)
        else:
            self._send(result)

    do_GET = do_POST

    def _head(self, status: int, content_type: str, headers: dict[str, str]) -> bytes:
        name = "x-request-id" if self._is_chat else "request-id"
        return _head(status, content_type, {name: self._request_id, **headers})

    def _error(self, fault: Fault) -> tuple[int, Any]:
        if self._dialect:
            return self._dialect.error(fault)
        return fault.status, fault.body(self._request_id)

    def _refuse(self, fault: Fault) -> None:
        status, body = self._error(fault)
        head = self._head(status, "application/json", fault.headers())
        self.wfile.write(head + _chunk(json.dumps(body).encode()) + _END)

    def _send(self, delivery: Delivery) -> None:
        head, body = self._head(200, "application/json", {}), json.dumps(delivery.body).encode()
        self._left_within(delivery.thinking_seconds + delivery.seconds)
        if delivery.fault:
            self.wfile.write(head + _chunk(body[: len(body) // 2]))
            self._fail(delivery.fault)
        else:
            self.wfile.write(head + _chunk(body) + _END)

    def _send_lines(self, lines: list[bytes], fault: Fault | None) -> None:
        self.wfile.write(self._head(200, "application/x-jsonl", {}))
        lines = lines[: len(lines) // 2] if fault else lines
        for start in range(0, len(lines), LINES_A_WRITE):
            self.wfile.write(_chunk(b"".join(lines[start : start + LINES_A_WRITE])))
        if fault:
            self._fail(fault)
        else:
            self.wfile.write(_END)

    def _stream(self, delivery: Delivery) -> None:
        if self._dialect:
            events, closing = self._dialect.events(delivery.body)
        else:
            events = [_event(event) for event in events_of(delivery.body)]
            events, closing = events[:-_CLOSING_EVENTS], events[-_CLOSING_EVENTS:]
        if not delivery.fault:
            events += closing
        elif not delivery.fault.is_error_event:
            del events[len(events) // 2 + 1 :]
        self.wfile.write(self._head(200, "text/event-stream", {}))
        if delivery.thinking_seconds:
            if not self._is_chat:
                self.wfile.write(_chunk(b"".join(events[:_EVENTS_BEFORE_THINKING])))
                del events[:_EVENTS_BEFORE_THINKING]
            self._ping_for(delivery.thinking_seconds)
        writes = max(1, min(len(events), int(delivery.seconds / WRITE_SECONDS)))
        began_at = self._arrived_at + delivery.thinking_seconds
        for index in range(writes):
            # Each write has its own deadline, so that delays under load do not add up.
            due_at = began_at + delivery.seconds * (index + 1) / writes
            if self._left_within(max(0, due_at - time.monotonic())):
                self.close_connection = True
                return
            part = events[len(events) * index // writes : len(events) * (index + 1) // writes]
            ends = index + 1 == writes and not delivery.fault
            self.wfile.write(_chunk(b"".join(part) or b"\n") + (_END if ends else b""))
        if delivery.fault:
            self._fail(delivery.fault, streaming=True)

    def _fail(self, fault: Fault, *, streaming: bool = False) -> None:
        match fault.mishap:
            case "stream_error" | "mid_stream_overload":
                event = chat.event if self._is_chat else _event
                self.wfile.write(_chunk(event(self._error(fault)[1])) + _END)
            case "early_end":
                self.wfile.write(_END)
            case "stall" if streaming:
                self._ping_for(math.inf)
                self.close_connection = True
            case "stall" | "silence" | "hang":
                self._left_within(None)
                self.close_connection = True
            case _:
                self.close_connection = True

    def _ping_for(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while time.monotonic() < until and not self._left_within(PING_SECONDS):
            self.wfile.write(_chunk(b": ping\n\n" if self._is_chat else _event({"type": "ping"})))

    def _left_within(self, seconds: float | None) -> bool:
        """Waits, but no longer than the connection lasts."""
        if seconds == 0:
            return False
        poll = select.poll()
        poll.register(self.connection, select.POLLIN)
        return bool(poll.poll(None if seconds is None else seconds * 1000))


_END = b"0\r\n\r\n"
_EVENTS_BEFORE_THINKING = 3  # message_start, a ping, and the start of the thinking block
_CLOSING_EVENTS = 2  # message_delta and message_stop


def _head(status: int, content_type: str, headers: dict[str, str]) -> bytes:
    fields = {"content-type": content_type, "transfer-encoding": "chunked", **headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"HTTP/1.1 {status} Simulated\r\n{lines}\r\n".encode()


def _chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def _event(event: Json) -> bytes:
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode()
