"""The signals that stop an engine."""

import os
import signal
from functools import cache

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


@cache
def keep_handlers_from_forks() -> None:
    """A step's forked child would inherit the graceful stop, and so outlive `terminate()`."""

    def restore() -> None:
        signal.set_wakeup_fd(-1)  # or the console's event loop takes the child's signal for its own
        for number in STOP_SIGNALS:
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)

    os.register_at_fork(after_in_child=restore)
