"""Checks a job's input against the parameters of its pipeline function."""

import inspect
import json
from collections.abc import Callable, Mapping
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json, to_jsonable_python

from csconsole.errors import BadInput, nearest
from csconsole.system.annotations import signature_of, type_of
from csconsole.text import one_line

LARGEST_INPUT_BYTES = 16 * 2**20
DEEPEST_INPUT = 100
TOO_DEEP = f"The input is nested more than {DEEPEST_INPUT} levels deep. Flatten it."


class Signature:
    """What a pipeline function `fn(job, ...)` takes besides its job."""

    def __init__(self, fn: Callable[..., Any]) -> None:
        self._name: str = getattr(fn, "__name__", type(fn).__name__)
        job, *others = _parameters(fn, self._name)
        named = [each for each in others if each.kind not in (job.VAR_KEYWORD, job.VAR_POSITIONAL)]
        rest = [each for each in others if each.kind is job.VAR_KEYWORD]
        # A positional-only job leaves its name free for an input.
        self._job_name = None if job.kind is job.POSITIONAL_ONLY else job.name
        self._fields = {each.name: _Field(fn, self._name, each) for each in named}
        self._rest = _Field(fn, self._name, rest[0]) if rest else None
        self.names = tuple(self._fields)
        self.required = tuple(each.name for each in named if each.default is each.empty)

    def takes(self, name: str) -> bool:
        return name in self._fields or (self._rest is not None and name != self._job_name)

    def schema(self, name: str) -> dict[str, Any]:
        """The JSON Schema of one input. With no annotation it goes by the default, or is empty."""
        return self._field(name).schema()

    def check(self, input: object) -> dict[str, Any]:
        """The JSON object to store. Defaults stay out of it, so that an edited one takes effect."""
        if not isinstance(input, Mapping):
            raise self._misfit(f"The input should be a JSON object, not {_shown(input)}.")
        stored = through_json(input)
        self.arguments(stored)
        return stored

    def arguments(self, stored: dict[str, Any]) -> dict[str, Any]:
        """The keyword arguments for a stored input, with its dates, enums and models built."""
        built = {}
        for name, value in stored.items():
            try:
                built[name] = self._field(name).build(value)
            except ValidationError as invalid:
                raise self._misfit(_wrong_value(name, value, invalid)) from None
        for name in self.required:
            if name not in stored:
                raise self._misfit(f'The input lacks "{name}".')
        return built

    def __str__(self) -> str:
        shown = [
            field.label if name in self.required else f"{field.label} (optional)"
            for name, field in self._fields.items()
        ]
        if self._rest is not None:
            shown.append("any other name")
        return f"{self._name} takes {', '.join(shown) or 'no input'}"

    def _field(self, name: str) -> "_Field":
        field = self._fields.get(name, self._rest)
        if field is None or name == self._job_name:
            hint = nearest(name, self.names)
            hint = f" {hint}" if hint.endswith("?") else ""
            raise self._misfit(f"There is no input {_shown(name)}.{hint}")
        return field

    def _misfit(self, problem: str) -> BadInput:
        return BadInput(one_line(f"{problem} {self}.", 600))


class _Field:
    """Validates one parameter. A pydantic model would reserve names such as `json` and `_x`."""

    def __init__(self, fn: Callable[..., Any], pipeline: str, parameter: inspect.Parameter) -> None:
        where = f'Parameter "{parameter.name}" of pipeline {pipeline}'
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise BadInput(f"{where} is positional-only, but inputs go by name. Remove the /.")
        try:
            self._type = type_of(fn, parameter)
            self._adapter: TypeAdapter[Any] = TypeAdapter(self._type)
            self._adapter.rebuild()
        except (NameError, AttributeError, SyntaxError, TypeError, PydanticUserError) as error:
            reason = str(error) if isinstance(error, NameError) else "JSON cannot hold it"
            raise BadInput(
                f"{where} has a type that cannot be used: {one_line(reason)}. "
                "Use a JSON type, a date, an enum or a pydantic model, imported at the top."
            ) from None
        self._default = parameter.default
        # A model has its own rules, and strictness breaks its "before" validators.
        self._strict = None if _holds_model(self._type) else True
        self.label = parameter.name + ("" if self._type is Any else f": {_type_name(self._type)}")

    def build(self, value: Any) -> Any:
        if self._type in (Any, type(value)) or (value is None and self._default is None):
            return value
        return self._adapter.validate_json(to_json(value), strict=self._strict)

    def schema(self) -> dict[str, Any]:
        if self._type is Any and type(self._default) in (bool, int, float):
            return {"type": "boolean" if isinstance(self._default, bool) else "number"}
        try:
            return self._adapter.json_schema(schema_generator=_Schemas)
        except PydanticUserError:
            return {}


