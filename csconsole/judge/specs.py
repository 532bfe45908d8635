"""Checks as plain values, so that a stored call or a golden case can name them."""

import inspect
import math
import pkgutil
import sys
from collections.abc import Mapping
from functools import partial
from types import FunctionType
from typing import Any, cast

from csconsole.errors import BadInput, nearest
from csconsole.judge import checks
from csconsole.judge.checks.builtin import BuiltIn, Check
from csconsole.judge.rubric import Rubric
from csconsole.system.annotations import signature_of
from csconsole.text import one_line


def to_spec(check: object) -> dict[str, Any] | None:
    """What `from_spec` needs to make this check again, fit for TOML and JSON, if that can be."""
    if isinstance(check, BuiltIn):
        spec = {"check": check.name, **check.arguments, "field": check.field}
    elif isinstance(check, Rubric):
        criteria = list(check.criteria)
        spec = {
            "check": "rubric",
            "criteria": criteria,
            "context": check.context,
            "field": check.field,
        }
    elif isinstance(check, FunctionType) and _is_importable(check):
        spec = {"check": f"{check.__module__}:{check.__name__}"}
    elif isinstance(check, partial) and isinstance(check.func, FunctionType):
        named = to_spec(check.func)
        is_plain = not check.args and "check" not in check.keywords and _is_plain(check.keywords)
        return named | check.keywords if named and is_plain else None
    else:
        return None
    return {name: value for name, value in spec.items() if value is not None}


def describe(check: object) -> str:
    """A short name for a person: `words(min=80, max=200)`, `pipelines:has_price`."""
    if isinstance(check, partial):
        return describe(check.func)
    if not isinstance(check, BuiltIn | Rubric):
        name = getattr(check, "__qualname__", type(check).__qualname__)
        return f"{getattr(check, '__module__', None) or type(check).__module__}:{name}"
    spec = to_spec(check) or {}
    name = spec.pop("check")
    return f"{name}({', '.join(f'{key}={_brief(value)}' for key, value in spec.items())})"


def from_spec(spec: Mapping[str, Any]) -> Check:
    if not isinstance(spec, Mapping) or not isinstance(name := spec.get("check"), str):
        raise BadInput('A check is a table with its name, such as { check = "words", max = 200 }.')
    arguments = {key: value for key, value in spec.items() if key != "check"}
    if ":" in name or "." in name:
        return _with_arguments(name, arguments) if arguments else _imported(name)
    if name not in checks.__all__:
        raise BadInput(
            f'There is no check "{name}". {nearest(name, checks.__all__)} '
            'Name one of your own as "module:function".'
        )
    make = getattr(checks, name)
    parameters = inspect.signature(make).parameters
    for key in arguments:
        if key not in parameters:
            raise BadInput(f'checks.{name} has no argument "{key}". {nearest(key, parameters)}')
    listed = []
    for key, parameter in parameters.items():
        if parameter.kind is parameter.VAR_POSITIONAL:
            listed.append(arguments.pop(key, []))
        elif parameter.default is parameter.empty and key not in arguments:
            raise BadInput(f'checks.{name} needs the argument "{key}".')
    return cast(Check, make(*listed, **arguments))


def _is_importable(function: FunctionType) -> bool:
    # Another process has another __main__.
    module = None if function.__module__ == "__main__" else sys.modules.get(function.__module__)
    return getattr(module, function.__name__, None) is function


def _is_plain(value: object) -> bool:
    """Whether it comes back from JSON and from TOML as it went in."""
    if type(value) is list:
        return all(map(_is_plain, value))
    if type(value) is dict:
        return all(type(key) is str and _is_plain(each) for key, each in value.items())
    return math.isfinite(value) if type(value) is float else type(value) in (str, int, bool)


def _with_arguments(path: str, arguments: dict[str, Any]) -> Check:
    function = _imported(path)
    try:
        signature_of(function).bind("the output", **arguments)
    except (TypeError, ValueError) as error:
        raise BadInput(f'The arguments do not fit the check "{path}": {error}.') from None
    return partial(function, **arguments)


def _imported(path: str) -> Check:
    try:
        found = pkgutil.resolve_name(path)
    except (Exception, SystemExit) as error:
        cause = one_line(f"{type(error).__name__}: {error}")
        raise BadInput(f'The check "{path}" cannot be imported. {cause}') from error
    if not callable(found):
        raise BadInput(f'The check "{path}" is not a function. Name one as "module:function".')
    return cast(Check, found)


def _brief(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_brief, value[:2]))}{', …' if len(value) > 2 else ''}]"
    return f'"{one_line(value[:400], 40)}"' if isinstance(value, str) else str(value)
