"""Lays outputs out for reading, on the command line and in the console alike."""

import json
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size

from csconsole.text import printable

DIVIDER = " │ "


def indented(output: str) -> str:
    """A JSON answer with a line for each value. Any other text stays as it is."""
    try:
        value = json.loads(output)
        return (
            json.dumps(value, ensure_ascii=False, indent=1) if isinstance(value, dict) else output
        )
    except (ValueError, RecursionError):
        return output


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
