"""Wakes the threads of a group commit on one core, where the system lets us.

Left alone, Linux wakes each thread on an idle core. Python runs one at a time, so that only moves
the work from core to core, which takes a third of a busy engine's CPU.
"""

import os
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
    if core is None or core not in (allowed := os.sched_getaffinity(0)):
        return signal.acquire(timeout=seconds)
    try:
        _tie_to({core})
        return signal.acquire(timeout=seconds)
    finally:
        _tie_to(allowed)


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
