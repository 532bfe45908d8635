"""Calls a function in a new Python, and brings back its answer.

There it loads the user's code as it is on disk now, and can neither freeze nor crash the caller.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, TypeVar, cast

from csconsole.errors import BadInput, Refused
from csconsole.system.process_tree import die_with_parent
from csconsole.text import describe, redact

T = TypeVar("T")

LOOK_SECONDS = 0.1


class NoAnswer(Refused):
    """The child could not start, crashed or ran out of time. The text says which."""


@dataclass(frozen=True)
class Parent:
    """The first argument of a function that is called in a child."""

    tell: Callable[[Any], None]  # It reaches `on_news`.
    stop: threading.Event  # The parent asks it to end soon.


_ERRORS = {error.__name__: error for error in (BadInput, Refused, NoAnswer)}


def call_in_child(
    function: Callable[Concatenate[Parent, ...], T],
    *arguments: object,
    environment: Mapping[str, str],
    folder: Path | None = None,
    seconds: float | None = None,
    on_news: Callable[[Any], None] = lambda news: None,
    stop: threading.Event | None = None,
    grace_seconds: float | None = None,
) -> T:
    """What `function(parent, *arguments)` returns. All three are pickled on their way.

    Its BadInput or Refused is raised here, and any other end is NoAnswer. The child is killed after
    `seconds`, or `grace_seconds` after `stop` is set, and when the calling thread ends.
    """
    from multiprocessing.connection import Pipe

    command = python_command(__name__, str(os.getpid()), folder=folder)
    (ours, theirs), silent = Pipe(), subprocess.DEVNULL
    with theirs:
        try:
            child = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=silent,
                stderr=silent,
                cwd=folder,
                env=environment,
            )
        except OSError as error:
            raise NoAnswer(f"Cannot start {command[0]}: {error.strerror}.") from None
    limit = time.monotonic() + (float("inf") if seconds is None else seconds)
    late = f"It took over {seconds or 0:,g} s."
    with child, ours:
        try:
            with suppress(ConnectionError):  # The next read finds that it has died.
                ours.send((function, arguments))
            while time.monotonic() < limit:
                if stop and stop.is_set():
                    with suppress(ConnectionError):
                        ours.send("stop")
                    stop = None
                    if grace_seconds is not None:
                        limit, late = time.monotonic() + grace_seconds, "It was stopped."
                if not ours.poll(LOOK_SECONDS):
                    continue
                try:
                    kind, value = ours.recv()
                except (EOFError, OSError):
                    raise NoAnswer(f"Its process ended with code {child.wait()}.") from None
                if kind == "result":
                    return cast(T, value)
                if kind in _ERRORS:
                    raise _ERRORS[kind](value)
                on_news(value)
            raise NoAnswer(late)
        finally:
            child.kill()


def python_command(module: str, *arguments: str, folder: Path | None = None) -> list[str]:
    """The working directory is searched only where csconsole itself runs from it, uninstalled."""
    runs_from_here = Path(__file__).parents[2] == Path(os.path.realpath(folder or "."))
    return [sys.executable, *([] if runs_from_here else ["-P"]), "-m", module, *arguments]


def _answer(parent: int) -> None:
    from multiprocessing.connection import Connection

    die_with_parent(parent)
    signal.signal(signal.SIGINT, lambda *_: None)  # The parent gets Ctrl+C too, and decides.
    # The user's code must neither read from the parent, nor hold the connection open in a fork.
    caller: Connection[object, Any] = Connection(os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.register_at_fork(after_in_child=caller.close)
    stop = threading.Event()

    def wait_for_stop() -> None:
        caller.poll(None)
        stop.set()

    try:
        function, arguments = caller.recv()
        threading.Thread(target=wait_for_stop, daemon=True).start()
        result = function(Parent(lambda news: caller.send(("news", news)), stop), *arguments)
        caller.send(("result", result))
    except BadInput as error:
        caller.send(("BadInput", str(error)))
    except Refused as error:
        caller.send(("Refused", str(error)))
    except Exception as error:
        caller.send(("NoAnswer", redact(describe(error))))


if __name__ == "__main__":
    try:
        _answer(int(sys.argv[1]))
    finally:
        os._exit(1)  # The user's code may have started a thread that never ends.
