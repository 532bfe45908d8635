"""How commands print. Messages go to stderr and data to stdout, both made safe for a terminal."""

import json
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, tzinfo
from itertools import zip_longest

from csconsole.text import data_without_secrets, excerpt, printable, redact
from csconsole.text import utc_time as utc_time

GAP = "  "
NARROWEST_COLUMN = 6
# What json.dumps leaves as it is, and a terminal would obey.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def say(message: str) -> None:
    """A message for the operator, on stderr."""
    print(printable(redact(message)), file=sys.stderr, flush=True)


def write(*lines: str) -> None:
    """Data, on stdout."""
    sys.stdout.writelines(f"{printable(line)}\n" for line in lines)


def write_json(value: object) -> None:
    print(as_json(value, indent=2))


def write_json_array(values: Iterable[object]) -> None:
    """One element a line, written as they come."""
    before = "[\n"
    for value in values:
        sys.stdout.write(before + as_json(value))
        before = ",\n"
    print("[]" if before == "[\n" else "\n]")


def as_json(value: object, indent: int | None = None) -> str:
    text = json.dumps(data_without_secrets(value, numbers=False), ensure_ascii=False, indent=indent)
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def write_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[object]],
    right: Collection[str] = (),
    under: Sequence[str] = (),
) -> None:
    """Plain columns that fit the screen, or 80 columns in a pipe.

    Columns whose header is in `right` are aligned right and never cut. None is an empty cell.
    `under` has a line to go below each row, for what must not be cut.
    """
    from rich.cells import cell_len, set_cell_size

    table = [
        [header.upper() for header in headers],
        *([excerpt("" if cell is None else str(cell)) for cell in row] for row in rows),
    ]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    cuttable = [index for index, header in enumerate(headers) if header not in right]
    for _ in range(sum(widths) + len(GAP) * (len(widths) - 1) - screen_width()):
        widest = max(cuttable, key=lambda index: (widths[index], index), default=None)
        if widest is None or widths[widest] <= NARROWEST_COLUMN:
            break
        widths[widest] -= 1

    def fitted(cell: str, width: int, header: str) -> str:
        if cell_len(cell) > width:
            return set_cell_size(cell, width - 1) + "…"
        return cell.rjust(width) if header in right else set_cell_size(cell, width)

    for row, below in zip_longest(table, ["", *under]):
        write(GAP.join(map(fitted, row, widths, headers)).rstrip(), *filter(None, [below]))


def write_wrapped(text: str, first: str = "", rest: str | None = None) -> None:
    """Prose, folded to the screen. `first` starts its first line and `rest` the others."""
    from rich.cells import cell_len

    indent, width = " " * cell_len(first) if rest is None else rest, screen_width()
    for paragraph in printable(text).expandtabs().splitlines() or [""]:
        line, is_empty = first, True
        # A path or a URL stays in one piece, to be copied.
        for word in re.findall(" *[^ ]+", paragraph.rstrip()):
            if not is_empty and cell_len(line + word) > width:
                write(line)
                line, word = indent, word.lstrip()
            line, is_empty = line + word, False
        write(line.rstrip())
        first = indent


def screen_width() -> int:
    return max(40, shutil.get_terminal_size().columns)


def local_time(at: float, zone: tzinfo, layout: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(at, zone).strftime(layout)
