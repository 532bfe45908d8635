"""The engine's speed, beside huey and DBOS. All three use SQLite with WAL and synchronous=FULL.

    python -m tests.benchmarks.speed [SCALE]

Ours is the real `--daemon`, logging to a file. A disk's mood changes, so the contenders take turns
and each figure is the median of the rounds. A SCALE such as 0.1 makes everything smaller.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from statistics import median, quantiles

from tests.support import big_database
from tests.support.checkout import ROOT
from tests.support.measuring import (
    THREE_STEPS,
    cpu_seconds,
    enqueue_many,
    last_release,
    query,
    report,
    run_in,
    wait_for_all,
)
from tests.support.waiting import wait_for
from tests.support.workspaces import scratch_sandbox

ROUNDS = 7
WORKERS = 8
JOBS = {"csconsole": 2000, "huey": 1000, "dbos": 300}
CODE = (
    THREE_STEPS
    + """
    @pipeline
    def sleeps(job):
        for name in ("one", "two", "three"):
            job.step(name, time.sleep, 1)

    @pipeline
    def stalls(job):
        job.step(f"progress {os.getpid()}", nothing)  # or it would count as the cause of the deaths
        job.step("stall", gate, "the end")

    @pipeline
    def tells_the_time(job):
        return job.step("now", time.time)
"""
)


def work_off(sandbox, pipeline, jobs):
    """The seconds from the first job's start to the last one's end, and the CPU seconds."""
    daemon = sandbox.daemon()
    cpu = cpu_seconds(daemon.pid)
    first, *_ = enqueue_many(sandbox, pipeline, jobs)
    wait_for_all(sandbox, daemon)
    cpu = cpu_seconds(daemon.pid) - cpu
    daemon.terminate()
    daemon.wait()
    ((done, seconds),) = query(
        sandbox, "SELECT sum(kind = 'done'), max(at) - min(at) FROM events WHERE job_id >= ?", first
    )
    assert done == jobs
    return seconds, cpu


def peer(name, jobs):
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "tests.benchmarks.peers", name, folder, jobs, WORKERS]
        environment = os.environ | {"PYTHONPATH": str(ROOT / ".venv/peers")}
        said = subprocess.check_output(list(map(str, command)), env=environment)
        return map(float, said.split()[-2:])


def throughput(scale):
    finished, queued = int(1_000_000 * scale), int(100_000 * scale)
    crowded = [f"with {finished:,} finished jobs", f"with {queued:,} behind a pause"]
    rounds = defaultdict(list)
    with ExitStack() as stack:
        sandboxes = {
            name: stack.enter_context(scratch_sandbox())[0] for name in ["csconsole", *crowded]
        }
        for sandbox in sandboxes.values():
            sandbox.write(CODE, engine={"workers": WORKERS})
        _, old, blocked = sandboxes.values()
        big_database.add_finished_jobs(old.database_path, finished)
        big_database.add_queued_jobs(blocked.database_path, queued, site="held")
        blocked.workspace.actions.pause("held")
        for _ in range(ROUNDS):
            for name in ("huey", *sandboxes, "dbos"):
                jobs = max(50, int(JOBS.get(name, JOBS["csconsole"]) * scale))
                ours = sandboxes.get(name)
                seconds, cpu = work_off(ours, "three_steps", jobs) if ours else peer(name, jobs)
                rounds[name].append((jobs / seconds, cpu / jobs * 1000))

    print(
        f"{f'three-step no-op jobs, {WORKERS} workers':<36}{'a second':>9}{'CPU a job':>12}  rounds"
    )
    rate = {}
    for name, figures in rounds.items():
        rates, cpu_ms = zip(*figures, strict=True)
        rate[name], each = median(rates), ", ".join(f"{one:,.0f}" for one in rates)
        print(f"{name:<36}{rate[name]:>9,.0f}{median(cpu_ms):>9.2f} ms  {each}")
    huey, dbos = (rate["csconsole"] / rate[name] for name in ("huey", "dbos"))
    print()
    report("jobs a second", f"{huey:.1f}x huey, {dbos:.1f}x DBOS", "1.5x huey", huey >= 1.5)
    for name in crowded:
        slower = rate["csconsole"] / rate[name]
        report(f"time a job {name}", f"{slower:.2f}x", "1.5x at most", slower <= 1.5)


def against_the_release(scale):
    """Each side runs its own copy of `work_off`."""
    script = f"""if True:
        from tests.benchmarks import speed
        (scratch,) = (made for name, made in vars(speed).items() if name.startswith("scratch_"))
        with scratch() as (folder, _):
            folder.write(speed.CODE, engine={{"workers": {WORKERS}}})
            print(speed.work_off(folder, "three_steps", {int(JOBS["csconsole"] * scale)})[0])
    """
    with last_release() as release:
        seconds = {release: [], ROOT: []}
        for _ in range(ROUNDS):
            for root, rounds in seconds.items():
                rounds.append(float(run_in(root, script)))
    then, now = map(median, seconds.values())
    share = then / now
    report("against the last release", f"{share:.2f}x", "1x", share >= 1)


def latency(scale):
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE, engine={"workers": WORKERS})
        sandbox.daemon()
        dice, waits = random.Random(1), []
        for _ in range(max(20, int(100 * scale))):
            time.sleep(dice.uniform(0.05, 0.2))
            asked_at = time.time()
            job_id = sandbox.enqueue("tells_the_time")
            waits.append((sandbox.wait_until(job_id, "done").result - asked_at) * 1000)
    p95 = quantiles(waits, n=20, method="inclusive")[-1]
    figure = f"p50 {median(waits):.0f} ms, p95 {p95:.0f} ms"
    report("from enqueue to the first step, when idle", figure, "p95 under 20 ms", p95 < 20)


def sleepers(scale, workers=64):
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE, engine={"workers": workers})
        waves = max(1, int(3 * scale))
        seconds, _ = work_off(sandbox, "sleeps", workers * waves)
    share = 3 * waves / seconds
    report(f"{workers} workers on steps of 1 s", f"{share:.1%} of the ideal", "90%", share >= 0.9)


def takeover():
    """A new daemon's time includes starting Python. Its predecessor's lease has 30 s to run."""
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(CODE)
        sandbox.enqueue("stalls")
        daemon, waits = sandbox.daemon(), defaultdict(list)
        for life in range(1, 2 * ROUNDS + 1):
            sandbox.wait_at("the end", times=life)
            if standby := life % 2 and sandbox.spawn("--daemon"):
                wait_for(lambda: "Waiting to take over" in standby.log())
            killed_at = time.monotonic()
            daemon.kill()
            daemon = standby or sandbox.spawn("--daemon")
            sandbox.wait_at("the end", times=life + 1)
            waits["a waiting" if standby else "a new"].append(time.monotonic() - killed_at)
    for which, seconds in waits.items():
        measure, slowest = f"from kill -9 to the step in {which} daemon", max(seconds)
        report(measure, f"{slowest:.2f} s at most", "under 2 s", slowest < 2)


if __name__ == "__main__":
    for measure in (throughput, against_the_release, latency, sleepers):
        measure(float(sys.argv[1]) if sys.argv[1:] else 1)
    takeover()
