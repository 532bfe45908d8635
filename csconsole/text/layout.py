"""Lays text out in columns of characters, on the command line and in the console alike."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size

from csconsole.text import excerpt, printable

GAP = "  "
DIVIDER = " │ "
NARROWEST_COLUMN = 6


def aligned(rows: Sequence[Sequence[str]], right: Sequence[bool], width: int) -> list[list[str]]:
    """Cells padded or cut so that a row, with a GAP between them, fits. Numbers are never cut."""
    table = [[excerpt(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    cuttable = [at for at, is_number in enumerate(right) if not is_number]
    for _ in range(sum(widths) + len(GAP) * (len(widths) - 1) - width):
        widest = max(cuttable, key=lambda at: (widths[at], at), default=None)
        if widest is None or widths[widest] <= NARROWEST_COLUMN:
            break
        widths[widest] -= 1
    return [list(map(_fitted, row, widths, right)) for row in table]


def _fitted(cell: str, width: int, is_number: bool) -> str:
    if cell_len(cell) > width:
        return set_cell_size(cell, width - 1) + "…"
    return cell.rjust(width) if is_number else set_cell_size(cell, width)


def side_by_side(left: str, right: str, width: int) -> Iterator[str]:
    half = max(4, (width - len(DIVIDER)) // 2)
    for one, other in zip_longest(_folded(left, half), _folded(right, half), fillvalue=""):
        yield f"{set_cell_size(one, half)}{DIVIDER}{other}".rstrip()


def _folded(text: str, width: int) -> Iterator[str]:
    for paragraph in printable(text).expandtabs(4).splitlines():
        line: str | None = None
        for word in paragraph.split(" "):
            if line is not None and cell_len(line) + 1 + cell_len(word) <= width:
                line += f" {word}"
                continue
            if line:
                yield line
            *whole, line = chop_cells(word, width) or [""]
            yield from whole
        yield line or ""
