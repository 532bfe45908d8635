"""The outputs that a step's later ones are compared with, and how they are chosen."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

from csconsole.watch.drift.norms import SETTLED_BASELINE, Norms, norms_of
from csconsole.watch.drift.signals import RECENT_SKETCHES, Signals, Vocabulary

# The baseline is the first so many outputs that were not held. Then it never moves. Twenty would
# often show only half of how much the lengths of real answers vary.
BASELINE_SIZE = 50
# Raise this when a signal is added or measured anew. Members of an earlier method go on judging by
# the signals that they have, and each new output that is not held takes the place of one.
METHOD = 3
# A map gives one job many outputs of the same input and moment, so only this many of them may join.
JOB_SHARE = 3
# A stem that so many of the first members use is one of the step's stock words.
STOCK_USES = 2
LARGEST_CACHED = 32_000


class Member(NamedTuple):
    job_id: int
    lot: int  # Picks a job's outputs at random, since the first to finish are the shortest.
    signals: Signals
    vocabulary: Vocabulary | None = None  # It is kept only until the stock words are learnt.
    method: int = METHOD


@dataclass(frozen=True)
class Baseline:
    members: tuple[Member, ...] = ()
    stock: frozenset[int] = frozenset()

    @cached_property
    def signals(self) -> tuple[Signals, ...]:
        """Those that judge. The newest may be the start of a drift, so it waits for the next."""
        count = len(self.members)
        if count < BASELINE_SIZE:
            count = max(SETTLED_BASELINE, count - 1)
        return tuple(member.signals for member in self.members[:count])

    @cached_property
    def norms(self) -> Norms:
        return norms_of(self.signals)

    @property
    def is_watched(self) -> bool:
        return bool(self.norms.by_signal)

    @cached_property
    def is_full(self) -> bool:
        return sum(member.method == METHOD for member in self.members) == BASELINE_SIZE

    def joined_by(self, new: Member) -> "Baseline":
        """Returns itself if it has no room for the output."""
        if self.is_full:
            return self
        current = [member for member in self.members if member.method == METHOD]
        members = [*self.members, new]
        share = [member for member in (*current, new) if member.job_id == new.job_id]
        if len(share) > JOB_SHARE:
            if (loser := max(share, key=lambda member: member.lot)) is new:
                return self
            members.remove(loser)
        elif len(current) < len(self.members) and len(members) > SETTLED_BASELINE:
            members.remove(min(members, key=lambda member: member.method))
        stock = self.stock
        if len(current) < SETTLED_BASELINE:
            members, stock = _measured_again(members)
        if sum(member.method == METHOD for member in members) >= SETTLED_BASELINE:
            members = [member._replace(vocabulary=None) for member in members]
        return Baseline(tuple(members), stock)

    def to_json(self) -> str:
        members = [(job, lot, vars(signals), *rest) for job, lot, signals, *rest in self.members]
        return json.dumps([members, self.stock], default=sorted, separators=(",", ":"))


def read_baseline(stored: str) -> Baseline:
    # A full baseline never changes. A large one still has its vocabularies, and soon will.
    return _read(stored) if len(stored) > LARGEST_CACHED else _read_once(stored)


def _read(stored: str) -> Baseline:
    members, stock = json.loads(stored) or ([], [])
    return Baseline(
        tuple(
            Member(job_id, lot, Signals(**signals), words and Vocabulary(*words), method)
            for job_id, lot, signals, words, method in members
        ),
        frozenset(stock),
    )


_read_once = lru_cache(maxsize=256)(_read)


def _measured_again(members: list[Member]) -> tuple[list[Member], frozenset[int]]:
    """The stock words grow with each member, so each is measured against the others' once more."""
    uses = Counter(stem for each in members if each.vocabulary for stem in each.vocabulary.stems)
    stock = frozenset(stem for stem, times in uses.items() if times >= STOCK_USES)
    barely = {stem for stem in stock if uses[stem] == STOCK_USES}
    earlier: list[tuple[int, Sequence[int]]] = []
    for at, member in enumerate(members):
        if vocabulary := member.vocabulary:
            of_others = stock - barely.intersection(vocabulary.stems)
            recent = [sample for job_id, sample in earlier if job_id != member.job_id]
            signals = replace(
                member.signals,
                relevance=vocabulary.relevance(of_others),
                reworded=vocabulary.reworded(recent[-RECENT_SKETCHES:], of_others),
            )
            members[at] = member._replace(signals=signals)
            earlier.append((member.job_id, vocabulary.sample()))
    return members, stock
