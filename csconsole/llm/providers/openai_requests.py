"""Turns a Request, whose messages have the Messages API's form, into a chat completion's."""

import json
from typing import Any

from csconsole.llm.endpoints import Endpoint
from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import CHAT_THINKING, Block, Request, blocks_of

Json = dict[str, Any]

# What every server's strict mode takes. Any other keyword is told to the model in words.
_KEPT = ("type", "title", "description", "enum", "const")
_DROPPED = ("required", "additionalProperties", "discriminator")


def chat_request(request: Request, endpoint: Endpoint) -> Json:
    """All but the output limit and the streaming. Cache marks go, as this API caches unasked."""
    messages = [{"role": "system", "content": _text(request.system)}] if request.system else []
    for message in request.messages_with_files():
        blocks = blocks_of(message["content"])
        if message["role"] == "assistant":
            messages.append(_assistant(blocks, request.model))
        else:
            messages += _user(blocks)
    body: Json = {"model": endpoint.model_id(request.model), "messages": messages}
    if request.tools:
        body["tools"] = [_tool(tool, request.model) for tool in request.tools]
    if request.effort:
        body["reasoning_effort"] = request.effort
    if request.schema is not None:
        wanted = {"name": "answer", "strict": True, "schema": strict_schema(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": wanted}
    return body


def strict_schema(schema: Json) -> Json:
    """Strict mode wants every field required, no others allowed, and few keywords.

    The answer is still validated against the schema as the user wrote it.
    """
    rest = {word: value for word, value in schema.items() if word not in _DROPPED}
    strict = {word: rest.pop(word) for word in _KEPT if word in rest}
    if "$defs" in rest:
        strict["$defs"] = {name: strict_schema(each) for name, each in rest.pop("$defs").items()}
    if "$ref" in rest:  # It may have no keyword beside it.
        return {word: value for word, value in strict.items() if word == "$defs"} | {
            "$ref": rest["$ref"]
        }
    for union in ("anyOf", "oneOf"):
        if union in rest:
            strict["anyOf"] = [strict_schema(each) for each in rest.pop(union)]
    if not strict.keys() & {"type", "anyOf", "enum", "const"}:
        raise ValueError("a part of its schema has no type.")
    if strict.get("type") == "object":
        fields = {name: strict_schema(each) for name, each in rest.pop("properties", {}).items()}
        strict |= {"properties": fields, "required": [*fields], "additionalProperties": False}
    if "items" in rest:
        strict["items"] = strict_schema(rest.pop("items"))
    elif "prefixItems" in rest:
        strict["items"] = {"anyOf": [strict_schema(each) for each in rest["prefixItems"]]}
    if rest:
        told = ", ".join(f"{word}: {json.dumps(value)}" for word, value in rest.items())
        strict["description"] = f"{strict.get('description', '')} {{{told}}}".lstrip()
    return strict


def _tool(tool: Block, model: str) -> Json:
    if "input_schema" not in tool:
        raise CallFailed(
            f"WebSearch is a tool of Anthropic's API, which {model} is not on. "
            "Give this step a role whose model is, or a search function of your own.",
            Cause.BAD_REQUEST,
        )
    function = {"name": tool["name"], "parameters": tool["input_schema"]}
    if description := tool.get("description"):
        function["description"] = description
    return {"type": "function", "function": function}


def _assistant(blocks: list[Block], model: str) -> Json:
    message: Json = {"role": "assistant", "content": _text(blocks)}
    for block in blocks:
        if block["type"] == "tool_use":
            arguments = json.dumps(block["input"], ensure_ascii=False)
            function = {"name": block["name"], "arguments": arguments}
            call = {"id": block["id"], "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(call)
        elif block["type"] == CHAT_THINKING and block["model"] == model:
            message |= block["fields"]  # Some servers refuse a tool's result without it.
    return message


def _user(blocks: list[Block]) -> list[Json]:
    """Each tool result is a message of its own, and they come first."""
    messages = [
        {"role": "tool", "tool_call_id": block["tool_use_id"], "content": _result(block)}
        for block in blocks
        if block["type"] == "tool_result"
    ]
    if any("source" in block for block in blocks):
        messages.append({"role": "user", "content": [_part(block) for block in blocks]})
    elif said := _text(blocks):  # Plain text is the one form that every server takes.
        messages.append({"role": "user", "content": said})
    return messages


def _part(block: Block) -> Json:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    url = "data:{media_type};base64,{data}".format_map(block["source"])
    if block["type"] == "image":
        return {"type": "image_url", "image_url": {"url": url}}
    name = block["title"] if block["title"].endswith(".pdf") else f"{block['title']}.pdf"
    return {"type": "file", "file": {"filename": name, "file_data": url}}


def _result(block: Block) -> str:
    """This API has no flag for an error."""
    text = _text(block["content"])
    return f"Error: {text}" if block.get("is_error") else text


def _text(content: str | list[Block]) -> str:
    return "".join(block["text"] for block in blocks_of(content) if block["type"] == "text")
