"""OpenAI's Responses API, as another spelling of a chat completion."""

import json
from collections.abc import Iterator
from itertools import count

from csconsole.demo.simulator.chat import CHARACTERS_PER_CHUNK, Dialect, Refusal
from csconsole.demo.simulator.exchange import Json
from csconsole.demo.simulator.faults import Fault

PATH = "/v1/responses"
LEAST_OUTPUT_TOKENS = 16
_SAME = ("model", "stream", "temperature", "top_p", "service_tier", "store", "user", "metadata")
_PARAMETERS = {
    *_SAME,
    *("input", "instructions", "max_output_tokens", "tools", "tool_choice", "text", "reasoning"),
    *("include", "parallel_tool_calls", "prompt_cache_key", "prompt_cache_options", "truncation"),
    *("previous_response_id", "stream_options"),
}


class Responses(Dialect):
    def request(self, body: Json) -> Json:
        if unknown := body.keys() - _PARAMETERS:
            raise Refusal(Fault(400, f"Unknown parameter: '{min(unknown)}'."))
        chat = {name: body[name] for name in _SAME if name in body}
        chat["messages"] = [*_messages(body)]
        chat["stream_options"] = {"include_usage": True}
        chat["tools"] = [{"type": "function", "function": tool} for tool in body.get("tools", ())]
        if limit := body.get("max_output_tokens"):
            if limit < LEAST_OUTPUT_TOKENS:
                raise Refusal(Fault(400, "Invalid 'max_output_tokens': below the minimum of 16."))
            chat["max_completion_tokens"] = limit
        if effort := body.get("reasoning", {}).get("effort"):
            chat["reasoning_effort"] = effort
        if "schema" in (wanted := body.get("text", {}).get("format", {})):
            chat["response_format"] = {"json_schema": wanted}
        return chat

    def reply(self, completion: Json, request: Json) -> Json:
        (choice,) = completion["choices"]
        is_cut = choice["finish_reason"] == "length"
        response = {
            "id": completion["id"].replace("chatcmpl-", "resp_"),
            "object": "response",
            "created_at": 1,
            "model": completion["model"],
            "status": "incomplete" if is_cut else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
            "output": [*_output(choice["message"], completion["id"].removeprefix("chatcmpl-"))],
            "service_tier": request.get("service_tier", "default").replace("auto", "default"),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
        }
        if used := completion.get("usage"):
            response["usage"] = {
                "input_tokens": used["prompt_tokens"],
                "input_tokens_details": used["prompt_tokens_details"],
                "output_tokens": used["completion_tokens"],
                "output_tokens_details": used["completion_tokens_details"],
                "total_tokens": used["total_tokens"],
            }
        return response

    def events(self, reply: Json) -> tuple[list[bytes], list[bytes]]:
        numbers = count()

        def event(kind: str, fields: Json) -> bytes:
            data = {"type": f"response.{kind}", "sequence_number": next(numbers), **fields}
            return f"event: response.{kind}\ndata: {json.dumps(data)}\n\n".encode()

        begun: Json = {**reply, "status": "in_progress", "output": [], "usage": None}
        events = [event("created", {"response": begun | {"incomplete_details": None}})]
        for index, item in enumerate(reply["output"]):
            events += (event(*each) for each in _item_events(item, index))
        return events, [event(reply["status"], {"response": reply})]


def _messages(body: Json) -> Iterator[Json]:
    if body.get("instructions"):
        yield {"role": "system", "content": body["instructions"]}
    given = body["input"]
    turn: Json = {}  # The items of one turn of the model's make one message.
    for item in [{"role": "user", "content": given}] if isinstance(given, str) else given:
        kind = item.get("type", "message")
        if kind == "reasoning":
            if body.get("store") is False and not item.get("encrypted_content"):
                said = f"Item with id '{item['id']}' not found. Nothing is kept without `store`."
                raise Refusal(Fault(400, said))
        elif kind == "function_call":
            call = {"id": item["call_id"], "type": "function", "function": item}
            turn.setdefault("tool_calls", []).append(call)
        elif item.get("role") == "assistant":
            turn["content"] = _content(item["content"])
        else:
            if turn:
                yield {"role": "assistant", **turn}
                turn = {}
            if kind == "function_call_output":
                yield {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}
            else:
                yield {"role": item["role"], "content": _content(item["content"])}


def _content(content: str | list[Json]) -> str | list[Json]:
    return content if isinstance(content, str) else [*map(_part, content)]


def _part(part: Json) -> Json:
    if part["type"] == "input_image":
        return {"type": "image_url", "image_url": {"url": part["image_url"]}}
    if part["type"] == "input_file":
        return {"type": "file", "file": part}
    return {"type": "text", "text": part["text"]}


def _output(said: Json, tag: str) -> Iterator[Json]:
    if thought := said.get("reasoning_content"):
        sealed = thought.encode().hex()
        yield {"type": "reasoning", "id": f"rs_{tag}", "summary": [], "encrypted_content": sealed}
    message = {"type": "message", "id": f"msg_{tag}", "role": "assistant", "status": "completed"}
    if said["refusal"]:
        yield message | {"content": [{"type": "refusal", "refusal": said["refusal"]}]}
    elif said["content"]:
        part = {"type": "output_text", "text": said["content"], "annotations": []}
        yield message | {"content": [part]}
    for call in said.get("tool_calls", ()):
        ids = {"id": f"fc_{call['id']}", "call_id": call["id"]}
        yield {"type": "function_call", "status": "completed", **ids, **call["function"]}


def _item_events(item: Json, index: int) -> Iterator[tuple[str, Json]]:
    at = {"item_id": item["id"], "output_index": index}
    empty = {name: type(item[name])() for name in ("content", "arguments") if name in item}
    yield "output_item.added", {"output_index": index, "item": item | empty}
    if arguments := item.get("arguments"):
        yield "function_call_arguments.delta", at | {"delta": arguments}
    for part in item.get("content", ()):
        inside, text = at | {"content_index": 0}, part.get("text", "")
        yield "content_part.added", inside | {"part": part | {"text": ""} if text else part}
        for start in range(0, len(text), CHARACTERS_PER_CHUNK):
            piece = text[start : start + CHARACTERS_PER_CHUNK]
            yield "output_text.delta", inside | {"delta": piece, "logprobs": []}
        yield "content_part.done", inside | {"part": part}
    yield "output_item.done", {"output_index": index, "item": item}
