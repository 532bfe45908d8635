"""An agent's tools: how each is described to the model, and how it is called."""

import inspect
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import to_json

from csconsole.errors import BadInput, nearest
from csconsole.llm.mcp_server import McpServer
from csconsole.llm.messages import Block
from csconsole.system.annotations import signature_of, type_of
from csconsole.system.awaiting import awaited, is_generator_function
from csconsole.text import redact, without_secrets

# Every later turn reads a result again, so one huge page would use up the job's tokens.
LAST_TURN = "This is your last turn. Call no more tools, and give your final answer."
LONGEST_RESULT_CHARACTERS = 50_000
KEY_PARAMETER = "once_key"

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class WebSearch:
    """Anthropic's web search, as one of an agent's tools: at most `max_uses` searches a turn."""

    max_uses: int

    def __post_init__(self) -> None:
        if type(self.max_uses) is not int or self.max_uses < 1:
            raise BadInput(f"WebSearch needs a max_uses of 1 or more, not {self.max_uses!r}.")


@dataclass(frozen=True)
class Irreversible:
    """A tool that must not run twice. Each call is treated like a `job.once`.

    A parameter `once_key` gets the call's key, and the model does not see it.
    `find(key, **arguments)` gives the call's result if it has happened, and None if not.
    """

    fn: Callable[..., object]
    find: Callable[..., object] | None = None

    def __post_init__(self) -> None:
        if not callable(self.fn) or not (self.find is None or callable(self.find)):
            raise BadInput("Irreversible takes a function, and another or None as its find.")
        if is_generator_function(self.fn) or is_generator_function(self.find):
            raise BadInput("An irreversible tool or its find would never run. Remove its yield.")


Tool = Callable[..., object] | WebSearch | Irreversible | McpServer


class ToolFailed(Exception):
    """A call went wrong, and this is the text for the model."""


class ServerFailed(Exception):
    """A tool's server is dead or out of reach, which the model can do nothing about."""

    def __init__(self, message: str, is_permanent: bool = False) -> None:
        super().__init__(message)
        self.is_permanent = is_permanent


@dataclass(frozen=True)
class OfferedTool:
    """A function, or a server's tool. `prepare` checks the model's arguments for `run`."""

    definition: Block
    prepare: Callable[[dict[str, Any]], dict[str, Any]]
    run: Callable[..., object]
    irreversible: bool = False
    takes_key: bool = False
    find: Callable[..., object] | None = None


class Toolbox:
    """The tools of one agent step. A function that cannot be a tool raises BadInput."""

    def __init__(self, tools: Iterable[Callable[..., object] | WebSearch | Irreversible]) -> None:
        self.definitions: list[Block] = []
        self.offered: dict[str, OfferedTool] = {}
        for tool in tools:
            if isinstance(tool, WebSearch):
                self._define({"type": "web_search_20250305", "name": "web_search", **vars(tool)})
            else:
                self.add(_irreversible(tool) if isinstance(tool, Irreversible) else _offer(tool))

    def add(self, tool: OfferedTool) -> None:
        self._define(tool.definition)
        self.offered[tool.definition["name"]] = tool

    def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """For a tool that is safe to repeat: the model's text, and whether it tells of an error."""
        try:
            if (tool := self.offered.get(name)) is None:
                raise ToolFailed(f'There is no tool "{name}". {nearest(name, self.offered)}')
            return for_the_model(awaited(tool.run(**tool.prepare(arguments))), is_error=False)
        except ServerFailed:
            raise
        except ToolFailed as failure:
            return for_the_model(str(failure), is_error=True)
        except Exception as error:
            return for_the_model(f"{type(error).__name__}: {error}", is_error=True)

    def _define(self, definition: Block) -> None:
        if any(other["name"] == definition["name"] for other in self.definitions):
            raise BadInput(f'Two tools are named "{definition["name"]}". Rename one.')
        self.definitions.append(definition)


def for_the_model(result: object, is_error: bool) -> tuple[str, bool]:
    text = result if isinstance(result, str) else to_json(result).decode()
    text = redact(text) if is_error else without_secrets(text)
    if len(text) > LONGEST_RESULT_CHARACTERS:
        note = f"\n[Cut to {LONGEST_RESULT_CHARACTERS:,} of {len(text):,} characters.]"
        text = text[:LONGEST_RESULT_CHARACTERS] + note
    return text, is_error


def _offer(tool: Callable[..., object]) -> OfferedTool:
    definition, parameters = _describe(tool)

    def prepare(arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            valid = parameters.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            faults = "; ".join(
                f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()
            )
            raise ToolFailed(f"Wrong arguments for {definition['name']}. {faults}.") from None
        return {str(parameters.model_fields[field].alias): value for field, value in valid}

    return OfferedTool(definition, prepare, tool)


def _irreversible(tool: Irreversible) -> OfferedTool:
    takes_key = KEY_PARAMETER in signature_of(tool.fn).parameters
    offered = _offer(partial(tool.fn, **{KEY_PARAMETER: ""}) if takes_key else tool.fn)
    names = list(offered.definition["input_schema"]["properties"])
    try:
        if tool.find is not None:
            signature_of(tool.find).bind("", **dict.fromkeys(names))
    except TypeError:
        raise BadInput(
            f'The find of the tool "{offered.definition["name"]}" should take the key and then '
            f"the tool's arguments: def find({', '.join([KEY_PARAMETER, *names])})."
        ) from None
    return replace(offered, irreversible=True, takes_key=takes_key, find=tool.find)


def _describe(tool: Callable[..., object]) -> tuple[Block, type[BaseModel]]:
    """A tool's definition, and the model that validates its arguments."""
    function = tool.func if isinstance(tool, partial) else tool
    name = getattr(function, "__name__", type(function).__name__)
    if not callable(function) or not _NAME.fullmatch(name):
        raise BadInput(
            f'"{name}" cannot be a tool. Pass a function made with def, '
            "whose name is at most 64 ASCII letters, digits and underscores."
        )
    if inspect.isasyncgenfunction(function):
        raise BadInput(f'The tool "{name}" is a generator. Return its result, with no yield.')
    try:
        parameters = _parameters(name, tool)
        schema = parameters.model_json_schema()
    except (PydanticUserError, NameError) as error:
        raise BadInput(
            f'The tool "{name}" takes a type that JSON cannot give '
            f"({str(error).split('. ')[0].splitlines()[0]}). Use plain types or pydantic models."
        ) from None
    definition = {"name": name, "input_schema": schema}
    if description := inspect.getdoc(function):
        definition["description"] = description
    return definition, parameters


def _parameters(name: str, tool: Callable[..., object]) -> type[BaseModel]:
    # What a partial has bound is not the model's to see or to change.
    bound = tool.keywords if isinstance(tool, partial) else {}
    fields: dict[str, Any] = {}
    for parameter in signature_of(tool).parameters.values():
        if parameter.name in bound:
            continue
        by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if not by_name or parameter.annotation is parameter.empty:
            raise BadInput(
                f'The tool "{name}" cannot take "{parameter}". '
                "Each parameter needs a type, and is passed by its name, as in query: str."
            )
        # Under an alias, a parameter may be called json or schema, as BaseModel's methods are.
        fields[f"field_{len(fields)}"] = (
            Annotated[type_of(tool, parameter), Field(alias=parameter.name)],
            ... if parameter.default is parameter.empty else parameter.default,
        )
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
