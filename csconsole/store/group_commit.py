"""Writers that arrive together share one commit, since the sync to disk is most of the cost."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from csconsole.store.sql import Sql
from csconsole.system.capacity import FLOOR

# An engine that starts jobs faster than it ends them only fills its memory with half-done ones.
STARTS_A_COMMIT = 32
# But a long line of them shows that the CPU is short, and larger commits then cost less.
SHARE_OF_STARTS = 1 / 6


class Write:
    """One caller's share of a commit."""

    def __init__(
        self, change: Callable[[Sql], Any], is_routine: bool = False, starts_work: bool = False
    ) -> None:
        self.change = change
        self.is_routine = is_routine
        self.starts_work = starts_work
        self.result: Any = None
        self.error: BaseException | None = None
        # Set if the commit's answer was lost. It asks the server, and may raise Unavailable.
        self.was_committed: Callable[[], bool] | None = None
        self.finished = False
        self.has_left = False
        self.turn = threading.Lock()  # It is released to wake the caller.
        self.turn.acquire()


class GroupCommit:
    """One writer at a time has the turn, and the others sleep until it is passed to them.

    The turn goes first to each writer of the last commit, and then to one that still waits, who
    commits for all who wait by then. Waking them one by one keeps hundreds of threads from fighting
    for Python's lock, and lets the quick ones come back in time for the next commit.
    """

    def __init__(self, commit: Callable[[Callable[[], list[Write]]], None]) -> None:
        """`commit` calls its argument for writes until it gets none, and fills in their results."""
        self._commit = commit
        self._lock = threading.Lock()
        self._waiting: list[Write] = []
        self._starting: list[Write] = []
        self._finished: deque[Write] = deque()
        self._holder: Write | None = None
        self._has_floor = False  # while the writers of the last commit are woken

    def submit(self, write: Write) -> None:
        """Returns when the write has been committed or has failed."""
        try:
            with self._lock:
                self._line_of(write).append(write)
                self._holder = self._holder or write
                must_wait = self._holder is not write
            if must_wait:
                write.turn.acquire()
            if not write.finished:
                self._lead()
        finally:
            self._leave(write)

    def _line_of(self, write: Write) -> list[Write]:
        return self._starting if write.starts_work else self._waiting

    def _lead(self) -> None:
        group: list[Write] = []
        starts = max(STARTS_A_COMMIT, int(len(self._starting) * SHARE_OF_STARTS))
        FLOOR.note_writers(are_any=True)

        def take_waiting() -> list[Write]:
            nonlocal starts
            with self._lock:
                starting = self._starting[:starts]
                del self._starting[:starts]
                taken, self._waiting = self._waiting + starting, []
            starts -= len(starting)
            group.extend(taken)
            return taken

        try:
            self._commit(take_waiting)
        except BaseException as error:
            for write in group or take_waiting():
                write.error = error
        for write in group:
            write.finished = True
        self._finished.extend(write for write in group if write is not self._holder)
        if self._finished:
            self._has_floor = True
            FLOOR.take()

    def _leave(self, write: Write) -> None:
        with self._lock:
            write.has_left = True
            if not write.finished and write in self._line_of(write):  # Ctrl+C has cut it short.
                self._line_of(write).remove(write)
            if self._holder is not write:
                return
            while self._finished and self._finished[0].has_left:
                self._finished.popleft()
            if self._finished:
                self._holder = self._finished.popleft()
            else:
                self._holder = next(iter(self._waiting or self._starting), None)
                if self._has_floor:
                    self._has_floor = False
                    FLOOR.leave()
            if self._holder:
                self._holder.turn.release()
            else:
                FLOOR.note_writers(are_any=False)
