"""Binds a thinking block to everything that came before it, as the real API does."""

import json
from hashlib import blake2b

from csconsole.demo.simulator.exchange import Asked, Json, blocks_of


def sign(asked: Asked, thinking: str) -> str:
    """The signature of a thinking block that opens the reply to this request."""
    history = _opening(asked)
    for message in asked.messages:
        for block in blocks_of(message["content"]):
            history.update(_bytes(message["role"], block))
    return _signature(history, thinking)


def check_signatures(asked: Asked) -> None:
    """Raises ValueError if a thinking block, or anything before it, has been changed."""
    if len(asked.messages) == 1:
        return
    history = _opening(asked)
    for turn, message in enumerate(asked.messages):
        for index, block in enumerate(blocks_of(message["content"])):
            is_thinking = block["type"] == "thinking"
            if is_thinking and block.get("signature") != _signature(history, block["thinking"]):
                raise ValueError(
                    f"messages.{turn}.content.{index}: Invalid `signature` in `thinking` block"
                )
            history.update(_bytes(message["role"], block))


def _opening(asked: Asked) -> blake2b:
    history = blake2b(json.dumps(asked.system).encode(), digest_size=24)
    for tool in asked.tools:
        history.update(_bytes("tool", tool))
    return history


def _signature(history: blake2b, thinking: str) -> str:
    signed = history.copy()
    signed.update(thinking.encode(errors="replace"))
    return signed.hexdigest()


def _bytes(role: str, block: Json) -> bytes:
    """A cache mark may move from turn to turn, so it is no part of the history."""
    content = {key: value for key, value in block.items() if key != "cache_control"}
    return json.dumps([role, content], sort_keys=True).encode()
