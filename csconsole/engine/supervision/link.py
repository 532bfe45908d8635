"""The engine's side of supervision: a pipe on which it sends heartbeats and says why it ends.

An exit code alone would not do, since a step can call `os._exit` with any code.
"""

import json
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

from csconsole.engine.stop_signals import STOP_SIGNALS, handle_stop_signals
from csconsole.system.child_process import python_command
from csconsole.system.process_tree import die_with_parent

VARIABLE = "CSCONSOLE_SUPERVISOR"
LONGEST_BEAT_SECONDS = 1.0
BEATS_PER_FREEZE = 4


@dataclass(frozen=True)
class Death:
    pid: int
    how: str  # follows "The engine"

    def __str__(self) -> str:
        return f"The engine (pid {self.pid}) {self.how}."


@dataclass(frozen=True)
class Limits:
    """From the config, which the supervisor does not read. These hold until the engine has."""

    freeze_seconds: float = 120  # 0 is off
    grace_seconds: float = 20
    alert_urls: Sequence[str] = ()  # for a next engine that cannot read them

    @property
    def beat_seconds(self) -> float:
        return min(LONGEST_BEAT_SECONDS, self.freeze_seconds / BEATS_PER_FREEZE) or 1.0


@dataclass(frozen=True)
class Exit:
    """An end after which no engine is started again."""

    code: int
    error: str | None = None
    is_reported: bool = True  # The engine has printed its error itself.


@dataclass(frozen=True)
class Launch:
    """What a supervisor tells the engine that it starts."""

    supervisor: int
    pipe: int
    under_console: bool = False
    is_restart: bool = False
    death: Death | None = None  # of the engine before it
    logged: int | None = None  # the last event that the engine before it printed
    alert_urls: Sequence[str] = ()  # of the engine before it
    has_started_over: bool = False

    def as_variable(self) -> dict[str, str]:
        return {VARIABLE: json.dumps(asdict(self))}

    @classmethod
    def inherited(cls) -> Self | None:
        """Taken out of the environment, so that no `csconsole` run by a step sees it."""
        if not (text := os.environ.pop(VARIABLE, None)):
            return None
        given = json.loads(text)
        return cls(**given | {"death": given["death"] and Death(**given["death"])})


class Link:
    """Make it on the main thread."""

    def __init__(self, launch: Launch, on_stop: Callable[[], None]) -> None:
        self.launch = launch
        self._writing = threading.Lock()
        self._pipe: int | None = launch.pipe
        die_with_parent(launch.supervisor)
        os.set_inheritable(launch.pipe, False)
        os.register_at_fork(after_in_child=self._close)
        # Ctrl+C reaches both processes and is passed on too, so only the supervisor counts them.
        handle_stop_signals(on_stop)

    def start_beating(self, limits: Callable[[], Limits], is_well: Callable[[], bool]) -> None:
        """The thread touches no disk and no database, so their troubles are no freeze."""

        def beat() -> None:
            while True:
                now = limits()
                if is_well():
                    self._send(limits=vars(now))
                time.sleep(now.beat_seconds)

        self._send(limits=vars(limits()))
        threading.Thread(target=beat, name="supervisor link", daemon=True).start()

    def loaded(self) -> None:
        """From here on, a death is no proof that the code cannot start."""
        self._send(loaded=True)

    def logged(self, event_id: int) -> None:
        self._send(logged=event_id)

    def ready(self, status: str) -> None:
        self._send(ready=status)

    def end_for_good(self, exit: Exit) -> None:
        self._send(exit=vars(exit))

    def start_over(
        self, arguments: Sequence[str], environment: Mapping[str, str], stop: Callable[[], bool]
    ) -> None:
        """Become a new Python with this environment, once. The supervisor sees the same engine."""
        signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        if not (stop() or self.launch.has_started_over):
            launch = replace(self.launch, has_started_over=True)
            os.set_inheritable(launch.pipe, True)
            command = python_command("csconsole", *arguments)
            os.execve(command[0], command, {**environment, **launch.as_variable()})
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)

    def ask_for_replacement(self) -> None:
        self._send(replace=True)

    def _send(self, **message: object) -> None:
        line = f"{json.dumps(message)}\n".encode()
        with self._writing:
            try:
                while line and self._pipe is not None:
                    line = line[os.write(self._pipe, line) :]
            except OSError:  # The supervisor has gone, on a system that does not kill us for it.
                os._exit(1)

    def _close(self) -> None:
        if self._pipe is not None:
            os.close(self._pipe)
            self._pipe = None
