"""What the engine's benchmarks share. CPU time and memory come from Linux's /proc."""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

THREE_STEPS = """
    def nothing():
        pass

    @pipeline
    def three_steps(job):
        for name in ("one", "two", "three"):
            job.step(name, nothing)
"""


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def peak_mb(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def query(sandbox, statement, *values):
    with closing(sqlite3.connect(sandbox.database_path, timeout=30)) as database:
        return database.execute(statement, values).fetchall()


def enqueue_many(sandbox, pipeline, jobs):
    """Returns the ids."""
    return [
        job_id for job_id, _ in sandbox.workspace.actions.enqueue(pipeline, [({}, None)] * jobs)
    ]


def wait_for_all(sandbox, daemon, meanwhile=lambda: None):
    """For the default site. It looks seldom, so as to take no time from the engine."""
    left = "SELECT sum(jobs) FROM job_counts WHERE site = ? AND status IN ('queued', 'running')"
    while query(sandbox, left, "default")[0][0]:
        meanwhile()
        assert daemon.poll() is None, daemon.log()[-2000:]
        time.sleep(0.1)


def report(measure, figure, target, met):
    print(f"{measure:<46}{figure:<24}{target}: {'met' if met else 'NOT MET'}", flush=True)
