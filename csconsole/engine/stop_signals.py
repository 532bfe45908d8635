"""The signals that stop an engine."""

import os
import signal
from collections.abc import Callable
from functools import cache

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def handle_stop_signals(handler: Callable[[], None]) -> None:
    """It also unblocks them, since they are blocked across the start of an engine's process."""
    for number in STOP_SIGNALS:
        # Under nohup a hang-up is ignored, and the operator means it to be.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: handler())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


@cache
def keep_handlers_from_forks() -> None:
    """A step's forked child would inherit the graceful stop, and so outlive `terminate()`."""

    def restore() -> None:
        signal.set_wakeup_fd(-1)  # or the console's event loop takes the child's signal for its own
        for number in STOP_SIGNALS:
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)

    os.register_at_fork(after_in_child=restore)
