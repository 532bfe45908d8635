"""Plays random sequences, and shrinks one that breaks a rule to a short story.

Each move is chosen among those that apply to the jobs as they then stand, and is written down, so
a sequence can be played again with any of its moves or steps left out.
"""

import faulthandler
from dataclasses import dataclass, replace
from random import Random

from tests.simulation.moves import MOVES, wind_down
from tests.simulation.record import Violation
from tests.simulation.stage import Stage
from tests.simulation.steps import random_plan

MOVES_A_SEQUENCE = 25
ALWAYS = ("enqueue", "run", "release", "resolve", "resume", "minutes_pass", "batch_ends", "send")
AGAIN = ("strike", "minutes_pass", "batch_ends", "outage")  # worth repeating at once
HUNG_SECONDS = 300


@dataclass(frozen=True)
class Played:
    plan: tuple
    moves: tuple
    story: list
    cells: set
    violation: Violation | None

    def __str__(self):
        lines = ["The pipeline:", *_outline(self.plan, "  "), *self.story, str(self.violation)]
        return "\n".join(lines)


def play_random(seed):
    """Each sequence favours some moves and lacks others, so that rare ones meet more often."""
    random = Random(seed)
    favour = {name: 1 if name in ALWAYS else random.choice((0, 1, 1, 3)) for name in MOVES}

    def moves(stage):
        yield "enqueue", *random.choice(MOVES["enqueue"].choices(stage))
        in_vain = set()  # the moves that have been played since a job last changed
        for _ in range(MOVES_A_SEQUENCE):
            weights = {name: MOVES[name].weight * favour[name] for name in MOVES if favour[name]}
            states = _states(stage)
            while weights:
                (name,) = random.choices(list(weights), list(weights.values()))
                del weights[name]
                if name not in in_vain and (choices := MOVES[name].choices(stage)):
                    yield name, *random.choice(choices)
                    in_vain = in_vain | {name} - set(AGAIN) if _states(stage) == states else set()
                    break

    return _play(random_plan(random), moves)


def play(plan, moves):
    """A move that does not apply is passed over."""
    return _play(
        plan, lambda stage: (move for move in moves if move[1:] in MOVES[move[0]].choices(stage))
    )


def _play(plan, moves_for):
    played, violation = [], None
    faulthandler.dump_traceback_later(HUNG_SECONDS, exit=True)
    with Stage(plan) as stage:
        try:
            for name, *arguments in moves_for(stage):
                played.append((name, *arguments))
                states = _states(stage)
                MOVES[name].play(stage, *arguments)
                stage.tick()
                stage.look()
                stage.story += [f"  -> {each}" for each in _states(stage) if each not in states]
                stage.raise_any_violation()
            wind_down(stage)
        except Violation as found:
            violation = found
    faulthandler.cancel_dump_traceback_later()
    return Played(plan, tuple(played), stage.story, stage.cells, violation)


def shrink(played):
    """The shortest sequence that can be found with the same kind of violation."""
    tried = set()
    while True:
        before = played
        for simplify in (_fewer_moves, _simpler_plans):
            at = 0
            while at < len(candidates := list(simplify(played))):
                if (candidate := candidates[at]) not in tried:
                    tried.add(candidate)
                    again = play(*candidate)
                    if again.violation and again.violation.kind == played.violation.kind:
                        played = again
                        continue
                at += 1
        if played is before:
            return played


def _fewer_moves(played):
    moves = played.moves
    for size in (8, 4, 2, 1):
        for start in reversed(range(0, len(moves), size)):
            yield played.plan, moves[:start] + moves[start + size :]
    for at, move in enumerate(moves):
        if move[0] in ("strike", "days_pass"):
            yield played.plan, (*moves[:at], ("run",), *moves[at + 1 :])
        elif move[-1] is True:
            yield played.plan, (*moves[:at], (*move[:-1], False), *moves[at + 1 :])


def _simpler_plans(played):
    return ((plan, played.moves) for plan in _simpler(played.plan))


def _simpler(steps):
    for at, step in reversed(list(enumerate(steps))):
        fewer = (tuple(each for each in step.options if each != one) for one in step.options)
        for instead in [
            (),
            *([step.body] if step.body else []),
            *([replace(step, body=body)] for body in _simpler(step.body)),
            *([replace(step, options=options)] for options in fewer),
        ]:
            yield (*steps[:at], *instead, *steps[at + 1 :])


def _states(stage):
    return [
        f"{key} is {job['status']}" + (f" ({job['reason']})" if job["reason"] else "")
        for key, job in stage.jobs.items()
    ]


def _outline(steps, indent):
    for step in steps:
        yield indent + step.name + (f" ({', '.join(step.options)})" if step.options else "")
        yield from _outline(step.body, f"{indent}  ")
