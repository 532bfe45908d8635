"""Reads and writes Excel's .xlsx files."""

import posixpath
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from itertools import islice
from typing import IO, Any

import openpyxl
from lxml import etree
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import column_index_from_string, get_column_letter
from openpyxl.utils.escape import unescape

from csconsole.errors import BadInput, nearest
from csconsole.text import one_line
from csconsole.text.spreadsheets import (
    TOP_LINES,
    Change,
    Position,
    Row,
    Typed,
    Value,
    quoted,
    row_error,
)

LARGEST_UNPACKED = 1024 * 2**20
LONGEST_CELL = 32_767
MOST_SHEET_ROWS = 1_048_576

# XML cannot hold these characters, so a workbook spells them as _x000B_.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_DIGITS_FORMAT = re.compile(r"([^0#?]*)([0#?][0#?,]*)(?:\.([0#?]+))?([^0#?]*)")
_DATE_PARTS = re.compile(r'"[^"]*"|\\.|am/pm|y+|m+|d+|h+|s+|.', re.IGNORECASE)
# Excel shows these two as the reader's own computer writes dates.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f[^>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_MARK = "the rows go here"


@contextmanager
def read_sheet(
    stream: IO[bytes], name: str, sheet: str | None, fit: Callable[[list[str]], int]
) -> Iterator[tuple[str, Iterator[Row]]]:
    """The sheet's name, and its rows that are not empty."""
    with _reading(name):
        archive = zipfile.ZipFile(stream)
        if sum(part.file_size for part in archive.infolist()) > LARGEST_UNPACKED:
            raise BadInput(
                f"{name} unpacks to over {LARGEST_UNPACKED // 2**20:,} MB. "
                "Split it into several files."
            )
        book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    with closing(book):
        title = _choose(book, name, sheet, fit)
        with _reading(name), archive.open(_part_of(archive, title)) as part:
            while text := part.read(2**20):
                if b"</f>" in text and _UNCALCULATED.search(text):
                    raise BadInput(
                        f"{name} has formulas that were never calculated. "
                        "Open it in a spreadsheet program, and save it."
                    )
        yield title, _rows(book[title], name)


