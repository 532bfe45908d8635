"""Reads a role's golden set, and says which case is wrong and how."""

import hashlib
import json
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictInt, ValidationError

from csconsole.config import Config, Table, read_toml
from csconsole.errors import BadInput, nearest
from csconsole.experiments.agent_cases import Agent, ToolResult
from csconsole.judge import checks as built_in
from csconsole.judge import verdicts
from csconsole.judge.rubric import Rubric
from csconsole.judge.specs import from_spec
from csconsole.judge.verdicts import JUDGE, Check
from csconsole.llm.files import read_files
from csconsole.text import one_line
from csconsole.values.records import File

if TYPE_CHECKING:  # It brings the engine, which counting cases does not need.
    from csconsole.experiments.running import Host

USUAL_MAX_TOKENS = 8192  # as for job.ask
USUAL_MAX_TURNS = 10
MOST_TURNS = 200
ADD_CASES = "Add some with `csconsole golden add JOB STEP`"

Text = Annotated[str, Field(pattern=r"\S")]


class Written(Table):
    """A [[case]] as the file has it."""

    name: Text
    prompt: Text | None = None
    system: str | None = None
    max_tokens: StrictInt = Field(USUAL_MAX_TOKENS, ge=1, le=10**7)
    answer_schema: Text | None = Field(None, alias="schema")  # an import path, or JSON
    choices: list[Text] = Field(default_factory=list)  # the roles of a job.route
    output: Text | None = None
    verdict: Literal["pass", "fail"] | None = None
    checks: list[Any] = Field(default_factory=list)
    files: list[Text] = Field(default_factory=list)  # paths from the golden file's folder
    tools: Text | None = None  # an agent's, as JSON
    max_turns: Annotated[StrictInt, Field(ge=1, le=MOST_TURNS)] | None = None
    tool_results: list[ToolResult] = Field(default_factory=list)
    lost_checks: list[Text] = Field(default_factory=list)  # what `golden add` could not carry over


@dataclass(frozen=True)
class Case:
    """A prompt whose answer must pass the checks, or an output whose verdict is known."""

    written: Written
    checks: list[Check]
    schema_class: type[BaseModel] | None
    json_schema: dict[str, Any] | None
    files: tuple[File, ...] = ()
    agent: Agent | None = None
    draw: str = ""  # With one, it is asked afresh, and shares no reply with another draw.

    @property
    def name(self) -> str:
        return self.written.name

    @property
    def rubrics(self) -> list[Rubric]:
        return [check for check in self.checks if isinstance(check, Rubric)]

    def read(self, text: str) -> tuple[Any, list[str]]:
        """The output that the checks get, or the reasons why there is none."""
        if self.schema_class:
            return verdicts.parse(text, self.schema_class)
        if self.json_schema is None:
            return text, []
        choices = self.written.choices
        if (bare := verdicts.bare_word(text)) in choices:
            return {"role": bare}, []
        try:
            output = json.loads(verdicts.bare_json(text))
        except (ValueError, RecursionError):
            output = None
        if not isinstance(output, dict):
            return None, ["The answer is not a JSON object."]
        if choices and output.get("role") not in choices:
            return None, [f"The answer is none of {', '.join(choices)}."]
        missing = [key for key in self.json_schema.get("required", ()) if key not in output]
        return output, [f'JSON field "{key}" is missing.' for key in missing]


def file_of(config: Config, role: str) -> Path:
    return config.folder / "golden" / f"{role.replace('/', '_')}.toml"


def read_written(file: Path) -> list[Written]:
    """The cases as data; none if there is no file. It imports nothing of the user's."""
    if not (file.exists() or file.is_symlink()):
        return []
    try:
        data = read_toml(file)
    except BadInput as error:
        raise _placed(file, error) from None
    tables = data.pop("case", [])
    if data:
        stray = one_line(next(iter(data)), 40)
        raise BadInput(f'{file}: "{stray}" is outside any case. Start each case with [[case]].')
    if not isinstance(tables, list):
        raise BadInput(f"{file}: start each case with [[case]], in double brackets.")
    cases: dict[str, Written] = {}
    for number, table in enumerate(tables, 1):
        try:
            case = _validated(table, for_judge=file.stem == JUDGE)
            if case.name in cases:
                raise BadInput("an earlier case has this name. Rename one.")
        except BadInput as error:
            name = table.get("name") if isinstance(table, dict) else None
            raise _fault(file, number, name, error) from None
        cases[case.name] = case
    return list(cases.values())


def cases_of(host: "Host", role: str) -> list[Case]:
    """The role's golden set. Raises BadInput, with file and case, for any fault in it."""
    return read_cases(file_of(host.config, role), lambda: host.pipelines)


def read_cases(file: Path, import_pipelines: Callable[[], object]) -> list[Case]:
    """The cases, ready to run. `import_pipelines` makes the user's checks and schemas findable."""
    cases = []
    all_written = read_written(file)
    if all_written:
        import_pipelines()
    for number, written in enumerate(all_written, 1):
        try:
            cases.append(_built(written, file.parent))
        except BadInput as error:
            raise _fault(file, number, written.name, error) from None
    return cases


