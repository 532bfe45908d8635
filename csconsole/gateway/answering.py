"""The answer to one request, written to the caller as the provider's reply arrives."""

import asyncio
import json
from typing import Any

from starlette.types import Message, Receive, Scope, Send

from csconsole.gateway.stored_replies import LAST_EVENTS, Recording
from csconsole.text import without_secrets

_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    404: "not_found_error",
    413: "request_too_large",
}


class Response:
    """A `Receiver` for the thread that makes the call, and an ASGI response for the server.

    A stream's opening is held back until the model has written something, so that a call which is
    turned away before that can be sent again unseen. Its last event is held back until the call is
    settled, so that the step cannot end before its cost is booked.
    """

    def __init__(self) -> None:
        self.has_begun = False
        self.wants_usage = False  # Chat Completions sends a stream's usage only when asked.
        # The caller has hung up. Its reply is still read to the end, to learn what it cost.
        self.is_abandoned = False
        self.recording = Recording()
        self._loop = asyncio.get_running_loop()
        self._outgoing: asyncio.Queue[Message] = asyncio.Queue()
        self._held: list[bytes] = []
        self._due: list[bytes] = []  # Events that arrive together are passed on together.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def notice_hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            self.is_abandoned = True
            self._outgoing.put_nowait({})

        noticing = asyncio.create_task(notice_hang_up())
        try:
            while message := await self._outgoing.get():
                await send(message)
                if message.get("more_body") is False:
                    return
        finally:
            noticing.cancel()

    def start_over(self) -> None:
        self._due, self._held, self.recording = [], [], Recording()

    def replay(self, turn: dict[str, Any]) -> None:
        if turn["whole"] is not None:
            self.whole(turn["whole"])
        for data in turn["events"]:
            self.event(data)

    def whole(self, data: str) -> None:
        self.recording.add_whole(data)

    def event(self, data: str) -> None:
        if data == "[DONE]":
            self.recording.events.append(data)
            self._held.append(b"data: [DONE]\n\n")
            return
        event = json.loads(data)
        self.recording.add_event(data, event)
        kind = event.get("type")  # Chat Completions does not name its events.
        if not (kind or event.get("choices") or self.wants_usage):
            return
        name = f"event: {kind}\n" if kind else ""
        self._held.append(f"{name}data: {data}\n\n".encode())
        if kind not in LAST_EVENTS and (self.has_begun or self._due or _has_content(event)):
            self._due += self._held
            self._held = []

    def caught_up(self) -> None:
        if self._due:
            self._flush()

    def finish(self, request_id: str | None = None) -> None:
        if self.recording.whole is None:
            self._due += self._held
            self._flush(is_last=True)
        else:
            self._send_json(200, self.recording.whole, request_id)

    def fail(self, status: int, message: str, body: object = None) -> None:
        """`body` is the provider's own error. Both SDKs can read the one that is made here."""
        error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
        data = without_secrets(json.dumps(body or {"type": "error", "error": error}))
        if self.has_begun:
            self._due.append(f"event: error\ndata: {data}\n\n".encode())
            self._flush(is_last=True)
        else:
            self._send_json(status, data, None)

    def _send_json(self, status: int, data: str, request_id: str | None) -> None:
        body = data.encode()
        # The gateway has done what retrying there is to do, and an SDK's would multiply it.
        headers = {"content-length": str(len(body)), "x-should-retry": "false"}
        if request_id and request_id.isascii() and request_id.isprintable():
            headers |= {"request-id": request_id, "x-request-id": request_id}
        self._begin(status, "application/json", headers)
        self._write(body, is_last=True)

    def _flush(self, is_last: bool = False) -> None:
        data, self._due = b"".join(self._due), []
        if not self.has_begun:
            self.has_begun = True
            self._begin(200, "text/event-stream", {})
        self._write(data, is_last)

    def _begin(self, status: int, content_type: str, headers: dict[str, str]) -> None:
        named = {"content-type": content_type, **headers}
        raw = [(name.encode(), value.encode()) for name, value in named.items()]
        self._send({"type": "http.response.start", "status": status, "headers": raw})

    def _write(self, data: bytes, is_last: bool) -> None:
        self._send({"type": "http.response.body", "body": data, "more_body": not is_last})

    def _send(self, message: Message) -> None:
        self._loop.call_soon_threadsafe(self._outgoing.put_nowait, message)


def _has_content(event: dict[str, Any]) -> bool:
    if "type" in event:
        return event["type"] in ("content_block_start", "response.output_item.added")
    deltas = (choice.get("delta") or {} for choice in event.get("choices") or ())
    return any(value for delta in deltas for name, value in delta.items() if name != "role")
