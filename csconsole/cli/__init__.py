"""The command line, which is a thin layer over Workspace."""

import atexit
import gc
import io
import os
import signal
import sys
import threading
from typing import NoReturn

INTERRUPTED = 130
THREADS_SECONDS = 0.05


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON and CSV are UTF-8 in any locale
    gc.disable()  # imports make no garbage; opening a workspace turns it on again
    code = 1
    atexit.register(lambda: _leave_threads_behind(code))  # The first to be registered runs last.
    try:  # The imports are in here, so that an early Ctrl+C is quiet too.
        if is_daemon(sys.argv[1:]):
            from csconsole.cli.daemon import fork_daemon

            code = fork_daemon(sys.argv[1:], _execute)
        else:
            code = _execute()
    except KeyboardInterrupt:
        code = INTERRUPTED
    _flush()
    if threading.active_count() > 1:
        _cut_short_the_wait_for_threads(code)
    gc.freeze()  # A collection at exit would only cost time.
    sys.exit(code)


def is_daemon(arguments: list[str]) -> bool:
    """Told without the parser, which a supervisor has no use for. The demo needs it first."""
    words, options = iter(arguments), set()
    for word in words:
        options.add(word)
        if word in ("-c", "--config", "--queue"):
            next(words, None)
        elif not word.startswith("-"):
            return False
    return "--daemon" in options and "--demo" not in options


def _execute() -> int:
    from csconsole.cli.app import execute

    return execute(sys.argv[1:], is_main=True)


def _cut_short_the_wait_for_threads(code: int) -> None:
    """Python would wait for ever for a thread that a timed-out step has left behind.

    An exception ends that wait, and Python then goes on to the exit handlers.
    """
    report = sys.unraisablehook
    sys.unraisablehook = lambda error: None if error.exc_type is SystemExit else report(error)
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(code))
    atexit.register(signal.setitimer, signal.ITIMER_REAL, 0)  # The other handlers may take long.
    signal.setitimer(signal.ITIMER_REAL, THREADS_SECONDS, THREADS_SECONDS)


def _leave_threads_behind(code: int) -> None:
    """A thread that runs on while Python takes itself apart can crash it."""
    if threading.active_count() > 1:
        _flush()
        os._exit(code)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Its reader has gone. Python would try once more at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
