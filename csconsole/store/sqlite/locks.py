"""Locks that keep a database safe, whatever files the pipelines open.

SQLite's locks belong to the process, and all go when it closes any descriptor of the file: a step
that archives or searches the workspace is enough. Linux also has locks that belong to one
descriptor, which no other `close` drops. So each thing that SQLite's locks promise is held that way
too:

- The file is in use. Otherwise the next command would delete the WAL that the engine writes to.
- There is one writer at a time.
- No checkpoint moves pages under a reader.
"""

import ctypes
import errno
import fcntl
import os
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from csconsole.errors import BadInput

HAS_DESCRIPTOR_LOCKS = hasattr(fcntl, "F_OFD_SETLK")
_FLOCK = struct.Struct("hhqqi4x")
SHARED, EXCLUSIVE = fcntl.F_RDLCK, fcntl.F_WRLCK
WRITING, READING = 0, 1  # bytes of the WAL, on which SQLite itself takes no lock

# By file name suffix, the start and length that every connection has locked for reading:
# SHARED_FIRST and SHARED_SIZE in SQLite's os.h, and UNIX_SHM_DMS in os_unix.c.
_IN_USE_BYTES = {"": (0x40000002, 510), "-shm": (128, 1)}

# These calls never block, so they keep the GIL. The `fcntl` module would give it up, and with
# hundreds of workers every read would then queue for it twice more.
_libc = ctypes.PyDLL(None, use_errno=True)
_fcntl = getattr(_libc, "fcntl64", _libc.fcntl)

_users: set["InUse"] = set()
_descriptors: dict[Path, list[int]] = {}
_changing = threading.RLock()
_open_locks: set["WalLock"] = set()


def set_lock(descriptor: int, kind: int, start: int, length: int = 1) -> bool:
    """False if another descriptor has a lock in the way. True if the disk has no such locks."""
    return _set(descriptor, _span(kind, start, length))


def _set(descriptor: int, span: bytes) -> bool:
    failed = _fcntl(descriptor, fcntl.F_OFD_SETLK, span)
    return not (failed and ctypes.get_errno() in (errno.EAGAIN, errno.EACCES))


def _span(kind: int, start: int, length: int = 1) -> bytes:
    return _FLOCK.pack(kind, os.SEEK_SET, start, length, 0)


def is_locked(descriptor: int, byte: int) -> bool:
    """Whether any other descriptor has a lock on it."""
    kind, *_ = _FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, _span(EXCLUSIVE, byte)))
    return bool(kind != fcntl.F_UNLCK)


class WalLock:
    """One byte of the WAL. It holds against every other WalLock, in this process too."""

    def __init__(self, byte: int, kind: int) -> None:
        self._kind = kind
        self._locked, self._unlocked = _span(kind, byte), _span(fcntl.F_UNLCK, byte)
        self._descriptor: int | None = None

    def open(self, database: Path) -> None:
        if HAS_DESCRIPTOR_LOCKS:
            mode = os.O_RDONLY if self._kind == SHARED else os.O_RDWR
            with suppress(FileNotFoundError):  # Only a backup that is being read has no WAL.
                self._descriptor = os.open(f"{database.resolve()}-wal", mode)
                _open_locks.add(self)

    def acquire(self, seconds: float) -> bool:
        give_up_at = time.monotonic() + seconds
        while (file := self._descriptor) is not None and not _set(file, self._locked):
            if time.monotonic() > give_up_at:
                return False
            time.sleep(0.002)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            _fcntl(self._descriptor, fcntl.F_OFD_SETLK, self._unlocked)

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            _open_locks.discard(self)
            os.close(descriptor)


class InUse:
    """One Store's use of the file. The descriptors close after the process's last connection."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        with _changing:
            _users.add(self)

    def mark(self) -> None:
        """Call it once a connection has the database open in WAL mode."""
        with _changing, suppress(OSError):
            if HAS_DESCRIPTOR_LOCKS and self._path not in _descriptors:
                descriptors = _descriptors[self._path] = []
                for suffix, span in _IN_USE_BYTES.items():
                    descriptors.append(os.open(f"{self._path}{suffix}", os.O_RDONLY))
                    set_lock(descriptors[-1], SHARED, *span)

    def end(self, close_connections: Callable[[], None]) -> None:
        """The garbage collector calls it too, even in the middle of another Store's call."""
        with _changing:
            _users.discard(self)
            descriptors = []
            if not any(other._path == self._path for other in _users.copy()):
                descriptors = _descriptors.pop(self._path, [])
            # The last connection removes the WAL only if no lock is left.
            for descriptor in descriptors:
                set_lock(descriptor, fcntl.F_UNLCK, 0, 0)
            close_connections()
            for descriptor in descriptors:
                os.close(descriptor)


def create_private(path: Path) -> None:
    """An existing file is not opened: closing it again would drop SQLite's locks on it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise BadInput(f"Cannot create {path}: {error.strerror}.") from None


def _close_in_child() -> None:
    """A step's forked child would otherwise keep the locks of an engine that has died."""
    for lock in list(_open_locks):
        lock.close()


os.register_at_fork(after_in_child=_close_in_child)
