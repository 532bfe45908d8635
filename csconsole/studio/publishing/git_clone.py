"""A private, bare copy of a remote's history, which no crash can leave locked.

It has no work tree, and each command gets a ref or an index of its own. So neither a lock file
that a killed git left, nor a git that outlived us, is ever in the way of the next command.
"""

import fcntl
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path, PurePosixPath
from uuid import uuid4

from csconsole.errors import PermanentError, nearest
from csconsole.studio.publishing.content import FRONT_MATTER_BYTES, is_page
from csconsole.studio.publishing.git_remote import Remote, Result

AUTHOR = {"name": "csconsole", "email": "csconsole@localhost"}
# It logs in as a push would. A dry run sends nothing, and this refspec needs no commit.
_NO_PUSH = ("push", "--dry-run", "site", ":refs/csconsole/no-such-ref")


class Clone:
    def __init__(self, remote: Remote, path: Path) -> None:
        self._remote = remote
        self._path = path

    def head(self, wanted: str) -> tuple[str, str | None]:
        """The branch to publish to, and its commit on the remote: None in an empty repository."""
        default, tips = "", {}
        for line in self._git("ls-remote", "--symref", "site", "HEAD", "refs/heads/*").splitlines():
            value, _, name = line.partition("\t")
            if value.startswith("ref: "):
                default = value.removeprefix("ref: refs/heads/") if name == "HEAD" else default
            elif name.startswith("refs/heads/"):
                tips[name.removeprefix("refs/heads/")] = value
        branch = wanted or default or (next(iter(tips)) if len(tips) == 1 else "main")
        if tips and branch not in tips:
            raise PermanentError(
                f'{self._remote.name} has no branch "{branch}". '
                f"Set the site's publish.branch. {nearest(branch, tips)}"
            )
        self._match_hash_algorithm(next(iter(tips.values()), None))
        return branch, tips.get(branch)

    def fetch(self, wanted: str) -> tuple[str, str | None]:
        """Like `head`, and the commit is here afterwards."""
        branch, tip = self.head(wanted)
        refs = self._path / "refs" / "fetched"
        # Having the last tip under a ref lets the next fetch skip what is already here.
        latest = refs / "latest"
        if tip is None or (latest.exists() and latest.read_text().strip() == tip):
            return branch, tip
        name = uuid4().hex
        refspec = f"refs/heads/{branch}:refs/fetched/{name}"
        self._git("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "site", refspec)
        (refs / name).replace(latest)
        return branch, latest.read_text().strip()

    def require_push_access(self) -> None:
        self._git(*_NO_PUSH)

    def mentions(self, tip: str, line: str) -> bool:
        return bool(self._git("rev-list", "-1", "--fixed-strings", f"--grep={line}", tip))

    def names(self, tip: str, folder: PurePosixPath) -> list[str]:
        listing = self._git("ls-tree", "-z", "--name-only", tip, "--", f"{folder}/")
        return [PurePosixPath(path).name for path in listing.split("\0") if path]

    def pages(self, tip: str, folder: PurePosixPath) -> dict[PurePosixPath, bytes]:
        """The start of each page below the folder."""
        blobs = {}
        for entry in self._git("ls-tree", "-rz", tip, "--", f"{folder}/").split("\0")[:-1]:
            about, _, name = entry.partition("\t")
            _, kind, blob = about.split()
            path = PurePosixPath(name).relative_to(folder)
            if kind == "blob" and is_page(path):
                blobs[path] = blob
        wanted = "".join(f"{blob}\n" for blob in blobs.values()).encode()
        batch = BytesIO(self._remote.output(self._path, "cat-file", "--batch", stdin=wanted))
        pages = {}
        for path in blobs:
            size = int(batch.readline().split()[2])
            pages[path] = batch.read(size + 1)[: min(size, FRONT_MATTER_BYTES)]
        return pages

    def file(self, tip: str, path: PurePosixPath) -> bytes:
        return self._remote.output(self._path, "cat-file", "blob", f"{tip}:{path}")

    def commit(
        self, tip: str | None, files: Mapping[PurePosixPath, bytes | None], message: str
    ) -> str:
        """A commit on top of `tip` that writes these files, and removes those with no data."""
        entry = b""
        for path, data in files.items():
            blob = self._git("hash-object", "-w", "--stdin", stdin=data or b"")
            entry += f"{0 if data is None else 100644} {blob}\t{path}\0".encode()
        index = self._path / f"index-{uuid4().hex}"
        try:
            self._git("read-tree", tip or "--empty", GIT_INDEX_FILE=str(index))
            self._git("update-index", "-z", "--index-info", stdin=entry, GIT_INDEX_FILE=str(index))
            tree = self._git("write-tree", GIT_INDEX_FILE=str(index))
        finally:
            index.unlink(missing_ok=True)
        identity: dict[str, str] = {}
        for field, default in AUTHOR.items():
            value = self._git("config", "--default", default, "--get", f"user.{field}")
            identity |= {f"GIT_{who}_{field.upper()}": value for who in ("AUTHOR", "COMMITTER")}
        arguments = ["commit-tree", "--no-gpg-sign", *(["-p", tip] if tip else []), tree]
        return self._git(*arguments, stdin=message.encode(), **identity)

    def push(self, commit: str, branch: str) -> Result:
        refspec = f"{commit}:refs/heads/{branch}"
        return self._remote.run(self._path, "push", "--porcelain", "site", refspec)

    def _match_hash_algorithm(self, any_commit: str | None) -> None:
        """git neither fetches nor pushes between a SHA-1 repository and a SHA-256 one."""
        is_sha256 = "sha256" in (self._path / "config").read_text()
        if any_commit:
            differs = is_sha256 != (len(any_commit) == 64)
        else:  # An empty remote tells only when it is pushed to.
            differs = b"hash algorithm" in self._remote.run(self._path, *_NO_PUSH).stderr
        if differs:
            self._path.rename(self._path.with_suffix(f".new-{uuid4().hex}"))
            _create(self._remote, self._path, "sha1" if is_sha256 else "sha256")

    def _git(self, *arguments: str, stdin: bytes = b"", **variables: str) -> str:
        output = self._remote.output(self._path, *arguments, stdin=stdin, **variables)
        return output.decode(errors="replace").rstrip("\n")


@contextmanager
def open_clone(remote: Remote, path: Path) -> Iterator[Clone]:
    """Jobs take turns, so that they do not keep rejecting each other's pushes."""
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_suffix(".turn").open("w") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)
        try:
            if not path.exists():
                _create(remote, path, "sha1")
            yield Clone(remote, path)
        finally:
            # Closing would not be enough if a pipeline had forked meanwhile.
            fcntl.flock(turn, fcntl.LOCK_UN)


def _create(remote: Remote, path: Path, algorithm: str) -> None:
    for abandoned in path.parent.glob(f"{path.name}.new-*"):
        shutil.rmtree(abandoned, ignore_errors=True)
    new = path.with_suffix(f".new-{uuid4().hex}")
    new.mkdir(mode=0o700)
    remote.output(new, "init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
    new.rename(path)
