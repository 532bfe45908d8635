"""Reads a table as spreadsheets and editors save it, and the numbers in it."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeVar

from csconsole.errors import BadInput
from csconsole.text import one_line

LARGEST_FILE = 256 * 2**20
LONGEST_LINE = 16 * 2**20
MOST_ROWS = 1_000_000
MOST_COLUMNS = 20_000
# The header is looked for in this much of the top of a file.
TOP_LINES, TOP_CHARACTERS = 100, 2**18

SEPARATORS = ",;\t|"
# A table of one column has no separator, so a comma in it is text. No line holds this character.
NO_SEPARATOR = "\0"
BOM = "\ufeff"

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\n])"?[,;\t ]*\n?', re.IGNORECASE)
# A typeset minus, and the full-width marks of East Asian keyboards.
_ASCII_MARKS = str.maketrans("−－＋．，", "--+.,")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{group}]\d{{2,3}})*[{group}]\d{{3}})"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d{{1,3}})?"
    )
    for mark, group in ((".", r",'’\s"), (",", r".'’\s"))
}

T = TypeVar("T")
Value = str | int | float | None


class Position(NamedTuple):
    """A spreadsheet counts rows and an editor lines. They part after a cell with a line break."""

    row: int
    line: int  # that the row starts on

    def __str__(self) -> str:
        return str(self.row) if self.row == self.line else f"{self.row} (line {self.line})"


class Row(NamedTuple):
    at: Position
    cells: list[str]


class Table(NamedTuple):
    header: Row
    rows: Iterator[Row]  # each as wide as the header, or in a workbook perhaps wider
    separator: str


class Change(NamedTuple):
    at: Position
    cells: dict[int, Value]  # by column, from 0


class Typed(str):
    """A workbook's number or date, as the sheet shows it. An error such as #N/A has no value."""

    value: Decimal | datetime | None

    def __new__(cls, shown: str, value: Decimal | datetime | None = None) -> Self:
        cell = super().__new__(cls, shown)
        cell.value = value
        return cell


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    try:
        with path.open("rb") as stream:
            if path.stat().st_size > LARGEST_FILE:
                raise _too_large(str(path))
            yield stream
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror or error}.") from None


def codec_of(encoding: str) -> str:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise BadInput(f"There is no encoding {quoted(encoding)}. Try cp1252 or utf-16.") from None
    return codecs.lookup(encoding).name.removesuffix("-sig")


def read_lines(
    stream: IO[bytes], name: str, encoding: str = "utf-8", remedy: str = ""
) -> Generator[str, None, None]:
    """The lines of a file, whatever their endings, within the size limits."""
    not_text = BadInput(
        f"{name} is not {encoding.upper()} text. Save it as UTF-8 (in Excel: CSV UTF-8){remedy}."
    )
    size = number = 0
    with io.TextIOWrapper(stream, encoding=encoding) as text:
        try:
            while line := text.readline(LONGEST_LINE + 1):
                size, number = size + len(line), number + 1
                if "\0" in line:
                    raise not_text
                if len(line) > LONGEST_LINE:
                    raise row_error(name, number, f"it is over {LONGEST_LINE // 2**20} MB.")
                if size > LARGEST_FILE:
                    raise _too_large(name)
                # A byte order mark may follow a blank line, or start a file that was appended.
                yield line.removeprefix(BOM)
        except UnicodeError:
            raise not_text from None


def read_table(lines: Iterator[str], name: str, fit: Callable[[list[str]], int]) -> Table:
    """Find the separator and the header, and stream the rows below it.

    `fit` scores how much a row looks like the header that the caller expects.
    """
    top = _top(lines)
    separators = SEPARATORS
    if top and (declared := _SEPARATOR_LINE.fullmatch(top[0])):
        separators, top[0] = declared[1], "\n"
    csv.field_size_limit(max(LONGEST_LINE, csv.field_size_limit()))
    candidates = [found for each in separators for found in _header_candidates(top, each, fit)]
    if not candidates:
        raise BadInput(f"{name} is empty. It should have a header and rows below it.")
    _, header, separator = max(candidates, key=lambda candidate: candidate[0])
    if len(header.cells) == 1 and len(separators) > 1:
        separator = NO_SEPARATOR
    rows = _rows(chain(top[header.at.line - 1 :], lines), name, separator, header.at)
    header = next(rows)
    if len(header.cells) > MOST_COLUMNS:
        raise row_error(name, header.at, f"it has over {MOST_COLUMNS:,} columns.")
    header = Row(header.at, [cell.strip() for cell in header.cells])
    return Table(header, _body(limited(rows, name), name, header.cells), separator)


def sheet_table(rows: Iterator[Row], name: str, fit: Callable[[list[str]], int]) -> Table:
    """`read_table`, for the rows of a workbook's sheet."""
    if not (top := [*islice(rows, TOP_LINES)]):
        raise BadInput(f"{name} is empty. It should have a header and rows below it.")
    header = max(top, key=lambda row: (fit(row.cells), sum(map(bool, row.cells)), -row.at.row))
    names, below = [cell.strip() for cell in header.cells], top[top.index(header) + 1 :]
    body = (
        Row(at, cells + [""] * (len(names) - len(cells)))
        for at, cells in limited(chain(below, rows), name)
        if len(names) == 1 or cells != names
    )
    return Table(Row(header.at, names), body, NO_SEPARATOR)


