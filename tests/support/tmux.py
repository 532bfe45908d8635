"""The real program in a real terminal."""

import shlex
import subprocess
import tempfile
from pathlib import Path

from tests.support.waiting import wait_for


class Tmux:
    """A tmux server of its own, with one window."""

    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="tmux-")  # a socket's path must be short
        self._socket = Path(self._folder.name) / "socket"

    def run(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False).stdout

    def start(self, command, size=(80, 24), **environment):
        """When the program ends, the screen shows its exit code."""
        settings = [f"{name}={value}" for name, value in environment.items()]
        line = shlex.join(["env", "LANG=C.UTF-8", *settings, *command])
        script = f'trap : INT; {line}; echo "exit code $?"; read _'
        self.run("new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)
        self.run("set", "status", "off")

    def screen(self, *flags):
        return self.run("capture-pane", "-p", *flags)

    def see(self, *texts):
        """Wait until all of these are on the screen, however it has wrapped them."""

        def shown():
            screen = self.screen()
            prose = " ".join(screen.replace("│", " ").split())
            return all(text in screen or text in prose for text in texts) and screen

        return wait_for(shown, lambda: f"{texts} on this screen:\n{self.screen()}")

    def press(self, *keys):
        self.run("send-keys", *keys)

    def close(self):
        self.run("kill-server")
        self._folder.cleanup()
