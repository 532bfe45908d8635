"""Wakes the threads of a group commit on one core, where the system lets us.

Left alone, Linux wakes each thread on an idle core. Python runs one at a time, so that only moves
the work from core to core, which takes a third of a busy engine's CPU.
"""

import os
import threading
from _thread import LockType
from collections.abc import Callable
from contextlib import suppress
from functools import cache


def current() -> int | None:
    """None where a thread cannot choose its core."""
    ask = _sched_getcpu()
    return ask() if ask else None


def wait_on(core: int | None, signal: LockType, seconds: float) -> bool:
    """Acquire `signal`. The thread is tied to the core only while it sleeps, so no step is."""
    # The main thread is never tied, so it has the cores that `taskset` last gave the process.
    main = os.getpid()
    if core is None or threading.get_native_id() == main or core not in os.sched_getaffinity(main):
        return signal.acquire(timeout=seconds)
    try:
        _tie_to({core})
        return signal.acquire(timeout=seconds)
    finally:
        _tie_to(os.sched_getaffinity(main))


def _tie_to(cores: set[int]) -> None:
    with suppress(OSError):  # the core may have been taken away since
        os.sched_setaffinity(0, cores)


@cache
def _sched_getcpu() -> Callable[[], int] | None:
    try:
        import ctypes

        os.sched_setaffinity(0, os.sched_getaffinity(0))
        return ctypes.PyDLL(None).sched_getcpu
    except (ImportError, AttributeError, OSError):  # no ctypes, not Linux, or a sandbox
        return None
