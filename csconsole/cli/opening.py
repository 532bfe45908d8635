"""Opens the workspace that a command works on."""

import gc
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from csconsole.cli.printing import say
from csconsole.demo import start_simulator
from csconsole.errors import Refused

if TYPE_CHECKING:
    from csconsole.engine.pipelines.registry import Pipelines
    from csconsole.workspace import Workspace

DEFAULT_CONFIG = Path("config.toml")


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1)


def config_path(context: typer.Context) -> Path:
    """What -c or CSCONSOLE_CONFIG named."""
    return named_config(context.find_root().params["config"])


def named_config(name: str | Path) -> Path:
    """A folder stands for the config.toml in it."""
    from csconsole.config.settings import expand_home

    path = expand_home(name)
    return path / DEFAULT_CONFIG if path.is_dir() else path


def open_workspace(
    context: typer.Context,
    path: Path | None = None,
    *,
    strict: bool = False,
    is_restart: bool = False,
) -> "Workspace":
    """Open the workspace, which is closed when the command ends.

    A typo in the config must not take away the control of a live engine. Only a command that
    tests the file, or spends money by it, is `strict`.
    """
    from csconsole.workspace import Workspace

    root = context.find_root()
    workspace = Workspace(
        path or config_path(context),
        read_only=root.params["read_only"],
        start_simulator=start_simulator,
        borrow_config=not strict,
        is_restart=is_restart,
    )
    workspace.resources.may_change_directory = True
    if error := workspace.resources.borrowed_for:
        say(f"{error}\nGoing on with the last good config, which the engine runs on.")
    if not gc.isenabled():
        gc.freeze()
        gc.enable()
    return root.with_resource(workspace)


def require_database(workspace: "Workspace") -> None:
    """For a command that keeps looking: it would wait for ever on a file that has been replaced."""
    if (store := workspace.resources.store).is_gone():
        raise Refused(f"{store.name} was deleted, moved or replaced. Run this command again.")


def import_pipelines(workspace: "Workspace") -> "Pipelines":
    with redirect_stdout(sys.stderr):  # what a module prints is no part of a command's data
        return workspace.resources.pipelines
