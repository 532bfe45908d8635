"""What differs between two texts, word by word."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from csconsole.pages.blocks import GOOD, PLAIN, REMOVED, Tone

# Comparing can take quadratic time, so longer stretches are shown as replaced whole.
MOST_COMPARED = 1000
WORDS_AROUND = 8
# Between texts that share less than this, marks would only be noise.
LEAST_SHARED = 0.5

Piece = tuple[str, Tone]  # PLAIN if both texts have it, and otherwise REMOVED or GOOD


def passages(old: str, new: str) -> Iterator[list[Piece]]:
    """Only the lines that differ, with long stretches of the same words left out."""
    was, now = ([line for line in text.splitlines() if line] for text in (old, new))
    for is_same, removed, added in _compared(was, now):
        if not is_same:
            pieces = _by_word(*("".join(f"{line}\n" for line in each) for each in (removed, added)))
            yield [(text if tone else _shortened(text), tone) for text, tone in pieces]


def marked(old: str, new: str) -> tuple[str, str] | None:
    """Both texts, as with [-this-] and {+that+}. None if one is a rewrite of the other."""
    pieces: list[Piece] = []
    lines = (f"{text}\n".splitlines(keepends=True) for text in (old, new))
    for is_same, removed, added in _compared(*lines):
        pieces += (
            [("".join(added), PLAIN)] if is_same else _by_word("".join(removed), "".join(added))
        )
    if sum(len(text) for text, tone in pieces if not tone) < LEAST_SHARED * min(len(old), len(new)):
        return None

    def side(own: Tone, marks: str) -> str:
        return "".join(
            re.sub(r"(?s)\S(.*\S)?", marks, text) if tone else text
            for text, tone in pieces
            if tone in (PLAIN, own)
        ).removesuffix("\n")

    return side(REMOVED, r"[-\g<0>-]"), side(GOOD, r"{+\g<0>+}")


def _compared(old: list[str], new: list[str]) -> Iterator[tuple[bool, list[str], list[str]]]:
    if max(len(old), len(new)) > MOST_COMPARED:
        yield old == new, old, new
        return
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        yield tag == "equal", old[start:end], new[new_start:new_end]


def _words(text: str) -> list[str]:
    return re.findall(r"\S+\s*|\s+", text)


def _by_word(old: str, new: str) -> Iterator[Piece]:
    for is_same, removed, added in _compared(_words(old), _words(new)):
        pieces = [(added, PLAIN)] if is_same else [(removed, REMOVED), (added, GOOD)]
        yield from (("".join(words), tone) for words, tone in pieces if words)


def _shortened(text: str) -> str:
    words = _words(text)
    if len(words) <= 3 * WORDS_AROUND:
        return text
    return "".join([*words[:WORDS_AROUND], "… ", *words[-WORDS_AROUND:]])
