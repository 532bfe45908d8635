"""Runs another's program so that it cannot outlive us, even if we are killed.

A library starts that program, out of our reach, so it is given `guarded` in place of the command.
The guard runs this file as a script, and therefore imports nothing of the package.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

LOOK_SECONDS = 0.1
GRACE_SECONDS = 1.0
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


class Terms(NamedTuple):
    """The program's process group is always killed when its owner has gone, and at SIGTERM."""

    # It also ends when its stdin is closed, gets a moment to do so, and has its exit reported.
    is_server: bool = False
    # Even processes that have left its group are killed.
    kills_strays: bool = False
    variables: Sequence[str] | None = None  # the only ones that it is given
    lease: str | None = None  # a file, without which it ends
    scratch: str | None = None  # a folder to remove, if the owner is not there to do it


def guarded(command: Sequence[str], terms: Terms) -> list[str]:
    """A command that this process's library may start in place of `command`."""
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), json.dumps(terms), *command]


def _guard(owner: int, terms: Terms, command: list[str]) -> int:
    with suppress(PermissionError):  # The library has given it a session already.
        os.setsid()  # An isolated run is killed with its group, and this has to outlive that.
    if terms.kills_strays:  # Orphans become our children, so that we can find them.
        _prctl(PR_SET_CHILD_SUBREAPER, 1)
    signals: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    names = os.environ if terms.variables is None else terms.variables
    try:
        program = subprocess.Popen(
            command,
            env={name: os.environ[name] for name in names if name in os.environ},
            start_new_session=True,
            preexec_fn=lambda: _prctl(PR_SET_PDEATHSIG, signal.SIGKILL),  # if the guard is killed
        )
    except OSError as error:
        sys.exit(f"Cannot start it: {error}")
    os.close(1)
    hang_up = select.poll()
    if terms.is_server:
        hang_up.register(0, select.POLLHUP)
    # A child that the owner has forked can keep the pipe open, so the owner is watched too.
    while os.getppid() == owner and not (signals or hang_up.poll(0)):
        if (terms.lease and not Path(terms.lease).exists()) or _ends(program, LOOK_SECONDS):
            break
    try:
        if terms.is_server:
            _ask_to_end(program)
    finally:
        _signal_group(program, signal.SIGKILL)
    code = program.wait()
    while terms.kills_strays and (strays := _children()):  # Each death hands us the next ones.
        for pid in strays:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
    if terms.scratch and os.getppid() != owner:
        shutil.rmtree(terms.scratch, ignore_errors=True)
    return 128 + signals[0] if signals else code if code >= 0 else 128 - code


def _ask_to_end(server: subprocess.Popen[bytes]) -> None:
    if _ends(server, GRACE_SECONDS) and (code := server.returncode):
        how = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
        print(f"It {how}.", file=sys.stderr, flush=True)
    _signal_group(server, signal.SIGTERM)
    _ends(server, GRACE_SECONDS)


def _ends(program: subprocess.Popen[bytes], seconds: float) -> bool:
    with suppress(subprocess.TimeoutExpired):
        program.wait(seconds)
    return program.returncode is not None


def _signal_group(program: subprocess.Popen[bytes], number: int) -> None:
    with suppress(OSError):
        os.killpg(program.pid, number)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


def _children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.name))
    return found


if __name__ == "__main__":
    sys.exit(_guard(int(sys.argv[1]), Terms(*json.loads(sys.argv[2])), sys.argv[3:]))
