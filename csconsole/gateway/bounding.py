"""Reads a caller's request, and refuses whatever could cost more than its reservation."""

import json
from collections.abc import Collection, Iterator
from typing import Any

from csconsole.llm.messages import DEFAULT_MAX_TOKENS, Block, Receiver, Relay, Request
from csconsole.text import one_line

DEFAULT_SEARCHES = 5
# The server describes these tools to the model in words of its own. The caller runs them.
BUILT_IN_TOOLS = ("bash_20", "text_editor_20", "memory_20", "computer_20")
BUILT_IN_TOOL_TOKENS = 4096

_LIMITS = ("max_tokens", "max_completion_tokens")
# A field that is not listed may raise the price or the number of answers, now or in a later API.
_SHARED_FIELDS = {
    *("model", "messages", "max_tokens", "stream", "tools", "tool_choice", "metadata"),
    *("temperature", "top_p", "top_k"),
}
_FIELDS = {
    "anthropic": _SHARED_FIELDS
    | {"system", "stop_sequences", "thinking", "output_config", "output_format", "cache_control"}
    | {"context_management", "diagnostics"},
    "openai": _SHARED_FIELDS
    | {"max_completion_tokens", "stream_options", "stop", "seed", "user", "store", "verbosity"}
    | {"response_format", "parallel_tool_calls", "functions", "function_call", "reasoning_effort"}
    | {"frequency_penalty", "presence_penalty", "logit_bias", "logprobs", "top_logprobs"}
    | {"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "safety_identifier"}
    | {"min_p", "repeat_penalty", "repetition_penalty", "reasoning", "chat_template_kwargs"},
}
# These fields are taken with the values that leave the price as it is.
_PLAIN_VALUES: dict[str, tuple[object, ...]] = {
    "n": (1,),
    "service_tier": ("auto", "default", "standard_only"),
    "speed": ("standard",),
    "inference_geo": ("global",),
    "modalities": (["text"],),
}
_INNER = ("content", "source", "tool_changes", "tool", "definition")
_MEDIA = ("image", "document", "image_url", "file")
_UNPRICED_BLOCKS = ("input_audio", "audio_url", "video_url", "container_upload")


class Unmeterable(Exception):
    """The message says what the caller has to change."""


def read_request(
    api: str, raw: bytes, betas: str | None, models: Collection[str], receiver: Receiver
) -> Request:
    """`models` are the names by which the caller may ask for the role's model."""
    try:
        body = {name: value for name, value in json.loads(raw).items() if value is not None}
        _require_plain_fields(api, body, models)
        max_tokens = _take_output_limit(body)
        blocks = list(_blocks([body["messages"], body.get("system"), body.get("tools")]))
        added = [block["definition"] for block in blocks if block.get("type") == "tool_definition"]
        searches, hidden_tokens = _read_tools([*body.get("tools", ()), *added])
        marks = [mark for block in (body, *blocks) if (mark := block.get("cache_control"))]
        lifetimes = frozenset(mark.get("ttl") or "5m" for mark in marks)
        has_media = any([_is_media(block) for block in blocks])  # noqa: C419 - it checks each
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unmeterable(f"It is no request of this API ({one_line(repr(error), 100)}).") from None
    if betas and not (betas.isascii() and betas.isprintable()):
        raise Unmeterable("Its anthropic-beta header has a stray character.")
    relay = Relay(api, body, receiver, betas, has_media, lifetimes, hidden_tokens)
    return Request("", [], max_tokens, tools=searches, relay=relay)


def _require_plain_fields(api: str, body: Block, models: Collection[str]) -> None:
    if body["model"] not in models:
        asked = one_line(str(body["model"]), 80)
        raise Unmeterable(
            f'It asks for "{asked}", which is not the model of its role. Pass gateway.model.'
        )
    for name in sorted(body.keys() - _FIELDS[api]):
        if body[name] not in _PLAIN_VALUES.get(name, ()):
            field = one_line(f"{name}={body[name]!r}", 80)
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


def _read_tools(tools: list[Block]) -> tuple[list[Block], int]:
    """The web search tools, each given a limit, and the input tokens that built-in tools add."""
    searches, hidden_tokens = [], 0
    for tool in tools:
        kind = tool.get("type") or "custom"
        if kind.startswith("web_search_20"):
            uses = tool["max_uses"] = tool.get("max_uses") or DEFAULT_SEARCHES
            if type(uses) is not int or uses < 1:
                raise Unmeterable("The max_uses of its web search should be a whole number from 1.")
            searches.append(tool)
        elif kind.startswith(BUILT_IN_TOOLS):
            hidden_tokens += BUILT_IN_TOOL_TOKENS
        elif kind not in ("custom", "function"):
            raise Unmeterable(f'The server tool "{one_line(kind, 80)}" has no price. Leave it out.')
    return searches, hidden_tokens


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
