"""2,000 jobs under 200 kills and freezes, checked against an outside ledger.

python -m tests.benchmarks.chaos [JOBS FAULTS [SEED]]
"""

import sys
import time

from tests.support.chaos import Chaos
from tests.support.workspaces import scratch_desk


def main(jobs=2000, faults=200, seed=1):
    began = time.monotonic()
    with scratch_desk() as (sandbox, simulator):
        outcome = Chaos(sandbox, simulator, seed).run(jobs, faults)
    print(f"{jobs:,} jobs, seed {seed}, {time.monotonic() - began:.0f} s")
    print("; ".join(f"{fault}: {times}" for fault, times in sorted(outcome.faults.items())))
    print(f"{outcome.interrupted:,} runs cut short, {len(outcome.quarantined)} jobs in quarantine")
    missed = [f"{outcome.faults.total()} did"] * (outcome.faults.total() < faults)
    verdicts = {f"all {faults} faults struck during the work": missed, **outcome.broken}
    for promise, against in verdicts.items():
        print(f"{promise}: {f'NOT MET, {len(against)}: {against[:3]}' if against else 'met'}")
    return any(verdicts.values())


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
