"""Turns a stored call into a case, and adds it to the end of a golden file."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from csconsole.config.editing import parsed, read_exactly, replace_file, toml_string
from csconsole.config.reading import LARGEST_TOML_BYTES
from csconsole.errors import BadInput, Refused
from csconsole.experiments.agent_cases import recording_of
from csconsole.experiments.golden import MOST_TURNS, USUAL_MAX_TOKENS, imported_schema, read_written
from csconsole.judge import verdicts
from csconsole.judge.output_text import select
from csconsole.judge.specs import from_spec
from csconsole.text import one_line
from csconsole.values.records import File

Table = dict[str, Any]


def answer_case(request: Table) -> tuple[Table, list[str]]:
    """The call's prompt, system, schema and checks, and a note on each part that is left out."""
    notes, checks = [], []
    for spec in request["checks"]:
        if isinstance(spec, str):
            notes.append(
                f"The check {one_line(spec, 80)} was not carried over. Make it a function at the "
                'top of a module, and add { check = "module:function" } to the case.'
            )
            continue
        try:
            from_spec(spec)
            checks.append(spec)
        except BadInput as error:
            notes.append(f"The check {spec['check']} was not carried over. {error}")
    schema = None
    if request["schema"]:
        path = schema = request["schema_class"]
        try:
            imported_schema(path)
        except BadInput:
            notes.append(
                f"The class {one_line(path, 80)} cannot be imported, so the case has its JSON "
                "schema, and only the presence of its required fields is checked."
            )
            schema = json.dumps(request["schema"], ensure_ascii=False)
    if "[secret]" in f"{request['prompt']} {request['system']}":
        notes.append("A secret in the prompt was never stored, and reads [secret] in the case.")
    if not checks and not schema:
        notes.append("The case has no checks, so any whole answer passes. Add some.")
    return _asked(request) | {"schema": schema, "checks": checks}, notes


def agent_case(request: Table, transcript: Sequence[Table]) -> tuple[Table, list[str]]:
    """An answer's case, with the tools that were offered and what they gave."""
    case, notes = answer_case(request)
    if not (tools := request["tools"]):
        return case, notes
    if any("type" in tool for tool in tools):
        notes.append("Its web search cannot be recorded. It runs, and is paid for, each time.")
    names = {tool["name"] for tool in tools}  # A model may have called one that does not exist.
    recording = [each for each in recording_of(transcript) if each["tool"] in names]
    listed = ",\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)
    turns = min(request["max_turns"], MOST_TURNS)
    agent = {"max_turns": turns, "tools": f"[\n{listed}\n]", "tool_results": recording}
    return case | agent, notes


def route_case(request: Table, accepted: str | None) -> tuple[Table, list[str]]:
    """The case expects the choice that the router made, which is in its accepted answer."""
    role = request["schema"]["properties"]["role"]
    case = _asked(request) | {"choices": role.get("enum") or [role["const"]]}
    if accepted is None:
        return case, ["The router chose nothing, so any of the choices passes. Add a check."]
    if (chosen := verdicts.bare_word(accepted)) not in case["choices"]:
        chosen = json.loads(verdicts.bare_json(accepted))["role"]
    check = {"check": "matches", "pattern": f"^{re.escape(chosen)}$", "field": "role"}
    return case | {"checks": [check]}, [f'It expects "{chosen}", as the router chose. Edit if not.']


def verdict_case(request: Table, text: str, verdict: str) -> tuple[Table, list[str]]:
    """The output as the judge saw it, with the rubrics that were about that part of it."""
    specs = [spec for spec in request["checks"] if isinstance(spec, dict)]
    rubrics = [spec for spec in specs if spec["check"] == "rubric"]
    if not rubrics:
        raise BadInput("That step has no rubric, so the judge has no part in it. Give it one.")
    field, output = rubrics[0].get("field"), text
    if request["schema"]:
        with suppress(ValueError):
            part = select(json.loads(verdicts.bare_json(text)), field)
            output = part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)
    if not output.strip():
        raise Refused("That step's last output is empty, so there is nothing to judge.")
    checks = [spec | {"field": None} for spec in rubrics if spec.get("field") == field]
    notes = []
    if len(checks) < len(rubrics):
        notes.append("Its rubrics on other fields were not carried over.")
    return {"output": output, "verdict": verdict, "checks": checks}, notes


def copy_files(folder: Path, files: Sequence[File]) -> list[str]:
    """Write a case's files under the golden folder, and return their paths from there."""
    paths = [Path("files", file.sha256[:12], file.name) for file in files]
    for file, path in zip(files, paths, strict=True):
        try:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(file.data)
        except OSError as error:
            raise Refused(f"Cannot write {folder / path}: {error.strerror}.") from None
    return [path.as_posix() for path in paths]


def append_case(file: Path, name: str, case: Table) -> int:
    """Returns how many cases the file has now. What was in it stays byte for byte."""
    names = [known.name for known in read_written(file)]
    if name in names:
        raise Refused(f'{file} has the case "{name}" already. Rename or remove that one first.')
    old = read_exactly(file) if file.exists() else ""
    block = "[[case]]\n" + "".join(f"{line}\n" for line in _pairs({"name": name} | case))
    gap = "" if not old else "\n" if old.endswith("\n") else "\n\n"
    text = old + (gap + block).replace("\n", "\r\n" if "\r\n" in old else "\n")
    if len(text.encode()) > LARGEST_TOML_BYTES:
        raise Refused(f"{file} would pass {LARGEST_TOML_BYTES // 2**20} MB. Remove some cases.")
    if parsed(text) is None:
        raise Refused(f"Cannot add to {file}, whose cases are one list. Use [[case]] for each.")
    replace_file(file, text)
    return len(names) + 1


def _asked(request: Table) -> Table:
    max_tokens = None if request["max_tokens"] == USUAL_MAX_TOKENS else request["max_tokens"]
    return {"system": request["system"], "prompt": request["prompt"], "max_tokens": max_tokens}


def _pairs(table: Table) -> list[str]:
    return [f"{key} = {_value(value)}" for key, value in table.items() if value is not None]


def _value(value: object) -> str:
    """TOML for a person to edit: a long text keeps its lines, and each check has one of its own."""
    if isinstance(value, dict):
        return f"{{ {', '.join(_pairs(value))} }}"
    if isinstance(value, list):
        if value and isinstance(value[0], dict):
            return "[\n" + "".join(f"  {_value(item)},\n" for item in value) + "]"
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return json.dumps(value)
    if "\n" not in value:
        return toml_string(value)
    lines = (toml_string(line)[1:-1].replace('\\"', '"') for line in value.split("\n"))
    return '"""\n' + "\n".join(lines).replace('"""', '""\\"') + '"""'
