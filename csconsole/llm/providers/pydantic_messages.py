"""Turns our messages, which have the form of Anthropic's, into PydanticAI's, and its reply back."""

from base64 import b64encode
from dataclasses import replace
from typing import Any

from pydantic_ai import messages as their
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import CHAT_THINKING, KEPT, Block, Reply, Request, blocks_of
from csconsole.llm.providers.replies import checked_reply, tool_input

# Gemini refuses a tool call that it has not signed, unless it has this in place of a signature.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def messages_of(request: Request, model: Model, kind: str) -> list[their.ModelMessage]:
    messages: list[their.ModelMessage] = []
    names: dict[str, str] = {}  # of the tools, by the id of their call
    for message in request.messages_with_files():
        blocks = blocks_of(message["content"])
        if message["role"] == "assistant":
            names |= {each["id"]: each["name"] for each in blocks if each["type"] == "tool_use"}
            messages.append(_response(blocks, request.model, model, kind))
        else:
            messages.append(their.ModelRequest(_request_parts(blocks, names, kind == "openrouter")))
    return messages


def parameters_of(request: Request, takes_schemas: bool) -> ModelRequestParameters:
    """Where the server takes no schema, the model is shown it. The answer is validated anyway."""
    parameters = ModelRequestParameters(
        function_tools=[_tool(tool, request.model) for tool in request.tools],
        instruction_parts=[their.InstructionPart(_text(request.system))]
        if request.system
        else None,
    )
    if request.schema is None:
        return parameters
    wanted = OutputObjectDefinition(request.schema, name="answer", strict=takes_schemas)
    return replace(
        parameters, output_mode="native" if takes_schemas else "prompted", output_object=wanted
    )


def cache_settings(request: Request) -> dict[str, Any]:
    """For OpenRouter, which passes the marks on to the models that need them."""
    marked = {
        "openrouter_cache_instructions": blocks_of(request.system or ""),
        "openrouter_cache_tool_definitions": request.tools,
        # A mark on a tool's result has no place among the library's parts.
        "openrouter_cache_messages": [
            block
            for block in blocks_of(request.messages[-1]["content"])
            if block["type"] == "tool_result"
        ],
    }
    return {
        name: lifetime
        for name, blocks in marked.items()
        for block in blocks
        if (lifetime := _lifetime(block))
    }


def with_file_marks(body: bytes, request: Request) -> bytes:
    """The library has encoded each mark as if it were the file. An Upload wants the mark back."""
    for block in request.messages_with_files()[0]["content"] if request.files else ():
        if "source" in block:
            mark = block["source"]["data"].encode()
            body = body.replace(b64encode(mark), mark)
    return body


def with_file_data(messages: list[their.ModelMessage], request: Request) -> None:
    """For an SDK that sends the request itself."""
    data = {file.sha256.encode(): file.data for file in request.files}
    for part in messages[0].parts:
        if isinstance(part, their.UserPromptPart) and not isinstance(part.content, str):
            part.content = [
                their.BinaryContent(data[each.data[-64:]], media_type=each.media_type)
                if isinstance(each, their.BinaryContent)
                else each
                for each in part.content
            ]


def reply_of(response: their.ModelResponse, ended: Reply, model: str, has_thought: bool) -> Reply:
    """`ended` has the usage and stop reason. Hidden thinking tells why an answer had no room."""
    content: list[Block] = []
    for part in response.parts:
        kept = {
            name: value
            for name in ("id", "signature", "provider_details")
            if (value := getattr(part, name, None))
        }
        if isinstance(part, their.ThinkingPart):
            content.append({"type": CHAT_THINKING, "model": model, "thinking": part.content} | kept)
            continue
        if isinstance(part, their.TextPart):
            block: Block = {"type": "text", "text": part.content}
        elif isinstance(part, their.ToolCallPart):
            arguments = part.args if isinstance(part.args, dict) else tool_input(part.args or "{}")
            block = {"type": "tool_use", "id": part.tool_call_id, "name": part.tool_name}
            block["input"] = arguments
        else:
            continue
        content.append(block | {KEPT: {"model": model, **kept}} if kept else block)
    kinds = {block["type"] for block in content}
    if has_thought and CHAT_THINKING not in kinds:
        content.insert(0, {"type": CHAT_THINKING, "model": model, "thinking": ""})
    stop_reason, details = ended.stop_reason, ended.stop_details
    if refusal := (response.provider_details or {}).get("refusal"):
        stop_reason, details = "refusal", {"explanation": refusal}
    elif "tool_use" in kinds and stop_reason == "end_turn":
        stop_reason = "tool_use"
    return checked_reply(content, stop_reason, ended.usage, details)