def digest_of(cases: list[Written]) -> str:
    return hashlib.sha256(repr(cases).encode()).hexdigest()


def imported_schema(path: str) -> type[BaseModel]:
    try:
        found = pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        cause = one_line(f"{type(error).__name__}: {error}", 120)
        raise BadInput(f'the schema "{one_line(path, 80)}" cannot be imported. {cause}') from None
    if not (isinstance(found, type) and issubclass(found, BaseModel)):
        raise BadInput(f'the schema "{path}" is not a pydantic model. Name one as "module:Class".')
    return found


def _fault(file: Path, number: int, name: object, error: BadInput) -> BadInput:
    named = f' ("{one_line(name, 60)}")' if isinstance(name, str) and name.strip() else ""
    return BadInput(f"{file}, case {number}{named}: {error}")


def _placed(file: Path, error: BadInput) -> BadInput:
    """A fault in the TOML itself, with the case that its line is in."""
    said = re.search(
        r"is not valid TOML: .*\(at (?:line (\d+), column \d+|end of document)\)", str(error)
    )
    if said is None:
        return error
    lines = file.read_text(encoding="utf-8-sig").split("\n")[: int(said[1]) if said[1] else None]
    _, *cases = re.split(r"(?m)^[ \t]*\[\[ *case *\]\]", "\n".join(lines))
    if not cases:
        return error
    name = re.search(r"""(?m)^[ \t]*name *= *["'](.*)["']""", cases[-1])
    return _fault(file, len(cases), name and name[1], BadInput(f"it {said[0]}."))


def _validated(table: object, for_judge: bool) -> Written:
    try:
        case = Written.model_validate(table)
    except ValidationError as invalid:
        raise BadInput(_problem(invalid)) from None
    if case.output is None and case.verdict is None:
        if case.prompt is None:
            other = ", or an output and a verdict" if for_judge else ""
            raise BadInput(f"it needs a prompt{other}.")
        if case.choices and case.answer_schema:
            raise BadInput("give choices or a schema, not both.")
        if (case.max_turns or case.tool_results) and not case.tools:
            raise BadInput("max_turns and tool_results need tools.")
    elif not for_judge:
        raise BadInput(f"output and verdict belong in {JUDGE}.toml. Give a prompt and checks.")
    elif case.output is None or case.verdict is None:
        raise BadInput('give both the output and its verdict, "pass" or "fail".')
    elif case.model_fields_set - {"name", "output", "verdict", "checks", "files"}:
        raise BadInput("a case with a verdict takes only name, output, verdict, checks and files.")
    return case


def _problem(invalid: ValidationError) -> str:
    # A mistyped key is also a missing one, and the typo is the cause.
    error = min(invalid.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = one_line(str(error["loc"][0]), 40) if error["loc"] else "it"
    if key == "tool_results":
        return "each of tool_results has a tool, its arguments and a result, all as text."
    keys = [field.alias or name for name, field in Written.model_fields.items()]
    return {
        "extra_forbidden": f'there is no key "{key}". {nearest(key, keys)}',
        "missing": f"it needs a {key}.",
        "model_type": "it should be a table under [[case]].",
        "string_pattern_mismatch": f"{key} is empty.",
        "list_type": f"{key} should be a list, in square brackets.",
    }.get(error["type"], f"{error['msg'].replace('Input', key, 1)}.")


def _built(written: Written, folder: Path) -> Case:
    checks = [from_spec(spec) for spec in written.checks]
    schema_class, schema = None, None
    if written.choices:
        role = {"type": "string", "enum": written.choices}
        schema = {"type": "object", "properties": {"role": role}, "required": ["role"]}
    elif written.answer_schema and written.answer_schema.lstrip().startswith("{"):
        schema = _json_schema(written.answer_schema)
    elif written.answer_schema:
        schema_class = imported_schema(written.answer_schema)
        schema = verdicts.json_schema(schema_class)
    turns, files = (
        written.max_turns or USUAL_MAX_TURNS,
        read_files(map(Path, written.files), folder),
    )
    agent = Agent.read(written.tools, turns, written.tool_results) if written.tools else None
    case = Case(written, checks, schema_class, schema, files, agent)
    if written.verdict and not 0 < len(case.rubrics) == len(checks):
        raise BadInput(
            "a verdict needs rubrics, and no other checks: "
            'checks = [{ check = "rubric", criteria = ["…"] }]'
        )
    for spec in written.checks:
        if "field" in spec and schema is None and spec["check"] in built_in.__all__:
            raise BadInput(f'field = "{one_line(spec["field"], 40)}" needs a schema.')
    return case


def _json_schema(text: str) -> dict[str, Any]:
    try:
        schema: dict[str, Any] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"the schema is not valid JSON: {one_line(str(error), 80)}.") from None
    required = schema.get("required", [])
    if not (isinstance(required, list) and all(isinstance(key, str) for key in required)):
        raise BadInput('the schema\'s "required" should be a list of names.')
    return schema
