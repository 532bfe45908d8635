"""Hosts in network namespaces of their own, on one bridge that leads nowhere else. Needs root."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.waiting import wait_for

# The servers' addresses, all in this process's namespace.
POSTGRES, TEMPORAL, SERVICES = "10.77.0.1", "10.77.0.2", "10.77.0.3"
_INSIDE = "IN_OWN_NETWORK"


def enter_own_network(module):
    """Start this program again where it has no network but the one that it builds."""
    if not os.environ.get(_INSIDE):
        command = ["unshare", "--net", sys.executable, "-m", module, *sys.argv[1:]]
        os.execvpe(command[0], command, {**os.environ, _INSIDE: "1"})
    _ip("link set lo up", "link add hub type bridge", "link set hub up")
    _ip(*(f"address add {each}/24 dev hub" for each in (POSTGRES, TEMPORAL, SERVICES)))


class Host:
    def __init__(self, number):
        self.address = f"10.77.0.{10 + number}"
        self._keeper = subprocess.Popen(["unshare", "--net", "sleep", "infinity"])
        pid, ours = self._keeper.pid, Path("/proc/self/ns/net").readlink()
        wait_for(lambda: Path(f"/proc/{pid}/ns/net").readlink() != ours)
        self.prefix = ["nsenter", f"--target={pid}", "--net"]  # for a command that runs on it
        _ip(f"link add host{number} master hub up type veth peer name eth0 netns {pid}")
        inside = ("link set lo up", "link set eth0 up", f"address add {self.address}/24 dev eth0")
        _ip(*inside, prefix=self.prefix)

    @contextmanager
    def cut_off_from(self, *servers):
        """Their answers vanish, and nobody is told."""
        rules = [f"from {server} to {self.address} blackhole" for server in servers]
        _ip(*(f"rule add {rule}" for rule in rules))
        try:
            yield
        finally:
            _ip(*(f"rule delete {rule}" for rule in rules))

    def close(self):
        self._keeper.kill()
        self._keeper.wait()


def _ip(*commands, prefix=()):
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)
