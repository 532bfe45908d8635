"""A console from start to end. However it ends, hosted jobs are handed back in good order."""

import gc
import os
import signal
import threading
import time

from csconsole.console.actions.keys import ACTIONS, TABS
from csconsole.console.app import Console
from csconsole.console.terminal import Terminal
from csconsole.engine.stop_signals import STOP_SIGNALS
from csconsole.errors import BadInput, Refused
from csconsole.store.sql import Gone
from csconsole.text import count
from csconsole.workspace import Workspace

POLL_SECONDS = 0.25
# A console whose terminal has gone or has stopped reading cannot close itself.
CLOSING_SECONDS = 2.0


def run_console(workspace: Workspace) -> None:
    """Hosts the engine, unless one is alive or the workspace is read-only."""
    with Terminal() as terminal:
        console = Console(workspace, ACTIONS, [*TABS], terminal.shared)
        ending = _Ending(workspace, console, terminal)
        if not workspace.resources.read_only:
            _host(workspace)
        ending.start()
        try:
            console.prepare()
            gc.freeze()  # or a key would now and then wait for a walk through every library
            console.run()
        except Exception:
            if not (ending.asked or terminal.is_gone):
                raise
        finally:
            ending.finish()
    if ending.error:
        raise ending.error
    if console.return_code:
        raise Refused(f"The console failed. No job is lost.\n{console.failure or ''}".strip())


def _host(workspace: Workspace) -> None:
    try:
        workspace.hosting.supervise()
    except BadInput as error:
        if not workspace.config.database_path.exists():
            raise
        raise BadInput(f"{error}\nTo look without running jobs: csconsole --read-only") from None


class _Ending(threading.Thread):
    """Stops the engine from a thread of its own, since the console's may be blocked for ever."""

    def __init__(self, workspace: Workspace, console: Console, terminal: Terminal) -> None:
        super().__init__(name="ending", daemon=True)
        self.asked = False
        self.error: Refused | None = None  # why it ended by itself
        self._workspace, self._console, self._terminal = workspace, console, terminal
        self._was_host = False
        self._closed = threading.Event()
        for number in STOP_SIGNALS:
            signal.signal(number, self._handle)

    def run(self) -> None:
        while not (self.asked or self._terminal.is_gone or self._closed.wait(POLL_SECONDS)):
            if (child := self._workspace.hosting.child) and isinstance(child.error, Gone):
                self.error = child.error
                break
        self.asked, self._was_host = True, self._workspace.hosting.is_host
        self._console.exit_from_thread()
        self._workspace.hosting.stop()
        if not self._closed.wait(CLOSING_SECONDS):
            self._exit_now()

    def finish(self) -> None:
        started = time.monotonic()
        self._closed.set()
        self.join(0.5)
        if self.is_alive() and not self.error and (busy := self._workspace.hosting.busy()):
            left = self._workspace.config.engine.grace_seconds - (time.monotonic() - started)
            jobs = count(busy, "job")
            self._say(f"Waiting up to {left:.0f} s for the steps of {jobs}. Ctrl+C exits at once.")
        # Python runs a signal's handler only when this thread wakes, and a signal may not wake it.
        while self.is_alive():
            self.join(POLL_SECONDS)
        if self._was_host and not self.error:
            self._say("The engine has stopped. `csconsole --daemon` runs it with no screen.")

    def _say(self, message: str) -> None:
        speaker = threading.Thread(target=self._terminal.say, args=[message], daemon=True)
        speaker.start()
        speaker.join(0.5)

    def _handle(self, number: int, frame: object) -> None:
        if number == signal.SIGINT and self._console.is_suspended:
            return  # it was meant for the editor
        # A dropped connection brings two hang-ups: the shell's and the kernel's.
        if self.asked and number != signal.SIGHUP:
            self._exit_now()
        self.asked = True

    def _exit_now(self) -> None:
        if not self._closed.is_set():
            self._terminal.reset()
        if child := self._workspace.hosting.child:
            child.kill()
        os._exit(1 if self.error else 0)
