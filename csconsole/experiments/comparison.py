"""Two models' results on one golden set, and whether the candidate may take over. Pure values."""

import json
from dataclasses import asdict, dataclass
from statistics import median

from csconsole.judge.verdicts import JUDGE
from csconsole.text import count

PASSED = "passed"
FAILED = "failed"
# An outage, a silent judge or a broken check says nothing about the model.
UNDECIDED = "undecided"


@dataclass(frozen=True)
class CaseResult:
    """One model on one case. Cost and seconds are those of its own calls, not the judge's."""

    state: str
    reasons: list[str]
    output: str | None = None
    cost: int = 0
    seconds: float | None = None
    lenient: bool = False  # as a judge, it passed what should fail


@dataclass(frozen=True)
class Side:
    model: str
    outcomes: list[CaseResult]
    gone: bool = False  # it can no longer be called at all

    @property
    def passed(self) -> int:
        return sum(outcome.state == PASSED for outcome in self.outcomes)

    @property
    def undecided(self) -> int:
        return sum(outcome.state == UNDECIDED for outcome in self.outcomes)

    @property
    def failed(self) -> int:
        return len(self.outcomes) - self.passed - self.undecided

    @property
    def lenient(self) -> int:
        return sum(outcome.lenient for outcome in self.outcomes)

    @property
    def pass_rate(self) -> float | None:
        """Of the cases that were decided."""
        decided = self.passed + self.failed
        return self.passed / decided if decided else None

    @property
    def cost(self) -> int:
        return sum(outcome.cost for outcome in self.outcomes)

    @property
    def seconds(self) -> float | None:
        """The median time of an answer."""
        times = [each.seconds for each in self.outcomes if each.seconds is not None]
        return median(times) if times else None


@dataclass(frozen=True)
class Difference:
    case: str
    current: CaseResult
    candidate: CaseResult


@dataclass(frozen=True)
class Comparison:
    role: str
    cases: list[str]
    current: Side
    candidate: Side
    digest: str  # of the golden set as it was
    spent: int  # by this run, the judge included
    at: float

    @property
    def differences(self) -> list[Difference]:
        """The cases that came out differently, or were not decided. The candidate's losses lead."""
        rows = map(Difference, self.cases, self.current.outcomes, self.candidate.outcomes)
        if self.current.gone:
            return [row for row in rows if row.candidate.state != PASSED]
        differing = [
            row
            for row in rows
            if row.current.state != row.candidate.state or row.current.state == UNDECIDED
        ]
        return sorted(differing, key=lambda row: row.candidate.state == PASSED)

    @property
    def verdict(self) -> str:
        """better, equal, worse, or undecided. An undecided case never helps the candidate."""
        old, new = self.current, self.candidate
        if old.gone:
            # Any answer is better than none, even with no verdict: the judge may be the gone model.
            answered = any(outcome.output is not None for outcome in new.outcomes)
            return "better" if answered else "undecided"
        if new.passed + new.undecided < old.passed or new.lenient > old.lenient + old.undecided:
            return "worse"
        lead = new.passed - old.passed - old.undecided
        maybe_lenient = new.undecided if self.role == JUDGE else 0
        if lead < 0 or new.lenient + maybe_lenient > old.lenient:
            return "undecided"
        return "better" if lead else "equal"

    @property
    def allows_swap(self) -> bool:
        return self.verdict in ("better", "equal")

    @property
    def conclusion(self) -> str:
        old, new = self.current, self.candidate
        score = f"{new.model} passes {new.passed} of {count(len(self.cases), 'case')}"
        if old.gone:
            said = f"{score}, and {old.model} can no longer be called."
        else:
            said = f"{score}, and {old.model} passes {old.passed}."
            if new.lenient > old.lenient:
                bad = count(new.lenient, "bad output")
                said += f" It lets {bad} through, and {old.model} {old.lenient}."
        missing = new.undecided + (0 if old.gone else old.undecided)
        if missing:
            said += f" {count(missing, 'result')} {'is' if missing == 1 else 'are'} missing"
            said += ", so it is still open." if self.verdict == "undecided" else "."
        return said

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Comparison":
        stored = json.loads(text)
        for name in ("current", "candidate"):
            outcomes = [CaseResult(**outcome) for outcome in stored[name]["outcomes"]]
            stored[name] = Side(**stored[name] | {"outcomes": outcomes})
        return cls(**stored)
