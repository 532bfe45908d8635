"""One engine process, as its supervisor sees it."""

import gc
import json
import os
import select
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from csconsole.engine.stop_signals import STOP_SIGNALS
from csconsole.engine.supervision.link import Launch
from csconsole.system.child_process import python_command

EXIT_POLL_SECONDS = 0.005


class Child:
    def __init__(self, pid: int, pipe: int) -> None:
        self.pid = pid
        self.exit_code: int | None = None  # negative for a signal
        self._pipe = pipe
        self._unread = b""
        self._poll = select.poll()
        self._poll.register(pipe, select.POLLIN)

    def listen(self, seconds: float) -> list[dict[str, Any]]:
        """Wait for its next messages. `exit_code` is set only once all have been read."""
        if self._poll.poll(seconds * 1000):
            if data := os.read(self._pipe, 65_536):
                *lines, self._unread = (self._unread + data).split(b"\n")
                return [json.loads(line) for line in lines]
            time.sleep(EXIT_POLL_SECONDS)  # Its pipe closes a moment before it can be reaped.
        self._reap()
        return []

    def send_signal(self, number: int) -> None:
        if self.exit_code is None:  # It has not been reaped, so the pid is still its own.
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def close(self) -> None:
        os.close(self._pipe)

    def _reap(self) -> None:
        try:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
        except ChildProcessError:  # Whoever started us had SIGCHLD ignored.
            self.exit_code = 1
        else:
            self.exit_code = os.waitstatus_to_exitcode(status) if pid else None


def fork_engine() -> Child | Launch:
    """Returns in both processes. It is quicker and smaller than `spawn_engine`, but only a process
    with one thread and none of the user's code may use it.

    Each must then call `handle_stop_signals`.
    """
    reader, writer = os.pipe()
    launch = Launch(os.getpid(), writer)
    gc.freeze()  # Otherwise the first collection would copy every shared page.
    sys.stdout.flush()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    if not (pid := os.fork()):
        os.close(reader)
        return launch
    os.close(writer)
    return Child(pid, reader)


def spawn_engine(arguments: Sequence[str], environment: Mapping[str, str], launch: Launch) -> Child:
    """A new Python, which loads everything from disk, csconsole included."""
    reader, writer = os.pipe()
    command = python_command("csconsole", *arguments)
    # A console's terminal is its own: the engine gets neither its screen nor its signals.
    silenced = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    try:
        os.set_inheritable(writer, True)
        pid = os.posix_spawn(
            command[0],
            command,
            {**environment, **replace(launch, pipe=writer).as_variable()},
            file_actions=silenced if launch.under_console else [],
            setsid=launch.under_console,
            setsigmask=STOP_SIGNALS,
        )
    except OSError:
        os.close(reader)
        raise
    finally:
        os.close(writer)
    return Child(pid, reader)
