"""Writes jobs' inputs and results as CSV, .xlsx or JSON Lines, in memory that stays flat."""

import csv
import json
import re
import secrets
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO, Any

from csconsole.errors import BadInput
from csconsole.store.operator.details import JobWithData
from csconsole.text import data_without_secrets, is_formula, one_line
from csconsole.text.spreadsheets import Value
from csconsole.values.states import JobStatus

SUFFIXES = (".csv", ".xlsx", ".jsonl", ".ndjson")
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
            f"Cannot tell the format of {one_line(str(path))}. End it in .csv, .xlsx or .jsonl."
        )
    if path.is_dir() or not path.resolve().parent.is_dir():
        problem = "it is a folder" if path.is_dir() else "its folder does not exist"
        raise BadInput(f"Cannot write {one_line(str(path))}: {problem}.")


def export(jobs: Iterable[JobWithData], path: Path) -> Exported:
    """The file is replaced whole, or not at all."""
    suffix = path.suffix.lower()
    exported = Exported()
    inputs: dict[str, None] = {}
    fields: dict[str | None, None] = {}  # None stands for a result that has no fields
    # The columns are known only after the last job, so the rows wait in a file until then.
    with tempfile.TemporaryFile("w+", encoding="utf-8", dir=path.resolve().parent) as waiting:
        for job in jobs:
            input: Any = data_without_secrets(job.input)
            result = data_without_secrets(job.result)
            inputs.update(dict.fromkeys(input))
            fields.update(dict.fromkeys(fields_of(result)))
            exported.jobs += 1
            exported.unfinished += job.status != JobStatus.DONE
            key, why = map(data_without_secrets, (job.key, _why_not_done(job)))
            print(json.dumps([key, job.status, why, input, result]), file=waiting)
        taken = {"key": None, "status": None}
        input_names = {name: free_name(name, "input", taken) for name in inputs}
        field_names = {
            name: free_name("result" if name is None else name, "result", taken)
            for name in fields or [None]
        }
        reason = free_name("reason", "job", taken) if exported.unfinished else None
        waiting.seek(0)
        rows = (
            {"key": key, "status": status}
            | {input_names[name]: value for name, value in input.items()}
            | ({field_names[None]: None} if None in field_names else {})
            | {field_names[name]: value for name, value in fields_of(result).items()}
            | ({reason: why} if reason else {})
            for key, status, why, input, result in map(json.loads, waiting)
        )
        if suffix not in (".csv", ".xlsx"):
            with replacing(path, "w", encoding="utf-8") as file:
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
            return exported
        if len(taken) > MOST_COLUMNS:
            raise BadInput(
                f"These jobs have {len(taken):,} different fields, and a spreadsheet has "
                f"{MOST_COLUMNS:,} columns. Export to a .jsonl file."
            )
        body = ([as_cell(row.get(name)) for name in taken] for row in rows)
        table = chain([[*map(as_cell, taken)]], body)
        if suffix == ".csv":
            _write_csv(path, table, exported)
        else:
            from csconsole.text.workbooks import write_sheet

            with replacing(path, "wb") as book:
                write_sheet(book, str(path), table)
    return exported


def as_cell(value: object) -> Value:
    if value is None or (isinstance(value, str | int | float) and not isinstance(value, bool)):
        return value
    return json.dumps(value, ensure_ascii=False)


def _why_not_done(job: JobWithData) -> str | None:
    if job.status == JobStatus.DONE:
        return None
    return one_line(": ".join(filter(None, (job.reason, job.detail))), 2000) or None


def fields_of(result: Any) -> dict[str | None, Any]:
    if isinstance(result, dict):
        return result
    return {} if result is None else {None: result}


def free_name(name: str, side: str, taken: dict[str, None]) -> str:
    """Where an input has the name `title` already, the result's becomes `result.title`."""
    while name in taken:
        name = f"{side}.{name}"
    taken[name] = None
    return name


def _write_csv(path: Path, table: Iterable[list[Value]], exported: Exported) -> None:
    def cell(value: Value) -> Value:
        if not isinstance(value, str):
            return value
        if is_formula(value):
            exported.formulas += 1
            return f"'{value}"
        if exported.digits is None and _DIGITS.fullmatch(value):
            exported.digits = value
        return value

    # Excel reads UTF-8 only after a byte order mark. Quotes tell other programs what is text.
    with replacing(path, "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell, row) for row in table)


@contextmanager
def replacing(path: Path, mode: str, **options: Any) -> Iterator[IO[Any]]:
    path = path.resolve()
    draft = path.with_name(f".export-{secrets.token_hex(4)}")
    try:
        with draft.open(mode, **options) as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
