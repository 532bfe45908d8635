"""What is measured of every model output."""

import json
import re
import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse
from operator import itemgetter
from typing import NamedTuple
from zlib import crc32

from csconsole.judge import markdown
from csconsole.judge.output_text import leaves
from csconsole.judge.words import fold, word_stats
from csconsole.values.frozen import frozen

# How many earlier outputs a new one is compared with.
RECENT_SKETCHES = 5
# Outputs that agree for this many words are alike, however they go on.
SKETCHED_WORDS = 1000
# A share of fewer stems than this is mostly chance.
FEWEST_STEMS = 8
# An input with fewer stems only names a subject, so an answer is not expected to keep to its words.
SMALLEST_MATERIAL = 20
# Answers about records of one kind share most of their words, which say nothing of whose record it
# was. Those count for this much, and not for nothing, since some steps write no other words.
STOCK_WEIGHT = 0.05

_HASHES = 64
_SKETCH = struct.Struct(f">{_HASHES}I")
_UNUSED = 0xFFFF_FFFF
_STEM_HASHES = 128
_LARGEST_STEM_HASH = 0xFFFF

STEM_LETTERS = 5
# Shorter words are mostly grammar, in any language.
SHORTEST_WORD = 4

_START = itemgetter(slice(STEM_LETTERS))
_WORD = re.compile(r"\w+")
# For UTF-8: ASCII letters become small, and ASCII punctuation becomes spaces.
_ASCII_LETTERS = bytes(
    byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)
).lower()
# A prompt may hold its material as JSON.
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
# Serbian is often typed without its marks.
_UNMARKED = (("č", "c"), ("ć", "c"), ("š", "s"), ("ž", "z"), ("đ", "dj"))
# The longer words of English and Serbian grammar. Other languages work too, a little less sharply.
_GRAMMAR = """
    about after again against also although among another because been before being between both
    could does during each either even every from have having here however into just like many more
    most much must only other over same several should since some still such than that their them
    then there these they this those though through under until very were what when where whether
    which while whose will with within without would your
    bila bile bili bilo biti dakle izmedju jedan jedna jedno jeste kada kako koja koje kojem kojih
    kojim koji kojoj koju kroz medjutim mnogo mogu moze nakon nego neka neke neki nema nije nisu
    njega njegov njegova njegove njih njihov onda ovaj ovde ovim ovog posle preko prema protiv samo
    sebe svaki svih svoj svoja svoje svoju tako takodje toga tokom tome treba uvek veoma vise zato
    zbog
"""
_GRAMMAR_WORDS = frozenset(_GRAMMAR.split())


@frozen
class Signals:
    """None means not measured."""

    words: int
    headings: int
    sources: int
    repeated: float  # the share of the text that repeats itself
    likeness: float  # to the nearest recent output: 0 shares no phrase, 1 is the same
    relevance: float | None = None  # the share of its stems that its input has
    reworded: float | None = None  # the share that a recent output has, and its input has not
    input_words: int | None = None


class Sketches(NamedTuple):
    """What is kept of an output's text, to compare later ones with."""

    phrases: bytes
    stems: bytes | None


class Sample(NamedTuple):
    """The lowest hashes of an output's stems, and those of them that are stock words."""

    stems: Sequence[int]
    of_stock: Sequence[int]
    covered: int  # It has every stem up to this hash.

    @classmethod
    def of(cls, stems: Sequence[int], stock: frozenset[int]) -> "Sample":
        covered = stems[-1] if len(stems) == _STEM_HASHES else _LARGEST_STEM_HASH
        return cls(stems, [*filter(stock.__contains__, stems)], covered)

    def weight(self, limit: int) -> float:
        return _weight(bisect_right(self.stems, limit), bisect_right(self.of_stock, limit))


class Shares(NamedTuple):
    relevance: float
    reworded: float | None


class Vocabulary(NamedTuple):
    """An output's stems, as hashes. `stock` has those that the step uses for any input."""

    stems: Sequence[int]  # sorted
    not_in_input: Sequence[int]  # sorted too, so that every process gives the same
    input_stems: int

    def against(self, ours: Sample, others: Iterable[Sample], stock: frozenset[int]) -> Shares:
        """`ours` is its own sample, and `others` are those of recent outputs."""
        new, shares = set(self.not_in_input), []
        unsampled = self.stems[len(ours.stems) :]
        of_stock = {*ours.of_stock, *filter(stock.__contains__, unsampled)}
        whole = _weight(len(self.stems), len(of_stock))
        # An answer that is longer than its input can use no more stems than the input has.
        possible = min(whole, max(self.input_stems, SMALLEST_MATERIAL))
        relevance = (whole - _weight(len(new), len(new & of_stock))) / possible
        # The highest Dice coefficient, estimated over the hashes that both samples cover.
        new.difference_update(unsampled)
        for theirs in others:
            limit, shared = min(ours.covered, theirs.covered), new.intersection(theirs.stems)
            both = _weight(len(shared), len(shared & of_stock))
            shares.append(2 * both / (ours.weight(limit) + theirs.weight(limit)))
        return Shares(relevance, max(shares, default=None))

    def sample(self) -> Sequence[int]:
        return self.stems[:_STEM_HASHES]


