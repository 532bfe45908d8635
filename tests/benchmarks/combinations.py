"""Random pipelines under random mishaps and commands, held against the six rules.

    python -m tests.benchmarks.combinations [--minutes 30] [--seed 1] [--sequences N]

Each sequence has its own seed, counted up from the first. The first sequence with each kind of
violation is shrunk, and printed as a story. `--seed S --sequences 1` plays one again.
"""

import argparse
import math
import os
import sys
import time
from collections import Counter
from itertools import count

from csconsole.values.states import StepKind
from csconsole.values.step_rules import Action
from tests.simulation.sequences import play_random, shrink


def main(minutes, seed, sequences):
    for name in os.environ.keys() - {"HOME", "PATH", "PYTHONPATH"}:
        del os.environ[name]
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # With a terminal, a command may ask a question.
    began, played, moves = time.monotonic(), 0, 0
    cells, violations = set(), Counter()
    for each in count(seed):
        if played >= sequences or time.monotonic() - began > minutes * 60:
            break
        sequence = play_random(each)
        played, moves = played + 1, moves + len(sequence.moves)
        cells |= sequence.cells
        if violation := sequence.violation:
            print(f"Seed {each}: {violation}", flush=True)
            if not violations[violation.kind]:
                print(f"\n{shrink(sequence)}\n", flush=True)
            violations[violation.kind] += 1

    spent = (time.monotonic() - began) / 60
    print(f"{played:,} sequences of {moves:,} moves, from seed {seed}, in {spent:.1f} minutes")
    print(f"{violations.total():,} violations")
    for kind, times in violations.most_common():
        print(f"  {times:,} of {kind}")
    print_cells(cells)
    return bool(violations)


def print_cells(cells):
    reached = sum((action, kind) in cells for action in Action for kind in StepKind)
    print(f"{reached} of the table's {len(Action) * len(StepKind)} cells were reached (x):")
    print(" " * 12, *Action)
    for kind in StepKind:
        marks = ("-x"[(action, kind) in cells].center(len(action)) for action in Action)
        print(f"{kind:12}", *marks)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--sequences", type=int, default=math.inf)
    sys.exit(main(**vars(parser.parse_args())))
