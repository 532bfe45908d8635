"""Whether the files that an engine loaded have been edited since."""

import hashlib
from collections.abc import Mapping
from pathlib import Path


def digest_of(file: Path) -> str:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    except OSError:
        return ""


def changed_files(code: Mapping[str, str]) -> list[str]:
    return [file for file, digest in code.items() if digest_of(Path(file)) != digest]
