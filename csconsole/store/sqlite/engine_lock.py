"""The engine's lock file, which also carries the engine's heartbeat.

The heartbeat is needed most when the database cannot be used: a frozen engine may hold its write
lock, and the disk may be full.
"""

import json
import os
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from csconsole.errors import BadInput
from csconsole.store.sqlite import locks

# The heartbeat is rewritten in place at this size, so it needs no new room on the disk.
HEARTBEAT_BYTES = 2048
FROZEN_AFTER_SECONDS = 5.0
DYING_SECONDS = 1.0

# Closing any descriptor of a file drops the process's lock on it, so a process never opens a lock
# file that it holds. `flock` has no such trap, but forked children would keep it after a crash.
_held: dict[Path, int] = {}
_held_guard = threading.Lock()
_claims: dict[Path, int] = {}


@dataclass(frozen=True)
class LockHolder:
    pid: int | None  # None for the moment between taking the lock and the first beat
    silent_seconds: float = 0
    frozen: bool = False
    trouble: str | None = None  # why the engine cannot write to the database
    supervisor: int | None = None
    host: str | None = None  # set if it runs on another machine
    member: int | None = None  # in a cluster: its row in `processes`

    @property
    def shown_pid(self) -> int | None:
        """The process that the user started, and so the one to stop."""
        return self.supervisor or self.pid

    @property
    def where(self) -> str:
        return f"pid {self.shown_pid}" + (f" on {self.host}" if self.host else "")

    @property
    def how_to_wake(self) -> str:
        if self.member:
            return "No machine of the cluster answers. Look at each of them."
        if self.host:
            return f"Look at {self.host}. A standby takes over after engine.lease_seconds."
        pids = f"{self.supervisor} {self.pid}" if self.supervisor else self.pid
        return (
            f"If it is suspended, wake it with `kill -CONT {pids}`. If not, `kill -9 {self.pid}`."
        )


class EngineLock:
    def __init__(self, database: Path) -> None:
        database = database.resolve()
        self.path = database.with_name(f"{database.name}.lock")
        self.supervisor: int | None = None  # of this process, for when it holds the lock
        self._descriptor: int | None = None

    def acquire(self) -> bool:
        """False if another engine has it. The lock dies with its process."""
        with _held_guard:
            if self.path in _held:
                return self._descriptor is not None
            locks.create_private(self.path)
            descriptor = self._open(os.O_RDWR)
            try:
                os.lockf(descriptor, os.F_TLOCK, 0)
            except OSError:
                os.close(descriptor)
                return False
            if not _claim_path(self.path):  # An engine whose lock file was deleted has it.
                os.close(descriptor)
                return False
            _held[self.path] = self._descriptor = descriptor
        self.beat()
        return True

    def release(self) -> None:
        with _held_guard:
            if self._descriptor is not None:
                _give_up_path(self.path)
                os.close(_held.pop(self.path))
                self._descriptor = None

    def beat(self, trouble: str | None = None) -> bool:
        """Write the heartbeat. Returns False if the lock is no longer ours."""
        # The monotonic clock is shared by all processes, and ignores jumps and sleep.
        holder = {"pid": os.getpid(), "at": time.monotonic(), "trouble": trouble and trouble[:300]}
        holder["supervisor"] = self.supervisor
        with _held_guard:
            if self._descriptor is None:
                return False
            try:
                if not os.fstat(self._descriptor).st_nlink:  # someone took the file for a stale one
                    fresh = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
                    os.close(self._descriptor)
                    _held[self.path] = self._descriptor = fresh
                # Taken again, in case a step has opened and closed the file.
                os.lockf(self._descriptor, os.F_TLOCK, 0)
            except OSError:
                return False
            with suppress(OSError):
                os.pwrite(self._descriptor, json.dumps(holder).encode().ljust(HEARTBEAT_BYTES), 0)
        return True

    def holder(self) -> LockHolder | None:
        """The engine that holds the lock, or None if none does."""
        give_up_at = time.monotonic() + DYING_SECONDS
        # An engine dies with its supervisor, but holds the lock for some milliseconds longer.
        while (holder := self._holder()) and _is_orphan(holder) and time.monotonic() < give_up_at:
            time.sleep(0.002)
        return holder

    def rival(self) -> LockHolder | None:
        """The engine that keeps this process from becoming one."""
        return self.holder()

    def _holder(self) -> LockHolder | None:
        with _held_guard:
            if self.path in _held:
                return _read_holder(_held[self.path])
            if not self.path.exists():
                return None
            descriptor = self._open(os.O_RDONLY)
            try:
                os.lockf(descriptor, os.F_TEST, 0)
            except OSError:
                return _read_holder(descriptor)
            else:  # A step that opens the file drops that lock until the next beat.
                is_held = os.fstat(descriptor).st_size and _is_claimed(self.path)
                return _read_holder(descriptor) if is_held else None
            finally:
                os.close(descriptor)

    def _open(self, flags: int) -> int:
        try:
            return os.open(self.path, flags)
        except OSError as error:
            raise BadInput(f"Cannot open {self.path}: {error.strerror}.") from None


def _claim_path(lock_file: Path) -> bool:
    """Keeps the path ours even if its folder is deleted or moved. False if another process has it.

    The claim is a lock on one byte of the folder above, chosen by the path. A folder can only be
    locked for reading, which excludes nobody, so a newcomer asks who else has that byte.
    """
    if not locks.HAS_DESCRIPTOR_LOCKS:
        return True
    with suppress(OSError):
        _claims[lock_file] = folder = os.open(lock_file.parent.parent, os.O_RDONLY)
        locks.set_lock(folder, locks.SHARED, _byte_of(lock_file))
        if locks.is_locked(folder, _byte_of(lock_file)):
            _give_up_path(lock_file)
            return False
    return True


def _is_claimed(lock_file: Path) -> bool:
    with suppress(OSError):
        folder = os.open(lock_file.parent.parent, os.O_RDONLY)
        try:
            return locks.HAS_DESCRIPTOR_LOCKS and locks.is_locked(folder, _byte_of(lock_file))
        finally:
            os.close(folder)
    return False


def _byte_of(lock_file: Path) -> int:
    return zlib.crc32(os.fsencode(lock_file))


def _give_up_path(lock_file: Path) -> None:
    if (descriptor := _claims.pop(lock_file, None)) is not None:
        os.close(descriptor)


def _give_up_in_child() -> None:
    """A step's forked child would otherwise keep the claim after the engine had died."""
    for lock_file in list(_claims):
        _give_up_path(lock_file)


os.register_at_fork(after_in_child=_give_up_in_child)


def _read_holder(descriptor: int) -> LockHolder:
    try:
        beat = json.loads(os.pread(descriptor, HEARTBEAT_BYTES, 0))
    except ValueError:
        return LockHolder(None)
    silent = max(0.0, time.monotonic() - beat["at"])
    frozen = silent > FROZEN_AFTER_SECONDS or _is_stopped(beat["pid"])
    return LockHolder(beat["pid"], silent, frozen, beat["trouble"], beat.get("supervisor"))


def _is_stopped(pid: int) -> bool:
    """Linux tells of a SIGSTOP at once. Elsewhere the heartbeat has to grow old."""
    return _state_and_parent(pid)[0] == "T"


def _is_orphan(holder: LockHolder) -> bool:
    if not (holder.pid and holder.supervisor):
        return False
    return _state_and_parent(holder.pid)[1] not in (None, holder.supervisor)


def _state_and_parent(pid: int) -> tuple[str | None, int | None]:
    with suppress(OSError, ValueError):
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()[:2]
        return state.decode(), int(parent)
    return None, None
