"""Styled pieces of text, with control characters removed, cut to a width.

Only the terminal's own colours are used, and none that is hard to read on white or on black.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from operator import itemgetter

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from csconsole.pages.blocks import ACTIVE, ATTENTION, BAD, GOOD, REMOVED
from csconsole.text import printable

# A page's cell, or one of the console's own, whose style may mix tones with Rich's words.
Styled = str | tuple[str, str]

_STYLES: dict[str, str] = {
    BAD: "bold red",
    GOOD: "green",
    ATTENTION: "bold magenta",
    ACTIVE: "cyan",
    REMOVED: "red",
}
_BREAKS = str.maketrans("\n\t\u2028\u2029", "    ")


def _parts(cell: Styled) -> tuple[str, str]:
    return (cell, "") if isinstance(cell, str) else cell


def flat(text: str) -> str:
    return printable(text).translate(_BREAKS)


def width_of(*cells: Styled) -> int:
    return sum(cell_len(flat(_parts(cell)[0])) for cell in cells)


def fit(text: str, width: int, right: bool = False) -> str:
    text, taken = _cut(text, width)
    spare = " " * (width - taken)
    return spare + text if right else text + spare


def _cut(text: str, width: int) -> tuple[str, int]:
    """The text cut to at most `width`, and its width."""
    text = flat(text)
    if (taken := cell_len(text)) <= width:
        return text, taken
    return (set_cell_size(text, width - 1) + "…", width) if width > 0 else ("", 0)


def strip_of(cells: Iterable[Styled], width: int, style: str = "") -> Strip:
    """One line of exactly this width. A `style` replaces those of the cells."""
    pieces, left = [], width
    for text, own_style in map(_parts, cells):
        if left > 0:
            shown, taken = _cut(text, left)
            pieces.append((shown, style or own_style))
            left -= taken
    # Textual's cost grows with the number of segments, so neighbours of one style are merged.
    runs = groupby([*pieces, (" " * left, style)], key=itemgetter(1))
    segments = (Segment("".join(text for text, _ in run), _style(name)) for name, run in runs)
    return Strip(segments, width)


@cache
def _style(name: str) -> Style:
    return Style.parse(" ".join(_STYLES.get(word, word) for word in name.split()) or "none")


def spread(left: Sequence[Styled], right: Sequence[Styled], width: int) -> Strip:
    """`right` keeps its room at the right edge."""
    kept = min(width, width_of(*right))
    return Strip.join([strip_of(left, width - kept), strip_of(right, kept)])
