"""What `job.claude_agent` is asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from csconsole.judge.verdicts import Check


@dataclass(frozen=True)
class Task:
    role: str
    prompt: str
    max_turns: int
    options: Any
    checks: Sequence[Check]
