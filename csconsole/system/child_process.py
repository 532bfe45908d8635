"""Calls a function in a new Python, and brings back its answer.

There it loads the user's code as it is on disk now, and can neither freeze nor crash the caller.
The arguments go in as one line of JSON. Each line that comes back is a kind and a value.
"""

import importlib
import json
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate

from csconsole.errors import BadInput, Refused
from csconsole.system.process_tree import die_with_parent
from csconsole.text import describe, redact

LOOK_SECONDS = 0.1


class NoAnswer(Refused):
    """The child could not start, crashed or ran out of time. The text says which."""


@dataclass(frozen=True)
class Parent:
    """The first argument of a function that is called in a child."""

    tell: Callable[[Any], None]  # It reaches `on_news`, as JSON.
    stop: threading.Event  # The parent asks it to end soon.


_ERRORS = {error.__name__: error for error in (BadInput, Refused, NoAnswer)}


def call_in_child(
    function: Callable[Concatenate[Parent, ...], object] | str,
    *arguments: object,
    environment: Mapping[str, str],
    folder: Path | None = None,
    seconds: float | None = None,
    on_news: Callable[[Any], None] = lambda news: None,
    stop: threading.Event | None = None,
    grace_seconds: float | None = None,
) -> Any:
    """What `function(parent, *arguments)` returns. It must be at the top level of its module.

    It may be named as "module:function", so that only the child imports it.

    Its BadInput or Refused is raised here, and any other end is NoAnswer. The child is killed after
    `seconds`, or `grace_seconds` after `stop` is set, and when the calling thread ends.
    """
    name = function if isinstance(function, str) else f"{function.__module__}:{function.__name__}"
    command = python_command(__name__, name, str(os.getpid()), folder=folder)
    request = f"{json.dumps(arguments)}\n".encode()
    pipe, silent = subprocess.PIPE, subprocess.DEVNULL
    try:
        child = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=silent, cwd=folder, env=environment
        )
    except OSError as error:
        raise NoAnswer(f"Cannot start {command[0]}: {error.strerror}.") from None
    limit = time.monotonic() + (float("inf") if seconds is None else seconds)
    late, unread = f"It took over {seconds or 0:,g} s.", bytearray()
    with child:
        assert child.stdout
        output = select.poll()
        output.register(child.stdout, select.POLLIN)
        try:
            _send(child, request)
            while time.monotonic() < limit:
                if stop and stop.is_set():
                    _send(child, b"\n")
                    stop = None
                    if grace_seconds is not None:
                        limit, late = time.monotonic() + grace_seconds, "It was stopped."
                if not output.poll(LOOK_SECONDS * 1000):
                    continue
                if not (data := os.read(child.stdout.fileno(), 2**16)):
                    raise NoAnswer(f"Its process ended with code {child.wait()}.")
                unread += data
                if b"\n" not in data:
                    continue
                *lines, unread = unread.split(b"\n")
                for kind, value in map(json.loads, lines):
                    if kind == "result":
                        return value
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


def _send(child: subprocess.Popen[bytes], data: bytes) -> None:
    assert child.stdin
    unsent = memoryview(data)
    with suppress(BrokenPipeError):  # The end of its output says that it has died.
        while unsent:
            unsent = unsent[os.write(child.stdin.fileno(), unsent) :]


def _answer(name: str, parent: int) -> None:
    die_with_parent(parent)
    signal.signal(signal.SIGINT, lambda *_: None)  # The parent gets Ctrl+C too, and decides.
    # The user's code must neither read the request nor print into the answer.
    asked, out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    os.register_at_fork(after_in_child=lambda: os.dup2(2, out.fileno()))  # or hold it open
    arguments, stop = json.loads(asked.readline()), threading.Event()

    def wait_for_stop() -> None:
        asked.readline()
        stop.set()

    def say(kind: str, value: object) -> None:
        out.write(f"{json.dumps([kind, value])}\n".encode())
        out.flush()

    threading.Thread(target=wait_for_stop, daemon=True).start()
    try:
        module, _, function = name.partition(":")
        call = getattr(importlib.import_module(module), function)
        say("result", call(Parent(lambda news: say("news", news), stop), *arguments))
    except BadInput as error:
        say("BadInput", str(error))
    except Refused as error:
        say("Refused", str(error))
    except Exception as error:
        say("NoAnswer", redact(describe(error)))


if __name__ == "__main__":
    try:
        _answer(sys.argv[1], int(sys.argv[2]))
    finally:
        os._exit(1)  # The user's code may have started a thread that never ends.
