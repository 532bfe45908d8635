"""`golden add`: turns a job's stored call into a case, at the end of a golden file."""

import fcntl
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from csconsole.config.editing import parsed, read_exactly, replace_file, toml_string
from csconsole.config.reading import LARGEST_TOML_BYTES
from csconsole.errors import BadInput, Refused, nearest
from csconsole.experiments.agent_cases import recording_of
from csconsole.experiments.golden_sets import (
    MOST_TURNS,
    USUAL_MAX_TOKENS,
    file_of,
    imported_schema,
    read_written,
)
from csconsole.experiments.running import Host
from csconsole.judge import verdicts
from csconsole.judge.output_text import select
from csconsole.judge.specs import from_spec
from csconsole.judge.verdicts import JUDGE
from csconsole.store.operator.details import AttemptRow, JobDetail, read_detail
from csconsole.store.steps import stored_files
from csconsole.text import one_line
from csconsole.values.records import File
from csconsole.values.states import StepKind

Table = dict[str, Any]

MODEL_KINDS = (StepKind.ASK, StepKind.AGENT, StepKind.CLAUDE_AGENT, StepKind.ROUTE)


@dataclass(frozen=True)
class Added:
    role: str
    file: Path
    name: str
    cases: int  # in the file, with this one
    notes: list[str]  # what could not be carried over


def add_case(host: Host, job_id: int, step: str, verdict: str | None = None) -> Added:
    """With a verdict, the step's last output becomes a case for the judge."""
    host.require_writable()
    detail = host.store.read(read_detail, job_id)
    kind, attempts = _model_step(detail, step)
    # A later attempt may have been escalated to another role.
    first = next((each for each in reversed(attempts) if each.number <= 1), attempts[-1])
    request, role = first.request or {}, first.role or ""
    judged = [each for each in attempts if each.outcome in ("passed", "rejected") and each.output]
    name = f"{detail.job.pipeline} {step}, job {job_id}"
    if verdict:
        if not judged:
            raise Refused(f'"{step}" of job {job_id} has no output yet.')
        last, role = judged[-1], JUDGE
        request = last.request or {}
        case, notes = verdict_case(request, last.output or "", verdict)
    elif kind == StepKind.CLAUDE_AGENT:
        raise Refused(
            f'"{step}" runs the Claude Agent SDK, whose tools cannot be replayed.\n'
            "Add an ask, agent or route step, or write a case by hand."
        )
    elif kind == StepKind.AGENT:
        if "tools" not in request:
            raise Refused(f'"{step}" of job {job_id} has no record of its tools. Take a new job.')
        ended = [each for each in attempts if each.outcome in ("passed", "rejected")]
        if not ended:
            raise Refused(f'"{step}" of job {job_id} has given no answer yet. Take another job.')
        host.pipelines  # noqa: B018
        case, notes = agent_case(request, ended[-1].transcript or [])
    elif kind == StepKind.ROUTE:
        accepted = judged[-1].output if judged and judged[-1].outcome == "passed" else None
        case, notes = route_case(request, accepted)
    else:
        host.pipelines  # noqa: B018 - the user's checks and schemas are imported from it
        case, notes = answer_case(request)
    return _append(host, role, name, request, case, notes)


def add_marked_case(host: Host, job_id: int, attempt_id: int, verdict: str) -> Added:
    """It takes the very output that was marked, though its step may have been redone since."""
    host.require_writable()
    detail = host.store.read(read_detail, job_id)
    marked = next(each for each in detail.attempts if each.id == attempt_id)
    if not (request := marked.request):
        raise Refused(f"That output of job {job_id} was dropped after engine.keep_outputs_days.")
    case, notes = verdict_case(request, marked.output or "", verdict)
    name = f"{detail.job.pipeline} {marked.path}, job {job_id}, output {attempt_id}"
    return _append(host, JUDGE, name, request, case, notes)


def _append(
    host: Host, role: str, name: str, request: Table, case: Table, notes: list[str]
) -> Added:
    file = file_of(host.config, role)
    if sent := [File(**stored) for stored in request.get("files", ())]:
        whole = host.store.read(stored_files.with_data, sent)
        case["files"] = copy_files(file.parent, whole)
    folder = os.open(host.config.folder, os.O_RDONLY)
    try:
        # Otherwise two commands at once would each drop the other's case.
        fcntl.flock(folder, fcntl.LOCK_EX)
        return Added(role, file, name, append_case(file, name, case), notes)
    finally:
        os.close(folder)


def _model_step(detail: JobDetail, step: str) -> tuple[str, list[AttemptRow]]:
    job = detail.job
    kinds = {each.path: each.kind for each in detail.steps if each.kind in MODEL_KINDS}
    if step not in kinds:
        hint = nearest(step, list(kinds)[:20]) if kinds else "It has called no model."
        raise BadInput(f'Job {job.id} has no model call named "{one_line(step, 60)}". {hint}')
    attempts = [each for each in detail.attempts if each.path == step and each.request]
    if not attempts:
        why = "was dropped after engine.keep_outputs_days" if job.pruned else "has not ended yet"
        raise Refused(f'The call "{step}" of job {job.id} {why}. Take another job.')
    return kinds[step], attempts


def answer_case(request: Table) -> tuple[Table, list[str]]:
    """The call's prompt, system, schema and checks, and a note on each part that is left out."""
    notes, checks, lost = [], [], []
    for spec in request["checks"]:
        if isinstance(spec, str):
            lost.append(spec)
            notes.append(
                f"The check {one_line(spec, 80)} was not carried over. Make it a function at the "
                'top of a module, and add { check = "module:function" } to the case.'
            )
            continue
        try:
            from_spec(spec)
            checks.append(spec)
        except BadInput as error:
            lost.append(spec["check"])
            notes.append(f"The check {spec['check']} was not carried over. {error}")
    schema = None
    if request["schema"]:
        path = schema = request["schema_class"]
        try:
            imported_schema(path)
        except BadInput:
            lost.append(path)
            notes.append(
                f"The class {one_line(path, 80)} cannot be imported, so the case has its JSON "
                "schema, and only the presence of its required fields is checked."
            )
            schema = json.dumps(request["schema"], ensure_ascii=False)
    if "[secret]" in f"{request['prompt']} {request['system']}":
        notes.append("A secret in the prompt was never stored, and reads [secret] in the case.")
    if lost:
        notes.append("No comparison uses the case until you remove its lost_checks.")
    elif not checks and not schema:
        notes.append("The case has no checks, so any whole answer passes. Add some.")
    return _asked(request) | {
        "schema": schema,
        "checks": checks,
        "lost_checks": lost or None,
    }, notes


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


def copy_files(folder: Path, sent: Sequence[File]) -> list[str]:
    """Write a case's files under the golden folder, and return their paths from there."""
    paths = [Path("files", file.sha256[:12], file.name) for file in sent]
    for file, path in zip(sent, paths, strict=True):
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
    return [f"{_key(key)} = {_value(value)}" for key, value in table.items() if value is not None]


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else toml_string(key)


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
