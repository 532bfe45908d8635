"""The console: a Textual interface to the Workspace."""

from csconsole.console.session import run_console

__all__ = ["run_console"]
