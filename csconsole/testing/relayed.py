"""The script's side of the gateway: reads a caller's request, and answers in that caller's API."""

import json
from collections.abc import Iterator
from dataclasses import replace
from secrets import token_hex

from csconsole.llm.messages import Block, Relay, Reply, Request, blocks_of


def as_own_request(sent: Request, relay: Relay) -> Request:
    """With the caller's messages in the form that a step's own have."""
    system, messages = list(blocks_of(relay.body.get("system") or [])), []
    for message in relay.body["messages"]:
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


def deliver(reply: Reply, relay: Relay) -> None:
    (block,) = reply.content
    if block["type"] == "tool_use":  # A subagent's calls must not share ids with its parent's.
        block = {**block, "id": f"call_{token_hex(8)}"}
    is_chat = relay.api == "openai"
    whole = (_completion if is_chat else _message)(block, reply.stop_reason, relay.body["model"])
    if not relay.body.get("stream"):
        relay.receiver.whole(json.dumps(whole))
        return
    for event in _chunks(whole) if is_chat else _events(whole):
        relay.receiver.event(json.dumps(event))
    if is_chat:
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
