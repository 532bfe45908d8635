"""The processes of a running csconsole, by Linux's /proc."""

from contextlib import suppress
from pathlib import Path


def engine_pid(sandbox):
    """The engine itself. `status.pid` is its supervisor."""
    holder = sandbox.workspace.resources.lock.holder()
    return holder and holder.pid


def has_ended(pid):
    """An orphan stays a zombie where nothing reaps it, as in a container."""
    return (_stat(pid) or ["Z"])[0] == "Z"


def with_descendants(pid):
    found = [pid]
    for parent in found:
        with suppress(OSError):
            for thread in Path(f"/proc/{parent}/task").iterdir():
                with suppress(OSError):
                    found += map(int, (thread / "children").read_text().split())
    return found


def _stat(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text(errors="replace").rpartition(") ")[2].split()
