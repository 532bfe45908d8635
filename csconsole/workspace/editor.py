"""Lets the operator change a text in their own editor, or give one in a file."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from csconsole.engine.execution.results import LARGEST_RESULT_BYTES
from csconsole.errors import BadInput, Refused


@contextmanager
def edited(text: str, is_json: bool = False) -> Iterator[str | None]:
    """Yields the new text, or None if unchanged. If the block is refused, the edit is kept."""
    handle, name = tempfile.mkstemp(
        prefix="csconsole-review-", suffix=".json" if is_json else ".md"
    )
    os.close(handle)
    file, keep = Path(name), False
    try:
        file.write_text(text, encoding="utf-8", newline="")
        _run_editor(file)
        keep = True
        after = _in_the_form_of(text, _read(file))
        unchanged = after.rstrip("\r\n") == text.rstrip("\r\n")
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


@contextmanager
def edited_draft(shown: Mapping[str, Any], text: str) -> Iterator[str | None]:
    """An article is too long to edit as one line of JSON, so its body stands below its fields."""
    if not shown.get("schema_class", "").startswith("csconsole.studio."):
        with edited(text, bool(shown.get("structured"))) as changed:
            yield changed
        return
    with suppress(ValueError, KeyError, AttributeError):  # An earlier edit may be broken.
        fields = json.loads(text)
        body = fields.pop("body")
        text = f"{json.dumps(fields, ensure_ascii=False, indent=2)}\n\n{body}"
    with edited(text) as changed:
        with suppress(ValueError, TypeError):  # The caller says what is wrong with the JSON.
            fields, end = json.JSONDecoder().raw_decode(changed or "")
            body = (changed or "")[end:].lstrip("\n")
            changed = json.dumps(fields | {"body": body}, ensure_ascii=False, indent=2)
        yield changed


def from_file(file: Path, original: str) -> str | None:
    """The text to release in place of the original, or None if it is the same."""
    try:
        text = _in_the_form_of(original, _read(file))
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None
    if not text.strip():
        raise BadInput(f"{file} is empty, so nothing was released.")
    return None if text == original else text


def _in_the_form_of(original: str, saved: str) -> str:
    """Without what editors add unasked: a byte order mark, other line endings, a last newline."""
    if not original.startswith("\ufeff"):
        saved = saved.removeprefix("\ufeff")
    if "\r" not in original:
        saved = saved.replace("\r\n", "\n")
    if not original.endswith("\n") and saved.endswith("\n"):
        saved = saved[:-1].removesuffix("\r")
    return saved


def _run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL", "").strip() or os.environ.get("EDITOR", "").strip() or "vi"
    try:
        code = subprocess.run([*shlex.split(editor), str(file)], check=False).returncode
    except (OSError, ValueError):
        raise BadInput(f'Cannot start the editor "{editor}". Name another in $EDITOR.') from None
    if code:
        raise Refused(f"The editor exited with {code}, so nothing was released.")


def _read(file: Path) -> str:
    with file.open("rb") as stream:
        saved = stream.read(LARGEST_RESULT_BYTES + 1)
    if len(saved) > LARGEST_RESULT_BYTES:
        most = LARGEST_RESULT_BYTES // 2**20
        raise BadInput(f"The text is over {most} MB, so nothing was released.")
    try:
        return saved.decode()
    except UnicodeDecodeError:
        raise BadInput("The text was not saved as UTF-8, so nothing was released.") from None
