"""Canaries: a role's golden set asked afresh, and held to what the same model did before."""

import hashlib
import inspect
import json
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial

from csconsole.config import Config
from csconsole.errors import BadInput, Refused
from csconsole.experiments.asking import Asking, Questions, require_judge
from csconsole.experiments.comparison import FAILED, PASSED, UNDECIDED, Result
from csconsole.experiments.golden_sets import ADD_CASES, Case, cases_of, file_of
from csconsole.experiments.running import Host, Plan, Run, enter_folder, valid_config
from csconsole.judge.verdicts import JUDGE
from csconsole.llm.prices import price_for
from csconsole.store import conditions
from csconsole.store import experiment_records as records
from csconsole.store.experiment_records import FALLEN, INCOMPLETE
from csconsole.store.sql import Sql
from csconsole.text import count, excerpt
from csconsole.watch.sampling import chance_of_fall

# A case is asked so many times to learn what is usual, and to confirm a fall. With five on each
# side, one steady case that now always fails is proof enough.
ANSWERS = 5
# By the chance of so few passes: when one answer a case calls for more, and what is an alarm.
SUSPECT, ALARM = 0.25, 0.01
NAMED_CASES = 5
KEPT_CHARACTERS = 4000
# The keys of a case that its baseline depends on, and those that only some cases have.
_IDENTIFYING = (
    *("name", "prompt", "system", "max_tokens", "answer_schema"),
    *("choices", "output", "verdict", "checks"),
)
_MATERIAL = ("files", "tools", "max_turns", "tool_results")


@dataclass(frozen=True)
class Score:
    """One case's answers. Those that were undecided are not counted."""

    passed: int
    asked: int
    good: str | None = None  # an answer that passed
    bad: str | None = None  # an answer that failed
    why: str = ""  # the reasons for that one

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Score":
        good, bad = (
            [each for each in results if each.state == state] for state in (PASSED, FAILED)
        )
        texts = [(each[0].output or "")[:KEPT_CHARACTERS] if each else None for each in (good, bad)]
        why = " ".join(bad[0].reasons) if bad else ""
        return cls(len(good), len(good) + len(bad), texts[0], texts[1], why)

    def __str__(self) -> str:
        return f"{self.passed} of {self.asked}"


@dataclass(frozen=True)
class Change:
    case: str
    usual: Score
    now: Score

    @property
    def fall(self) -> float:
        return self.usual.passed / self.usual.asked - self.now.passed / self.now.asked


@dataclass(frozen=True)
class Canary:
    """A role's last run, with the baseline that the next is held to."""

    role: str
    model: str
    at: float
    spent: int = 0
    baseline: dict[str, Score] = field(default_factory=dict)  # by `_identity_of` a case
    compared: list[Change] = field(default_factory=list)
    learned: int = 0  # how many cases joined the baseline in this run
    undecided: str | None = None  # why some answers are missing

    @property
    def chance(self) -> float:
        return _chance_of(self.compared)

    @property
    def has_fallen(self) -> bool:
        return self.chance <= ALARM

    @property
    def differences(self) -> list[Change]:
        """The cases that do worse, the worst first."""
        return sorted((each for each in self.compared if each.fall > 0), key=lambda c: -c.fall)

    @property
    def conclusion(self) -> str:
        whose = f"The {self.role}'s model, {self.model},"
        if not self.compared:
            return f"{whose} has set its baseline on {count(self.learned, 'case')}."
        now, usual = (
            sum(score.passed / score.asked for score in scores) / len(self.compared)
            for scores in zip(*((each.now, each.usual) for each in self.compared), strict=True)
        )
        said = f"{whose} passes {now:.0%} on {count(len(self.compared), 'golden case')}"
        said += f", and used to pass {usual:.0%}."
        if not self.has_fallen:
            return f"{said} That is no fall beyond its usual scatter."
        worse = self.differences
        named = ", ".join(f'"{excerpt(each.case, 50)}"' for each in worse[:NAMED_CASES])
        more = f" and {len(worse) - NAMED_CASES} more" if worse[NAMED_CASES:] else ""
        return f"{said} It does worse on {named}{more}."

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Canary":
        stored = json.loads(text)
        baseline = {key: Score(**score) for key, score in stored["baseline"].items()}
        compared = [
            Change(each["case"], Score(**each["usual"]), Score(**each["now"]))
            for each in stored["compared"]
        ]
        return cls(**stored | {"baseline": baseline, "compared": compared})


