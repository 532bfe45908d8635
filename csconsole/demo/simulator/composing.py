"""Lays an Answer out as the API's message, and a message as the API's stream events."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from uuid import uuid4

from csconsole.demo.simulator.exchange import THINKING_SHARE, Answer, Asked, Entry, Json
from csconsole.demo.simulator.meter import tokens_in
from csconsole.demo.simulator.signatures import sign

CHARACTERS_PER_DELTA = 48
_FOUND = {"url": "https://search.example/simulated", "title": "A simulated result"}


@dataclass(frozen=True)
class Output:
    content: list[Json]
    stop_reason: str
    tokens: int
    web_searches: int
    stop_details: Json | None = None


def compose(answer: Answer, asked: Asked, bytes_per_token: float) -> Output:
    """The answer as content blocks, cut off where the request's max_tokens runs out."""
    allowed = sum(tool.get("max_uses", 0) for tool in asked.tools)
    searches = min(answer.web_searches, allowed)
    content: list[Json] = []
    used = tokens_in(answer.thinking, bytes_per_token)
    used += int(answer.thinking_tokens * THINKING_SHARE[asked.effort or "high"])
    if used or answer.thinking_seconds:
        signature = sign(asked, answer.thinking)
        content.append({"type": "thinking", "thinking": answer.thinking, "signature": signature})
    if used >= asked.max_tokens:
        return Output(content, "max_tokens", asked.max_tokens, 0)
    for _ in range(searches):
        if answer.narration:
            used += tokens_in(answer.narration, bytes_per_token)
            content.append({"type": "text", "text": answer.narration})
        content += _search(asked.prompt[:60], answer.search_error)

    room = int(max(0, asked.max_tokens - used) * bytes_per_token)
    used += tokens_in(answer.text, bytes_per_token)
    text = answer.text
    if used > asked.max_tokens:
        text = text.encode(errors="replace")[:room].decode(errors="ignore")
    if searches and asked.schema is None:
        content += _cited(text)
    elif text:
        content.append({"type": "text", "text": text})
    for name, arguments in answer.tool_calls:
        used += tokens_in([name, arguments], bytes_per_token)
        if used <= asked.max_tokens:
            call = {"type": "tool_use", "id": _id("toolu"), "name": name, "input": arguments}
            content.append(call)

    if used > asked.max_tokens:
        return Output(content, "max_tokens", asked.max_tokens, searches)
    stop_reason = answer.stop_reason or ("tool_use" if answer.tool_calls else "end_turn")
    used_all = answer.use_all_tokens or stop_reason == "max_tokens"
    details = None
    if stop_reason == "refusal":
        category, explanation = answer.refusal_category, answer.refusal_explanation
        details = {"type": "refusal", "category": category, "explanation": explanation}
    tokens = asked.max_tokens if used_all else max(1, used)
    return Output(content, stop_reason, tokens, searches, details)


def cut_short(answer: Answer, asked: Asked, bytes_per_token: float, share: float) -> Output:
    """What has been written when an error event ends the stream, after this share of the reply."""
    tokens = int(compose(answer, asked, bytes_per_token).tokens * share)
    if not tokens:
        return Output([], "error", 1, 0)
    return compose(answer, replace(asked, max_tokens=tokens), bytes_per_token)


def message_of(output: Output, entry: Entry, *, with_usage: bool) -> Json:
    message = {
        "id": _id("msg"),
        "type": "message",
        "role": "assistant",
        "model": entry.model,
        "content": output.content,
        "stop_reason": output.stop_reason,
        "stop_sequence": None,
        "stop_details": output.stop_details,
    }
    usage = {
        "input_tokens": entry.input_tokens,
        "output_tokens": entry.output_tokens,
        "cache_read_input_tokens": entry.cache_read_tokens,
        "cache_creation_input_tokens": entry.cache_write_tokens + entry.cache_write_1h_tokens,
        "cache_creation": {
            "ephemeral_5m_input_tokens": entry.cache_write_tokens,
            "ephemeral_1h_input_tokens": entry.cache_write_1h_tokens,
        },
        "server_tool_use": {"web_search_requests": entry.web_searches, "web_fetch_requests": 0},
    }
    return {**message, "usage": usage} if with_usage else message


def events_of(message: Json) -> Iterator[Json]:
    start: Json = {**message, "content": [], "stop_reason": None, "stop_details": None}
    stop = {key: message[key] for key in ("stop_reason", "stop_sequence", "stop_details")}
    end = {"type": "message_delta", "delta": stop}
    if usage := message.get("usage"):
        start["usage"] = {**usage, "output_tokens": 1, "server_tool_use": None}
        end["usage"] = {key: value for key, value in usage.items() if key != "cache_creation"}
    yield {"type": "message_start", "message": start}
    yield {"type": "ping"}
    for index, block in enumerate(message["content"]):
        empty, deltas = _split(block)
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield end
    yield {"type": "message_stop"}


def _split(block: Json) -> tuple[Json, list[Json]]:
    """A block as it starts, and the deltas that fill it."""
    match block["type"]:
        case "text":
            deltas = _deltas("text_delta", "text", block["text"])
            if "citations" not in block:
                return {**block, "text": ""}, deltas
            cited = [{"type": "citations_delta", "citation": each} for each in block["citations"]]
            return {**block, "text": "", "citations": []}, cited + deltas
        case "thinking":
            deltas = _deltas("thinking_delta", "thinking", block["thinking"])
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
            return {**block, "thinking": "", "signature": ""}, deltas
        case "tool_use" | "server_tool_use":
            arguments = json.dumps(block["input"])
            return {**block, "input": {}}, _deltas("input_json_delta", "partial_json", arguments)
    return block, []


def _deltas(kind: str, field: str, text: str) -> list[Json]:
    return [
        {"type": kind, field: text[start : start + CHARACTERS_PER_DELTA]}
        for start in range(0, len(text), CHARACTERS_PER_DELTA)
    ]


def _search(query: str, error: str | None) -> list[Json]:
    use = _id("srvtoolu")
    result = {"type": "web_search_result", **_FOUND, "encrypted_content": uuid4().hex}
    found = {"type": "web_search_tool_result_error", "error_code": error} if error else [result]
    return [
        {"type": "server_tool_use", "id": use, "name": "web_search", "input": {"query": query}},
        {"type": "web_search_tool_result", "tool_use_id": use, "content": found},
    ]


def _cited(text: str) -> list[Json]:
    """An answer drawn from a search comes in several blocks, cut where a citation begins."""
    plain, claim = text[: len(text) // 2], text[len(text) // 2 :]
    citation = {
        "type": "web_search_result_location",
        **_FOUND,
        "cited_text": claim[:150],
        "encrypted_index": uuid4().hex,
    }
    blocks: list[Json] = [
        {"type": "text", "text": plain},
        {"type": "text", "text": claim, "citations": [citation]},
    ]
    return [block for block in blocks if block["text"]]


def _id(kind: str) -> str:
    return f"{kind}_{uuid4().hex[:24]}"
