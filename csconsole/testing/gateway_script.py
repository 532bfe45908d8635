"""The script's side of the gateway: reads a caller's request, and answers in that caller's API."""

import json
from collections.abc import Iterator
from dataclasses import replace
from hashlib import shake_128
from secrets import token_hex
from typing import Any

from csconsole.llm.messages import Block, Relay, Reply, Request, Route, Usage, blocks_of

DIMENSIONS = 64


def as_own_request(sent: Request, relay: Relay) -> Request:
    """With the caller's messages in the form that a step's own have."""
    system, messages = list(blocks_of(relay.body.get("system") or [])), []
    for message in relay.body.get("messages") or _as_messages(relay):
        role, blocks = message["role"], blocks_of(message.get("content") or [])
        if role in ("system", "developer"):
            system += blocks
        elif role == "tool":
            messages.append({"role": "user", "content": [_result(blocks)]})
        else:
            flat = [
                _result(blocks_of(block.get("content") or []))
                if block["type"] == "tool_result"
                else block
                for block in blocks
            ]
            messages.append({"role": role, "content": flat})
    return replace(sent, system=system, messages=messages)


def _as_messages(relay: Relay) -> Iterator[Block]:
    """The input of a response, as Chat Completions has it."""
    if instructions := relay.body.get("instructions"):
        yield {"role": "system", "content": instructions}
    for item in _inputs(relay):
        if not isinstance(item, dict):
            yield {"role": "user", "content": str(item)}
        elif said := item.get("content") or item.get("output"):
            texts = [{"type": "text", "text": part.get("text", "")} for part in blocks_of(said)]
            yield {"role": item.get("role", "tool"), "content": texts}
        else:
            yield {"role": "assistant"}


def _inputs(relay: Relay) -> list[Any]:
    given = relay.body.get("input") or []
    return [given] if isinstance(given, str) or (given[:1] and type(given[0]) is int) else given


def embed(relay: Relay) -> Reply:
    """No script is needed. Equal texts get equal vectors, and the vectors mean nothing else."""
    size, data = relay.body.get("dimensions", DIMENSIONS), []
    for index, text in enumerate(_inputs(relay)):
        vector = [byte / 128 - 1 for byte in shake_128(ascii(text).encode()).digest(size)]
        data.append({"object": "embedding", "index": index, "embedding": vector})
    usage = {"prompt_tokens": 1, "total_tokens": 1}
    whole = {"object": "list", "model": relay.body["model"], "data": data, "usage": usage}
    relay.receiver.whole(json.dumps(whole))
    return Reply([], "end_turn", Usage(1))


def deliver(reply: Reply, relay: Relay) -> None:
    (block,) = reply.content
    if block["type"] == "tool_use":  # A subagent's calls must not share ids with its parent's.
        block = {**block, "id": f"call_{token_hex(8)}"}
    as_whole, as_events = {
        Route.MESSAGES: (_message, _events),
        Route.CHAT: (_completion, _chunks),
        Route.RESPONSES: (_response, _response_events),
    }[relay.route]
    whole = as_whole(block, reply.stop_reason, relay.body["model"])
    if not relay.body.get("stream"):
        relay.receiver.whole(json.dumps(whole))
        return
    for event in as_events(whole):
        relay.receiver.event(json.dumps(event))
    if relay.route is Route.CHAT:
        relay.receiver.event("[DONE]")


def _result(blocks: list[Block]) -> Block:
    return {"type": "tool_result", "content": "".join(block.get("text", "") for block in blocks)}


def _message(block: Block, stop_reason: str, model: str) -> Block:
    return {
        "id": f"msg_{token_hex(8)}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [block],
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 1, "output_tokens": 1},
    }


def _events(message: Block) -> Iterator[Block]:
    (block,) = message["content"]
    if block["type"] == "text":
        empty, delta = {**block, "text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": message["stop_reason"]}
    yield {"type": "message_delta", "delta": stop, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _completion(block: Block, stop_reason: str, model: str) -> Block:
    said = {"role": "assistant", "content": block.get("text")}
    if block["type"] == "tool_use":
        function = {"name": block["name"], "arguments": json.dumps(block["input"])}
        call = {"index": 0, "id": block["id"], "type": "function", "function": function}
        said["tool_calls"] = [call]
    finish_reason = "tool_calls" if stop_reason == "tool_use" else "stop"
    return {
        "id": f"chatcmpl-{token_hex(8)}",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": said, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def _chunks(completion: Block) -> Iterator[Block]:
    (choice,) = completion["choices"]
    head = {**completion, "object": "chat.completion.chunk", "usage": None}
    delta = {"index": 0, "delta": choice["message"], "finish_reason": choice["finish_reason"]}
    yield {**head, "choices": [delta]}
    yield {**head, "choices": [], "usage": completion["usage"]}


def _response(block: Block, stop_reason: str, model: str) -> Block:
    item: Block = {"id": f"item_{token_hex(8)}", "status": "completed"}
    if block["type"] == "tool_use":
        item |= {"type": "function_call", "call_id": block["id"], "name": block["name"]}
        item["arguments"] = json.dumps(block["input"])
    else:
        part = {"type": "output_text", "text": block["text"], "annotations": []}
        item |= {"type": "message", "role": "assistant", "content": [part]}
    return {
        "id": f"resp_{token_hex(8)}",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "completed",
        "output": [item],
        "usage": {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2},
    }


def _response_events(response: Block) -> Iterator[Block]:
    (item,) = response["output"]
    at = {"item_id": item["id"], "output_index": 0}
    begun: Block = {**response, "status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": begun}
    if item["type"] == "message":
        (part,), inside = item["content"], {**at, "content_index": 0}
        yield {"type": "response.output_item.added", **at, "item": {**item, "content": []}}
        yield {"type": "response.content_part.added", **inside, "part": {**part, "text": ""}}
        yield {"type": "response.output_text.delta", **inside, "delta": part["text"]}
    else:
        yield {"type": "response.output_item.added", **at, "item": {**item, "arguments": ""}}
        yield {"type": "response.function_call_arguments.delta", **at, "delta": item["arguments"]}
    yield {"type": "response.output_item.done", **at, "item": item}
    yield {"type": "response.completed", "response": response}