def copy_with_changes(
    source: IO[str],
    target: IO[str],
    encoding: str,
    name: str,
    changes: Iterable[Change],
    separator: str,
    new_separator: str,
    width: int,
) -> None:
    """Every other character stays. Open both files with newline="", and give the rows in order.

    From the first change on, a row with fewer than `width` cells gets empty ones. The separators
    differ only for a table of one column, which has none.
    """
    mark = re.escape(separator)
    one_cell = re.compile(rf'({BOM}? *"(?:[^"]++|"")*+"|[^{mark}]*+){mark}')
    waiting = iter(changes)
    change = next(waiting, None)
    line = change.at.line if change else 1
    target.writelines(islice(source, line - 1))
    while (change or width) and (lines := _lines_of_a_row(source, separator)):
        whole, changed = "".join(lines), {}
        if change and change.at.line == line:
            at, changed, change = *change, next(waiting, None)
        line, row = line + len(lines), whole.rstrip("\r\n")
        if changed or (width and row.strip()):
            cells = one_cell.findall(row + separator)
            if width and separator != new_separator and not row.lstrip(f"{BOM} ").startswith('"'):
                cells = [_written(row, new_separator)]
            cells += [""] * (max(width, max(changed, default=0) + 1) - len(cells))
            for place, value in changed.items():
                cells[place] = _written(value, new_separator)
            whole = new_separator.join(cells) + whole[len(row) :]
        try:
            target.write(whole)
        except UnicodeEncodeError as error:
            lacking = f"{encoding} has no {quoted(error.object[error.start])}"
            raise row_error(name, at, f"{lacking}. Save it as UTF-8, and enqueue that.") from None
    target.writelines(source)


def limited(rows: Iterable[T], name: str) -> Iterator[T]:
    rest = iter(rows)
    yield from islice(rest, MOST_ROWS)
    if next(rest, None):
        raise BadInput(f"{name} has over {MOST_ROWS:,} rows. Split it into several files.")


def row_error(name: str, at: Position | int, problem: str) -> BadInput:
    return BadInput(f"{name}, row {at}: {problem}")


def quoted(cell: str) -> str:
    return f'"{one_line(cell[:500], 60)}"'


def number_readings(cell: str) -> dict[str, Decimal]:
    """What the cell is worth under each decimal mark that it can be read with.

    "1.234" has two readings, "1.234,5" has one, and "soon" has none.
    """
    text = cell.strip().translate(_ASCII_MARKS)
    if len(text) > 100:
        return {}
    return {
        mark: Decimal(re.sub(rf"[^\deE+{mark}-]", "", text).replace(",", "."))
        for mark, pattern in _NUMBER.items()
        if pattern.fullmatch(text)
    }


def _lines_of_a_row(source: IO[str], separator: str) -> list[str]:
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in source:
            taken.append(line)
            yield line.removeprefix(BOM)

    next(csv.reader(lines(), delimiter=separator, skipinitialspace=True), None)
    return taken


def _written(value: Value, separator: str) -> str:
    text = str(value)
    needs_quotes = text != text.strip() or any(mark in text for mark in f'"\r\n{separator}')
    return '"' + text.replace('"', '""') + '"' if needs_quotes else text


def _too_large(name: str) -> BadInput:
    return BadInput(f"{name} is over {LARGEST_FILE // 2**20} MB. Split it into several files.")


def _top(lines: Iterator[str]) -> list[str]:
    top, size = [], 0
    for line in islice(lines, TOP_LINES):
        top.append(line)
        size += len(line)
        if size > TOP_CHARACTERS:
            break
    return top


def _header_candidates(
    top: list[str], separator: str, fit: Callable[[list[str]], int]
) -> Iterator[tuple[tuple[int, ...], Row, str]]:
    """Each row with its rank as the header: by fit, then by shape, and the first of equals."""
    reader = csv.reader(
        (line[:TOP_CHARACTERS] for line in top), delimiter=separator, skipinitialspace=True
    )
    rows, line = [], 1
    for number, cells in enumerate(reader, 1):
        if "".join(cells).strip(SEPARATORS + " \n"):
            rows.append(Row(Position(number, line), [cell.strip() for cell in cells]))
        line = reader.line_num + 1
    widths = Counter(len(row.cells) for row in rows)
    for row in rows:
        filled = sum(map(bool, row.cells))
        rows_alike = widths[len(row.cells)] if filled > 1 else 0
        yield (fit(row.cells), rows_alike, filled, -row.at.line, len(row.cells)), row, separator


def _rows(lines: Iterable[str], name: str, separator: str, first: Position) -> Iterator[Row]:
    # Strict, or one unclosed quote would silently swallow every row after it.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    at = first
    try:
        for cells in reader:
            if "".join(cells).strip():
                bare = list(map(str.strip, cells))
                yield Row(at, bare if bare == cells else list(map(_unpadded, cells)))
            at = Position(at.row + 1, first.line + reader.line_num)
    except csv.Error as error:
        problem = (
            f"a cell is over {LONGEST_LINE // 2**20} MB, or its quote is never closed."
            if "field limit" in str(error)
            else 'a quoted cell does not end at its closing quote. Close it, and write " as "".'
        )
        raise row_error(name, at, problem) from None


def _unpadded(cell: str) -> str:
    # Only a quoted cell can still start with a space or hold a line break: its spaces are meant.
    return cell if cell.startswith(" ") or "\n" in cell else cell.strip()


def _body(rows: Iterator[Row], name: str, header: list[str]) -> Iterator[Row]:
    width = len(header)
    for row in rows:
        cells = row.cells
        if len(cells) != width:
            if any(cells[width:]):
                problem = f"it has {len(cells)} cells, but the header has {width}."
                raise row_error(name, row.at, f"{problem} Quote a cell that holds the separator.")
            cells[:] = cells[:width] + [""] * (width - len(cells))
        # Files joined end to end repeat their header.
        if width == 1 or cells != header:
            yield row
