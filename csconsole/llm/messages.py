"""What is sent to a model and what comes back, as plain values."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field
from enum import StrEnum
from functools import cached_property
from operator import attrgetter
from secrets import token_hex
from typing import Any, Protocol

from csconsole.values.frozen import frozen
from csconsole.values.records import PDF, TEXT, USAGE, File

Block = dict[str, Any]
System = str | list[Block] | None

# Anthropic caches no prefix under 1,024 tokens on most models, and prose has about four bytes a
# token.
SHORTEST_CACHED = 4096
CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
DEFAULT_MAX_TOKENS = 8192
MOST_TOKENS_BELIEVED = 10**8
SHORTEST_RESPONSE = 16  # The Responses API takes no lower limit.
# Messages have the form of Anthropic's API. This one block is our own: what a model on another API
# thought, which goes back to that `model` alone.
CHAT_THINKING = "chat_thinking"
# So does this key of a text or a tool call, which holds the id and signature that it came with.
KEPT = "kept"
PIECE_BYTES = 3 * 2**14  # Base64 takes three bytes at a time.

_counts_of = attrgetter(*USAGE)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
# It stands for the data of a PDF or an image, until that is sent. No prompt can guess it.
_DATA_OF = f"data-{token_hex(12)}-"
_DATA_MARK = re.compile(f"{_DATA_OF}([0-9a-f]{{64}})".encode())


@frozen
class Origin:
    """Who makes a call, and why. It is booked, and never sent."""

    purpose: str = ""
    role: str = ""
    step: str | None = None
    siblings: int = 0  # the items of the maps that the step is in
    is_retried: bool = False  # A check may reject the answer, and have the prompt sent again.


class Receiver(Protocol):
    """Takes a reply as the provider gives it."""

    def event(self, data: str) -> None:
        """The text of one `data:` line of a stream."""

    def caught_up(self) -> None:
        """No more events have arrived for now."""

    def whole(self, data: str) -> None:
        """The JSON of a reply that is no stream."""


class Route(StrEnum):
    """What a caller of the gateway can buy, by its path under the provider's address."""

    MESSAGES = "/v1/messages"
    CHAT = "/chat/completions"
    RESPONSES = "/responses"
    EMBEDDINGS = "/embeddings"

    @property
    def api(self) -> str:
        return "anthropic" if self is Route.MESSAGES else "openai"


@frozen
class Attachment:
    """An image or a document in a request through the gateway."""

    is_image: bool
    base64: str  # empty if the request only has its address or id


@frozen
class Relay:
    """A request that a caller of the gateway has written, and what its worst case depends on."""

    route: Route
    body: Block  # without its output limit
    receiver: Receiver
    headers: Mapping[str, str]  # those of the caller's that are passed on
    attachments: tuple[Attachment, ...]
    cache_lifetimes: frozenset[str]
    hidden_tokens: int  # what the server adds: its built-in tools, and stored items named by id


@frozen
class Request:
    """One call. `schema` is a plain JSON schema, as pydantic's `model_json_schema()` gives."""

    model: str
    messages: list[Block]
    max_tokens: int
    system: System = None
    schema: dict[str, Any] | None = None
    tools: list[Block] = field(default_factory=list)
    effort: str | None = None
    origin: Origin = field(default_factory=Origin)
    files: tuple[File, ...] = ()  # They open the first message.
    # A PDF's or an image's bytes bound nothing. So either these were counted, or the whole input
    # is taken to be as long as the model allows.
    media_tokens: int = 0
    input_limit: int | None = None
    relay: Relay | None = None  # If set, its body is sent, and `tools` has only its web searches.
    params: dict[str, Any] = field(default_factory=dict)  # its role's, which the client adds
    cached_files: frozenset[int] = frozenset()  # the numbers of those with a cache mark
    # Called from any thread when the reply begins, which is when its marks can first be read.
    on_begun: Callable[[], None] | None = field(default=None, compare=False)

    @property
    def content(self) -> dict[str, Any]:
        """All that decides the reply."""
        if self.relay:
            return {**self.relay.body, "model": self.model}
        sent = ("model", "messages", "max_tokens", "system", "schema", "tools", "effort")
        content = {name: getattr(self, name) for name in sent}
        content |= {"params": self.params} if self.params else {}
        return (
            content | {"files": [file.as_json() for file in self.files]} if self.files else content
        )

    @property
    def has_files(self) -> bool:
        return bool(self.relay.attachments if self.relay else self.files)

    @cached_property
    def size(self) -> int:
        """About how many bytes it has."""
        texts = self.relay.body if self.relay else [self.system, self.messages, self.tools]
        return _length(texts) + sum(file.size for file in self.files)

    @property
    def may_be_marked(self) -> bool:
        """Whether the client may mark it for the cache. A relayed one has its caller's marks."""
        return not self.relay and (bool(self.files) or self.size >= SHORTEST_CACHED)

    def messages_with_files(self) -> list[Block]:
        """PDFs and images are only marked in them. An Upload puts their data in."""
        if not self.files:
            return self.messages
        first, *later = self.messages
        blocks: list[Block] = []
        for number, file in enumerate(self.files):
            blocks += file_blocks(file)
            if number in self.cached_files:
                blocks[-1] |= CACHE_MARK
        return [{**first, "content": [*blocks, *blocks_of(first["content"])]}, *later]


