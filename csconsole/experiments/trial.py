"""What jobs gave then, beside what today's code gives on their inputs. Pure values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import fmean

from csconsole.text import count
from csconsole.values.money import dollars
from csconsole.watch.sampling import interval, sign_test

# How a job came out, from worst to best.
REJECTED, RETRIED, PASSED = RANKS = ("rejected", "passed on a retry", "passed")
# A cap, an outage or an exception says nothing about a prompt.
UNFINISHED = "unfinished"
# A difference counts if chance would give it less often than this.
CHANCE = 0.05
# With no difference found, a sample is too small while it could still hide one of this size.
SMALL_CHANGE = 0.1


@dataclass(frozen=True)
class Answer:
    """The last output of one model step."""

    text: str
    words: int
    rejections: list[str]  # the reasons, for each attempt that was rejected


@dataclass(frozen=True)
class Result:
    job_id: int
    state: str
    detail: str  # why it is unfinished
    cost: int  # of its model steps, with their judge
    answers: dict[str, Answer]  # by step

    @property
    def words(self) -> int:
        return sum(answer.words for answer in self.answers.values())

    @property
    def summary(self) -> str:
        return f"{self.state}, {count(self.words, 'word')}, {dollars(self.cost)}"


@dataclass(frozen=True)
class Pair:
    about: str  # the input
    old: Result
    new: Result

    @property
    def is_whole(self) -> bool:
        return UNFINISHED not in (self.old.state, self.new.state)

    @property
    def headings(self) -> tuple[str, str]:
        old, new = self.old, self.new
        return (
            f"Then, job {old.job_id}\n{old.summary}\n{old.detail}".strip(),
            f"Now, job {new.job_id}\n{new.summary}\n{new.detail}".strip(),
        )

    def texts(self) -> Iterator[tuple[str, str, str]]:
        """Each model step, with what to show of it then and now."""
        for path in self.old.answers | self.new.answers:
            yield path, _shown(self.old.answers.get(path)), _shown(self.new.answers.get(path))


@dataclass(frozen=True)
class Trial:
    pairs: list[Pair]
    spent: int
    stale_steps: list[str]  # plain steps that follow a model step, and kept their old results

    @property
    def whole(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.is_whole]

    @property
    def totals(self) -> list[tuple[str, str, str]]:
        """Each measure, then and now, over the jobs that were judged both times."""
        if not (whole := self.whole):
            return []

        def share(results: list[Result], *states: str) -> str:
            found = sum(result.state in states for result in results)
            return f"{found}/{len(results)} ({found / len(results):.0%})"

        measures: dict[str, Callable[[list[Result]], str]] = {
            "passed at once": lambda results: share(results, PASSED),
            "passed in the end": lambda results: share(results, PASSED, RETRIED),
            "cost a job": lambda results: dollars(round(fmean(each.cost for each in results))),
            "words a job": lambda results: f"{fmean(each.words for each in results):,.0f}",
        }
        old, new = [pair.old for pair in whole], [pair.new for pair in whole]
        return [(name, measure(old), measure(new)) for name, measure in measures.items()]

    @property
    def conclusion(self) -> str:
        if not (jobs := len(self.whole)):
            return "No job was judged both then and now, so there is nothing to compare."
        better, worse = self._changes(lambda result: RANKS.index(result.state))
        found = f"of {count(jobs, 'job')}, {better} did better and {worse} worse"
        if sign_test(better, worse) < CHANCE:
            word = "better" if better > worse else "worse"
            return f"Today's code passes its checks {word}, by more than chance: {found}."
        # The shares of the jobs that may truly do better, and worse, bound the net change.
        (least_up, most_up), (least_down, most_down) = interval(better, jobs), interval(worse, jobs)
        hidden = max(most_up - least_down, most_down - least_up)
        if hidden > SMALL_CHANGE:
            return (
                f"The sample is too small to tell which passes its checks better: {found}. "
                f"A change in up to {hidden:.0%} of jobs could hide in so few."
            )
        return f"They pass their checks about equally: {found}."

    @property
    def notes(self) -> list[str]:
        notes, jobs = [], len(self.whole)
        for (more, less), measure in (
            (("dearer", "cheaper"), lambda result: result.cost),
            (("longer", "shorter"), lambda result: result.words),
        ):
            ups, downs = self._changes(measure)
            if sign_test(ups, downs) < CHANCE:
                word = more if ups > downs else less
                notes.append(f"It is {word} in {max(ups, downs)} of {count(jobs, 'job')}.")
        if left := [pair for pair in self.pairs if not pair.is_whole]:
            first = left[0].new if left[0].new.state == UNFINISHED else left[0].old
            notes.append(
                f"Left out as unfinished: {count(len(left), 'job')}. "
                f"Job {first.job_id}: {first.detail}"
            )
        if self.stale_steps:
            names = ", ".join(f'"{name}"' for name in self.stale_steps[:5])
            notes.append(f"These plain steps kept old results, and saw no new answer: {names}.")
        return [*notes, f"Nothing was published. This trial cost {dollars(self.spent)}."]

    def _changes(self, measure: Callable[[Result], int]) -> tuple[int, int]:
        """In how many jobs it rose, and in how many it fell."""
        changes = [measure(pair.new) - measure(pair.old) for pair in self.whole]
        return sum(change > 0 for change in changes), sum(change < 0 for change in changes)


def _shown(answer: Answer | None) -> str:
    if answer is None:
        return "(no answer)"
    rejected = (f"(rejected: {reasons})" for reasons in dict.fromkeys(answer.rejections))
    return "\n".join([*rejected, answer.text])
