"""Finds quotations in a text, and looks them up in a source."""

import re

from csconsole.judge.markdown import prose, without_targets
from csconsole.judge.words import count_words, wording

# Fewer words between quotation marks are a name or a term.
SHORTEST = 5

_MARKED = re.compile(r"(?<!\w)[\"“„«»](?! )([^\"“”„«»\0]++)[\"“”«»]")
_BLOCK = re.compile(r"(?:^ {0,3}>.*+\n?){1,200}", re.M)
_CALLOUT = re.compile(r"\W{0,8}?(?:\*\*|\[!|\w++(?: \w++)?:)")
_MARGIN = re.compile(r"^[ >]++(?:(?:—|–|--).*)?", re.M)
_GAP = re.compile(r"…|\.\.\.|\[[^\[\]]{0,80}+\](?!\()")


def quotations_in(text: str) -> list[str]:
    """What stands in double quotation marks or in a block quote that is not a note or tip."""
    text = prose(text)
    found = _MARKED.findall(text.replace("\n\n", "\0"))
    for block in dict.fromkeys(_BLOCK.findall(text)):
        quoted = _MARGIN.sub("", block).strip()
        if not _CALLOUT.match(quoted) and not _MARKED.match(quoted.lstrip("*_")):
            found.append(quoted)
    return [quoted for quoted in dict.fromkeys(found) if count_words(quoted) >= SHORTEST]


def wording_of(source: str) -> str:
    return wording(without_targets(source))


def is_in_wording(quotation: str, source_wording: str) -> bool:
    """Whether a `wording_of` has these words in order. An ellipsis or a [note] skips some."""
    position, found = 0, False
    for piece in map(wording, _GAP.split(quotation)):
        if piece.strip():
            start = source_wording.find(piece, position)
            if start < 0:
                return False
            position, found = start + len(piece) - 1, True
    return found
