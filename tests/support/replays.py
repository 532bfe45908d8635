"""Plays known answers through the rule of `cheaper`, as the engine would, with no engine."""

from dataclasses import dataclass, field

from csconsole.experiments.cheaper import rule
from csconsole.experiments.cheaper.rule import Costs, Learned, Phase
from csconsole.values.lineups import Answer, Observation


@dataclass(frozen=True)
class Case:
    answers: dict  # by model; None is one that a check rejects
    costs: dict

    def own_answer(self, own):
        return "(unreadable)" if self.answers[own] is None else self.answers[own]


@dataclass
class Played:
    learned: Learned
    bill: int = 0
    answers: list = field(default_factory=list)
    took_over_at: int | None = None  # after how many jobs
    went_back_at: int | None = None


def compared(text):
    return None if text is None else Answer(text, [("answer", text)])


def play(cases, own, cheap, may_differ, draw_lot, until=None, choices=()):
    """With `until` it stops in that phase, or once nothing more can change."""
    run = Played(rule.begin(cheap, may_differ))
    for number, case in enumerate(cases, 1):
        lineup = rule.lineup(run.learned, draw_lot(), now=0)
        answer, own_cost = case.own_answer(own), case.costs[own]
        if lineup:
            given = {model: compared(case.answers[model]) for model in lineup.models}
            beside = None if lineup.answers else compared(answer)
            seen = Observation("", "", given, own=beside, choices=dict(choices))
            if lineup.answers and seen.answer_of(lineup.models):
                answer, own_cost = case.answers[lineup.models[0]], 0
            paid = {model: case.costs[model] for model in lineup.models}
            rule.observe(run.learned, seen, Costs(own_cost, 0, paid, sum(paid.values())), 0, 0)
            run.bill += sum(paid.values())
        run.bill += own_cost
        run.answers.append(answer)
        if run.learned.phase is Phase.IN_CHARGE:
            run.took_over_at = run.took_over_at or number
        elif run.learned.phase is Phase.WENT_BACK:
            run.went_back_at = run.went_back_at or number
        if until and (run.learned.phase is until or not lineup):
            break
    return run
