"""Tells a want of memory, files or threads from a fault of the code that met it."""

import errno
import mmap
import os
import threading
import traceback
from contextlib import ExitStack

SPARE_BYTES = 128 * 2**20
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
    return None


def has_room() -> bool:
    """Whether this process can still get some of each."""
    try:
        with ExitStack() as held:
            for _ in range(SPARE_FILES):
                held.callback(os.close, os.open(os.devnull, os.O_RDONLY))
            threading.Thread(daemon=True).start()
    except (OSError, MemoryError, RuntimeError):
        return False
    return has_memory(SPARE_BYTES)


def has_memory(size: int) -> bool:
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
    except (OSError, MemoryError):
        return False
    return True


def _shortage(error: BaseException) -> str | None:
    code = error.errno if isinstance(error, OSError) else None
    if isinstance(error, MemoryError) or code == errno.ENOMEM:
        return "memory"
    # Python raises these when it has no room for a frame, a lock or a library.
    if type(error) in (SystemError, ImportError, RuntimeError) and not has_memory(SPARE_BYTES):
        return "memory"
    if code in (errno.EMFILE, errno.ENFILE):
        return "open files"
    # These have no class or code of their own.
    if isinstance(error, RuntimeError) and error.args == ("can't start new thread",):
        return "threads"
    frames = traceback.walk_tb(error.__traceback__) if code == errno.EAGAIN else ()
    is_a_fork = any(frame.f_globals.get("__name__") == "subprocess" for frame, _ in frames)
    return "processes" if is_a_fork else None
