"""Golden sets, and simulated models that pass the cases that a test chooses."""

import json

import tomlkit

from csconsole.demo.simulator import Answer, Fault
from csconsole.experiments import golden_sets, new_cases

RUBRIC = {"check": "rubric", "criteria": ["Is kind"]}


class Swapping:
    """The steps of `golden` and `swap`, put together as those commands do."""

    def __init__(self, workspace):
        self._workspace, swaps = workspace, workspace.swaps
        self.plan, self.comparisons, self.has_passed = (
            swaps.plan,
            swaps.comparisons,
            swaps.has_passed,
        )
        self.undo, self.history, self.last = swaps.undo, swaps.history, swaps.last

    def add_case(self, *arguments):
        return new_cases.add_case(self._workspace.resources, *arguments)

    def cases(self, role):
        return golden_sets.cases_of(self._workspace.resources, role)

    def compare(self, role, model, *arguments, **more):
        return self._workspace.hosting.experiment(self.plan(role, model), *arguments, **more)

    def swap(self, role, model, comparison=None, force=False):
        if not (comparison or force):
            comparison = self._workspace.hosting.experiment(self.plan(role, model, or_jobs=True))
        return self._workspace.swaps.swap(role, model, comparison, force)


def write_cases(sandbox, cases, role="writer"):
    file = sandbox.folder / "golden" / f"{role}.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(tomlkit.dumps({"case": cases}))
    return file


def lettered(letters, *more_checks):
    """A case for each letter, which is also its prompt. An answer passes by saying "right"."""
    checks = [{"check": "contains", "text": "right"}, *more_checks]
    return [{"name": each, "prompt": each, "max_tokens": 100, "checks": checks} for each in letters]


def knowing(**letters):
    """`knowing(small="ab", large="abc")`: the cases that each model gets right. All are kind."""

    def respond(asked):
        if asked.schema:
            return finding("pass")
        return f"{asked.model} is {'right' if asked.prompt in letters[asked.model] else 'wrong'}."

    return respond


def failing(respond, fault: Fault | Answer, when):
    return lambda asked: fault if when(asked) else respond(asked)


def finding(verdict):
    return json.dumps({"criterion_1": {"reason": "So it reads.", "verdict": verdict}})


def billed(simulator):
    """The provider's own total, in nano-dollars, at the Sandbox's prices."""
    return sum(
        (entry.input_tokens * 1000 + entry.output_tokens * 5000) * (1 + (entry.model == "large"))
        for entry in simulator.ledger
        if entry.billed
    )
