"""Every operator action and query, written once."""

from csconsole.workspace.workspace import Workspace

__all__ = ["Workspace"]
