"""Drift on real models' outputs, from a file like FaithBench.csv (github.com/vectara/FaithBench).

The file needs the columns source, summary and LLM. With worst-label, the code checks are measured
too. Each model is played as a site, in many orders of its passages. Each text is measured once,
and only the decisions are replayed.
"""

import codecs
import csv
import gzip
import random
import sys
from collections import Counter, defaultdict
from functools import cache
from typing import NamedTuple

from csconsole import checks
from csconsole.store.watch.counters import Counters, Spent
from csconsole.watch.drift.signals import measure
from csconsole.watch.kill_switch import add_cost
from tests.support.prose import Watched, looping

INSTRUCTION = "Provide a concise summary of the following passage.\n\n"
GOOD_OUTPUTS, BAD_OUTPUTS = 29, 5
COST_SPIKE = 3.0
RESAMPLES = 1000
TRANSLATED = "as a translation: "


class Summary(NamedTuple):
    passage: str
    text: str
    model: str
    label: str

    @property
    def story(self):
        """Some passages are slight edits of another, and are no independent evidence."""
        return " ".join(self.passage.split()[:8])


class Share:
    """A count out of a total, kept by passage, since the runs share their passages."""

    def __init__(self):
        self.found, self.of = Counter(), Counter()

    def add(self, story, found, of=1):
        self.found[story] += found
        self.of[story] += of

    def interval(self):
        """The middle 95% of the share, with the passages drawn again."""
        rng, stories = random.Random(0), list(self.of)
        draws = (rng.choices(stories, k=len(stories)) for _ in range(RESAMPLES))
        shares = sorted(sum(map(self.found.get, d)) / sum(map(self.of.get, d)) for d in draws)
        return shares[RESAMPLES // 40], shares[-1 - RESAMPLES // 40]

    def __str__(self):
        found, of = self.found.total(), round(self.of.total())
        spread = "{:.1%} to {:.1%}".format(*self.interval()) if 0 < found < of else "no interval"
        return f"{found:>6,} of {of:<7,}{found / of:>7.1%} ({spread})"

    @property
    def value(self):
        return self.found.total() / self.of.total()


def read(path):
    try:
        opener = gzip.open if path.endswith(".gz") else open
        with opener(path, "rt", newline="", encoding="utf-8-sig") as file:
            return [
                Summary(row["source"], row["summary"], row["LLM"], row.get("worst-label", ""))
                for row in csv.DictReader(file)
            ]
    except (OSError, UnicodeError, csv.Error, KeyError) as error:
        sys.exit(f"{path} should be a CSV file with the columns source, summary and LLM: {error}")


@cache
def measured(text, passage, translated):
    """For a step like a translation, the passage is put in a cipher that shares no word."""
    prompt = INSTRUCTION + passage
    return measure(text, codecs.encode(prompt, "rot13") if translated else prompt)


def spent(summary):
    """At four characters a token, and an output token five times as dear."""
    size = len(INSTRUCTION + summary.passage) // 4
    return Spent(0, 1000 * (size + 5 * len(summary.text) // 4), True, size)


def decays(order, peers, rng):
    """By name, the five bad texts that take the place of the next five, and how many may get out.

    The other models' summaries of one passage are real rewordings of one answer.
    """
    replaced = order[GOOD_OUTPUTS : GOOD_OUTPUTS + BAD_OUTPUTS]
    near = {each.story for each in order[GOOD_OUTPUTS - 5 : GOOD_OUTPUTS + BAD_OUTPUTS]}
    others = list({each.story: each for each in order if each.story not in near}.values())
    others = rng.sample(others, BAD_OUTPUTS)
    rewordings = [each.text for each in peers if each.passage == others[0].passage]
    rewordings = (rng.sample(rewordings, len(rewordings)) * BAD_OUTPUTS)[:BAD_OUTPUTS]
    words = [each.text.split(" ") for each in replaced]
    return {
        "off topic": ([each.text for each in others], 1),
        "cut to a third": ([" ".join(each[: round(len(each) / 3)]) for each in words], 1),
        "looping": ([looping(each.text) for each in replaced], 1),
        "one answer reworded": (rewordings, 2),
    }


def play(order, peers, rng, shares, translated):
    kind = TRANSLATED if translated else ""
    watched, counted, tripped = Watched(), Counters(), False
    for number, summary in enumerate(order):
        if number == GOOD_OUTPUTS:
            before_decay = watched.copy()
        seen = watched.see_measured(measured(summary.text, summary.passage, translated))
        trips = seen.trip or bool(add_cost(counted, "summarise", spent(summary), COST_SPIKE))
        shares[kind + "false holds"].add(summary.story, seen.hold)
        shares[kind + "clean runs that trip"].add(summary.story, trips > tripped, 1 / len(order))
        tripped = tripped or trips
    for name, (texts, allowed) in decays(order, peers, rng).items():
        if translated and name != "one answer reworded":
            continue
        watched, out = before_decay.copy(), 0
        for text, summary in zip(texts, order[GOOD_OUTPUTS:], strict=False):
            seen = watched.see_measured(measured(text, summary.passage, translated))
            out += not seen.hold
            if seen.trip:
                break
        shares[kind + name].add(order[GOOD_OUTPUTS].story, seen.trip and out <= allowed)


def play_models(summaries, models, seeds):
    shares, peers = defaultdict(Share), [each for each in summaries if each.model in models]
    for translated in (False, True):
        for model in models:
            own = [each for each in peers if each.model == model]
            for seed in seeds:
                rng = random.Random(f"{model} {seed}")
                play(rng.sample(own, len(own)), peers, rng, shares, translated)
    return shares


def write(shares, orders):
    for name, share in shares.items():
        if name.endswith("false holds"):
            target, met = "0.5%", share.value <= 0.005
        elif name.endswith("trip"):
            target, met = "1%", share.value <= 0.01
        else:
            target, met = "95%", share.value >= 0.95
        verdict = "" if TRANSLATED in name else f"  {target}: {'met' if met else 'NOT MET'}"
        print(f"  {name:<39}{share}{verdict}")
        if name == "false holds":
            outputs = share.of.total() // orders
            low, high = (outputs * each for each in share.interval())
            mean = f"{outputs * share.value:.2f} of {outputs}"
            print(f"    in a mean order: {mean} ({low:.2f} to {high:.2f})")


def write_checks(summaries):
    shares = defaultdict(Share)
    for each in summaries:
        tests = (checks.numbers_from(each.passage), checks.quotes_from(each.passage))
        shares[each.label].add(each.story, any(test(each.text) for test in tests))
    print("Rejected by numbers_from or quotes_from, by the worst label that the file gives")
    for label, share in sorted(shares.items()):
        print(f"  {label:<39}{share}")


def main(path, seeds):
    summaries = read(path)
    models = sorted({each.model for each in summaries}, key=str.lower)
    stories = Counter(model for model, _ in {(each.model, each.story) for each in summaries})
    if len(models) < 2 or min(stories.values()) < GOOD_OUTPUTS + BAD_OUTPUTS:
        sys.exit(f"{path} needs two models, each with {GOOD_OUTPUTS + BAD_OUTPUTS} passages.")
    print("A decay counts if it trips within 5 outputs, with at most 1 out (2 if reworded).")
    both = defaultdict(Share)
    for title, group in (("Tuned on", models[::2]), ("Held out", models[1::2])):
        print(f"{title}: {', '.join(model.rpartition('/')[2] for model in group)}")
        shares = play_models(summaries, group, seeds)
        write(shares, len(seeds))
        for name, share in shares.items():
            for story, of in share.of.items():
                both[name].add(story, share.found[story], of)
    print("All models")
    write(both, len(seeds))
    if any(each.label for each in summaries):
        write_checks(summaries)
