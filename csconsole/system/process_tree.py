"""Keeps processes from outliving the one that they belong to.

It reads /proc itself, so that the supervisor need not load psutil when memory may be short.
"""

import os
import signal
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

PR_SET_PDEATHSIG = 1


def die_with_parent(parent: int) -> None:
    """The kernel kills this process, even frozen, when the thread that started it ends."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL), 0, 0, 0)
    if os.getppid() != parent:  # It ended before that was arranged.
        os._exit(1)


def is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True


def kill_descendants(pid: int) -> None:
    """One that has left its parent's process group is meant to live on, and is spared."""
    children, groups = defaultdict(list), {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError):
            _, parent, group = (folder / "stat").read_bytes().rpartition(b") ")[2].split()[:3]
            children[int(parent)].append(int(folder.name))
            groups[int(folder.name)] = int(group)
    found = [pid]
    for parent_pid in found:
        found += [child for child in children[parent_pid] if groups[child] == groups.get(pid)]
    for child in found[1:]:
        with suppress(OSError):
            os.kill(child, signal.SIGKILL)


def busiest_thread(pid: int, seconds: float) -> int | None:
    """The native id of the thread that computes most in the next seconds, if any computes."""
    before = _cpu_ticks(pid)
    time.sleep(seconds)
    used = {thread: ticks - before.get(thread, 0) for thread, ticks in _cpu_ticks(pid).items()}
    # One that only waits for the interpreter's lock uses a tick now and then.
    return max((each for each in used if used[each] > 1), key=used.__getitem__, default=None)


def _cpu_ticks(pid: int) -> dict[int, int]:
    ticks = {}
    with suppress(OSError):
        for folder in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                fields = (folder / "stat").read_bytes().rpartition(b") ")[2].split()
                ticks[int(folder.name)] = int(fields[11]) + int(fields[12])
    return ticks
