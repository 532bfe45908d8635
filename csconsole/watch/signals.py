"""What is measured of every model output."""

import json
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from zlib import crc32

from csconsole.judge import markdown
from csconsole.judge.output_text import leaves
from csconsole.judge.words import word_stats

# How many earlier sketches an output is compared with.
RECENT_SKETCHES = 5
# Outputs that agree for this many words are alike, however they go on.
SKETCHED_WORDS = 1000

_HASHES = 64
_SKETCH = struct.Struct(f">{_HASHES}I")
_UNUSED = 0xFFFF_FFFF


@dataclass(frozen=True)
class Signals:
    words: int
    headings: int
    sources: int
    repeated: float  # the share of the text that repeats itself
    likeness: float  # to the nearest recent output: 0 shares no phrase, 1 is the same
    sketch: bytes = b""  # for measuring later outputs; drift does not read it


def measure(text: str, recent: Sequence[bytes]) -> Signals:
    """The signals of one output.

    `recent` holds the sketches of the step's last accepted outputs, oldest first. Leave out this
    job's own attempts, which are rightly alike.
    """
    text = _readable(text)
    words, repeated = word_stats(text)
    hashes = _smallest_hashes(text)
    return Signals(
        words=words,
        headings=len(markdown.headings(text)),
        sources=len(markdown.sources(text)),
        repeated=repeated,
        likeness=max((_likeness(hashes, old) for old in recent[-RECENT_SKETCHES:]), default=0.0),
        sketch=_SKETCH.pack(*hashes, *[_UNUSED] * (_HASHES - len(hashes))),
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


def _smallest_hashes(text: str) -> list[int]:
    """A bottom-k MinHash of the runs of three words. CRC-32 is the same in every process."""
    words = text.lower().encode(errors="replace").split(None, SKETCHED_WORDS)[:SKETCHED_WORDS]
    words += [b""] * (3 - len(words))
    runs = map(crc32, words[2:], map(crc32, words[1:], map(crc32, words)))
    return sorted(set(runs))[:_HASHES]


def _likeness(hashes: list[int], sketch: bytes) -> float:
    """An estimate of the Jaccard index of the two outputs' runs."""
    if len(sketch) != _SKETCH.size:
        return 0.0
    ours, theirs = set(hashes), set(_SKETCH.unpack(sketch)) - {_UNUSED}
    sample = sorted(ours | theirs)[:_HASHES]
    return len(ours.intersection(theirs, sample)) / len(sample)
