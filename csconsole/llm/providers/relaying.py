"""Sends a gateway caller's own request, and passes the reply on while it is read for its usage."""

import json
from collections.abc import Callable
from typing import Any

from csconsole.llm.endpoints import API_NAMES, Endpoint
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import Block, Relay, Reply, Request, json_bytes
from csconsole.llm.providers.transport import Stream, Transport

# The fields that count_tokens takes.
_COUNTED = {
    *("messages", "system", "tools", "tool_choice", "thinking", "output_config", "output_format"),
    *("cache_control", "context_management"),
}


class Relayed:
    def __init__(self, request: Request, endpoint: Endpoint, transport: Transport) -> None:
        assert request.relay
        self._relay = relay = request.relay
        self._model = request.model
        self._model_id = endpoint.model_id(request.model)
        self._transport = transport
        self._headers = {"anthropic-beta": relay.betas} if relay.betas else {}
        if relay.api != endpoint.api:
            raise CallFailed(
                f"{request.model} is on the {endpoint.api_name}, and the request is for the "
                f"{API_NAMES[relay.api]}. Use the {endpoint.api} SDK, or another role.",
                Cause.BAD_REQUEST,
            )

    def call(
        self, path: str, stream: Stream, on_progress: Callable[[], None], /, **more: object
    ) -> Reply:
        """A field of `more` that is None is left out."""
        body = self._body({**self._relay.body, **more})
        stream = _RelayedStream(stream, self._relay, self._transport.hide_key)
        caught_up = self._relay.receiver.caught_up
        return self._transport.call(
            path, self._model, body, stream, on_progress, self._headers, caught_up
        )

    def count(self, path: str) -> Any:
        body = self._body({name: self._relay.body.get(name) for name in sorted(_COUNTED)})
        return self._transport.fetch(path, self._model, body, self._headers)

    def _body(self, fields: Block) -> bytes:
        given = {name: value for name, value in fields.items() if value is not None}
        return json_bytes({**given, "model": self._model_id})


class _RelayedStream:
    """A `Stream` whose every event goes to the caller too, once it is known to be no error."""

    def __init__(self, stream: Stream, relay: Relay, hide_key: Callable[[str], str]) -> None:
        self.ended = False
        self._stream = stream
        self._receiver = relay.receiver
        self._hide_key = hide_key

    def feed(self, data: str) -> bool:
        has_news = self._stream.feed(data)
        self.ended = self._stream.ended
        self._receiver.event(self._hide_key(data.strip()))
        return has_news

    def reply(self) -> Reply:
        return self._stream.reply()

    def reply_of(self, body: Any) -> Reply:
        reply = self._stream.reply_of(body)
        self._receiver.whole(self._hide_key(json.dumps(body)))
        return reply
