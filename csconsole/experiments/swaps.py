"""`golden run` and `swap`: a role's model beside a candidate, and the change that this allows."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from csconsole.config import Config, editing
from csconsole.engine.services import retirements
from csconsole.errors import BadInput, NeedsForce, Refused
from csconsole.experiments import golden_sets, trials
from csconsole.experiments.asking import Asking, Questions, require_judge
from csconsole.experiments.comparison import UNDECIDED, Comparison, Result, Side
from csconsole.experiments.golden_sets import ADD_CASES, Case
from csconsole.experiments.running import Host, Plan, Run, Stopped, enter_folder, valid_config
from csconsole.judge.verdicts import JUDGE
from csconsole.llm.prices import known_price, price_for
from csconsole.store import experiment_records as records
from csconsole.store.operator.details import JobDetail, JobRow, build, read_detail
from csconsole.store.sql import Row, Sql
from csconsole.text import count
from csconsole.values.states import StepKind

# For a role with no golden set, so many jobs of each pipeline are read to find the usual number.
READ_JOBS = 3 * trials.USUAL_JOBS


@dataclass(frozen=True)
class Swap:
    id: int
    at: float
    role: str
    old: str
    new: str
    forced: bool
    evidence: str
    undone_at: float | None


class Swaps:
    def __init__(self, host: Host) -> None:
        self._host = host

    def plan(self, role: str, model: str, or_jobs: bool = False) -> Plan[Comparison]:
        """A comparison on the role's golden set. With `or_jobs`, recent jobs can stand in for one.

        Raises BadInput for a wrong role, model or file, and NeedsForce if there is nothing to
        compare on.
        """
        host, config = self._host, valid_config(self._host)
        _require_change(config, role, model)
        enter_folder(host)
        file = golden_sets.file_of(config, role)
        every, digest = golden_sets.cases_of(host, role), _digest(config, role)
        # Two models would tie on whatever a lost check was there to catch.
        cases = [case for case in every if not case.written.lost_checks]
        lost = len(every) - len(cases)
        notes = [f"Left out, for having lost_checks: {count(lost, 'case')}."] if lost else []
        if cases:
            return _on_cases(host, Questions(config, role), model, cases, digest, notes)
        lack = f"The {role} has no golden set: {file} holds no case"
        lack += " that has kept its checks." if lost else "."
        if not or_jobs or role == JUDGE:  # A judge that passes anything would win on jobs.
            raise NeedsForce(lack, ADD_CASES)
        if not (jobs := _checked_jobs(host, role, config.models[role])):
            raise NeedsForce(f"{lack} No recent job has checked an answer of its model.", ADD_CASES)
        host.require_writable()
        about = f"{config.models[role]} with {model} on {count(len(jobs), 'recent job')}"
        try:
            rerun = trials.plan_rerun(host, jobs, "Compare", about, {role: model})
        except Refused as no_room:
            raise NeedsForce(f"{lack} {no_room}", "Then run it again") from None
        notes.append(f"The {role} has no golden set, so these jobs run again as dry runs.")
        work = partial(_on_jobs, rerun, role, config.models[role], digest)
        return replace(rerun, work=work, notes=notes)

    def comparisons(self, role: str | None = None, limit: int = 10) -> list[Comparison]:
        """Newest first."""
        bodies = self._host.store.peek(records.comparisons, role, limit)
        return [Comparison.from_json(body) for body in bodies]

    def has_passed(self, role: str, model: str) -> bool:
        """Whether it has passed all of the role's golden cases, or as many as the role's model."""
        return any(
            side.model == model
            and side.passed > 0
            and (side.passed == len(each.cases) or (side is each.candidate and each.allows_swap))
            for each in self.comparisons(role, records.KEPT_COMPARISONS)
            for side in (each.current, each.candidate)
            if each.unit == "case"
        )

    def swap(
        self, role: str, model: str, comparison: Comparison | None, force: bool = False
    ) -> Swap:
        """Change the role's line. Unless it is forced, the comparison has to allow that."""
        _require_change(valid_config(self._host), role, model)

        def change(sql: Sql, edit: Callable[[str, str], str]) -> Row:
            config = valid_config(self._host)
            _require_change(config, role, model)
            if not force:
                _require_proof(config, role, model, comparison)
            forced = force and not (comparison and comparison.allows_swap)
            evidence = comparison.conclusion if comparison else "They were not compared."
            literal = edit(role, editing.toml_string(model))
            old = config.models[role]
            return records.add_swap(sql, time.time(), role, old, model, literal, forced, evidence)

        return self._edit(change)

    def undo(self, seen: Swap | None = None) -> Swap:
        """Take back the last swap that is still in force, which must be `seen` if that is given."""

        def change(sql: Sql, edit: Callable[[str, str], str]) -> Row:
            config, last = valid_config(self._host), records.last_swap_in_force(sql)
            if last is None:
                raise Refused("There is no swap to undo.")
            role, old, new = last["role"], last["old"], last["new"]
            if seen and seen.id != last["id"]:
                raise Refused(f"The last swap is now that of {role} to {new}. Look again.")
            if config.models.get(role) != new:
                raise Refused(
                    f"The last swap took {role} from {old} to {new}, but that line has been "
                    "edited since, so it stays as it is."
                )
            price_for(config, old)
            edit(role, last["old_literal"])
            return records.undo_swap(sql, time.time(), last["id"])

        return self._edit(change)

    def history(self, limit: int = 20) -> list[Swap]:
        """Newest first, the undone ones too."""
        return [build(Swap, row) for row in self._host.store.peek(records.swaps, limit)]

    def last(self) -> Swap | None:
        """The one that `undo` would take back."""
        row = self._host.store.peek(records.last_swap_in_force)
        return build(Swap, row) if row else None

    def _edit(self, change: Callable[[Sql, Callable[[str, str], str]], Row]) -> Swap:
        """The line and its record change together, under the database's write lock."""
        path = self._host.config.path
        replaced: dict[str, str] = {}

        def edit(role: str, literal: str) -> str:
            replaced[role] = editing.set_model(path, role, literal)
            valid_config(self._host)
            return replaced[role]

        try:
            return build(Swap, self._host.write(change, edit))
        except Exception:
            for role, literal in replaced.items():
                editing.set_model(path, role, literal)
            raise


