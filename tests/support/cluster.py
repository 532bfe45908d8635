"""Several daemons on one PostgreSQL and one Temporal. Each has a folder, as a machine would."""

import json
import os
import signal
import textwrap
from contextlib import suppress

from csconsole.store import processes
from tests.support.processes import with_descendants
from tests.support.waiting import wait_for
from tests.support.workspaces import Sandbox, merged

LEASE_SECONDS = 4


class Cluster:
    """`operator` is a workspace with no daemon. The machines' notes and gates are in its folder."""

    def __init__(self, folder, provider_url, database_url, temporal_address):
        self._provider_url = provider_url
        self._code = ""
        self._config = {
            "engine": {"database": database_url, "lease_seconds": LEASE_SECONDS, "workers": 2},
            "cluster": {"temporal": temporal_address},
        }
        self._machines = {}
        self.operator = Sandbox(folder, provider_url)

    def write(self, code="", **config):
        self._code = (
            f"HERE = Path({str(self.operator.folder)!r})\nME = Path(__file__).parent.name\n"
        )
        self._code += textwrap.dedent(code)
        self._config = merged(self._config, config)
        self.operator.write(self._code, **self._config)

    def machine(self, name, more_code="", **config):
        """Its workspace, written on first use."""
        if name not in self._machines:
            (folder := self.operator.folder / name).mkdir()
            self._machines[name] = machine = Sandbox(folder, self._provider_url)
            machine.write(self._code + textwrap.dedent(more_code), **merged(self._config, config))
        return self._machines[name]

    def start(self, *names, flags=()):
        """Returns their daemons when all take jobs."""
        daemons = [self.machine(name).spawn("--daemon", *flags) for name in names]
        for daemon in daemons:
            wait_for(lambda one=daemon: self.state_of(one) == "running", daemon.log)
        return daemons

    def machines(self):
        return self.operator.status().machines

    def state_of(self, daemon):
        states = [each.state for each in self.machines() if each.pid == daemon.pid]
        return states[0] if states else None

    def last_looks(self):
        """When each machine last read the others' heartbeats."""
        rows = self.operator.store.peek(processes.living, processes.ENGINE)
        return [json.loads(row["heartbeats"])["services"]["upkeep"] for row in rows]

    def with_the_services(self, daemons):
        def find():
            pids = {each.pid for each in self.machines() if each.has_services}
            return next((daemon for daemon in daemons if daemon.pid in pids), None)

        return wait_for(find, self.machines)

    def kill_engine_of(self, daemon):
        """Its supervisor starts another."""
        os.kill(with_descendants(daemon.pid)[1], signal.SIGKILL)

    def close(self):
        for sandbox in (*self._machines.values(), self.operator):
            sandbox.close()


def signal_all(daemon, number=signal.SIGSTOP):
    """To the whole machine: its supervisor and its engine."""
    for pid in with_descendants(daemon.pid):
        with suppress(ProcessLookupError):
            os.kill(pid, number)