def write_sheet(target: IO[bytes], name: str, rows: Iterable[Sequence[Value]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Jobs")

    def cell(value: Value, number: int) -> object:
        if not isinstance(value := _exact(value), str):
            return value
        text = WriteOnlyCell(sheet, _escaped(value, name, number))
        text.data_type = "s"  # The library would take "=1+1" for a formula.
        return text

    try:
        for number, row in enumerate(rows, 1):
            if number > MOST_SHEET_ROWS:
                raise BadInput(f"A sheet has {MOST_SHEET_ROWS:,} rows. Export to a .csv file.")
            sheet.append([cell(value, number) for value in row])
    except BaseException:
        sheet.close()
        raise
    book.save(target)


def copy_with_changes(
    source: IO[bytes], target: IO[bytes], name: str, sheet: str, changes: Iterable[Change]
) -> None:
    """Edits the sheet's XML, since the library would save the rest without charts and the like."""
    with (
        zipfile.ZipFile(source) as old,
        zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        changed = _part_of(old, sheet)
        for part in old.namelist():
            with old.open(part) as given, new.open(part, "w") as made:
                if part == changed:
                    _change_sheet(given, made, name, iter(changes))
                elif part == _book_part(old):
                    made.write(_recalculating(given))
                else:
                    shutil.copyfileobj(given, made)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # They are about parts that are not read.
            yield
    except BadInput:
        raise
    except Exception as error:  # A damaged workbook can raise anything.
        raise BadInput(
            f"{name} is no .xlsx workbook, or is damaged ({one_line(str(error), 80)}). "
            "Save it again as .xlsx or CSV."
        ) from None


def _choose(book: Any, name: str, wanted: str | None, fit: Callable[[list[str]], int]) -> str:
    titles: list[str] = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        for title in titles:
            if title.casefold().strip() == wanted.casefold().strip():
                return str(title)
        hint = one_line(nearest(wanted, titles))
        raise BadInput(f"{name} has no sheet {quoted(wanted)}. {hint}")
    shown = (title for title in titles if book[title].sheet_state == "visible")
    tops = {title: [*islice(_rows(book[title], name), TOP_LINES)] for title in shown}
    filled = [title for title, top in tops.items() if len(top) > 1]
    # One column with no header that is asked for is a note to the reader.
    filled = [
        title
        for title in filled
        if any(len(row.cells) > 1 or fit(row.cells) for row in tops[title])
    ] or filled
    if len(filled) > 1:
        listed = one_line(", ".join(map(quoted, filled)))
        raise BadInput(f"{name} has data on several sheets: {listed}. Name one with --sheet.")
    if not filled:
        raise BadInput(f"{name} is empty. It should have a header and rows below it.")
    return str(filled[0])


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state too few rows, and the rest would be lost.
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _reading(name):
            page = [(number, [*map(_cell, cells)]) for number, cells in islice(rows, 100)]
        if not page:
            return
        for number, cells in page:
            if number > MOST_SHEET_ROWS:
                raise BadInput(f"{name} has more rows than a sheet may have.")
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield Row(Position(number, number), cells)


def _cell(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        if cell.data_type == "e":
            return Typed(value, None)
        text: str = unescape(value).replace("\r\n", "\n")
        return text if "\n" in text.strip() else text.strip()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        clock = f"{minutes // 60}:{minutes % 60:02}"
        return f"{clock}:{seconds:02}" if "s" in cell.number_format else clock
    if isinstance(value, time):
        return _shown_date(datetime.combine(date(1900, 1, 1), value), cell.number_format)
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return Typed(_shown_date(moment, cell.number_format), moment)
    # A sheet works to fifteen digits, which hides that 0.1 + 0.2 is stored as 0.30000000000000004.
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    return Typed(_shown_number(number, cell.number_format), number)


def _shown_number(number: Decimal, format: str) -> str:
    """By the common kinds of format. A fraction or an exponent is written out as a decimal."""
    if format == "General":
        return f"{number:f}"
    positive = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r"\1", format.split(";")[0])
    positive = re.sub(r'\[[^\]]*\]|[_*].|["\\]', "", positive)
    if re.fullmatch(r"0+(?:[ -]0+)+", positive) and number == number.to_integral_value() >= 0:
        digits = [*f"{number:.0f}".zfill(positive.count("0"))]
        ending = [digits.pop() if mark == "0" else mark for mark in reversed(positive)]
        return "".join([*digits, *reversed(ending)])
    if not (parts := _DIGITS_FORMAT.fullmatch(positive)) or abs(number) >= 10**15:
        return f"{number:f}"
    before, whole, places, after = (part or "" for part in parts.groups())
    scaled = abs(number) * (100 if "%" in positive else 1)
    rounded = scaled.quantize(Decimal(10) ** -min(len(places), 10), ROUND_HALF_UP)
    left, _, right = f"{rounded:{',' if ',' in whole else ''}f}".partition(".")
    right = right.rstrip("0").ljust(places.count("0"), "0")
    shown = left.zfill(whole.count("0")) + (f".{right}" if right else "")
    return f"{'-' if number < 0 else ''}{before}{shown}{after}".strip()


def _shown_date(moment: datetime, format: str) -> str:
    if format in _LOCAL_DATES:
        return moment.isoformat(" ", "minutes") if "h" in format else moment.date().isoformat()
    parts = _DATE_PARTS.findall(re.sub(r"\[[^\]]*\]", "", format.split(";")[0]))
    codes = [part.lower() for part in parts]
    hour = (moment.hour - 1) % 12 + 1 if "am/pm" in codes else moment.hour
    numbers = {"d": moment.day, "m": moment.month, "h": hour, "s": moment.second}
    names = {"yy": "%y", "yyyy": "%Y", "mmm": "%b", "mmmm": "%B", "ddd": "%a", "dddd": "%A"}
    shown = []
    for part, code in zip(parts, codes, strict=True):
        if code == "am/pm" or code in names:
            shown.append(moment.strftime(names.get(code, "%p")))
        elif code[0] in numbers:
            shown.append(str(numbers[code[0]]).zfill(min(len(code), 2)))
        else:
            shown.append(part.strip('"\\'))
        # The same letter stands for minutes when it follows the hour.
        if code[0] in "hdy":
            numbers["m"] = moment.minute if code[0] == "h" else moment.month
    return "".join(shown)


def _exact(value: Value) -> Value:
    """A sheet's numbers have fifteen digits, so a longer one is kept as text."""
    return str(value) if isinstance(value, int) and abs(value) >= 10**15 else value


def _escaped(text: str, name: str, row: int) -> str:
    escaped = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text.replace("\r\n", "\n"))
    if len(escaped) > LONGEST_CELL:
        problem = f"a cell holds {LONGEST_CELL:,} characters, and one text has {len(escaped):,}."
        raise row_error(name, row, f"{problem} Export to a .csv or .jsonl file.")
    return escaped


def _parsed(part: IO[bytes]) -> Any:
    return etree.parse(part, etree.XMLParser(resolve_entities=False)).getroot()


def _relations(archive: zipfile.ZipFile, part: str) -> Iterator[tuple[Any, str]]:
    folder, file = posixpath.split(part)
    with archive.open(posixpath.join(folder, "_rels", f"{file}.rels")) as listed:
        for relation in _parsed(listed):
            path = posixpath.join("/", folder, relation.get("Target"))
            yield relation, posixpath.normpath(path).lstrip("/")


def _book_part(archive: zipfile.ZipFile) -> str:
    found = _relations(archive, "")
    return next(path for each, path in found if each.get("Type").endswith("/officeDocument"))


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str:
    with archive.open(book := _book_part(archive)) as part:
        (wanted,) = _parsed(part).xpath(
            "*/*[local-name() = 'sheet'][@name = $name]/@*[local-name() = 'id']", name=sheet
        )
    return next(path for each, path in _relations(archive, book) if each.get("Id") == wanted)


def _recalculating(book: IO[bytes]) -> bytes:
    """A formula may read a cell that has changed."""
    root = _parsed(book)
    for settings in root.findall("{*}calcPr"):
        settings.set("fullCalcOnLoad", "1")
    return bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True))


