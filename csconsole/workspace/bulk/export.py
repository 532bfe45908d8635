"""Writes jobs' inputs and results as CSV or JSON Lines, in memory that does not grow with them."""

import csv
import json
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from csconsole.errors import BadInput
from csconsole.text import data_without_secrets, is_formula, one_line
from csconsole.values.states import JobStatus
from csconsole.workspace.jobs import JobWithData

SUFFIXES = (".csv", ".jsonl", ".ndjson")
MOST_COLUMNS = 16_384  # what a spreadsheet has
# A spreadsheet that opens these as numbers loses their leading zeros, or their last digits.
_DIGITS = re.compile(r"0\d+|\d{12,}")


@dataclass
class Exported:
    jobs: int = 0
    unfinished: int = 0  # those that are not done, and so have no result
    formulas: int = 0  # cells that got an apostrophe
    digits: str | None = None  # the first text that a spreadsheet would spoil as a number


def require_target(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise BadInput(
            f"Cannot tell the format of {one_line(str(path))}. End it in .csv or .jsonl."
        )
    if path.is_dir() or not path.resolve().parent.is_dir():
        problem = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise BadInput(f"Cannot write {one_line(str(path))}: {problem}.")


def export(jobs: Iterable[JobWithData], path: Path) -> Exported:
    """The file is replaced whole, or not at all."""
    path, is_csv = path.resolve(), path.suffix.lower() == ".csv"
    exported = Exported()
    inputs: dict[str, None] = {}
    fields: dict[str | None, None] = {}  # None stands for a result that has no fields
    # The columns are known only after the last job, so the rows wait in a file until then.
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=path.parent) as waiting:
        for job in jobs:
            input: Any = data_without_secrets(job.input)
            result = data_without_secrets(job.result)
            inputs.update(dict.fromkeys(input))
            fields.update(dict.fromkeys(_fields(result)))
            exported.jobs += 1
            exported.unfinished += job.status != JobStatus.DONE
            print(
                json.dumps([data_without_secrets(job.key), job.status, input, result]), file=waiting
            )
        taken = {"key": None, "status": None}
        input_names = {name: _free_name(name, "input", taken) for name in inputs}
        field_names = {
            name: _free_name("result" if name is None else name, "result", taken)
            for name in fields or [None]
        }
        waiting.seek(0)
        rows = (
            {"key": key, "status": status}
            | {input_names[name]: value for name, value in input.items()}
            | ({field_names[None]: None} if None in field_names else {})
            | {field_names[name]: value for name, value in _fields(result).items()}
            for key, status, input, result in map(json.loads, waiting)
        )
        if is_csv:
            _write_csv(path, list(taken), rows, exported)
        else:
            with _replacing(path, "utf-8") as file:
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    return exported


def _fields(result: Any) -> dict[str | None, Any]:
    if isinstance(result, dict):
        return result
    return {} if result is None else {None: result}


def _free_name(name: str, side: str, taken: dict[str, None]) -> str:
    """Where an input has the name `title` already, the result's becomes `result.title`."""
    while name in taken:
        name = f"{side}.{name}"
    taken[name] = None
    return name


def _write_csv(
    path: Path, columns: list[str], rows: Iterable[dict[str, Any]], exported: Exported
) -> None:
    if len(columns) > MOST_COLUMNS:
        raise BadInput(
            f"These jobs have {len(columns):,} different fields, and a spreadsheet has "
            f"{MOST_COLUMNS:,} columns. Export to a .jsonl file."
        )

    def cell(value: object) -> object:
        if value is None or type(value) in (int, float):
            return value
        if not isinstance(value, str):
            return json.dumps(value, ensure_ascii=False)
        if is_formula(value):
            exported.formulas += 1
            return f"'{value}"
        if exported.digits is None and _DIGITS.fullmatch(value):
            exported.digits = value
        return value

    # Excel reads UTF-8 only after a byte order mark. Quotes tell other programs what is text.
    with _replacing(path, "utf-8-sig") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(cell, columns))
        writer.writerows([cell(row.get(name)) for name in columns] for row in rows)


@contextmanager
def _replacing(path: Path, encoding: str) -> Iterator[IO[str]]:
    draft = path.with_name(f".export-{secrets.token_hex(4)}")
    try:
        with draft.open("x", encoding=encoding, newline="") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
