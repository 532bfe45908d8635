"""Reads the inputs of many jobs from a CSV, .xlsx or JSON Lines file, and makes their keys."""

import hashlib
import io
import json
import os
import pickle
import shlex
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

from csconsole.engine.pipelines.new_jobs import require_name
from csconsole.engine.pipelines.signature import TOO_DEEP, Signature
from csconsole.errors import BadInput
from csconsole.store.operator.uploads import InputRow
from csconsole.text import count, is_formula, one_line
from csconsole.text.spreadsheets import (
    NO_SEPARATOR,
    Position,
    Table,
    codec_of,
    limited,
    opened,
    quoted,
    read_lines,
    read_table,
    row_error,
    sheet_table,
)
from csconsole.workspace.inputs.columns import Column
from csconsole.workspace.inputs.headers import (
    fill_key,
    find_header,
    headers_by_parameter,
    key_parts,
    loose,
    loose_match,
    no_such_header,
    required_headers,
)
from csconsole.workspace.queueing import Inputs, Layout

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
STDIN = "-"
EXPORT_HEADERS = ["key", "status"]

_ZIP, _OLD_EXCEL = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_NAME_IT = ", or name its encoding. Excel's plain CSV in Western Europe has --encoding cp1252"

T = TypeVar("T")


class _Record(NamedTuple):
    at: Position | int
    cells: dict[str, Any]  # by parameter, without the empty ones
    extra: dict[str, Any]  # the columns that are mapped, or that the pipeline does not take
    digest: str | None = None


class _Spool(Generic[T]):
    """A list that is kept on disk."""

    def __init__(self, stack: ExitStack) -> None:
        self._file = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self.length = 0

    def append(self, item: T) -> None:
        self._file.write(pickle.dumps(item))
        self.length += 1

    def __iter__(self) -> Iterator[T]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self.length))


@contextmanager
def read_inputs(
    path: str | os.PathLike[str],
    signature: Signature,
    key_template: str | None = None,
    mapped: Mapping[str, str] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    skip_empty: str | None = None,
) -> Iterator[Inputs]:
    """Every row of the file, or BadInput for the first one that is wrong.

    `mapped` has the header of each parameter that goes by another name in the file.
    """
    name, mapped = "stdin" if str(path) == STDIN else str(path), mapped or {}
    for parameter in mapped:
        if not signature.takes(parameter):
            raise BadInput(f"--column names {quoted(parameter)}, but {signature}.")
    if key_template is not None:
        require_name("key", key_template)
    layout = Layout(Path(path).name, sheet, codec_of(encoding or "utf-8"))
    reader = _Reader(name, signature, key_template, mapped, skip_empty)
    with ExitStack() as stack:
        # A number or a date may need a later row to settle it, so all rows are seen first.
        records, rows = _Spool[tuple[Any, ...]](stack), _Spool[tuple[Any, ...]](stack)
        with open_rows(path, layout, [*signature.names, *mapped.values()]) as found:
            is_table = isinstance(found, Table)
            for record in reader.records(found, layout):
                records.append(tuple(record))
        for row in reader.inputs(map(_Record._make, records)):
            rows.append(tuple(row))
        if not rows.length:
            skipped = f", apart from {reader.skipped:,} that it skipped" if reader.skipped else ""
            raise BadInput(f"{name} has no rows to enqueue{skipped}.")
        yield Inputs(map(InputRow._make, rows), reader.notices(), layout if is_table else None)


@contextmanager
def open_rows(
    path: str | os.PathLike[str], layout: Layout, headers: Iterable[str]
) -> Iterator[Table | Iterator[str]]:
    """A table whose header is most like these, or the lines of JSON. It fills in `layout.sheet`."""
    name, wanted = "stdin" if str(path) == STDIN else str(path), set(map(loose, headers))

    def fit(cells: list[str]) -> int:
        return len(wanted.intersection(map(loose, cells)))

    with ExitStack() as stack:
        if str(path) != STDIN:
            stream = stack.enter_context(opened(Path(path)))
        elif sys.stdin is None:
            raise BadInput("stdin is closed. Pipe the rows in, or name a file.")
        else:
            stream = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
        start = stream.peek(4)[:4]
        if start == _OLD_EXCEL:
            raise BadInput(f"{name} is an old .xls, or has a password. Save it as a plain .xlsx.")
        if start == _ZIP:
            from csconsole.text.workbooks import read_sheet

            if not stream.seekable():
                raise BadInput("A workbook cannot be read from a pipe. Name its file.")
            layout.sheet, rows = stack.enter_context(read_sheet(stream, name, layout.sheet, fit))
            yield sheet_table(rows, name, fit)
            return
        if layout.sheet is not None:
            raise BadInput(f"{name} is no workbook, so it has no sheet {quoted(layout.sheet)}.")
        lines = stack.enter_context(closing(read_lines(stream, name, layout.encoding, _NAME_IT)))
        top = []
        for line in lines:
            top.append(line)
            if line.strip():
                break
        is_json = name.lower().endswith(JSON_SUFFIXES) or "".join(top).lstrip().startswith("{")
        yield chain(top, lines) if is_json else read_table(chain(top, lines), name, fit)


