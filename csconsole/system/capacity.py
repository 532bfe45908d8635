"""How much of the machine the engine uses at once. Past a bound, work waits for its turn."""

import ctypes
import gc
import os
import resource
import sys
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Self

MOST_OPEN_FILES = 16_384
OWN_OPEN_FILES = 64  # for the database, locks, pipes and logs
MOST_THREADS = 3 * 4096
# What a thread in a model call keeps in memory, with room to spare, and its stack's address space.
THREAD_BYTES = 2**17
STACK_BYTES = 2**23
# One that waits wakes this often, to give a sign of life.
LONGEST_SLEEP_SECONDS = 2.0
LONGEST_WAIT_FOR_THE_FLOOR_SECONDS = 0.25
LONGEST_WAIT_FOR_WRITERS_SECONDS = 0.05
YOUNG_OBJECTS = 10_000
OBJECTS_A_WORKER = 400
MANY_WORKERS = 256
FUTEX_SLOTS = 4096

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_PR_FUTEX_HASH, _SET_SLOTS = 78, 1
_TUNABLES, _NO_THREAD_CACHES = "GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"


class Turn:
    """A share of a Bound, which is waited for or held until it is given back."""

    def __init__(self, of: "Bound", site: str, amount: int, wake: Callable[[], object]) -> None:
        self._bound = of
        self.site = site
        self.amount = amount
        self.wake = wake
        self.is_granted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._bound.give_back(self)


class Bound:
    """The site that holds least goes first, and within a site the one that has waited longest.

    Nobody overtakes that one, so a large share is not starved. One over the bound goes alone.
    """

    def __init__(self, size: Callable[[], int]) -> None:
        self._size = size
        self._used = 0
        self._held = Counter[str]()  # by site
        self._waiting: dict[str, deque[Turn]] = {}  # by site, the one served last at the end
        self._lock = threading.Lock()

    @cached_property
    def size(self) -> int:
        return max(1, self._size())

    @property
    def is_short(self) -> bool:
        return bool(self._waiting)

    def ask(self, site: str, amount: int, wake: Callable[[], object]) -> Turn:
        """If it is not granted at once, `wake` is called when it is, and must not block."""
        turn = Turn(self, site, amount, wake)
        with self._lock:
            if self._waiting or not self._fits(turn):
                self._waiting.setdefault(site, deque()).append(turn)
                self._serve()
            else:
                self._grant(turn)
        return turn

    def insist(self, turn: Turn) -> None:
        """Grant it even past the bound, for work that those who hold the rest may wait for."""
        with self._lock:
            if not turn.is_granted:
                self._leave_the_line(turn)
                self._grant(turn)

    def give_back(self, turn: Turn) -> None:
        """Or stop waiting for it. A second time does nothing."""
        with self._lock:
            if turn.is_granted:
                turn.is_granted = False
                self._used -= turn.amount
                self._held[turn.site] -= turn.amount
            elif turn in self._waiting.get(turn.site, ()):
                self._leave_the_line(turn)
            self._serve()

    def held(self, site: str, amount: int, meanwhile: Callable[[], object]) -> Turn:
        """Waits for the turn, for use in a `with`. What `meanwhile` raises ends the wait."""
        granted = threading.Lock()
        granted.acquire()
        turn = self.ask(site, amount, granted.release)
        try:
            while not (turn.is_granted or granted.acquire(timeout=LONGEST_SLEEP_SECONDS)):
                meanwhile()
        except BaseException:
            self.give_back(turn)
            raise
        return turn

    def _fits(self, turn: Turn) -> bool:
        return not self._used or self._used + turn.amount <= self.size

    def _grant(self, turn: Turn) -> None:
        self._used += turn.amount
        self._held[turn.site] += turn.amount
        turn.is_granted = True

    def _leave_the_line(self, turn: Turn) -> None:
        line = self._waiting.pop(turn.site)
        line.remove(turn)
        if line:
            self._waiting[turn.site] = line

    def _serve(self) -> None:
        while self._waiting:
            turn = self._waiting[min(self._waiting, key=self._held.__getitem__)][0]
            if not self._fits(turn):
                return
            self._leave_the_line(turn)
            self._grant(turn)
            turn.wake()


