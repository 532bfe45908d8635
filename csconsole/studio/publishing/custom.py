"""A destination that a user wrote: a class, or a file of functions, named in the config."""

import importlib.util
import sys
import threading
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from csconsole.engine.steps.once import found_by
from csconsole.errors import BadInput, PermanentError
from csconsole.studio.publishing.posts import Article, Live, Place, Post, Published, Receipt, Terms
from csconsole.system.awaiting import awaited, carried_out, is_generator_function
from csconsole.text import one_line

_importing = threading.RLock()


class CustomDestination:
    """It has `send(article, key)`, and may have the others in docs/studio/publishing.md."""

    def __init__(self, import_path: str, options: dict[str, Any], config_folder: Path) -> None:
        self._name = import_path
        try:
            self._theirs = _load(import_path, options, config_folder)
        except Exception as error:
            reason = one_line(f"{type(error).__name__}: {error}")
            raise BadInput(f'Cannot load the destination "{import_path}". {reason}') from None
        if not callable(getattr(self._theirs, "send", None)):
            raise BadInput(f'The destination "{import_path}" needs a send(article, key) function.')
        for name in ("send", "update_post", "retract_post"):
            if is_generator_function(getattr(self._theirs, name, None)):
                raise BadInput(f'The {name} of "{import_path}" would never run. Remove its yield.')
        # With no `find`, the engine asks a person rather than risk sending twice.
        self.find: Callable[[str], Receipt | None] | None = (
            self._find if hasattr(self._theirs, "find") else None
        )

    def posts(self) -> list[Post]:
        found = awaited(self._theirs.posts()) if hasattr(self._theirs, "posts") else []
        return [Post.model_validate(post, from_attributes=True) for post in found]

    def terms(self) -> Terms:
        return Terms()

    def bodies(self) -> Iterable[tuple[str, str]]:
        return ()

    def check(self) -> str:
        if hasattr(self._theirs, "check"):
            awaited(self._theirs.check())
        if not self.find:
            return f"{self._name} loads. It has no find, so a send that is cut short waits for you."
        return f"{self._name} loads."

    def send(self, article: Article, key: str) -> Receipt:
        return _receipt(carried_out(self._theirs.send(article, key), "send"))

    def has(self, function: str) -> bool:
        return hasattr(self._theirs, function)

    def text_of(self, article: Article, key: str) -> str:
        return _text(article.title, article.html)

    def read(self, place: Place) -> Live | None:
        """With no `read_post` an edit cannot be seen, though `find` shows that a post is gone."""
        where = Published(url=place.url)
        if not self.has("read_post"):
            return Live(None, where) if not self.find or self.find(place.key) else None
        match carried_out(self._theirs.read_post(place.key), "read_post"):
            case None:
                return None
            case {"title": str(title), "html": str(html)}:
                return Live(_text(title, html), where)
        raise PermanentError(
            f'The read_post of "{self._name}" should return a dict with title and html, or None.'
        )

    def replace(self, place: Place, live: Live, article: Article, before: Article | None) -> None:
        carried_out(self._theirs.update_post(article, place.key), "update_post")

    def remove(self, place: Place, live: Live) -> None:
        carried_out(self._theirs.retract_post(place.key), "retract_post")

    def _find(self, key: str) -> Receipt | None:
        url = found_by(self._theirs.find, key)
        return None if url is None else _receipt(url)


def _text(title: str, html: str) -> str:
    return f"{title}\n\n{html}".strip()


def _receipt(url: object) -> Receipt:
    return Published(url=url if isinstance(url, str) else None).model_dump()


def _load(import_path: str, options: dict[str, Any], config_folder: Path) -> Any:
    source, _, name = import_path.partition(":")
    if source.endswith(".py"):
        with _importing:
            module = _import_file(config_folder / Path(source).expanduser())
    else:
        module = importlib.import_module(source)
    if name:
        if not hasattr(module, name):
            raise ImportError(f"{source} has no {name}")
        return getattr(module, name)(**options)
    if options:
        raise TypeError(f'options go to a class, named like "{source}:Blog"')
    return module


@cache
def _import_file(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"csconsole_destination_{file.stem}", file)
    if not spec or not spec.loader:
        raise ImportError(f"{file} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
