"""Reads a reply in which the model has searched the web."""

import re
from collections.abc import Sequence

from csconsole.llm.messages import Block

_SEARCH, _RESULT = "server_tool_use", "web_search_tool_result"
# A sentence such as "Now let me look up Spain.", in English or Serbian.
_ANNOUNCEMENT = re.compile(
    r"^\s*searching\b|\b(?:let me|let's|i['’]ll|i will|i need to|i should|i['’]m going to"
    r"|still (?:looking|searching)|potražiću|pretražiću|proveriću|hajde da"
    r"|потражићу|претражићу|проверићу|хајде да)\b",
    re.IGNORECASE,
)
_SENTENCE_START = re.compile(r"(?<=[.!?]\s)|(?<=\n)")


def whole_answer(parts: Sequence[Sequence[Block]]) -> str:
    """All that the model says from its first search on, except where it announces the next.

    A turn has several parts if the provider has paused it.
    """
    stretches: list[str] = []
    for content in parts:
        stretches.append("")
        for block in content:
            if block["type"] == "text":
                stretches[-1] += block["text"]
            elif block["type"] == _SEARCH:
                stretches.append("")
    answer = ""
    for text in (*map(_without_announcements, stretches[1:-1]), stretches[-1]):
        needs_a_gap = answer[-1:].strip() and text[:1].strip()
        answer += f" {text}" if needs_a_gap else text
    return answer


def _without_announcements(text: str) -> str:
    sentences = _SENTENCE_START.split(text)
    while sentences and (not sentences[-1].strip() or _ANNOUNCEMENT.search(sentences[-1])):
        sentences.pop()
        text = "".join(sentences)
    return text


def failure_of_all(content: Sequence[Block]) -> str | None:
    """What went wrong, if the model searched and no search worked. The API calls that a success."""
    results = [block["content"] for block in content if block["type"] == _RESULT]
    if not results or not all(isinstance(result, dict) for result in results):
        return None
    codes = dict.fromkeys(str(result.get("error_code")) for result in results)
    return f"Every web search failed ({', '.join(codes)})."
