"""Follows a stream on one of OpenAI's APIs, for its end, its errors and its bill.

What the model said is PydanticAI's to read, and goes to it in `condensed` form, since the library
takes 0.18 ms for each piece. A reply to a caller of the gateway is only followed.
Malformed JSON raises one of MALFORMED here.
"""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import replace
from secrets import token_hex
from typing import Any, ClassVar

from csconsole.llm.bounds import input_bound
from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, Cause, stream_error
from csconsole.llm.messages import Reply, Request, Usage, json_bytes
from csconsole.llm.providers.transport import MALFORMED, ended_early
from csconsole.values.money import NANOS_PER_USD

Json = dict[str, Any]

# A chunk has a token or more, but a server may split some, and adds chunks that have none.
SPARE_CHUNKS = 1000
XAI_TICKS_PER_NANO = 10
MOST_USD_BELIEVED = 10**4

_STOP_REASONS = {
    **dict.fromkeys(("stop", "eos", "completed"), "end_turn"),
    **dict.fromkeys(("length", "model_length", "max_output_tokens"), "max_tokens"),
    "tool_calls": "tool_use",
    "content_filter": "refusal",
}
_TEXTS = ("content", "refusal", "reasoning", "reasoning_content")
# In JSON a quote within a text is escaped, so these match keys alone.
_START_OF_TEXT = re.compile(rf'"(?:{"|".join(_TEXTS)}|text|summary|arguments)": ?(?=")')
_PADDING = re.compile(r', ?"(?:obfuscation|p)": ?"[^"\\]*"')  # OpenAI's and Mistral's
_read_json_at = json.JSONDecoder().raw_decode


class Followed(ABC):
    PATH: ClassVar[str]

    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        self.ended = False
        self.has_thought = False
        self._request = request
        self._endpoint = endpoint
        self._finish_reason: str | None = None
        self._usage: Any = None
        self._tier: Any = None
        self._pieces = 0

    @abstractmethod
    def feed(self, data: str) -> bool: ...

    @abstractmethod
    def reply_of(self, body: Any) -> Reply: ...

    @abstractmethod
    def condensed(self) -> bytes:
        """The same reply, as the library is given it."""

    def reply(self) -> Reply:
        """Why it ended and what it used, with no content."""
        if not (reason := self._finish_reason):
            raise ended_early()
        usage = usage_of(self._usage, self._tier)
        if usage:
            details = self._usage.get("completion_tokens_details") or {}
            self.has_thought |= bool(details.get("reasoning_tokens"))
        if reason == "insufficient_system_resource":  # DeepSeek's
            failure = CallFailed(
                f"The provider is short of capacity ({reason}).", Cause.RATE_LIMITED
            )
        elif reason == "abort" or "malformed_function_call" in reason.lower():  # vLLM's, Gemini's
            failure = CallFailed(f"The provider gave up on the reply ({reason}).")
        else:
            why = {"category": reason} if reason == "content_filter" else None
            return Reply([], _STOP_REASONS.get(reason, reason), usage, why)
        failure.usage, failure.maybe_billed = usage, not usage
        raise failure

    def _broken_off(self, event: Json) -> CallFailed:
        """Usage comes last in these APIs, so what a broken stream used is seldom known."""
        failure = stream_error(event, self._request.model, self._endpoint)
        if usage := usage_of(self._usage, self._tier):
            failure.usage = usage
        elif not (self._pieces or failure.was_generated):
            # Booking the worst case for each call that an overload turns away would spend the cap.
            failure.usage = Usage(input_bound(self._request))
        return failure


