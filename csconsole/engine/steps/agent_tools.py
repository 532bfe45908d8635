"""The tools of an agent for one run of its step: its servers, and each call that it makes.

An irreversible call is stored as a `once` of its own. Its path is `AGENT/TOOL[DIGEST]`, with a
digest of the arguments, so the same call finds the same step in any conversation. The step's
`shown` has the arguments, and the conversation that made it.
"""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn, TypeVar

from pydantic_core import to_jsonable_python

from csconsole.engine.execution.attempt import OpenStep, failure_of
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.execution.journal import EndRun
from csconsole.engine.steps.once import once
from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.llm.mcp_server import McpServer
from csconsole.llm.messages import Block, ToolCall
from csconsole.llm.tools import (
    KEY_PARAMETER,
    OfferedTool,
    ServerFailed,
    Tool,
    Toolbox,
    ToolFailed,
    for_the_model,
)
from csconsole.system import awaiting
from csconsole.system.awaiting import carried_out
from csconsole.text import data_without_secrets, describe, one_line
from csconsole.values.records import Attempt, Step
from csconsole.values.states import Reason, StepKind, StepMark, StepState

T = TypeVar("T")


@contextmanager
def agent_tools(
    context: ExecutionContext, step: OpenStep, tools: Sequence[Tool], conversation: float | None
) -> Iterator["AgentTools"]:
    """`conversation` is when the stored one began, if there is one. Servers end with the block."""
    with ExitStack() as servers:
        yield AgentTools(context, step, list(tools), conversation, servers)
    pass_calls(step)


class AgentTools:
    def __init__(
        self,
        context: ExecutionContext,
        step: OpenStep,
        tools: list[Tool],
        conversation: float | None,
        servers: ExitStack,
    ) -> None:
        self._context = context
        self._step = step
        self._toolbox = Toolbox(tool for tool in tools if not isinstance(tool, McpServer))
        self._irreversible = IrreversibleCalls(context, step)
        with_find = {name for name, tool in self._toolbox.offered.items() if tool.find}
        self._irreversible.hold_if_in_doubt(conversation, with_find)
        for server in tools:
            if isinstance(server, McpServer):
                for tool in self._connect(server, servers):
                    self._toolbox.add(tool)
        self.definitions = self._toolbox.definitions

    def call(self, call: ToolCall, opening: dict[str, Any]) -> tuple[str, bool]:
        """The text for the model, and whether it tells of an error."""
        self._step.journal.admit()
        tool = self._toolbox.offered.get(call.name)
        step = self._irreversible.step_for(call, opening["tools"])
        if not step.done:
            if not (tool and tool.irreversible):
                return self._timed(partial(self._toolbox.call, call.name, call.input))
            try:
                arguments = self._timed(partial(tool.prepare, call.input))
                self._irreversible.make(step, call, tool, arguments, opening["began"])
            except ToolFailed as failure:
                # An edited tool may refuse the arguments that it was begun with.
                if step.row.state == StepState.ACTING:
                    step.hold_in_doubt()
                return for_the_model(str(failure), is_error=True)
        return for_the_model("Done." if step.result is None else step.result, is_error=False)

    def _connect(self, server: McpServer, servers: ExitStack) -> list[OfferedTool]:
        from csconsole.llm.mcp.connection import Connection

        self._step.journal.admit()
        connection = Connection(server)
        servers.callback(connection.close)
        # Any of the step's code may hang for good, and then this thread never leaves the block.
        servers.enter_context(awaiting.at_timeout(connection.close))

        def failed(error: BaseException) -> NoReturn:
            if isinstance(error, BadInput):  # a wrong call, which `optional` does not excuse
                raise error
            if isinstance(error, TimeoutError):
                error = TransientError(f"The {server} did not answer: {error}.")
            self._failed(error)

        return self._context.timed(connection.open, self._step, on_error=failed)

    def _timed(self, fn: Callable[[], T]) -> T:
        return self._context.timed(fn, self._step, on_error=self._failed)

    def _failed(self, error: BaseException) -> NoReturn:
        if isinstance(error, ToolFailed):
            raise error
        if isinstance(error, ServerFailed):
            error = (PermanentError if error.is_permanent else TransientError)(str(error))
        self._step.fail_with(error)


def begun_calls(agent: OpenStep) -> list[Step]:
    """The calls that earlier runs of this step have made, or may have."""
    if not (run := agent.run).stored:
        return []
    below = (run.stored[path] for path in run.actions.under(f"{agent.path}/"))
    return [step for step in below if _about(step).get("agent") == agent.path]


def pass_calls(agent: OpenStep) -> None:
    """An agent that is done has skipped none of its calls."""
    for step in begun_calls(agent):
        agent.run.visit(step.path)