def _change_sheet(given: IO[bytes], made: IO[bytes], name: str, changes: Iterator[Change]) -> None:
    change, number, width = next(changes, None), 0, 0
    # Each row leaves the tree when it is done, so memory does not grow with the sheet.
    with tempfile.TemporaryFile() as rows:
        parser = etree.iterparse(given, tag="{*}row", resolve_entities=False)
        for _, row in parser:
            if not (data := row.getparent()).tag.endswith("}sheetData"):
                continue
            number = int(row.get("r", number + 1))
            if change and change.at.row == number:
                _change_row(row, name, change)
                width, change = max(width, max(change.cells) + 1), next(changes, None)
            rows.write(etree.tostring(row, encoding="UTF-8", with_tail=False))
            data.remove(row)
        root = parser.root
        root.find("{*}sheetData").append(etree.Comment(_MARK))
        for size in root.findall("{*}dimension"):
            corner = re.search(r"([A-Z]+)\d+$", size.get("ref"))
            width = max(width, column_index_from_string(corner[1]) if corner else 1)
            size.set("ref", f"A1:{get_column_letter(width)}{number}")
        rest = etree.tostring(root, xml_declaration=True, encoding="UTF-8", standalone=True)
        start, _, end = rest.partition(f"<!--{_MARK}-->".encode())
        made.write(start)
        rows.seek(0)
        shutil.copyfileobj(rows, made)
        made.write(end)


def _change_row(row: Any, name: str, change: Change) -> None:
    space = row.tag.removesuffix("row")
    cells, place = {}, -1
    for cell in row.findall(f"{space}c"):
        letters = cell.get("r", "").rstrip("0123456789")
        place = column_index_from_string(letters) - 1 if letters else place + 1
        cells[place] = cell
    row.attrib.pop("spans", None)
    for place, value in sorted(change.cells.items()):
        address = f"{get_column_letter(place + 1)}{change.at.row}"
        if (cell := cells.get(place)) is None:
            cell = cells[place] = etree.SubElement(row, f"{space}c")
            row.insert(sum(each < place for each in cells), cell)
        elif cell.find(f"{space}f") is not None:
            raise BadInput(f"{name}: {address} has a formula, which would be lost. Name another.")
        style = cell.get("s")
        cell.clear()
        cell.attrib.update({"r": address} | ({"s": style} if style else {}))
        if isinstance(value := _exact(value), str):
            cell.set("t", "inlineStr")
            text = etree.SubElement(etree.SubElement(cell, f"{space}is"), f"{space}t")
            text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
            text.text = _escaped(value, name, change.at.row)
        else:
            etree.SubElement(cell, f"{space}v").text = repr(value)