class Chat(Followed):
    PATH = "/chat/completions"

    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        super().__init__(request, endpoint)
        # Each delta with its texts taken out, and for each of those the pieces that followed it.
        self._runs: list[tuple[Json, list[list[str]]]] = []
        self._calls: dict[object, tuple[int, object]] = {}  # our index and its id, by theirs
        self._call_count = 0
        self._before = self._after = ""  # What was around the last chunk's text, in a run.

    def feed(self, data: str) -> bool:
        """Most chunks differ from the last in their text alone, so only that is parsed."""
        if self._before and data.startswith(self._before):
            text, end = _read_json_at(data, len(self._before))
            is_alike = data[end:] == self._after or _PADDING.sub("", data[end:]) == self._after
            if is_alike and text and type(text) is str:
                self._runs[-1][1][0].append(text)
                return self._count_piece()
        if data.strip() == "[DONE]":
            self.ended = True
            return True
        self._before, runs = "", len(self._runs)
        has_news = self._add(json.loads(data), "delta")
        if has_news and runs and runs == len(self._runs) and not self._finish_reason:
            self._learn_frame(data)
        return has_news

    def _learn_frame(self, data: str) -> None:
        """From a chunk that went on with a run, if it is plain which of its texts that was."""
        read = [(at.end(), *_read_json_at(data, at.end())) for at in _START_OF_TEXT.finditer(data)]
        filled = [each for each in read if each[1]]
        if len(filled) == 1 and [filled[0][1]] == [each[-1] for each in self._runs[-1][1]]:
            start, _, end = filled[0]
            self._before, self._after = data[:start], _PADDING.sub("", data[end:])

    def reply_of(self, body: Any) -> Reply:
        self._add(body, "message")
        if not self._finish_reason:
            raise ValueError("it has no finish reason")
        return self.reply()

    def condensed(self) -> bytes:
        for delta, texts in self._runs:
            for (holder, key), pieces in zip(_places(delta), texts, strict=True):
                holder[key] = "".join(pieces)
        head = {"id": "-", "object": "chat.completion.chunk", "created": 0, "model": ""}
        choices: list[Json] = [{"index": 0, "delta": delta} for delta, _ in self._runs]
        choices = choices or [{"index": 0, "delta": {}}]
        choices[-1]["finish_reason"] = "stop"
        chunks = (json_bytes(head | {"choices": [choice]}) for choice in choices)
        return b"".join(b"data: %b\n\n" % chunk for chunk in chunks)

    def _add(self, chunk: Json, part: str) -> bool:
        """Whether it brought anything."""
        self._usage = chunk.get("usage") or chunk.get("x_groq", {}).get("usage") or self._usage
        self._tier = chunk.get("service_tier") or self._tier
        choice = (chunk.get("choices") or [{}])[0]
        if chunk.get("error") or (reason := choice.get("finish_reason")) == "error":
            raise self._broken_off(chunk if chunk.get("error") else choice)
        if reason:
            self._finish_reason = str(reason)
        delta = {key: value for key, value in (choice.get(part) or {}).items() if value}
        delta.pop("role", None)
        if not delta:
            return bool(reason)
        if not self._request.relay:
            self._join(delta)
        return self._count_piece()

    def _count_piece(self) -> bool:
        self._pieces += 1
        if self._pieces > 2 * self._request.max_tokens + SPARE_CHUNKS:
            # The server ignores the limit, and might never stop. Hanging up stops it.
            self.ended, self._finish_reason, self._usage = True, "length", None
        return True

    def _join(self, delta: Json) -> None:
        for call in delta.get("tool_calls", ()):
            self._number(call)
        texts = []
        for holder, key in _places(delta):
            texts.append(holder[key])
            holder[key] = ""
        is_text = texts and not isinstance(delta.get("content"), list)
        if is_text and self._runs and self._runs[-1][0] == delta:
            for pieces, text in zip(self._runs[-1][1], texts, strict=True):
                pieces.append(text)
        else:
            self._runs.append((delta, [[text] for text in texts]))

    def _number(self, call: Json) -> None:
        """Some servers give every call the same index, or none, so a new id is a new call too."""
        theirs, call_id, function = call.get("index"), call.get("id"), call.get("function") or {}
        known = self._calls.get(theirs)
        is_other = known and function.get("name") and call_id and call_id != known[1]
        if not known or is_other or (function.get("name") and theirs is None and not call_id):
            known = self._calls[theirs] = self._call_count, call_id
            self._call_count += 1
            call["id"] = call_id or f"call_{token_hex(12)}"
        else:  # The library would add a name that is repeated to the name.
            function.pop("name", None)
        call["index"], call["type"] = known[0], "function"


