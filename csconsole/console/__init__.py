"""The Textual console: a thin face over Workspace."""
