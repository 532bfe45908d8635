"""The files that an engine loaded, and whether they have been edited since."""

import hashlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

# A module also reads caches and data as it is imported, and those are no part of its code.
PROMPT_SUFFIXES = (".md", ".txt", ".prompt", ".j2", ".jinja", ".jinja2", ".tmpl")

_listening: list[set[str]] = []
_opened_by_the_job: ContextVar[set[str] | None] = ContextVar("opened", default=None)
_given_sources: dict[str, bytes] = {}


def digest_of(file: Path) -> str:
    try:
        return hashlib.sha256(source_of(str(file))).hexdigest()[:16]
    except OSError:
        return ""


def changed_files(code: Mapping[str, str]) -> list[str]:
    return [file for file, digest in code.items() if digest_of(Path(file)) != digest]


def source_of(file: str) -> bytes:
    return _given_sources[file] if file in _given_sources else Path(file).read_bytes()


def use_sources(sources: Mapping[str, bytes]) -> None:
    """For a second process, which must run the engine's code although a deploy has begun."""
    _given_sources.update(sources)
    sys.meta_path.insert(sys.meta_path.index(PathFinder), _GivenSourceFinder())


class _GivenSourceFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin in _given_sources:
            spec.loader = _GivenSourceLoader(name, spec.origin)
        return spec


class _GivenSourceLoader(SourceFileLoader):
    def get_code(self, fullname: str | None) -> CodeType:
        return compile(source_of(self.path), self.path, "exec", dont_inherit=True)


@contextmanager
def prompts_read() -> Iterator[set[str]]:
    """Collects the prompts that modules read as they are imported, and so keep until a reload."""
    _listen_for_opens()
    _listening.append(found := set[str]())
    try:
        yield found
    finally:
        _listening.pop()


@contextmanager
def noting_reads(files: set[str] | None) -> Iterator[None]:
    """Adds each file that this thread, or a coroutine of its, opens to read. None notes nothing."""
    _listen_for_opens()
    token = _opened_by_the_job.set(files)
    try:
        yield
    finally:
        _opened_by_the_job.reset(token)


@cache
def _listen_for_opens() -> None:
    """Python cannot remove an audit hook, so there is one for the life of the process."""

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event != "open" or not isinstance(arguments[0], str | Path):
            return
        file, _, flags = arguments
        if flags & os.O_ACCMODE != os.O_RDONLY:
            return
        if (opened := _opened_by_the_job.get()) is not None:
            opened.add(str(file))
        if _listening and (
            str(file).endswith(PROMPT_SUFFIXES) or "prompts" in Path(file).parts[-2:-1]
        ):
            _listening[-1].add(os.path.realpath(file))

    sys.addaudithook(hear)
