"""Publishes a Markdown file as one commit, pushed to a git remote.

A commit is only ever built on a tip whose history lacks the job's trailer, and is never forced.
So of two pushes for one job, however late the first arrives, the remote can accept only one.
"""

from contextlib import AbstractContextManager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from csconsole.errors import PermanentError, TransientError
from csconsole.studio.publishing.content import Content, Layout
from csconsole.studio.publishing.git_clone import Clone, open_clone
from csconsole.studio.publishing.git_remote import Remote
from csconsole.studio.publishing.values import Article, Post, Published, Receipt, nothing_sent_yet

MOST_PUSHES = 5


class Git:
    def __init__(self, remote: Remote, branch: str, layout: Layout, clones: Path) -> None:
        self._remote = remote
        self._branch = branch
        self._layout = layout
        self._clones = clones

    def posts(self) -> list[Post]:
        with self._clone() as clone:
            _, tip = clone.fetch(self._branch)
            return self._content(clone, tip).posts()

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
        refused_on: list[str | None] = []
        refusal = ""
        with self._clone() as clone:
            while True:
                with nothing_sent_yet():
                    branch, tip = clone.fetch(self._branch)
                    content = self._content(clone, tip)
                    if receipt := _earlier(clone, tip, content, key):
                        return receipt
                    # If the branch has not moved, the push was refused for more than being late.
                    if tip in refused_on or len(refused_on) == MOST_PUSHES:
                        raise TransientError(refusal)
                    file = next(content.new_files(article, key))
                    # The title stays out of it, since hosts obey words such as "[skip ci]".
                    message = f"Add {file.name}\n\n{_trailer(key)}\n"
                    commit = clone.commit(tip, self._layout.folder / file.name, file.data, message)
                pushed = clone.push(commit, branch)
                if pushed.returncode == 0:
                    return file.receipt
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
