"""The code version: a short digest of the user's code and prompts, which each step records."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG

from csconsole.config import Config
from csconsole.config.settings import expand_home
from csconsole.engine.pipelines.code_files import digest_of

DIGITS = 8
PROMPTS_FOLDER = "prompts"
STUDIO_PROMPTS = Path(__file__).parents[2] / "studio" / "prompts"
# Jobs that start in a burst share one look at the disk.
SHARED_LOOK_SECONDS = 0.01


class CodeVersion:
    """Loaded files count as they were loaded, and prompts that a job reads as they are now."""

    def __init__(self, loaded: Mapping[str, str]) -> None:
        self._loaded = loaded
        self._looked_at = -SHARED_LOOK_SECONDS
        self._known: tuple[object, str] = (None, "")

    def current(self, config: Config) -> str:
        if time.monotonic() - self._looked_at >= SHARED_LOOK_SECONDS:
            stamps = _prompt_files(config)
            if stamps != self._known[0]:
                digests = {file: digest_of(Path(file)) for file in stamps} | dict(self._loaded)
                self._known = stamps, _version_of(digests, config.folder)
            self._looked_at = time.monotonic()
        return self._known[1]


def _prompt_files(config: Config) -> dict[str, tuple[int, int, int]]:
    """Each with what changes when it is edited."""
    folders = {config.folder / PROMPTS_FOLDER}
    for site in config.sites.values():
        if site.studio is not None:
            folders.add(STUDIO_PROMPTS)
            if isinstance(own := site.studio.get("prompts"), str):
                folders.add(config.folder / expand_home(own))
    found = {}
    for folder in folders:
        for parent, inner, names in os.walk(os.path.realpath(folder)):
            inner[:] = filter(_is_source, inner)
            for file in (Path(parent, name) for name in filter(_is_source, names)):
                with suppress(OSError):  # A deploy may be replacing it.
                    if S_ISREG((stat := file.stat()).st_mode):
                        found[str(file)] = stat.st_ino, stat.st_size, stat.st_mtime_ns
    return found


def _is_source(name: str) -> bool:
    """Editors and Python leave files of their own."""
    return not (name.startswith((".", "#", "__")) or name.endswith("~"))


def _version_of(digests: Mapping[str, str], folder: Path) -> str:
    """The same files give the same version, wherever the workspace is."""
    root, named = folder.resolve(), set()
    for name, digest in digests.items():
        file = Path(name).resolve()
        named.add((str(file.relative_to(root)) if file.is_relative_to(root) else file.name, digest))
    return hashlib.sha256(json.dumps(sorted(named)).encode()).hexdigest()[:DIGITS]
