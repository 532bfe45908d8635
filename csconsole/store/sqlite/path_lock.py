"""Keeps a database's path claimed when its folder, with the lock file, is deleted or moved.

The claim is a lock on one byte of the folder above, chosen by the path. A folder can only be
locked for reading, which excludes nobody, so a newcomer asks who else has that byte. It needs
Linux's locks of one descriptor: the usual ones go whenever the process lists that folder.
"""

import fcntl
import os
import struct
import zlib
from pathlib import Path

_FLOCK = struct.Struct("hhqqi4x")
_descriptors: dict[Path, int] = {}


def take(lock_file: Path) -> bool:
    """False if another process has it. True too where the system has no such locks."""
    if not hasattr(fcntl, "F_OFD_SETLK"):
        return True
    byte = zlib.crc32(os.fsencode(lock_file))
    try:
        _descriptors[lock_file] = folder = os.open(lock_file.parent.parent, os.O_RDONLY)
        fcntl.fcntl(folder, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, byte, 1, 0))
        asked = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, byte, 1, 0)
        other, *_ = _FLOCK.unpack(fcntl.fcntl(folder, fcntl.F_OFD_GETLK, asked))
    except OSError:
        return True
    if other != fcntl.F_UNLCK:
        give_up(lock_file)
        return False
    return True


def give_up(lock_file: Path) -> None:
    if (descriptor := _descriptors.pop(lock_file, None)) is not None:
        os.close(descriptor)


def _drop_in_child() -> None:
    """Otherwise a step's forked child would keep the claim after the engine had died."""
    for lock_file in list(_descriptors):
        give_up(lock_file)


os.register_at_fork(after_in_child=_drop_in_child)
