"""The command line, which is a thin layer over Workspace."""

import atexit
import gc
import io
import os
import sys
import threading
from typing import NoReturn

INTERRUPTED = 130


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # JSON and CSV are UTF-8 in any locale
    gc.disable()  # imports make no garbage; opening a workspace turns it on again
    try:
        from csconsole.cli.app import execute  # in here, so that an early Ctrl+C is quiet too

        code = execute(sys.argv[1:], is_main=True)
    except KeyboardInterrupt:
        code = INTERRUPTED
    _flush()
    if threading.active_count() > 1:
        # Python would wait for ever for a thread that a timed-out step has left behind.
        atexit._run_exitfuncs()
        _flush()
        os._exit(code)
    gc.freeze()  # A collection at exit would only cost time.
    sys.exit(code)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            # Its reader has gone. Python would try once more at exit, and complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
