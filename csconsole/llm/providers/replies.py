"""What holds for a reply on every API."""

import json
import re
from collections.abc import Iterator
from typing import Any

from csconsole.llm.failures import CallFailed, Cause
from csconsole.llm.messages import (
    CHAT_THINKING,
    Block,
    Reply,
    Request,
    Usage,
    blocks_of,
    json_bytes,
)
from csconsole.values.frozen import changed

# A server that reports fewer tokens than this is miscounting, since no context is so small.
SMALLEST_CONTEXT = 250
# A text has a token for each of its words, or else for each five characters. This errs far lower.
TOKENS_A_WORD = 0.8
CHARACTERS_A_WORD = 5

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(f"[{_CJK}]{{1,3}}|[^\\W_{_CJK}]+")
# Some chat templates open the tag themselves, so that the model only closes it.
_THINKING = re.compile(
    r"\s*<think>(.*?)(?:</think>|\Z)|(?!\s*[{\[])((?:(?!<think>).)*?)(?<![ `\"'])</think>",
    re.DOTALL,
)


def checked_reply(
    blocks: list[Block], stop_reason: str, usage: Usage | None, details: object
) -> Reply:
    """A reply that can be stored, and sent back."""
    # The API refuses an empty text block that is sent back to it.
    content = [block for block in blocks if block["type"] != "text" or block["text"]]
    content, details = json.loads(json_bytes([content, details]))
    reply = Reply(content, stop_reason, usage, details if isinstance(details, dict) else None)
    _ = reply.text, reply.tool_calls  # A malformed block must fail here, not in the caller.
    return reply


def tool_input(text: str) -> dict[str, Any]:
    """Arguments that were cut off or garbled are kept under a name that no tool accepts."""
    try:
        arguments = json.loads(text)
    except ValueError:
        arguments = None
    return arguments if isinstance(arguments, dict) else {"invalid JSON": text}


def as_answered(reply: Reply, request: Request) -> Reply:
    """For a model other than Claude. Its thinking is no answer, nor is one to half a prompt."""
    _require_whole_prompt(reply, request)
    content: list[Block] = []
    has_spoken = False
    for block in reply.content:
        if block["type"] == "text" and not has_spoken:
            text = block["text"]
            if "think>" in text and (thought := _THINKING.match(text)):
                thinking = {"type": CHAT_THINKING, "model": request.model, "id": "content"}
                content.append(thinking | {"thinking": thought[1] or thought[2] or ""})
                text = text[thought.end() :]
            if not text.strip():
                continue
            block, has_spoken = block | {"text": text.lstrip("\n") if content else text}, True
        content.append(block)
    return changed(reply, content=content)


def _require_whole_prompt(reply: Reply, request: Request) -> None:
    """Ollama cuts a prompt to its context without a word, and only its count shows it."""
    read = reply.usage.all_input_tokens if reply.usage else 0
    most = request.size / CHARACTERS_A_WORD * TOKENS_A_WORD
    if not SMALLEST_CONTEXT <= read < most:
        return
    text = " ".join(_texts(request))
    least = TOKENS_A_WORD * min(len(text) / CHARACTERS_A_WORD, len(_WORD.findall(text)))
    if read < least:
        failure = CallFailed(
            f"The server of {request.model} cut the prompt to fit its context size: it read "
            f"{read:,} tokens of at least {least:,.0f}. Raise that size (for Ollama, "
            "OLLAMA_CONTEXT_LENGTH), or send less.",
            Cause.BAD_REQUEST,
        )
        failure.usage, failure.request_id = reply.usage, reply.request_id
        raise failure


def _texts(request: Request) -> Iterator[str]:
    blocks = [*blocks_of(request.system or "")]
    for message in request.messages_with_files():
        for block in blocks_of(message["content"]):
            blocks += blocks_of(block["content"]) if block["type"] == "tool_result" else [block]
    return (block["text"] for block in blocks if block["type"] == "text")
