"""Publishes Markdown files into a folder on this machine."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.publishing.content import (
    FRONT_MATTER_BYTES,
    Content,
    Layout,
    NewFile,
    is_page,
    spare_image,
)
from csconsole.studio.publishing.posts import (
    Article,
    Image,
    Live,
    Place,
    Post,
    Receipt,
    Terms,
    nothing_sent_yet,
)
from csconsole.text import count


class Folder:
    def __init__(self, path: Path, layout: Layout) -> None:
        self._path = path
        self._layout = layout

    def posts(self) -> list[Post]:
        return self._content().posts()

    def terms(self) -> Terms:
        return self._content().terms()

    def bodies(self) -> Iterable[tuple[str, str]]:
        return self._content().bodies()

    def check(self) -> str:
        content = self._content()
        self._require_room(content)
        if not self._path.exists():
            return f"{self._path} does not exist yet. The first article creates it."
        return f"{self._path} is writable and holds {count(len(content.posts()), 'post')}."

    def find(self, key: str) -> Receipt | None:
        content = self._content()
        if receipt := content.find(key):
            self._unfinished(key).unlink(missing_ok=True)
            return receipt
        self._require_room(content)
        return None

    def send(self, article: Article, key: str) -> Receipt:
        with nothing_sent_yet():
            self._path.mkdir(parents=True, exist_ok=True)
            files = self._content().new_files(article, key)
            file = next(file for file in files if self._create(file, article.image, key))
        self._unfinished(key).unlink(missing_ok=True)
        for folder in {self._path, (self._path / file.name).parent}:
            _sync(folder)
        return file.receipt

    def text_of(self, article: Article, key: str) -> str:
        return self._layout.file_text(article, key, {})

    def read(self, place: Place) -> Live | None:
        if not self._path.is_dir():  # It may only be unmounted, with the post still in it.
            raise PermanentError(f"There is no folder {self._path}. Check publish.folder.")
        return self._content().read(place, lambda path: (self._path / path).read_bytes())

    def replace(self, place: Place, live: Live, article: Article, before: Article | None) -> None:
        data, image = self._layout.corrected(article, place.key, live, before)
        self._copy(image, live.name, place.key)
        file, unfinished = (self._path / live.name).resolve(), self._unfinished(place.key)
        try:
            _write_new(unfinished, data)
            shutil.copymode(file, unfinished)
            _require_unchanged(file, live)
            unfinished.replace(file)
        finally:
            unfinished.unlink(missing_ok=True)
        _sync(file.parent)
        self._tidy(live, data)

    def remove(self, place: Place, live: Live) -> None:
        file = self._path / live.name
        _require_unchanged(file, live)
        file.unlink()
        _sync(file.parent)
        self._tidy(live, None)

    def _tidy(self, live: Live, data: bytes | None) -> None:
        if spare := spare_image(live, data):
            (self._path / spare).unlink(missing_ok=True)

    def _copy(self, image: Image | None, post: str, key: str) -> None:
        """Before its post, so that no post is ever without it."""
        file = image and self._layout.image_file(image, post, self._path)
        if image and file and not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_name(self._unfinished(key).name)
            _write_new(unfinished, image.read())
            unfinished.replace(file)
            _sync(file.parent)

    def _create(self, file: NewFile, image: Image | None, key: str) -> bool:
        """Create the file by a hard link, which is atomic and never replaces another file."""
        path, unfinished = self._path / file.name, self._unfinished(key)
        try:
            path.parent.mkdir(exist_ok=True)
            self._copy(image, file.name, key)
            _write_new(unfinished, file.data)
            os.link(unfinished, path)
        except FileExistsError:
            return False
        except OSError as error:
            unfinished.unlink(missing_ok=True)
            raise PermanentError(f"Cannot write {path}: {error.strerror}.") from None
        return True

    def _unfinished(self, key: str) -> Path:
        # Hugo publishes any stray file, unless its name starts with a dot.
        return self._path / f".{key}.tmp"

    def _require_room(self, content: Content) -> None:
        existing = next(path for path in (self._path, *self._path.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
            raise PermanentError(
                f"{existing} is not a folder that you may write to. "
                "Change its permissions, or the site's publish.folder."
            )
        content.require_room()

    def _content(self) -> Content:
        pages = {}
        for file in self._path.rglob("*"):
            path = PurePosixPath(file.relative_to(self._path))
            if is_page(path) and file.is_file():
                pages[path] = _start_of(file)
        depth = len(self._layout.section)
        neighbours = self._path.parents[depth - 1].glob("*") if depth else ()
        return Content(self._layout, pages, (each.name for each in neighbours))


def _write_new(path: Path, data: bytes) -> None:
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _require_unchanged(file: Path, live: Live) -> None:
    if file.read_bytes() != live.stored:
        raise TransientError(f"{file} has just been changed.")


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(FRONT_MATTER_BYTES)
    except (FileNotFoundError, PermissionError):
        return b""
