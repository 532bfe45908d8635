"""Several daemons on a real PostgreSQL and Temporal: under faults, and for speed.

    python -m tests.benchmarks.cluster [faults [JOBS FAULTS [SEED]] | takeover | scale | short]

It needs root and iproute2, since each machine of `faults` has a network namespace. Outcomes are
counted as in `chaos`, in records outside the product.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median

from csconsole.demo.simulator import Simulator, simulator, wire
from csconsole.errors import Refused
from tests.support import chaos, network
from tests.support.billing import bill
from tests.support.cluster import LEASE_SECONDS, Cluster, signal_all
from tests.support.measuring import THREE_STEPS, enqueue_many, query, report
from tests.support.network import POSTGRES, SERVICES, TEMPORAL
from tests.support.servers import postgres, temporal
from tests.support.workspaces import clear_environment

wait_for = chaos.wait_for
MIX = (
    *("kill a machine", "kill an engine", "freeze", "freeze, then kill") * 3,
    *("cut off from both", "cut off from PostgreSQL", "cut off from Temporal") * 2,
    *("crash PostgreSQL", "kill Temporal"),
)
CUT_OFF = {"both": [POSTGRES, TEMPORAL], "PostgreSQL": [POSTGRES], "Temporal": [TEMPORAL]}
CODE = (
    THREE_STEPS
    + """
    @pipeline
    def long_step(job):
        job.step("work", time.sleep, 10)

    @pipeline
    def stalls(job):
        job.step("stall", lambda: (note(f"on {ME}"), gate(job.key)))
