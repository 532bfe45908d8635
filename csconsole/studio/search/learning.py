"""Measures what each piece gained, and leans towards subjects near the ones that did well."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from math import exp, log
from statistics import fmean

from csconsole.studio.search.search_data import NOISE_CLICKS, SETTLING_DAYS, Piece, QueryRow
from csconsole.studio.search.subjects import Subject, subject

STRONGEST_LEAN = 4.0

# What a page is measured by: its subject, and for a refresh its query too.
Topics = tuple[str, ...]


def clicks_on(pages: Iterable[Topics], rows: Iterable[QueryRow], days: int) -> dict[Topics, float]:
    """For each page, the clicks per SETTLING_DAYS of the queries with all the words of a topic."""
    clicks = dict.fromkeys(pages, 0.0)
    by_word = defaultdict(list)
    for page in clicks:
        for words in map(subject, page):
            by_word[max(words, key=len, default="")].append((words, page))
    for row in rows:
        asked = subject(row.query) if row.clicks else frozenset()
        near = (each for word in asked for each in by_word.get(word, ()))
        for page in {page for words, page in near if words <= asked}:
            clicks[page] += row.clicks * SETTLING_DAYS / days
    return clicks


def clicks_while_live(measured: float, before: float, days: int, days_live: float) -> float:
    """A period that began before the piece was published shows only a part of its effect."""
    return max(0.0, before + (measured - before) * max(1.0, days / days_live))


class WordWeights:
    """How pieces with each word did, against the site's typical piece with as much demand."""

    def __init__(self, pieces: Iterable[Piece], impressions: Mapping[str, int]) -> None:
        gains = {
            piece.subject: max(0.0, piece.gain)
            for piece in pieces
            if piece.gain is not None and not piece.tripped
        }
        usual_demand = fmean(impressions.values() or [1])
        demand = {name: impressions.get(name, usual_demand) for name in gains}
        # Each mean counts one more piece that changed nothing, so thin evidence moves little.
        typical = sum(gains.values()) / (sum(demand.values()) + usual_demand)
        outcomes = defaultdict(list)
        for name, gain in gains.items():
            outcome = log((gain + NOISE_CLICKS) / (typical * demand[name] + NOISE_CLICKS))
            for word in subject(name):
                outcomes[word].append(outcome)
        self._leans = {word: sum(each) / (len(each) + 1) for word, each in outcomes.items()}

    def factor(self, words: Subject) -> float:
        """What to multiply a subject's expected gain by: 1 when nothing is known."""
        lean = sum(self._leans.get(word, 0.0) for word in words)
        return min(STRONGEST_LEAN, max(1 / STRONGEST_LEAN, exp(lean)))
