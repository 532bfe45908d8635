"""Writes a new workspace from the files in csconsole/starter. It never overwrites."""

from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path

from csconsole.errors import BadInput, Refused

# The config goes last, since a folder that has one is a workspace.
NAMES = (".gitignore", ".env", "pipelines.py", "config.toml")


def require_no_workspace(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file. Name a folder.")
    if (config := folder / "config.toml").exists() or config.is_symlink():
        raise Refused(f"{config} exists, and nothing was written. Name another folder.")


def write_starter(folder: Path) -> dict[str, bool]:
    """By each file's name: whether it was written, or was there already."""
    require_no_workspace(folder)
    folder.mkdir(parents=True, exist_ok=True)
    written = {}
    with ExitStack() as undo:
        for name in NAMES:
            file = folder / name
            written[name] = not (file.exists() or file.is_symlink())
            if written[name]:
                file.touch(0o600 if name == ".env" else 0o666, exist_ok=False)
                undo.callback(file.unlink)
                file.write_bytes((files("csconsole") / "starter" / name.lstrip(".")).read_bytes())
        undo.pop_all()
    return written
