"""Real prose that every machine has, and a step's outputs watched as the engine watches them."""

import re
from functools import cache
from importlib.metadata import distributions
from pydoc_data.topics import topics

from csconsole.watch.drift.baseline import Baseline, Member
from csconsole.watch.drift.rules import assess
from csconsole.watch.drift.signals import compare, measure


@cache
def readmes():
    """The Markdown descriptions of the installed packages, by name."""
    found = {}
    for package in distributions():
        about = package.metadata
        if "markdown" in about.get("Description-Content-Type", "") and about["Name"] != "csconsole":
            found[about["Name"]] = about.get("Description", "")
    return {name: text for name, text in sorted(found.items()) if len(text.split()) >= 100}


@cache
def paragraphs():
    """The running text of Python's language reference, in order and each paragraph once."""
    blocks = (block for name in sorted(topics) for block in topics[name].split("\n\n"))
    texts = (" ".join(block.split()) for block in blocks)
    return list(dict.fromkeys(text for text in texts if re.fullmatch(r"[A-Z].{80,}\.", text)))


class Writer:
    """Cuts articles from the paragraphs, going on where the last one ended."""

    def __init__(self, rng):
        self.rng = rng
        self.position = rng.randrange(len(paragraphs()))

    def article(self, words, headings=0, sources=0):
        parts = []
        while words > 0:
            self.position += 1
            taken = paragraphs()[self.position % len(paragraphs())].split()[:words]
            parts.append(" ".join(taken))
            words -= len(taken)
        for _ in range(sources):
            link = f" [Source](https://docs.example/{self.rng.randrange(10**6)})."
            parts[self.rng.randrange(len(parts))] += link
        for _ in range(headings):
            at = self.rng.randrange(len(parts))
            parts[at] = f"## {' '.join(parts[at].split()[-3:])}\n\n{parts[at]}"
        return "\n\n".join(parts)


def looping(text):
    """As long as the text, but stuck on one sentence's worth of words from halfway."""
    words = text.split(" ")
    half = len(words) // 2
    stuck_on = " ".join(words[:half]).split()[-12:]  # Indented code would give only spaces.
    return " ".join(words[:half] + (stuck_on * half)[:half])


def reworded(text, rng):
    """The same matter with no phrase left: a fifth of the words change, and all move about."""
    words = [word for word in text.split(" ") if rng.random() < 0.8]
    others = " ".join(rng.sample(paragraphs(), 40)).split()
    words += others[: len(words) // 4]
    return " ".join(rng.sample(words, len(words)))


class Watched:
    """A trip is followed by a resume at once."""

    def __init__(self, baseline=None, recent=(), sketches=()):
        self.baseline = baseline or Baseline()
        self.recent, self.sketches = list(recent), list(sketches)

    def see(self, text, input_text=""):
        return self.see_measured(measure(text, input_text))

    def see_measured(self, measured):
        signals = compare(measured, self.sketches, self.baseline.stock)
        assessment = assess(signals, self.baseline.signals, self.recent)
        if not assessment.hold:
            member = Member(len(self.baseline.members), 0, signals, measured.vocabulary)
            self.baseline = self.baseline.joined_by(member)
        self.recent = [] if assessment.trip else [*self.recent[-4:], signals]
        self.sketches = [*self.sketches[-4:], measured.sketches]
        return assessment

    def copy(self):
        return Watched(self.baseline, self.recent, self.sketches)
