"""OpenAI's Chat Completions API, as another spelling of the simulator's requests and replies."""

import json
from collections.abc import Iterator
from typing import Any

from csconsole.demo.simulator.exchange import Json, blocks_of, text_of
from csconsole.demo.simulator.faults import Fault

PATH = "/v1/chat/completions"
CHARACTERS_PER_CHUNK = 48
OLD_LIMIT_REFUSED = (
    "Unsupported parameter: 'max_tokens' is not supported with this model. "
    "Use 'max_completion_tokens' instead."
)
_FINISH_REASONS = {"max_tokens": "length", "tool_use": "tool_calls"}
_PARAMETERS = {
    *("model", "messages", "max_tokens", "max_completion_tokens", "stream", "stream_options"),
    *("tools", "tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort"),
    *("temperature", "top_p", "stop", "seed", "n", "user", "metadata", "store", "service_tier"),
    *("frequency_penalty", "presence_penalty", "logit_bias", "verbosity"),
    *("prompt_cache_key", "safety_identifier"),
}
USUAL_MAX_TOKENS = 16_384


class Dialect:
    """How one address spells these requests and replies. A subclass has a server's own habits."""

    def request(self, body: Json) -> Json:
        """As a request for a chat completion. Raises ValueError or Refusal if it is not taken."""
        return body

    def reply(self, completion: Json, request: Json) -> Json:
        return completion

    def events(self, reply: Json) -> tuple[list[bytes], list[bytes]]:
        return chunks_of(reply)

    def error(self, fault: Fault) -> tuple[int, Any]:
        return error_of(fault)


class Refusal(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def as_messages_request(body: Json) -> Json:
    """Raises ValueError for the mistakes that only this API knows."""
    if unknown := body.keys() - _PARAMETERS:
        raise ValueError(f"Unknown parameter: '{min(unknown)}'")
    system: list[Json] = []
    messages: list[Json] = []
    for message in body["messages"]:
        role, blocks = message["role"], _blocks(message)
        if role in ("system", "developer"):
            system += blocks
        elif role != "assistant" and messages and messages[-1]["role"] == "user":
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": "user" if role == "tool" else role, "content": blocks})
    for blocks in (system, *(message["content"] for message in messages[-1:])):
        if blocks:  # This API caches without being asked.
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
    output: Json = {"effort": body["reasoning_effort"]} if "reasoning_effort" in body else {}
    if wanted := body.get("response_format", {}).get("json_schema"):
        if wanted.get("strict"):
            _require_strict(wanted["schema"])
        output["format"] = {"schema": {**wanted["schema"], "additionalProperties": False}}
    functions = [tool["function"] for tool in body.get("tools", [])]
    return {
        "model": body["model"],
        "system": system,
        "messages": messages,
        "tools": [
            {"name": each["name"], "description": each.get("description", "")}
            | {"input_schema": each.get("parameters", {})}
            for each in functions
        ],
        "max_tokens": body.get("max_completion_tokens", body.get("max_tokens", USUAL_MAX_TOKENS)),
        "output_config": output,
        "stream": body.get("stream"),
    }


def _blocks(message: Json) -> list[Json]:
    if message["role"] == "tool":
        result = {"tool_use_id": message["tool_call_id"], "content": message["content"]}
        return [{"type": "tool_result", **result}]
    blocks = [_block(part) for part in blocks_of(message.get("content") or None)]
    for call in message.get("tool_calls") or ():
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return blocks


def _block(part: Json) -> Json:
    match part:
        case {"type": "text", "text": text} if "cache_control" not in part:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": url}}:
            return {"type": "image", "source": _source(url)}
        case {"type": "file", "file": {"file_data": url, "filename": name}}:
            return {"type": "document", "source": _source(url), "title": name}
    raise ValueError(f"messages: a content part of type {part.get('type')} is not valid")


def _source(url: str) -> Json:
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "base64", "media_type": media_type, "data": data}


