"""Reads the inputs of many jobs from a CSV or JSON Lines file, and makes their keys."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from csconsole.engine.pipelines.new_jobs import require_name
from csconsole.engine.pipelines.signature import TOO_DEEP, Signature
from csconsole.errors import BadInput, nearest
from csconsole.text import count, is_formula, one_line
from csconsole.text.spreadsheets import (
    Position,
    Table,
    limited,
    opened,
    quoted,
    read_lines,
    read_table,
    row_error,
)
from csconsole.workspace.inputs.columns import Column

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
STDIN = "-"
EXPORT_HEADERS = ["key", "status"]


@dataclass(frozen=True)
class Inputs:
    rows: list[tuple[dict[str, Any], str | None]]  # each checked input, with its key
    notices: list[str]


class _Record(NamedTuple):
    at: Position | int
    input: dict[str, Any]
    extra: dict[str, Any]  # the columns that are mapped, or that the pipeline does not take


def read_inputs(
    path: str | os.PathLike[str],
    signature: Signature,
    key_template: str | None = None,
    mapped: Mapping[str, str] | None = None,
) -> Inputs:
    """Every row of the file, or BadInput for the first one that is wrong.

    `mapped` has the header of each parameter that goes by another name in the file.
    """
    name, mapped = "stdin" if str(path) == STDIN else str(path), mapped or {}
    for parameter in mapped:
        if not signature.takes(parameter):
            raise BadInput(f"--column names {quoted(parameter)}, but {signature}.")
    if str(path) == STDIN and sys.stdin is None:
        raise BadInput("stdin is closed. Pipe the rows in, or name a file.")
    source = nullcontext(sys.stdin.buffer) if str(path) == STDIN else opened(Path(path))
    if key_template is not None:
        require_name("key", key_template)
    in_key = {_loose(field) for _, field in _key_parts(key_template or "") if field}
    rows: list[tuple[dict[str, Any], str | None]] = []
    ignored: dict[str, None] = {}
    owners: dict[str, tuple[Position | int, dict[str, Any]]] = {}
    with source as stream, closing(read_lines(stream, name)) as lines:
        for at, given, extra in _records(lines, name, signature, mapped):
            try:
                input = signature.check(given)
                key = None if key_template is None else fill_key(key_template, extra | input)
            except BadInput as error:
                raise row_error(name, at, str(error)) from None
            if key is not None:
                first_at, first_input = owners.setdefault(key, (at, input))
                if first_input != input or (rows and not in_key):
                    raise BadInput(
                        f"{name}: rows {first_at} and {at} would share the key {quoted(key)}, "
                        "so only one would run. In --key, name a column that differs: v1-{id}."
                    )
            rows.append((input, key))
            ignored.update(dict.fromkeys(extra))
    if not rows:
        raise BadInput(f"{name} has no rows to enqueue.")
    for parameter, header in mapped.items():
        if _match(header, ignored) is None:
            raise _no_such_header(parameter, header, ignored)
    used = in_key | set(map(_loose, mapped.values()))
    return Inputs(rows, _notices([each for each in ignored if _loose(each) not in used], signature))


def fill_key(template: str, input: Mapping[str, Any]) -> str:
    """The key `v1-{sku}` with the input's values put in."""
    return "".join(
        text + (_key_value(field, input) if field else "") for text, field in _key_parts(template)
    )


@lru_cache(maxsize=8)
def _key_parts(template: str) -> list[tuple[str, str | None]]:
    """Not Python's format syntax, in which a header like `Art.-Nr.` or `g:id` is no name."""
    parts: list[tuple[str, str | None]] = []
    for text, brace, field, stray in re.findall(r"([^{}]+)|(\{\{|\}\})|\{([^{}]+)\}|(.)", template):
        if stray:
            raise BadInput(
                f"The key {quoted(template)} may hold only names in braces, as in v1-{{sku}}. "
                "For a brace itself, write {{ or }}."
            )
        parts.append((text or brace[:1], field or None))
    return parts


def _key_value(field: str, input: Mapping[str, Any]) -> str:
    name = field if field in input else _match(field, input)
    if name is None:
        hint = one_line(nearest(field, input)) if input else ""
        raise BadInput(
            f"The key names {{{field}}}, but the input has no such value. {hint}".strip()
        )
    value = input[name]
    if value in (None, ""):
        raise BadInput(f"The key names {{{field}}}, which is empty. Fill it in.")
    return (
        value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)
    )


