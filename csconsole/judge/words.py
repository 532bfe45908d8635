"""Words, and the spelling under which two texts are compared."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

# Words in a row that make a repeat. Shorter runs recur in good prose.
PHRASE = 8
# Repeats are sought within stretches of this many characters, which bounds the memory.
STRETCH = 500_000

_SERBIAN = zip(
    "абвгдђежзијклљмнњопрстћуфхцчџш",
    "a b v g d đ e ž z i j k l lj m n nj o p r s t ć u f h c č dž š".split(),  # noqa: SIM905
    strict=True,
)
_SPELLINGS = (*_SERBIAN, ("’", "'"), ("‘", "'"), ("\u00ad", ""), ("\u200b", ""))
_LETTERS = re.compile(r"[^\W_]+")
_ACCENTED = re.compile(r".?[^\x00-\x7f]{1,60}")


def count_words(text: str) -> int:
    """What stands between spaces, except bare marks such as `##`, `-` and `|`."""
    return sum(len(_words(stretch)) for stretch in _stretches(text))


def fold(text: str) -> str:
    """The text in lower case and, if it is Serbian Cyrillic, in Latin letters."""
    if text.isascii():
        return text.lower()
    if not unicodedata.is_normalized("NFC", text):
        # In short pieces, since normalising a long run of accents takes quadratic time.
        text = _ACCENTED.sub(lambda run: unicodedata.normalize("NFC", run[0]), text)
    text = text.casefold()
    for letter, spelling in _SPELLINGS:
        text = text.replace(letter, spelling)
    return text


def wording(text: str) -> str:
    """The folded words alone, each between single spaces, so that `in` finds whole words."""
    stretches = (" ".join(_LETTERS.findall(fold(stretch))) for stretch in _stretches(text))
    return f" {' '.join(filter(None, stretches))} "


class WordStats(NamedTuple):
    words: int
    repeated: float  # the share of the text's phrases that it has used before, from 0 to 1


def word_stats(text: str) -> WordStats:
    total = phrases = distinct = 0
    for stretch in _stretches(text):
        words = _words(stretch.lower())
        total += len(words)
        phrases += max(0, len(words) - PHRASE + 1)
        distinct += len(set(map(hash, _phrases(words))))  # keeps no tuple alive
    return WordStats(total, 1 - distinct / phrases if phrases else 0.0)


def commonest_phrase(text: str) -> tuple[str, int]:
    """The phrase that recurs most, and how often. The text must have one."""
    counts = (Counter(_phrases(_words(stretch.lower()))) for stretch in _stretches(text))
    tops = (top for found in counts for top in found.most_common(1))
    phrase, times = max(tops, key=lambda top: top[1])
    return " ".join(phrase), times


def _words(text: str) -> list[str]:
    return [word for word in text.split() if word[0].isalnum() or _LETTERS.search(word)]


def _phrases(words: list[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(PHRASE)), strict=False)


def _stretches(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        space = text.find(" ", start + STRETCH)
        end = len(text) if space < 0 else space
        yield text[start:end]
        start = end