class IrreversibleCalls:
    def __init__(self, context: ExecutionContext, agent: OpenStep) -> None:
        self._context = context
        self._agent = agent
        self._begun = begun_calls(agent)
        self._opened: dict[str, _CallStep] = {}
        for step in self._begun:  # These are not renamed: `_hold_if_redone` answers for them.
            agent.run.actions.visit(step.path)

    def hold_if_in_doubt(self, conversation: float | None, tools_with_find: set[str]) -> None:
        """A call that no `find` will settle holds the job, even if its server or tool is gone."""
        for step in self._begun:
            about = _about(step)
            is_findable = about["conversation"] == conversation and about["tool"] in tools_with_find
            if step.state == StepState.ACTING and not is_findable:
                self.step_at(step.path).hold_in_doubt()

    def step_for(self, call: ToolCall, definitions: list[Block]) -> "_CallStep":
        schema = next((d.get("input_schema") for d in definitions if d["name"] == call.name), None)
        return self.step_at(f"{self._agent.path}/{call.name}[{_digest(call.input, schema or {})}]")

    def step_at(self, path: str) -> "_CallStep":
        if path not in self._opened:
            stored = self._agent.run.stored.get(path) or Step(path, StepKind.ONCE, time.time())
            self._opened[path] = _CallStep(self._agent, stored)
        return self._opened[path]

    def make(
        self,
        step: "_CallStep",
        call: ToolCall,
        tool: OfferedTool,
        arguments: dict[str, Any],
        conversation: float,
    ) -> Any:
        """The call's result. Raises ToolFailed if it is known not to have happened."""
        if step.row.state == StepState.FAILED:
            step.end_with(EndRun(failure_of(step.row)))
        about = {"agent": self._agent.path, "tool": call.name}
        shown = {**about, "arguments": data_without_secrets(call.input), "conversation": None}
        self._hold_if_redone(step, json.dumps(shown), conversation)
        step.row.shown = json.dumps({**shown, "conversation": conversation})

        def act(key: str) -> Any:
            given = {**arguments, KEY_PARAMETER: key} if tool.takes_key else arguments
            try:
                return _stored_form(carried_out(tool.run(**given), call.name))
            except ServerFailed as failure:
                raise ConnectionError(str(failure)) from None
            except ToolFailed as failure:  # MCP cannot say that nothing happened.
                raise RuntimeError(f"The server answered with an error: {failure}") from None

        step.journal.worker.progress(step.path)
        return once(self._context, act, _finder(tool, arguments), step)

    def _hold_if_redone(self, step: "_CallStep", shown: str, conversation: float) -> None:
        """A model that starts afresh does not know what it did, and may do it in other words."""
        earlier = [each for each in self._begun if _about(each)["conversation"] != conversation]
        was_allowed = _about(step.row).get("conversation") == conversation
        if not earlier or was_allowed or step.row.reason == StepMark.WAIVED:
            return
        step.save(shown=shown, reason=StepMark.SKIPPED)  # A release makes it `waived`.
        self._agent.quarantine(
            Reason.CODE_CHANGED,
            f'The redone step "{self._agent.path}" wants to call {_in_words(step.row)}, but it '
            f"called {_in_words(earlier[0])} before. Release the job only if both should happen.",
        )


class _CallStep(OpenStep):
    def __init__(self, agent: OpenStep, step: Step) -> None:
        super().__init__(agent.run, step, prompts=agent.prompts)
        self._agent = agent

    def fail_with(self, error: BaseException) -> NoReturn:
        """When nothing has happened, the model decides whether to try again."""
        if not isinstance(error, TransientError) or self.row.state == StepState.ACTING:
            super().fail_with(error)
        said = describe(error)
        self.save(self.attempt("transient", said), attempts=self.row.attempts + 1, detail=said)
        raise ToolFailed(f"Nothing was done. {said}")

    def give_up(
        self, reason: Reason, said: str, attempt: Attempt | None, trace: str | None = None
    ) -> NoReturn:
        try:
            super().give_up(reason, said, attempt, trace)
        except EndRun as end:
            self.end_with(end)

    def end_with(self, end: EndRun) -> NoReturn:
        """An optional agent gives None for a call that has failed, but never for one in doubt."""
        if self._agent.optional and self.row.state == StepState.FAILED:
            self._agent.give_up(
                failure_of(self.row).reason or Reason.ERROR, self.row.detail or "", None
            )
        raise end

    def hold_in_doubt(self) -> NoReturn:
        cause = (self.row.detail or "No outcome was stored").rstrip(".")
        self.quarantine(
            Reason.UNKNOWN_OUTCOME, f'"{self.path}" may or may not have happened. {cause}.'
        )


def _finder(tool: OfferedTool, arguments: dict[str, Any]) -> Callable[[str], Any] | None:
    if (find := tool.find) is None:
        return None
    return lambda key: _stored_form(carried_out(find(key, **arguments), "find"))


def _stored_form(result: object) -> object:
    plain = to_jsonable_python(
        result, serialize_unknown=True, inf_nan_mode="strings", bytes_mode="base64"
    )
    return data_without_secrets(plain)


def _about(step: Step) -> dict[str, Any]:
    about: dict[str, Any] = json.loads(step.shown or "{}")
    return about


def _in_words(step: Step) -> str:
    about = _about(step)
    return f"{about['tool']} ({one_line(json.dumps(about['arguments'], ensure_ascii=False))})"


def _digest(arguments: dict[str, Any], schema: dict[str, Any]) -> str:
    """The order of the arguments, 5.0 for 5, and a default that is spelt out change nothing.

    It is taken before validation, which could add a random or dated value of its own.
    """

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() else value

    properties = schema.get("properties", {}).items()
    defaults = {
        n: of["default"] for n, of in properties if isinstance(of, dict) and "default" in of
    }
    given = {n: value for n, value in arguments.items() if defaults.get(n, ...) != value}
    same = json.dumps(json.loads(json.dumps(given), parse_float=number), sort_keys=True)
    return hashlib.sha256(same.encode()).hexdigest()[:12]