def _loose(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _match(header: str, names: Iterable[str]) -> str | None:
    loose = _loose(header)
    return next((name for name in names if _loose(name) == loose), None)


def _parameters(
    headers: Sequence[str], signature: Signature, mapped: Mapping[str, str]
) -> dict[str, str]:
    """The header that feeds each parameter."""
    found: dict[str, str] = {}
    for parameter, wanted in mapped.items():
        alike = [header for header in headers if header == wanted]
        alike = alike or [header for header in headers if _loose(header) == _loose(wanted)]
        if len(alike) > 1:
            raise BadInput(f"{len(alike)} columns are called {quoted(wanted)}. Rename the others.")
        if alike:
            found[parameter] = alike[0]
    taken = set(found.values())
    for header in filter(None, headers):
        name = header if header in signature.names else _match(header, signature.names) or header
        if name in mapped or header in taken:
            continue
        if name in found:
            raise BadInput(f"{quoted(found[name])} and {quoted(header)} are one input. Remove one.")
        if signature.takes(name):
            found[name] = header
    # An export has the inputs in the order of the file.
    place_of = {header: place for place, header in enumerate(headers)}
    return dict(sorted(found.items(), key=lambda each: place_of[each[1]]))


def _no_such_header(parameter: str, header: str, headers: Iterable[str]) -> BadInput:
    hint = one_line(nearest(header, filter(None, headers)))
    return BadInput(f"There is no column {quoted(header)} for --column {parameter}. {hint}")


def _records(
    lines: Iterator[str], name: str, signature: Signature, mapped: Mapping[str, str]
) -> Iterator[_Record]:
    top = []
    for line in lines:
        top.append(line)
        if line.strip():
            break
    lines = chain(top, lines)
    if name.lower().endswith(JSON_SUFFIXES) or "".join(top).lstrip().startswith("{"):
        return limited(_json_records(lines, name, signature, mapped), name)
    wanted = set(map(_loose, [*signature.names, *mapped.values()]))
    table = read_table(lines, name, lambda cells: len(wanted.intersection(map(_loose, cells))))
    return _table_records(table, name, signature, mapped)


def _json_records(
    lines: Iterator[str], name: str, signature: Signature, mapped: Mapping[str, str]
) -> Iterator[_Record]:
    parameters = lru_cache(maxsize=64)(lambda keys: _parameters(keys, signature, mapped))
    whole = {each for each in signature.names if Column(signature.schema(each)).kind == "integer"}
    for line, text in enumerate(lines, 1):
        if not text.strip():
            continue
        try:
            extra = _json_object(text)
            input = {
                each: extra[key] if each in mapped else extra.pop(key)
                for each, key in parameters(tuple(extra)).items()
            }
        except BadInput as error:
            raise row_error(name, line, str(error)) from None
        # Data frames write a whole number as 12.0 when its column has a gap.
        for each in whole & input.keys():
            if (
                isinstance(value := input[each], float)
                and value.is_integer()
                and abs(value) < 2**53
            ):
                input[each] = int(value)
        yield _Record(line, input, extra)


def _json_object(text: str) -> dict[str, Any]:
    fix = 'Write one whole object a line, such as {"name": "value"}.'
    if text.lstrip().startswith("["):
        raise BadInput(f"it is an array, not a JSON object. {fix} `jq -c '.[]'` converts a file.")
    try:
        value = json.loads(text.removeprefix("\ufeff"))
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except json.JSONDecodeError as error:
        raise BadInput(f"it is not JSON ({error.msg}, character {error.pos + 1}). {fix}") from None
    except ValueError:
        raise BadInput("a number has too many digits. Put it in quotes.") from None
    if not isinstance(value, dict):
        raise BadInput(f"it is not a JSON object. {fix}")
    return value


def _table_records(
    table: Table, name: str, signature: Signature, mapped: Mapping[str, str]
) -> Iterator[_Record]:
    headers = table.header.cells
    try:
        places = _places(headers, signature, mapped)
    except BadInput as error:
        raise row_error(name, table.header.at, str(error)) from None
    columns = [(each, place, Column(signature.schema(each))) for each, place in places.items()]
    by_own_name = {place for each, place in places.items() if each not in mapped}
    others = sorted(set(range(len(headers))) - by_own_name)
    rows = list(table.rows)
    if headers[:2] == EXPORT_HEADERS:
        rows = [row._replace(cells=[*map(_as_before_export, row.cells)]) for row in rows]
    conventions = {
        convention
        for _, place, column in columns
        for cell in {row.cells[place] for row in rows}
        for convention in column.conventions(cell)
    }
    for at, cells in rows:
        input = {}
        for parameter, place, column in columns:
            cell = cells[place]
            if cell.strip():
                try:
                    input[parameter] = column.value(cell, conventions, table.separator)
                except ValueError as error:
                    raise row_error(name, at, f"{parameter} {quoted(cell)} {error}") from None
            elif parameter in signature.required:
                if not column.nullable:
                    raise row_error(name, at, f"{parameter} is empty, and has no default.")
                input[parameter] = None
        extra = {
            headers[place] or f"column {place + 1}": cells[place]
            for place in others
            if headers[place] or cells[place]
        }
        yield _Record(at, input, extra)


def _as_before_export(cell: str) -> str:
    """Without the apostrophe that kept it from being run as a formula."""
    return cell[1:] if cell.startswith("'") and is_formula(cell[1:]) else cell


def _places(headers: list[str], signature: Signature, mapped: Mapping[str, str]) -> dict[str, int]:
    found = _parameters(headers, signature, mapped)
    for parameter, header in mapped.items():
        if parameter not in found:
            raise _no_such_header(parameter, header, headers)
    missing = [each for each in signature.required if each not in found]
    if missing or (signature.names and not found):
        has = one_line(", ".join(filter(None, headers)), 120)
        first = (missing or signature.names)[0]
        raise BadInput(
            f'the header has no column "{first}", only: {has}.\n'
            f"Name the columns after the inputs, or add --column {first}=HEADER: {signature}."
        )
    place_of = {header: place for place, header in enumerate(headers)}
    return {parameter: place_of[header] for parameter, header in found.items()}


def _notices(ignored: list[str], signature: Signature) -> list[str]:
    if not ignored:
        return []
    shown = ", ".join(map(quoted, ignored[:10])) + (", …" if len(ignored) > 10 else "")
    return [f"Ignored {count(len(ignored), 'extra column')}: {shown} ({signature})."]
