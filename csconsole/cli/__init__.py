"""The command line: a thin face over Workspace."""
