"""What the engine's benchmarks share. CPU time and memory come from Linux's /proc."""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.checkout import ROOT
from tests.support.processes import with_descendants

RELEASE = "dd18f9c"
THREE_STEPS = """
    def nothing():
        pass

    @pipeline
    def three_steps(job):
        for name in ("one", "two", "three"):
            job.step(name, nothing)
"""


def cpu_seconds(pid):
    """Of a process and all below it."""
    ticks = 0
    for each in with_descendants(pid):
        ticks += sum(
            map(int, Path(f"/proc/{each}/stat").read_text().rpartition(") ")[2].split()[11:15])
        )
    return ticks / os.sysconf("SC_CLK_TCK")


def proportional_mb(pid):
    """The PSS of a process and all below it, in which a shared page counts once."""
    return sum(_megabytes(each, "smaps_rollup", "Pss") for each in with_descendants(pid))


def resident_mb(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def peak_mb(pid):
    """Of the largest process, among this one and all below it."""
    return max(_megabytes(each, "status", "VmHWM") for each in with_descendants(pid))


def total_peak_mb(pid):
    """The peaks of this process and all below it, added up."""
    return sum(_megabytes(each, "status", "VmHWM") for each in with_descendants(pid))


def _megabytes(pid, file, field):
    text = Path(f"/proc/{pid}/{file}").read_text()
    return int(text.partition(f"\n{field}:")[2].split()[0]) * 1024 / 1e6


def query(sandbox, statement, *values):
    if "://" in sandbox.config["engine"].get("database", ""):
        return sandbox.store.peek(lambda sql: list(map(tuple, sql.rows(statement, values))))
    with closing(sqlite3.connect(sandbox.database_path, timeout=30)) as database:
        return database.execute(statement, values).fetchall()


def enqueue_many(sandbox, pipeline, jobs):
    """Returns the ids."""
    return sandbox.workspace.actions.enqueue(pipeline, [({}, None)] * jobs).ids


def wait_for_all(sandbox, daemon, meanwhile=lambda: None):
    """For the default site. It looks seldom, so as to take no time from the engine."""
    left = "SELECT sum(jobs) FROM job_counts WHERE site = ? AND status IN ('queued', 'running')"
    while query(sandbox, left, "default")[0][0]:
        meanwhile()
        assert daemon.poll() is None, daemon.log()[-2000:]
        time.sleep(0.1)


@contextmanager
def last_release():
    """A folder with its code and tests."""
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "x", "-C", folder], input=archive, check=True)
        yield Path(folder)


def run_in(root, script):
    """What a script prints, when it imports from that folder."""
    environment = os.environ | {"PYTHONPATH": str(root)}
    return subprocess.check_output([sys.executable, "-c", script], cwd=root, env=environment)


def report(measure, figure, target, met):
    print(f"{measure:<46}{figure:<24}{target}: {'met' if met else 'NOT MET'}", flush=True)