def _on_cases(
    host: Host,
    questions: Questions,
    candidate: str,
    cases: list[Case],
    digest: str,
    notes: list[str],
) -> Plan[Comparison]:
    config, role = questions.config, questions.role
    current = config.models[role]
    has_price = bool(known_price(config, current))
    require_judge(config, cases)
    if {case.written.verdict for case in cases} - {None} == {"pass"}:
        notes.append('No case has verdict = "fail", so a judge that passes anything will do.')
    if not has_price:
        notes.append(f"{current} has no price, so it cannot be called.")

    def work(run: Run) -> Comparison:
        # Asked first, so that loading the SDK is no part of either model's latency.
        is_retired = _is_retired(run.host, current)
        asking = Asking(run, questions, required=candidate)
        if not has_price:
            asking.gone[current] = "No price is known for it."
        # The candidate goes first, so that a mistyped name costs nothing.
        new, old = asking.results(cases, [candidate, current])
        # One stray 404 does not make a model gone, and stored answers would hide that it is.
        gone = current not in asking.answered and (current in asking.gone or is_retired)
        sides = Side(current, old, gone), Side(candidate, new)
        names = [case.name for case in cases]
        comparison = Comparison(role, names, *sides, digest, run.spent, time.time())
        run.runtime.store.persist(records.add_comparison, role, comparison.to_json())
        return comparison

    costs = questions.costs(host, cases, [candidate, current] if has_price else [candidate])
    about = f"{current} with {candidate} on {count(len(cases), 'case')}"
    size, most = len(cases), sum(costs)
    return Plan("Compare", about, size, "case", most, work, is_paid_for=not costs, notes=notes)


def _on_jobs(rerun: Plan[Comparison], role: str, current: str, digest: str, run: Run) -> Comparison:
    is_retired = _is_retired(run.host, current)
    tried = rerun.work(run)
    if run.is_stopping:
        raise Stopped

    def as_swap(kept: Callable[[Result], Result], cases: list[str]) -> Comparison:
        old = Side(current, [*map(kept, tried.current.outcomes)], is_retired)
        new = Side(rerun.models[role], [*map(kept, tried.candidate.outcomes)])
        return replace(tried, role=role, cases=cases, current=old, candidate=new, digest=digest)

    # What is stored would outlive the pruning of these jobs, so it holds none of their text.
    names = [f"job {result.job_id}" for result in tried.current.outcomes]
    bare = as_swap(lambda result: replace(result, reasons=[], steps={}), names)
    run.runtime.store.persist(records.add_comparison, role, bare.to_json())
    return as_swap(lambda result: result, tried.cases)


def _checked_jobs(host: Host, role: str, model: str) -> list[JobRow]:
    """The last jobs of each pipeline that show how the model does in this role, oldest first."""
    read, taken, jobs = Counter[str](), Counter[str](), list[JobRow]()
    for job_id, pipeline in host.store.read(records.jobs_answered_by, role, model):
        read[pipeline] += 1
        if read[pipeline] > READ_JOBS or taken[pipeline] == trials.USUAL_JOBS:
            continue
        if _is_evidence(detail := host.store.read(read_detail, job_id), role, model):
            taken[pipeline] += 1
            jobs.append(detail.job)
    return jobs[::-1]


def _is_evidence(job: JobDetail, role: str, model: str) -> bool:
    """Any model passes a step that has no checks, and any choice passes a route."""
    routes = {step.path for step in job.steps if step.kind == StepKind.ROUTE}
    own = [each for each in job.attempts if each.role == role and each.path not in routes]
    return (
        any((attempt.request or {}).get("checks") for attempt in own)
        and all(attempt.model == model for attempt in own)
        and trials.result_of(job).state != UNDECIDED
    )


def _is_retired(host: Host, model: str) -> bool:
    return retirements.is_retired(host.store, host.providers, host.config, model)


def _digest(config: Config, role: str) -> str:
    return golden_sets.digest_of(golden_sets.read_written(golden_sets.file_of(config, role)))


def _require_change(config: Config, role: str, model: str) -> None:
    if config.model_for(role) == model:
        raise BadInput(f"The {role}'s model is {model} already. Name another.")
    price_for(config, model)


def _require_proof(config: Config, role: str, model: str, comparison: Comparison | None) -> None:
    if comparison is None:
        raise NeedsForce("Not swapped: the two were not compared.", "Compare them")
    compared = (comparison.role, comparison.current.model, comparison.candidate.model)
    if (*compared, comparison.digest) != (role, config.models[role], model, _digest(config, role)):
        raise Refused(f"The {role}'s model or golden set has changed meanwhile. Compare again.")
    if comparison.verdict == "worse":
        raise NeedsForce(f"Not swapped: {comparison.conclusion}", "Keep the model")
    if not comparison.allows_swap:
        raise NeedsForce(f"Not swapped: {comparison.conclusion}", "Run it again")
