"""How long commands take as whole processes, with a million jobs stored.

python -m tests.benchmarks.commands [JOBS]
"""

import subprocess
import sys
import time
from statistics import median

from tests.support.big_database import add_finished_jobs
from tests.support.measuring import THREE_STEPS, report
from tests.support.workspaces import scratch_sandbox

TARGET_SECONDS = 0.4
RUNS = 11
WITH_A_TARGET = ("status", "jobs --limit 50")
OTHERS = ("jobs --status failed", "jobs --reason review", "show 1", "sites", "log", "report")


def seconds(command, runs=RUNS):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        ended = subprocess.run(command, capture_output=True, text=True, check=False)
        times.append(time.perf_counter() - start)
        assert ended.returncode == 0, ended.stdout + ended.stderr
    return median(times)


def main(jobs):
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(THREE_STEPS)
        add_finished_jobs(sandbox.database_path, jobs)
        sandbox.daemon()
        print(f"{jobs:,} jobs stored and an engine alive; the median of {RUNS} runs")
        floor = "import peewee, typer; from pydantic import BaseModel"
        print(f"{'importing peewee, typer and pydantic alone':<46}", end="")
        print(f"{seconds([sys.executable, '-c', floor]):.3f} s")
        for call in WITH_A_TARGET:
            took = seconds(sandbox.command(*call.split()))
            report(call, f"{took:.3f} s", f"under {TARGET_SECONDS} s", took < TARGET_SECONDS)
        for call in OTHERS:
            print(f"{call:<46}{seconds(sandbox.command(*call.split())):.3f} s", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
