"""Finds the titles whose words are nearest to a subject. Whether one is the same, words cannot say.

Each word of the subject scores the title's word that is most like it, by how rare that is on the
site. Two words with one stem are the same. Others are alike by the runs of letters that they share,
which joins words that no stemmer does: "porez" and "oporezivanje". Synonyms come from other
wordings of the subject, each of which is scored by itself.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from math import hypot, log
from typing import NamedTuple, TypeVar

import snowballstemmer  # type: ignore[import-untyped]

from csconsole.judge.words import fold
from csconsole.studio.search.subjects import FILLER
from csconsole.studio.slugs import slugify

Key = TypeVar("Key")

# These four were chosen on the tuning pairs of the benchmark `nearest_pages`.
LEAST_LIKENESS = 0.3
LENGTH_POWER = 0.25
# A title that matches just as a better one does counts so much less, which leaves room for others.
ECHO = 0.7
# The subject's own words count so many times, since a model's wordings may stray.
OWN_WORDS = 2
# Snowball's names. Its Serbian rules suit the neighbouring standards too.
STEMMERS = {
    "bs": "serbian",
    "de": "german",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "hr": "serbian",
    "it": "italian",
    "nl": "dutch",
    "pt": "portuguese",
    "sr": "serbian",
}


class _Word(NamedTuple):
    stem: str
    runs: frozenset[str]


def nearest(
    topic: str, titles: Mapping[Key, str], language: str, most: int, wordings: Sequence[str] = ()
) -> list[Key]:
    """The nearest first. A title that shares nothing with the topic or a wording is left out."""
    words_of = _reader(language)
    each = {key: words_of(title) for key, title in titles.items()}
    titles_with = Counter(stem for words in each.values() for stem in {word.stem for word in words})
    known = {
        word: log(1 + len(each) / titles_with[word.stem])
        for words in each.values()
        for word in words
    }
    asked = [words_of(text) for text in (*[topic] * OWN_WORDS, *wordings)]
    worth = {
        wanted: {word: _likeness(wanted, word) * rarity for word, rarity in known.items()}
        for wanted in dict.fromkeys(word for text in asked for word in text)
    }
    matches, scores = {}, {}
    for key, words in each.items():
        best = {wanted: max(map(of.__getitem__, words), default=0) for wanted, of in worth.items()}
        matches[key] = tuple(best.values())
        # By their squares, so one wording that fits well outweighs several that share a word.
        if fit := hypot(*(sum(map(best.__getitem__, text)) for text in asked)):
            scores[key] = fit / sum(map(known.__getitem__, words)) ** LENGTH_POWER
    earlier: Counter[tuple[float, ...]] = Counter()
    for key in sorted(scores, key=lambda key: -scores[key]):
        scores[key] *= ECHO ** earlier[matches[key]]
        earlier[matches[key]] += 1
    return sorted(scores, key=lambda key: -scores[key])[:most]


def _likeness(one: _Word, other: _Word) -> float:
    if one.stem == other.stem:
        return 1
    shared = 2 * len(one.runs & other.runs) / (len(one.runs) + len(other.runs) or 1)
    return shared if shared >= LEAST_LIKENESS else 0


def _reader(language: str) -> Callable[[str], list[_Word]]:
    """A stemmer keeps state, so threads cannot share one."""
    name = STEMMERS.get(language.partition("-")[0].lower())
    stem: Callable[[str], str] = snowballstemmer.stemmer(name).stemWord if name else str

    @cache
    def read(word: str) -> _Word | None:
        # Accents are often left out, and đ is then typed as dj or as d.
        whole, root = (slugify(each).replace("dj", "d") for each in (word, stem(word)))
        runs = frozenset(f"<{whole}"[at : at + 3] for at in range(len(whole) - 1))
        return None if whole in FILLER else _Word(root, runs)

    def words_of(text: str) -> list[_Word]:
        return list(filter(None, map(read, re.findall(r"[^\W_]+", fold(text).replace("-", "")))))

    return words_of
