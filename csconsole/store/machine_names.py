"""Names a machine. Processes with the same name see each other's pids and lock files."""

import hashlib
import os
import socket
from contextlib import suppress
from pathlib import Path


def this_machine(database_path: Path) -> str:
    """Two copies of a workspace count as two machines, since each has its own lock files."""
    place = _text_of("/etc/machine-id").encode() + os.fsencode(database_path.resolve())
    return f"{socket.gethostname()}/{hashlib.sha256(place).hexdigest()[:12]}"


def this_boot() -> str:
    """It differs even between clones of one disk."""
    return _text_of("/proc/sys/kernel/random/boot_id")


def host_of(machine: str) -> str:
    return machine.partition("/")[0]


def _text_of(file: str) -> str:
    with suppress(OSError):
        return Path(file).read_text().strip()
    return ""
