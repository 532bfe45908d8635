"""What is measured of every model output."""

import json
import struct
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

from csconsole.judge import markdown
from csconsole.judge.output_text import leaves
from csconsole.judge.words import word_stats
from csconsole.watch.drift.stems import stems

# How many earlier outputs a new one is compared with.
RECENT_SKETCHES = 5
# Outputs that agree for this many words are alike, however they go on.
SKETCHED_WORDS = 1000
# A share of fewer stems than this is mostly chance.
FEWEST_STEMS = 8
# An input with fewer stems only names a subject, so an answer is not expected to keep to its words.
SMALLEST_MATERIAL = 20

_HASHES = 64
_SKETCH = struct.Struct(f">{_HASHES}I")
_UNUSED = 0xFFFF_FFFF
_STEM_HASHES = 128
_LARGEST_STEM_HASH = 0xFFFF


@dataclass(frozen=True)
class Signals:
    """Baselines store these in order, so a new one goes last. None means not measured."""

    words: int
    headings: int
    sources: int
    repeated: float  # the share of the text that repeats itself
    likeness: float  # to the nearest recent output: 0 shares no phrase, 1 is the same
    relevance: float | None = None  # the share of its stems that its input has
    reworded: float | None = None  # the share that a recent output has, and its input has not
    input_words: int | None = 0  # None if it was stored by a release that ignored inputs


class Sketches(NamedTuple):
    """What is kept of an output's text, to compare later ones with."""

    phrases: bytes
    stems: bytes | None


@dataclass(frozen=True)
class Measurement:
    """All that can be known of an output before those that came earlier are read."""

    words: int
    headings: int
    sources: int
    repeated: float
    relevance: float | None
    input_words: int
    sketches: Sketches
    not_in_input: frozenset[int]  # hashes of stems


def measure(text: str, input_text: str = "") -> Measurement:
    text = _readable(text)
    words, repeated = word_stats(text)
    opening = " ".join(text.split(None, SKETCHED_WORDS)[:SKETCHED_WORDS])
    own, relevance, stem_sketch, new = stems(opening), None, None, set()
    if len(own) >= FEWEST_STEMS:
        given = stems(input_text)
        new = own - given
        # An answer that is longer than its input can use no more stems than the input has.
        relevance = (len(own) - len(new)) / min(len(own), max(len(given), SMALLEST_MATERIAL))
        smallest = sorted(_stem_hashes(own))[:_STEM_HASHES]
        stem_sketch = struct.pack(f">{len(smallest)}H", *smallest)
    return Measurement(
        words=words,
        headings=len(markdown.headings(text)),
        sources=len(markdown.sources(text)),
        repeated=repeated,
        relevance=relevance,
        input_words=len(input_text.split()),
        sketches=Sketches(_phrase_sketch(opening), stem_sketch),
        not_in_input=_stem_hashes(new),
    )


def compare(output: Measurement, recent: Sequence[Sketches]) -> Signals:
    """The signals of one output.

    `recent` is of the step's last accepted outputs, oldest first. Leave out this job's own
    attempts, which are rightly alike.
    """
    recent = recent[-RECENT_SKETCHES:]
    phrases = set(_SKETCH.unpack(output.sketches.phrases)) - {_UNUSED}
    likeness = max((_likeness(phrases, old.phrases) for old in recent), default=0.0)
    reworded = None
    if output.sketches.stems:
        ours, new = _unpack_stems(output.sketches.stems), output.not_in_input
        theirs = (_unpack_stems(old.stems) for old in recent if old.stems)
        reworded = max((_shared_stems(ours, new, each) for each in theirs), default=None)
    counts = (output.words, output.headings, output.sources)
    return Signals(
        *counts, output.repeated, likeness, output.relevance, reworded, output.input_words
    )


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
    runs = map(crc32, words[2:], map(crc32, words[1:], map(crc32, words)))
    hashes = sorted(set(runs))[:_HASHES]
    return _SKETCH.pack(*hashes, *[_UNUSED] * (_HASHES - len(hashes)))


def _likeness(ours: set[int], sketch: bytes) -> float:
    """An estimate of the Jaccard index of the two outputs' runs."""
    theirs = _SKETCH.unpack(sketch) if len(sketch) == _SKETCH.size else ()
    if not (shared := ours.intersection(theirs)):
        return 0.0
    sample = sorted(ours.union(theirs) - {_UNUSED})[:_HASHES]
    return len(shared.intersection(sample)) / len(sample)


def _stem_hashes(found: Iterable[str]) -> frozenset[int]:
    return frozenset([crc32(stem) & _LARGEST_STEM_HASH for stem in map(str.encode, found)])


def _unpack_stems(sketch: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f">{len(sketch) // 2}H", sketch)


def _shared_stems(ours: Sequence[int], counted: frozenset[int], theirs: Sequence[int]) -> float:
    """An estimate of the Dice coefficient, from the range of hashes that both sketches cover."""
    full = [hashes[-1] for hashes in (ours, theirs) if len(hashes) == _STEM_HASHES]
    limit = min(full, default=_LARGEST_STEM_HASH)
    ours, theirs = ours[: bisect_right(ours, limit)], theirs[: bisect_right(theirs, limit)]
    return 2 * len(counted.intersection(theirs)) / (len(ours) + len(theirs))
