"""Opens the workspace that a command works on."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from csconsole.workspace import Workspace


def config_path(context: typer.Context) -> Path:
    """What -c or CSCONSOLE_CONFIG named. A folder stands for the config.toml in it."""
    path = Path(context.find_root().params["config"]).expanduser()
    return path / "config.toml" if path.is_dir() else path


def open_workspace(context: typer.Context, path: Path | None = None) -> "Workspace":
    """It is closed when the command ends."""
    from csconsole.workspace import Workspace

    root = context.find_root()
    workspace = Workspace(
        path or config_path(context),
        read_only=root.params["read_only"],
        start_simulator=_start_simulator,
    )
    return root.with_resource(workspace)


def _start_simulator() -> str:
    from csconsole.demo.simulator import Simulator

    return Simulator().start().url
