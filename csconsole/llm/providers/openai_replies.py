"""Turns a chat completion, whole or in chunks, into a Reply.

The SDK's own accumulator builds a pydantic object for every chunk, and raises on a reply that was
cut off. Malformed JSON raises one of MALFORMED here.
"""

import json
from collections import defaultdict
from secrets import token_hex
from typing import Any

from csconsole.llm.bounds import input_bound
from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, stream_error
from csconsole.llm.messages import CHAT_THINKING, Block, Reply, Request, Usage
from csconsole.llm.providers.anthropic_replies import checked_reply, tool_input
from csconsole.llm.providers.transport import MALFORMED, ended_early

Json = dict[str, Any]

_THINKING_FIELDS = ("reasoning_content", "reasoning")  # Servers differ.
_TEXT_FIELDS = frozenset({"content", "refusal", *_THINKING_FIELDS})
_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "tool_calls": "tool_use",
    "content_filter": "refusal",
}
# A chunk has a token or more, but a server may split some, and adds chunks that have none.
SPARE_CHUNKS = 1000


class Completion:
    """Gathers the chunks of one stream."""

    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        self.ended = False
        self._request = request
        self._endpoint = endpoint
        self._texts: dict[str, list[str]] = defaultdict(list)
        self._reasoning_details: list[Any] = []
        self._calls: list[Json] = []
        self._call_at: dict[object, Json] = {}  # by its index
        self._finish_reason: str | None = None
        self._usage: Any = None
        self._chunks = 0

    def feed(self, data: str) -> bool:
        if data.strip() == "[DONE]":
            self.ended = True
            return True
        return self._add(json.loads(data), "delta")

    def reply_of(self, body: Any) -> Reply:
        self._add(body, "message")
        if not self._finish_reason:
            raise ValueError("it has no finish reason")
        return self.reply()

    def reply(self) -> Reply:
        if not self._finish_reason:
            raise ended_early()
        texts = {field: "".join(pieces) for field, pieces in self._texts.items()}
        content = [*self._thinking(texts), {"type": "text", "text": texts.get("content", "")}]
        for call in self._calls:
            arguments = tool_input("".join(call["arguments"]) or "{}")
            call_id = str(call["id"] or f"call_{token_hex(12)}")
            content.append(
                {"type": "tool_use", "id": call_id, "name": str(call["name"]), "input": arguments}
            )
        stop_reason, details = _STOP_REASONS.get(self._finish_reason, self._finish_reason), None
        if "refusal" in texts:
            stop_reason, details = "refusal", {"explanation": texts["refusal"]}
        elif self._finish_reason == "content_filter":
            details = {"category": "content_filter"}
        elif self._calls and stop_reason == "end_turn":  # as Ollama and Gemini say it
            stop_reason = "tool_use"
        return checked_reply(content, stop_reason, usage_of(self._usage), details)

    def _add(self, chunk: Json, part: str) -> bool:
        """Whether it brought anything."""
        self._usage = chunk.get("usage") or self._usage
        choice = (chunk.get("choices") or [{}])[0]
        if chunk.get("error") or choice.get("finish_reason") == "error":
            raise self._broken_off(chunk if chunk.get("error") else choice)
        if reason := choice.get("finish_reason"):
            self._finish_reason = str(reason)
        has_news = False
        for field, value in (choice.get(part) or {}).items():
            if not value:
                continue
            has_news = True
            if field in _TEXT_FIELDS:
                self._texts[field].append(value)
            elif field == "tool_calls":
                self._add_calls(value)
            elif field == "reasoning_details":
                self._reasoning_details += value
        self._chunks += has_news
        if self._chunks > 2 * self._request.max_tokens + SPARE_CHUNKS:
            # The server ignores the limit, and might never stop. Hanging up stops it.
            self.ended, self._finish_reason, self._usage = True, "length", None
        return has_news or bool(reason)

    def _add_calls(self, parts: list[Json]) -> None:
        """Some servers give every call the same index, or none, so a new id is a new call too."""
        for part in parts:
            call, function = self._call_at.get(part.get("index")), part.get("function") or {}
            is_other = call and function.get("name") and part.get("id") not in (None, call["id"])
            if call is None or is_other:
                call = {"id": part.get("id"), "name": "", "arguments": []}
                self._call_at[part.get("index")] = call
                self._calls.append(call)
            call["name"] = call["name"] or function.get("name") or ""
            call["arguments"].append(function.get("arguments") or "")

    def _thinking(self, texts: dict[str, str]) -> list[Block]:
        """Hidden thinking gets a block too, which tells why an answer had no room."""
        fields: Json = {field: texts[field] for field in _THINKING_FIELDS if field in texts}
        if self._reasoning_details:
            fields["reasoning_details"] = self._reasoning_details
        details = self._usage.get("completion_tokens_details") if self._usage else None
        if fields or (details and details.get("reasoning_tokens")):
            return [{"type": CHAT_THINKING, "model": self._request.model, "fields": fields}]
        return []

    def _broken_off(self, event: Json) -> CallFailed:
        """Usage comes last in this API, so what a broken stream used is seldom known."""
        failure = stream_error(event, self._request.model, self._endpoint)
        if not self._chunks:
            # Booking the worst case for each call that an overload turns away would spend the cap.
            failure.usage = Usage(input_bound(self._request))
        return failure


def usage_of(reported: Any) -> Usage | None:
    """`prompt_tokens` includes the cached ones. Some servers count thinking in the total alone."""
    try:
        prompt, details = reported["prompt_tokens"], reported.get("prompt_tokens_details") or {}
        read = details.get("cached_tokens") or 0
        written = min(details.get("cache_write_tokens") or 0, prompt - read)
        output = max(reported["completion_tokens"], (reported.get("total_tokens") or 0) - prompt)
        usage = Usage(prompt - read - written, output, read, written)
    except MALFORMED:
        return None
    return usage if usage.is_credible else None
