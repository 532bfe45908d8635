"""How commands print. Messages go to stderr and data to stdout, both made safe for a terminal."""

import csv
import json
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from itertools import islice, zip_longest

from csconsole.pages.blocks import (
    Block,
    Commands,
    Exact,
    Fields,
    Markdown,
    Para,
    Plots,
    Quote,
    Remedies,
    Section,
    SideBySide,
    Table,
    parts,
    text_of,
)
from csconsole.text import data_without_secrets, excerpt, is_formula, printable, redact, visible
from csconsole.text import utc_time as utc_time

# Of a long output on a screen. A pipe gets all of it.
SHOWN_CHARACTERS, SHOWN_LINES = 600, 12
# What json.dumps leaves as it is, and a terminal would obey.
_UNSAFE_IN_JSON = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def say(message: str) -> None:
    """A message for the operator, on stderr."""
    with suppress(OSError):  # With 2>&1 it would otherwise overtake the data before it.
        sys.stdout.flush()
    print(printable(redact(message)), file=sys.stderr, flush=True)


def write(*lines: str) -> None:
    """Data, on stdout."""
    sys.stdout.writelines(f"{printable(line)}\n" for line in lines)


def draw(*blocks: Block) -> None:
    """A page, on stdout. It has no colours, so tones are dropped."""
    for block in blocks:
        match block:
            case Section(title, inner):
                write("", *([excerpt(title)] if title else []))
                draw(*inner)
            case Para(text, _, label):
                write_wrapped(text, parts(label)[0])
            case Quote(text, brief):
                if brief and sys.stdout.isatty() and len(text) > SHOWN_CHARACTERS:
                    text = f"{printable(text)[:SHOWN_CHARACTERS]}… (pipe this to less for more)"
                write_wrapped(text, "  | ", "  | ")
            case Exact(text) | Markdown(text):
                write(visible(text))
            case SideBySide():
                _draw_side_by_side(block)
            case Commands(text):
                write(*(f"    {line}" for line in text.splitlines()))
            case Remedies(remedies):
                draw(*(Commands(remedy.command) for remedy in remedies))
            case Fields():
                draw(*block.paras())
            case Table():
                _draw_table(block.within(screen_width()))
            case Plots():
                draw(*block.in_words())
            case _:
                write_wrapped(text_of(block))


def _draw_table(table: Table) -> None:
    """Plain columns that fit the screen, or 80 columns in a pipe."""
    from csconsole.text.layout import GAP, aligned

    rows = [[column.title.upper() for column in table.columns]]
    rows += ([parts(cell)[0] for cell in row] for row in table.rows)
    widths = (max(map(len, column)) + len(GAP) for column in zip(*rows, strict=True))
    under = []  # a line below each row, for what must not be cut
    if table.columns[-1].whole and sum(widths) - len(GAP) > screen_width():
        _, *lasts = (row.pop() for row in rows)
        under = [text and f"    {text if '://' in text else excerpt(text, 76)}" for text in lasts]
    right = [column.right for column in table.columns[: len(rows[0])]]
    for cells, below in zip_longest(aligned(rows, right, screen_width()), ["", *under]):
        write(GAP.join(cells).rstrip(), *filter(None, [below]))


def _draw_side_by_side(block: SideBySide) -> None:
    from csconsole.text.layout import side_by_side

    lines = side_by_side(block.left, block.right, screen_width())
    write(*islice(lines, SHOWN_LINES if sys.stdout.isatty() else None))
    if next(lines, None) is not None:
        write("… (pipe this to less for all of it)")


def write_csv(header: Sequence[str], records: Iterable[Mapping[str, object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_csv_cell, record.values()) for record in records)


def _csv_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else as_json(value)
    text = printable(value)
    return f"'{text}" if is_formula(text) else text


def write_json(value: object) -> None:
    print(as_json(value, indent=2))


def write_json_object(fields: Mapping[str, object]) -> None:
    """As `write_json`. A field that is an iterator is a list, written as its elements come."""

    def put(before: str, value: object, depth: int) -> None:
        sys.stdout.write(before + as_json(value, indent=2).replace("\n", "\n" + "  " * depth))

    for place, (name, value) in enumerate(fields.items()):
        put(",\n  " if place else "{\n  ", name, 1)
        if not isinstance(value, Iterator):
            put(": ", value, 1)
            continue
        written = 0
        for written, element in enumerate(value, 1):
            put(": [\n    " if written == 1 else ",\n    ", element, 2)
        sys.stdout.write("\n  ]" if written else ": []")
    print("\n}")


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


def local_time(at: float, zone: tzinfo) -> str:
    return f"{datetime.fromtimestamp(at, zone):%Y-%m-%d %H:%M}"
