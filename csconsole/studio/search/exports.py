"""Reads a Search Console export: the zip, or its table of queries."""

import re
import unicodedata
import zlib
from contextlib import closing, suppress
from datetime import date
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

from csconsole.errors import BadInput
from csconsole.studio.search.search_data import Export, QueryRow
from csconsole.text import one_line, spreadsheets
from csconsole.text.spreadsheets import Row, Table, number_readings, quoted, row_error

MOST_FILES = 100
# Headers are localised, but the order is not. Counted from the query: clicks, impressions and
# position, in a plain export and in a comparison, whose first period is the one that is read.
PLACES = {5: (1, 2, 4), 9: (1, 3, 7)}
WANTED = "Import the zip from Performance > Export, or its Queries table."

_POSITION = re.compile(r"[1-9]\d{0,3}(?:[.,]\d*)?(?:[eE]\+?0?[0-3])?")
_QUERIES = re.compile(
    "quer|keyword|requête|suchanfrage|zoekopdracht|consulta|upit|упит|запрос|запит|zapytan|dotaz|sorgu|"
    "クエリ|검색어|查询|查詢"
)
# Google gives queries in lower case, so capitals mark the names of countries and devices.
_NAME = r"[A-ZÀ-ÞĆČŠŽЀ-Я][^\d]+"
_DEVICE = r"(?:Mobi|Tablet|Desktop|Computer|Мобил|Планшет|Таблет)\w*"
# Each other table, by its header and, for any other language, by what most of its rows hold.
_OTHER_TABLES = {
    "Pages": (r"\bpages?\b|seiten|p[aá]gin|stranic|страниц|ページ", r"https?://\S+"),
    "Dates": (r"\b(?:dates?|datum|fecha|датум|дата)\b|日付", r"\d{1,4}([-./] ?)\d\d?\1\d{1,4}\.?"),
    "Devices": (r"device|gerät|appareil|apparaat|dispositiv|uređaj|уређај|デバイス", _DEVICE),
    "Countries": (r"countr|\b(?:land|pays|país|paese|zemlja|земља|страна|国)\b", _NAME),
    "Search appearance": ("appearance|darstellung|apparence|aparición|izgled|изглед", "(?!)"),
    "Filters": (r"\b(?:filter|filtre|filtro|филтер)", "(?!)"),
}


class _OtherTable(BadInput):
    pass


def read_export(path: Path) -> Export:
    with spreadsheets.opened(path) as stream:
        if stream.peek(4).startswith(b"PK\x03\x04"):
            return _read_zip(stream, str(path))
        with closing(spreadsheets.read_lines(stream, str(path))) as lines:
            table = spreadsheets.read_table(lines, str(path), _header_fit)
            return Export(_queries(table, str(path)), None)


def _read_zip(stream: IO[bytes], name: str) -> Export:
    found: list[tuple[bool, list[QueryRow]]] = []
    days: list[date] = []
    try:
        with ZipFile(stream) as archive:
            for member in _members(archive, name):
                where = f"{name}: {one_line(member, 80)}"
                with closing(spreadsheets.read_lines(archive.open(member), where)) as lines:
                    table = spreadsheets.read_table(lines, where, _header_fit)
                    header = _title(table)
                    rows = list(table.rows)
                days += _days(rows)
                with suppress(_OtherTable):
                    queries = _queries(table._replace(rows=iter(rows)), where)
                    found.append((bool(_QUERIES.search(f"{header} {member.lower()}")), queries))
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise BadInput(f"{name} is a damaged or locked zip. Download it again.") from None
    if not found:
        raise BadInput(f"{name} holds no table of queries. {WANTED}")
    # In a language that is not listed here, the queries are the first table that is no other.
    return Export(max(found, key=lambda each: each[0])[1], (min(days), max(days)) if days else None)


def _members(archive: ZipFile, name: str) -> list[str]:
    files = archive.infolist()
    if len(files) > MOST_FILES or sum(file.file_size for file in files) > spreadsheets.LARGEST_FILE:
        limit = f"{MOST_FILES} files or {spreadsheets.LARGEST_FILE // 2**20} MB"
        raise BadInput(f"{name} unpacks to over {limit}. {WANTED}")
    if "xl/workbook.xml" in archive.namelist():
        raise BadInput(f"{name} is an Excel workbook. Export with Download CSV instead.")
    return [
        file.filename
        for file in files
        if file.filename.lower().endswith(".csv")
        and file.file_size
        and not PurePosixPath(file.filename).name.startswith(".")
    ]