class Floor:
    """Whose turn it is to compute: that of the store's writers, or of the model calls' loop.

    Each gives up Python's lock at every statement or read. Side by side they would pass it back
    and forth thirty times a call, which costs a third of the engine's time. This only saves time,
    so nobody waits long for it, and any thread may leave it.
    """

    def __init__(self) -> None:
        self._taken = threading.Lock()
        self._writing = threading.Lock()

    def note_writers(self, are_any: bool) -> None:
        if are_any:
            self._writing.acquire(blocking=False)
        else:
            with suppress(RuntimeError):
                self._writing.release()

    def take_after_the_writers(self) -> None:
        """Replies that came together then share all their commits, which is cheaper."""
        if self._writing.acquire(timeout=LONGEST_WAIT_FOR_WRITERS_SECONDS):
            self.note_writers(are_any=False)
        self.take()

    def take(self) -> None:
        self._taken.acquire(timeout=LONGEST_WAIT_FOR_THE_FLOOR_SECONDS)

    def leave(self) -> None:
        with suppress(RuntimeError):
            self._taken.release()

    def __enter__(self) -> None:
        self.take()

    def __exit__(self, *error: object) -> None:
        self.leave()


def environment_for(workers: int) -> dict[str, str]:
    """What a process with so many workers should have been started with, and was not.

    glibc keeps freed blocks for each thread, which comes to 100 MB with 2,000 of them.
    """
    if workers < MANY_WORKERS or _TUNABLES in os.environ or sys.platform != "linux":
        return {}
    return {_TUNABLES: _NO_THREAD_CACHES}


def prepare_process(workers: int) -> None:
    """For a process that runs jobs. Most shells and services allow it only 1,024 open files."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < (wanted := _least(hard, MOST_OPEN_FILES)):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    # Calls in flight come and go in waves of objects that are no garbage, and Python's usual
    # threshold has it look through them several times a call.
    gc.set_threshold(max(YOUNG_OBJECTS, OBJECTS_A_WORKER * workers))
    if os.environ.get(_TUNABLES) == _NO_THREAD_CACHES:
        del os.environ[_TUNABLES]  # It is not for the programs that steps run.
    libc = ctypes.CDLL(None)
    # From 6.17 Linux lists a process's sleeping threads in 4 slots for each core, and walks a whole
    # slot to wake one. An older one refuses this, and has a large table for all processes.
    if workers >= MANY_WORKERS and sys.platform == "linux":
        libc.prctl(_PR_FUTEX_HASH, _SET_SLOTS, *map(ctypes.c_ulong, (FUTEX_SLOTS, 0, 0)))
    # Once glibc has freed a large block, it keeps later ones for the thread that asked for them.
    # Sixteen threads that each read a file in turn would so keep sixteen files' worth.
    if mallopt := getattr(libc, "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 2**21)
        if workers >= MANY_WORKERS:  # Sixteen half-empty heaps would take 35 MB more.
            mallopt(_M_ARENA_MAX, 1)


@cache
def most_workers() -> int:
    """A third of the threads that the machine allows. Maps get as many, and steps the rest."""
    return max(
        1,
        _least(
            MOST_THREADS,
            _soft_limit(resource.RLIMIT_NPROC),
            *_cgroup_limits("pids.max"),
            _memory_bytes() // THREAD_BYTES,
            _soft_limit(resource.RLIMIT_AS) // STACK_BYTES,
        )
        // 3,
    )


def _most_sockets() -> int:
    """The other half is for what steps open."""
    return (_least(_soft_limit(resource.RLIMIT_NOFILE), MOST_OPEN_FILES) - OWN_OPEN_FILES) // 2


def _memory_bytes() -> int:
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return _least(installed, _soft_limit(resource.RLIMIT_AS), *_cgroup_limits("memory.max"))


def _soft_limit(which: int) -> int:
    return resource.getrlimit(which)[0]


def _least(*limits: int) -> int:
    """A negative one is no limit."""
    return min(limit for limit in limits if limit >= 0)


def _cgroup_limits(name: str) -> Iterator[int]:
    """Those of a container or a systemd unit, and of each group above it."""
    with suppress(OSError):
        own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        for group in (Path(own), *Path(own).parents):
            with suppress(OSError, ValueError):
                yield int(("/sys/fs/cgroup" / group / name).read_text())


FLOOR = Floor()
SOCKETS = Bound(_most_sockets)  # of model calls
MAP_THREADS = Bound(most_workers)
BYTES_IN_FLIGHT = Bound(lambda: _memory_bytes() // 8)  # the prompts and files of model calls
