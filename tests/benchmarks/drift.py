"""False alarms on normal outputs, and how soon each kind of decay is caught.

python -m tests.benchmarks.drift [FILE.csv] [RUNS [FIRST_SEED]]

With a file it plays real models' summaries, as drift_summaries.py says. Without one it plays
generated kinds of output, which have no input to help. The thresholds were chosen on seeds below
1,000.
"""

import json
import random
import re
import sys
from collections import Counter, defaultdict
from copy import deepcopy
from functools import partial

from tests.benchmarks import drift_summaries
from tests.support.prose import Watched, Writer, looping, readmes, reworded

NORMAL_OUTPUTS = 100


class Articles:
    def __init__(self, words, headings, sources, rng):
        self.ranges, self.writer = (words, headings, sources), Writer(rng)

    def __call__(self, scale=1):
        words, headings, sources = (self.writer.rng.randint(*limits) for limits in self.ranges)
        return self.writer.article(round(words * scale), headings, sources)


class Readmes:
    """Unrelated documents as they come: far more varied than one step's outputs should be."""

    def __init__(self, rng):
        self.texts = rng.sample(list(readmes().values()), len(readmes()))

    def __call__(self, scale=1):
        self.texts.append(self.texts.pop(0))
        length = round(len(self.texts[-1]) * scale)
        return "\n\n".join([self.texts[-1], *self.texts[5:-5]])[:length]


def articles(shortest, longest, headings=(0, 0), sources=(0, 0)):
    return partial(Articles, (shortest, longest), headings, sources)


def labels(rng):
    return lambda: rng.choices(["billing", "bug", "needs a human to look at it"], [20, 4, 1])[0]


def verdicts(rng):
    writer = Writer(rng)

    def write():
        if rng.random() < 0.85:
            return json.dumps({"reason": "The text meets the criterion.", "verdict": "pass"})
        return json.dumps({"reason": writer.article(rng.randint(10, 90)), "verdict": "fail"})

    return write


def stuck(write):
    text = write()
    return lambda: text


def stuck_but_reworded(write):
    text = write()
    return partial(reworded, text, random.Random(text))


ALWAYS = {
    "a third": lambda write: lambda: write(1 / 3),
    "tripled": lambda write: lambda: write(3),
    "looping": lambda write: lambda: looping(write()),
    "the same": stuck,
    "reworded": stuck_but_reworded,
}
DECAYS = {
    **ALWAYS,
    "no headings": lambda write: lambda: re.sub(r"(?m)^#+ |^[=-]{3,}$", "", write()),
    "no sources": lambda write: lambda: re.sub(r"https?://\S+|www\.", "", write()),
}
STEPS = {
    "articles of 600-900 words": (articles(600, 900, (3, 7), (2, 6)), DECAYS),
    "articles of 500-1,000 words": (articles(500, 1000, (2, 8), (1, 8)), DECAYS),
    "articles of 300-900 words": (articles(300, 900, (1, 8), (1, 12)), DECAYS),
    "summaries of 80-200 words": (articles(80, 200), ALWAYS),
    "whole READMEs": (Readmes, DECAYS),
    "labels": (labels, {}),
    "verdicts": (verdicts, {}),
}


def play(start, decays, seeds):
    normal, decayed = Counter(), defaultdict(Counter)
    for seed in seeds:
        write, watched = start(random.Random(seed)), Watched()
        for _ in range(NORMAL_OUTPUTS):
            assessment = watched.see(write())
            normal.update(outputs=1, held=assessment.hold, trips=assessment.trip)
        for name, decay in decays.items():
            own = deepcopy(write)
            bad, night = decay(own), watched.copy()
            seen = [night.see(bad())]
            odd = night.copy()
            while len(seen) < 5 and not seen[-1].trip:
                seen.append(night.see(bad()))
            after_one = [seen[0], *(odd.see(own()) for _ in range(4))]
            normal.update(odd=1, odd_trips=any(each.trip for each in after_one))
            out = sum(not each.hold for each in seen)
            allowed = 2 if decay is stuck_but_reworded else 1
            decayed[name].update(caught=seen[-1].trip, contained=seen[-1].trip and out <= allowed)
    return normal, decayed


def row(what, found, of, target, met):
    verdict = {True: "met", False: "NOT MET", None: ""}[met]
    print(f"  {what:<34}{found:>6,} of {of:<8,}{target:<14}{verdict}")


def play_generated(seeds):
    runs = len(seeds)
    for step, (start, decays) in STEPS.items():
        normal, decayed = play(start, decays, seeds)
        print(step)
        outputs, trips, held = normal["outputs"], normal["trips"], normal["held"]
        row("false trips", trips, outputs, "1 in 10,000", trips * 10_000 <= outputs)
        row("false holds", held, outputs, "1 in 200", held * 200 <= outputs)
        if decays:
            odd_trips = normal["odd_trips"]
            row("trips after one odd output", odd_trips, normal["odd"], "none", not odd_trips)
        for name, found in decayed.items():
            out = f"at most {2 if name == 'reworded' else 1} out"
            for key, what in (("caught", "trip within 5"), ("contained", out)):
                if start is Readmes and name in ("a third", "tripled"):
                    row(f"{name}: {what}", found[key], runs, "no target", None)
                else:
                    row(f"{name}: {what}", found[key], runs, "95%", found[key] >= 0.95 * runs)


def seeds_of(runs=100, first_seed=1000):
    return range(int(first_seed), int(first_seed) + int(runs))


if __name__ == "__main__":
    arguments = sys.argv[1:]
    if arguments and not arguments[0].isdigit():
        drift_summaries.main(arguments[0], seeds_of(*arguments[1:]))
    else:
        play_generated(seeds_of(*arguments))
