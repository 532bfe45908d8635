"""Runs the SDK's program with only the named variables, and leaves none of its processes behind.

The SDK hands its program the engine's whole environment, and the program starts commands in
sessions of their own. This is a script, `guard.py RUN_PID LEASE NAMES COMMAND...`, and imports
nothing of the package. It ends everything when that process has gone or the file LEASE has.
"""

import ctypes
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

POLL_SECONDS = 0.1
PR_SET_CHILD_SUBREAPER = 36


def main(run: int, lease: Path, names: list[str], command: list[str]) -> int:
    os.setsid()  # An isolated run is killed with its group, and this has to outlive that.
    if sys.platform == "linux":  # Orphans become our children, so that we can find them.
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    told_to_stop = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: told_to_stop.set())
    variables = {name: os.environ[name] for name in names if name in os.environ}
    program = subprocess.Popen(command, env=variables, start_new_session=True)
    while lease.exists() and os.getppid() == run and not told_to_stop.is_set():
        with suppress(subprocess.TimeoutExpired):
            program.wait(POLL_SECONDS)
            break
    with suppress(OSError):
        os.killpg(program.pid, signal.SIGKILL)
    code = program.wait()
    _kill_orphans()
    if os.getppid() != run:  # Nobody else is left to remove the copy of the conversation.
        shutil.rmtree(variables["CLAUDE_CONFIG_DIR"], ignore_errors=True)
    if told_to_stop.is_set():
        return 128 + signal.SIGTERM
    return code if code >= 0 else 128 - code


def _kill_orphans() -> None:
    """Each death hands us the next generation."""
    while children := _children():
        for pid in children:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.name))
    return found


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3].split(","), sys.argv[4:]))
