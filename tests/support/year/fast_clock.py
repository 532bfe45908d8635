"""A clock that skips the time in which the engine has nothing to do.

While anything works, dies or starts, time passes as usual. The seconds skipped so far are in a file
that every process of the run maps, and are added to `time.time` and `time.monotonic`.

    python -m tests.support.year.fast_clock ARGUMENTS    # the real command, on that clock

In a skip the engine's periodic tasks run once an hour, and not every second. So the only limit of
the product that is changed is the silence that counts as downtime.
"""

import math
import mmap
import os
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from queue import Empty, SimpleQueue

VARIABLE = "TESTS_FAST_CLOCK"
# Every schedule of the year falls on a multiple of this.
STRIDE_SECONDS = 300
HOUR_SECONDS = 3600
# The places in the file. The engine skips up to LIMIT, and sets REACHED when it has come to rest.
EPOCH, SKIPPED, LIMIT, REACHED = range(4)
WOKEN_AT_EVERY_SKIP = ("APScheduler", "outage")

real_time, real_monotonic = time.time, time.monotonic
shared = None


def create(path, start):
    path.write_bytes(bytes(32))
    os.environ[VARIABLE] = str(path)
    install()
    shared[EPOCH] = start - real_time()


def install():
    """The pipelines of the year call it as they are imported, which reaches every engine."""
    global shared
    if shared is None:
        # These keep the real clock, on which their waits end.
        import selectors, socket, subprocess  # noqa: E401, F401, I001

        with Path(os.environ[VARIABLE]).open("r+b") as file:
            shared = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
        time.time = lambda: real_time() + shared[EPOCH] + shared[SKIPPED]
        time.monotonic = lambda: real_monotonic() + shared[SKIPPED]
    if (module := sys.modules.get("csconsole.engine.engine")) and not hasattr(module, "skips"):
        module.skips, start = True, module.Engine.start
        _prepare_for_skips()

        def start_and_skip(engine):
            start(engine)
            threading.Thread(target=_Skipper(engine).run, name="skipper", daemon=True).start()

        module.Engine.start = start_and_skip


class _Datetime(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.fromtimestamp(time.time(), tz)


_gate = threading.Lock()  # No thread wakes during a skip.
_asleep = {}  # by thread: when it is due, and the lock whose release wakes it
_awake = set()  # the threads with a periodic task, while they do it
_rested = SimpleQueue()  # A thread has gone to sleep, and may have been the last one awake.


def _prepare_for_skips():
    from apscheduler.schedulers import base
    from apscheduler.triggers import interval

    from csconsole.store.sqlite.wake_up import WakeUp
    from csconsole.watch import report

    base.datetime = interval.datetime = _Datetime
    # Otherwise it would work out each of the heartbeats that a skip has passed over.
    interval.IntervalTrigger.get_next_fire_time = lambda self, _, now: now + self.interval
    report.DOWNTIME_SECONDS += HOUR_SECONDS
    wait_for_event, wait_for_commit = threading.Event.wait, WakeUp.wait

    def sleep(seconds, wait, wake):
        me = threading.current_thread()
        with _gate:
            _asleep[me] = time.monotonic() + seconds, wake
            _awake.discard(me)
        _rested.put(None)
        wait()
        with _gate:
            _asleep.pop(me, None)
            _awake.add(me)

    def wait(event, timeout=None):
        if timeout is None or threading.current_thread().name not in _Skipper.threads:
            return wait_for_event(event, timeout)

        woken = []

        def wait_once():
            with event._cond:
                event._cond.wait_for(lambda: woken or event.is_set(), timeout)

        def wake():
            with event._cond:
                woken.append(True)
                event._cond.notify_all()

        sleep(timeout, wait_once, wake)
        return event.is_set()

    threading.Event.wait = wait
    WakeUp.wait = lambda self, seconds: sleep(
        seconds, lambda: wait_for_commit(self, seconds), self.send
    )


class _Skipper:
    threads = set(WOKEN_AT_EVERY_SKIP)  # noqa: RUF012

    def __init__(self, engine):
        self._engine, self._runtime = engine, engine.runtime
        self.threads.update(service.name for service in engine.services)
        self._hour = None
        wait_for_work = engine.pool._changed.wait
        engine.pool._changed.wait = lambda timeout: _rested.put(None) or wait_for_work(timeout)

    def run(self):
        from csconsole.store.jobs.queue import next_wake as next_wake_of_jobs

        while not self._runtime.stopping.is_set():
            self._come_to_rest()
            now, limit = time.time(), shared[LIMIT]
            if now >= limit:
                self._wake_everything()
                shared[REACHED] = limit
                while shared[LIMIT] == limit:
                    time.sleep(0.005)
                continue
            stride = (now // STRIDE_SECONDS + 1) * STRIDE_SECONDS
            next_wake = self._runtime.store.peek(next_wake_of_jobs) or math.inf
            if self._runtime.store.trouble:
                next_wake = math.inf
            if not self._skip_to(min(stride, limit, next_wake) + 0.001):
                continue
            if self._hour != (hour := time.time() // HOUR_SECONDS):
                self._hour = hour
                self._wake_everything()
            else:
                self._wake(WOKEN_AT_EVERY_SKIP)
                # It may have looked just before the commit, and would look again in a moment.
                self._wake(["dispatcher"], due_or_not=True)

    def _skip_to(self, moment):
        clock = self._runtime.clock
        with _gate:
            if not self._is_at_rest():
                return False
            seconds, awake = max(0.0, moment - time.time()), clock.now()
            shared[SKIPPED] += seconds
            clock._last_tick = time.monotonic(), awake + seconds
        return True

    def _wake_everything(self):
        reporters = {"alerts", "heartbeats"}  # They tell of what the others have done.
        self._wake(self.threads - reporters)
        self._wake(["dispatcher"], due_or_not=True)
        self._wake(reporters)

    def _wake(self, names, due_or_not=False):
        with _gate:
            now = time.monotonic()
            for thread, (due_at, wake) in list(_asleep.items()):
                if thread.name in names and (due_at <= now or due_or_not):
                    del _asleep[thread]
                    _awake.add(thread)
                    wake()
        self._come_to_rest()

    def _come_to_rest(self):
        """With a full disk the threads never rest, and get time for a few tries."""
        while True:
            if self._runtime.store.trouble:
                time.sleep(0.05)
            with _gate:
                if self._is_at_rest():
                    return
            with suppress(Empty):
                _rested.get(timeout=0.05)

    def _is_at_rest(self):
        runtime, pool = self._runtime, self._engine.pool
        if runtime.store.trouble:
            return True
        if runtime.stopping.is_set() or pool._nudges or pool._idle < pool._size:
            return False
        _awake.difference_update([thread for thread in _awake if not thread.is_alive()])
        return not (_awake or runtime.watchdog._stuck)


if __name__ == "__main__":
    from csconsole.cli import main
    from tests.support.year import fast_clock

    fast_clock.install()
    main()
