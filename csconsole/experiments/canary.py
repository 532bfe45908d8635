"""Whether a model does worse on its golden set than it did under the same name. Pure values."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

from csconsole.config import Config
from csconsole.experiments.comparison import FAILED, PASSED, UNDECIDED, CaseResult
from csconsole.experiments.golden import Case, digest_of
from csconsole.judge.verdicts import JUDGE
from csconsole.text import count, excerpt
from csconsole.watch.sampling import chance_of_fall

# A case is asked so many times to learn what is usual, and to confirm a fall. With five on each
# side, one steady case that now always fails is proof enough.
ANSWERS = 5
# By the chance of so few passes: when one answer a case calls for more, and what is an alarm.
SUSPECT, ALARM = 0.25, 0.01
NAMED_CASES = 5
KEPT_CHARACTERS = 4000


@dataclass(frozen=True)
class Score:
    """One case's answers. Those that were undecided are not counted."""

    passed: int
    asked: int
    good: str | None = None  # an answer that passed
    bad: str | None = None  # an answer that failed
    why: str = ""  # the reasons for that one

    @classmethod
    def of(cls, results: Sequence[CaseResult]) -> "Score":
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
    baseline: dict[str, Score] = field(default_factory=dict)  # by `identity_of` a case
    compared: list[Change] = field(default_factory=list)
    learned: int = 0  # how many cases joined the baseline in this run
    undecided: str | None = None  # why some answers are missing

    @property
    def chance(self) -> float:
        return chance_of(self.compared)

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


def chance_of(changes: Sequence[Change]) -> float:
    return chance_of_fall(
        (c.usual.passed, c.usual.asked, c.now.passed, c.now.asked) for c in changes
    )


def identity_of(config: Config, role: str, case: Case) -> str:
    """It changes with whatever the operator may change, so that an edit is never a fall."""
    roles = (role, JUDGE) if case.rubrics else (role,)
    models = [(config.models[each], config.effort_for(each)) for each in roles]
    files = [file.sha256 for file in case.files]
    about = json.dumps([digest_of([case.written]), case.json_schema, files, models])
    return hashlib.sha256(about.encode()).hexdigest()[:16]


def why_undecided(results: Sequence[CaseResult]) -> str | None:
    if not (missing := [each for each in results if each.state == UNDECIDED]):
        return None
    return f"{len(missing):,} of {count(len(results), 'answer')} could not be judged. " + " ".join(
        missing[0].reasons
    )
