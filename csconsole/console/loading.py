"""Reads the database on a thread, so that no key waits for it, and decides how often."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from csconsole.console.state import State, read_state
from csconsole.console.views.view import View
from csconsole.errors import BadInput, Refused
from csconsole.system.daemon_threads import start_call
from csconsole.text import redact
from csconsole.values.records import Seen
from csconsole.workspace import Workspace

T = TypeVar("T")

# After so long with no key, the console counts as unattended and polls less often.
ATTENTION_SECONDS = 20
POLL_SECONDS, UNATTENDED_POLL_SECONDS, MAX_POLL_SECONDS = 0.25, 1.0, 6.0
# The pause is also at least so many times the CPU time of the last poll, for slow machines.
COST_FACTOR, UNATTENDED_COST_FACTOR = 6, 80
# An unchanged database is still read this often, since ages grow and an engine may have died.
STALE_SECONDS = 1.0


@dataclass(frozen=True)
class Loaded:
    view: View[Any]
    state: State | None = None
    data: Any = None  # None when the view was not loaded this time
    error: str | None = None


def in_thread(function: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
    """Unlike with `asyncio.to_thread` or a thread worker, quitting does not wait for it."""
    return asyncio.wrap_future(start_call("console", lambda: function(*args)))


class Loader:
    def __init__(self, workspace: Workspace, drafts: Mapping[Seen, str]) -> None:
        self._workspace, self._drafts = workspace, drafts
        self._reading: asyncio.Future[tuple[Loaded | None, float]] | None = None
        self._attended_until = time.monotonic() + ATTENTION_SECONDS
        self._version = 0
        self._state_at = self._view_at = self._cpu_seconds = 0.0

    def note_key_press(self) -> bool:
        """Returns whether the console was unattended until now."""
        before, self._attended_until = self._attended_until, time.monotonic() + ATTENTION_SECONDS
        return time.monotonic() > before

    def read(self, view: View[Any], with_data: bool = True) -> Loaded:
        state = replace(read_state(self._workspace), drafts=self._drafts)
        return Loaded(view, state, view.load(state) if with_data else None)

    async def load(self, view: View[Any], show: Callable[[Loaded], None], force: bool) -> None:
        """Unless forced, it pauses first, and then reads only if something may have changed."""
        if not force:
            await asyncio.sleep(min(self._pause(), MAX_POLL_SECONDS))
        if self._reading:  # A cancelled read still runs, and they must not pile up.
            await asyncio.wait([self._reading])
        self._reading = in_thread(_timed, self._read_if_due, view, force)
        loaded, reading = await asyncio.shield(self._reading)
        showing = _timed(show, loaded)[1] if loaded else 0
        self._cpu_seconds = 0 if force else reading + showing

    def _pause(self) -> float:
        if time.monotonic() < self._attended_until:
            return max(POLL_SECONDS, self._cpu_seconds * COST_FACTOR)
        return max(UNATTENDED_POLL_SECONDS, self._cpu_seconds * UNATTENDED_COST_FACTOR)

    def _read_if_due(self, view: View[Any], force: bool) -> Loaded | None:
        now = time.monotonic()
        try:
            version = self._workspace.health.version()
            if not force and version == self._version and now < self._state_at + STALE_SECONDS:
                return None
            self._version, self._state_at = version, now
            if with_data := force or now >= self._view_at + view.RELOAD_SECONDS:
                self._view_at = now
            return self.read(view, with_data)
        except (BadInput, Refused) as error:
            return Loaded(view, error=redact(str(error)))


def _timed(function: Callable[..., T], *args: Any) -> tuple[T, float]:
    started = time.thread_time()
    return function(*args), time.thread_time() - started
