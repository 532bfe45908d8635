"""The engine's side of the template process, and of each child that it forks."""

import os
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, suppress
from typing import BinaryIO

from csconsole.config.live import LiveConfig
from csconsole.engine.pipelines.registry import Pipelines, python_path
from csconsole.engine.runners.process import protocol
from csconsole.engine.runners.process.channel import Channel
from csconsole.engine.runners.runner import CannotIsolate

MAIN = "csconsole.engine.runners.process.template_main"
# The template sends two of these for each child: its pid, and later its exit code.
NUMBER = struct.Struct("i")


class Child:
    def __init__(self, control: socket.socket, pipeline: str, seconds: float) -> None:
        """Raises OSError if the template does not fork it within that time."""
        self.exit_code: int | None = None  # It stays None if the template dies first.
        self._has_ended = False
        with ExitStack() as ours, ExitStack() as theirs:
            self._status, status = socket.socketpair()
            ours.enter_context(self._status)
            theirs.enter_context(status)
            near, far = socket.socketpair()
            self.channel = ours.enter_context(closing(Channel(near)))
            theirs.enter_context(far)
            self._stacks = ours.enter_context(_scratch_file())
            descriptors = [status.fileno(), far.fileno(), self._stacks.fileno()]
            socket.send_fds(control, [pipeline.encode()], descriptors)
            theirs.close()
            if (pid := self._number(seconds)) is None:
                raise ConnectionResetError("the process that forks isolated runs has ended")
            self.pid = pid
            self._open = ours.pop_all()

    def wait(self, seconds: float | None) -> bool:
        """Whether it has ended within that time."""
        if not self._has_ended:
            with suppress(TimeoutError):
                self.exit_code, self._has_ended = self._number(seconds), True
        return self._has_ended

    def send_signal(self, number: int) -> None:
        with suppress(OSError):
            os.kill(self.pid, number)

    def kill_group(self) -> None:
        with suppress(OSError):
            os.killpg(self.pid, signal.SIGKILL)

    def stack_dump(self) -> str:
        self._stacks.seek(0)
        return self._stacks.read().decode(errors="replace")

    def close(self) -> None:
        self._open.close()

    def _number(self, seconds: float | None) -> int | None:
        self._status.settimeout(seconds)
        data = self._status.recv(NUMBER.size)
        return NUMBER.unpack(data)[0] if data else None


class Template:
    """It starts when the first child is wanted, and again if it has died."""

    def __init__(self, config: LiveConfig, pipelines: Pipelines) -> None:
        self.is_closed = False
        self.loads_before_fork = True
        self._config = config
        self._pipelines = pipelines
        self._process: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None
        self._forking = threading.Lock()

    def fork(self, pipeline: str) -> Child:
        """Raises CannotIsolate, or OSError if the machine has no room for a process just now."""
        with self._forking:
            if self._process and self._process.poll() is not None:
                self._stop()
            try:
                return Child(self._control or self._start(), pipeline, self._patience)
            except BaseException:
                if not self._control or (self._process and self._process.poll() is not None):
                    self._stop()
                raise

    def start(self) -> int:
        """Start it without a run, to see that it can be. Returns its pid."""
        with self._forking:
            self._start()
            assert self._process
            return self._process.pid

    def stop(self) -> None:
        """Its children are killed with it. The next `fork` starts another."""
        with self._forking:
            self._stop()

    def close(self) -> None:
        self.is_closed = True
        if (process := self._process) and not self._control:
            process.kill()  # It is still loading, and `fork` waits for it.
        self.stop()

    @property
    def _patience(self) -> float:
        """An import may load a model, so it gets as long as a step."""
        return max(60.0, self._config.latest.engine.step_timeout_seconds)

    def _start(self) -> socket.socket:
        config = self._config.latest
        control, far = socket.socketpair()
        with far, closing(Channel(control)) as channel:
            if self.is_closed:
                raise ConnectionAbortedError("the engine is stopping")
            # In a session of its own, Ctrl+C does not reach a step that may still finish.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", MAIN, str(far.fileno()), str(os.getpid())],
                stdin=subprocess.DEVNULL,
                cwd=config.folder,
                env={**os.environ, "PYTHONPATH": python_path()},
                pass_fds=[far.fileno()],
                start_new_session=True,
            )
            far.close()
            control.settimeout(self._patience)
            settings, sources = protocol.Settings.here(config), self._pipelines.sources
            channel.send(protocol.Load(settings, sources, self.loads_before_fork))
            answer = channel.receive()
            if answer == protocol.READY:
                self._control = control.dup()
                return self._control
        self._stop()
        if answer == protocol.HAS_THREADS and self.loads_before_fork:
            # A fork would leave a module's threads behind, so each child imports it afresh.
            self.loads_before_fork = False
            return self._start()
        raise CannotIsolate(answer or "The process that imports the pipelines died or hung.")

    def _stop(self) -> None:
        process, control, self._process, self._control = self._process, self._control, None, None
        if control:
            with suppress(OSError):
                control.shutdown(socket.SHUT_RDWR)
            control.close()
        if process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1 if control else 0)
            process.kill()
            process.wait()


def _scratch_file() -> BinaryIO:
    """In memory where that is possible, so that a full disk is no obstacle."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("stacks"), "rb")
    return tempfile.TemporaryFile()
