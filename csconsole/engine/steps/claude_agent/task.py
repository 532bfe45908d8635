"""What `job.claude_agent` is asked to do. The SDK is imported only if that is still to be done."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.engine.execution.attempt import OpenStep
from csconsole.engine.execution.context import ExecutionContext
from csconsole.judge.verdicts import Check
from csconsole.system.extras import require_extra


@dataclass(frozen=True)
class Task:
    role: str
    prompt: str
    max_turns: int
    options: Any
    checks: Sequence[Check]


def claude_agent(context: ExecutionContext, task: Task, step: OpenStep) -> Any:
    if step.done:
        return step.result
    require_extra("agent-sdk", "claude_agent_sdk", "job.claude_agent")
    from csconsole.engine.steps.claude_agent.step import run_agent

    return run_agent(context, task, step)
