"""Publishes a Markdown file as one commit, pushed to a git remote.

A commit is only ever built on a tip whose history lacks the job's trailer, and is never forced.
So of two pushes for one job, however late the first arrives, the remote can accept only one.
"""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.publishing.content import Content, Layout, spare_image
from csconsole.studio.publishing.git_clone import Clone, open_clone
from csconsole.studio.publishing.git_remote import Remote
from csconsole.studio.publishing.posts import (
    Article,
    Image,
    Live,
    Place,
    Post,
    Published,
    Receipt,
    Terms,
    nothing_sent_yet,
)

MOST_PUSHES = 5

# What to push on this tip: a commit, or None if there is nothing to do.
Build = Callable[[Clone, str | None], str | None]


class Git:
    def __init__(self, remote: Remote, branch: str, layout: Layout, clones: Path) -> None:
        self._remote = remote
        self._branch = branch
        self._layout = layout
        self._clones = clones

    def posts(self) -> list[Post]:
        return self._fetched().posts()

    def terms(self) -> Terms:
        return self._fetched().terms()

    def bodies(self) -> Iterable[tuple[str, str]]:
        return self._fetched().bodies()

    def check(self) -> str:
        with TemporaryDirectory() as empty, open_clone(self._remote, Path(empty, "clone")) as clone:
            branch, _ = clone.head(self._branch)
            self._require_push_access(clone, branch)
        return f"{self._remote.name} lets git log in to push to {branch}."

    def find(self, key: str) -> Receipt | None:
        with self._clone() as clone:
            branch, tip = clone.fetch(self._branch)
            content = self._content(clone, tip)
            if receipt := _earlier(clone, tip, content, key):
                return receipt
            content.require_room()
            self._require_push_access(clone, branch)
        return None

    def send(self, article: Article, key: str) -> Receipt:
        receipt: Receipt | None = None

        def add(clone: Clone, tip: str | None) -> str | None:
            nonlocal receipt
            content = self._content(clone, tip)
            if receipt := _earlier(clone, tip, content, key):
                return None
            file = next(content.new_files(article, key))
            receipt = file.receipt
            # The title stays out of it, since hosts obey words such as "[skip ci]".
            message = f"Add {file.name}\n\n{_trailer(key)}\n"
            return clone.commit(tip, self._files(file.name, file.data, article.image), message)

        self._push(add)
        assert receipt
        return receipt

    def text_of(self, article: Article, key: str) -> str:
        return self._layout.file_text(article, key, {})

    def read(self, place: Place) -> Live | None:
        with self._clone() as clone:
            branch, tip = clone.fetch(self._branch)
            live = self._read(clone, tip, place)
            if not (live or (tip and clone.mentions(tip, _trailer(place.key)))):
                raise PermanentError(
                    f"The post was never on {branch} of {self._remote.name}. "
                    "Put the site's publish table back as it was."
                )
        return live

    def replace(self, place: Place, live: Live, article: Article, before: Article | None) -> None:
        self._change(
            place, live, "Update", *self._layout.corrected(article, place.key, live, before)
        )

    def remove(self, place: Place, live: Live) -> None:
        self._change(place, live, "Remove", None)

    def _change(
        self, place: Place, live: Live, verb: str, data: bytes | None, image: Image | None = None
    ) -> None:
        def change(clone: Clone, tip: str | None) -> str | None:
            now = self._read(clone, tip, place)
            if (now and now.stored) == data:
                return None
            if now != live:
                raise TransientError(f"{live.name} has just been changed.")
            message = f"{verb} {live.name}\n\n{_trailer(place.key)}\n"
            files = self._files(live.name, data, image)
            if spare := spare_image(live, data):
                files[self._layout.folder / spare] = None
            return clone.commit(tip, files, message)

        self._push(change)

    def _files(
        self, name: str, data: bytes | None, image: Image | None
    ) -> dict[PurePosixPath, bytes | None]:
        layout = self._layout
        files = {layout.folder / name: data}
        if image:
            files[layout.image_file(image, name, layout.folder)] = image.read()
        return files

    def _fetched(self) -> Content:
        with self._clone() as clone:
            return self._content(clone, clone.fetch(self._branch)[1])

    def _read(self, clone: Clone, tip: str | None, place: Place) -> Live | None:
        content = self._content(clone, tip)
        return content.read(place, lambda path: clone.file(tip or "", self._layout.folder / path))

    def _push(self, build: Build) -> None:
        refused_on: list[str | None] = []
        refusal = ""
        with self._clone() as clone:
            while True:
                with nothing_sent_yet():
                    branch, tip = clone.fetch(self._branch)
                    if (commit := build(clone, tip)) is None:
                        return
                    # If the branch has not moved, the push was refused for more than being late.
                    if tip in refused_on or len(refused_on) == MOST_PUSHES:
                        raise TransientError(refusal)
                pushed = clone.push(commit, branch)
                if pushed.returncode == 0:
                    return
                refusal = self._remote.problem(pushed)
                if b"\t[rejected]" not in pushed.stdout and b"\t[remote rej" not in pushed.stdout:
                    raise ConnectionError(f"{refusal}\nThe commit may have arrived.")
                refused_on.append(tip)

    def _clone(self) -> AbstractContextManager[Clone]:
        name = sha256(self._remote.name.encode()).hexdigest()[:16]
        return open_clone(self._remote, self._clones / name)

    def _content(self, clone: Clone, tip: str | None) -> Content:
        if tip is None:
            return Content(self._layout, {}, ())
        folder, depth = self._layout.folder, len(self._layout.section)
        neighbours = clone.names(tip, folder.parents[depth - 1]) if depth else []
        return Content(self._layout, clone.pages(tip, folder), neighbours)

    def _require_push_access(self, clone: Clone, branch: str) -> None:
        if self._remote.path and (git := self._remote.path / ".git").is_dir():
            checked_out = (git / "HEAD").read_text().strip() == f"ref: refs/heads/{branch}"
            if checked_out and "updateinstead" not in (git / "config").read_text().lower():
                raise PermanentError(
                    f"{self._remote.name} has {branch} checked out, so git takes no push there. "
                    'Name the remote that it pulls from, or use to = "folder".'
                )
        clone.require_push_access()


def _trailer(key: str) -> str:
    return f"Job: {key}"


def _earlier(clone: Clone, tip: str | None, content: Content, key: str) -> Receipt | None:
    """Look for an earlier push by its file, and also by its trailer in case that was deleted."""
    if receipt := content.find(key):
        return receipt
    if tip and clone.mentions(tip, _trailer(key)):
        return Published(veto="The post was pushed, and someone has since removed it.").model_dump()
    return None
