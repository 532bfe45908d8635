"""What the simulated provider is asked, what it answers, and what it writes in its ledger."""

import re
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

# How much of an Answer's `thinking_tokens` is used at each `output_config.effort`.
THINKING_SHARE = {"low": 0.125, "medium": 0.5, "high": 1, "xhigh": 2, "max": 4}
CITATIONS_WITH_SCHEMA = "Citations cannot be used together with output_config.format"
MOST_PAGES = 100
# Each media type's kind of block, and bytes near the start of such a file.
_FILE_TYPES = {
    "application/pdf": ("document", b"%PDF-"),
    "image/png": ("image", b"PNG"),
    "image/jpeg": ("image", b"\xff\xd8"),
    "image/gif": ("image", b"GIF8"),
    "image/webp": ("image", b"WEBP"),
}


@dataclass(frozen=True)
class Envelope:
    """What travels in the headers of a request and its reply."""

    api_key: str
    workspace_id: str | None
    request_id: str
    host: str = ""
    query: str = ""
    batch_id: str | None = None  # For a request inside a batch.


@dataclass(frozen=True)
class Asked:
    """A request. `prompt` is all the user's text, feedback included, but no tool result."""

    model: str
    prompt: str
    system: str = ""
    messages: list[Json] = field(default_factory=list)
    schema: Json | None = None
    tools: list[Json] = field(default_factory=list)
    max_tokens: int = 0
    effort: str | None = None
    stream: bool = False

    @property
    def files(self) -> list[tuple[str, bytes]]:
        """The media type and bytes of every PDF and image."""
        blocks = (block for message in self.messages for block in blocks_of(message["content"]))
        return [file for block in blocks if (file := file_in(block))]

    @property
    def tool_results(self) -> list[str]:
        """The text of every tool result so far, oldest first."""
        return [
            text_of(block.get("content"))
            for message in self.messages
            for block in blocks_of(message["content"])
            if block["type"] == "tool_result"
        ]


@dataclass(frozen=True)
class Answer:
    """A reply. Without a `stop_reason` it gets the one that fits."""

    text: str = ""
    tool_calls: Sequence[tuple[str, Json]] = ()  # Each is a tool's name and its arguments.
    stop_reason: str | None = None
    seconds: float = 0  # Spread over the stream.
    use_all_tokens: bool = False  # Bills all of max_tokens, as long thinking does.
    web_searches: int = 0  # Held to the request's max_uses.
    tokens_per_search: int = 3000
    thinking: str = ""
    reports_usage: bool = True
    thinking_tokens: int = 0  # Hidden, and taken from max_tokens first. Effort scales them.
    thinking_seconds: float = 0  # Hidden thinking, during which a stream has only pings.
    search_error: str | None = None  # The code with which every search fails.
    narration: str = ""  # Said before each web search.
    refusal_category: str | None = None  # With the next, the `stop_details` of a refusal.
    refusal_explanation: str | None = None


@dataclass(frozen=True)
class Entry:
    """One request to /v1/messages. `outcome` is its stop reason, or the name of its fault."""

    time: float
    model: str
    prompt: str
    outcome: str
    billed: bool
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    web_searches: int = 0
    request_id: str = ""
    batch_id: str | None = None  # Its tokens cost half if it has one.


def blocks_of(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None) -> str:
    return "".join(block["text"] for block in blocks_of(content) if block["type"] == "text")


def file_in(block: Json) -> tuple[str, bytes] | None:
    if block.get("type") in ("image", "document") and block["source"]["type"] == "base64":
        return block["source"]["media_type"], b64decode(block["source"]["data"], validate=True)
    return None


def pages_in(pdf: bytes) -> int:
    """A compressed PDF hides its pages from this, and counts as one."""
    return len(re.findall(rb"/Type\s*/Page\b", pdf)) or 1


def _check_files(blocks: list[Json]) -> None:
    pages = 0
    for block in blocks:
        if file := file_in(block):
            media_type, data = file
            kind, mark = _FILE_TYPES.get(media_type, ("", b""))
            if kind != block["type"] or mark not in data[:1024]:
                raise ValueError(f"messages: the {block['type']} is not of the type {media_type}")
            pages += pages_in(data) if kind == "document" else 0
    if pages > MOST_PAGES:
        raise ValueError(f"messages: A maximum of {MOST_PAGES} PDF pages may be provided")


def read_request(body: Json) -> Asked:
    """Raises ValueError for the mistakes that the real API answers with a 400."""
    messages = body["messages"]
    if not messages:
        raise ValueError("messages: at least one message is required")
    unanswered: set[str] = set()
    for message in messages:
        blocks = blocks_of(message["content"])
        if not blocks or any(block["type"] == "text" and not block["text"] for block in blocks):
            raise ValueError("messages: text content blocks must be non-empty")
        if unanswered != {b["tool_use_id"] for b in blocks if b["type"] == "tool_result"}:
            raise ValueError("messages: each tool_use needs its tool_result in the next message")
        unanswered = {block["id"] for block in blocks if block["type"] == "tool_use"}
    schema = body.get("output_config", {}).get("format", {}).get("schema")
    if schema and schema.get("type") == "object" and schema.get("additionalProperties", True):
        raise ValueError("output_config.format.schema: additionalProperties must be false")
    blocks = [block for message in messages for block in blocks_of(message["content"])]
    _check_files(blocks)
    if schema and any(_wants_citations(block) for block in blocks):
        raise ValueError(CITATIONS_WITH_SCHEMA)
    effort = body.get("output_config", {}).get("effort")
    if effort is not None and effort not in THINKING_SHARE:
        raise ValueError(f"output_config.effort: must be one of {', '.join(THINKING_SHARE)}")
    said = (text_of(message["content"]) for message in messages if message["role"] == "user")
    return Asked(
        model=body["model"],
        prompt="\n\n".join(filter(None, said)),
        system=text_of(body.get("system")),
        messages=messages,
        schema=schema,
        tools=body.get("tools", []),
        max_tokens=body.get("max_tokens", 0),
        effort=effort,
        stream=bool(body.get("stream")),
    )


def _wants_citations(block: Json) -> bool:
    is_source = block["type"] in ("document", "search_result")
    return is_source and bool((block.get("citations") or {}).get("enabled"))
