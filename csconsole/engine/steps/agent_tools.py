"""The tools of an agent for one run of its step: its servers, and each call that it makes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NoReturn, TypeVar

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.steps.irreversible import IrreversibleCalls, pass_calls
from csconsole.errors import BadInput, PermanentError, TransientError
from csconsole.llm.mcp.server import McpServer
from csconsole.llm.messages import ToolCall
from csconsole.llm.tools import OfferedTool, ServerFailed, Tool, Toolbox, ToolFailed, for_the_model
from csconsole.system import awaiting
from csconsole.values.states import StepState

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
                if (
                    step.step.state == StepState.ACTING
                ):  # The edited tool refuses what it was begun with.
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