def _tool(tool: Block, model: str) -> ToolDefinition:
    if "input_schema" not in tool:
        raise CallFailed(
            f"WebSearch is a tool of Anthropic's API, which {model} is not on. "
            "Give this step a role whose model is, or a search function of your own.",
            Cause.BAD_REQUEST,
        )
    return ToolDefinition(
        name=tool["name"],
        description=tool.get("description"),
        parameters_json_schema=tool["input_schema"],
        strict=False,  # Strict mode would take the defaults from its arguments.
    )


def _response(blocks: list[Block], name: str, model: Model, kind: str) -> their.ModelResponse:
    """What a model thought or signed goes back to that model alone."""
    parts: list[their.ModelResponsePart] = []
    is_signed = any(block.get(KEPT, {}).get("model") == name for block in blocks)
    for block in blocks:
        kept = block.get(KEPT, {})
        own: dict[str, Any] = {}
        if kept.get("model") == name:
            own = {key: kept.get(key) for key in ("id", "provider_details")}
            own["provider_name"] = model.system
        if block["type"] == "text":
            parts.append(their.TextPart(block["text"], **own))
        elif block["type"] == "tool_use":
            if kind == "google" and not is_signed:
                own = {"provider_details": _UNSIGNED, "provider_name": model.system}
            parts.append(their.ToolCallPart(block["name"], block["input"], block["id"], **own))
        elif block["type"] == CHAT_THINKING and block["model"] == name:
            own = {key: block.get(key) for key in ("id", "signature", "provider_details")}
            if (thinking := block.get("thinking") or "") or own["id"] or own["signature"]:
                parts.append(their.ThinkingPart(thinking, provider_name=model.system, **own))
    return their.ModelResponse(
        parts, model_name=model.model_name, provider_name=model.system, provider_url=model.base_url
    )


def _request_parts(
    blocks: list[Block], names: dict[str, str], takes_marks: bool
) -> list[their.ModelRequestPart]:
    parts: list[their.ModelRequestPart] = []
    said: list[their.UserContent] = []
    for block in blocks:
        if block["type"] == "tool_result":
            call_id, text = block["tool_use_id"], _text(block["content"])
            text = f"Error: {text}" if block.get("is_error") else text
            parts.append(their.ToolReturnPart(names[call_id], text, call_id))
            continue
        if block["type"] == "text":
            said.append(block["text"])
        elif source := block.get("source"):
            if "title" in block:  # The library sends no file's name.
                said.append(f'The document "{block["title"]}":')
            mark = source["data"].encode()
            said.append(their.BinaryContent(mark, media_type=source["media_type"]))
        if takes_marks and (lifetime := _lifetime(block)):
            said.append(their.CachePoint(ttl=lifetime))
    if not all(isinstance(each, str) for each in said):
        parts.append(their.UserPromptPart(said))
    elif text := _text(blocks):  # Plain text is the one form that every server takes.
        parts.append(their.UserPromptPart(text))
    return parts


def _lifetime(block: Block) -> Any:
    return (mark := block.get("cache_control")) and mark.get("ttl", "5m")


def _text(content: str | list[Block]) -> str:
    return "".join(block["text"] for block in blocks_of(content) if block["type"] == "text")
