"""Temporal's development server, on loopback, with its state in a temporary folder."""

import json
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.request import urlopen

from tests.support.checkout import ROOT
from tests.support.waiting import wait_for

MISSING = "it needs the `temporal` program (conda-forge's temporalio-cli) and the cluster extra"


def program():
    """`.ci/run` installs it beside the virtual environment."""
    found = shutil.which("temporal") or shutil.which(ROOT / ".venv/temporal/bin/temporal")
    return found if find_spec("temporalio") else None


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as free:
        return free.getsockname()[1]


class Server:
    def __init__(self, host="127.0.0.1", with_ui=False):
        self.folder = Path(tempfile.mkdtemp(prefix="csconsole-temporal-"))
        self.host, self.port = host, free_port()
        self.address = f"{host}:{self.port}"
        self._metrics_port = free_port()
        self.ui_port = free_port() if with_ui else None
        self.start()

    def start(self):
        # Its parts reach each other on loopback. Another host is only for a network of our own.
        listens_on = self.host if self.host == "127.0.0.1" else "0.0.0.0"
        command = [program(), "server", "start-dev", "--ip", listens_on, "--port", str(self.port)]
        command += ["--db-filename", self.folder / "state.db", "--log-level", "never"]
        command += ["--metrics-port", str(self._metrics_port)]
        command += ["--ui-port", str(self.ui_port)] if self.ui_port else ["--headless"]
        command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"]
        with (self.folder / "log").open("a") as log:
            self._process = subprocess.Popen(
                command, stdout=log, stderr=log, env={"HOME": self.folder}, start_new_session=True
            )
        wait_for(self._answers, lambda: f"Temporal: {(self.folder / 'log').read_text()}")

    def stop(self):
        self._process.kill()
        self._process.wait()

    def wipe(self):
        """Only while it is stopped."""
        for file in self.folder.glob("state.db*"):
            file.unlink()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def ask(self, *arguments):
        """What its own command line says, as JSON."""
        command = [program(), *arguments, "--address", self.address, "--output", "json"]
        return json.loads(subprocess.check_output(command, env={"HOME": self.folder}))

    def total(self, metric, label=""):
        """The sum of one of its counters, over the series that have this label."""
        with urlopen(f"http://127.0.0.1:{self._metrics_port}/metrics") as page:
            lines = page.read().decode().splitlines()
        ours = (line for line in lines if line.startswith(f"{metric}{{") and label in line)
        return sum(float(line.rpartition(" ")[2]) for line in ours)

    def add_namespace(self, name):
        command = [program(), "operator", "namespace", "create", "--namespace", name]
        subprocess.check_output([*command, "--address", self.address], env={"HOME": self.folder})

    def _answers(self):
        with suppress(OSError):
            socket.create_connection((self.host, self.port), 1).close()
            return True
