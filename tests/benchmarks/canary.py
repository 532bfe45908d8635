"""How often a canary raises its alarm, on simulated cases that pass by chance.

python -m tests.benchmarks.canary [RUNS]
"""

import random
import sys

from csconsole.experiments.canaries import ALARM, ANSWERS, SUSPECT
from csconsole.watch.sampling import chance_of_fall

# Each case's chance to pass, at the baseline and later.
SETS = {
    "10 cases at 95%, unchanged": [(0.95, 0.95)] * 10,
    "10 cases at 70%, unchanged": [(0.7, 0.7)] * 10,
    "30 cases at 80%, unchanged": [(0.8, 0.8)] * 30,
    "10 cases at 100%, one falls to 0%": [(1, 1)] * 9 + [(1, 0)],
    "10 cases at 95%, one falls to 0%": [(0.95, 0.95)] * 9 + [(0.95, 0)],
    "10 cases at 95%, three fall to 0%": [(0.95, 0.95)] * 7 + [(0.95, 0)] * 3,
    "10 cases fall from 90% to 50%": [(0.9, 0.5)] * 10,
    "10 cases fall from 90% to 70%": [(0.9, 0.7)] * 10,
    "30 cases fall from 90% to 70%": [(0.9, 0.7)] * 30,
}


def run(cases, rng):
    """Whether it raises the alarm, and how many answers it buys for each case."""
    drawn = [[[rng.random() < share for _ in range(ANSWERS)] for share in case] for case in cases]

    def chance(answers):
        return chance_of_fall(
            (sum(was), ANSWERS, sum(now[:answers]), answers) for was, now in drawn
        )

    return (False, 1) if chance(1) > SUSPECT else (chance(ANSWERS) <= ALARM, ANSWERS)


def main(runs=2000):
    for name, cases in SETS.items():
        rng = random.Random(name)
        alarms, answers = map(sum, zip(*(run(cases, rng) for _ in range(runs)), strict=True))
        print(
            f"{name:<36}{alarms:>6,} alarms in {runs:,} runs, {answers / runs:.1f} answers a case"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