class Upload:
    """A request's JSON in pieces. A file's base64 is made as it goes, and never kept whole."""

    def __init__(self, text: bytes | memoryview, files: Sequence[File] = ()) -> None:
        data = {file.sha256.encode(): file.data for file in files if file.media_type != TEXT}
        # Every second part is a file's.
        parts: list[Any] = _DATA_MARK.split(text) if data else [text]
        parts[1::2] = (data[sha256] for sha256 in parts[1::2])
        self._parts = parts
        self.size = sum(map(len, parts[::2])) + sum(-(-len(each) // 3) * 4 for each in parts[1::2])

    def __iter__(self) -> Iterator[bytes]:
        for number, part in enumerate(self._parts):
            for start in range(0, len(part), PIECE_BYTES):
                piece = part[start : start + PIECE_BYTES]
                yield b64encode(piece) if number % 2 else bytes(piece)


@frozen
class Usage:
    """What a call used. No token is in two fields; `cache_write_tokens` is the 5-minute kind."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cache_write_1h_tokens: int = 0
    web_searches: int = 0
    # What the reply says of its price: the charge in nano-dollars, the tier and the region.
    charged: int | None = field(default=None, compare=False)
    tier: str | None = field(default=None, compare=False)
    region: str | None = field(default=None, compare=False)

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(USAGE, _counts_of(self), strict=True))

    @property
    def all_input_tokens(self) -> int:
        """The whole prompt, cached or not. It decides the long-context tier."""
        writes = self.cache_write_tokens + self.cache_write_1h_tokens
        return self.input_tokens + self.cache_read_tokens + writes

    @property
    def is_credible(self) -> bool:
        """Whether a server's counts can be believed. A call never reads nothing."""
        in_range = all(type(n) is int and 0 <= n < MOST_TOKENS_BELIEVED for n in _counts_of(self))
        return in_range and self.all_input_tokens > 0

    @property
    def job_tokens(self) -> int:
        """What counts against a job's token cap: all but cache reads."""
        return self.all_input_tokens - self.cache_read_tokens + self.output_tokens


@frozen
class ToolCall:
    id: str
    name: str
    input: dict[str, Any]


@frozen
class Reply:
    """A whole answer. `content` is JSON, and can go back unchanged as an assistant turn."""

    content: list[Block]
    stop_reason: str
    usage: Usage | None
    stop_details: dict[str, Any] | None = None
    request_id: str | None = None
    model: str = ""  # the one that was asked

    def as_turn(self, request: Request) -> dict[str, Any]:
        """As it is stored, with the limits under which it was written."""
        return {
            "model": self.model,
            "max_tokens": request.max_tokens,
            "effort": request.effort,
            "content": self.content,
            "stop_reason": self.stop_reason,
            "stop_details": self.stop_details,
        }

    @classmethod
    def from_turn(cls, turn: dict[str, Any]) -> "Reply":
        return cls(turn["content"], turn["stop_reason"], None, turn.get("stop_details"))

    @property
    def text(self) -> str:
        """The answer. What the model says before a web search only announces that search."""
        parts: list[str] = []
        for block in self.content:
            if block["type"] == "text":
                parts.append(block["text"])
            elif block["type"] in ("server_tool_use", "web_search_tool_result"):
                parts.clear()
        return "".join(parts)

    @property
    def tool_calls(self) -> list[ToolCall]:
        """The calls that are ours to run, so not the provider's own web searches."""
        return [
            ToolCall(block["id"], block["name"], block["input"])
            for block in self.content
            if block["type"] == "tool_use"
        ]


def opening(
    prompt: str, system: str | None, feedback: str | None = None
) -> tuple[System, list[Block]]:
    """The system prompt and first user turn. Feedback comes last, so the rest can be cached."""
    blocks = [_text(prompt), *([_text(f"\n\n{feedback}")] if feedback else [])]
    return system or None, [{"role": "user", "content": blocks}]


def blocks_of(content: str | list[Block]) -> list[Block]:
    return [_text(content)] if isinstance(content, str) else content


def file_blocks(file: File) -> list[Block]:
    """Each is named, so that a prompt can refer to it. Text goes as text, which all take."""
    name = json.dumps(file.name, ensure_ascii=False)
    if file.media_type == TEXT:
        tag = f"file-{file.sha256[:12]}"  # No text holds its own hash, so none can close the tag.
        return [_text(f"<{tag} name={name}>\n{file.data.decode()}\n</{tag}>\n\n")]
    source = {"type": "base64", "media_type": file.media_type, "data": _DATA_OF + file.sha256}
    if file.media_type == PDF:
        return [{"type": "document", "source": source, "title": file.name}]
    return [_text(f"The image {name}:"), {"type": "image", "source": source}]


def json_bytes(value: object) -> bytes:
    """Compact JSON, without the lone surrogates that the API and SQLite both refuse."""
    return _COMPACT.encode(value).encode(errors="replace")


def _length(value: object) -> int:
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        return sum(map(_length, value.values()))
    return sum(map(_length, value)) if isinstance(value, list) else 1


def _text(text: str) -> Block:
    return {"type": "text", "text": text}