def _require_strict(schema: Json) -> None:
    fields = schema.get("properties", {})
    is_closed = schema.get("additionalProperties") is False
    if schema.get("type") == "object" and not (is_closed and {*schema["required"]} == {*fields}):
        raise ValueError("response_format: in strict mode every field is required, and no other")
    if "oneOf" in schema or ("$ref" in schema and schema.keys() - {"$ref", "$defs"}):
        raise ValueError("response_format: strict mode takes no oneOf, and a $ref stands alone")
    items = [schema["items"]] if "items" in schema else []
    for part in (*fields.values(), *schema.get("$defs", {}).values(), *schema.get("anyOf", ())):
        items.append(part)
    for part in items:
        _require_strict(part)


def completion_of(message: Json, with_usage: bool) -> Json:
    blocks = message["content"]
    said: Json = {"role": "assistant", "content": text_of(blocks) or None, "refusal": None}
    if reasoning := "".join(block.get("thinking", "") for block in blocks):
        said["reasoning_content"] = reasoning
    for block in blocks:
        if block["type"] == "tool_use":
            function = {"name": block["name"], "arguments": json.dumps(block["input"])}
            call = {"id": block["id"], "type": "function", "function": function}
            said.setdefault("tool_calls", []).append(call)
    if message["stop_reason"] == "refusal":
        said["refusal"] = message["stop_details"]["explanation"] or "I cannot help with that."
    finish_reason = _FINISH_REASONS.get(message["stop_reason"], "stop")
    completion = {
        "id": message["id"].replace("msg_", "chatcmpl-"),
        "object": "chat.completion",
        "created": 0,
        "model": message["model"],
        "choices": [{"index": 0, "message": said, "finish_reason": finish_reason}],
    }
    if with_usage and (used := message.get("usage")):
        read, written = used["cache_read_input_tokens"], used["cache_creation_input_tokens"]
        prompt, output = used["input_tokens"] + read + written, used["output_tokens"]
        shown = len(said["content"] or "") + len(said.get("tool_calls", ()))
        thought = max(1, output - shown) if any("thinking" in block for block in blocks) else 0
        completion["usage"] = {
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "completion_tokens_details": {"reasoning_tokens": thought},
        }
    return completion


def chunks_of(completion: Json) -> tuple[list[bytes], list[bytes]]:
    """The stream's events: those that carry the answer, and those that close it."""
    (choice,) = completion["choices"]
    head = {key: value for key, value in completion.items() if key not in ("choices", "usage")}
    head["object"] = "chat.completion.chunk"

    def chunk(delta: Json, finish_reason: str | None = None) -> bytes:
        choices = [{"index": 0, "delta": delta, "finish_reason": finish_reason}]
        return event({**head, "choices": choices})

    closing = [chunk({}, choice["finish_reason"])]
    if "usage" in completion:
        closing.append(event({**head, "choices": [], "usage": completion["usage"]}))
    return [*map(chunk, _deltas(choice["message"]))], [*closing, b"data: [DONE]\n\n"]


def _deltas(said: Json) -> Iterator[Json]:
    if any(value for field, value in said.items() if field != "role"):
        yield {"role": "assistant", "content": ""}
    for field in ("reasoning_content", "content", "refusal"):
        yield from ({field: piece} for piece in _pieces(said.get(field) or ""))
    for index, call in enumerate(said.get("tool_calls", ())):
        function = call["function"]
        yield {"tool_calls": [{**call, "index": index, "function": {**function, "arguments": ""}}]}
        for piece in _pieces(function["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _pieces(text: str) -> Iterator[str]:
    starts = range(0, len(text), CHARACTERS_PER_CHUNK)
    return (text[start : start + CHARACTERS_PER_CHUNK] for start in starts)


def event(body: Json) -> bytes:
    return f"data: {json.dumps(body)}\n\n".encode()


def error_of(fault: Fault) -> tuple[int, Json]:
    """The status and body with which this API tells of the same trouble."""
    status, error = fault.status, fault.body()["error"]
    message, code = error["message"], fault.error_code
    kind = "server_error" if status >= 500 else "invalid_request_error"
    if fault in (Fault.empty_credit(), Fault.usage_limit()):
        status, kind, code = 429, "insufficient_quota", "insufficient_quota"
        message = "You exceeded your current quota, please check your plan and billing details."
    elif status == 404 and message.startswith("model: "):
        code, message = "model_not_found", f"The model `{message[7:]}` does not exist."
    elif status == 529:
        status = 503
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}
