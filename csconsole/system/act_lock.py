"""Proof that an `act` has ended: an OS lock that is held for as long as it runs.

A lost lease proves nothing, since its process may only be suspended, and a pid can be reused.

It uses `flock`, which belongs to one open file. So it also holds against other threads, and an act
that opens and closes every file of the workspace does not drop it, as it would drop `lockf`.
"""

import fcntl
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

_held: set["ActLock"] = set()


@dataclass(frozen=True)
class RunningAct:
    pid: str  # as its own process knows it, or "unknown" if the disk had no room for it
    seconds: float


class ActLock:
    def __init__(self, database: Path, key: str) -> None:
        database = database.resolve()
        self._path = database.with_name(f"{database.name}.act-{key}")
        self._descriptor = -1

    def acquire(self) -> bool:
        """False if this action is running, here or in another process. Raises OSError."""
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            raise
        if not os.fstat(descriptor).st_nlink:  # Its last holder removed it after we had opened it.
            os.close(descriptor)
            return self.acquire()
        self._descriptor = descriptor
        _held.add(self)
        with suppress(OSError):
            os.write(descriptor, f"{os.getpid():<10}".encode())
        return True

    def release(self) -> None:
        if self in _held:
            _held.remove(self)
            with suppress(OSError):
                self._path.unlink()
            os.close(self._descriptor)

    def running(self) -> RunningAct | None:
        """Who holds the lock. A file that a dead process has left is removed."""
        if not self._path.exists():
            return None
        if self.acquire():
            self.release()
            return None
        try:
            pid, began = self._path.read_text().strip(), self._path.stat().st_mtime
        except FileNotFoundError:
            return None
        return RunningAct(pid or "unknown", time.time() - began)


def _close_in_child() -> None:
    """A forked child would otherwise keep the locks after its parent had died."""
    while _held:
        os.close(_held.pop()._descriptor)


os.register_at_fork(after_in_child=_close_in_child)
