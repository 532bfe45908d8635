"""Two sides' results on the same cases or jobs, and what follows from them. Pure values."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from statistics import median

from csconsole.judge.verdicts import JUDGE
from csconsole.text import count
from csconsole.watch.sampling import interval, sign_test

# A difference counts if chance would give it less often than this.
CHANCE = 0.05
# With no difference found, a sample is too small while it could still hide one of this size.
SMALL_CHANGE = 0.1


class State(StrEnum):
    """How a case or a job came out. A stored result holds the plain text, so compare with `==`."""

    FAILED = "failed"
    RETRIED = "passed on a retry"  # Only a job has more than one attempt.
    PASSED = "passed"
    # A cap, an outage, a silent judge or an exception says nothing about a model or a prompt.
    UNDECIDED = "undecided"


FAILED, RETRIED, PASSED, UNDECIDED = State
_WORST_FIRST = (FAILED, RETRIED, PASSED)


@dataclass(frozen=True)
class Result:
    """What one side made of one case or job."""

    state: State
    reasons: list[str]
    output: str | None = None  # of a case
    cost: int = 0  # A case's leaves out the judge's calls, and a job's has them.
    seconds: float | None = None  # of the calls, without the judge's
    lenient: bool = False  # As a judge, it passed what should fail.
    job_id: int | None = None
    steps: dict[str, str] = field(default_factory=dict)  # what each model step of a job gave
    words: int = 0  # in those steps' answers


@dataclass(frozen=True)
class Side:
    model: str
    outcomes: list[Result]
    gone: bool = False  # It can no longer be called at all.

    def tally(self, *states: State) -> int:
        return sum(outcome.state in states for outcome in self.outcomes)

    @property
    def passed(self) -> int:
        """At the first attempt."""
        return self.tally(PASSED)

    @property
    def passed_in_the_end(self) -> int:
        return self.tally(PASSED, RETRIED)

    @property
    def undecided(self) -> int:
        return self.tally(UNDECIDED)

    @property
    def lenient(self) -> int:
        return sum(outcome.lenient for outcome in self.outcomes)

    @property
    def pass_rate(self) -> float | None:
        """Of those that were decided."""
        decided = len(self.outcomes) - self.undecided
        return self.passed / decided if decided else None

    @property
    def cost(self) -> int:
        return sum(outcome.cost for outcome in self.outcomes)

    @property
    def words(self) -> int:
        return sum(each.words or len((each.output or "").split()) for each in self.outcomes)

    @property
    def seconds(self) -> float | None:
        """The median time of an answer."""
        times = [each.seconds for each in self.outcomes if each.seconds is not None]
        return median(times) if times else None


@dataclass(frozen=True)
class Pair:
    case: str  # its name, or a job's input
    current: Result
    candidate: Result

    @property
    def is_decided(self) -> bool:
        return UNDECIDED not in (self.current.state, self.candidate.state)


@dataclass(frozen=True)
class Comparison:
    """Of a role's model with a candidate, or in a trial of what jobs gave then with now.

    `verdict` decides a swap, which has to rule out a loss. A `Shift` only informs.
    """

    role: str  # Empty in a trial.
    cases: list[str]
    current: Side
    candidate: Side
    digest: str  # of the role's golden set as it was
    spent: int  # by this run, the judge included
    at: float
    unit: str = "case"  # or "job"
    stale_steps: list[str] = field(default_factory=list)  # plain steps that saw no new answer

    @property
    def pairs(self) -> list[Pair]:
        return list(map(Pair, self.cases, self.current.outcomes, self.candidate.outcomes))

    @property
    def decided(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.is_decided]

    @property
    def differences(self) -> list[Pair]:
        """Those that came out differently, or were not decided. The candidate's losses lead."""
        if self.current.gone:
            return [pair for pair in self.pairs if pair.candidate.state != PASSED]
        differing = [
            pair
            for pair in self.pairs
            if pair.current.state != pair.candidate.state or not pair.is_decided
        ]
        return sorted(differing, key=lambda pair: pair.candidate.state == PASSED)

    @property
    def verdict(self) -> str:
        """better, equal, worse, or undecided. An undecided result never helps the candidate."""
        old, new = self.current, self.candidate
        if old.gone:
            # Any answer is better than none, even with no verdict: the judge may be the gone model.
            answered = any(each.output is not None or each.words for each in new.outcomes)
            return "better" if answered else "undecided"
        leads = (new.passed - old.passed, new.passed_in_the_end - old.passed_in_the_end)
        if min(leads) + new.undecided < 0 or new.lenient > old.lenient + old.undecided:
            return "worse"
        maybe_lenient = new.undecided if self.role == JUDGE else 0
        if min(leads) < old.undecided or new.lenient + maybe_lenient > old.lenient:
            return "undecided"
        return "better" if max(leads) > old.undecided else "equal"

    @property
    def allows_swap(self) -> bool:
        return self.verdict in ("better", "equal")

    @property
    def conclusion(self) -> str:
        """The scores behind the verdict. A swap stores this as its evidence."""
        old, new = self.current, self.candidate
        score = f"{new.model} passes {new.passed} of {count(len(self.cases), self.unit)}"
        if old.gone:
            said = f"{score}, and {old.model} can no longer be called."
        elif self.unit == "job":
            said = f"{score} at once, and {old.model} passed {old.passed}."
            if old.tally(RETRIED) or new.tally(RETRIED):
                said += f" With retries it is {new.passed_in_the_end} to {old.passed_in_the_end}."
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

    def shift(self, measure: Callable[[Result], int]) -> "Shift":
        changes = [measure(pair.candidate) - measure(pair.current) for pair in self.decided]
        return Shift(
            sum(each > 0 for each in changes), sum(each < 0 for each in changes), len(changes)
        )

    @property
    def shift_in_passing(self) -> "Shift":
        return self.shift(lambda result: _WORST_FIRST.index(result.state))

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Comparison":
        stored = json.loads(text)
        for name in ("current", "candidate"):
            outcomes = [Result(**outcome) for outcome in stored[name]["outcomes"]]
            stored[name] = Side(**stored[name] | {"outcomes": outcomes})
        return cls(**stored)


@dataclass(frozen=True)
class Shift:
    """In how many of the decided pairs a measure rose, and in how many it fell."""

    ups: int
    downs: int
    pairs: int

    @property
    def is_beyond_chance(self) -> bool:
        return sign_test(self.ups, self.downs) < CHANCE

    @property
    def could_hide(self) -> float | None:
        """The share of pairs in which a true change may have gone unseen, unless that is small."""
        # The shares that may truly rise, and fall, bound the net change.
        least_up, most_up = interval(self.ups, self.pairs)
        least_down, most_down = interval(self.downs, self.pairs)
        hidden = max(most_up - least_down, most_down - least_up)
        return hidden if hidden > SMALL_CHANGE else None
