"""How long the shared filters take, with a million jobs that have each published something.

python -m tests.benchmarks.filters [JOBS]
"""

import sqlite3
import sys
import time
from contextlib import closing
from statistics import median

from csconsole.console.views.jobs import search_for
from csconsole.workspace.jobs import SEARCHED_JOBS
from tests.benchmarks.commands import seconds
from tests.support.big_database import add_finished_jobs
from tests.support.measuring import THREE_STEPS, report
from tests.support.workspaces import scratch_sandbox

TARGET_SECONDS = 0.5
RUNS = 3
OUTPUT = f'"{"Weigh the flour and the water, and note the time. " * 100}"'
# The slow cases are a filter that matches nothing, and one whose many jobs are all old.
FILTERS = (
    *("--status cancelled", "--reason review", "--site none", "--pipeline none"),
    *("--label load-1", "--label none", "--code 00000001", "--code none"),
    *("--since 12h", "--until 300d", "--until 400d", "--since 200d --until 199d"),
    *("--status done --site site-1 --until 200d", "--status failed --site site-1"),
    *("--site site-1", "--contains needle --since 24h"),
)


def fill(sandbox, jobs):
    """The newest jobs have an output of 5 kB, for --contains to read."""
    add_finished_jobs(sandbox.database_path, jobs)
    with closing(sqlite3.connect(sandbox.database_path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute("UPDATE steps SET kind = 'once' WHERE path = 'three'")
        database.execute(
            "UPDATE steps SET result = ? WHERE job_id > ? AND path = 'two'",
            (OUTPUT, jobs - SEARCHED_JOBS),
        )


def in_the_console(workspace, options):
    words = options.split()
    typed = " ".join(f"{n[2:]}:{value}" for n, value in zip(words[::2], words[1::2], strict=True))
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        workspace.lists.queue(search_for(typed, workspace.config.zone), 50)
        times.append(time.perf_counter() - start)
    return median(times)


def measure(sandbox):
    def took(line):
        return seconds(sandbox.command(*line.split()), RUNS)

    print(f"{'jobs --limit 1, with no filter':<46}{took('jobs --limit 1'):.2f} s")
    print(f"{'':<46}jobs, published, and / in the console")
    for options in FILTERS:
        times = [took(f"{name} {options}") for name in ("jobs", "published")]
        times.append(in_the_console(sandbox.workspace, options))
        figures = " ".join(f"{each:.2f}" for each in times)
        report(options, f"{figures} s", f"under {TARGET_SECONDS} s", max(times) < TARGET_SECONDS)
    print(f"{'jobs --contains needle':<46}{took('jobs --contains needle'):.2f} s")
    assert "searched only the newest" in sandbox.cli("jobs", "--contains", "needle").stderr


def main(jobs):
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(THREE_STEPS)
        fill(sandbox, jobs)
        print(f"{jobs:,} jobs stored; the median of {RUNS} runs")
        measure(sandbox)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
