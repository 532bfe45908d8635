"""What `cheaper` saves and risks, on real models' recorded answers.

    python -m tests.benchmarks.cheaper answers-gsm.jsonl.gz answers-crux.jsonl.gz

Each line of a file has a `prompt`, its `right` answer, and under `models` each one's `answer` (null
if it could not be read) and the `characters` of its whole reply. Many orders are played through
the rule alone, and one of each file through the engine, which must come out the same.
"""

import argparse
import gzip
import json
import statistics
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from csconsole.experiments.cheaper import learner
from csconsole.experiments.cheaper.rule import Phase
from tests.support.replays import Case, play
from tests.support.waiting import wait_for
from tests.support.workspaces import scratch_sandbox

# USD for a million tokens in and out. A token is four characters.
PRICES = {
    "claude-3-5-sonnet": (3, 15),
    "claude-3-5-haiku": (0.8, 4),
    "claude-3-haiku": (0.25, 1.25),
    "gpt-4o": (2.5, 10),
    "gpt-4o-mini": (0.15, 0.6),
    "gemini-1.5-flash": (0.075, 0.3),
}
SONNET, MINI, FLASH = "claude-3-5-sonnet", "gpt-4o-mini", "gemini-1.5-flash"
PAIR, HAIKUS = (MINI, FLASH), ("claude-3-5-haiku", "claude-3-haiku")
JOBS, MAY_DIFFER = 5000, 0.05
PIPELINE = """
class Solution(BaseModel):
    reasoning: str
    answer: str

@pipeline
def solve(job: Job, prompt: str):
    return job.ask("it", role="writer", prompt=prompt, schema=Solution, compare="answer").answer
"""


@dataclass(frozen=True)
class Recorded(Case):
    right: str = ""
    prompt: str = ""
    lengths: dict | None = None  # of each model's reply


def cost(model, tokens_in, tokens_out):
    return round(1000 * (tokens_in * PRICES[model][0] + tokens_out * PRICES[model][1]))


def read(path):
    """An answer of the own model that cannot be read stands as one, for there is no second try."""
    cases = []
    with gzip.open(path, "rt") as lines:
        for row in map(json.loads, lines):
            replies = {
                max((name for name in PRICES if model.startswith(name)), key=len): reply
                for model, reply in row["models"].items()
            }
            lengths = {model: reply["characters"] for model, reply in replies.items()}
            costs = {m: cost(m, len(row["prompt"]) / 4, its / 4) for m, its in lengths.items()}
            answers = {model: reply["answer"] for model, reply in replies.items()}
            cases.append(Recorded(answers, costs, row["right"], row["prompt"], lengths))
    return cases


def true_difference(cases, own, models):
    def differs(case):
        first, *others = (case.answers[model] for model in models)
        agree = first is not None and all(other == first for other in others)
        return agree and first != case.own_answer(own)

    return statistics.mean(map(differs, cases))


def orders(cases, runs, own=SONNET, cheap=PAIR, may_differ=MAY_DIFFER, jobs=JOBS, **more):
    """Jobs are drawn with replacement, so that the whole file is the truth about them."""
    for seed in range(runs):
        drawn = Random(seed).choices(cases, k=jobs)
        yield drawn, play(drawn, own, cheap, may_differ, Random(-seed - 1).random, **more)


def bills(name, cases, runs):
    """Every own model that is dear, with every team of cheap ones."""
    print(f"\n{name}: {JOBS:,} jobs in {runs} orders")
    print("own model | cheaper | took over | after | bill, mean | worst | points right | went back")
    for own, cheap in [(SONNET, PAIR), (SONNET, HAIKUS), ("gpt-4o", PAIR)] + [
        (SONNET, (model,)) for model in (MINI, HAIKUS[0])
    ]:
        shares, points, afters, back = [], [], [], 0
        for drawn, run in orders(cases, runs, own, cheap):
            shares.append(run.bill / sum(case.costs[own] for case in drawn))
            pairs = zip(drawn, run.answers, strict=True)
            gained = sum((got == c.right) - (c.answers[own] == c.right) for c, got in pairs)
            points.append(100 * gained / JOBS)
            afters += [run.took_over_at] * bool(run.took_over_at)
            back += bool(run.went_back_at)
        print(
            f"{own} | {' + '.join(cheap)} | {len(afters)} | "
            f"{statistics.median(afters) if afters else '-'} | {statistics.mean(shares):.3f} | "
            f"{max(shares):.3f} | {statistics.mean(points):+.2f}, worst {min(points):+.2f} | {back}"
        )


def wrong_takeovers(name, cases, runs):
    """The hardest case: `may_differ` is just under what the best candidate truly differs by."""
    for cheap in (PAIR, (MINI,)):
        least = true_difference(cases, SONNET, cheap)
        played = orders(cases, runs, cheap=cheap, may_differ=0.99 * least, until=Phase.IN_CHARGE)
        wrong = sum(bool(run.took_over_at) for _, run in played)
        print(f"{name}: {' + '.join(cheap)} differs in {least:.1%}; {wrong} of {runs} took over")