class _Schemas(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        # By default a Decimal looks the same as `float | str`, which keeps its cells as text.
        return {"type": "string", "format": "decimal"}


def _parameters(fn: Callable[..., Any], name: str) -> list[inspect.Parameter]:
    if inspect.iscoroutinefunction(fn) or inspect.isasyncgenfunction(fn):
        raise BadInput(f"Pipeline {name} is async, but pipelines are synchronous. Use a plain def.")
    if inspect.isgeneratorfunction(fn):
        raise BadInput(f"Pipeline {name} is a generator. Return its result, and remove the yield.")
    parameters = list(signature_of(fn).parameters.values())
    if not parameters or not _is_job(parameters[0]) or "job" in [p.name for p in parameters[1:]]:
        raise BadInput(f"Pipeline {name} must take the job first: def {name}(job: Job, ...).")
    return parameters


def _is_job(parameter: inspect.Parameter) -> bool:
    # The annotation is not evaluated, as Job may be imported for type checkers only.
    return parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD) and (
        parameter.name.strip("_") == "job"
        or parameter.annotation in (parameter.empty, Any, "Any")
        or "Job" in str(parameter.annotation)
    )


def _holds_model(annotation: Any) -> bool:
    if inner := get_args(annotation):
        return any(map(_holds_model, inner))
    return isinstance(annotation, type) and issubclass(annotation, BaseModel)


def _type_name(annotation: Any) -> str:
    if hasattr(annotation, "__metadata__"):
        return _type_name(annotation.__origin__)
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " | ".join("None" if each is NoneType else _type_name(each) for each in members)
    if origin is list and members:
        return f"list[{_type_name(members[0])}]"
    return (
        annotation.__name__
        if isinstance(annotation, type)
        else inspect.formatannotation(annotation)
    )


def through_json(input: Mapping[Any, Any], what: str = "The input") -> dict[str, Any]:
    try:
        text = json.dumps(
            dict(input), ensure_ascii=False, allow_nan=False, default=to_jsonable_python
        ).encode()
    except RecursionError:
        raise BadInput(TOO_DEEP) from None
    except (TypeError, ValueError) as error:
        raise BadInput(f"{what} is not JSON: {one_line(str(error), 120)}.") from None
    if len(text) > LARGEST_INPUT_BYTES:
        raise BadInput(
            f"{what} is over {LARGEST_INPUT_BYTES // 2**20} MB. "
            "Put the data in a file, and pass its path."
        )
    stored: dict[str, Any] = json.loads(text)
    if text.count(b"[") + text.count(b"{") > DEEPEST_INPUT and _too_deep(stored):
        raise BadInput(TOO_DEEP)
    return stored


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_INPUT):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, dict | list)
        ]
    return bool(level)


def _wrong_value(name: str, value: Any, invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    # A union's errors carry its members' names in the path, which mean nothing for a plain value.
    inside = error["loc"] if isinstance(value, dict | list) else ()
    path = ".".join([name, *map(str, inside)])
    if error["type"] == "missing":
        return f'The input lacks "{path}".'
    problem = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f'Input "{path}" is {_shown(error["input"])}: {problem.rstrip(".")}.'


def _shown(value: object) -> str:
    if isinstance(value, dict | list | tuple):
        return "an object" if isinstance(value, dict) else "a list"
    short = value[:200] if isinstance(value, str) else value
    return one_line(json.dumps(short, ensure_ascii=False, default=repr), 60)
