"""Run LLM pipelines unattended."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from csconsole import checks
    from csconsole.engine.pipelines.registry import pipeline
    from csconsole.engine.steps.job_api import Job
    from csconsole.errors import PermanentError, TransientError
    from csconsole.llm.mcp_server import McpServer
    from csconsole.llm.tools import Irreversible, WebSearch
    from csconsole.workspace import Workspace

__all__ = [
    "Irreversible",
    "Job",
    "McpServer",
    "PermanentError",
    "TransientError",
    "WebSearch",
    "Workspace",
    "checks",
    "pipeline",
]

# Each name is imported when first used, so that `csconsole status` loads no engine.
_HOMES = {
    "Irreversible": "llm.tools",
    "Job": "engine.steps.job_api",
    "McpServer": "llm.mcp_server",
    "PermanentError": "errors",
    "TransientError": "errors",
    "WebSearch": "llm.tools",
    "Workspace": "workspace",
    "pipeline": "engine.pipelines.registry",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "checks":
            return import_module(f"{__name__}.checks")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
