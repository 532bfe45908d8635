"""Turns the Messages API's JSON, whole or as stream events, into a Reply.

The SDK's own accumulator builds a pydantic object for every event, and takes a stream that ends
early for an answer. Malformed JSON raises one of MALFORMED here.
"""

import json
from collections import defaultdict
from typing import Any

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, stream_error
from csconsole.llm.messages import Block, Reply, Request, Usage, json_bytes
from csconsole.llm.providers.replies import checked_reply, tool_input
from csconsole.llm.providers.transport import MALFORMED, ended_early

_read_json = json.JSONDecoder().raw_decode  # `json.loads` takes twice as long for a piece.
_DELTA_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class StreamedMessage:
    """Gathers the events of one stream."""

    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        self.ended = False
        self._request = request
        self._endpoint = endpoint
        self._blocks: dict[int, Block] = {}
        self._pieces: dict[tuple[int, str], list[str]] = defaultdict(list)
        self._stop_reason: str | None = None
        self._stop_details: object = None
        self._usage: dict[str, Any] = {}
        self._output_at_start: object = None

    def feed(self, data: str) -> bool:
        event, end = _read_json(data := data.strip())
        if end < len(data):
            raise ValueError("an event has more than its JSON")
        if "error" in event or "type" not in event:
            raise self._broken_off(event)
        match event["type"]:
            case "content_block_delta":
                delta = event["delta"]
                if field := _DELTA_FIELDS.get(delta["type"]):
                    self._pieces[event["index"], field].append(delta[field])
                elif delta["type"] == "citations_delta":
                    block = self._blocks[event["index"]]
                    block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
            case "content_block_start":
                self._blocks[event["index"]] = event["content_block"]
            case "message_start":
                # Its output count is a placeholder: only a message_delta gives the real one.
                usage = event["message"].get("usage") or {}
                self._usage = {**usage, "output_tokens": None}
                self._output_at_start = usage.get("output_tokens")
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._stop_details = event["delta"].get("stop_details") or self._stop_details
                totals = event.get("usage") or {}
                self._usage.update({key: n for key, n in totals.items() if n is not None})
            case "message_stop":
                self.ended = True
        return bool(event["type"] != "ping")

    def _broken_off(self, event: object) -> CallFailed:
        """An error event follows all that the model wrote, so what came before bounds the cost."""
        failure = stream_error(event, self._request.model, self._endpoint)
        failure.usage, failure.maybe_billed = self._usage_so_far(), bool(self._blocks)
        return failure

    def _usage_so_far(self) -> Usage | None:
        """What a stream has used when an error event ends it, or None if nothing bounds that.

        Before any block it is the usage reported. After text it has a token for each byte received.
        """
        if any(block["type"] != "text" for block in self._blocks.values()):
            return None  # Thinking and searches use tokens that the stream does not show.
        output = self._usage.get("output_tokens") or self._output_at_start or 0
        if self._blocks:
            texts = [[block["text"] for block in self._blocks.values()], *self._pieces.values()]
            output = min(self._request.max_tokens, len(json_bytes(texts)))
        return _usage({"usage": {**self._usage, "output_tokens": output}})

    def reply_of(self, body: Any) -> Reply:
        return reply_of(body)

    def reply(self) -> Reply:
        if not self.ended:
            raise ended_early()
        for (index, field), pieces in self._pieces.items():
            block, joined = self._blocks[index], "".join(pieces)
            if field != "partial_json":
                block[field] = (block.get(field) or "") + joined
            elif joined:
                block["input"] = tool_input(joined)
        stop = {"stop_reason": self._stop_reason, "stop_details": self._stop_details}
        return reply_of({"content": list(self._blocks.values()), "usage": self._usage, **stop})


def reply_of(message: dict[str, Any]) -> Reply:
    if not isinstance(message["stop_reason"], str):
        raise ValueError("it has no stop reason")
    details = message.get("stop_details")
    return checked_reply(message["content"], message["stop_reason"], _usage(message), details)


def _usage(message: dict[str, Any]) -> Usage | None:
    try:
        reported = message["usage"]
        writes = reported.get("cache_creation") or {}
        hour = writes.get("ephemeral_1h_input_tokens") or 0
        # A stream's last event updates the total of cache writes, but not its breakdown.
        five_minutes = max(
            writes.get("ephemeral_5m_input_tokens") or 0,
            (reported.get("cache_creation_input_tokens") or 0) - hour,
        )
        usage = Usage(
            input_tokens=reported["input_tokens"],
            output_tokens=reported["output_tokens"],
            cache_read_tokens=reported.get("cache_read_input_tokens") or 0,
            cache_write_tokens=five_minutes,
            cache_write_1h_tokens=hour,
            web_searches=(reported.get("server_tool_use") or {}).get("web_search_requests") or 0,
            # Its `service_tier` is capacity that was paid for in advance, and changes no price.
            tier="fast" if reported.get("speed") == "fast" else "default",
            region="us" if reported.get("inference_geo") == "us" else None,
        )
    except MALFORMED:
        return None
    return usage if usage.is_credible else None
