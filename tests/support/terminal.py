"""A program on a pseudo-terminal whose other end the test holds."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time


class OnTerminal:
    def __init__(self, command, size=(80, 24)):
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            env=os.environ | {"TERM": "xterm", "COLORTERM": "", "LANG": "C.UTF-8"},
        )
        self._name = os.ttyname(slave)
        os.close(slave)

    def read(self, seconds):
        """What arrives first within that time."""
        ready, _, _ = select.select([self.master], [], [], seconds)
        return os.read(self.master, 1 << 16) if ready else b""

    def read_until(self, wanted, timeout=60):
        seen, give_up_at = b"", time.monotonic() + timeout
        while wanted not in seen:
            assert time.monotonic() < give_up_at, f"no {wanted} in {seen[-3000:]}"
            seen += self.read(0.1)
        return seen

    def type(self, keys):
        os.write(self.master, keys)

    def stop_reading(self):
        """From now on every write to the terminal blocks."""
        slave = os.open(self._name, os.O_RDWR | os.O_NOCTTY)
        termios.tcflow(slave, termios.TCOOFF)
        os.close(slave)

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        self.hang_up()
