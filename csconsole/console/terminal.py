"""The terminal, kept to the console alone, whatever the engine and its steps print."""

import os
import subprocess
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

STREAMS = {"__stdin__": "r", "__stdout__": "w", "__stderr__": "w"}
# Leave the alternate screen, show the cursor, and stop reporting the mouse, focus and pastes.
RESET = b"\x1b[<u\x1b[?1049l\x1b[?25h\x1b[?7h" + b"".join(
    b"\x1b[?%dl" % mode for mode in (1000, 1003, 1004, 1006, 1015, 2004)
)


class Terminal:
    """Moves the terminal to descriptors of its own, and leaves 0, 1 and 2 on /dev/null.

    A step's child process can then neither write over the screen, nor read the operator's keys,
    nor block when the terminal does. Textual draws through `sys.__stderr__`.
    """

    def __enter__(self) -> Self:
        for name in ("COLUMNS", "LINES"):  # they would pin the size, however the window changes
            os.environ.pop(name, None)
        self._modes = termios.tcgetattr(0)
        self._standard = {name: getattr(sys, name) for name in STREAMS}
        self._before = [os.dup(number) for number in range(3)]
        self._input, self._output = self._before[:2]
        for name, mode in STREAMS.items():
            number = self._input if mode == "r" else self._output
            setattr(sys, name, os.fdopen(number, mode, encoding="utf-8", closefd=False))
        self._silence()
        return self

    def __exit__(self, *exception: object) -> None:
        self._restore()
        for name, stream in self._standard.items():
            with suppress(OSError):
                getattr(sys, name).close()
            setattr(sys, name, stream)

    @contextmanager
    def shared(self) -> Iterator[None]:
        """For an editor."""
        self._restore()
        try:
            yield
        finally:
            self._silence()

    @property
    def is_gone(self) -> bool:
        return not os.isatty(self._input)

    def say(self, message: str) -> None:
        with suppress(OSError):
            os.write(self._output, f"{message}\n".encode())

    def reset(self) -> None:
        """For when Textual cannot tidy up. It never blocks."""
        with suppress(OSError, termios.error):
            termios.tcsetattr(self._input, termios.TCSANOW, self._modes)
            afresh = os.open(os.ttyname(self._output), os.O_WRONLY | os.O_NONBLOCK | os.O_NOCTTY)
            os.write(afresh, RESET)

    def _silence(self) -> None:
        nowhere = os.open(os.devnull, os.O_RDWR)
        for number in range(3):
            os.dup2(nowhere, number)
        os.close(nowhere)

    def _restore(self) -> None:
        sys.stdout.flush()  # what steps have printed goes where it was meant to
        for number, saved in enumerate(self._before):
            os.dup2(saved, number)


def copy_through_tmux(text: str) -> None:
    """By default tmux ignores a program's own OSC 52, but passes its buffer on to the terminal."""
    if os.environ.get("TMUX"):
        with suppress(OSError, subprocess.TimeoutExpired):
            command = ["tmux", "load-buffer", "-w", "-"]
            subprocess.run(
                command, input=text.encode(), capture_output=True, timeout=2, check=False
            )