"""
)


@contextmanager
def new_cluster():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        provider = stack.enter_context(Simulator())
        database = stack.enter_context(closing(postgres.Server(f"listen_addresses={POSTGRES}")))
        with (database.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        database.run("SELECT pg_reload_conf()")
        database.host = POSTGRES
        server = stack.enter_context(closing(temporal.Server(TEMPORAL)))
        os.environ["PGSSLMODE"] = "disable"  # Its network is this machine's own.
        cluster = Cluster(folder, provider.url, database.new_database(), server.address)
        yield stack.enter_context(closing(cluster)), provider, database, server


class ClusterChaos(chaos.Chaos):
    def __init__(self, cluster, provider, database, server, seed):
        super().__init__(cluster.operator, provider, seed)
        self.cluster, self.database, self.server = cluster, database, server
        self.hosts, self.daemons = {}, {}

    def run(self, jobs, faults):
        """The day's cap runs out before the last tenth, and is raised when it has been checked."""
        plan = [MIX[number % len(MIX)] for number in range(faults - 1)] + ["wipe Temporal"]
        self.dice.shuffle(plan)
        self.simulator.respond = self._respond
        with ExitStack() as stack:
            self.ledger = stack.enter_context(chaos.Ledger(self.seed, SERVICES))
            url = f"http://{SERVICES}:{self.ledger.server_port}/"
            self.cluster.write(
                chaos.CODE,
                engine={"workers": 4, "settle_seconds": chaos.SETTLE_SECONDS},
                kill_switch={"drift": False, "cost_spike": False, "rejections": False},
                pipelines={"isolated_article": {"isolate": True}},
                sites={site: {"settings": {"ledger": url}} for site in chaos.SITES},
            )
            for number, name in enumerate("abc"):
                self.hosts[name] = stack.enter_context(closing(network.Host(number)))
                self._start(name)
            for number, fault in enumerate(plan):
                if number == faults * 9 // 10:
                    over_the_cap = self._spend_up_to_a_cap(jobs // 20)
                self._while_at_work(fault, -(-jobs * (number + 1) // faults) - len(self.keys))
                print(f"{number + 1} {fault}", file=sys.stderr)
            with suppress(AssertionError):  # jobs that never end are reported as lost
                wait_for(lambda: not self._unfinished())
            outcome = self._outcome(self.keys, Counter(plan))
        del outcome.broken["at most 1% end in quarantine"]
        outcome.broken["no cap is passed"] = over_the_cap
        return outcome

    def _spend_up_to_a_cap(self, jobs):
        wait_for(lambda: not self._unfinished())
        ((booked,),) = query(self.sandbox, "SELECT sum(cost) FROM calls")
        billed = bill(self.simulator.ledger)
        room = billed // len(self.keys) * jobs // 2 + 600_000  # and one call's worst case
        self._wait_until_all_are_well()
        edits = len(self.sandbox.events("config"))
        self._set_cap(booked + room)
        wait_for(lambda: len(self.sandbox.events("config")) >= edits + len(self.hosts))
        for fault in ("freeze", "cut off from PostgreSQL", "kill a machine"):
            self._while_at_work(fault, jobs // 3)
        wait_for(lambda: self.sandbox.status().behind_a_cap == self._unfinished())
        assert self.sandbox.status().behind_a_cap, "the cap was never reached"
        spent = bill(self.simulator.ledger) - billed
        self._set_cap(10**12)
        return [(spent, room)] * (spent > room)

    def _set_cap(self, nanos):
        for name in self.hosts:
            self.cluster.machine(name).configure(budget={"day_usd": nanos / 1e9})

    def _start(self, name):
        machine = self.cluster.machine(name)
        machine.prefix = self.hosts[name].prefix
        self.daemons[name] = machine.spawn("--daemon")

    def _wait_until_all_are_well(self):
        def all_are_well():
            with suppress(Refused):
                return all(self.cluster.state_of(one) == "running" for one in self.daemons.values())

        wait_for(all_are_well, self.cluster.machines)

    def _while_at_work(self, fault, jobs):
        self._wait_until_all_are_well()
        strike_at = self._journal_size_after(self.dice.uniform(0.05, 0.5) * jobs)
        self._enqueue(max(jobs, 3))
        give_up_at = time.monotonic() + 2 * LEASE_SECONDS  # They may all wait for the cap.
        wait_for(lambda: self.journal.stat().st_size > strike_at or time.monotonic() > give_up_at)
        self._strike(fault, self.dice.choice("abc"), self.dice.uniform(0, 2 * LEASE_SECONDS))

    def _strike(self, fault, name, seconds):
        daemon = self.daemons[name]
        if fault == "kill an engine":
            self.cluster.kill_engine_of(daemon)
        elif fault.startswith("cut off"):
            with self.hosts[name].cut_off_from(*CUT_OFF[fault.split()[-1]]):
                time.sleep(seconds)
        elif fault == "crash PostgreSQL":
            self.database.stop(crash=True)
            time.sleep(seconds)
            self.database.start()
        elif fault.endswith("Temporal"):
            self.server.stop()
            if fault.startswith("wipe"):
                self.server.wipe()
            time.sleep(seconds)
            self.server.start()
        else:
            signal_all(daemon, signal.SIGKILL if fault == "kill a machine" else signal.SIGSTOP)
            time.sleep(seconds)
            signal_all(daemon, signal.SIGCONT if fault == "freeze" else signal.SIGKILL)
            if fault != "freeze":
                daemon.wait()
                self._start(name)


def faults(jobs=1000, faults=100, seed=1):
    with new_cluster() as parts:
        outcome = ClusterChaos(*parts, int(seed)).run(int(jobs), int(faults))
    held = Counter(job.reason for job in outcome.quarantined)
    print(f"{outcome.jobs:,} jobs, seed {seed}: {dict(outcome.faults)}, and three more at the cap")
    print(f"{outcome.interrupted:,} runs cut short; held for a person: {dict(held) or 'none'}")
    for promise, against in outcome.broken.items():
        report(promise, f"{len(against)} {against[:3] or ''}", "0", not against)


def takeover(lease_seconds=10):
    """The first machine has the services too, so they must move before its job can."""
    with new_cluster() as (cluster, *_):
        cluster.write(CODE, engine={"lease_seconds": lease_seconds})
        operator, waits = cluster.operator, []
        daemons = dict(zip("a", cluster.start("a"), strict=True))
        for name, number in zip("bcde", [signal.SIGKILL, signal.SIGSTOP] * 2, strict=True):
            job_id = operator.enqueue("stalls", key=name)
            operator.wait_at(name)
            victim = daemons.pop(next(n for n in operator.notes[::-1] if n.startswith("on "))[-1])
            daemons[name] = cluster.start(name)[0]
            struck_at = time.monotonic()
            signal_all(victim, number)
            operator.wait_at(name, times=2)
            waits.append(time.monotonic() - struck_at)
            signal_all(victim, signal.SIGKILL)
            operator.open(name)
            operator.wait_until(job_id, "done")
    figure, most = ", ".join(f"{wait:.1f} s" for wait in waits), lease_seconds + 5
    report("a lost machine's job runs elsewhere", figure, f"{most} s", max(waits) <= most)


def work_off(operator, pipeline, jobs):
    """Jobs a second, from the first one's start to the last one's end."""
    first, *_ = enqueue_many(operator, pipeline, jobs)
    while operator.status().counts["done"] < first + jobs - 1:
        time.sleep(0.5)
    span = "SELECT max(at) - min(at) FROM events WHERE job_id >= ?"
    return jobs / query(operator, span, first)[0][0]


def scale(workers=8, waves=2):
    with new_cluster() as (cluster, *_):
        cluster.write(CODE, engine={"workers": workers, "lease_seconds": 30})
        rates = {}
        for names, machines in (("a", 1), ("b", 2), ("cd", 4)):
            cluster.start(*names)
            rates[machines] = work_off(cluster.operator, "long_step", machines * workers * waves)
    print(", ".join(f"{machines}: {rate:.2f} a second" for machines, rate in rates.items()))
    gain = rates[4] / rates[1]
    report("steps of 10 s on 4 daemons, against 1", f"{gain:.2f}x", "3.6x", gain >= 3.6)


def short(jobs=300, rounds=3, workers=8):
    """Each side has two worker processes, and as many jobs in flight."""
    with new_cluster() as (cluster, _, _, server):
        cluster.write(CODE, engine={"workers": workers, "lease_seconds": 30})
        cluster.start("a", "b")
        peer = [sys.executable, "-m", "tests.benchmarks.peers.bare_temporal", server.address]
        ours, bare = [], []
        for _ in range(int(rounds)):
            ours.append(work_off(cluster.operator, "three_steps", int(jobs)))
            bare.append(json.loads(subprocess.check_output([*peer, str(jobs), str(2 * workers)])))
    for name, rates in (("csconsole", ours), ("bare Temporal", bare)):
        print(f"{name}: {', '.join(f'{rate:.1f}' for rate in rates)} a second")
    gain = median(ours) / median(bare)
    report("three-step jobs against three activities", f"{gain:.2f}x", "1.5x", gain >= 1.5)


if __name__ == "__main__":
    network.enter_own_network("tests.benchmarks.cluster")
    clear_environment()
    simulator.HOST = wire.HOST = SERVICES
    parts = {part.__name__: part for part in (faults, takeover, scale, short)}
    for name in sys.argv[1:2] or parts:
        parts[name](*sys.argv[2:])
