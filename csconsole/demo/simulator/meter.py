"""The simulated provider's own token counts and prompt cache. It shares no code with ours."""

import json
import math
from collections import OrderedDict
from dataclasses import dataclass
from hashlib import blake2b

from csconsole.demo.simulator.exchange import Json, blocks_of, file_in, pages_in

BLOCK_TOKENS = 4
IMAGE_TOKENS = 1600
PAGE_TOKENS = 3000
TOOLS_PREAMBLE_TOKENS = 350
SCHEMA_PREAMBLE_TOKENS = 150
SHORTEST_CACHED_TOKENS = 1024
CACHE_ENTRIES = 10_000
CACHE_SECONDS = {"5m": 300, "1h": 3600}


@dataclass(frozen=True)
class Prefix:
    """A request up to the end of one of its blocks."""

    digest: bytes
    tokens: int
    ttl: str | None  # Set when the block has a cache mark.


def tokens_in(value: object, bytes_per_token: float) -> int:
    return math.ceil(len(_bytes(value)) / bytes_per_token)


def prefixes_of(body: Json, bytes_per_token: float) -> list[Prefix]:
    """In the order that the API caches them: tools, system, messages. The last is the whole."""
    blocks = list(body.get("tools", []))
    tokens = TOOLS_PREAMBLE_TOKENS if blocks else 0
    if output := body.get("output_config", {}).get("format"):
        blocks.append({"format": output})
        tokens += SCHEMA_PREAMBLE_TOKENS
    blocks += blocks_of(body.get("system"))
    for message in body["messages"]:
        blocks += blocks_of(message["content"])

    digest = blake2b(_bytes(body["model"]), digest_size=16)
    prefixes = []
    for block in blocks:
        content = {key: value for key, value in block.items() if key != "cache_control"}
        counted = content.get("text", content)
        digest.update(_bytes(counted) + b"\0")
        if file := file_in(block):  # What a file costs does not follow from its size.
            tokens += IMAGE_TOKENS if block["type"] == "image" else PAGE_TOKENS * pages_in(file[1])
        else:
            tokens += BLOCK_TOKENS + tokens_in(counted, bytes_per_token)
        mark = block.get("cache_control")
        prefixes.append(Prefix(digest.digest(), tokens, mark.get("ttl", "5m") if mark else None))
    return prefixes


class PromptCache:
    def __init__(self) -> None:
        self._expiry: OrderedDict[bytes, float] = OrderedDict()

    def charge(self, prefixes: list[Prefix], now: float) -> dict[str, int]:
        """Splits a request's input into the ledger's four kinds, and stores its marked prefixes."""
        marked = [p for p in prefixes if p.ttl and p.tokens >= SHORTEST_CACHED_TOKENS]
        reach = marked[-1].tokens if marked else 0
        hits = (p for p in prefixes if p.tokens <= reach and self._expiry.get(p.digest, 0) > now)
        read = covered = max((hit.tokens for hit in hits), default=0)
        written = dict.fromkeys(CACHE_SECONDS, 0)
        for prefix in marked:
            ttl = "1h" if prefix.ttl == "1h" else "5m"
            written[ttl] += max(0, prefix.tokens - covered)
            covered = max(covered, prefix.tokens)
            self._expiry[prefix.digest] = now + CACHE_SECONDS[ttl]
            self._expiry.move_to_end(prefix.digest)
        while len(self._expiry) > CACHE_ENTRIES:
            self._expiry.popitem(last=False)
        return {
            "input_tokens": prefixes[-1].tokens - covered,
            "cache_read_tokens": read,
            "cache_write_tokens": written["5m"],
            "cache_write_1h_tokens": written["1h"],
        }


def _bytes(value: object) -> bytes:
    if not isinstance(value, str):
        value = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return value.encode(errors="replace")
