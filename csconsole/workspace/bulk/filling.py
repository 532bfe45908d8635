"""`export --into`: a copy of the table that the jobs came from, with each result in its row."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from csconsole.errors import BadInput, Refused, nearest
from csconsole.store.jobs.listing import JobFilter
from csconsole.store.operator import uploads
from csconsole.text import count, data_without_secrets, is_formula, one_line, spreadsheets
from csconsole.text.spreadsheets import NO_SEPARATOR, Change, Position, Table, Value, quoted
from csconsole.workspace import Workspace
from csconsole.workspace.bulk.export import as_cell, fields_of, free_name, replacing
from csconsole.workspace.inputs.headers import find_header
from csconsole.workspace.inputs.row_files import digest_of, open_rows
from csconsole.workspace.jobs import chunks
from csconsole.workspace.queueing import Layout


@dataclass
class Filled:
    rows: int = 0
    unfinished: int = 0  # rows that keep their text, since their job is not done
    without_job: int = 0
    formulas: int = 0  # cells that got a space
    outdated: list[int] = field(default_factory=list)  # as in `_Found`
    added: list[str] = field(default_factory=list)  # headers


class _Found(NamedTuple):
    """What a reading of the original has shown."""

    header: spreadsheets.Row
    separator: str
    width: int
    jobs: list[tuple[Position, int]]  # in the order of their rows
    other_rows: int
    outdated: list[int]  # the jobs whose rows had changed or gone when the file was last enqueued


def fill(
    workspace: Workspace,
    ids: Sequence[int],
    original: Path,
    path: Path,
    columns: Mapping[str, str],
) -> Filled:
    """`columns` has the header for each field of the results. With none, all fields are added."""
    if path.exists() and original.exists() and path.samefile(original):
        raise BadInput("The original is never written over. Give the copy another name.")
    before = _version(original)
    layout, found = _find_rows(workspace, ids, original)
    if (layout.sheet is not None) != (path.suffix.lower() == ".xlsx"):
        suffix = ".csv" if layout.sheet is None else ".xlsx"
        raise BadInput(f"A copy of {original} has its format. End its name in {suffix}.")
    filled = Filled(without_job=found.other_rows, outdated=found.outdated)
    places = _places(_fields(workspace, ids), columns, found, filled.added)
    changes = _changes(workspace, found, places, filled, is_csv=layout.sheet is None)
    if layout.sheet is None:
        separator = "," if found.separator == NO_SEPARATOR else found.separator
        with (
            original.open(encoding=layout.encoding, newline="") as source,
            replacing(path, "w", encoding=layout.encoding, newline="") as target,
        ):
            width = found.width + len(filled.added) if filled.added else 0
            spreadsheets.copy_with_changes(
                source,
                target,
                layout.encoding,
                str(original),
                changes,
                found.separator,
                separator,
                width,
            )
            _require_unchanged(original, before)
    else:
        from csconsole.text import workbooks

        with original.open("rb") as book, replacing(path, "wb") as copy:
            workbooks.copy_with_changes(book, copy, str(original), layout.sheet, changes)
            _require_unchanged(original, before)
    return filled


def _version(original: Path) -> tuple[int, int]:
    with spreadsheets.opened(original):
        return original.stat().st_mtime_ns, original.stat().st_size


def _require_unchanged(original: Path, before: tuple[int, int]) -> None:
    if _version(original) != before:
        raise Refused(f"{original} changed while it was being read. Export again.")


def _find_rows(workspace: Workspace, ids: Sequence[int], original: Path) -> tuple[Layout, _Found]:
    peek = workspace.resources.store.peek
    by_row, layouts = defaultdict(list), {}
    last_upload: dict[int, int] = {}  # by job
    for part in chunks(ids):
        for origin in peek(uploads.origins, part):
            if (upload_id := origin["upload_id"]) not in layouts:
                layouts[upload_id] = Layout(**json.loads(peek(uploads.layout_of, upload_id)))
            by_row[origin["number"]].append((origin["job_id"], origin["digest"], upload_id))
            last_upload[origin["job_id"]] = max(upload_id, last_upload.get(origin["job_id"], 0))
    if not layouts:
        raise Refused(
            "No row of a CSV file or a workbook is known for these jobs. Give the file to "
            "`enqueue --from` again, with the --key that queued them."
        )

    def likeness(upload_id: int) -> tuple[bool, bool, int]:
        name = Path(layouts[upload_id].name)
        return name.name == original.name, name.suffix == original.suffix, upload_id

    layout = layouts[newest := max(layouts, key=likeness)]
    with open_rows(original, layout, layout.columns) as table:
        if not isinstance(table, Table):
            raise BadInput(f"--into takes a CSV file or a workbook, and {original} is JSON.")
        place_of = {header: place for place, header in enumerate(table.header.cells)}
        places = {
            upload_id: [place_of[header] for header in each.columns]
            for upload_id, each in layouts.items()
            if place_of.keys() >= set(each.columns)
        }
        jobs, other_rows, width, placed = [], 0, len(table.header.cells), set()
        for at, cells in table.rows:
            width = max(width, len(cells))
            matching = [
                job_id
                for job_id, digest, upload_id in by_row.pop(at.row, ())
                if upload_id in places
                and digest == digest_of(cells[place] for place in places[upload_id])
            ]
            placed.update(matching)
            if matching:  # A row that was queued twice takes its newer answer.
                jobs.append((at, max(matching)))
            else:
                other_rows += 1
    # A job that is done keeps its input, so no new enqueue could ever give it an edited row.
    earlier = {key for key, each in layouts.items() if key < newest and each.name == layout.name}
    unplaced = [job_id for job_id in ids if job_id not in placed]
    if lost := [job_id for job_id in unplaced if last_upload.get(job_id) not in earlier]:
        raise Refused(
            f"{original} no longer has the row of {count(len(lost), 'job')} (the first is job "
            f"{lost[0]}) where it was, and as it was. Nothing was written.\n"
            "Give the file that was enqueued, or enqueue this one with the same --key and "
            "--update. If those jobs are from another file, leave them out with a filter."
        )
    return layout, _Found(table.header, table.separator, width, jobs, other_rows, unplaced)


def _results(workspace: Workspace, ids: Sequence[int]) -> Iterator[dict[str, Any] | None]:
    """The fields of each job's result, or None if it is not done."""
    for part in chunks(ids):
        done = workspace.jobs.listed_with_data([*dict.fromkeys(part)], JobFilter(status="done"))
        results = {job.id: fields_of(data_without_secrets(job.result)) for job in done}
        for job_id in part:
            fields = results.get(job_id)
            yield None if fields is None else {key or "result": fields[key] for key in fields}


