"""2,000 jobs under 200 kills and freezes, on both runners, checked against an outside ledger.

    python -m tests.benchmarks.chaos [JOBS FAULTS [SEED]]

Most of a run is waiting, so each 2,000 faults get a workspace, and these run side by side.
"""

import sys
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.support.chaos import FAULTS, LONG_MIX, Chaos
from tests.support.servers.warm import warm_server
from tests.support.workspaces import scratch_sandbox

FAULTS_A_WORKSPACE = 2000


def in_one_workspace(jobs, faults, mix, seed):
    with scratch_sandbox() as (sandbox, simulator):
        try:
            return Chaos(sandbox, simulator, seed).run(jobs, faults, mix)
        except Exception:
            traceback.print_exc()  # now, and not when the other workspaces have finished
            raise


def main(jobs=2000, faults=200, seed=1):
    began, shares = time.monotonic(), -(-faults // FAULTS_A_WORKSPACE)
    mix = FAULTS if faults < FAULTS_A_WORKSPACE else LONG_MIX
    run = partial(in_one_workspace, -(-jobs // shares), -(-faults // shares), mix)
    with warm_server(), ProcessPoolExecutor(shares) as pool:
        outcomes = list(pool.map(run, range(seed, seed + shares)))
    struck, broken = Counter(), defaultdict(list)
    for outcome in outcomes:
        struck += outcome.faults
        for promise, against in outcome.broken.items():
            broken[promise] += against
    jobs = sum(outcome.jobs for outcome in outcomes)
    cut_short = sum(outcome.interrupted for outcome in outcomes)
    held = Counter(job.reason for outcome in outcomes for job in outcome.quarantined)
    print(
        f"{jobs:,} jobs, {struck.total():,} faults, seed {seed}, {time.monotonic() - began:.0f} s"
    )
    print("; ".join(f"{fault}: {times}" for fault, times in sorted(struck.items())))
    print(f"{cut_short:,} runs cut short; in quarantine: {dict(held) or 'none'}")
    for promise, against in broken.items():
        print(f"{promise}: {f'NOT MET, {len(against)}: {against[:3]}' if against else 'met'}")
    return any(broken.values())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
