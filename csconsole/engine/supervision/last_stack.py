"""The stack of the thread that killed or froze an engine, left in a file for the next engine."""

import faulthandler
import os
import signal
from contextlib import suppress
from functools import cache
from pathlib import Path

# It writes the stack and ends the process, without needing the interpreter's lock.
DUMP_AND_DIE = signal.SIGUSR2


@cache
def record(database: Path) -> None:
    """For an engine's own process, since it takes over the handling of fatal signals."""
    with suppress(OSError):  # Without the file, a second death finds the pipeline.
        descriptor = os.open(_file(database), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        # Of all threads it would write only a hundred, which may lack the one that matters.
        faulthandler.enable(descriptor, all_threads=False)
        faulthandler.register(DUMP_AND_DIE, descriptor, all_threads=False, chain=True)
        os.register_at_fork(after_in_child=_stop_recording)


def take(database: Path, since: float) -> str:
    """What was written after that time. The file is left empty."""
    with suppress(OSError), _file(database).open("r+", errors="replace") as file:
        text = file.read() if os.fstat(file.fileno()).st_mtime >= since else ""
        file.truncate(0)
        return text
    return ""


def _stop_recording() -> None:
    """The death of a step's child process is not the engine's."""
    faulthandler.disable()
    faulthandler.unregister(DUMP_AND_DIE)


def _file(database: Path) -> Path:
    return database.with_name(f"{database.name}.stack")