def _fields(workspace: Workspace, ids: Sequence[int]) -> list[str]:
    names = {name: None for fields in _results(workspace, ids) for name in fields or ()}
    if not names:
        raise Refused("None of these jobs has a result yet, so nothing was written.")
    return [*names]


def _places(
    fields: list[str], columns: Mapping[str, str], found: _Found, added: list[str]
) -> dict[str, int]:
    """Each field's column. It puts the headers of new ones in `added`."""
    headers, places = found.header.cells, {}
    taken = dict.fromkeys(headers)
    for name, wanted in (
        columns or {name: free_name(name, "result", taken) for name in fields}
    ).items():
        if name not in fields:
            hint = one_line(nearest(name, fields))
            raise BadInput(f"--column names {quoted(name)}, but no result has that field. {hint}")
        if header := columns and find_header(wanted, headers):
            places[name] = headers.index(header)
        else:
            added += [] if wanted in added else [wanted]
            places[name] = found.width + added.index(wanted)
    if len(set(places.values())) < len(places):
        raise BadInput("--column puts two fields in one column. Give each its own.")
    return places


def _changes(
    workspace: Workspace, found: _Found, places: dict[str, int], filled: Filled, is_csv: bool
) -> Iterator[Change]:
    def cell(value: object) -> Value:
        # A shop would publish an apostrophe, and a space also keeps a spreadsheet from running it.
        if isinstance(value := as_cell(value), str) and is_csv and is_formula(value):
            filled.formulas += 1
            return f" {value}"
        return value

    if filled.added:
        yield Change(found.header.at, dict(enumerate(map(cell, filled.added), found.width)))
    results = _results(workspace, [job_id for _, job_id in found.jobs])
    for (at, _), fields in zip(found.jobs, results, strict=True):
        if fields is None:
            filled.unfinished += 1
            continue
        filled.rows += 1
        given = (name for name in places if fields.get(name) is not None)
        if cells := {places[name]: cell(fields[name]) for name in given}:
            yield Change(at, cells)
