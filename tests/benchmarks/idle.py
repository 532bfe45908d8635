"""What an idle daemon takes after real work, and whether that grows over 100,000 jobs.

    python -m tests.benchmarks.idle [SCALE]

The real work is judged model calls, a map and a `once`, with a schedule set. It
comes before each look at the memory; the jobs in between are three-step no-ops. All the while
another process reads the database ten times a second, as a console would. The figures cover
all of the daemon's processes, and memory is their PSS.
"""

import sys
import time
from pathlib import Path

from tests.support.measuring import (
    THREE_STEPS,
    cpu_seconds,
    enqueue_many,
    proportional_mb,
    report,
    wait_for_all,
)
from tests.support.workspaces import scratch_sandbox

BATCHES = 10
IDLE_SECONDS = 30
FLAT = 1.05
CODE = (
    THREE_STEPS
    + """
    @pipeline
    def article(job):
        wanted = [checks.words(1, 5000), checks.rubric("Is calm")]
        text = job.ask("write", role="writer", prompt="Write.", checks=wanted)
        job.map("parts", lambda child, part: child.step("count", len, part), text.split()[:3])
        job.once("post", lambda key: key, find=lambda key: None)
"""
)


def main(scale):
    batch = int(100_000 * scale / BATCHES)
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(
            CODE,
            engine={"workers": 8},
            kill_switch={"drift": False, "cost_spike": False},
            schedules={"yearly": {"cron": "0 3 1 1 *", "pipeline": "three_steps"}},
        )
        daemon, sizes = sandbox.daemon(), []
        wal, wal_sizes = Path(f"{sandbox.database_path}-wal"), []

        def look():
            sandbox.status()
            sandbox.jobs(status="running")
            wal_sizes.append(wal.stat().st_size / 1e6)

        enqueue_many(sandbox, "three_steps", 20)
        wait_for_all(sandbox, daemon)
        before_a_call = proportional_mb(daemon.pid)
        for _ in range(BATCHES):
            enqueue_many(sandbox, "three_steps", batch - 20)
            enqueue_many(sandbox, "article", 20)
            wait_for_all(sandbox, daemon, meanwhile=look)
            sizes.append(proportional_mb(daemon.pid))
        assert sandbox.status().counts["done"] >= batch * BATCHES, sandbox.status().counts
        time.sleep(2)
        cpu = cpu_seconds(daemon.pid)
        time.sleep(IDLE_SECONDS)
        share, size = (cpu_seconds(daemon.pid) - cpu) / IDLE_SECONDS, proportional_mb(daemon.pid)

    print(f"MB after each {batch:,} jobs: {', '.join(f'{each:.0f}' for each in sizes)}")
    report("idle CPU", f"{share:.2%} of a core", "under 0.5%", share < 0.005)
    figure = f"{before_a_call:.0f} MB"
    report("memory before the first model call", figure, "at most 60 MB", before_a_call <= 60)
    report("idle memory after it", f"{size:.0f} MB", "at most 122 MB", size <= 122)
    growth = f"{size - sizes[0]:+.1f} MB"
    measure = f"growth from {batch:,} to {batch * BATCHES:,} jobs"
    report(measure, growth, f"under {FLAT - 1:.0%}", size < FLAT * sizes[0])
    largest = max(wal_sizes)
    report("the WAL, beside a reader", f"{largest:.0f} MB at most", "under 64 MB", largest < 64)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
