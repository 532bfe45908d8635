"""Keeps the screen fresh. The database is read on threads, so that no key waits for it."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from csconsole.console.headline import State, read_state
from csconsole.console.views.view import View
from csconsole.errors import BadInput, Refused
from csconsole.workspace import Workspace

T = TypeVar("T")

POLL_SECONDS = 0.25
# A console in a forgotten tmux window looks less often.
ATTENTION_SECONDS, UNATTENDED_POLL_SECONDS = 20, 1.0
# With nothing written, ages still grow, and an engine may have died.
QUIET_SECONDS = 1.0
# Refreshing gets at most one part in so many of the time, however slow the machine.
PATIENCE, UNATTENDED_PATIENCE = 6, 80
LONGEST_PAUSE_SECONDS = 6.0


@dataclass(frozen=True)
class Loaded:
    view: View[Any]
    state: State | None = None
    data: Any = None  # None when the view was not loaded this time
    trouble: str | None = None


def off_thread(work: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
    """`asyncio.to_thread`, but the process need not wait for the thread when it ends."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work(*args))
        except BaseException as error:
            result.set_exception(error)

    result.set_running_or_notify_cancel()
    threading.Thread(target=run, name="console", daemon=True).start()
    return asyncio.wrap_future(result)


class Loader:
    def __init__(
        self,
        workspace: Workspace,
        current_view: Callable[[], View[Any]],
        show: Callable[[Loaded], None],
    ) -> None:
        self._workspace, self._current_view, self._show = workspace, current_view, show
        self._touched_at = time.monotonic()
        self._wanted = asyncio.Event()
        self._round = 0  # what was begun in an earlier round is out of date, and dropped
        self._version = 0
        self._state_at = self._view_at = 0.0
        self._cost = 0.0  # CPU seconds, of the last refresh that nobody asked for

    def touch(self) -> None:
        """The operator is here."""
        if not self._is_attended:
            self._wanted.set()
        self._touched_at = time.monotonic()

    @property
    def _is_attended(self) -> bool:
        return time.monotonic() < self._touched_at + ATTENTION_SECONDS

    def hurry(self) -> None:
        """Load soon, and drop what is being loaded."""
        self._round += 1
        self._wanted.set()

    @property
    def is_behind(self) -> bool:
        return self._wanted.is_set()

    async def now(self) -> None:
        self._round += 1
        await self._load(must=True)

    async def keep_fresh(self) -> None:
        while True:
            if self._is_attended:
                pause = max(POLL_SECONDS, self._cost * PATIENCE)
            else:
                pause = max(UNATTENDED_POLL_SECONDS, self._cost * UNATTENDED_PATIENCE)
            with suppress(TimeoutError):
                async with asyncio.timeout(min(pause, LONGEST_PAUSE_SECONDS)):
                    await self._wanted.wait()
            await self._load(self._wanted.is_set())

    def _read(self, view: View[Any], must: bool) -> Loaded | None:
        """None if nothing can have changed."""
        started = time.monotonic()
        try:
            version = self._workspace.health.version()
            if not must and version == self._version and started < self._state_at + QUIET_SECONDS:
                return None
            self._version, self._state_at = version, started
            state = read_state(self._workspace)
            if not must and started < self._view_at + view.SLOWEST_SECONDS:
                return Loaded(view, state)
            self._view_at = started
            return Loaded(view, state, view.load(state))
        except (BadInput, Refused) as error:
            return Loaded(view, trouble=str(error))

    async def _load(self, must: bool) -> None:
        began_in = self._round
        loaded, reading = await off_thread(_timed, self._read, self._current_view(), must)
        if began_in == self._round:
            self._wanted.clear()
            showing = _timed(self._show, loaded)[1] if loaded else 0
            self._cost = 0 if must else reading + showing


def _timed(work: Callable[..., T], *args: Any) -> tuple[T, float]:
    started = time.thread_time()
    return work(*args), time.thread_time() - started
