"""Typed Python functions as an agent's tools."""

import inspect
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic_core import to_json

from csconsole.awaiting import awaited
from csconsole.errors import BadInput, nearest
from csconsole.llm.messages import Block
from csconsole.text import redact, without_secrets

# Every later turn reads a result again, so one huge page would use up the job's tokens.
LONGEST_RESULT_CHARACTERS = 50_000

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass(frozen=True)
class WebSearch:
    """Anthropic's web search, as one of an agent's tools: at most `max_uses` searches a turn."""

    max_uses: int

    def __post_init__(self) -> None:
        if type(self.max_uses) is not int or self.max_uses < 1:
            raise BadInput(f"WebSearch needs a max_uses of 1 or more, not {self.max_uses!r}.")


Tool = Callable[..., object] | WebSearch


class Toolbox:
    """The tools of one agent step. A function that cannot be a tool raises BadInput."""

    def __init__(self, tools: Iterable[Tool]) -> None:
        self.definitions: list[Block] = []
        self._functions: dict[str, tuple[Callable[..., object], type[BaseModel]]] = {}
        for tool in tools:
            if isinstance(tool, WebSearch):
                definition = {"type": "web_search_20250305", "name": "web_search", **vars(tool)}
            else:
                definition, parameters = _describe(tool)
                self._functions[definition["name"]] = tool, parameters
            if any(other["name"] == definition["name"] for other in self.definitions):
                raise BadInput(f'Two tools are named "{definition["name"]}". Rename one.')
            self.definitions.append(definition)

    def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The text for the model, and whether it tells of an error."""
        try:
            text, is_error = self._run(name, arguments)
        except Exception as error:
            text, is_error = f"{type(error).__name__}: {error}", True
        text = redact(text) if is_error else without_secrets(text)
        if len(text) > LONGEST_RESULT_CHARACTERS:
            note = f"\n[Cut to {LONGEST_RESULT_CHARACTERS:,} of {len(text):,} characters.]"
            text = text[:LONGEST_RESULT_CHARACTERS] + note
        return text, is_error

    def _run(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        if name not in self._functions:
            return f'There is no tool "{name}". {nearest(name, self._functions)}', True
        function, parameters = self._functions[name]
        try:
            valid = parameters.model_validate_json(json.dumps(arguments))
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            return f"Wrong arguments for {name}. {'; '.join(faults)}.", True
        fields = parameters.model_fields
        result = awaited(function(**{str(fields[field].alias): value for field, value in valid}))
        return result if isinstance(result, str) else to_json(result).decode(), False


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
    for parameter in inspect.signature(tool, eval_str=True).parameters.values():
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
            Annotated[parameter.annotation, Field(alias=parameter.name)],
            ... if parameter.default is parameter.empty else parameter.default,
        )
    return create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