def digest_of(cells: Iterable[str]) -> str:
    return hashlib.blake2b(json.dumps([*cells]).encode(), digest_size=8).hexdigest()


class _Reader:
    """Makes records of a file's rows, and then inputs of those."""

    def __init__(
        self,
        name: str,
        signature: Signature,
        key_template: str | None,
        mapped: Mapping[str, str],
        skip_empty: str | None,
    ) -> None:
        self._name, self._signature, self._mapped = name, signature, mapped
        self._key_template, self._skip_empty = key_template, skip_empty
        self._in_key = {loose(field) for _, field in key_parts(key_template or "") if field}
        self._column = lru_cache(maxsize=None)(lambda name: Column(signature.schema(name)))
        self._header_of: dict[str, str] = {}  # by parameter
        self._others: dict[str, None] = {}
        self._conventions: set[str] = set()
        self._separator = NO_SEPARATOR
        self.skipped = 0

    def records(self, found: Table | Iterator[str], layout: Layout) -> Iterator[_Record]:
        if isinstance(found, Table):
            records = self._of_table(found, layout)
        else:
            records = limited(self._of_json(found), self._name)
        for record in records:
            for parameter, cell in record.cells.items():
                if isinstance(cell, str):
                    self._conventions.update(self._column(parameter).conventions(cell))
            self._others.update(dict.fromkeys(record.extra))
            in_key = {key: cell for key, cell in record.extra.items() if loose(key) in self._in_key}
            yield _Record(record.at, record.cells, in_key, record.digest)
        for parameter, header in self._mapped.items():
            if self._others and loose_match(header, self._others) is None:
                raise no_such_header(f"--column {parameter}", header, self._others)

    def inputs(self, records: Iterable[_Record]) -> Iterator[InputRow]:
        # Two hashes and a row's number take a fraction of the memory that the texts would.
        owners: dict[int, int] = {}
        for record in records:
            at, row = record.at, record.at if isinstance(record.at, int) else record.at.row
            try:
                input = self._signature.check(self._values(record))
                key = self._key_template and fill_key(self._key_template, record.extra | input)
                key = key and require_name("key", key)
            except BadInput as error:
                raise row_error(self._name, at, str(error)) from None
            text = json.dumps(input, ensure_ascii=False)
            if key is not None:
                is_first = not owners
                owner = owners.setdefault(hash(key), hash(text) << 32 | row)
                if owner >> 32 != hash(text) or not (is_first or self._in_key):
                    raise BadInput(
                        f"{self._name}: rows {owner % 2**32} and {at} would share the key "
                        f"{quoted(key)}, so only one would run. In --key, name a column that "
                        f"differs: v1-{{id}}.{self._how_to_skip(record)}"
                    )
            yield InputRow(text, key, row if record.digest else None, record.digest)

    def notices(self) -> list[str]:
        named = [*self._mapped.values(), self._skip_empty or ""]
        used = self._in_key | set(map(loose, named))
        notices = []
        if ignored := [each for each in self._others if loose(each) not in used]:
            shown = ", ".join(map(quoted, ignored[:10])) + (", …" if len(ignored) > 10 else "")
            columns = count(len(ignored), "extra column")
            notices.append(f"Ignored {columns}: {shown} ({self._signature}).")
        if self.skipped:
            column = quoted(self._skip_empty or "")
            notices.append(f"Skipped {count(self.skipped, 'row')} with nothing in {column}.")
        return notices

    def _values(self, record: _Record) -> dict[str, Any]:
        input = {}
        for parameter, cell in record.cells.items():
            try:
                if isinstance(cell, str):
                    cell = self._column(parameter).value(cell, self._conventions, self._separator)
            except ValueError as error:
                raise BadInput(f"{parameter} {quoted(cell)} {error}") from None
            input[parameter] = cell
        for parameter in self._signature.required:
            if parameter not in input:
                if not self._column(parameter).nullable:
                    skip = self._how_to_skip(record, parameter)
                    raise BadInput(f"{parameter} is empty, and has no default.{skip}")
                input[parameter] = None
        # The rows of a product's variants and pictures would each be paid for, with no text.
        if record.digest and self._header_of and not record.cells:
            raise BadInput(f"every input is empty.{self._how_to_skip(record)}")
        return input

    def _how_to_skip(self, record: _Record, parameter: str | None = None) -> str:
        empty = [each for each in self._header_of if each not in record.cells]
        if not (header := self._header_of.get(parameter or next(iter(empty), ""))):
            return ""
        return f"\nTo pass over such rows, add --skip-empty {shlex.quote(one_line(header, 80))}."

    def _of_json(self, lines: Iterator[str]) -> Iterator[_Record]:
        signature, mapped = self._signature, self._mapped
        parameters = lru_cache(maxsize=64)(
            lambda keys: headers_by_parameter(keys, signature, mapped)
        )
        for line, text in enumerate(lines, 1):
            if not text.strip():
                continue
            try:
                extra = _json_object(text)
                if self._skip_empty and _is_empty(
                    extra.get(loose_match(self._skip_empty, extra) or "")
                ):
                    self.skipped += 1
                    continue
                keys = parameters(tuple(extra))
            except BadInput as error:
                raise row_error(self._name, line, str(error)) from None
            self._header_of |= keys
            cells = {}
            for each, key in keys.items():
                column, value = self._column(each), extra[key] if each in mapped else extra.pop(key)
                # JSON can say "" and null, so those count as empty only where they do not fit.
                fits = column.nullable if value is None else column.kind == "text"
                if fits or not _is_empty(value):
                    cells[each] = column.as_cell(value)
            yield _Record(line, cells, extra)

    def _of_table(self, table: Table, layout: Layout) -> Iterator[_Record]:
        headers, self._separator = table.header.cells, table.separator
        place_of = {header: place for place, header in enumerate(headers)}
        try:
            self._header_of = required_headers(headers, self._signature, self._mapped)
            needed = self._skip_empty and find_header(self._skip_empty, headers)
            if self._skip_empty and not needed:
                raise no_such_header("--skip-empty", self._skip_empty, headers)
        except BadInput as error:
            raise row_error(self._name, table.header.at, str(error)) from None
        places = {each: place_of[header] for each, header in self._header_of.items()}
        by_own_name = {place for each, place in places.items() if each not in self._mapped}
        others = sorted(set(range(len(headers))) - by_own_name)
        in_key = (header for header in headers if loose(header) in self._in_key)
        layout.columns = [*dict.fromkeys([*self._header_of.values(), *in_key])]
        for at, cells in table.rows:
            if needed and _is_empty(cells[place_of[needed]]):
                self.skipped += 1
                continue
            digest = digest_of(cells[place_of[header]] for header in layout.columns)
            if headers[:2] == EXPORT_HEADERS and layout.sheet is None:
                cells = [*map(_as_before_export, cells)]
            extra = {
                headers[place] or f"column {place + 1}": cells[place]
                for place in others
                if headers[place] or cells[place]
            }
            filled = {each: cells[place] for each, place in places.items() if cells[place].strip()}
            yield _Record(at, filled, extra, digest)


def _json_object(text: str) -> dict[str, Any]:
    fix = 'Write one whole object a line, such as {"name": "value"}.'
    if text.lstrip().startswith("["):
        raise BadInput(f"it is an array, not a JSON object. {fix} `jq -c '.[]'` converts a file.")
    try:
        value = json.loads(text)
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise BadInput(f"it is not JSON ({error.msg}, character {error.pos + 1}). {fix}") from None
    except ValueError:
        raise BadInput("a number has too many digits. Put it in quotes.") from None
    if not isinstance(value, dict):
        raise BadInput(f"it is not a JSON object. {fix}")
    return value


def _as_before_export(cell: str) -> str:
    """Without the apostrophe that kept it from being run as a formula."""
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) else cell


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
