"""The answer to one request, written to the caller as the provider's reply arrives."""

import json
import select
import socket
from http.client import responses
from typing import Any

from csconsole.text import without_secrets

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    404: "not_found_error",
    413: "request_too_large",
}
_LAST_CHUNK = b"0\r\n\r\n"


class Response:
    """A `Receiver`.

    A stream's opening is held back until the model has written something, so that a call which is
    turned away before that can be sent again unseen. Its last event is held back until the call is
    settled, so that the step cannot end before its cost is booked.
    """

    def __init__(self, connection: socket.socket) -> None:
        self.has_begun = False
        self.wants_usage = False  # Chat Completions sends a stream's usage only when asked.
        self._connection = connection
        self.is_broken = False
        self._held: list[bytes] = []
        self._due: list[bytes] = []  # Events that arrive together are passed on together.
        self._whole: str | None = None

    @property
    def is_abandoned(self) -> bool:
        """Whether the caller has hung up. It sends nothing else while it waits for an answer."""
        poll = select.poll()
        poll.register(self._connection, select.POLLIN)
        return self.is_broken or bool(poll.poll(0))

    def start_over(self) -> None:
        self._due, self._held, self._whole = [], [], None

    def whole(self, data: str) -> None:
        self._whole = data

    def event(self, data: str) -> None:
        if data == "[DONE]":
            self._held.append(b"data: [DONE]\n\n")
            return
        event = json.loads(data)
        kind = event.get("type")  # Only the Messages API names its events.
        if not (kind or event.get("choices") or self.wants_usage):
            return
        name = f"event: {kind}\n" if kind else ""
        self._held.append(f"{name}data: {data}\n\n".encode())
        if kind != "message_stop" and (self.has_begun or self._due or _has_content(event)):
            self._due += self._held
            self._held = []

    def caught_up(self) -> None:
        if self._due:
            self._flush()

    def finish(self, request_id: str | None = None) -> None:
        if self._whole is None:
            self._due += self._held
            self._flush(_LAST_CHUNK)
        else:
            self._send_json(200, self._whole, request_id)

    def fail(self, status: int, message: str, body: object = None) -> None:
        """`body` is the provider's own error. Both SDKs can read the one that is made here."""
        error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
        data = without_secrets(json.dumps(body or {"type": "error", "error": error}))
        if self.has_begun:
            self._due.append(f"event: error\ndata: {data}\n\n".encode())
            self._flush(_LAST_CHUNK)
        else:
            self._send_json(status, data, None)

    def _send_json(self, status: int, data: str, request_id: str | None) -> None:
        body = data.encode()
        # The gateway has done what retrying there is to do, and an SDK's would multiply it.
        headers = {"content-length": str(len(body)), "x-should-retry": "false"}
        if request_id and request_id.isascii() and request_id.isprintable():
            headers |= {"request-id": request_id, "x-request-id": request_id}
        self._write(_head(status, "application/json", headers) + body)

    def _flush(self, end: bytes = b"") -> None:
        data, self._due = b"".join(self._due), []
        head = b""
        if not self.has_begun:
            self.has_begun = True
            head = _head(200, "text/event-stream", {"transfer-encoding": "chunked"})
        self._write(head + (b"%x\r\n%b\r\n" % (len(data), data) if data else b"") + end)

    def _write(self, data: bytes) -> None:
        """A reply whose caller has left is still read to its end, to learn what it cost."""
        if self.is_broken:
            return
        try:
            self._connection.sendall(data)
        except OSError:
            self.is_broken = True


def _has_content(event: dict[str, Any]) -> bool:
    if "type" in event:
        return bool(event["type"] == "content_block_start")
    deltas = (choice.get("delta") or {} for choice in event.get("choices") or ())
    return any(value for delta in deltas for name, value in delta.items() if name != "role")


def _head(status: int, content_type: str, headers: dict[str, str]) -> bytes:
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    reason = responses.get(status, "Error")
    return f"HTTP/1.1 {status} {reason}\r\ncontent-type: {content_type}\r\n{lines}\r\n".encode()
