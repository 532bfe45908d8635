"""The SDK's conversation, kept among the step's turns so that another run can resume it."""

from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.judge import verdicts
from csconsole.text import data_without_secrets

Json = dict[str, Any]

REJECTIONS = "rejections"  # the reasons so far, and how many entries there were at the last
PROMPT = "prompt"  # as the conversation began
# A subagent is not resumed, but with the same prompt it gets its stored replies for nothing.
INTERRUPTED = (
    "You were interrupted. Go on from where you stopped. "
    "If a subagent had not finished, start it again with exactly the same prompt."
)
_SHOWN_BLOCKS = ("text", "tool_use", "tool_result")


class Conversation:
    """`entries` are the lines of the SDK's transcript. Only its messages are understood here."""

    def __init__(self, step: OpenStep) -> None:
        self._step = step
        self._parts = 0
        self._id: str | None = None
        self.entries: list[Json] = []
        while part := step.turns.get(_slot(self._parts)):
            self._take(part)
        carried = step.turns.get(REJECTIONS, {})
        self.rejections: list[list[str]] = carried.get("reasons", [])
        self._attempt_starts_at: int = carried.get("entries", 0)

    @property
    def session_id(self) -> str | None:
        """None while there is nothing to resume."""
        return self._id if _messages(self.entries) else None

    @property
    def turns_used(self) -> int:
        """In this attempt, over all its runs. A reply has an entry for each of its blocks."""
        messages = _messages(self.entries[self._attempt_starts_at :])
        return len({each.get("id") for each in messages if each["role"] == "assistant"})

    @property
    def transcript(self) -> list[Json]:
        return [
            {"role": message["role"], "content": _shown(message["content"])}
            for message in _messages(self.entries)[1:]
        ]

    def begin(self, prompt: str, *more: object) -> str:
        """Returns the prompt that the answer is to. One that is resumed keeps its first."""
        step = self._step
        if self.session_id:
            step.keeps_version = True
        else:
            step.stamp(prompt, *more)
            step.keep_turn(PROMPT, data_without_secrets(prompt))
        return step.turns.get(PROMPT) or prompt

    def next_prompt(self, prompt: str) -> str:
        feedback = verdicts.feedback(self.rejections)
        if not self.session_id:
            return f"{prompt}\n\n{feedback}" if feedback else prompt
        has_begun = _messages(self.entries[self._attempt_starts_at :])
        return feedback if feedback and not has_begun else INTERRUPTED

    def add(self, session_id: str, entries: list[Any]) -> None:
        part = {"id": session_id, "entries": data_without_secrets(entries, numbers=False)}
        self._step.keep_turn(_slot(self._parts), part)
        self._take(part)

    def after_rejection(self, reasons: list[str]) -> Json:
        """The turns from which the next attempt starts."""
        return {
            _slot(0): {"id": self._id, "entries": self.entries},
            PROMPT: self._step.turns.get(PROMPT),
            REJECTIONS: {"reasons": [*self.rejections, reasons], "entries": len(self.entries)},
        }

    def _take(self, part: Json) -> None:
        if part["id"] != self._id:  # The session before it had not got as far as a message.
            self._id, self.entries = part["id"], []
        self.entries += part["entries"]
        self._parts += 1


def _slot(number: int) -> str:
    return f"session {number}"


def _messages(entries: list[Json]) -> list[Json]:
    """Without those that the SDK makes up itself, such as an API's error."""
    return [
        entry["message"]
        for entry in entries
        if entry.get("type") in ("user", "assistant")
        and not entry.get("isMeta")
        and entry["message"].get("model") != "<synthetic>"
    ]


def _shown(content: str | list[Json]) -> str | list[Json]:
    if isinstance(content, str):
        return content
    return [block for block in content if block["type"] in _SHOWN_BLOCKS]
