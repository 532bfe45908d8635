"""What a user's function returns is awaited, if it can be. asyncio is imported only then."""

import inspect
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from csconsole.errors import PermanentError

# For each thread that waits for a coroutine: how to cancel that coroutine.
_cancels: dict[threading.Thread, Callable[[], None]] = {}
# For each thread: what to close if it times out, since it may never get to that itself.
_closers: dict[threading.Thread, list[Callable[[], None]]] = {}


def awaited(value: Any, *, cancellable: bool = True) -> Any:
    """The value itself, or the result of awaiting it. The calling thread waits."""
    while inspect.isawaitable(value):
        from csconsole.system.event_loop import Submitted

        submitted, thread = Submitted(value, cancellable), threading.current_thread()
        _cancels[thread] = submitted.cancel
        try:
            value = submitted.result()
        finally:
            _cancels.pop(thread, None)
    return value


def cancel(thread: threading.Thread) -> None:
    """Cancel what this thread awaits, if anything, and close what it has left to `at_timeout`."""
    if cancel_it := _cancels.get(thread):
        cancel_it()
    for close in list(_closers.get(thread, ())):
        close()


@contextmanager
def at_timeout(close: Callable[[], None]) -> Iterator[None]:
    """If this thread times out within the block, its replacement first calls `close`."""
    thread = threading.current_thread()
    closers = _closers.setdefault(thread, [])
    closers.append(close)
    try:
        yield
    finally:
        closers.remove(close)
        if not closers:
            del _closers[thread]


def carried_out(value: Any, what: str) -> Any:
    """`awaited`, for an action or the search for one, where code that never ran must not count.

    Once begun it is not cancelled, since an action cut short is worse than a late one.
    """
    value = awaited(value, cancellable=False)
    parts = value.values() if isinstance(value, dict) else value
    for part in parts if isinstance(value, dict | list | tuple) else [value]:
        if inspect.isgenerator(part) or inspect.isasyncgen(part) or inspect.iscoroutine(part):
            discard(part)
            raise PermanentError(
                f"{what} returned code that has not run ({type(part).__name__}). "
                "Do the work before returning, with no yield, and await each coroutine."
            )
    return value


def discard(value: object) -> None:
    """Drop a coroutine that will not be run, without Python's warning about it."""
    if inspect.iscoroutine(value):
        value.close()


def is_generator_function(fn: object) -> bool:
    return inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn)
