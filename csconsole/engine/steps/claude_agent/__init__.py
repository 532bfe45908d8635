"""The Claude Agent SDK as one step. The SDK is imported only if that step is still to be done."""

from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.engine.steps.claude_agent.task import Task
from csconsole.system.extras import require_extra


def claude_agent(context: ExecutionContext, task: Task, step: OpenStep) -> Any:
    if step.done:
        return step.result
    require_extra("agent-sdk", "claude_agent_sdk", "job.claude_agent")
    from csconsole.engine.steps.claude_agent.step import run_agent

    return run_agent(context, task, step)
