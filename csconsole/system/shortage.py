"""Tells a want of memory, files or threads from a fault of the code that met it."""

import errno
import mmap
import os
import threading
import traceback
from contextlib import ExitStack

SPARE_BYTES = 128 * 2**20
LEAST_BYTES = 16 * 2**20
SPARE_FILES = 16
_LONGEST_CHAIN = 10


def shortage_behind(error: BaseException) -> str | None:
    """What ran out. Libraries wrap such an error in their own, so its causes count too."""
    cause: BaseException | None = error
    for _ in range(_LONGEST_CHAIN):
        if cause is None:
            break
        if short := _shortage(cause):
            return short
        cause = cause.__cause__ or cause.__context__
    # With no room for a frame, a lock or a library, Python raises errors of many other kinds.
    return "memory" if is_out_of_memory() else None


def has_room() -> bool:
    """Whether this process can still get some of each."""
    if not _has_memory(SPARE_BYTES):  # To start a thread now could hang for ever.
        return False
    try:
        with ExitStack() as held:
            for _ in range(SPARE_FILES):
                held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
            threading.Thread(daemon=True).start()
    except (OSError, MemoryError, RuntimeError):
        return False
    return True


def is_out_of_memory() -> bool:
    return not _has_memory(LEAST_BYTES)


def _has_memory(size: int) -> bool:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except (OSError, MemoryError):
        return False
    return True


def _shortage(error: BaseException) -> str | None:
    code = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or code == errno.ENOMEM:
        return "memory"
    if code in (errno.EMFILE, errno.ENFILE):
        return "open files"
    # These have no class or code of their own.
    if isinstance(error, RuntimeError) and error.args == ("can't start new thread",):
        return "threads"
    frames = traceback.walk_tb(error.__traceback__) if code == errno.EAGAIN else ()
    is_a_fork = any(frame.f_globals.get("__name__") == "subprocess" for frame, _ in frames)
    return "processes" if is_a_fork else None
