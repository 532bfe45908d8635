"""Changes one value of the user's config.toml, and leaves every other byte as it was."""

import json
import os
import re
import stat
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from csconsole.errors import BadInput, Refused

# Whatever looks like a string after `=`, even in a comment. Parsing the result tells which is ours.
_STRING_VALUE = re.compile(
    r"""=[ \t]*(?=(\"{3}.*?\"{3}|'{3}.*?'{3}|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'))""", re.DOTALL
)


def set_model(file: Path, role: str, literal: str) -> str:
    """Give a role under [models] this TOML string. Returns the string as it was written."""
    text = read_exactly(file)
    wanted = parsed(text) or {}
    models = wanted.get("models")
    if not isinstance(models, dict) or role not in models:
        raise BadInput(f'{file} is not valid TOML with a role "{role}" under [models]. Mend it.')
    old, models[role] = models[role], tomllib.loads(f"value = {literal}")["value"]
    if not (change := _replaced(text, old, literal, wanted)):
        raise Refused(f"Cannot find the line of models.{role} in {file}. Change it by hand.")
    replace_file(file, change[0])
    return change[1]


def with_database(file: Path, database: str) -> str:
    """The file's text with this `engine.database`. Nothing is written."""
    text, literal = read_exactly(file), toml_string(database)
    wanted = parsed(text) or {}
    engine = wanted.setdefault("engine", {})
    old, engine["database"] = engine.get("database"), database
    if change := _replaced(text, old, literal, wanted):
        return change[0]
    end = "\r\n" if "\r\n" in text else "\n"
    line = f"database = {literal}{end}"
    headers = re.finditer(r"\[ *engine *\].*\n", text)
    drafts = [text[: header.end()] + line + text[header.end() :] for header in headers]
    for draft in (*drafts, f"{text}{end}[engine]{end}{line}"):
        if parsed(draft) == wanted:
            return draft
    raise Refused(f"Cannot add engine.database to {file}. Write the line by hand, as it is now.")


def _replaced(text: str, old: Any, literal: str, wanted: dict[str, Any]) -> tuple[str, str] | None:
    """The text with the one string replaced that gives `wanted`, and that string as written."""
    for found in _STRING_VALUE.finditer(text):
        if parsed(f"value = {found[1]}") == {"value": old}:
            edited = text[: found.start(1)] + literal + text[found.end(1) :]
            if repr(parsed(edited)) == repr(wanted):  # by repr, since nan != nan
                return edited, found[1]
    return None


def toml_string(text: str) -> str:
    """JSON's escapes are valid in TOML, which also needs DEL escaped."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def parsed(text: str) -> dict[str, Any] | None:
    """What `read_toml` would make of a file with this text. None if it is not TOML."""
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")))
    except tomllib.TOMLDecodeError:
        return None


def read_exactly(file: Path) -> str:
    """The file's text with its byte order mark and its own line endings."""
    try:
        return file.read_bytes().decode()
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def replace_file(file: Path, text: str) -> None:
    """A reader sees the old file or the new one. A symlink, the mode and the owner stay."""
    target = file.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise Refused(f"{target} is read-only, so nothing was changed. Make it writable.")
    try:
        target.parent.mkdir(exist_ok=True)
        handle, draft = tempfile.mkstemp(prefix=f".{target.name}.", dir=target.parent)
        try:
            with os.fdopen(handle, "wb") as new:
                new.write(text.encode())
                new.flush()
                _inherit(handle, target)
                os.fsync(handle)
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise Refused(f"Cannot write {target}: {error.strerror}. Nothing was changed.") from None
    with suppress(OSError):  # some file systems cannot sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _inherit(handle: int, target: Path) -> None:
    """Copy the old file's owner and mode, or else the folder's, so root locks no service out."""
    exists = target.exists()
    old = (target if exists else target.parent).stat()
    for owner in (-1, old.st_uid):  # only root may give a file away, but a member may set its group
        with suppress(PermissionError):
            os.fchown(handle, owner, old.st_gid)
    os.fchmod(handle, stat.S_IMODE(old.st_mode) & (0o7777 if exists else 0o666))
