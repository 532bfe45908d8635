"""The most that a call can use, known before it is made."""

import unicodedata

from csconsole.llm.messages import SHORTEST_RESPONSE, Block, Relay, Request, file_blocks, json_bytes
from csconsole.llm.prices import MILLION, Price
from csconsole.values.frozen import frozen
from csconsole.values.records import TEXT

# What the server adds around our text. Anthropic's tool preamble is some hundreds of tokens.
TEMPLATE_TOKENS = 64
TOOLS_TOKENS = 1024
SCHEMA_TOKENS = 512

# Anthropic calls the figure from count_tokens an estimate.
COUNT_MARGIN_PERCENT = 2
COUNT_MARGIN_TOKENS = 32

# Not a bound: what a search brings in cannot be known beforehand.
WEB_SEARCH_TOKENS = 15_000


@frozen
class WorstCase:
    tokens: int
    nanos: int


def worst_case(request: Request, price: Price, counted_input: int | None = None) -> WorstCase:
    """All of `max_tokens`, and all input at the dearest rate that the request can draw."""
    input_tokens = input_bound(request) if counted_input is None else with_margin(counted_input)
    searches = sum(tool.get("max_uses", 0) for tool in request.tools)
    input_tokens += searches * WEB_SEARCH_TOKENS

    marks = _cache_marks(request)
    output_tokens = max(request.max_tokens, SHORTEST_RESPONSE if price.is_chat else 0)
    millionths = max(
        output_tokens * rates.output
        + input_tokens
        * max(
            rates.input,
            rates.cache_read,
            rates.cache_write if marks or price.is_chat else 0,
            rates.cache_write_1h if "1h" in marks else 0,
        )
        for rates in price.tiers_up_to(input_tokens)
    )
    nanos = -(-millionths // MILLION) + searches * price.web_search_nanos + price.request_nanos
    return WorstCase(input_tokens + output_tokens, price.in_region(nanos, price.region))


def with_margin(counted: int) -> int:
    return counted + counted * COUNT_MARGIN_PERCENT // 100 + COUNT_MARGIN_TOKENS


def input_bound(request: Request) -> int:
    """No token is shorter than a byte, and the JSON around a block outweighs its framing."""
    if request.input_limit:
        return request.input_limit
    if relay := request.relay:
        return request.media_tokens or _relayed_bound(relay)  # That count is of the whole request.
    tokens = (
        TEMPLATE_TOKENS + _size([request.system or "", request.messages]) + request.media_tokens
    )
    for file in request.files:
        if file.media_type == TEXT:
            tokens += _size(file_blocks(file))
    if request.tools:
        tokens += TOOLS_TOKENS + _size(request.tools)
    if request.schema is not None:
        # Adapting a schema to the API adds keys to each of its objects.
        tokens += SCHEMA_TOKENS + 2 * _size(request.schema)
    return tokens


def _relayed_bound(relay: Relay) -> int:
    body = relay.body
    tokens = TEMPLATE_TOKENS + relay.hidden_tokens + _size(body)
    if body.get("tools") or body.get("functions"):
        tokens += TOOLS_TOKENS
    if body.keys() & {"output_config", "output_format", "response_format", "text"}:
        tokens += SCHEMA_TOKENS
    return tokens


def _size(value: object) -> int:
    """UTF-8 bytes, allowing for a tokenizer that spells out ligatures before it counts."""
    raw = json_bytes(value)
    if raw.isascii():
        return len(raw)
    return max(len(raw), len(unicodedata.normalize("NFKC", raw.decode()).encode()))


def _cache_marks(request: Request) -> set[str]:
    """The lifetimes that the request's cache marks ask for, or may once it is marked."""
    if request.relay:
        return set(request.relay.cache_lifetimes)
    blocks: list[Block] = list(request.tools)
    for content in (request.system, *(message["content"] for message in request.messages)):
        if isinstance(content, list):
            blocks += content
    marks = {mark.get("ttl", "5m") for block in blocks if (mark := block.get("cache_control"))}
    return marks | {"5m"} if request.may_be_marked else marks