class Canaries:
    def __init__(self, host: Host) -> None:
        self._host = host

    def roles(self) -> list[str]:
        return [name for name, role in self._host.config.roles.items() if role.canary_cron]

    def last(self, role: str) -> Canary | None:
        """The last run on the role's present model."""
        stored = self._host.store.peek(records.last_canary, role)
        found = Canary.from_json(stored) if stored else None
        return found if found and found.model == self._host.config.models.get(role) else None

    def plan(self, role: str) -> Plan[Canary]:
        """Its run raises Refused, and changes no alarm, if no answer at all could be judged."""
        self.require(role)
        host, config = self._host, valid_config(self._host)
        model, questions = config.models[role], Questions(config, role)
        price_for(config, model)
        enter_folder(host)
        if not (cases := cases_of(host, role)):
            lack = f"The {role} has no golden set: {file_of(config, role)} holds no case."
            raise Refused(f"{lack}\n{ADD_CASES}.")
        require_judge(config, cases)
        # A run that was cut short finds its replies again on that day. No other run does.
        stamp = f"{role} {config.day_of(time.time())} {host.store.peek(records.canary_runs, role)}"
        most = sum(questions.costs(host, _draws(cases, range(ANSWERS), stamp), [model]))
        about = f"{model} {count(len(cases), 'case')}, each up to {ANSWERS} times"
        work = partial(_ask, questions, cases, stamp, self.last(role))
        return Plan("Ask", about, len(cases), "answer", most, work)

    def new_normal(self, role: str) -> str:
        """Forget the baseline, and end its alarm. Says what it did."""
        self.require(role)
        message = f"The next canary of the {role} sets its baseline afresh."

        def forget(sql: Sql) -> None:
            records.forget_canary(sql, time.time(), role, message)
            records.log_canary(sql, time.time(), message, by_operator=True)

        self._host.write(forget)
        return message

    def require(self, role: str) -> None:
        self._host.config.model_for(role)
        if role not in self.roles():
            raise BadInput(f"The {role} has no canary. Add canary_cron under [roles.{role}].")


def _ask(
    questions: Questions, cases: list[Case], stamp: str, last: Canary | None, run: Run
) -> Canary:
    config, role = questions.config, questions.role
    model = config.models[role]
    keys = {case.name: _identity_of(config, role, case) for case in cases}
    baseline = last.baseline if last else {}
    usual = {name: baseline[key] for name, key in keys.items() if key in baseline}
    known = [case for case in cases if case.name in usual]
    new = [case for case in cases if case.name not in usual]
    asking = Asking(run, questions, required=model)
    results: dict[str, list[Result]] = defaultdict(list)

    def ask(draws: list[Case]) -> list[Change]:
        for case, result in zip(draws, asking.results(draws, [model])[0], strict=True):
            results[case.name].append(result)
        changes = (Change(name, was, Score.of(results[name])) for name, was in usual.items())
        return [change for change in changes if change.now.asked]

    compared = ask(_draws(known, range(1), stamp) + _draws(new, range(ANSWERS), stamp))
    if compared and (_chance_of(compared) <= SUSPECT or (last and last.has_fallen)):
        compared = ask(_draws(known, range(1, ANSWERS), stamp))
    every = [result for each in results.values() for result in each]
    undecided = _why_undecided(every)
    if all(result.state == UNDECIDED for result in every):
        raise Refused(undecided)
    scores = {case.name: Score.of(results[case.name]) for case in new}
    learned = {name: score for name, score in scores.items() if score.asked == ANSWERS}
    baseline = {keys[name]: score for name, score in (usual | learned).items()}
    done = Canary(role, model, time.time(), run.spent, baseline, compared, len(learned), undecided)
    run.host.write(_keep, done)
    return done


def _draws(cases: list[Case], numbers: range, stamp: str) -> list[Case]:
    return [replace(case, draw=f"{stamp} {number}") for number in numbers for case in cases]


def _keep(sql: Sql, done: Canary) -> None:
    role, now = done.role, done.at
    records.keep_canary(sql, role, done.to_json())
    records.log_canary(sql, now, done.conclusion)
    if done.has_fallen:
        conditions.report(sql, now, FALLEN + role, done.conclusion, alarm=True)
    elif not done.undecided:  # The missing answers may be the very ones that fell.
        conditions.clear(sql, now, FALLEN + role, f"The {role}'s canary has found no fall.")
    if done.undecided:
        said = f"In the {role}'s canary, {done.undecided}"
        conditions.report(sql, now, INCOMPLETE + role, said, alarm=False)
    else:
        conditions.clear(sql, now, INCOMPLETE + role, f"The {role}'s canary has run in full.")


def _chance_of(changes: Sequence[Change]) -> float:
    return chance_of_fall(
        (c.usual.passed, c.usual.asked, c.now.passed, c.now.asked) for c in changes
    )


def _identity_of(config: Config, role: str, case: Case) -> str:
    """It changes with whatever the operator may change, so that an edit is never a fall.

    Baselines are stored under it, so a change to how it is made makes every canary start afresh.
    """
    written = case.written
    asked = {key: getattr(written, key) for key in _IDENTIFYING}
    given = {key: value for key in _MATERIAL if (value := getattr(written, key))}
    if own := [source for check in case.checks if (source := _source_of(check))]:
        given["own checks"] = own
    text = hashlib.sha256(repr([asked | given]).encode()).hexdigest()
    roles = (role, JUDGE) if case.rubrics else (role,)
    models = [(config.models[each], config.effort_for(each)) for each in roles]
    about = json.dumps([text, case.json_schema, [file.sha256 for file in case.files], models])
    return hashlib.sha256(about.encode()).hexdigest()[:16]


def _why_undecided(results: Sequence[Result]) -> str | None:
    if not (missing := [each for each in results if each.state == UNDECIDED]):
        return None
    why = " ".join(missing[0].reasons)
    return f"{len(missing):,} of {count(len(results), 'answer')} could not be judged. {why}"


def _source_of(check: object) -> str | None:
    """That of a function of the user's own."""
    function = getattr(check, "func", check)
    with suppress(OSError):
        return inspect.getsource(function) if inspect.isfunction(function) else None
    return None
