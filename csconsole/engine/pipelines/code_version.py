"""The code version: a short digest of the user's code and prompts, which each step records.

A step's version covers the code, and those prompt files that its job has used so far. So an edit
to one client's prompt leaves the version of every other client's posts as it was.
"""

import hashlib
import json
import os
import re
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from stat import S_ISREG

from csconsole.config import Config
from csconsole.config.live import LiveConfig
from csconsole.config.settings import expand_home
from csconsole.engine.pipelines.code_files import digest_of, noting_reads
from csconsole.values.records import Step
from csconsole.values.step_rules import Action, Fate, fate_of

DIGITS = 8
PROMPTS_FOLDER = "prompts"
STUDIO_PROMPTS = Path(__file__).parents[2] / "studio" / "prompts"
# Jobs that start in a burst share one look at the disk.
SHARED_LOOK_SECONDS = 0.01
PHRASES_A_FILE = 3
SHORTEST_PHRASE = 8
LONGEST_TEXT = 2**20
_PLACEHOLDER_OR_BREAK = re.compile(r"\{+[^{}]*\}+|\$\w+|%\S+|\n")


@dataclass(frozen=True)
class _Prompt:
    name: str
    digest: str
    phrases: list[str]  # that no other prompt has


@dataclass(frozen=True)
class _Files:
    """The code and the prompts at one moment."""

    version: str  # of all of them
    loaded: set[tuple[str, str]]  # names and digests
    on_disk: dict[str, _Prompt]  # by real path
    file_names: set[str]  # of those, without their folders
    quotable: list[_Prompt]
    versions: dict[str | None, str] = field(default_factory=dict)  # by the prompts used, as JSON

    def version_with(self, used: str | None) -> str:
        """A module may hold every client's prompt. Once a job quotes one, the rest are out."""
        if used not in self.versions:
            digests = json.loads(used or "{}")
            held = {each.name for each in self.quotable} & {name for name, _ in self.loaded}
            left_out = digests.keys() | (held if held & digests.keys() else set())
            code = {each for each in self.loaded if each[0] not in left_out}
            self.versions[used] = _version_of(code | set(digests.items()))
        return self.versions[used]


class CodeVersion:
    """Loaded files count as they were loaded, and prompts that a job reads as they are now."""

    def __init__(self, loaded: Mapping[str, str]) -> None:
        self._loaded = loaded
        self._loaded_texts: dict[str, str] = {}
        self._looked_at = -SHARED_LOOK_SECONDS
        self._known: tuple[object, _Files] | None = None

    def note_loaded_prompt(self, file: str) -> None:
        if PROMPTS_FOLDER in Path(file).parts:
            self._loaded_texts[file] = _text_of(file)

    def current(self, config: Config) -> str:
        """The version of the code with every prompt."""
        return self.files(config).version

    def files(self, config: Config, at_once: bool = False) -> _Files:
        """`at_once` takes the last look at the disk, however old."""
        known = self._known
        if known and (at_once or time.monotonic() - self._looked_at < SHARED_LOOK_SECONDS):
            return known[1]
        stamps = _prompt_files(config)
        if not known or known[0] != stamps:
            with noting_reads(None):
                known = self._known = stamps, self._read(stamps, config.folder.resolve())
        self._looked_at = time.monotonic()
        return known[1]

    def _read(self, files: Collection[str], root: Path) -> _Files:
        def name_of(path: str) -> str:
            """The same files give the same version, wherever the workspace is."""
            file = Path(path).resolve()
            return str(file.relative_to(root)) if file.is_relative_to(root) else file.name

        digests = {os.path.realpath(file): digest_of(Path(file)) for file in files}
        latest = digests | dict(self._loaded)
        phrases = _own_phrases({file: _text_of(file) for file in digests} | self._loaded_texts)
        return _Files(
            _version_of({(name_of(file), digest) for file, digest in latest.items()}),
            {(name_of(file), digest) for file, digest in self._loaded.items()},
            {file: _Prompt(name_of(file), digest, []) for file, digest in digests.items()},
            {Path(file).name for file in (*files, *digests)},
            [_Prompt(name_of(file), latest[file], own) for file, own in phrases.items() if own],
        )


