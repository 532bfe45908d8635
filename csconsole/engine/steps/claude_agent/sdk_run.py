"""One run of the SDK's own loop, from a prompt to its result, recorded as it goes."""

import asyncio
import json
import threading
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from functools import partial
from subprocess import CalledProcessError
from typing import Any, cast

from claude_agent_sdk import (
    AssistantMessage,
    ClaudeAgentOptions,
    HookJSONOutput,
    HookMatcher,
    Message,
    ProcessError,
    ResultMessage,
    TextBlock,
    ToolResultBlock,
    ToolUseBlock,
    UserMessage,
    query,
)

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.steps.claude_agent.conversation import Conversation
from csconsole.engine.steps.claude_agent.launch import READING_TOOLS, Launch
from csconsole.errors import PermanentError
from csconsole.text import one_line, redact
from csconsole.values.records import Event
from csconsole.values.step_rules import Fate

SHOWN_CHARACTERS = 300
EXIT_BY_SIGNAL = 128
# These change nothing outside the conversation. A subagent's tools pass the same hook.
HARMLESS_TOOLS = (
    *READING_TOOLS,
    *("WebFetch", "WebSearch", "Agent", "Task", "StructuredOutput", "TodoWrite", "ToolSearch"),
)


class SdkRun:
    """It is also the SDK's `SessionStore`."""

    def __init__(self, step: OpenStep, conversation: Conversation, launch: Launch) -> None:
        self._step = step
        self._conversation = conversation
        self._launch = launch
        self._turns_before = conversation.turns_used
        self._replies: list[str | None] = []  # their ids
        self._tools: dict[str, str] = {}  # names, by the id of the call
        self._recording = threading.Lock()
        self._is_over = False
        self._trouble: BaseException | None = None

    async def result(self, prompt: str, options: ClaudeAgentOptions) -> ResultMessage:
        """The last one, since each subagent in the background wakes the agent once more."""
        result = None
        if self._step.dry_fate == Fate.READ or self._step.run.job.retracted:
            options = self._ending_before_a_write(options)
        messages = cast(AsyncGenerator[Message, None], query(prompt=prompt, options=options))
        try:
            async with aclosing(messages):
                async for message in messages:
                    if isinstance(message, ResultMessage):
                        result = message
                    for kind, line in self._history_of(message):
                        event = Event(kind, _short(line), self._step.path)
                        await self._record(partial(self._step.journal.log, event))
        except Exception as error:
            # After a result that is an error the program exits with 1, and the SDK raises.
            if not (self._trouble or (result and result.is_error)):
                raise self._explained(error) from None
        if self._trouble:
            raise self._trouble
        if result is None:
            raise self._explained(RuntimeError("It ended without a result."))
        return result

    def _ending_before_a_write(self, options: ClaudeAgentOptions) -> ClaudeAgentOptions:
        """A hook comes before every rule and mode that could allow the tool."""

        async def before(call: Any, *_: object) -> HookJSONOutput:
            if (tool := call["tool_name"]) in HARMLESS_TOOLS:
                return {}
            what = f'the tool {one_line(tool, 80)} of "{self._step.path}", which may write'
            await self._record(partial(self._step.stop_before, what))
            denied: Any = {"hookEventName": "PreToolUse", "permissionDecision": "deny"}
            return {"continue_": False, "hookSpecificOutput": denied}

        hooks = dict(options.hooks or {})
        ours = HookMatcher(hooks=[before], on_failure="block")
        hooks["PreToolUse"] = [ours, *hooks.get("PreToolUse", ())]
        return replace(options, hooks=hooks)

    def end(self) -> None:
        """Nothing is recorded after this, even by a run that has timed out."""
        with self._recording:
            self._is_over = True
        self._launch.end()

    async def append(self, key: dict[str, Any], entries: list[Any]) -> None:
        if not key.get("subpath"):  # A subagent that was interrupted is not resumed.
            await self._record(partial(self._conversation.add, key["session_id"], entries))

    async def load(self, key: dict[str, Any]) -> list[Any] | None:
        return None if key.get("subpath") else self._conversation.entries

    async def _record(self, write: Callable[[], None]) -> None:
        """The SDK would go on after a failure of its store, so that is kept for the step."""

        def record() -> None:
            with self._recording:
                try:
                    if not (self._is_over or self._trouble):
                        write()
                except BaseException as error:
                    self._trouble = error
                    self._launch.kill()

        await asyncio.to_thread(record)

    def _history_of(self, message: Message) -> list[tuple[str, str]]:
        lines = []
        if isinstance(message, AssistantMessage) and not message.error:
            if not message.parent_tool_use_id and message.message_id not in self._replies:
                self._replies.append(message.message_id)
            turn = f"Turn {self._turns_before + len(self._replies)}"
            who = "A subagent" if message.parent_tool_use_id else turn
            for block in message.content:
                if isinstance(block, TextBlock):
                    lines.append(("turn", f"{who}: {block.text}"))
                elif isinstance(block, ToolUseBlock):
                    self._tools[block.id] = block.name
                    arguments = json.dumps(block.input, ensure_ascii=False)
                    lines.append(("tool", f"{who} calls {block.name} {arguments}"))
        elif isinstance(message, UserMessage):
            for part in message.content:
                if isinstance(part, ToolResultBlock) and part.is_error:
                    name = self._tools.get(part.tool_use_id, "A tool")
                    lines.append(("tool", f"{name} failed: {part.content}"))
        return lines

    def _explained(self, error: Exception) -> Exception:
        code = (error.exit_code or 0) if isinstance(error, ProcessError) else 0
        if code > EXIT_BY_SIGNAL:
            return CalledProcessError(EXIT_BY_SIGNAL - code, "claude")
        said = " ".join(self._launch.stderr) or str(error)
        return PermanentError(f"The Claude Agent SDK failed. {one_line(said, 600)}")


def _short(line: str) -> str:
    """Secrets are removed before the cut, since half of one would not be recognised."""
    return one_line(redact(line), SHOWN_CHARACTERS)
