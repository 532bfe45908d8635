"""The console in a real pty, attached to a daemon with a million jobs and fifty more a second.

python -m tests.benchmarks.console [JOBS [MINUTES]]    MINUTES is how long memory is watched
"""

import subprocess
import sys
import time
from contextlib import contextmanager
from statistics import median, quantiles

from csconsole.console.loading import ATTENTION_SECONDS
from tests.support.big_database import add_finished_jobs
from tests.support.measuring import THREE_STEPS, cpu_seconds, query, report, resident_mb
from tests.support.terminal import OnTerminal
from tests.support.workspaces import scratch_sandbox

JOBS_A_SECOND = 50
STARTS, ROUNDS = 7, 25
BARE_APP = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("painted")

Bare().run()
"""
FEEDER = f"""
import sys, time
from csconsole import Workspace

with Workspace(sys.argv[1]) as workspace:
    while True:
        workspace.actions.enqueue("three_steps", [({{}}, None)] * {JOBS_A_SECOND // 10})
        time.sleep(0.1 - time.monotonic() % 0.1)
"""
# Each key, and a text that its paint writes. A round ends where it began.
KEYS = (
    (b" ", b"1 marked"),
    (b"\x7f", b" Queue "),
    (b"\t", b" Heartbeats "),
    (b"\t", b" Budget "),
    (b"\t", b" Judge verdicts "),
    (b"\t", b"open"),
    (b"\r", b" Steps "),
    (b"j", b" one "),
    (b"q", b" Heartbeats "),
    (b"?", b" Keys "),
    (b"q", b"quit"),
    (b"2", b" Evidence "),
    (b"1", b" Heartbeats "),
)


@contextmanager
def churning(sandbox):
    with subprocess.Popen([sys.executable, "-c", FEEDER, sandbox.config_path]) as feeder:
        try:
            yield
        finally:
            feeder.kill()


def first_paint(command, text):
    start = time.perf_counter()
    with OnTerminal(command) as terminal:
        terminal.read_until(text)
        return time.perf_counter() - start


def drain(terminal, seconds):
    until = time.monotonic() + seconds
    while (left := until - time.monotonic()) > 0:
        terminal.read(left)


def key_times(terminal):
    times = []
    for _ in range(ROUNDS):
        for key, text in KEYS:
            drain(terminal, 0.11)
            start = time.perf_counter()
            terminal.type(key)
            terminal.read_until(text)
            times.append(time.perf_counter() - start)
    return times


def share_of_a_core(terminal, seconds):
    before = cpu_seconds(terminal.process.pid)
    drain(terminal, seconds)
    return (cpu_seconds(terminal.process.pid) - before) / seconds


def measure_starts(big, empty):
    starts = {
        "bare": ([sys.executable, "-c", BARE_APP], b"painted"),
        "empty": (empty.command(), b"No jobs yet"),
        "big": (big.command(), b"three_steps"),
    }
    rounds = [[first_paint(*start) for start in starts.values()] for _ in range(STARTS)]
    bare, on_empty, on_big = map(median, zip(*rounds, strict=True))
    print(f"first paint: {on_big:.2f} s; on an empty database {on_empty:.2f} s; bare {bare:.2f} s")
    report(
        "against an empty database", f"{on_big / on_empty:.2f}x", "1.5x", on_big <= 1.5 * on_empty
    )
    report("against a bare Textual app", f"{on_big / bare:.2f}x", "3x", on_big <= 3 * bare)


def measure_keys(terminal):
    times = key_times(terminal)
    p95 = quantiles(times, n=20)[-1]
    figure = f"{p95 * 1000:.0f} ms (median {median(times) * 1000:.0f})"
    report(f"key to paint, p95 of {len(times)}", figure, "under 50 ms", p95 < 0.05)
    each = (median(times[at :: len(KEYS)]) * 1000 for at in range(len(KEYS)))
    print(
        "  medians:",
        *(f"{key.decode()!r} {ms:.0f}" for (key, _), ms in zip(KEYS, each, strict=True)),
    )


def measure_idling(sandbox, terminal, minutes):
    drain(terminal, ATTENTION_SECONDS + 5)
    count = "SELECT sum(jobs) FROM job_counts WHERE status = 'done'"
    memory, done = resident_mb(terminal.process.pid), query(sandbox, count)[0][0]
    share = share_of_a_core(terminal, minutes * 60)
    rate = (query(sandbox, count)[0][0] - done) / (minutes * 60)
    report(f"no keys, {rate:.0f} jobs a second", f"{share:.1%} of a core", "under 2%", share < 0.02)
    after = resident_mb(terminal.process.pid)
    figure = f"{memory:.0f} to {after:.0f} MB"
    report(f"memory over {minutes:g} minutes", figure, "flat", after < memory * 1.05)


def main(jobs=1_000_000, minutes=1):
    with scratch_sandbox() as (big, _), scratch_sandbox() as (empty, _):
        for sandbox in (big, empty):
            sandbox.write(THREE_STEPS)
        add_finished_jobs(big.database_path, int(jobs))
        big.daemon()
        empty.daemon()
        with churning(big):
            measure_starts(big, empty)
        with OnTerminal(big.command()) as terminal:
            terminal.read_until(b"three_steps")
            with churning(big):
                measure_keys(terminal)
                measure_idling(big, terminal, minutes)
            share = share_of_a_core(terminal, 20)
            report("no keys, no jobs", f"{share:.1%} of a core", "under 2%", share < 0.02)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
