"""An agent's step as a golden case: its tools answer from a recording, and never run."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.config import Table
from csconsole.errors import BadInput
from csconsole.llm.messages import Block, Reply, ToolCall, blocks_of
from csconsole.llm.tools import LAST_TURN
from csconsole.text import one_line

NOT_RECORDED = "This tool has no result now. Go on with what you have."


class ToolResult(Table):
    """One call of the recording, as the file has it."""

    tool: str
    arguments: str = "{}"  # JSON
    result: str
    is_error: bool = False


@dataclass(frozen=True)
class Agent:
    tools: list[Block]
    max_turns: int
    recording: Sequence[ToolResult]

    @classmethod
    def read(cls, tools: str, max_turns: int, recording: Sequence[ToolResult]) -> "Agent":
        definitions = _json(tools, "tools")
        if not (isinstance(definitions, list) and all(map(_is_tool, definitions))):
            raise BadInput("tools should be a JSON list, with a name and an input_schema in each.")
        for each in recording:
            if each.tool not in (tool["name"] for tool in definitions):
                raise BadInput(f'tool_results has "{one_line(each.tool, 64)}", and tools has not.')
            _json(each.arguments, f'the arguments of "{each.tool}"')
        return cls(definitions, max_turns, recording)

    def after(self, history: list[Block], reply: Reply, turn: int) -> list[Block] | None:
        """The history for the next turn. None if this reply is the last."""
        if turn == self.max_turns or not wants_another_turn(reply):
            return None
        history = [*history, {"role": "assistant", "content": reply.content}]
        results = []
        for call in reply.tool_calls:
            text, failed = self._answer(call, _times_made(history, call))
            results.append(
                {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": failed}
            )
        if results and turn + 1 == self.max_turns:
            results.append({"type": "text", "text": LAST_TURN})
        return [*history, {"role": "user", "content": results}] if results else history

    def longest_turn(self, max_tokens: int) -> list[Block]:
        """A stand-in for planning: a full reply, and then the whole recording."""
        recorded = "".join(each.arguments + each.result for each in self.recording)
        return [
            {"role": "assistant", "content": "x" * max_tokens},
            {"role": "user", "content": recorded + NOT_RECORDED + LAST_TURN},
        ]

    def _answer(self, call: ToolCall, times_made: int) -> tuple[str, bool]:
        """No model words a search twice alike, so the nearest call answers, and says which."""
        recorded = [each for each in self.recording if each.tool == call.name]
        if same := [each for each in recorded if json.loads(each.arguments) == call.input]:
            found = same[min(times_made, len(same) - 1)]
            return found.result, found.is_error
        if not recorded:
            return NOT_RECORDED, True
        wanted = _trigrams(call.input)

        def likeness(each: ToolResult) -> float:
            theirs = _trigrams(json.loads(each.arguments))
            return len(wanted & theirs) / (len(wanted | theirs) or 1)

        found = max(recorded, key=likeness)
        return f"[This is the result for {found.arguments}.]\n{found.result}", found.is_error


def wants_another_turn(reply: Reply) -> bool:
    calls_tools = reply.stop_reason == "tool_use" and bool(reply.tool_calls)
    return calls_tools or reply.stop_reason == "pause_turn"


def recording_of(transcript: Sequence[Block]) -> list[dict[str, Any]]:
    """The `tool_results` of a case, from an attempt's stored messages."""
    calls, found = {}, []
    for block in (block for turn in transcript for block in blocks_of(turn["content"])):
        if block["type"] == "tool_use":
            calls[block["id"]] = block
        elif block["type"] == "tool_result":
            call = calls[block["tool_use_id"]]
            arguments = json.dumps(call["input"], ensure_ascii=False)
            result = {"result": block["content"], "is_error": block["is_error"] or None}
            found.append({"tool": call["name"], "arguments": arguments, **result})
    return found


def _times_made(history: Sequence[Block], call: ToolCall) -> int:
    """In earlier turns. A tool may have failed at first, and answered the same call later."""
    blocks = (block for turn in history[:-1] for block in turn["content"])
    same = ("tool_use", call.name, call.input)
    return sum((each["type"], each.get("name"), each.get("input")) == same for each in blocks)


def _trigrams(arguments: object) -> set[str]:
    text = json.dumps(arguments, ensure_ascii=False, sort_keys=True).casefold()
    return {text[at : at + 3] for at in range(len(text) - 2)}


def _is_tool(tool: object) -> bool:
    if not (isinstance(tool, dict) and isinstance(tool.get("name"), str)):
        return False
    if "type" not in tool:
        return isinstance(tool.get("input_schema"), dict) and "max_uses" not in tool
    # Of the tools that the provider runs, only a limited search has a known worst case.
    uses = tool.get("max_uses")
    return str(tool["type"]).startswith("web_search") and type(uses) is int and uses > 0


def _json(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{what} should be JSON: {one_line(str(error), 80)}.") from None