def _header_fit(cells: list[str]) -> int:
    filled = [cell for cell in cells if cell]
    return len(filled) >= 5 and not any(number_readings(c.rstrip("%")) for c in filled[1:5])


def _title(table: Table) -> str:
    return next(filter(None, table.header.cells)).lower()


def _days(rows: list[Row]) -> list[date]:
    """The days of the Dates table, which is the only place where an export gives its period."""
    try:
        return [date.fromisoformat(row.cells[0]) for row in rows]
    except ValueError:
        return []


def _queries(table: Table, name: str) -> list[QueryRow]:
    named = [place for place, header in enumerate(table.header.cells) if header]
    top = list(islice(table.rows, 50))
    _refuse_other_tables(_title(table), [row.cells[named[0]] for row in top], name)
    places = _places([table.header.cells[place] for place in named])
    if places is None or not _header_fit(table.header.cells):
        raise _OtherTable(
            f"{name} is not a table of queries: it should start with a header for query, clicks, "
            f"impressions, CTR and position, all four ticked in Search Console. {WANTED}"
        )
    key, clicks, impressions, position = (named[place] for place in places)
    rows: dict[str, QueryRow] = {}
    for at, cells in chain(top, table.rows):
        try:
            seen = _count(cells[impressions], "impressions")
            query, clicked = _spelled_once(cells[key]), _count(cells[clicks], "clicks")
            if clicked > seen:
                raise ValueError("it has more clicks than impressions. Were columns moved?")
            # A comparison also lists the queries that only its other period saw.
            if seen and query and query not in rows:
                rows[query] = QueryRow(query, clicked, seen, _position(cells[position]))
        except ValueError as error:
            raise row_error(name, at, str(error)) from None
    if not rows:
        error_type = BadInput if _QUERIES.search(_title(table)) else _OtherTable
        raise error_type(f"{name} has no queries with impressions. Export a longer period.")
    return _without_total(list(rows.values()))


def _spelled_once(query: str) -> str:
    plain = query if query.isascii() else unicodedata.normalize("NFC", query).replace("\xa0", " ")
    return plain.lower().strip()


def _without_total(rows: list[QueryRow]) -> list[QueryRow]:
    """A row of sums that someone added in a spreadsheet is no query."""
    *others, last = rows
    sums = sum(row.clicks for row in others), sum(row.impressions for row in others)
    return others if len(others) > 1 and sums == (last.clicks, last.impressions) else rows


def _places(headers: list[str]) -> tuple[int, ...] | None:
    """English headers are followed wherever a spreadsheet moved them; others go by order."""
    found = [
        next((place for place, header in enumerate(headers) if word in header.lower()), -1)
        for word in ("quer", "clicks", "impressions", "position")
    ]
    if -1 not in found:
        return tuple(found)
    return (0, *PLACES[len(headers)]) if len(headers) in PLACES else None


def _refuse_other_tables(header: str, keys: list[str], name: str) -> None:
    if _QUERIES.search(header):
        return
    kinds = [kind for kind, (headers, _) in _OTHER_TABLES.items() if re.search(headers, header)]
    kinds += [
        kind
        for kind, (_, values) in _OTHER_TABLES.items()
        if sum(bool(re.fullmatch(values, key)) for key in keys) > len(keys) / 2
    ]
    if kinds:
        raise _OtherTable(f"{name} is the {kinds[0]} table, not the queries. {WANTED}")


def _count(cell: str, what: str) -> int:
    if cell.isdecimal() and len(cell) < 13:
        return int(cell)
    # A count is whole, so 1.000 is a thousand.
    whole = [value for value in number_readings(cell).values() if 0 <= value < 10**12]
    if not whole or max(whole) % 1:
        raise ValueError(f"{what} {quoted(cell)} is not a whole number. Export the table again.")
    return int(max(whole))


def _position(cell: str) -> float:
    if _POSITION.fullmatch(cell):
        return float(cell.replace(",", "."))
    raise ValueError(
        f"position {quoted(cell)} is not a number. Import the file as it was downloaded."
    )
