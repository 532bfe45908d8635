"""A seeded part of the benchmark `combinations`.

The simulation changes its process's clock and watches all its threads, so it gets its own process.
"""

import subprocess
import sys

import pytest

from csconsole.values.states import StepKind
from tests.simulation.steps import KINDS
from tests.support.checkout import ROOT

# PostgreSQL has a clock of its own, which the simulation cannot move.
pytestmark = [
    pytest.mark.sqlite_only,
    pytest.mark.skipif(sys.platform != "linux", reason="it reads the states of threads in /proc"),
]

SEQUENCES = 15
A_FIND_THAT_LIES = """
from tests.simulation.record import Record
from tests.simulation.sequences import play, shrink
from tests.simulation.steps import Step

Record.do_find = lambda record, contact: None
plan = Step("ask", "ask1"), Step("once", "once2", ("find",))
lost = "strike", "A", "once2", "act", "lost", ""
print(shrink(play(plan, [("enqueue", "A", "rye", False), ("edit_prompt",), lost])))
"""


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("seed", range(1, 1 + 3 * SEQUENCES, SEQUENCES))
def test_no_sequence_breaks_a_rule(seed):
    ran = python("-m", "tests.benchmarks.combinations", "--seed", seed, "--sequences", SEQUENCES)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    assert ran.stdout.startswith(f"{SEQUENCES} sequences")


def test_a_broken_rule_is_noticed_and_shrunk():
    ran = python("-c", A_FIND_THAT_LIES)
    assert ran.stdout.endswith("Rule 1: an action happened twice. A's act in once2\n"), ran.stderr
    assert "ask1" not in ran.stdout
    assert "prompt" not in ran.stdout


def test_pipelines_are_made_of_every_kind_of_step():
    assert set(StepKind) - set(KINDS) == {StepKind.ITEM, StepKind.CORRECTION}
