"""The console: a Textual face over Workspace."""

from csconsole.console.session import run_console

__all__ = ["run_console"]
