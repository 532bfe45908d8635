"""Time that passes when the simulation says so, and a way to tell that nothing is at work.

Together they make a sequence play the same on a busy machine as on an idle one.
"""

import asyncio
import os
import re
import threading
import time

# The clock creeps, so that two events never have the same time.
CREEP = 0.002
DAY_SECONDS = 86_400
LONGEST_REAL_WAIT_SECONDS = 5

real_time, real_monotonic, real_wait = time.time, time.monotonic, threading.Event.wait
_SIGNS_OF_WORK = re.compile(rb"State:\s+(\w).*\nvoluntary_ctxt_switches:\s+(\d+)", re.DOTALL)


class Clock:
    """Each sequence begins at six in the morning. The engine's process gets a copy."""

    def __init__(self):
        self.origin = real_monotonic()
        self.morning = real_time() // DAY_SECONDS * DAY_SECONDS + DAY_SECONDS / 4
        self.skipped = 0.0

    def elapsed(self):
        return (real_monotonic() - self.origin) * CREEP + self.skipped

    def install(self):
        time.time = lambda: self.morning + self.elapsed()
        time.monotonic = lambda: self.origin + self.elapsed()
        asyncio.BaseEventLoop.time = lambda loop: real_monotonic()  # No skip can wake a loop.
        threading.Event.wait = lambda event, timeout=None: self._wait(event, timeout)

    def _wait(self, event, timeout):
        """A command sits out a backoff in the terminal, and nobody else could end that."""
        if timeout is not None and timeout > LONGEST_REAL_WAIT_SECONDS:
            self.skipped, timeout = self.skipped + timeout, 0
        return real_wait(event, timeout)

    def uninstall(self):
        threading.Event.wait = real_wait
        time.time, time.monotonic = real_time, real_monotonic


class Sleepers:
    """Makes every `Event.wait` of this process end by that clock, so no timer fires by itself."""

    def __init__(self, clock):
        self._clock = clock
        self._asleep = {}  # by the lock that it sleeps on: its event, and when it is due
        self._guard = threading.Lock()
        wait, set_event = threading.Event.wait, threading.Event.set

        def wait_by_the_clock(event, timeout=None):
            return (
                wait(event, timeout) if not timeout or timeout < 0 else self._sleep(event, timeout)
            )

        def set_and_wake(event):
            set_event(event)
            self._wake(lambda awaited, _: awaited is event)

        threading.Event.wait, threading.Event.set = wait_by_the_clock, set_and_wake

    def skip_to(self, skipped):
        self._clock.skipped = skipped
        self._wake(lambda _, due: due <= skipped)

    def _sleep(self, event, seconds):
        bed = threading.Lock()
        bed.acquire()
        with self._guard:
            if event.is_set():
                return True
            self._asleep[bed] = event, self._clock.skipped + seconds
        bed.acquire()
        return event.is_set()

    def _wake(self, is_woken):
        with self._guard:
            for bed in [bed for bed, sleep in self._asleep.items() if is_woken(*sleep)]:
                del self._asleep[bed]
                bed.release()


def wait_for_rest(engine, is_at_work, patience):
    """Wait until no other thread, here or in the engine's process, can go on by itself.

    Linux shows each thread's state and how often it has gone to sleep. If two looks in a row find
    all asleep and no count changed, there was a moment at which none was awake to wake another.
    """
    began, pause, last = real_monotonic(), 0.0005, None
    while True:
        seen = None if is_at_work() else _sleep_counts(engine)
        if seen is not None and seen == last:
            return
        if real_monotonic() - began > patience:
            raise TimeoutError("The engine never came to rest.")
        if (last := seen) is None:
            time.sleep(pause)
            pause = min(pause * 1.5, 0.01)


def _sleep_counts(engine):
    """None if a thread is awake. The newest threads are the likeliest, so they come first."""
    counts, me = {}, str(threading.get_native_id())
    try:
        for pid in filter(None, (engine, os.getpid())):
            for thread in reversed(os.listdir(f"/proc/{pid}/task")):  # noqa: PTH208
                if thread != me:
                    status = _read(f"/proc/{pid}/task/{thread}/status")
                    state, counts[thread] = _SIGNS_OF_WORK.search(status).groups()
                    if state not in b"SZ":
                        return None
    except (FileNotFoundError, ProcessLookupError):  # A thread has just ended.
        return None
    return counts


def _read(path):
    """`Path.read_bytes` would double the cost of a look."""
    file = os.open(path, os.O_RDONLY)
    try:
        return os.read(file, 8192)
    finally:
        os.close(file)