def going_wrong(name, cases, runs):
    """From 500 jobs after the takeover, a third of the cheap answers are wrong."""
    kinds = {
        "both, alike": lambda lots, model: "wrong" if lots[MINI] < 1 / 3 else None,
        "both, each in its own way": lambda lots, model: model if lots[model] < 1 / 3 else None,
        "one of the two": lambda lots, model: (
            "wrong" if model == MINI and lots[MINI] < 1 / 3 else None
        ),
    }
    played = orders(cases, runs, jobs=2000, until=Phase.IN_CHARGE)
    starts = {seed: (drawn, run.took_over_at) for seed, (drawn, run) in enumerate(played)}
    for kind, wrong in kinds.items():
        delays = []
        for seed, (drawn, took_over_at) in starts.items():
            if not took_over_at or (start := took_over_at + 500) > 1500:
                continue
            random, spoilt = Random(f"{seed}"), []
            for case in drawn[start : start + 500]:
                lots = {model: random.random() for model in PAIR}
                changed = {m: wrong(lots, m) or case.answers[m] for m in PAIR}
                spoilt.append(replace(case, answers=case.answers | changed))
            lots = Random(-seed - 1).random
            run = play(
                drawn[:start] + spoilt, SONNET, PAIR, MAY_DIFFER, lots, until=Phase.WENT_BACK
            )
            delays.append(run.went_back_at and run.went_back_at - start)
        dropped = [delay for delay in delays if delay and delay > 0]
        if delays:
            print(
                f"{name}, {kind}: dropped within 500 calls in {len(dropped)} of {len(delays)}, "
                f"after a median of {statistics.median(dropped) if dropped else '-'}"
            )


def common_label(runs):
    cases = [
        Case({"own": label, "cheap": "usual"}, {"own": 100, "cheap": 5})
        for label in ("usual", "rare")
    ]
    played = orders([cases[0]] * 97 + [cases[1]] * 3, runs, "own", ["cheap"], until=Phase.IN_CHARGE)
    wrong = sum(bool(run.took_over_at) for _, run in played)
    print(f"Always the common label, where 3% have the other: {wrong} of {runs} took over")


def through_the_engine(name, cases, cheap, jobs):
    """One worker keeps the order, and the rule is given the engine's own lots."""
    drawn = Random(0).choices(cases, k=jobs)

    def respond(asked):
        case = drawn[int(asked.prompt.split()[0])]
        answer = case.own_answer(SONNET) if asked.model == SONNET else case.answers[asked.model]
        length = case.lengths[asked.model]
        if answer is None:
            return "x" * max(1, length)
        bare = {"reasoning": "", "answer": answer}
        return bare | {"reasoning": "x" * (length - len(json.dumps(bare)))}

    with scratch_sandbox() as (sandbox, simulator):
        simulator.respond = respond
        sandbox.write(
            PIPELINE,
            engine={"workers": 1},
            kill_switch={"drift": False, "cost_spike": False},  # The replies are padding.
            budget={"day_usd": 1000, "month_usd": 1000},
            models={"writer": SONNET},
            roles={"writer": {"cheaper": list(cheap)}},
            prices={model: {"input": a, "output": b} for model, (a, b) in PRICES.items()},
        )
        inputs = [({"prompt": f"{n} {case.prompt}"}, None) for n, case in enumerate(drawn)]
        sandbox.workspace.actions.enqueue("solve", inputs)
        wait_for(sandbox.start().is_drained, "a drain", 1800)
        answers, spending = [job.result for job in sandbox.jobs()], sandbox.workspace.spending
        total = spending.costs("step", spending.period()).total
        (decided,) = spending.decisions()
    lots = (learner.lot_of(job_id, "it") for job_id in range(1, jobs + 1))
    # The simulated provider counts tokens in its own way, so the rule is given what it billed.
    billed = [replace(case, costs={SONNET: case.costs[SONNET]}) for case in drawn]
    for call in simulator.ledger:
        costs = billed[int(call.prompt.split()[0])].costs
        costs[call.model] = cost(call.model, call.input_tokens, call.output_tokens)
    run = play(billed, SONNET, cheap, MAY_DIFFER, lots.__next__)
    # Where the own model was not asked, it would have been billed as much more for the schema.
    asked = {int(call.prompt.split()[0]) for call in simulator.ledger if call.model == SONNET}
    more = statistics.mean(billed[n].costs[SONNET] - drawn[n].costs[SONNET] for n in asked)
    alone = sum(case.costs[SONNET] + more for case in drawn)
    is_same = (answers, total.now.cost) == (run.answers, run.bill)
    print(
        f"\n{name}, {jobs:,} jobs through the engine: {total.now.cost / alone:.4f} of the bill, "
        f"{run.bill / alone:.4f} by the rule alone. The same answers and bill: {is_same}."
        f"\n`costs` says it saved {total.now.cheaper_saving / alone:.4f}. {decided.sentence}"
    )
    return is_same


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--orders", type=int, default=100)
    parser.add_argument("--engine-jobs", type=int, default=JOBS, help="0 leaves the engine out")
    given = parser.parse_args()
    if not given.files:
        print("With no files of recorded answers, only the made-up task is played.")
    tasks = {path.name.split(".")[0]: read(path) for path in given.files}
    for name, cases in tasks.items() if given.orders else ():
        bills(name, cases, given.orders)
        wrong_takeovers(name, cases, 4 * given.orders)
        going_wrong(name, cases, given.orders)
    common_label(10 * given.orders)
    for name, cases in tasks.items() if given.engine_jobs else ():
        can_win = true_difference(cases, SONNET, PAIR) < MAY_DIFFER / 2
        cheap, jobs = (PAIR, given.engine_jobs) if can_win else (HAIKUS, given.engine_jobs // 5)
        if not through_the_engine(name, cases, cheap, jobs):
            raise SystemExit("The engine and the rule disagree.")


if __name__ == "__main__":
    main()
