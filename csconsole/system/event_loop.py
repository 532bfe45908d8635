"""The event loop for users' coroutines, on a thread of its own.

All steps share it, since an async client or lock that a module keeps works on one loop only.
"""

import asyncio
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from csconsole.system.daemon_threads import start_call

# A loop that has not got round to a cancellation for this long is blocked.
BLOCKED_AFTER_SECONDS = 1.0

_threads_of_task: ContextVar[set[Future[Any]]] = ContextVar("threads_of_task")


class Submitted:
    """An awaitable that has been handed to the loop."""

    def __init__(self, awaitable: Awaitable[Any], cancellable: bool) -> None:
        self._awaitable = awaitable
        self._cancellable = cancellable
        self._outcome: Future[Any] = Future()
        self._threads: set[Future[Any]] = set()
        self._cancelled = False
        self._loop = _free_loop()
        self._loop.events.call_soon_threadsafe(self._start)

    def result(self) -> Any:
        """Returns or raises only when none of the awaitable's work is still running."""
        try:
            return self._outcome.result()
        finally:
            if self._cancelled:  # cancelling `asyncio.to_thread` does not stop its thread
                futures.wait(self._threads.copy())

    def cancel(self) -> None:
        """An awaitable that is not cancellable is only kept from beginning."""
        self._cancelled = True
        if self._outcome.cancel() and asyncio.iscoroutine(self._awaitable):
            self._awaitable.close()  # it never began
        self._loop.interrupt(lambda: self._cancellable and self._task.cancel())

    def _start(self) -> None:
        self._task = self._loop.events.create_task(self._run())

    async def _run(self) -> None:
        if not self._outcome.set_running_or_notify_cancel():
            return
        _threads_of_task.set(self._threads)
        try:
            self._outcome.set_result(await self._awaitable)
        except BaseException as error:  # sys.exit() and the engine's signals belong to the waiter
            self._outcome.set_exception(error)


class _Loop:
    def __init__(self) -> None:
        self.events = asyncio.new_event_loop()
        self.events.set_default_executor(_DaemonThreads())
        self._interrupted_at: float | None = None
        self.thread = threading.Thread(target=self._serve, name="async", daemon=True)
        self.thread.start()

    @property
    def is_blocked(self) -> bool:
        since = self._interrupted_at
        return since is not None and time.monotonic() - since > BLOCKED_AFTER_SECONDS

    def interrupt(self, callback: Callable[[], object]) -> None:
        def answer() -> None:
            self._interrupted_at = None
            callback()

        self._interrupted_at = self._interrupted_at or time.monotonic()
        self.events.call_soon_threadsafe(answer)

    def _serve(self) -> None:
        while True:
            # sys.exit() in a task that a step has started comes out here.
            with suppress(SystemExit, KeyboardInterrupt):
                self.events.run_forever()


class _DaemonThreads(ThreadPoolExecutor):
    """For `asyncio.to_thread`. Hung calls would fill the usual pool, and keep the process alive."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = start_call("async call", lambda: fn(*args, **kwargs))
        threads = _threads_of_task.get(set())
        threads.add(future)
        future.add_done_callback(threads.discard)
        return future


_loops: list[_Loop] = []
_lock = threading.Lock()
os.register_at_fork(after_in_child=_loops.clear)


def _free_loop() -> _Loop:
    """The first loop, unless a timed-out coroutine blocks it or the caller is itself on it."""
    with _lock:
        for loop in _loops:
            if not loop.is_blocked and loop.thread is not threading.current_thread():
                return loop
        _loops.append(_Loop())
        return _loops[-1]
