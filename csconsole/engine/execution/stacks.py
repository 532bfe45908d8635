"""Where a thread stood when it timed out or its process died."""

import os
import re
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile
from pathlib import Path
from traceback import FrameSummary, StackSummary, extract_stack
from types import FunctionType, TracebackType
from typing import Any

from csconsole.engine.execution.results import LONGEST_TRACEBACK
from csconsole.text import redact

_LIBRARIES = (f"{Path(os.__file__).parent}/", f"{Path(__file__).parents[2]}/", "<")
_ENGINE = f"{Path(__file__).parents[1]}/"
_THREAD = re.compile(r"^(Current thread|Thread) 0x([0-9a-f]+).*\n((?:  .*\n)*)", re.MULTILINE)
_FRAME = re.compile(r'File "(.*)", line (\d+) in (.*)')
_RUNS = "runs the pipeline "


@dataclass(frozen=True)
class Dump:
    """What faulthandler wrote as a process died."""

    stacks: dict[int, StackSummary]  # by thread
    failed: int | None  # the thread that caused a fatal signal

    def of(self, thread: int | None) -> StackSummary:
        return self.stacks.get(thread or 0, StackSummary())


def read_dump(text: str) -> Dump:
    stacks, failed = {}, None
    for heading, number, lines in _THREAD.findall(text):
        stacks[int(number, 16)] = _stack_in(lines)
        if heading == "Current thread" and text.startswith("Fatal Python error"):
            failed = int(number, 16)
    return Dump(stacks, failed)


@cache
def caller_named_after(pipeline: str) -> Callable[[Callable[[], Any]], Any]:
    """Calls a function under a frame with that name, so that even a dead process's stack has it."""

    def call(body: Callable[[], Any]) -> Any:
        return body()

    return FunctionType(call.__code__.replace(co_name=_RUNS + pipeline), {})


def culprit_in(dump: str) -> tuple[str, str] | None:
    """The pipeline that one thread's stack names, and its `place`."""
    stack = _stack_in(dump)
    for frame in stack:
        if frame.name.startswith(_RUNS):
            return frame.name.removeprefix(_RUNS), place(stack)
    return None


def _stack_in(lines: str) -> StackSummary:
    return StackSummary.from_list(
        [
            FrameSummary(_unescaped(file), int(line), _unescaped(name))
            for file, line, name in reversed(_FRAME.findall(lines))
        ]
    )


def timeout_of(thread: threading.Thread, seconds: float) -> TimeoutError:
    """The error that the thread would raise if it could be interrupted."""
    # Python documents this function, despite its underscore.
    frame = sys._current_frames().get(thread.ident or 0)  # noqa: SLF001
    where = place(extract_stack(frame)) if frame else ""
    trace = None
    while frame and not frame.f_code.co_filename.startswith(_ENGINE):
        trace = TracebackType(trace, frame, frame.f_lasti, frame.f_lineno or 0)
        frame = frame.f_back
    return TimeoutError(f"timed out after {seconds:g} s{where}").with_traceback(trace)


def place(stack: StackSummary) -> str:
    """As in " at shop.py, line 12": the innermost line that is the user's own, if any is."""
    own = [frame for frame in stack if not _is_library(frame)]
    if frames := own or _from_the_pipeline(stack):
        return f" at {Path(frames[-1].filename).name}, line {frames[-1].lineno}"
    return ""


def as_traceback(stack: StackSummary, last_line: str) -> str | None:
    if not (frames := _from_the_pipeline(stack)):
        return None
    lines = ["Traceback (most recent call last):\n", *StackSummary.from_list(frames).format()]
    return redact("".join([*lines, last_line]))[-LONGEST_TRACEBACK:]


def _from_the_pipeline(stack: StackSummary) -> list[FrameSummary]:
    """Without the engine's frames, and those of the thread that it runs on."""
    below = dropwhile(lambda frame: frame.filename == threading.__file__, stack)
    return [frame for frame in below if not frame.filename.startswith(_ENGINE)]


def _is_library(frame: FrameSummary) -> bool:
    return frame.filename.startswith(_LIBRARIES) or "/site-packages/" in frame.filename


def _unescaped(text: str) -> str:
    """faulthandler writes ASCII, with the rest as Python's escapes."""
    return text.encode().decode("unicode_escape", errors="replace")