@frozen
class Measurement:
    """All that can be known of an output before those that came earlier are read."""

    words: int
    headings: int
    sources: int
    repeated: float
    input_words: int
    sketches: Sketches
    vocabulary: Vocabulary | None


def measure(text: str, input_text: str = "") -> Measurement:
    text = _readable(text)
    words, repeated = word_stats(text)
    opening = " ".join(text.split(None, SKETCHED_WORDS)[:SKETCHED_WORDS])
    own, vocabulary, stem_sketch = _stems(opening), None, None
    if len(own) >= FEWEST_STEMS:
        given = _stems(input_text)
        # As sets, those of 2,000 outputs that wait for one commit would take 50 MB.
        new = _short_hashes(own - given)
        stems = array("H", sorted(new | _short_hashes(own & given)))
        vocabulary = Vocabulary(stems, array("H", sorted(new)), len(given))
        sample = vocabulary.sample()
        stem_sketch = struct.pack(f">{len(sample)}H", *sample)
    return Measurement(
        words=words,
        headings=len(markdown.headings(text)),
        sources=len(markdown.sources(text)),
        repeated=repeated,
        input_words=len(input_text.split()),
        sketches=Sketches(_phrase_sketch(opening), stem_sketch),
        vocabulary=vocabulary,
    )


def compare(
    output: Measurement, recent: Sequence[Sketches], stock: frozenset[int] = frozenset()
) -> Signals:
    """The signals of one output.

    `recent` is of the step's last accepted outputs, oldest first. Leave out this job's own
    attempts, which are rightly alike.
    """
    recent = recent[-RECENT_SKETCHES:]
    phrases, stems = set(_stored_phrases(output.sketches.phrases)), output.sketches.stems
    likeness = max(
        [_likeness(phrases, _stored_phrases(old.phrases)) for old in recent], default=0.0
    )
    relevance = reworded = None
    if stems and (vocabulary := output.vocabulary):
        samples = [_stored_sample(old.stems, stock) for old in recent if old.stems]
        relevance, reworded = vocabulary.against(_stored_sample(stems, stock), samples, stock)
    counts = (output.words, output.headings, output.sources)
    return Signals(*counts, output.repeated, likeness, relevance, reworded, output.input_words)


def _stems(text: str) -> set[int]:
    """What a text is about, as hashes. It is the same for "Београда", "Beogradu" and "BEOGRAD"."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1] or "20", 16)), text)
    # Most words need no more than this table, which is several times quicker than a pattern.
    words = set(text.encode(errors="replace").translate(_ASCII_LETTERS).decode().split())
    if others := [*filterfalse(str.isascii, words)]:
        words.difference_update(others)
        folded = fold(" ".join(others))
        for marked, plain in _UNMARKED:
            folded = folded.replace(marked, plain)
        words.update(_WORD.findall(folded))
    words -= _GRAMMAR_WORDS
    return {
        crc32((start[:-1] if start[-1] in "aeiou" else start).encode())
        for start in map(_START, words)
        if len(start) >= SHORTEST_WORD
    }


def _readable(text: str) -> str:
    """The text, or the string values of a JSON output."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return "\n\n".join(leaf for leaf in leaves(value) if isinstance(leaf, str))


def _phrase_sketch(opening: str) -> bytes:
    """A bottom-k MinHash of the runs of three words. CRC-32 is the same in every process."""
    words = opening.lower().encode(errors="replace").split()
    words += [b""] * (3 - len(words))
    runs = set(map(crc32, map(b"".join, zip(words, words[1:], words[2:], strict=False))))
    enough = _UNUSED // len(runs) * _HASHES * 3 // 2  # Sorting the rest would take a third longer.
    low = [run for run in runs if run < enough]
    hashes = sorted(low if len(low) >= _HASHES else runs)[:_HASHES]
    return _SKETCH.pack(*hashes, *[_UNUSED] * (_HASHES - len(hashes)))


def _likeness(ours: set[int], theirs: Sequence[int]) -> float:
    """An estimate of the Jaccard index of the two outputs' runs."""
    if not (shared := ours.intersection(theirs)):
        return 0.0
    sample = sorted(ours.union(theirs))[:_HASHES]
    return len(shared.intersection(sample)) / len(sample)


def _short_hashes(stems: Iterable[int]) -> set[int]:
    return {stem & _LARGEST_STEM_HASH for stem in stems}


@lru_cache(maxsize=64)  # Each output is compared with the next five.
def _stored_phrases(sketch: bytes) -> Sequence[int]:
    hashes = _SKETCH.unpack(sketch) if len(sketch) == _SKETCH.size else ()
    return hashes[: bisect_left(hashes, _UNUSED)]


@lru_cache(maxsize=64)
def _stored_sample(sketch: bytes, stock: frozenset[int]) -> Sample:
    return Sample.of(struct.unpack_from(f">{len(sketch) // 2}H", sketch), stock)


def _weight(stems: int, of_stock: int) -> float:
    return stems - (1 - STOCK_WEIGHT) * of_stock