class UsedPrompts:
    """The prompt files that a job's function, or one child of a map, has used.

    It has used a file if it opened it, or if a model is sent words that only that file has. The
    second finds a prompt that was read earlier and kept in memory.
    """

    def __init__(
        self, versions: CodeVersion, config: LiveConfig, parent: "UsedPrompts | None" = None
    ) -> None:
        self._versions = versions
        self._config = config
        self._opened: set[str] = set()
        # Digests by name: as this run has read them, and as they went into the job's results.
        self._read: dict[str, str] = dict(parent._read) if parent else {}
        self._used: dict[str, str] = dict(parent._used) if parent else {}

    def noting_reads(self) -> AbstractContextManager[None]:
        return noting_reads(self._opened)

    def inherit(self, step: Step) -> None:
        """What follows is made from this step's result, so from its prompts as they were then."""
        self._look_at_reads()
        if step.prompts and fate_of(step.kind, Action.RETRY_FROM) == Fate.FORGET:
            self._used |= json.loads(step.prompts)

    def stamp(self, step: Step, sent: str | None = None) -> None:
        """Give the step its version. `sent` is all the text that it is about to send a model."""
        self._look_at_reads()
        files = self._versions.files(self._config.latest, at_once=sent is None)
        if sent is not None:
            quoted = (each for each in files.quotable if any(p in sent for p in each.phrases))
            self._used |= {each.name: each.digest for each in quoted} | self._read
        step.prompts = json.dumps(self._used, sort_keys=True) if self._used else None
        step.code = files.version_with(step.prompts)

    def _look_at_reads(self) -> None:
        files = self._versions.files(self._config.latest) if self._opened else None
        while files and self._opened:
            file = self._opened.pop()
            is_named = os.path.basename(file) in files.file_names  # noqa: PTH119
            if prompt := is_named and files.on_disk.get(os.path.realpath(file)):
                self._read[prompt.name] = self._used[prompt.name] = prompt.digest


def _text_of(file: str) -> str:
    try:
        with Path(file).open(encoding="utf-8-sig", errors="ignore") as opened:
            return opened.read(LONGEST_TEXT)
    except OSError:
        return ""


def _own_phrases(texts: Mapping[str, str]) -> dict[str, list[str]]:
    """For each file, the longest stretches between placeholders that no other file has."""
    pieces = {
        file: {piece.strip() for piece in _PLACEHOLDER_OR_BREAK.split(text)}
        for file, text in texts.items()
    }
    files_with = Counter(piece for each in pieces.values() for piece in each)
    return {
        file: sorted(
            (piece for piece in each if files_with[piece] == 1 and len(piece) >= SHORTEST_PHRASE),
            key=lambda piece: (-len(piece), piece),
        )[:PHRASES_A_FILE]
        for file, each in pieces.items()
    }


def _prompt_files(config: Config) -> dict[str, tuple[int, int, int]]:
    """Each with what changes when it is edited. A `Path` for each would double the time."""
    folders = {config.folder / PROMPTS_FOLDER}
    for site in config.sites.values():
        if site.studio is not None:
            folders.add(STUDIO_PROMPTS)
            if isinstance(own := site.studio.get("prompts"), str):
                folders.add(config.folder / expand_home(own))
    found = {}
    for folder in filter(os.path.isdir, folders):
        for parent, inner, names in os.walk(os.path.realpath(folder)):
            inner[:] = filter(_is_source, inner)
            for file in (f"{parent}/{name}" for name in filter(_is_source, names)):
                with suppress(OSError):  # A deploy may be replacing it.
                    if S_ISREG((stat := os.stat(file)).st_mode):  # noqa: PTH116
                        found[file] = stat.st_ino, stat.st_size, stat.st_mtime_ns
    return found


def _is_source(name: str) -> bool:
    """Editors and Python leave files of their own."""
    return not (name.startswith((".", "#", "__")) or name.endswith("~"))


def _version_of(named: set[tuple[str, str]]) -> str:
    return hashlib.sha256(json.dumps(sorted(named)).encode()).hexdigest()[:DIGITS]