def _places(delta: Json) -> list[tuple[Json, str]]:
    """Where a delta has pieces of longer texts."""
    places = [(delta, key) for key in _TEXTS if key in delta]
    for detail in delta.get("reasoning_details", ()):
        places += (detail, "text"), (detail, "summary")
    for call in delta.get("tool_calls", ()):
        places.append((call.get("function") or {}, "arguments"))
    return [(holder, key) for holder, key in places if type(holder.get(key)) is str]


class Responses(Followed):
    """Its last event holds the whole reply, so the pieces only show that the model is at work."""

    PATH = "/responses"

    def __init__(self, request: Request, endpoint: Endpoint) -> None:
        super().__init__(request, endpoint)
        self._response: Json = {}

    def feed(self, data: str) -> bool:
        if data.strip() == "[DONE]":
            self.ended = True
            return True
        event = json.loads(data)
        kind = event.get("type")
        if kind == "error" or event.get("error"):
            raise self._broken_off(event)
        if kind in ("response.completed", "response.incomplete", "response.failed"):
            self._end(event["response"])
        elif kind in ("keepalive", "ping"):
            return False
        elif kind not in ("response.created", "response.queued", "response.in_progress"):
            self._pieces += 1
        return True

    def reply_of(self, body: Any) -> Reply:
        self._end(body)
        return self.reply()

    def condensed(self) -> bytes:
        return json_bytes(self._response | {"usage": None})

    def _end(self, response: Json) -> None:
        self.ended, self._response = True, response
        self._tier = response.get("service_tier")
        if used := response.get("usage"):
            self._usage = used | {
                "prompt_tokens": used.get("input_tokens"),
                "prompt_tokens_details": used.get("input_tokens_details"),
                "completion_tokens": used.get("output_tokens"),
                "completion_tokens_details": used.get("output_tokens_details"),
            }
        if response.get("error") or response["status"] not in ("completed", "incomplete"):
            raise self._broken_off({"error": response.get("error") or response["status"]})
        why = response.get("incomplete_details") or {}
        self._finish_reason = str(why.get("reason") or response["status"])


class Embeddings(Followed):
    """They come whole, and only to a caller of the gateway or a probe."""

    PATH = "/embeddings"

    def feed(self, data: str) -> bool:
        raise ValueError("embeddings are not streamed")

    def reply_of(self, body: Any) -> Reply:
        if body.get("error"):
            raise self._broken_off(body)
        if not isinstance(body["data"], list):
            raise ValueError("it has no vectors")
        if used := body.get("usage"):
            self._usage = {
                "prompt_tokens": used.get("total_tokens"),
                **used,
                "completion_tokens": 0,
            }
        self._finish_reason = "stop"
        return self.reply()

    def condensed(self) -> bytes:
        return b""


def usage_of(reported: Any, tier: Any = None) -> Usage | None:
    """`prompt_tokens` includes the cached ones. Some servers count thinking in the total alone."""
    try:
        prompt, details = reported["prompt_tokens"], reported.get("prompt_tokens_details") or {}
        read = details.get("cached_tokens") or reported.get("prompt_cache_hit_tokens") or 0
        written = min(details.get("cache_write_tokens") or 0, prompt - read)
        output = max(reported["completion_tokens"], (reported.get("total_tokens") or 0) - prompt)
        usage = Usage(prompt - read - written, output, read, written)
    except MALFORMED:
        return None
    if not usage.is_credible:
        return None
    return replace(usage, charged=_charged(reported), tier=tier if type(tier) is str else None)


def _charged(reported: Json) -> int | None:
    """In nano-dollars, as xAI, Perplexity, OpenRouter and their like report it."""
    try:
        if "cost_in_usd_ticks" in reported:
            usd = reported["cost_in_usd_ticks"] / XAI_TICKS_PER_NANO / NANOS_PER_USD
        elif isinstance(usd := reported["cost"], dict):
            usd = usd["total_cost"]
        elif reported.get("is_byok"):  # The model's own provider bills the rest.
            usd += reported["cost_details"]["upstream_inference_cost"]
        return round(float(usd) * NANOS_PER_USD) if 0 <= usd < MOST_USD_BELIEVED else None
    except MALFORMED:
        return None
