"""Runs a stdio server, and ends its whole process group when its client has gone.

The server has a session of its own, so nothing else would end one that hangs after the engine was
killed. This is a script, `guard.py ENGINE_PID COMMAND...`, and imports nothing of the package.
"""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress

POLL_MILLISECONDS = 100
GRACE_SECONDS = 1.0


def main(engine: int, command: list[str]) -> None:
    group = os.getpid()
    signal.signal(signal.SIGTERM, lambda *_: None)  # The server would inherit SIG_IGN.
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"Cannot start it: {error}")
    try:
        os.close(1)
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        # A child that the engine has forked can keep the pipe open, so the parent is watched too.
        while server.poll() is None and os.getppid() == engine:
            if hang_up.poll(POLL_MILLISECONDS):
                break
        with suppress(subprocess.TimeoutExpired):
            if code := server.wait(GRACE_SECONDS):
                how = f"exited with code {code}" if code > 0 else f"was killed by signal {-code}"
                print(f"It {how}.", file=sys.stderr, flush=True)
        os.killpg(group, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS)
    finally:
        os.killpg(group, signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
