"""What passes between an `ask` and `cheaper`: who is to be asked, and what each of them said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# The purposes of the calls that a job can do without: a cheap model's in place of the role's own,
# and one beside it. The judge's calls about their answers have the same.
STAND_IN, SIDE = "cheaper", "side"
DISPENSABLE = (STAND_IN, SIDE)
FIRST_TURN = "turn 1"  # the slot of the own model's reply


@dataclass(frozen=True)
class Lineup:
    models: tuple[str, ...]
    answers: bool  # If not, the role's own model does, and these are asked on the side.
    version: str = ""  # of the step's code and the role's settings


@dataclass(frozen=True)
class Answer:
    """The part of an answer that is compared."""

    digest: str
    labels: Sequence[tuple[str, str]] = ()  # each a field, and a value that it has
    passed: bool = True  # its rubrics


@dataclass(frozen=True)
class Observation:
    """It is stored with the step's result. A model that was skipped is in neither mapping."""

    role: str
    version: str
    answers: Mapping[str, Answer | None]  # None for one that a code check or the schema rejected
    failures: Mapping[str, str] = field(default_factory=dict)
    own: Answer | None = None  # if the models were asked on the side
    choices: Mapping[str, int] = field(default_factory=dict)  # by field: how many the schema lists
    stands_in: bool = False  # The step's result is their answer.

    def has_all(self, models: Sequence[str]) -> bool:
        return all(model in self.answers for model in models)

    def agreed(self, models: Sequence[str]) -> Answer | None:
        """The first model's answer, if the others gave the same."""
        first, *others = (self.answers.get(model) for model in models)
        is_same = first and all(other and other.digest == first.digest for other in others)
        return first if is_same else None

    def answer_of(self, models: Sequence[str]) -> Answer | None:
        """What these models give in charge. With None the role's own model is asked."""
        agreed = self.agreed(models)
        return agreed if agreed and agreed.passed else None
