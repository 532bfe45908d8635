"""Canaries: a role's golden set asked afresh, and held to what the same model did before."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from csconsole.errors import BadInput, Refused
from csconsole.experiments import canary
from csconsole.experiments.canary import ANSWERS, SUSPECT, Canary, Change, Score
from csconsole.experiments.comparing import ComparisonSpec
from csconsole.experiments.comparison import UNDECIDED, CaseResult
from csconsole.experiments.golden import Case
from csconsole.store import conditions
from csconsole.store.sql import Sql
from csconsole.store.watch import canaries
from csconsole.store.watch.canaries import FALLEN, INCOMPLETE
from csconsole.workspace.models import Models
from csconsole.workspace.resources import Resources


@dataclass(frozen=True)
class CanaryPlan:
    spec: ComparisonSpec
    last: Canary | None
    stamp: str
    most: int  # if every case is asked `ANSWERS` times


class Canaries:
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._models = Models(resources)

    def roles(self) -> list[str]:
        return [name for name, role in self._resources.config.roles.items() if role.canary_cron]

    def last(self, role: str) -> Canary | None:
        """The last run on the role's present model."""
        stored = self._resources.store.peek(canaries.last, role)
        found = Canary.from_json(stored) if stored else None
        return found if found and found.model == self._resources.config.models.get(role) else None

    def plan(self, role: str) -> CanaryPlan:
        self.require(role)
        spec, last = self._models.own_spec(role), self.last(role)
        # A run that was cut short finds its replies again on that day. No other run does.
        number = self._resources.store.peek(canaries.runs, role)
        stamp = f"{role} {spec.config.day_of(time.time())} {number}"
        answers = _draws(spec.cases, range(ANSWERS), stamp)
        return CanaryPlan(spec, last, stamp, self._models.most_for(replace(spec, cases=answers)))

    def run(
        self, plan: CanaryPlan, on_progress: Callable[[int, int], None], stop: threading.Event
    ) -> Canary:
        """Raises Refused, and changes no alarm, if no answer at all could be judged."""
        spec, last, stamp = plan.spec, plan.last, plan.stamp
        keys = {case.name: canary.identity_of(spec.config, spec.role, case) for case in spec.cases}
        baseline = last.baseline if last else {}
        usual = {name: baseline[key] for name, key in keys.items() if key in baseline}
        known = [case for case in spec.cases if case.name in usual]
        new = [case for case in spec.cases if case.name not in usual]
        results: dict[str, list[CaseResult]] = defaultdict(list)
        spent = 0

        def ask(cases: list[Case]) -> list[Change]:
            nonlocal spent
            found, cost = self._models.results(replace(spec, cases=cases), on_progress, stop)
            spent += cost
            for case, result in zip(cases, found, strict=True):
                results[case.name].append(result)
            changes = (Change(name, was, Score.of(results[name])) for name, was in usual.items())
            return [change for change in changes if change.now.asked]

        compared = ask(_draws(known, range(1), stamp) + _draws(new, range(ANSWERS), stamp))
        if compared and (canary.chance_of(compared) <= SUSPECT or (last and last.has_fallen)):
            compared = ask(_draws(known, range(1, ANSWERS), stamp))
        every = [result for each in results.values() for result in each]
        undecided = canary.why_undecided(every)
        if all(result.state == UNDECIDED for result in every):
            raise Refused(undecided)
        scores = {case.name: Score.of(results[case.name]) for case in new}
        learned = {name: score for name, score in scores.items() if score.asked == ANSWERS}
        baseline = {keys[name]: score for name, score in (usual | learned).items()}
        about = (spec.role, spec.current, time.time(), spent)
        done = Canary(*about, baseline, compared, len(learned), undecided)
        self._resources.write(_keep, done)
        return done

    def new_normal(self, role: str) -> str:
        """Forget the baseline, and end its alarm. Says what it did."""
        self.require(role)
        message = f"The next canary of the {role} sets its baseline afresh."

        def forget(sql: Sql) -> None:
            canaries.forget(sql, time.time(), role, message)
            canaries.log(sql, time.time(), message, by_operator=True)

        self._resources.write(forget)
        return message

    def require(self, role: str) -> None:
        self._resources.config.model_for(role)
        if role not in self.roles():
            raise BadInput(f"The {role} has no canary. Add canary_cron under [roles.{role}].")


def _draws(cases: list[Case], numbers: range, stamp: str) -> list[Case]:
    return [replace(case, draw=f"{stamp} {number}") for number in numbers for case in cases]


def _keep(sql: Sql, done: Canary) -> None:
    role, now = done.role, done.at
    canaries.keep(sql, role, done.to_json())
    canaries.log(sql, now, done.conclusion)
    if done.has_fallen:
        conditions.report(sql, now, FALLEN + role, done.conclusion, alarm=True)
    elif not done.undecided:  # The missing answers may be the very ones that fell.
        conditions.clear(sql, now, FALLEN + role, f"The {role}'s canary has found no fall.")
    if done.undecided:
        said = f"In the {role}'s canary, {done.undecided}"
        conditions.report(sql, now, INCOMPLETE + role, said, alarm=False)
    else:
        conditions.clear(sql, now, INCOMPLETE + role, f"The {role}'s canary has run in full.")
