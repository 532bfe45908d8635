"""Reads a caller's request, and refuses whatever could cost more than its reservation."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from csconsole.config.apis import FREE_PARAMS
from csconsole.llm.messages import (
    DEFAULT_MAX_TOKENS,
    Attachment,
    Block,
    Receiver,
    Relay,
    Request,
    Route,
)
from csconsole.text import one_line

DEFAULT_SEARCHES = 5
# The server describes these tools to the model in words of its own. The caller runs them.
BUILT_IN_TOOLS = (
    *("bash_20", "text_editor_20", "memory_20", "computer"),
    *("local_shell", "shell", "apply_patch"),
)
BUILT_IN_TOOL_TOKENS = 4096
PASSED_HEADERS = ("anthropic-beta", "anthropic-version")

_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
# A field that is not listed may raise the price or the number of answers, now or in a later API.
_SHARED_FIELDS = {*FREE_PARAMS, *_LIMITS, "model", "stream", "tools", "tool_choice"}
_OPENAI_FIELDS = (
    _SHARED_FIELDS
    | {"stream_options", "top_logprobs", "moderation", "prompt_cache_options"}
    | {"prompt_cache_retention", "usage", "session_id", "include_reasoning", "reasoning_format"}
)
_FIELDS = {
    Route.MESSAGES: _SHARED_FIELDS
    | {"messages", "system", "output_config", "output_format", "cache_control"}
    | {"context_management", "diagnostics", "user_profile_id"},
    Route.CHAT: _OPENAI_FIELDS
    | {"messages", "response_format", "functions", "function_call", "logprobs"},
    Route.RESPONSES: _OPENAI_FIELDS
    | {"input", "instructions", "include", "truncation", "max_tool_calls", "previous_response_id"},
    Route.EMBEDDINGS: {"model", "input", "dimensions", "encoding_format", "user", "input_type"},
}
# These fields are taken with the values that do not raise the price.
_PLAIN_VALUES: dict[str, tuple[object, ...]] = {
    "n": (1,),
    "service_tier": ("auto", "default", "standard_only", "flex"),
    "speed": ("standard",),
    "inference_geo": ("global",),
    "modalities": (["text"],),
    "background": (False,),
    "reasoning.mode": ("standard",),
    "reasoning.experimental": ({},),
    "prompt_cache_options.ttl": ("30m",),
}
_INNER = ("content", "source", "tool_changes", "tool", "definition", "output")
_IMAGES = ("image", "image_url", "input_image", "computer_screenshot")
_MEDIA = (*_IMAGES, "document", "file", "input_file")
_UNPRICED_BLOCKS = (
    *("input_audio", "audio_url", "video_url", "input_video"),
    *("container_upload", "compaction_trigger"),
)


class Unmeterable(Exception):
    """The message says what the caller has to change."""


def read_request(
    route: Route,
    raw: bytes,
    headers: Mapping[str, str],
    models: Collection[str],
    receiver: Receiver,
    sizes: Mapping[str, int],
) -> Request:
    """`models` are the names by which the caller may ask for the role's model.

    `sizes` has the tokens of what the server has stored for this attempt, by id.
    """
    try:
        body = {name: value for name, value in json.loads(raw).items() if value is not None}
        _require_plain_fields(route, body, models)
        max_tokens = 0 if route is Route.EMBEDDINGS else _take_output_limit(body)
        said = body["messages"] if "messages" in _FIELDS[route] else body.get("input")
        blocks = list(_blocks([said, body.get("system"), body.get("tools")]))
        if route is Route.EMBEDDINGS and blocks:
            raise Unmeterable("Only text and tokens can be embedded, as nothing else has a price.")
        searches, hidden_tokens = _read_tools(route, list(_tools([body, *blocks])))
        if route is Route.RESPONSES:
            hidden_tokens += _stored_tokens(body, blocks, sizes, max_tokens)
        marks = [mark for block in (body, *blocks) if (mark := block.get("cache_control"))]
        lifetimes = frozenset(mark.get("ttl") or "5m" for mark in marks)
        attachments = tuple(_attachment(block) for block in blocks if _is_media(block))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unmeterable(f"It is no request of this API ({one_line(repr(error), 100)}).") from None
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise Unmeterable(f"Its {name} header has a stray character.")
    relay = Relay(route, body, receiver, headers, attachments, lifetimes, hidden_tokens)
    return Request("", [], max_tokens, tools=searches, relay=relay)


def _require_plain_fields(route: Route, body: Block, models: Collection[str]) -> None:
    if body["model"] not in models:
        asked = one_line(str(body["model"]), 80)
        raise Unmeterable(
            f'It asks for "{asked}", which is not the model of its role. Pass gateway.model.'
        )
    doubtful = {name: body[name] for name in body.keys() - _FIELDS[route]}
    for name in _PLAIN_VALUES:
        table, _, key = name.partition(".")
        if key and isinstance(body.get(table), dict) and body[table].get(key) is not None:
            doubtful[name] = body[table][key]
    for name, value in sorted(doubtful.items()):
        if value not in _PLAIN_VALUES.get(name, ()):
            field = one_line(f"{name}={value!r}", 80)
            raise Unmeterable(f"The cost of {field} cannot be bounded. Leave it out.")
    for edit in body.get("context_management", {}).get("edits") or ():
        if not edit["type"].startswith("clear_"):
            raise Unmeterable(f'The cost of "{one_line(edit["type"], 80)}" cannot be bounded.')
    if not isinstance(body.get("stream_options", {}), dict):
        raise TypeError("stream_options")


def _take_output_limit(body: Block) -> int:
    """The provider puts it back, under the name that its server obeys."""
    limits = [body.pop(name) for name in _LIMITS if name in body]
    if not all(type(limit) is int and limit >= 1 for limit in limits):
        raise Unmeterable("Its max_tokens should be a whole number from 1.")
    return int(min(limits, default=DEFAULT_MAX_TOKENS))


def _tools(holders: list[Block]) -> Iterator[Block]:
    """Those of the request, of its namespaces, and those that a message adds."""
    for holder in holders:
        if holder.get("type") == "tool_definition":
            yield holder["definition"]
        yield from holder.get("tools") or ()


def _read_tools(route: Route, tools: list[Block]) -> tuple[list[Block], int]:
    """The web search tools, each given a limit, and the input tokens that built-in tools add."""
    searches, hidden_tokens = [], 0
    for tool in tools:
        kind = tool.get("type") or "custom"
        place = (tool.get("environment") or {}) if kind == "shell" else {}
        if kind.startswith("web_search_20") and route is Route.MESSAGES:
            uses = tool["max_uses"] = tool.get("max_uses") or DEFAULT_SEARCHES
            if type(uses) is not int or uses < 1:
                raise Unmeterable("The max_uses of its web search should be a whole number from 1.")
            searches.append(tool)
        elif kind.startswith(BUILT_IN_TOOLS) and place.get("type", "local") == "local":
            hidden_tokens += BUILT_IN_TOOL_TOKENS
        elif kind not in ("custom", "function", "namespace"):
            raise Unmeterable(f'The server tool "{one_line(kind, 80)}" has no price. Leave it out.')
    return searches, hidden_tokens


def _stored_tokens(body: Block, items: list[Block], sizes: Mapping[str, int], limit: int) -> int:
    """The Responses API lets an id stand for input, which is billed all the same."""
    named = [body["previous_response_id"]] if "previous_response_id" in body else []
    tokens = 0
    for item in items:
        if item.get("type") == "reasoning" and not item.get("encrypted_content"):
            tokens += sizes.get(item.get("id", ""), limit)
        elif item.get("type") == "item_reference" or item.keys() <= {"id", "type"}:
            named += [item["id"]] if "id" in item else []
    if unknown := [each for each in named if each not in sizes]:
        raise Unmeterable(
            f'"{one_line(str(unknown[0]), 80)}" is from outside this step, so its size is not '
            "known. Send the conversation itself."
        )
    return tokens + sum(sizes[each] for each in named)


def _blocks(value: Any) -> Iterator[Block]:
    """Every message, content block and tool, but nothing inside a tool's schema or arguments."""
    if isinstance(value, list):
        for each in value:
            yield from _blocks(each)
    elif isinstance(value, dict):
        yield value
        yield from _blocks([value.get(name) for name in _INNER if name in value])


def _is_media(block: Block) -> bool:
    kind = "input_audio" if block.get("audio") else block.get("type")
    if kind in _UNPRICED_BLOCKS:
        raise Unmeterable(f'A content block of type "{kind}" has no price.')
    return kind in _MEDIA and block.get("source", {}).get("type") not in ("text", "content")


def _attachment(block: Block) -> Attachment:
    """The APIs hold its bytes in `source.data`, or as a data URL at one of two depths."""
    is_image = block["type"] in _IMAGES
    if isinstance(data := block.get("source", {}).get("data"), str):
        return Attachment(is_image, data)
    url: Any = block.get("image_url") or block.get("file") or block.get("file_data")
    if isinstance(url, dict):
        url = url.get("url") or url.get("file_data")
    is_inline = isinstance(url, str) and url.startswith("data:")
    return Attachment(is_image, url.partition(";base64,")[2] if is_inline else "")
