"""Keeps a database marked as in use, whatever files the pipelines open.

SQLite's locks belong to the process, and all go when it closes any descriptor of the file: a step
that archives or searches the workspace is enough. The next command would take itself for the last
user and delete the WAL that the engine still writes to. Linux also has locks that belong to one
descriptor, so the two that say "in use" are held that way too.
"""

import fcntl
import os
import struct
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

# By file name suffix, the start and length that every connection has locked for reading:
# SHARED_FIRST and SHARED_SIZE in SQLite's os.h, and UNIX_SHM_DMS in os_unix.c.
_LOCKED_BYTES = {"": (0x40000002, 510), "-shm": (128, 1)}

_users: Counter[Path] = Counter()
_descriptors: dict[Path, list[int]] = {}
_changing = threading.RLock()


class InUse:
    """One Store's use of the file. The descriptors close after the process's last connection."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._counted = True
        with _changing:
            _users[self._path] += 1

    def mark(self) -> None:
        """Call it once a connection has the database open in WAL mode."""
        with _changing, suppress(OSError):
            if hasattr(fcntl, "F_OFD_SETLK") and self._path not in _descriptors:
                descriptors = _descriptors[self._path] = []
                for suffix, span in _LOCKED_BYTES.items():
                    descriptors.append(os.open(f"{self._path}{suffix}", os.O_RDONLY))
                    _lock(descriptors[-1], fcntl.F_RDLCK, *span)

    def end(self, close_connections: Callable[[], None]) -> None:
        with _changing:
            _users[self._path] -= self._counted
            self._counted, descriptors = False, []
            if not _users[self._path]:
                del _users[self._path]
                descriptors = _descriptors.pop(self._path, [])
            # The last connection removes the WAL only if no lock is left.
            for descriptor in descriptors:
                with suppress(OSError):
                    _lock(descriptor, fcntl.F_UNLCK, 0, 0)
            close_connections()
            for descriptor in descriptors:
                os.close(descriptor)


def _lock(descriptor: int, kind: int, start: int, length: int) -> None:
    flock = struct.pack("hhqqi4x", kind, os.SEEK_SET, start, length, 0)
    fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, flock)
