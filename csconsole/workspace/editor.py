"""Lets the operator change a text in their own editor."""

import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from csconsole.errors import BadInput, Refused


@contextmanager
def edited(text: str) -> Iterator[str | None]:
    """Yields the new text, or None if unchanged. If the block is refused, the edit is kept."""
    handle, name = tempfile.mkstemp(prefix="csconsole-review-", suffix=".md")
    os.close(handle)
    file, keep = Path(name), False
    try:
        file.write_text(text, encoding="utf-8")
        before = _read(file)
        _run_editor(file)
        keep = True
        after = _read(file)
        # Most editors end the last line on saving, which is no edit.
        unchanged = after.rstrip("\n") == before.rstrip("\n")
        keep = bool(after.strip()) and not unchanged
        if not (keep or unchanged):
            raise Refused("The text is empty now, so nothing was released.")
        yield None if unchanged else after
        keep = False
    except (BadInput, Refused) as error:
        if keep:
            raise Refused(f"{error}\nYour edit is kept in {file}.") from None
        raise
    finally:
        if not keep:
            file.unlink(missing_ok=True)


def _run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        code = subprocess.run([*shlex.split(editor), str(file)], check=False).returncode
    except (OSError, ValueError):
        raise BadInput(f'Cannot start the editor "{editor}". Name another in $EDITOR.') from None
    if code:
        raise Refused(f"The editor exited with {code}, so nothing was released.")


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput("The text was not saved as UTF-8, so nothing was released.") from None
