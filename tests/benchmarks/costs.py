"""How long `costs` takes over a year of a million jobs.

python -m tests.benchmarks.costs
"""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import product

from csconsole.store import cost_sums
from csconsole.store.sql import Sql
from csconsole.watch.spending import GROUPINGS
from tests.benchmarks.commands import seconds
from tests.support.big_database import add_finished_jobs
from tests.support.measuring import THREE_STEPS, report
from tests.support.workspaces import scratch_sandbox

TARGET_SECONDS = 0.5
JOBS, SITES, RUNS = 1_000_000, 10, 3
STEPS, ROLES = ("one", "two", "three"), {"writer": "large", "judge": "small"}


def fill(sandbox):
    """Every step of every site calls two models each day, and the code changes every week."""
    add_finished_jobs(sandbox.database_path, JOBS, sites=SITES)
    today, jobs = datetime.now(UTC).date(), JOBS // (365 * SITES)
    with closing(sqlite3.connect(sandbox.database_path)) as database, database:
        for back, site, step, role in product(range(365), range(SITES), STEPS, ROLES):
            day, code = str(today - timedelta(days=back)), f"{back // 7:08x}"
            key = cost_sums.Key(day, f"site-{site}", "three_steps", step, code, role, ROLES[role])
            sums = cost_sums.Sums(jobs, 900 * jobs, 10**6 * jobs, first_tries=jobs, jobs=jobs)
            cost_sums.add(Sql(database), key, sums, [jobs] * 4)


def main():
    with scratch_sandbox() as (sandbox, _):
        sandbox.write(THREE_STEPS)
        fill(sandbox)
        print(f"{JOBS:,} jobs of {SITES} sites; the whole command, the median of {RUNS} runs")
        for options in ["", *(f"--since 365d --by {by}" for by in GROUPINGS)]:
            took = seconds(sandbox.command("costs", *options.split()), RUNS)
            target = f"under {TARGET_SECONDS} s"
            report(f"costs {options}", f"{took:.2f} s", target, took < TARGET_SECONDS)


if __name__ == "__main__":
    main()
